"""Noise on a scale of grades, where a near miss is likelier than a far one."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints
from noisymetric.noise.transition import Transition
from noisymetric.supervision.labels import Labels

STEEPNESS = np.linspace(0, 2, 21)
"""From misses of any size alike, to a fall with the square of the size. Any steeper, and data that
has shown no far miss yet could never show its first."""


def miss_shares(steps: Floats, steepness: float) -> Floats:
    """``P(given | true, a miss)`` at [true, given], in proportion to ``steps ** −steepness``."""
    weights = (steps > 0) * np.maximum(steps, 1) ** -steepness
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class NearMisses(Transition):
    """A `Transition` whose pseudo-counts fall with the ``steps`` between two grades."""

    steps: Floats = field(kw_only=True)
    steepness: float = field(default=1.0, kw_only=True)

    @cached_property
    def expected(self) -> Floats:
        """The matrix before any counts."""
        misses = miss_shares(self.steps, self.steepness)
        return np.asarray(self.rate * misses + (1 - self.rate) * np.eye(self.n_classes))

    @cached_property
    def _cells(self) -> tuple[Floats, Floats, tuple[Ints, Ints]]:
        T = self.counts.toarray() + self._strength * self.expected
        true, given = np.divmod(np.arange(T.size), len(T))
        return np.zeros(len(T)), (T / T.sum(axis=1, keepdims=True)).ravel(), (true, given)

    def true_shares(self, observed: Labels) -> Floats:
        return np.asarray(np.linalg.lstsq(self.expected.T, observed.shares)[0].clip(0))

    def with_counts(self, counts: scipy.sparse.csr_array, total: float) -> Self:
        new, wrong = super().with_counts(counts, total), self.steps > 0
        if not (misses := counts.toarray()[wrong]).any():
            return new
        fits = [misses @ np.log(miss_shares(self.steps, one)[wrong]) for one in STEEPNESS]
        return replace(new, steepness=float(STEEPNESS[np.argmax(fits)]))


def blank_noise(rate: float, labels: Labels) -> Transition:
    """Noise at this ``rate`` that has seen no row yet."""
    c = labels.n_classes
    if labels.order is None:
        return Transition.uniform(rate, c)
    return NearMisses(
        rate, scipy.sparse.csr_array((c, c)), steps=labels.order.steps(labels.classes)
    )
