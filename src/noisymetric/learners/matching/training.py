"""Fitting a matcher's weights to marks that are partly wrong."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.inference.crowds.yes_or_no import YesOrNo, fit_noisy_logistic, weigh_votes
from noisymetric.learners.matching.evidence import Scored
from noisymetric.noise.labels import ScorePrior
from noisymetric.supervision.crowd import Crowd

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


def shift_to_candidates(of_marked: Floats, proba: Floats, of_candidates: Floats) -> float:
    """What to add to the scores, if the marked pairs made matches look commoner than they are.

    Half of all matches score above the median of the marked ones, and hardly anything else does.
    That counts the matches among the candidates. If clearly more would pass, the bar is raised.
    """
    order, marked = np.argsort(of_marked), float(proba.sum())
    median = of_marked[
        order[np.searchsorted(np.cumsum(proba[order]), marked / 2).clip(0, len(order) - 1)]
    ]
    matches = 2 * int(np.sum(of_candidates >= median))
    if not matches or np.sum(of_candidates > 0) <= matches * (1 + STANDARD_ERRORS / marked**0.5):
        return 0.0
    return -float(np.sort(of_candidates)[-matches])


@dataclass(frozen=True, eq=False)
class MarkedFeatures:
    """What a matcher has measured in training: enough to fit again when marks are reviewed."""

    scored: Scored
    features: Floats
    """(features, pairs), for all of ``scored``. The last is a constant."""
    fields: list[str]
    crowd: Crowd
    """Its items are the pairs that ``scored`` was asked for."""
    settled: Ints
    """For each of those, 1 for a record with itself, 0 for two of one source, and otherwise −1."""
    count_votes: bool = True

    def fit(self, gold: Ints, unheard: Bools | bool = False) -> tuple[MatchWeights, YesOrNo]:
        """``gold`` holds the reviewed mark of each pair. One that is `settled` or ``unheard``
        teaches nothing."""
        free = self.settled < 0
        scored, prior = (
            self.scored,
            first_prior(self.fields, _usual_odds(self.scored, self.features, self.fields)),
        )
        marked, weights = (
            self.features[:, scored.asked].T.astype(np.float64),
            [prior.mean, _SECOND.mean],
        )

        def second_features() -> Floats:
            return scored.against_rivals(weights[0].astype(np.float32) @ self.features)

        def scores(odds: Floats) -> Floats:
            odds = np.where(free & ~np.asarray(unheard), odds, 0)
            weights[0] = fit_noisy_logistic(marked, odds, prior, weights[0])
            second = second_features()[scored.asked]
            weights[1] = fit_noisy_logistic(second, odds, _SECOND, weights[1])
            return np.where(free, second @ weights[1], _SURE * (2 * self.settled - 1))

        found = weigh_votes(self.crowd, gold, scores, self.count_votes)
        of_candidates = second_features()[scored.is_candidate] @ weights[1]
        shift = shift_to_candidates(found.features[free], found.proba[free], of_candidates)
        return MatchWeights(weights[0], weights[1] + [0, 0, 0, shift]), found
