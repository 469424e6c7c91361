"""What a scorer does. Scores are on a scale at which a weight of one is sane."""

from collections.abc import Callable
from typing import Protocol

from noisymetric.core.arrays import Array, Floats, Ints
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels

HeldOut = Callable[[Ints], Floats]
"""Scores for the training rows at these positions, none of which depends on its own label."""


class FittedScorer(Protocol):
    """A frozen dataclass that a model file can hold.

    Its fields determine its scores: it reads no constant that a later release might tune.
    """

    def __call__(self, rows: Floats) -> Floats:
        """A score for each class, for new rows in the space that it was fitted in."""
        ...


class Scorer(Protocol):
    """A way to score classes. ``rows`` are the training rows in one space."""

    def held_out(self, rows: Array, labels: Labels) -> HeldOut:
        """Scores of the training rows, each without its own label."""
        ...

    def fit(
        self, rows: Array, targets: Posterior, n_classes: int, signal: float = 1.0
    ) -> FittedScorer:
        """``signal`` scales clean targets down to the strength that the given labels have."""
        ...
