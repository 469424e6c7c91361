"""Drawing pairs of rows from labels, and merging repeated votes on a pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from noisymetric.core.arrays import Bools, Ints


def _draw(first: Ints, last: Ints, size: int, rng: np.random.Generator) -> Ints:
    """``size`` pairs (i, j) with ``first[i] ≤ j < last[i]``; none twice unless too few exist."""
    ends = np.cumsum(last - first)
    total = int(ends[-1])
    whole, rest = divmod(size, total)
    ranks = rng.choice(total, rest, replace=False)
    if whole:
        ranks = np.concatenate([np.tile(np.arange(total), whole), ranks])
    i = np.searchsorted(ends, ranks, side="right")
    return np.column_stack([i, last[i] - (ends[i] - ranks)])


def count_pairs(codes: Ints) -> tuple[int, int]:
    """How many similar and how many dissimilar pairs the class codes imply."""
    counts = np.bincount(codes)
    same = int(counts @ (counts - 1)) // 2
    return same, len(codes) * (len(codes) - 1) // 2 - same


def draw_pairs(
    codes: Ints, n_similar: int, n_dissimilar: int, rng: np.random.Generator
) -> tuple[Ints, Bools]:
    """Uniform samples of the same-class and the different-class pairs, in random order."""
    order = np.argsort(codes, kind="stable")
    class_end = np.cumsum(np.bincount(codes))[codes[order]]
    n = len(codes)
    same = _draw(np.arange(1, n + 1), class_end, n_similar, rng)
    different = _draw(class_end, np.full(n, n), n_dissimilar, rng)
    shuffle = rng.permutation(n_similar + n_dissimilar)
    return order[np.vstack([same, different])][shuffle], shuffle < n_similar


@dataclass(frozen=True)
class Votes:
    """Distinct pairs with their votes. ``pairs`` has i ≤ j and is sorted."""

    pairs: Ints
    same: Ints
    different: Ints
    position: Ints
    """For each pair as it was given, its place in ``pairs``."""


def merge_votes(pairs: Ints, similar: Bools, n_rows: int) -> Votes:
    """Count the votes on each pair, whichever way round its rows were given."""
    keys = np.minimum(pairs[:, 0], pairs[:, 1]).astype(np.int64) * n_rows
    keys += np.maximum(pairs[:, 0], pairs[:, 1])
    order = np.argsort(keys)
    keys = keys[order]
    new = np.concatenate([[True], keys[1:] != keys[:-1]])
    keys = keys[new]
    index: type[np.signedinteger[Any]] = np.int32 if max(n_rows, len(pairs)) < 2**31 else np.int64
    position = np.empty(len(pairs), index)
    position[order] = np.cumsum(new, dtype=index) - 1
    distinct = np.empty((len(keys), 2), index)
    distinct[:, 0], distinct[:, 1] = keys // n_rows, keys % n_rows
    same, different = (
        np.bincount(position[marks], minlength=len(keys)).astype(index)
        for marks in (similar, ~similar)
    )
    return Votes(distinct, same, different, position)
