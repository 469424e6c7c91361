"""A fitted learner's embedding, as a space for scorers."""

from dataclasses import dataclass
from typing import Protocol

from noisymetric.core.arrays import Array, Floats, to_numpy


class Embedder(Protocol):
    def _embed(self, X: Array) -> Array: ...


@dataclass(frozen=True)
class LearnedSpace:
    """The embedding of a fitted learner."""

    metric: Embedder

    def __call__(self, X: Array) -> Floats:
        return to_numpy(self.metric._embed(X))
