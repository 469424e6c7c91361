"""The one loop: features predict the truth, a noise model says how the sources depart from it, and
each is fitted in turn to what the other makes of the observations."""

from collections.abc import Callable
from typing import Protocol, Self, TypeVar

NOISE_STEPS = 3
"""EM steps on the noise for each fit of the predictor, which costs far more."""


class Belief(Protocol):
    """A noise model, with what the features say of each item before its own observations."""

    def refit_noise(self) -> Self:
        """One EM step: the noise that best explains the observations under the posterior."""


B = TypeVar("B", bound=Belief)


class Predictor(Protocol[B]):
    """A model of the truth from the features."""

    def refit(self, belief: B) -> B:
        """Learn from ``belief``, and give it held-out predictions as its prior."""

    def is_done(self, rounds: int, before: B, after: B) -> bool:
        """Whether to stop, after this many ``rounds``, of which the last led from ``before``."""


def alternate(
    belief: B, predictor: Predictor[B], steady: Callable[[B, B], bool] | None = None
) -> B:
    """A round's steps on the noise end early once two in a row are ``steady``."""
    rounds = 0
    while True:
        # A belief about a million votes is large, so older ones go before a new one is made.
        rounds, before, last = rounds + 1, belief, belief
        belief = predictor.refit(before)
        for _ in range(NOISE_STEPS):
            last = belief
            belief = last.refit_noise()
            if steady and steady(last, belief):
                break
        if predictor.is_done(rounds, before, belief):
            return belief
