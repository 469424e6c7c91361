"""Marks of yes or no on items that are tuples of rows: pairs, and the questions of triplets."""

from dataclasses import dataclass
from typing import Any, Self

from noisymetric.core.arrays import Ints
from noisymetric.supervision.observations import Observations
from noisymetric.supervision.vote_tables import observed_marks


@dataclass(frozen=True, eq=False)
class Marks:
    item: Ints
    """For each mark as it was given, the distinct pair or question that it is on."""
    given: Ints
    """0 or 1."""
    said: Observations
    named: bool
    """Whether the annotators are known."""

    @classmethod
    def of(cls, item: Ints, given: Ints, annotators: Any, what: str) -> Self:
        return cls(
            item, given, observed_marks(item, given, annotators, what), annotators is not None
        )
