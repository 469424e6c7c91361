"""Votes on items that have two states, such as pairs and triplets, beside a model of the features.

``P(yes | features) = sigmoid(z)``. The model that gives z is fitted to the likelihood of the votes,
and the annotators to the posterior, in turn. Marks without annotators are those of one person.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.optimize import minimize, warn_not_converged
from noisymetric.engine.crowds.consensus import TOL, Consensus, from_votes, moved
from noisymetric.engine.loop import alternate
from noisymetric.noise.labels import ScorePrior
from noisymetric.noise.marks import softplus
from noisymetric.supervision.observations import Observations

ROUNDS = 4
ALL_MISLED = 0.05
"""How often an item misleads all its annotators at once. The likelihood cannot tell that from
doubt in the features, so it is set and not fitted."""
_CERTAIN, _MAX_ITER = 30.0, 500
_NEAR_ONE = ScorePrior(np.ones(1), np.full((1, 1), 4.0))


def noisy_log_likelihood(
    z: Floats, odds: Floats, weights: Floats | float = 1.0
) -> tuple[float, Floats]:
    """Of votes that favour yes by the log ``odds``, up to a constant; and its gradient by z."""
    value = np.sum(weights * (softplus(z + odds) - softplus(z)), dtype=np.float64)
    return float(value), weights * (expit(z + odds) - expit(z))


def fit_noisy_logistic(
    F: Floats, odds: Floats, prior: ScorePrior, start: Floats, offset: Floats | float = 0.0
) -> Floats:
    """The likeliest weights, for ``z = F @ weights + offset``."""
    unit = (prior.precision.diagonal() + np.sum(F**2, axis=0) / 16) ** -0.5

    def loss(scaled: Floats) -> tuple[float, Floats]:
        value, by_z = noisy_log_likelihood(F @ (unit * scaled) + offset, odds)
        penalty, pull = prior.penalty(unit * scaled)
        return penalty - value + np.maximum(odds, 0).sum(), unit * (pull - by_z @ F)

    solution = minimize(loss, start / unit, _MAX_ITER, 1e-7)
    if not solution.converged:
        warn_not_converged("The fit to the marks", solution.n_iter, _MAX_ITER)
    return np.asarray(unit * solution.x)


def _misled(crowd: Observations) -> Floats:
    """A lone vote's mistakes are all in its annotator's own rate."""
    return np.where(crowd.sizes > 1, ALL_MISLED, 0.0)


def _vote_odds(state: Consensus) -> Floats:
    no, yes = state.noise.of_candidates.astype(np.float64).T
    swapped = _misled(state.crowd) * (no - yes)
    return np.asarray(np.log(yes + swapped) - np.log(no - swapped))


def _with_gold(odds: Floats, gold: Ints) -> Floats:
    return np.where(gold < 0, odds, _CERTAIN * (2 * gold - 1))


@dataclass(frozen=True)
class YesOrNo:
    """Log odds of yes, for each item."""

    features: Floats
    votes: Floats
    gold: Ints
    """Each item's known state; negative if it has none."""

    @property
    def observed(self) -> Floats:
        return _with_gold(self.votes, self.gold)

    @property
    def proba(self) -> Floats:
        return np.asarray(expit(self.features + self.observed))


def has_settled(before: Consensus, after: Consensus) -> bool:
    """Whether little has moved, measured by the rarer state: among pairs, few may be matches."""
    rarer = float(after.posterior.proba.mean(axis=0).min())
    return moved(before.posterior, after.posterior) < 2 * TOL * rarer


@dataclass(frozen=True)
class _LogOdds:
    """The predictor. ``fit`` takes the log odds of what was observed of each item, and gives z."""

    fit: Callable[[Floats], Floats]

    def refit(self, belief: Consensus) -> Consensus:
        yes = expit(self.fit(_with_gold(_vote_odds(belief), belief.gold)))
        seems = yes + _misled(belief.crowd) * (1 - 2 * yes)
        prior = np.column_stack([1 - seems, seems]).astype(np.float32)
        return replace(belief, prior=prior, weights={"features": 1.0})

    def is_done(self, rounds: int, before: Consensus, after: Consensus) -> bool:
        return rounds >= ROUNDS


def weigh_votes(crowd: Observations, gold: Ints, fit: Callable[[Floats], Floats]) -> YesOrNo:
    """``fit`` is as for `_LogOdds`."""
    votes = _vote_odds(alternate(from_votes(crowd, gold), _LogOdds(fit), has_settled))
    return YesOrNo(fit(_with_gold(votes, gold)), votes, gold)


def weigh_against(crowd: Observations, gold: Ints, held_out: Floats) -> YesOrNo:
    """`weigh_votes` where the log odds from the features are known but for their sharpness."""
    sharpness = _NEAR_ONE.mean

    def scaled(odds: Floats) -> Floats:
        nonlocal sharpness
        sharpness = fit_noisy_logistic(held_out[:, None], odds, _NEAR_ONE, sharpness)
        return held_out * float(sharpness[0])

    return weigh_votes(crowd, gold, scaled)
