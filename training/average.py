"""Averages heads that share a start, which evens out their luck.

python training/average.py OUT HEAD HEAD...

The lexicon is not averaged: the first head's is kept, so name the one with the newest data first.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from importance_daemon.model.head import Head


def average(heads: Sequence[Head]) -> Head:
    """The adapters are set side by side, since a mean of products is no product of means."""
    adapters = {}
    for name in heads[0].adapters:
        parts = [head.adapters[name] / len(heads) ** 0.5 for head in heads]
        adapters[name] = np.hstack(parts) if name.endswith(".up") else np.vstack(parts)
    means = {
        field: np.mean([getattr(head, field) for head in heads], axis=0)
        for field in ("readout", "biases", "opening_bonus")
    }
    return replace(heads[0], adapters=adapters, **means)


if __name__ == "__main__":
    out, *paths = map(Path, sys.argv[1:])
    average([Head.load(path) for path in paths]).save(out)
