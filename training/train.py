"""Trains the head that ships with the package. Needs torch, and the public notes in a folder.

python training/train.py NOTES [--start HEAD]
"""

import argparse
import functools
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

import augment
import torch
from corpus import Row, own_rows, public_rows
from network import Network
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from words import fit_lexicon

from importance_daemon.base.paths import Paths
from importance_daemon.model import LIFESPANS, Reading
from importance_daemon.model.checkpoint import Checkpoint
from importance_daemon.model.evaluation import Agreement
from importance_daemon.model.head import LIFESPAN, SCORE, STANDING, Head
from importance_daemon.model.weights import GRANITE, WeightSource
from importance_daemon.model.windows import Splitter, Tokens, tokens_of

# A batch is made of runs of notes from one store and of one form, so that it holds pairs to order.
RUN_ROWS, BATCH_RUNS = 4, 5
WARM_UP_SHARE = 0.06
# So often a run comes without its form, so that the model does well on the text alone.
FORMLESS_SHARE = 0.25
LIFESPAN_WEIGHT, STANDING_WEIGHT = 0.2, 0.2
# A pair whose labels are this far apart is in the right order three times in four.
CLEAR_GAP = 0.1
# Our own long rows cost as much as real notes and teach less, so an epoch takes this share.
OWN_LONG_SHARE = 0.25

_UNLABELLED = -100  # What torch's cross entropy ignores.
T = TypeVar("T")


class Trainer:
    def __init__(self, options: argparse.Namespace) -> None:
        weights = WeightSource(options.model_dir).find(Paths.from_env().model_cache)
        checkpoint = Checkpoint(weights.tensors, GRANITE.first_position)
        dtype = getattr(torch, options.precision)
        self.network = Network(checkpoint, options.frozen, GRANITE.layers, dtype)
        self.options = options
        self.rng = random.Random(options.seed)
        self.splitter = splitter = Splitter(weights.vocabulary)
        self.windows = functools.cache(lambda text: list(map(tokens_of, splitter.windows(text))))

    def train(self, rows: Sequence[Row]) -> Iterator[None]:
        """Yields after each epoch."""
        network = self.network
        start = load_file(self.options.start) if self.options.start else {}
        network.take_adapters(start)
        network.standardise([self.windows(row.text)[0] for row in self.rng.sample(rows, 128)])
        if start:
            network.take_readout(start)
        plan = [self._batches(rows) for _ in range(self.options.epochs)]
        steps = sum(map(len, plan))
        optimiser = torch.optim.AdamW(network.parameters(), self.options.rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / (steps * WARM_UP_SHARE), 1 - step / steps)
        )
        for epoch in plan:
            for batch in epoch:
                optimiser.zero_grad()
                self._loss(batch).backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
                schedule.step()
            yield

    @torch.no_grad()
    def read(self, head: Head, row: Row) -> Reading:
        """As scoring does, but for int8 and the second look at chatter."""
        windows = self.windows(row.text)
        chosen = head.choose(windows)
        return head.read(windows, chosen, self.network.vectors(chosen).numpy(), row.form)[0]

    def _batches(self, rows: Sequence[Row]) -> list[list[Row]]:
        def share(row: Row) -> float:
            if row.store:
                return self.options.public_share
            return OWN_LONG_SHARE if len(row.text) > augment.SHORT_CHARS else 1

        alike = defaultdict(list)
        for row in augment.epoch([r for r in rows if self.rng.random() < share(r)], self.rng):
            alike[row.store, row.form].append(row)
        runs = [
            [replace(row, form="") for row in run] if self.rng.random() < FORMLESS_SHARE else run
            for group in alike.values()
            for run in _chunks(group, RUN_ROWS)
        ]
        self.rng.shuffle(runs)
        return [[row for run in batch for row in run] for batch in _chunks(runs, BATCH_RUNS)]

    def _loss(self, rows: Sequence[Row]) -> Tensor:
        logits = self.network([self._sample(row) for row in rows], [row.form for row in rows])
        labels = torch.tensor([float(row.label) for row in rows])
        weights = torch.tensor([1 if row.store and not row.is_instruction else 0.5 for row in rows])
        lifespans = [LIFESPANS.index(row.lifespan) if row.lifespan else _UNLABELLED for row in rows]
        standing = torch.tensor([float(bool(row.standing)) for row in rows])
        is_known = torch.tensor([row.standing is not None for row in rows])
        of_lifespans = functional.cross_entropy(
            logits[:, LIFESPAN], torch.tensor(lifespans), reduction="none"
        )
        losses = (
            _surprise(logits[:, SCORE], labels)
            + self.options.pairs * _of_pairs(rows, logits[:, SCORE], labels)
            + LIFESPAN_WEIGHT * of_lifespans
            + STANDING_WEIGHT * is_known * _surprise(logits[:, STANDING], standing)
        )
        return (weights * losses).mean()

    def _sample(self, row: Row) -> dict[Tokens, float]:
        """The first window and one other, which stands for all the others that scoring reads."""
        first, *rest = self.windows(row.text)
        if row.is_read_whole or len(rest) < 2:
            return {window: len(window) for window in (first, *rest)}
        # The labels rest on a note's start and end, so those windows are drawn most often.
        other = self.rng.choice([rest[0], rest[-1], self.rng.choice(rest)])
        return {first: len(first), other: len(other) * min(len(rest), 3)}


def _surprise(logits: Tensor, chances: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, chances, reduction="none")


def _of_pairs(rows: Sequence[Row], logits: Tensor, labels: Tensor) -> Tensor:
    """For each row, how badly it is ordered among the others of its store and form."""
    is_pair = torch.tensor(
        [[a is not b and (a.store, a.form) == (b.store, b.form) for b in rows] for a in rows]
    )
    scores = logits.sigmoid()
    found, wanted = ((each[:, None] - each) / CLEAR_GAP for each in (scores, labels))
    return (is_pair * _surprise(found, wanted.sigmoid())).sum(1) / is_pair.sum(1).clamp(min=1)


def _chunks(items: list[T], size: int) -> list[list[T]]:
    return [items[at : at + size] for at in range(0, len(items), size)]


def first_stores(rows: Sequence[Row], most_notes: int) -> list[Row]:
    """Whole stores in one shuffled order, so that each point of a learning curve holds the last."""
    sizes = Counter(row.store for row in rows if not row.is_instruction)
    order = random.Random(0).sample(sorted(sizes), len(sizes))
    totals = accumulate(sizes[store] for store in order)
    taken = {store for store, total in zip(order, totals, strict=True) if total <= most_notes}
    return [row for row in rows if row.store in taken]


def main() -> None:
    options = parse_options()
    torch.set_num_threads(1)  # So that the result does not depend on the number of cores.
    torch.manual_seed(options.seed)
    public = public_rows(options.notes, "train")
    if options.most_notes:
        public = first_stores(public, options.most_notes)
    training = public + own_rows("train")
    checks = {"real": public_rows(options.notes, "validation"), "short": own_rows("validation")}
    trainer = Trainer(options)
    lexicon = fit_lexicon(training, trainer.splitter)
    for _ in trainer.train(training):
        head = replace(trainer.network.head(), lexicon=lexicon)
        head.save(options.out)
        for name, rows in checks.items():
            scores = [trainer.read(head, row).score for row in rows]
            agreement = Agreement.between(scores, [row.label for row in rows])
            print(f"{time.process_time():.0f} s, on {name} notes: {agreement}", flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Train the offline model's head.")
    parser.add_argument("notes", type=Path, help="holds data/public.jsonl's OWNER/NAME/PATH")
    parser.add_argument("--start", type=Path, help="an earlier head, to go on from")
    parser.add_argument("--most-notes", type=int, help="of the real notes, for a learning curve")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--rate", type=float, default=1e-3, help="peak learning rate")
    parser.add_argument("--frozen", type=int, default=2, help="how many layers not to adapt")
    parser.add_argument("--pairs", type=float, default=0.3, help="the weight of the loss on pairs")
    parser.add_argument(
        "--public-share",
        type=float,
        default=1,
        help="of the public rows, in each epoch; short texts need more epochs than these do",
    )
    parser.add_argument(
        "--precision",
        choices=("bfloat16", "float32"),
        default="bfloat16",
        help="float32 is the faster on a processor without bfloat16 instructions",
    )
    parser.add_argument("--model-dir", type=Path)
    parser.add_argument("--out", type=Path, default=GRANITE.head)
    return parser.parse_args()


if __name__ == "__main__":
    main()
