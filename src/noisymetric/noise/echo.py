"""Annotators who see the same item tend to say the same, even when it is wrong.

An item's votes are taken in turn, the most skilled annotator first. A vote for j then has the
probability

    (π[true, j] + echo · agreeing) / (1 + echo · earlier),

as in Pólya's urn. π is the annotator's own matrix. ``earlier`` adds up the votes before it, and
``agreeing`` those of them for j. Each counts by the product of the two annotators' skills, since
someone who guesses follows nobody. So a second vote for a class says less than the first.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.supervision.observations import Observations

MOST_ECHO = 1.0
"""Past this, one vote would say more about the next than the truth does."""
USUAL_ECHO, ECHO_SPREAD = 0.25, 0.2
"""A weak prior, from real crowds. It decides only where few items have two votes."""


def _sums_before(group: Ints, values: Floats) -> Floats:
    """For each of the ``values``, from 0 to 1, the sum of the larger ones in its ``group``."""
    order = np.argsort(2.0 * group - values, kind="stable")
    before = np.cumsum(values[order]) - values[order]
    starts = np.diff(group[order], prepend=-1) != 0
    sums = np.empty(len(values))
    sums[order] = before - np.maximum.accumulate(np.where(starts, before, 0))
    return sums


@dataclass(frozen=True)
class Urn:
    """One entry for each vote."""

    earlier: Floats
    agreeing: Floats

    @classmethod
    def of(cls, crowd: Observations, skill: Floats) -> Self:
        """``skill`` is that of each vote's annotator, from 0 for a guesser to 1."""
        groups = crowd.item, crowd.item * crowd.n_classes + crowd.value
        sums = (skill * _sums_before(group, skill) for group in groups)
        return cls(*(np.maximum(values, 0).astype(np.float32) for values in sums))

    def __getitem__(self, votes: Ints | slice) -> "Urn":
        return Urn(self.earlier[votes], self.agreeing[votes])

    def log_proba(self, alone: Floats, echo: float) -> Floats:
        """(votes, K): of each vote under each true class, from its probability ``alone``."""
        proba = alone + echo * self.agreeing[:, None]
        proba /= 1 + echo * self.earlier[:, None]
        return np.asarray(np.log(proba, out=proba))
