"""Fitting a matcher's weights to marks that are partly wrong."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.engine.crowds.yes_or_no import YesOrNo, fit_noisy_logistic, weigh_votes
from noisymetric.learners.matching.evidence import Scored
from noisymetric.noise.labels import ScorePrior
from noisymetric.supervision.marks import Marks

TOTAL_WEIGHT = 24.0
"""Before any mark, the fields share this much weight equally. A few dozen marks then suffice."""
_SECOND = ScorePrior(np.array([1, 0.1, 0.1, 0]), np.diag([10, 10, 10, 0.1]))
STANDARD_ERRORS = 3
_SURE = 15.0


@dataclass(frozen=True)
class MatchWeights:
    first: Floats
    """Four for each similarity, then a constant."""
    second: Floats
    typical: float = 0.0
    """The median score of the marked matches."""


def first_prior(fields: Iterable[str], usual_odds: float) -> ScorePrior:
    """For similarities of these ``fields``. Each weight may well be twice its mean, or nothing."""
    views = Counter(fields := list(fields))
    each = np.array([TOTAL_WEIGHT / len(views) / views[field] / 3 for field in fields])
    mean, spread = np.outer(each, [1, 1, 1, 0]), np.outer(each, [1.2, 1.2, 1.2, 0.4])
    return ScorePrior(np.append(mean, usual_odds), np.diag(np.append(spread, 5.0) ** -2.0))


def _usual_odds(scored: Scored, features: Floats, fields: list[str]) -> float:
    """The constant at which, before any mark, two records in three have a match."""
    z = first_prior(fields, 0).mean.astype(np.float32) @ features
    best = np.sort(z[scored.is_candidate] if scored.is_candidate.any() else z)[::-1]
    return -float(best[min(scored.n // 3, len(best) - 1)])


def before_any_mark(scored: Scored, features: Floats, fields: list[str]) -> Floats:
    weights = first_prior(fields, _usual_odds(scored, features, fields)).mean
    return np.asarray(weights.astype(np.float32) @ features)


def _median_match(scores: Floats, proba: Floats) -> float:
    order = np.argsort(scores)
    at = np.searchsorted(np.cumsum(proba[order]), proba.sum() / 2)
    return float(scores[order[min(at, len(order) - 1)]]) if len(order) else 0.0


def shift_to_candidates(of_marked: Floats, proba: Floats, of_candidates: Floats) -> float:
    """What to add to the scores, if the marked pairs made matches look commoner than they are.

    Half of all matches score above the median of the marked ones, and hardly anything else does.
    That counts the matches among the candidates. If clearly more would pass, the bar is raised.
    """
    median, marked = _median_match(of_marked, proba), float(proba.sum())
    matches = 2 * int(np.sum(of_candidates >= median))
    if not (matches and marked):
        return 0.0
    if np.sum(of_candidates > 0) <= matches * (1 + STANDARD_ERRORS / marked**0.5):
        return 0.0
    return -float(np.sort(of_candidates)[-matches])


@dataclass(frozen=True, eq=False)
class MarkedFeatures:
    """What a matcher has measured in training: enough to fit again when marks are reviewed."""

    scored: Scored
    features: Floats
    """(features, pairs), for all of ``scored``. The last is a constant."""
    fields: list[str]
    marks: Marks
    """Their items are the pairs that ``scored`` was asked for."""
    settled: Ints
    """For each of those, 1 for a record with itself, 0 for two of one source, and otherwise −1."""
    count_votes: bool = True

    def fit(self, gold: Ints, unheard: Bools | bool = False) -> tuple[MatchWeights, YesOrNo]:
        """``gold`` holds the reviewed mark of each pair. One that is `settled` or ``unheard``
        teaches nothing."""
        free, scored = self.settled < 0, self.scored
        prior = first_prior(self.fields, _usual_odds(scored, self.features, self.fields))
        marked = self.features[:, scored.asked].T.astype(np.float64)
        weights = [prior.mean, _SECOND.mean]

        def second_features() -> Floats:
            return scored.against_competitors(weights[0].astype(np.float32) @ self.features)

        def scores(odds: Floats) -> Floats:
            odds = np.where(free & ~np.asarray(unheard), odds, 0)
            weights[0] = fit_noisy_logistic(marked, odds, prior, weights[0])
            second = second_features()[scored.asked]
            weights[1] = fit_noisy_logistic(second, odds, _SECOND, weights[1])
            return np.where(free, second @ weights[1], _SURE * (2 * self.settled - 1))

        found = weigh_votes(self.marks.said, gold, scores, self.count_votes)
        of_candidates = second_features()[scored.is_candidate] @ weights[1]
        of_marked, proba = found.features[free], found.proba[free]
        shift = shift_to_candidates(of_marked, proba, of_candidates)
        typical = _median_match(of_marked, proba) + shift
        return MatchWeights(weights[0], weights[1] + [0, 0, 0, shift], typical), found
