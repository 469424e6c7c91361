"""A verdict on each mark, from a fitted Re-KISSME: with all marks alike, or by who gave them.

``proba`` is its P(similar) for each mark's pair, and ``matrix`` its P(given | true). Unless it is
``informed``, they may only echo the marks, and are no evidence on them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from noisymetric.core.arrays import Floats, Ints
from noisymetric.inference.crowds.panel import Panel, votes_alone
from noisymetric.inference.crowds.verdicts import crowd_evidence, doubt_doubled
from noisymetric.inference.reviews.evidence import DEPTH, Evidence, pair_evidence
from noisymetric.inference.scorers.base import HeldOut
from noisymetric.inference.verdicts import Verdicts, noise_range, says_enough
from noisymetric.noise.marks import vote_log_odds
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.crowd import Crowd
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.pairs import Votes
from noisymetric.supervision.reviews import MARKS, Reviews


@dataclass(frozen=True, eq=False)
class _Marks:
    given: Ints
    item: Ints
    """The distinct pair that each mark is on."""

    def _range(self, verdicts: Verdicts, reliable: bool) -> tuple[float, float]:
        p_wrong, at_most = verdicts.posterior.against(self.given), verdicts.p_wrong_at_most
        return noise_range(p_wrong, at_most, len(p_wrong)) if reliable else (0.0, 1.0)


@dataclass(frozen=True, eq=False)
class PooledMarks(_Marks):
    others: Floats
    """What everything but its own mark says of each pair: P(dissimilar), P(similar)."""
    verdicts: Verdicts
    reliable: bool
    crowd: None = None

    @classmethod
    def of(cls, given: Ints, item: Ints, proba: Floats, matrix: Floats, informed: bool) -> Self:
        marks, likelihood = Labels.plain(MARKS, given), matrix.T[given]
        # Bayes' rule backwards: what everything but the mark itself says of the pair.
        others = np.column_stack([1 - proba, proba]) / likelihood
        others /= others.sum(axis=1, keepdims=True)
        verdicts = Verdicts.of(others, likelihood, given, marks.shares, keep=2)
        explained = np.log(np.sum(others * likelihood, axis=1)).sum()
        reliable = informed and says_enough(float(explained), marks, marks.shares)
        return cls(
            given, item, others, verdicts if reliable else verdicts.trusting(given), reliable
        )

    @property
    def noise_range(self) -> tuple[float, float]:
        return self._range(self.verdicts, self.reliable)

    @cached_property
    def _evidence(self) -> Evidence:
        posterior = self.verdicts.posterior if self.reliable else None
        return pair_evidence(self.given, self.item, posterior, self.others)

    def evidence(self, reviews: Reviews | None) -> Evidence:
        return self._evidence


@dataclass(frozen=True, eq=False)
class _PairScores:
    """One scorer, which is not trained again."""

    scores: Floats
    groups: Ints

    def __call__(self, posterior: Posterior) -> dict[str, HeldOut]:
        return {"pairs": self.scores.__getitem__}


@dataclass(frozen=True, eq=False)
class CrowdMarks(_Marks):
    panel: Panel

    @classmethod
    def of(
        cls, given: Ints, votes: Votes, crowd: Crowd, proba: Floats, matrix: Floats, informed: bool
    ) -> Self:
        """What the distance and the other pairs say takes the place of a label audit's scorers."""
        by_pair, rates = np.empty(crowd.n_items), np.array([matrix[0, 1], matrix[1, 0]])
        by_pair[votes.position] = proba
        odds = logit(by_pair) - vote_log_odds(votes.same, votes.different, rates)
        odds = np.clip(odds - logit(by_pair.mean()), -DEPTH, DEPTH).astype(np.float32) * informed
        scores = _PairScores(np.column_stack([-odds, odds]) / 2, np.arange(crowd.n_items))
        return cls(given, votes.position, Panel(votes_alone(crowd), scores))

    @property
    def crowd(self) -> Crowd:
        return self.panel.crowd

    @property
    def reliable(self) -> bool:
        return self.panel.unreviewed.can_judge

    @cached_property
    def verdicts(self) -> Verdicts:
        posterior = self.panel.unreviewed.calibrated[self.item]
        p_wrong = posterior.against(self.given)
        verdicts = Verdicts(posterior, doubt_doubled(p_wrong), 1 - p_wrong)
        return verdicts if self.reliable else verdicts.trusting(self.given)

    @property
    def noise_range(self) -> tuple[float, float]:
        return self._range(self.verdicts, self.reliable)

    def evidence(self, reviews: Reviews | None) -> Evidence:
        """Reviews pin the annotators down, and so change it."""
        found = self.panel.reviewed(reviews, self.item) if reviews else self.panel.unreviewed
        return crowd_evidence(found, self.given, self.item)
