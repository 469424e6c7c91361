"""The judge of marks of yes or no, whichever model of the features they are weighed against."""

from abc import abstractmethod
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import expit

from noisymetric.core.arrays import Floats, Ints
from noisymetric.engine.crowds.yes_or_no import YesOrNo
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.judge import ClassJudge
from noisymetric.engine.reliability import noise_floor, says_enough
from noisymetric.engine.reviews.evidence import (
    Evidence,
    choose_candidates,
    gather_evidence,
    without_features,
)
from noisymetric.noise.marks import vote_log_odds
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.marks import Marks
from noisymetric.supervision.reviews import MARKS, Reviews, check_reviewed_marks, gold_of

MarkFit: TypeAlias = tuple[Any, YesOrNo]
"""A fitted model, and what it and the marks say of each item."""


def no_or_yes(yes: Floats) -> Posterior:
    return Posterior.from_dense(np.column_stack([1 - yes, yes]), 2)


class MarkJudge(ClassJudge[MarkFit]):
    def __init__(self, marks: Marks, index: pd.Index | None) -> None:
        self.said, self.item, self.given = marks.said, marks.item, marks.given
        self.named_sources, self.index = marks.named, index

    @abstractmethod
    def weigh(self, gold: Ints) -> MarkFit:
        """``gold`` holds the reviewed mark of each item."""

    def fit(self, reviews: Reviews | None) -> MarkFit:
        return self.weigh(gold_of(reviews, self.item, self.said.n_items))

    def read_reviews(self, reviewed: Any) -> Reviews | None:
        return check_reviewed_marks(reviewed, len(self.item), self.words.case)

    def is_reliable(self, odds: YesOrNo) -> bool:
        """Whether the features and an item's other marks predict a mark better than the marks'
        shares do. Named annotators who overlap check each other, and marks that count for nothing
        are the model's own guesses."""
        if (self.named_sources and self.said.overlaps) or not odds.votes.any():
            return True
        given, marks = self.given, Labels.plain(MARKS, self.given)
        counts = no_or_yes(odds.proba[self.item]).counts(given, 2).toarray() + 1e-3
        noise = counts / counts.sum(axis=1, keepdims=True)
        no, yes = (np.bincount(self.item, own)[self.item] - own for own in (1 - given, given))
        others = odds.features[self.item] + vote_log_odds(yes, no, noise[[0, 1], [1, 0]])
        explained = np.log(np.sum(no_or_yes(expit(others)).proba * noise.T[given], axis=1)).sum()
        return says_enough(float(explained), marks, marks.shares)

    def findings(self, fit: MarkFit) -> ClassFindings:
        given, posterior = self.given, no_or_yes(fit[1].proba[self.item])
        if not self.is_reliable(fit[1]):
            support = np.bincount(given)[given] / len(given)
            return ClassFindings.unchecked(MARKS.copy(), given, posterior, support)
        shares = noise_floor(posterior.against(given), len(given))
        return ClassFindings(MARKS.copy(), given, posterior, shares)

    def evidence(self, fit: MarkFit) -> Evidence:
        odds, label = fit[1], self.said.majority
        if not self.is_reliable(odds):
            return without_features(self.item, self.said, np.ones(2))
        chosen = choose_candidates(label, no_or_yes(expit(odds.features + odds.votes)))
        unseen = np.take_along_axis(no_or_yes(expit(odds.features)).proba, chosen.classes, axis=1)
        return gather_evidence(self.item, label, chosen, unseen)

    def learn(self, fit: MarkFit, found: ClassFindings) -> tuple[Any, ClassFindings]:
        return fit[0], found
