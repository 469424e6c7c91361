"""Algorithm 1 of Zeng et al. (2019), with Eq. 29-30 as weighted means.

Symbols are the paper's: f is a squared distance, δ = sigmoid(−k(f − b)) is P(similar | f), q is
the posterior of "similar", r[l, m] = P(given m | true l) and r̃[m, l] = P(true l | given m).
"""

import numpy as np
from scipy.special import expit, logit

from noisymetric.core.arrays import Floats
from noisymetric.core.optimize import minimize
from noisymetric.core.rows import Rows
from noisymetric.core.scatter import pair_scatter, pair_sq_distances
from noisymetric.learners.classic.kissme import clipped_factor
from noisymetric.learners.robust.pair_fit import PairFit
from noisymetric.noise.marks import RATE_BOUNDS, softplus, vote_log_odds
from noisymetric.supervision.pairs import Votes

_TINY = 1e-6


def posterior(logits: Floats, votes: Votes, rates: Floats) -> Floats:
    """Eq. 15, from δ's log odds and (r₀₁, r₁₀).

    Eq. 24-25 are Bayes' rule: the odds r̃[m, 1] / r̃[m, 0] are the vote's likelihood ratio times the
    odds of being truly similar. In this form a pair can have any number of votes.
    """
    marked_similar = votes.same.sum() / (votes.same.sum() + votes.different.sum())
    truly_similar = np.clip((marked_similar - rates[0]) / (1 - rates.sum()), _TINY, 1 - _TINY)
    odds = vote_log_odds(votes.same, votes.different, rates) + logit(truly_similar)
    return np.asarray(np.clip(expit(logits + odds), _TINY, 1 - _TINY))


def flip_rates(q: Floats, votes: Votes) -> Floats:
    """Eq. 22-23, held below ½, where Eq. 24-25 would divide by zero."""
    count = votes.same + votes.different
    rates = [(1 - q) @ votes.same / ((1 - q) @ count), q @ votes.different / (q @ count)]
    return np.clip(np.array(rates), *RATE_BOUNDS)


def equal_error_threshold(f: Floats, delta: Floats) -> float:
    """The distance at which the true positive and negative rates meet, with δ as soft labels."""
    order = np.argsort(f)
    delta = np.clip(delta[order], _TINY, 1 - _TINY)
    gap = np.cumsum(delta) / delta.sum() + np.cumsum(1 - delta) / (1 - delta).sum() - 1
    return float(f[order[np.abs(gap).argmin()]])


def fit_steepness(margin: Floats, q: Floats, k: float) -> float:
    """The k that maximises Eq. 18 for ``margin`` = b − f. Its gradient is Eq. 26."""
    unit = max(float(np.abs(margin).mean()), 1e-300)
    z = margin / unit

    def loss(x: Floats) -> tuple[float, Floats]:
        return float(np.mean(softplus(x * z) - q * x * z)), np.mean((expit(x * z) - q) * z)[None]

    return float(minimize(loss, np.array([k * unit]), 50, 1e-9, [(_TINY, 1e3)]).x[0]) / unit


def solve_as_printed(rows: Rows, votes: Votes, max_iter: int, tol: float) -> PairFit:
    """Start from KISSME, b = max f, k = 1/b and flip rates of 0.1; stop when q settles."""
    total = pair_scatter(rows, votes.pairs)

    def metric(q: Floats) -> tuple[Floats, Floats]:
        similar = pair_scatter(rows, votes.pairs, q)
        L = clipped_factor(similar / q.sum(), (total - similar) / (1 - q).sum(), rows.factor)
        return L, pair_sq_distances(rows, votes.pairs, L).astype(np.float64)

    L, f = metric(votes.same / (votes.same + votes.different))
    b = max(float(f.max()), _TINY)
    k, rates = 1 / b, np.array([0.1, 0.1])
    q = posterior(k * (b - f), votes, rates)
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        rates = flip_rates(q, votes)
        b = equal_error_threshold(f, expit(k * (b - f)))
        k = fit_steepness(b - f, q, k)
        L, f = metric(posterior(k * (b - f), votes, rates))
        previous, q = q, posterior(k * (b - f), votes, rates)
        n_iter, converged = n_iter + 1, bool(np.abs(q - previous).mean() < tol)
    return PairFit(L, q, rates, np.array([k * b, 0.0, -k]), n_iter, converged)
