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
    """DML-eig: the distance that pushes the closest dissimilar pairs furthest apart.

    The mean squared distance of the similar pairs is held fixed.

    Parameters
    ----------
    n_components : int, optional
        Output columns: the principal components of the full embedding. By default, all.
    smoothing : float
        How widely the closest dissimilar pairs share the decision, relative to their kind's mean
        squared distance. Near zero, the single closest pair decides, right or wrong.
    floor : float from 0 to 1
        The share of the distance that is spread over all directions, each measured by how much
        similar pairs vary in it. It guards against overfitting; the paper has 0.
    shrinkage : float from 0 to 1
        How far the spread of the similar pairs is moved toward being equal in all directions.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit, as pixels or principal components do.
    max_iter : int
        The most steps that the solver takes. It warns if it needs more.
    tol : float
        Stop when a step improves the objective by less than this share.
    random_state : int or generator, optional
        Seeds the pairs that `fit` draws from labels.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map: ``transform(X)`` is ``(X − mean_) @ components_.T``.
    mean_ : array of shape (d,)
        The column means of the training rows.
    n_iter_ : int
        The steps that the solver took.
    converged_ : bool
        Whether it finished within ``max_iter``.

    References
    ----------
    Ying and Li (2012). Distance metric learning with eigenvalue optimization. Journal of Machine
    Learning Research 13.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import DMLEig
    >>> from noisymetric.evaluation import recall_at_k
    >>> from noisymetric.noise import sample_pairs
    >>> X, y = load_wine(return_X_y=True)
    >>> pairs, similar = sample_pairs(y[::2], 200, random_state=0)
    >>> model = DMLEig().fit_pairs(X[::2], pairs, similar)
    >>> recall_at_k(model.transform(X[1::2]), y[1::2]) > recall_at_k(X[1::2], y[1::2])
    True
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
