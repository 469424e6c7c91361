"""Drawing pairs of rows from labels."""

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
