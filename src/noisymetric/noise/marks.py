"""The noise model for pair marks: a true mark per pair, seen through votes that may be flipped.

``P(truly similar) = sigmoid(weights · evidence)``. A vote on a dissimilar pair says "similar" with
probability r₀₁, and a vote on a similar pair says "dissimilar" with probability r₁₀. These are
Eq. 8-10 and 13 of Zeng et al. (2019), for any number of votes and kinds of evidence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.optimize import minimize

RATE_BOUNDS = (1e-3, 0.49)
_RATES_ALIKE = 30.0
"""Weight of the prior that the two flip rates are close."""


@dataclass(frozen=True)
class WeightPrior:
    """A Gaussian prior on one weight, cut to ``low … high``."""

    mean: float
    precision: float
    low: float | None = None
    high: float | None = None


def vote_log_odds(same: Ints, different: Ints, rates: Floats) -> Floats:
    """``log P(votes | similar) − log P(votes | dissimilar)`` for ``rates`` = (r₀₁, r₁₀)."""
    r01, r10 = rates
    return np.asarray(same * np.log((1 - r10) / r01) + different * np.log(r10 / (1 - r01)))


def softplus(x: Floats) -> Floats:
    """``log(1 + eˣ)``, several times faster than ``np.logaddexp``."""
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


def mark_log_likelihood(
    parameters: Floats, evidence: Floats, same: Ints, different: Ints
) -> tuple[float, Floats]:
    """Eq. 13 and its gradient. ``parameters``: a weight per row of ``evidence``, r₀₁, r₁₀."""
    r01, r10 = parameters[-2:]
    prior = parameters[:-2] @ evidence
    posterior = prior + vote_log_odds(same, different, parameters[-2:])
    q = expit(posterior)
    n_same, n_different, q_same, q_different = same.sum(), different.sum(), q @ same, q @ different
    value = np.sum(softplus(posterior) - softplus(prior))
    value += n_same * np.log(r01) + n_different * np.log(1 - r01)
    by_rates = [
        (n_same - q_same) / r01 - (n_different - q_different) / (1 - r01),
        q_different / r10 - q_same / (1 - r10),
    ]
    return float(value), np.concatenate([evidence @ (q - expit(prior)), by_rates])


def fit_mark_model(
    evidence: Floats, same: Ints, different: Ints, priors: list[WeightPrior], start: Floats
) -> tuple[Floats, float]:
    """The most probable weights and rates, and their log posterior."""
    mean = np.array([prior.mean for prior in priors])
    precision = np.array([prior.precision for prior in priors])
    same, different = same.astype(evidence.dtype), different.astype(evidence.dtype)
    # The likelihood is far more curved in the rates than in the weights.
    unit = np.concatenate([np.ones(len(priors)), [0.1, 0.1]])

    def loss(scaled: Floats) -> tuple[float, Floats]:
        parameters = scaled * unit
        value, gradient = mark_log_likelihood(parameters, evidence, same, different)
        offset, rates = parameters[:-2] - mean, parameters[-2:]
        gap, room = rates - rates[::-1], 1.02 - 2 * rates
        value += 0.5 * np.log(room).sum() - 0.5 * precision @ offset**2 - _RATES_ALIKE * gap[0] ** 2
        gradient -= np.concatenate([precision * offset, 1 / room + 2 * _RATES_ALIKE * gap])
        return -value, -gradient * unit

    rate_bounds = tuple(bound / 0.1 for bound in RATE_BOUNDS)
    bounds = [(prior.low, prior.high) for prior in priors] + [rate_bounds] * 2
    solution = minimize(loss, start / unit, 100, 0.003 / len(same), bounds)
    return solution.x * unit, -solution.value


def fit_logistic(z: Floats, q: Floats) -> tuple[Floats, Floats]:
    """A logistic fit of the soft targets ``q`` on each row of ``z``, by Newton's method.

    Returns (intercept, slope) and the log-likelihood of each fit.
    """
    ridge, weights = 0.1, np.zeros((len(z), 2, 1))
    design = np.stack([np.ones_like(z), z], axis=1)
    for _ in range(30):
        p = expit(weights.mT @ design)
        hessian = (design * (p * (1 - p))) @ design.mT + ridge * np.eye(2)
        step = np.linalg.solve(hessian, design @ (q - p).mT - ridge * weights)
        size = np.abs(step).max(axis=1, keepdims=True)
        weights += step / np.maximum(size / 2, 1.0)
        if size.max() < 0.05:
            break
    logits = (weights.mT @ design)[:, 0]
    return weights[:, :, 0], logits @ q - softplus(logits).sum(axis=1)
