"""Distance metric learning with eigenvalue optimisation (Ying and Li 2012).

Maximise the smallest squared distance of a dissimilar pair while the similar pairs' mean is one.
After whitening by the similar pairs that is ``max_P min_τ z_τᵀPz_τ`` over positive semi-definite
``P`` of trace one, and the minimum is smoothed to ``−μ log mean exp(−q/μ)``.

The paper takes Frank-Wolfe steps, each of which adds one top eigenvector and whose error falls
only as 1/t. We run L-BFGS on ``P = (1 − floor)·AᵀA / ‖A‖² + floor·I/d``. The exact optimum
has low rank and fits the few hardest pairs, which the paper's slow steps hide; the floor keeps some
weight on every direction instead. With a floor of zero the problem is the paper's.
"""

import numpy as np

from noisymetric.core.arrays import Array, Bools, Floats, Ints
from noisymetric.core.linalg import psd_factor, resize
from noisymetric.core.optimize import minimize
from noisymetric.core.rows import Standardize, prepare
from noisymetric.core.scatter import pair_scatter, pair_sq_distances
from noisymetric.core.validation import Seed, check_number
from noisymetric.learners.base import LinearLearner, PairLearner
from noisymetric.learners.classic.coordinates import strongest_first, whitener
from noisymetric.learners.classic.graphs import PairGraph, pair_problem


def soft_minimum(q: Floats, mu: float) -> tuple[float, Floats]:
    """``−μ log mean exp(−q/μ)`` and its gradient, a softmax that cannot underflow to nothing."""
    lowest = q.min()
    weights = np.exp(np.maximum((lowest - q) / mu, -200.0))
    return lowest - mu * np.log(weights.mean()), weights / weights.sum()


def dml_eig_objective(
    A: Floats, Z: Floats, graph: PairGraph, mu: float, offsets: Floats | float = 0.0
) -> tuple[float, Floats]:
    """Minus the smoothed minimum of ``q + offsets``, in units of μ, and its gradient."""
    E, size = Z @ A.T, np.sum(A * A)
    q = pair_sq_distances(E, graph.pairs) / size
    value, weights = soft_minimum(q + offsets, mu)
    gradient = graph.gradient(weights, Z, E) - 2 * (weights @ q) * A
    return -value / mu, gradient / (-mu * size)


class DMLEig(PairLearner, LinearLearner):
    """The Mahalanobis distance that pushes the closest dissimilar pairs furthest apart.

    Parameters
    ----------
    n_components : int, optional
        Output columns: the principal components of the full embedding. By default, all.
    smoothing : float
        μ, as a share of the dissimilar pairs' mean squared distance after whitening. Near zero,
        the single closest pair decides, right or wrong.
    floor : float from 0 to 1
        The share of the metric that is spread evenly over all whitened directions.
    shrinkage : float from 0 to 1
        How far the similar pairs' covariance moves toward a multiple of the identity.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit.
    max_iter : int
    tol : float
        Stop when a step raises the objective by less than this share.
    random_state : int or generator, optional
        Seeds the pairs that `fit` draws from labels.
    """

    _max_pairs = 200_000

    def __init__(
        self,
        n_components: int | None = None,
        *,
        smoothing: float = 0.01,
        floor: float = 0.8,
        shrinkage: float = 0.02,
        standardize: Standardize = "auto",
        max_iter: int = 500,
        tol: float = 1e-4,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.smoothing = smoothing
        self.floor = floor
        self.shrinkage = shrinkage
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_params(self) -> None:
        super()._check_params()
        check_number("smoothing", self.smoothing, 1e-9)
        check_number("floor", self.floor, 0, 1)
        check_number("shrinkage", self.shrinkage, 0, 1)

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        rows = prepare(X, self.standardize, support=len(X))
        W = whitener(pair_scatter(rows, pairs[similar]) / similar.sum(), self.shrinkage)
        Z, graph, _ = pair_problem(rows, pairs[~similar], similar[~similar])
        white, d = Z @ W.T, len(W)
        even = pair_sq_distances(white, graph.pairs) / d
        mu, offsets = self.smoothing * float(even.mean()), self.floor * even
        white *= np.sqrt(1 - self.floor)

        def objective(A: Floats) -> tuple[float, Floats]:
            return dml_eig_objective(A, white, graph, mu, offsets)

        solution = minimize(objective, np.eye(d), self.max_iter, self.tol)
        A = solution.x / np.linalg.norm(solution.x)
        L = psd_factor((1 - self.floor) * A.T @ A + self.floor / d * np.eye(d)) @ W
        self._set_metric(rows, resize(strongest_first(L, Z), self.n_components))
        self._record_convergence(solution.n_iter, solution.converged)
