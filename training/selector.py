"""Fits recall's selector, with the model and for words alone. It takes a few CPU minutes.

python -m training.selector CONVERSATIONS NOTES [--work FOLDER]   # rewrites recall/selector.json

`conversations.py` describes CONVERSATIONS, and tests/benchmarks/recall_quality.py describes NOTES.
Only their `train` rows are read. Run it again whenever the scorer or the embedding changes. The
features come from the product's own pipeline, and the bars from cross-validation over repositories.
"""

import argparse
import functools
import json
import os
import pickle
import random
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

import numpy as np

from importance_daemon.agents.claude import typed_text
from importance_daemon.agents.registry import load_agent
from importance_daemon.base.config import Hooks
from importance_daemon.base.text import both_ends
from importance_daemon.engine.context import Context
from importance_daemon.model.nearest import Searcher
from importance_daemon.model.offline import OfflineModel
from importance_daemon.model.weights import WeightSource
from importance_daemon.recall.candidates import Library, gather
from importance_daemon.recall.features import Features, match_all
from importance_daemon.recall.pipeline import SPARE_CANDIDATES, has_subject
from importance_daemon.recall.request import TRANSCRIPT_BYTES, Request
from importance_daemon.recall.selection import SELECTOR_FILE, Selector
from training.conversations import LABELS, Given, Turn, conversations, tally, unrelated

# How much a row counts, by the kind of its case.
WEIGHTS = {
    "own": 1,  # a real conversation, with its own store
    "unrelated": 1,  # with another repository's
    "crowded": 0.3,  # with its own among 200 other notes, as the real stores are small
    "asked": 0.5,  # a prompt that was written for one note; its siblings may fit it too
    "quoted": 0.1,  # a few words from one note, as by someone who remembers it
    "misplaced": 1,  # the same, in another store
    "idle": 7.5,  # filler, or a question for anybody
}
NEEDED_WEIGHT = 3
ASKED_WEIGHT = 6
PENALTY = 10
CROWD_STORES = 6
IDLE_PROMPTS = 150
QUOTED_PROMPTS = 200

# The bars are the lowest that keep within these, which leave a margin below our targets.
MAX_NOISY_EXCERPTS = 0.25
MAX_NOISE_IN_20_PROMPTS = 2200
MAX_ANSWERED_IF_UNRELATED = 0.17
MAX_ANSWERED_IF_IDLE = 0.08
HIGHEST_BAR = 1  # Any higher, and even a note that the prompt spells out would get only a pointer.
POINTER_CHARS, TAG_CHARS, BLOCK_CHARS, EXCERPT_CHARS = 220, 220, 80, 1100

FOR_WORDS = [name for name in Features._fields if name not in Features._field_defaults]


class Case(NamedTuple):
    kind: str
    fold: int
    stores: Sequence[str]
    """Folders' names. Labels are of the first one's notes."""
    turns: Sequence[tuple[Request, Turn]]


class Rows(NamedTuple):
    """A row for each candidate of each turn."""

    features: np.ndarray
    is_useful: np.ndarray
    weights: np.ndarray
    folds: np.ndarray
    notes: list[tuple[str, int]]
    """Each row's name and size."""
    cases: list[tuple[str, list[tuple[Turn, range]]]]
    """Each case's kind, and its turns with their rows."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("notes", type=Path)
    parser.add_argument("--work", type=Path, help="keeps scores and vectors, for one scorer")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (options.work or Path(temporary)).resolve()
        cases = list(make_cases(options.conversations, options.notes, work))
        context, fitted = index(work), {}
        for name, model in (("words", None), ("meaning", ModelHere(context))):
            rows = read_rows(cases, context, work, model)
            (work / f"{name}.pickle").write_bytes(pickle.dumps(tuple(rows)))
            fitted[name] = fit(rows, Features._fields if model else FOR_WORDS)._asdict()
    SELECTOR_FILE.write_text(json.dumps({"version": 1, "selectors": fitted}, indent=2) + "\n")


def make_cases(data: Path, notes: Path, work: Path) -> Iterator[Case]:
    """It also copies their stores into the working folder."""
    labels, prompts = (
        list(map(json.loads, (notes / f"{name}.jsonl").read_text().splitlines()))
        for name in ("labels", "prompts")
    )
    sizes = Counter(row["path"].split("/")[0] for row in labels if row["split"] != "test")
    stores, talks = sorted(sizes), conversations("train")
    if not (work / "stores").exists():
        for name in stores:
            shutil.copytree(
                notes / "stores" / name, work / "stores" / name, copy_function=shutil.copyfile
            )
        for talk in talks:
            talk.copy_notes(data, work / "stores" / talk.session)

    repositories = sorted({talk.repository for talk in talks})
    crowd, transcript = [name for name, _ in sizes.most_common(CROWD_STORES)], work / "so-far.jsonl"
    for place, talk in enumerate(talks):
        turns, fold = [], repositories.index(talk.repository)
        for turn in talk.replay(data, transcript):
            history = load_agent("claude").history(str(transcript), TRANSCRIPT_BYTES)
            request = Request(both_ends(typed_text(turn.prompt), 4000), {}).following(history)
            turns.append((request, turn))
        unlabelled = [(request, turn._replace(needed=(), ok=())) for request, turn in turns]
        yield Case("own", fold, [talk.session], turns)
        yield Case("unrelated", fold, [unrelated(place, talks).session], unlabelled)
        yield Case("crowded", fold, [talk.session, *crowd], turns)

    def alone(kind: str, place: int, prompt: str, *needed: str) -> Case:
        turns = [(Request(prompt, {}), Turn(prompt, needed))]
        return Case(kind, place % len(repositories), [stores[place % len(stores)]], turns)

    for row in prompts:
        store, _, name = (row["path"] or "").partition("/")
        if store in stores:
            yield alone("asked", stores.index(store), row["prompt"], name)
            yield alone("misplaced", stores.index(store) + 1, row["prompt"])
    chance = random.Random(1)
    for row in chance.sample([row for row in labels if row["split"] != "test"], QUOTED_PROMPTS):
        store, _, name = row["path"].partition("/")
        text = (notes / "stores" / row["path"]).read_text(errors="replace").split("\n---\n")[-1]
        words, count = re.findall(r"[^\W\d_]+", text), chance.randint(3, 7)
        start = chance.randrange(max(1, len(words) - count))
        yield alone("quoted", stores.index(store), " ".join(words[start : start + count]), name)
    kinds = tomllib.loads(LABELS.with_name("prompt-kinds.toml").read_text())
    idle = [line for kind, text in kinds.items() if kind != "own" for line in text.splitlines()]
    for place, prompt in enumerate(chance.sample(idle, IDLE_PROMPTS)):
        yield alone("idle", place, prompt)


def index(work: Path) -> Context:
    os.environ["IMPORTANCE_DAEMON_HOME"] = str(work / "home")
    (work / "home").mkdir(mode=0o700, exist_ok=True)
    (work / "home/config.toml").write_text(f'roots = ["{work}/stores/*"]')
    for words in ("scan --invoker local", "recall --wait anything"):
        subprocess.run([sys.executable, "-m", "importance_daemon", *words.split()], check=False)
    return Context.load()


class ModelHere:
    """Stands in for the worker's process, so that a prompt is embedded once for all its cases."""

    def __init__(self, context: Context) -> None:
        cache = context.paths.model_cache
        model, self._searcher = OfflineModel(WeightSource().find(cache), cache), Searcher()
        self._embed = functools.cache(model.embed)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed(tuple(texts))

    def run(self, _job: str, *arguments: object, **_: object) -> Future:
        (answer := Future()).set_result(self._searcher.nearest(self, *arguments))
        return answer


def read_rows(cases: Sequence[Case], context: Context, work: Path, model: ModelHere | None) -> Rows:
    stores = {Path(store.root).name: store for store in context.saved_stores()}
    table, notes, found_cases = [], [], []
    for case in cases:
        library = Library(context.catalog, [stores[name] for name in case.stores], model=model)
        own, turns = f"{work}/stores/{case.stores[0]}/", []
        for request, turn in case.turns:
            found = gather(library, request, Hooks.memories + SPARE_CANDIDATES, None)
            start = len(table)
            for match in match_all(found) if has_subject(request) else ():
                name = match.candidate.path.removeprefix(own)
                needed = ASKED_WEIGHT if case.kind in ("asked", "quoted") else NEEDED_WEIGHT
                weight = WEIGHTS[case.kind] * (needed if name in turn.needed else 1)
                table.append((match.features, name in (*turn.needed, *turn.ok), weight, case.fold))
                notes.append((name, len(match.candidate.body)))
            turns.append((turn, range(start, len(table))))
        found_cases.append((case.kind, turns))
    return Rows(*map(np.array, zip(*table, strict=True)), notes, found_cases)


def fit(rows: Rows, names: Sequence[str]) -> Selector:
    columns = rows.features[:, [Features._fields.index(name) for name in names]]
    held_out = np.zeros(len(columns))
    for fold in np.unique(rows.folds):
        weights, bias = regression(columns, rows, rows.folds != fold)
        held_out[rows.folds == fold] = columns[rows.folds == fold] @ weights + bias

    def is_sure(bar: float) -> bool:
        counts = simulate(rows, held_out, bar, bar)["own"]
        return counts["noisy_excerpts"] <= MAX_NOISY_EXCERPTS * counts["excerpts"]

    def is_quiet(bar: float) -> bool:
        counts = simulate(rows, held_out, bar, excerpt)
        own, other, idle = counts["own"], counts["unrelated"], counts["idle"]
        return (
            20 * own["noise_chars"] <= MAX_NOISE_IN_20_PROMPTS * own["prompts"]
            and other["answered"] <= MAX_ANSWERED_IF_UNRELATED * other["prompts"]
            and idle["answered"] <= MAX_ANSWERED_IF_IDLE * idle["prompts"]
        )

    excerpt = lowest(is_sure)
    pointer = lowest(is_quiet)
    for kind, counts in simulate(rows, held_out, pointer, excerpt).items():
        print(f"held out, {kind}:", *(f"{name}={count:.0f}" for name, count in counts.items()))
    weights, bias = regression(columns, rows, rows.folds >= 0)
    named = dict(zip(names, weights.round(3).tolist(), strict=True))
    return Selector(named, round(bias, 3), pointer, excerpt)


def regression(columns: np.ndarray, rows: Rows, used: np.ndarray) -> tuple[np.ndarray, float]:
    """Logistic, by Newton's method, with the penalty on the standardised weights."""
    x, y, counts = columns[used], rows.is_useful[used], rows.weights[used]
    mean, spread = x.mean(axis=0), x.std(axis=0) + 1e-9
    x = np.c_[(x - mean) / spread, np.ones(len(x))]
    weights, penalty = np.zeros(x.shape[1]), PENALTY * np.diag([1] * len(mean) + [0])
    for _ in range(12):
        chance = 1 / (1 + np.exp(-x @ weights))
        curvature = (x.T * (counts * chance * (1 - chance))) @ x + penalty
        weights -= np.linalg.solve(curvature, x.T @ (counts * (chance - y)) + penalty @ weights)
    return weights[:-1] / spread, float(weights[-1] - weights[:-1] @ (mean / spread))


def lowest(holds: Callable[[float], bool]) -> float:
    """The first bar at which it holds, as it does at the next two."""
    holds, bars = functools.cache(holds), [step / 20 for step in range(-60, 20 * HIGHEST_BAR)]
    found = (bar for at, bar in enumerate(bars) if all(map(holds, bars[at : at + 3])))
    return next(found, HIGHEST_BAR)


def simulate(rows: Rows, odds: np.ndarray, pointer: float, excerpt: float) -> dict[str, Counter]:
    """What the hook would give with these bars, counted for each kind of case."""

    def replay(turns: list[tuple[Turn, range]]) -> Iterator[tuple[Turn, list[Given]]]:
        shown: dict[str, bool] = {}
        for turn, span in turns:
            shown = {} if turn.is_context_lost else shown
            best = span.start + np.argsort(-odds[span.start : span.stop])[: Hooks.memories]
            total = np.exp(odds[span.start : span.stop]).sum()
            given: list[Given] = []
            for at in best[odds[best] >= pointer]:
                name, size = rows.notes[at]
                is_excerpt = bool(odds[at] - np.log1p(total - np.exp(odds[at])) >= excerpt)
                if name not in shown or is_excerpt > shown[name]:
                    shown[name] = is_excerpt
                    chars = TAG_CHARS + min(size, EXCERPT_CHARS) if is_excerpt else POINTER_CHARS
                    given.append(Given(name, is_excerpt, chars))
            yield turn, [g._replace(chars=g.chars + BLOCK_CHARS / len(given)) for g in given]

    totals = {kind: Counter() for kind in WEIGHTS}
    for kind, turns in rows.cases:
        totals[kind] += tally(replay(turns))
    return totals


if __name__ == "__main__":
    main()
