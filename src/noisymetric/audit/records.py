"""Auditing marks on pairs of records, and proposing pairs where there are no marks yet."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from noisymetric.audit.result import Audit
from noisymetric.audit.table import index_of
from noisymetric.audit.yes_or_no import YesOrNoBasis
from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.learners.matching.training import MarkedFeatures
from noisymetric.supervision.reviews import UNREVIEWED


@dataclass(frozen=True, eq=False)
class RecordBasis(YesOrNoBasis):
    measured: MarkedFeatures

    def odds_without(self, marks: Bools) -> Floats:
        """The log odds of a match for these ``marks``' pairs, from a fit that ignores them."""
        unheard = np.bincount(self.item, marks) > 0
        found = self.measured.fit(np.full(len(unheard), UNREVIEWED), unheard)[1]
        return found.features[self.item[marks]]

    @cached_property
    def _ranked(self) -> Ints:
        """Each scored pair both ways round: by its first record, and then the most alike first."""
        pairs, weights = self.measured.scored.pairs, self.unreviewed[0].weights_.first
        both, z = np.vstack([pairs, pairs[:, ::-1]]), weights.astype("f4") @ self.measured.features
        return np.asarray(both[np.lexsort((-np.tile(z, 2), both[:, 0]))])

    def most_alike(self, row: int, k: int) -> Ints:
        """Up to ``k`` of the records that the matcher has compared with ``row``."""
        start = bisect_left(self._ranked[:, 0], row)
        return np.array(
            [other for own, other in self._ranked[start : start + k] if own == row], int
        )


def _basis(
    matcher: Matcher, measured: MarkedFeatures, item: Ints, given: Ints, by_name: bool, index: Any
) -> RecordBasis:
    fit = partial(matcher._fitted, measured, item, given)
    return RecordBasis("pairs", fit, measured.crowd, item, given, by_name, index, measured)


def audit_records(
    matcher: Matcher,
    records: Any,
    pairs: Any,
    similar: Any,
    annotators: Any,
    sources: Any,
    reviewed: Any,
) -> Audit:
    measured, votes, given = matcher._prepare(records, pairs, similar, annotators, sources)
    basis = _basis(
        matcher, measured, votes.position, given, annotators is not None, index_of(pairs)
    )
    return basis.audit(basis.check(reviewed))


def audit_proposals(matcher: Matcher, records: Any, sources: Any) -> tuple[Audit, Ints]:
    """Pairs to mark, and their audit. The given marks are guesses, which teach nothing."""
    measured = matcher._propose(records, sources)
    crowd, scored = measured.crowd, measured.scored
    audit = _basis(matcher, measured, crowd.item, crowd.code, False, None).audit(None)
    return audit, scored.pairs[scored.asked]
