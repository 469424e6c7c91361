"""Several fitted class scorers as one."""

from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Floats
from noisymetric.noise.labels import combine
from noisymetric.predict.scorers.base import FittedScorer
from noisymetric.predict.spaces import Space


@dataclass(frozen=True)
class Member:
    """A fitted scorer, the name of the space that it works in, and its weight."""

    name: str
    space: str
    scorer: FittedScorer
    weight: float


@dataclass(frozen=True)
class Ensemble:
    """``P(true class | x) = softmax(Σ weight · scorer(space(x)) + log_prior)``."""

    spaces: dict[str, Space]
    members: list[Member]
    log_prior: Floats

    def __call__(self, X: Floats) -> Floats:
        """P(true class | features) for a block of checked rows."""
        rows = {name: space(X) for name, space in self.spaces.items()}
        scores = [member.scorer(rows[member.space]) for member in self.members]
        scores.append(np.broadcast_to(self.log_prior, (len(X), len(self.log_prior))))
        weights = np.array([*(member.weight for member in self.members), 1.0])
        return combine(weights, np.stack(scores, dtype=np.float64))
