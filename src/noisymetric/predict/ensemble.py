"""Several fitted class scorers as one."""

from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.noise.labels import softmax
from noisymetric.predict.bell import Bell
from noisymetric.predict.scorers.base import FittedScorer
from noisymetric.predict.spaces import Space, StandardSpace

_FAR = 1e12
"""Standard deviations that single precision can still square."""


@dataclass(frozen=True)
class Member:
    """A fitted scorer, the name of the space that it works in, and its weight."""

    name: str
    space: str
    scorer: FittedScorer
    weight: float


@dataclass(frozen=True)
class Usual:
    """What rows of the classes are like, so that strays among new rows show."""

    space: StandardSpace
    centres: Floats
    remoteness: Floats
    """For some held-out rows: minus their lead, and the logarithm of the squared distance to the
    centre of the class that has it."""


def lead_of(logits: Floats) -> tuple[Floats, Ints]:
    """How far each row's best score is above its mean score, and which class has it."""
    return logits.max(axis=1) - logits.mean(axis=1), logits.argmax(axis=1)


@dataclass(frozen=True)
class Ensemble:
    """``P(true class | x) = softmax(Σ weight · scorer(space(x)) + log_prior)``."""

    spaces: dict[str, Space]
    members: list[Member]
    log_prior: Floats
    usual: Usual | None = None
    bell: Bell | None = None
    """If the classes are grades, what is then made of those logits."""

    def logits(self, X: Floats, single: bool = False) -> Floats:
        """``single`` precision is twice as fast, and enough once the spaces have scaled X."""
        rows = {name: space(X) for name, space in self.spaces.items()}
        if single:
            rows = {name: Z.clip(-_FAR, _FAR).astype(np.float32) for name, Z in rows.items()}
        scores = (one.weight * one.scorer(rows[one.space]).astype(float) for one in self.members)
        logits = np.asarray(sum(scores) + self.log_prior)
        return logits if self.bell is None else self.bell(logits)

    def __call__(self, X: Floats) -> Floats:
        """P(true class | features) for a block of checked rows."""
        return softmax(self.logits(X))
