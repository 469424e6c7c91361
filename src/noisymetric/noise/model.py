"""What inference needs to know about how observations arise from the truth."""

from typing import Protocol, Self, TypeVar

from noisymetric.core.arrays import Floats, Ints
from noisymetric.noise.posterior import Posterior

Observed = TypeVar("Observed", contravariant=True)


class NoiseModel(Protocol[Observed]):
    """Each item is in one true state, such as a class, which is seen only through observations."""

    @property
    def rate(self) -> float:
        """The share of the observations that are wrong."""
        ...

    def likelihood(self, observed: Observed, items: Ints | slice) -> Floats:
        """P(what was observed of the item | its true state), of shape (items, states)."""
        ...

    def true_shares(self, observed: Observed) -> Floats:
        """The share of the items that is in each true state."""
        ...

    def refit(self, observed: Observed, posterior: Posterior) -> Self:
        """The noise that best explains ``observed``, if the true states are as in ``posterior``."""
        ...
