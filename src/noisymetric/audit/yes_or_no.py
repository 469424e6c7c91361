"""Auditing what a model of yes or no has judged: the marks of a matcher, or triplets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from noisymetric.audit.annotators import annotator_table
from noisymetric.audit.flags import flag_reviewed, flag_suspects
from noisymetric.audit.result import Audit
from noisymetric.audit.table import audit_table, reviewed_table
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.warn import warn
from noisymetric.inference.crowds.panel import gold_of
from noisymetric.inference.crowds.verdicts import doubt_doubled
from noisymetric.inference.crowds.yes_or_no import YesOrNo
from noisymetric.inference.reviews.evidence import Evidence, pair_evidence
from noisymetric.inference.reviews.rejudging import Rejudged, rejudge, warn_if_one_sided
from noisymetric.inference.verdicts import Verdicts, noise_range
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.crowd import Crowd
from noisymetric.supervision.reviews import (
    MARK_WORDS,
    MARKS,
    UNREVIEWED,
    Reviews,
    check_reviewed_marks,
)

Fit = Callable[[Ints], tuple[Any, YesOrNo]]
"""From each item's reviewed state to a fitted model and its verdicts."""
_SIDES = ["the second row", "the first row"]


def _both(yes: Floats) -> Floats:
    return np.column_stack([1 - yes, yes])


def _as_posterior(yes: Floats) -> Posterior:
    return Posterior.from_dense(_both(yes), 2)


@dataclass(frozen=True, eq=False)
class YesOrNoBasis:
    kind: Literal["pairs", "triplets"]
    fit: Fit
    crowd: Crowd
    item: Ints
    says: Ints
    """What each row says of its item. The table shows a triplet as True, whichever that is."""
    by_name: bool
    """Whether the annotators are known."""
    index: pd.Index | None

    @cached_property
    def unreviewed(self) -> tuple[Any, YesOrNo]:
        return self.fit(np.full(self.crowd.n_items, UNREVIEWED))

    def _reliable(self, found: YesOrNo) -> bool:
        return bool(self.crowd.overlaps or found.features_tell() or not found.votes.any())

    def _evidence(self, found: YesOrNo) -> Evidence:
        posterior = _as_posterior(expit(found.features + found.votes)[self.item])
        others = _both(expit(found.features))[self.item]
        return pair_evidence(
            self.says, self.item, posterior if self._reliable(found) else None, others
        )

    @cached_property
    def evidence(self) -> Evidence:
        return self._evidence(self.unreviewed[1])

    def _verdicts(self, found: YesOrNo) -> tuple[Verdicts, tuple[float, float]]:
        posterior = _as_posterior(found.proba[self.item])
        p_wrong = posterior.against(self.says)
        verdicts = Verdicts(posterior, doubt_doubled(p_wrong), 1 - p_wrong)
        if not self._reliable(found):
            return verdicts.trusting(self.says), (0.0, 1.0)
        return verdicts, noise_range(p_wrong, verdicts.p_wrong_at_most, len(p_wrong))

    def check(self, reviewed: Any) -> Reviews | None:
        reviews = check_reviewed_marks(reviewed, len(self.says), self.kind.removesuffix("s"))
        if reviews is None or self.kind == "pairs":
            return reviews
        return replace(
            reviews, truth=np.where(reviews.truth < 0, UNREVIEWED, reviews.truth == self.says)
        )

    def _reviewed(self, reviews: Reviews) -> tuple[Any, YesOrNo, Rejudged]:
        model, found = self.fit(gold_of(reviews, self.item, self.crowd.n_items))
        return model, found, rejudge(self._evidence(found), reviews, self._verdicts(found)[1])

    def rejudge(self, reviews: Reviews) -> Rejudged:
        return self._reviewed(reviews)[2]

    def audit(self, reviews: Reviews | None) -> Audit:
        says, noun = self.says, "mark" if self.kind == "pairs" else "triplet"
        if reviews is None:
            (model, found), one_sided = self.unreviewed, False
            (verdicts, shares), reliable = self._verdicts(found), self._reliable(found)
            suspect = flag_suspects(verdicts.posterior.against(says))
            table = audit_table(MARKS, says, verdicts, suspect, reliable, self.index)
        else:
            model, found, judged = self._reviewed(reviews)
            verdicts, shares, one_sided = judged.verdicts, judged.noise_range, judged.one_sided
            warn_if_one_sided(judged, noun)
            reliable = self._reliable(found)
            table = reviewed_table(reviews, judged, flag_reviewed(judged, reliable), self.index)
        if not reliable:
            warn(f"The features say too little about the {noun}s to judge them.")
        posterior, people, given = verdicts.posterior, None, says
        if self.by_name:
            by_item = posterior[np.unique(self.item, return_index=True)[1]]
            names = MARK_WORDS if self.kind == "pairs" else _SIDES
            people = annotator_table(self.crowd, by_item, names, reliable or bool(reviews))
        if self.kind == "triplets":
            for column in ("given", "suggested", "likeliest"):
                table[column] = table[column] == says
            posterior, given = _as_posterior(posterior.of(says)), np.ones_like(says)
            people = people if people is None else _without_sides(people)
        return Audit(
            table,
            posterior.wrong_share(given),
            MARKS.copy(),
            model,
            posterior.counts(given, 2),
            self.kind,
            reliable,
            shares,
            _basis=self,
            _one_sided=one_sided,
            annotators=people,
            _crowd=self.crowd if self.by_name else None,
        )


def _without_sides(people: pd.DataFrame) -> pd.DataFrame:
    """Which of two rows comes first in a question means nothing to an annotator."""
    habit = people["habit"].str.replace(r"^swaps.*", "swaps nearer and farther", regex=True)
    return people.assign(
        habit=habit.str.replace(r"^always.*", "guesses", regex=True), confusions=""
    )
