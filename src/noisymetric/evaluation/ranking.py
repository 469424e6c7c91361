"""Where the right answers fall when items are ranked by distance.

Each result is the exact mean over all orders of equally distant items, so that a distance which
cannot tell items apart scores as chance, however they were sorted. Items at infinity do not count.
"""

import numpy as np

from noisymetric.core.arrays import Bools, Floats


def first_hit_counts(D: Floats, good: Bools) -> Floats:
    """How many rows of ``D`` have their nearest good item at each rank. Each row must have one."""
    best = np.where(good, D, np.inf).min(axis=1, keepdims=True)
    level = best == D
    ahead, tied, hits = (np.count_nonzero(mask, axis=1) for mask in (best > D, level, level & good))
    certain = tied == hits
    counts = np.bincount(ahead[certain], minlength=D.shape[1]).astype(np.float64)
    cases, rows = np.unique(np.c_[ahead, tied, hits][~certain], axis=0, return_counts=True)
    for (start, size, found), weight in zip(cases, rows, strict=True):
        # The chance that a place holds a good item, given that no earlier place does.
        chance = found / np.arange(size, found - 1, -1)
        none_yet = np.cumprod(np.r_[1.0, 1 - chance[:-1]])
        counts[start : start + len(chance)] += weight * chance * none_yet
    return counts


def average_precisions(
    D: Floats, good: Bools, *, at_r: bool = False, trapezoid: bool = False
) -> Floats:
    """For each row, the mean over its G good items of the precision at their ranks.

    With ``at_r``, an item past rank G counts as zero. With ``trapezoid``, the precision is averaged
    with that at the rank before, which is 1 at rank 0.

    A good item tied with t − 1 others, behind a items of which h are good, is at each rank a + j
    with chance 1/t. It then expects h + ρ(j − 1) good items ahead of it, where ρ is the share of
    good ones among those others. The sum over j is a difference of harmonic numbers.
    """
    harmonic = np.r_[0.0, np.cumsum(1 / np.arange(1, D.shape[1] + 1))]
    result = np.empty(len(D))
    for row, (distances, is_good) in enumerate(zip(D, good, strict=True)):
        hits = np.sort(distances[is_good])
        ranked = np.sort(distances[distances <= hits[-1]])
        a, h = ranked.searchsorted(hits), hits.searchsorted(hits)
        t = ranked.searchsorted(hits, "right") - a
        rho = (hits.searchsorted(hits, "right") - h - 1) / np.maximum(t - 1, 1)
        places = np.clip(len(hits) - a, 0, t) if at_r else t
        total = places * rho + (h + 1 - rho * (a + 1)) * (harmonic[a + places] - harmonic[a])
        if trapezoid:
            span = harmonic[a + t - 1] - harmonic[np.maximum(a - 1, 0)]
            total = (total + t * rho + (h - rho * a) * span + (a == 0) * (1 - rho)) / 2
        result[row] = np.mean(total / t)
    return result
