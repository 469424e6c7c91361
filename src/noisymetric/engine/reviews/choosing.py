"""Which items to review: enough doubtful ones to find errors, and enough others to count them."""

import numpy as np
from scipy.stats import binom

from noisymetric.core.arrays import Bools, Floats, Ints

LEAST_DOUBT = 0.01
"""Added to every ``p_wrong``, since an unreviewed audit can be sure and wrong."""
ENOUGH, FAIR_SHARE = 10, 1 / 3
"""The reviews that will do for a part of the list: this many, or this share of those that `choose`
would have put there."""
BY_CHANCE = 0.01
_GOLDEN = (5**0.5 - 1) / 2


def review_weights(p_wrong: Floats) -> Floats:
    return np.asarray(np.sqrt(p_wrong + LEAST_DOUBT))


def open_rows(p_wrong: Floats, item: Ints, settled: Bools) -> Ints:
    """The most doubtful row of each item that has a label and is not ``settled``."""
    rows = np.flatnonzero(~settled & ~np.isnan(p_wrong))
    rows = rows[np.argsort(-p_wrong[rows], kind="stable")]
    return np.asarray(rows[np.sort(np.unique(item[rows], return_index=True)[1])])


def choose(p_wrong: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Positions drawn without repeats, in proportion to `review_weights`.

    Steps of the golden ratio along the ranked list spread every run of draws evenly over it, so
    whoever stops early still has a fair sample.
    """
    left = rng.permutation(len(p_wrong))
    left, chosen = left[np.argsort(p_wrong[left], kind="stable")], [np.empty(0, np.intp)]
    while count > 0 and len(left):
        edges = np.cumsum(review_weights(p_wrong[left]))
        points = (rng.random() + _GOLDEN * np.arange(min(count, len(left)))) % 1
        drawn = np.searchsorted(edges, points * edges[-1])
        drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
        chosen.append(left[drawn])
        left, count = np.delete(left, drawn), count - len(drawn)
    return np.concatenate(chosen)


def _has_enough(part: Bools, weights: Floats, reviewed: Bools) -> bool:
    expected = reviewed.sum() * weights[part].sum() / weights.sum()
    return bool(np.sum(reviewed & part) >= np.clip(FAIR_SHARE * expected, 1, ENOUGH))


def covers_the_list(p_wrong: Floats, reviewed: Bools) -> bool:
    """Whether the reviews reach the less suspect half. The top says nothing of the errors there."""
    return _has_enough(p_wrong <= np.median(p_wrong), review_weights(p_wrong), reviewed)


def spoken_for(label: Ints, p_wrong: Floats, reviewed: Bools) -> Bools:
    """The items that the reviews say something about: all, unless they keep to certain labels."""
    weights = review_weights(p_wrong)
    counts, shares = np.bincount(label, reviewed), np.bincount(label, weights) / weights.sum()
    favoured = (binom.sf(counts - 1, reviewed.sum(), np.minimum(shares, 1)) < BY_CHANCE)[label]
    lopsided = favoured.any() and not _has_enough(~favoured, weights, reviewed)
    return np.asarray(favoured | (not lopsided))
