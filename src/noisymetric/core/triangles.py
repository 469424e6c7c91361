"""Finding the triangles among a set of pairs, at a cost that is linear in their number."""

import numpy as np

from noisymetric.core.arrays import Ints

MAX_TRIANGLES = 500_000
TRIANGLES_PER_PAIR = 12
MAX_PROBES = 30_000_000
_BLOCK = 500_000
_PILOT = 20_000
_TOO_RARE = 0.02
"""Triangles per pair below which a search is not worth its time."""


def find_triangles(pairs: Ints, n_rows: int, rng: np.random.Generator) -> Ints:
    """Positions in ``pairs`` of the three sides of each triangle, shape (3, t).

    ``pairs`` is sorted and distinct, with i ≤ j. Two pairs (i, j) and (i, k) that start at the same
    row form a wedge, which the pair (j, k) closes. If the limits above do not allow trying all
    wedges, an evenly spaced sample of them is tried.
    """
    m = len(pairs)
    keys = pairs[:, 0].astype(np.int64) * n_rows + pairs[:, 1]
    later = np.cumsum(np.bincount(pairs[:, 0]))[pairs[:, 0]] - np.arange(1, m + 1)
    later[pairs[:, 0] == pairs[:, 1]] = 0
    ends = np.cumsum(later)
    wedges = int(ends[-1])

    def close(ranks: Ints) -> Ints:
        first = np.searchsorted(ends, ranks, side="right")
        second = first + ends[first] - ranks
        wanted = pairs[first, 1].astype(np.int64) * n_rows + pairs[second, 1]
        third = np.minimum(np.searchsorted(keys, wanted), m - 1)
        return np.stack([first, second, third])[:, keys[third] == wanted]

    if wedges <= _PILOT:
        expected = float(close(np.arange(wedges)).shape[1])
    else:
        expected = close(np.sort(rng.integers(wedges, size=_PILOT))).shape[1] / _PILOT * wedges
    share = min(
        1.0,
        MAX_PROBES / max(wedges, 1),
        min(MAX_TRIANGLES, TRIANGLES_PER_PAIR * m) / max(expected, 1),
    )
    if expected * share < _TOO_RARE * m:
        return np.empty((3, 0), np.int64)
    probes = int(wedges * share)
    blocks = (np.arange(start, min(start + _BLOCK, probes)) for start in range(0, probes, _BLOCK))
    return np.hstack([close((block / share).astype(np.int64)) for block in blocks])
