"""Fitting a matcher's weights, in two steps.

The first fits the marks, which are partly wrong, and so finds the entities of the training records.
Where nearly every record has a partner, it learns little more than to take the best one. So the
second takes most partners away, and fits all the pairs that are left to those entities. Its weights
hold no share of partners: that is found anew for the records that are matched.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.engine.crowds.yes_or_no import YesOrNo, fit_noisy_logistic, weigh_votes
from noisymetric.learners.matching.binding import Binding
from noisymetric.learners.matching.competitors import best_competitors
from noisymetric.learners.matching.evidence import Measured, Scored
from noisymetric.learners.matching.linkage import Linkage
from noisymetric.learners.matching.partners import CERTAIN
from noisymetric.noise.labels import ScorePrior
from noisymetric.noise.marks import softplus
from noisymetric.supervision.marks import Marks

TOTAL_WEIGHT = 24.0
"""Before any mark, the fields share this much weight equally. A few dozen marks then suffice."""
STANDARD_ERRORS = 3
KEPT_WHOLE, DRAWS = 0.4, 2
"""The share of the entities that keep all their records in the second step, and how often they
are drawn. Of each other entity, one record stays."""
LOOSER = 10
"""The second step has all the pairs to learn from, so its prior has this much more variance."""
_ROUNDS, _SURE = 4, 15.0


@dataclass(frozen=True)
class MatchWeights:
    first: Floats
    """Four for each similarity; one for `Scored.within`, but not in older files; a constant."""
    second: Floats | None = None
    """Only in files of earlier releases, which hold their training share of partners: the weights
    of a score, of its two competitors and of a constant."""
    typical: float = 0.0
    """Likewise, and unused."""

    def log_odds(self, scored: Scored, scores: Floats, evidence: Floats | float = 0.0) -> Floats:
        """``scores`` come from the `first` weights, and ``evidence`` from reviews. That changes no
        pair's prior, so that taking it off again gives what the matcher thought."""
        if self.second is None:
            return scored.log_odds(scores + evidence, scored.partners.leads(scores))
        others = softplus(best_competitors(scored.pairs, scores, scored.competes, scored.n, -30.0))
        odds = np.column_stack([scores, *-others, np.ones(len(scores))]) @ self.second
        return np.asarray(np.where(scored.barred, -CERTAIN, odds) + evidence)


def first_prior(fields: Iterable[str], usual_odds: float) -> ScorePrior:
    """For similarities of these ``fields``. Each weight may well be twice its mean, or nothing."""
    views = Counter(fields := list(fields))
    each = np.array([TOTAL_WEIGHT / len(views) / views[field] / 3 for field in fields])
    mean, spread = np.outer(each, [1, 1, 1, 0]), np.outer(each, [1.2, 1.2, 1.2, 0.4])
    return ScorePrior(np.append(mean, [0, usual_odds]), np.diag(np.append(spread, [5, 5]) ** -2.0))


def before_any_mark(measured: Measured) -> ScorePrior:
    """With the constant at which two records in three have a match."""
    z, found = measured.scores(first_prior(measured.fields, 0).mean), measured.scored.competes
    best = np.sort(z[found] if found.any() else z)[::-1]
    at = min(int(measured.scored.is_original.sum()) // 3, len(best) - 1)
    return first_prior(measured.fields, -float(best[at]))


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


def fit_logistic(F: Floats, y: Bools, offset: Floats, prior: ScorePrior, start: Floats) -> Floats:
    """The likeliest weights for the log odds ``weights @ F + offset``, by Newton's method."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        z = weights.astype(F.dtype) @ F + offset
        return float(softplus(np.where(y, -z, z)).sum()) + prior.penalty(weights)[0], expit(z)

    weights, (value, p), gain = start, loss(start), np.inf
    while gain > 0.01:
        gradient = F @ (p - y).astype(F.dtype) + prior.penalty(weights)[1]
        unsure = F[:, (at := p * (1 - p) > 1e-6)] * np.sqrt(p * (1 - p))[at].astype(F.dtype)
        step = np.linalg.solve(unsure @ unsure.T + prior.precision, gradient)
        while (new := loss(weights - step))[0] > value:
            step /= 2
        weights, gain, (value, p) = weights - step, value - new[0], new
    return weights


def without_partners(entity: Ints, is_original: Bools, rng: np.random.Generator) -> Bools:
    """The records that stay."""
    order = rng.permutation(np.flatnonzero(is_original))
    stays = is_original & (rng.random(len(entity)) < KEPT_WHOLE)[entity]
    stays[order[np.unique(entity[order], return_index=True)[1]]] = True
    return np.asarray(stays)


def fit_to_entities(
    measured: Measured, entity: Ints, known: Bools, first: Floats, rng: np.random.Generator
) -> Floats:
    """The second step, from the weights of the ``first``."""
    scored = measured.scored
    parts = [
        measured.among(without_partners(entity, scored.is_original, rng), known)
        for _ in range(DRAWS)
    ]
    same = [np.equal(*entity[part.scored.pairs.T]) for part in parts]
    priors = [
        part.scored.partners.prior(1.0 * y, part.scored.partners.leads(part.scores(first)))
        for part, y in zip(parts, same, strict=True)
    ]
    F, y = np.hstack([part.features for part in parts]), np.concatenate(same)
    precision = first_prior(measured.fields, 0).precision * DRAWS / LOOSER
    prior, weights, offset = ScorePrior(first, precision), first, np.concatenate(priors)
    for _ in range(_ROUNDS):
        weights = fit_logistic(F, y, offset, prior, weights)
        scores = [part.scores(weights) for part in parts]
        each = zip(parts, scores, priors, strict=True)
        offset = np.concatenate([part.scored.log_odds(z + own) - z for part, z, own in each])
    return fit_logistic(F, y, offset, prior, weights)


FirstStep: TypeAlias = tuple[Floats, YesOrNo]
"""Its weights, and what they and the marks say of each marked pair."""


@dataclass(frozen=True, eq=False)
class MarkedFeatures:
    """What a matcher has measured in training: enough to fit again when marks are reviewed."""

    measured: Measured
    pairs: Ints
    """The distinct pairs that are marked, which are those that were asked for."""
    marks: Marks

    @cached_property
    def _prior(self) -> ScorePrior:
        return before_any_mark(self.measured)

    @cached_property
    def _known(self) -> Bools:
        """The pairs that the marks speak for: within sources, between them, or both."""
        scored = self.measured.scored
        return np.isin(scored.within, scored.within[scored.asked[~scored.barred[scored.asked]]])

    def fit_marks(self, gold: Ints, unheard: Bools | bool = False) -> FirstStep:
        """``gold`` holds the reviewed mark of each pair. One that the sources settle, or that is
        ``unheard``, teaches nothing."""
        measured, scored, weights = self.measured, self.measured.scored, self._prior.mean
        settled, asked = scored.sources.settled(self.pairs), scored.asked
        free, marked = settled < 0, measured.features[:, asked].T.astype(np.float64)
        odds_now = scored.log_odds(measured.scores(weights))

        def scores(odds: Floats) -> Floats:
            nonlocal weights, odds_now
            odds = np.where(free & ~np.asarray(unheard), odds, 0)
            for _ in range(2):
                rivals = np.where(free, odds_now[asked] - marked @ weights, 0)
                weights = fit_noisy_logistic(marked, odds, self._prior, weights, rivals)
                odds_now = scored.log_odds(measured.scores(weights))
            return np.where(free, odds_now[asked], _SURE * (2 * settled - 1))

        found = weigh_votes(self.marks.said, gold, scores)
        two = free & np.not_equal(*scored.pairs[asked].T)  # and not exact copies
        shift = shift_to_candidates(
            found.features[two], found.proba[two], odds_now[scored.competes & self._known]
        )
        return np.append(weights[:-1], weights[-1] + shift), found

    def binding(self, standing: Ints) -> Binding:
        decided = (standing >= 0) & np.not_equal(*self.pairs.T)
        return Binding(self.pairs[decided], standing[decided] == 1)

    def fit_entities(self, first: FirstStep, standing: Ints, rng: np.random.Generator) -> Floats:
        """``standing`` holds what people have decided of each pair."""
        (weights, found), measured, scored = first, self.measured, self.measured.scored
        said = replace(found, gold=standing).observed
        scores = np.where(self._known, measured.scores(weights), -CERTAIN)
        odds = scored.log_odds(scores + scored.spread(said))
        entity = Linkage(scored, odds, self.binding(standing)).entities()["entity"].to_numpy()
        return fit_to_entities(measured, entity, self._known, weights, rng)
