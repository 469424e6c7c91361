"""The rows to learn from, where there are too many to gather."""

from dataclasses import replace

import numpy as np

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.supervision.copies import (
    are_copies,
    connect,
    first_alike,
    only_copies,
)
from noisymetric.supervision.training import Training

SAMPLE_ROWS = 50_000
"""The scorers' size is bounded, so more rows teach them little more."""
LEAST_GROUPS = 100
"""Of each class, if it has so many. A row without a group is one of its own."""
MOST_ROWS = 1_000_000


def draw_sample(
    used: Bools, codes: Ints, groups: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Some of the ``used`` rows, in whole ``groups``; and how many rows each stands for."""
    if not len(rows := np.flatnonzero(used)):
        raise TooLittleDataError("No training row has a label to learn from.")
    n, codes, groups = len(used), codes[rows], groups[rows]
    holders = np.bincount(np.unique(codes * n + groups) // n)
    chance = np.zeros(n)
    np.maximum.at(
        chance, groups, np.maximum(SAMPLE_ROWS / len(rows), LEAST_GROUPS / holders[codes])
    )
    # A stream of its own, since the seed may also be the one that made the labels.
    drawn = (rng.spawn(1)[0].random(n) < chance)[groups]
    if drawn.sum() > MOST_ROWS:
        raise ValueError(
            f"To hold {LEAST_GROUPS} rows or groups of each class, the sample to learn from would "
            f"have {drawn.sum():,} rows, and the limit is {MOST_ROWS:,}. Audit fewer classes at a "
            "time, or fewer rows of each group."
        )
    return rows[drawn], 1 / np.minimum(chance[groups[drawn]], 1)


def with_all_rows(
    learned: Training, sample: Ints, X: Floats, whole: Training, keys: Ints, used: Bools
) -> Training:
    """``whole``, with what was ``learned`` from its ``sample``, whose features are ``X``. Outside
    that, copies are the ``used`` rows with equal ``keys``."""
    n, given, rows = len(keys), whole.given, np.flatnonzero(used)
    equal = first_alike(keys[rows])
    original: Ints = np.arange(n)
    twins = float(np.mean(np.bincount(equal)[equal] > 1))
    if twins and are_copies(twins, X, len(rows)):
        original[rows] = rows[only_copies(equal, given[rows])]
    copied = np.flatnonzero(original != np.arange(n))
    original = connect(
        n, np.append(copied, sample), np.r_[original[copied], sample[learned.original]]
    )
    stands_for, place = first_alike(original * (given.max() + 2) + given), np.full(n, -1)
    place[stands_for[sample]] = learned.place
    place = place[stands_for]
    place[sample] = learned.place
    return replace(whole, rows=sample[learned.rows], original=original, place=place)
