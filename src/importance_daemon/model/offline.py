"""The whole model, as the worker holds it: texts in; scores, lifespans and vectors out."""

import functools
import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from . import Reading, Reason, start_and_end
from .calibration import Calibration, UnusableCalibrationError
from .checkpoint import MAX_TOKENS, Checkpoint, Floats
from .encoder import Encoder, cached_graph
from .head import Head
from .weights import GRANITE, Weights
from .windows import Splitter, Tokens, Window, tokens_of

MAX_THREADS = 4
# An edit leaves most of a note's windows as they were, so the latest ones' vectors are kept.
KEPT_WINDOWS = 1024
# A scan asks for a note's score, and later for its lifespan. One reading answers both.
KEPT_READINGS = 50_000
# Chatter can drown one crucial line in the same window. So where most windows score below the
# first of these, each passage is read alone, and one that reaches the second speaks for the note.
CHATTER_SCORE, CRUCIAL_SCORE = 0.22, 0.9
# Each passage that `weigh` leaves out costs a window, so in a list of many they go in runs.
MAX_REASONS_PER_WINDOW = 8


class OfflineModel:
    """Scoring and search each load their layers on first use, so neither waits for the other's."""

    def __init__(self, weights: Weights, cache_dir: Path, calibration: Path | None = None) -> None:
        self.calibration_file = calibration
        self.splitter = Splitter(weights.vocabulary)
        self._checkpoint = Checkpoint(weights.tensors, GRANITE.first_position)
        self._cache_dir = cache_dir
        self._threads = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
        self._readers = ThreadPoolExecutor(MAX_THREADS)  # These mostly wait for the ones above.
        self._readings: dict[bytes, Reading] = {}

    def rate(self, text: str, form: str = "") -> Reading:
        key = hashlib.sha256(f"{form} {text}".encode(errors="replace")).digest()
        if (reading := self._readings.get(key)) is None:
            if len(self._readings) >= KEPT_READINGS:
                self._readings.clear()
            reading = self._read(self._windows(text), form)
            reading = self._readings[key] = reading._replace(score=round(reading.score, 4))
        return reading

    def rate_all(self, notes: Sequence[tuple[str, str]]) -> list[Reading]:
        """Read texts side by side, since an entry of one window keeps only one core busy."""
        _ = self._window_vector, self._calibration  # Loaded here, or each thread would load them.
        return list(self._readers.map(lambda note: self.rate(*note), notes))

    def weigh(self, text: str, form: str = "") -> list[Reason]:
        """Read the text again without each of its passages in turn."""
        windows = self._windows(text)
        whole, reasons = self._read(windows, form).score, []
        for index, window in enumerate(windows):
            run = len(window) // (MAX_REASONS_PER_WINDOW + 1) + 1
            for at in range(0, len(window), run):
                shorter = window[:at] + window[at + run :]
                rest = list(filter(None, [*windows[:index], shorter, *windows[index + 1 :]]))
                effect = whole - self._read(rest or [[]], form).score
                passage = "\n".join(each.text for each in window[at : at + run])
                reasons.append(Reason(passage, round(effect, 4)))
        return reasons

    def features(self, text: str, form: str = "") -> list[float]:
        """What a calibration sees of a text: the shipped score, and then the note's vector."""
        reading, vector = self._shipped(self._windows(text), form)
        return [reading.score, *vector.tolist()]

    def embed(self, texts: Sequence[str]) -> Floats:
        """Return one unit row per text, from the encoder as it was published."""
        tokens = (self.splitter.opening(text, MAX_TOKENS) for text in texts)
        # The publisher trained the first token's state to stand for the whole text.
        rows = np.stack([states[0] for states in self._threads.map(self._searcher.states, tokens)])
        unit: Floats = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return unit

    def _windows(self, text: str) -> list[Window]:
        return self.splitter.windows(start_and_end(text))

    def _read(self, windows: list[Window], form: str) -> Reading:
        if not windows[0]:  # Nothing was trained on no text, so the encoder's answer is arbitrary.
            return Reading(0.0, "passing", 0.0)
        reading, vector = self._shipped(windows, form)
        if self._calibration is None:
            return reading
        (score,) = self._calibration.apply(np.array([reading.score], np.float32), vector[None])
        return reading._replace(score=float(score))

    def _shipped(self, windows: list[Window], form: str) -> tuple[Reading, Floats]:
        tokens = [tokens_of(window) for window in windows]
        chosen = self._head.choose(tokens)
        vectors = np.stack(list(self._threads.map(self._window_vector, chosen)))
        reading, vector = self._head.read(tokens, chosen, vectors, form)
        if len(windows) > 1 and np.median(self._head.window_scores(vectors)) < CHATTER_SCORE:
            best = self._best_passage(windows)
            reading = best if best.score >= max(CRUCIAL_SCORE, reading.score) else reading
        return reading, vector

    def _best_passage(self, windows: list[Window]) -> Reading:
        alone = [tokens_of([passage]) for window in windows for passage in window]
        vectors = self._threads.map(self._window_vector, alone)
        readings = (
            self._head.read([tokens], [tokens], vector[None], "")[0]
            for tokens, vector in zip(alone, vectors, strict=True)
        )
        return max(readings, key=lambda reading: reading.score)

    @functools.cached_property
    def _head(self) -> Head:
        return Head.load(GRANITE.head)

    @functools.cached_property
    def _window_vector(self) -> Callable[[Tokens], Floats]:
        head = self._head
        graph = cached_graph(
            self._cache_dir,
            "scoring-head",
            GRANITE.head_sha256,
            lambda name: head.adapt(name, self._checkpoint.tensor(name)),
            head.layers,
        )
        encoder = Encoder(self._checkpoint, graph)
        return functools.lru_cache(KEPT_WINDOWS)(lambda tokens: encoder.states(tokens).mean(axis=0))

    @functools.cached_property
    def _searcher(self) -> Encoder:
        checkpoint = self._checkpoint
        graph = cached_graph(
            self._cache_dir,
            "search",
            GRANITE.tensors.sha256,
            checkpoint.tensor,
            GRANITE.layers,
            first_only=True,
        )
        return Encoder(checkpoint, graph)

    @functools.cached_property
    def _calibration(self) -> Calibration | None:
        path = self.calibration_file
        try:
            return Calibration.load(path) if path else None
        except UnusableCalibrationError as error:
            print(
                f"Ignoring {path}, which {error}. Run `importance-daemon calibrate` to fit it "
                "again, or `importance-daemon calibrate --reset` to remove it.",
                file=sys.stderr,
            )
            return None
