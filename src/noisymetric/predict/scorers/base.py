"""What a scorer does. Scores are on a scale at which a weight of one is sane."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints, take_rows
from noisymetric.core.blocks import map_jobs
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels

HeldOut = Callable[[Ints], Floats]
"""Scores for the training rows at these positions, none of which has seen its own group."""


class FittedScorer(Protocol):
    """A frozen dataclass that a model file can hold.

    Its fields determine its scores: it reads no constant that a later release might tune.
    """

    def __call__(self, rows: Floats) -> Floats:
        """A score for each class, for new rows in the space that it was fitted in."""
        ...


@dataclass(frozen=True)
class Trained:
    """Scores for new rows, and for the training rows as if they were new."""

    fitted: FittedScorer
    held_out: HeldOut


class Scorer(Protocol):
    """A way to score classes, on the training rows in one space.

    It takes the weights and groups of ``labels``. ``folds`` keeps each group whole, and serves a
    scorer that has no quicker way to leave one out.
    """

    def __init__(self, rows: Array, labels: Labels, folds: Ints) -> None: ...

    def train(self, targets: Posterior, *, cleaned: bool) -> Trained:
        """Learn ``targets``, which may be followed more closely if they are ``cleaned``."""
        ...


def by_folds(rows: Array, folds: Ints, without: Callable[[int], FittedScorer]) -> HeldOut:
    """Each row's scores from the scorer that is fitted ``without`` its fold, when first needed."""
    fitted = cache(without)

    def held_out(at: Ints) -> Floats:
        order = np.argsort(folds[at], kind="stable")
        jobs = [(fitted(fold), at[folds[at] == fold]) for fold in np.unique(folds[at])]
        parts = list(map_jobs(lambda job: job[0](take_rows(rows, job[1])), jobs))
        return np.asarray(np.vstack(parts)[np.argsort(order)])

    return held_out
