"""Algorithm 1 of Zeng et al. (2019), with Eq. 29-30 as weighted means.

Symbols are the paper's: f is a squared distance, δ = sigmoid(−k(f − b)) is P(similar | f), q is
the posterior of "similar", r[l, m] = P(given m | true l) and r̃[m, l] = P(true l | given m).
"""

import numpy as np
from scipy.special import expit

from noisymetric.core.arrays import Floats
from noisymetric.core.optimize import minimize
from noisymetric.core.pairs import Votes
from noisymetric.core.rows import Rows
from noisymetric.core.scatter import pair_scatter, pair_sq_distances
from noisymetric.learners.classic.kissme import clipped_factor
from noisymetric.learners.robust.pair_fit import PairFit
from noisymetric.noise.marks import RATE_BOUNDS, softplus

_TINY = 1e-6


def reverse_rates(rates: Floats, share_similar: float) -> Floats:
    """Eq. 24-25: (r̃₁₀, r̃₀₁) from (r₀₁, r₁₀) and the share π̃ of marks that say "similar"."""
    r01, r10 = rates
    reverse = [
        (1 - r10 - share_similar) * r01 / share_similar,
        (share_similar - r01) * r10 / (1 - share_similar),
    ]
    return np.asarray(np.clip(np.array(reverse) / (1 - r01 - r10), _TINY, 1 - _TINY))


def posterior(logits: Floats, votes: Votes, reverse: Floats) -> Floats:
    """Eq. 15, with one factor r̃ for each vote."""
    r10, r01 = reverse
    odds = votes.same * np.log((1 - r10) / r10) + votes.different * np.log(r01 / (1 - r01))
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

    share_similar = votes.same.sum() / (votes.same.sum() + votes.different.sum())
    L, f = metric(votes.same / (votes.same + votes.different))
    b = max(float(f.max()), _TINY)
    k, rates = 1 / b, np.array([0.1, 0.1])
    q = posterior(k * (b - f), votes, reverse_rates(rates, share_similar))
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        rates = flip_rates(q, votes)
        b = equal_error_threshold(f, expit(k * (b - f)))
        k = fit_steepness(b - f, q, k)
        reverse = reverse_rates(rates, share_similar)
        L, f = metric(posterior(k * (b - f), votes, reverse))
        previous, q = q, posterior(k * (b - f), votes, reverse)
        n_iter, converged = n_iter + 1, bool(np.abs(q - previous).mean() < tol)
    return PairFit(L, q, rates, np.array([k * b, 0.0, -k]), n_iter, converged)
