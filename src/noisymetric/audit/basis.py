"""What an audit keeps, so that it can take reviews."""

from typing import Any, Protocol

from noisymetric.core.arrays import Ints
from noisymetric.inference.reviews.evidence import Evidence
from noisymetric.inference.reviews.rejudging import Rejudged
from noisymetric.supervision.reviews import Reviews


class Basis(Protocol):
    """The data, and the fit that has seen no review. Reviews always start again from here."""

    @property
    def item(self) -> Ints:
        """For each row, a code that it shares with the rows that have the same truth."""

    @property
    def evidence(self) -> Evidence: ...

    def rejudge(self, reviews: Reviews) -> Rejudged:
        """What `audit` rests on, without the cost of training a model."""

    def check(self, reviewed: Any) -> Reviews | None:
        """None if nothing is reviewed."""

    def audit(self, reviews: Reviews | None) -> Any:
        """The `Audit` with these reviews."""
