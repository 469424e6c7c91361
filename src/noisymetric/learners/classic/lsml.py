"""Metric learning from relative comparisons by least squares (Liu et al. 2012).

A quadruplet (a, b, c, d) says that a and b are nearer to each other than c and d. With distances
that are not squared, and weights that sum to one, minimise

    tr M − log det M − d + γ Σ w max(0, d_ab − d_cd)².

We run L-BFGS on ``L``, which needs none of the paper's projections. The paper has no γ: the size of
its weights, and the columns' units, decide how much the comparisons count.
"""

from typing import Any, Self

import numpy as np

from noisymetric.core.arrays import Array, Bools, Floats, Ints, full_precision, to_float64, to_numpy
from noisymetric.core.blocks import blocks_own_the_cores
from noisymetric.core.linalg import logdet_divergence, resize
from noisymetric.core.optimize import minimize_in_basis
from noisymetric.core.rows import Standardize, prepare
from noisymetric.core.scatter import pair_sq_distances, paired_rows
from noisymetric.core.validation import Seed, check_number
from noisymetric.learners.base import LinearLearner, PairLearner
from noisymetric.learners.classic.coordinates import strongest_first
from noisymetric.learners.classic.graphs import PairGraph
from noisymetric.supervision.pairs import check_positions


def check_quadruplets(quadruplets: Any, weights: Any, n_rows: int) -> tuple[Ints, Floats]:
    array = to_numpy(quadruplets)
    if array.ndim != 2 or array.shape[1] != 4 or not len(array):
        raise ValueError(
            "quadruplets must have shape (m, 4), with the row positions of the nearer pair and of "
            f"the farther one. Its shape is {array.shape}."
        )
    w = np.ones(len(array)) if weights is None else to_numpy(weights).astype(np.float64)
    if w.shape != (len(array),) or not (np.isfinite(w).all() and w.min() >= 0 and w.any()):
        raise ValueError(
            f"weights must hold a finite number for each of the {len(array)} quadruplets, none "
            "negative and not all zero."
        )
    return check_positions(array, n_rows, "quadruplet"), w


def lsml_objective(L: Floats, Z: Floats, graph: PairGraph, weights: Floats) -> tuple[float, Floats]:
    """The objective and its gradient. The graph lists each nearer pair, then its farther one."""
    E = Z @ L.T
    distances = np.sqrt(pair_sq_distances(E, graph.pairs) + 1e-20).reshape(-1, 2)
    excess = np.maximum(distances[:, 0] - distances[:, 1], 0)
    slopes = (weights * excess)[:, None] / distances * [1, -1]
    divergence, gradient = logdet_divergence(L)
    gradient += graph.gradient(slopes.ravel(), Z, E)
    return divergence + weights @ excess**2, gradient


class LSML(PairLearner, LinearLearner):
    """Least squares metric learning: a distance from answers to "which pair is more alike?".

    From pairs or labels, it sets each similar pair against a dissimilar one.

    Parameters
    ----------
    n_components : int, optional
        Output columns: the principal components of the full embedding. By default, all.
    gamma : float
        The cost of comparisons that come out the wrong way round. Smaller values stay closer to the
        Euclidean distance.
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
    Liu, Guo, Zhang, Jojic and Wang (2012). Metric learning from relative comparisons by minimizing
    squared residual. ICDM.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import LSML
    >>> from noisymetric.evaluation import recall_at_k
    >>> from noisymetric.noise import sample_pairs
    >>> X, y = load_wine(return_X_y=True)
    >>> pairs, similar = sample_pairs(y[::2], 200, random_state=0)
    >>> quadruplets = [[*near, *far] for near, far in zip(pairs[similar], pairs[~similar])]
    >>> model = LSML().fit_quadruplets(X[::2], quadruplets)
    >>> recall_at_k(model.transform(X[1::2]), y[1::2]) > recall_at_k(X[1::2], y[1::2])
    True
    """

    _pairs_per_row = 5
    _max_pairs = 200_000

    def __init__(
        self,
        n_components: int | None = None,
        *,
        gamma: float = 100.0,
        standardize: Standardize = "auto",
        max_iter: int = 500,
        tol: float = 1e-2,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.gamma = gamma
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_params(self) -> None:
        super()._check_params()
        check_number("gamma", self.gamma, 0)

    @full_precision()
    def fit_quadruplets(self, X: Any, quadruplets: Any, weights: Any = None) -> Self:
        """Learn from comparisons of two pairs of rows.

        Parameters
        ----------
        X : array of shape (n, d)
            The features, one row for each item.
        quadruplets : integer array of shape (m, 4)
            Four positions in `X` for each comparison. The first two rows are nearer to each other
            than the last two.
        weights : array of shape (m,), optional
            How much each comparison counts, relative to the others.

        Returns
        -------
        self
            The fitted model.
        """
        X = self._start_fit(X)
        quadruplets, weights = check_quadruplets(quadruplets, weights, X.shape[0])
        self._solve(X, quadruplets, weights)
        self._check_result()
        self.n_pairs_ = 2 * len(quadruplets)
        return self

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        m = max(similar.sum(), (~similar).sum())
        sides = [np.resize(pairs[marks], (m, 2)) for marks in (similar, ~similar)]
        self._solve(X, np.hstack(sides), np.ones(m))

    @blocks_own_the_cores()
    def _solve(self, X: Array, quadruplets: Ints, weights: Floats) -> None:
        rows = prepare(X, self.standardize)
        used, pairs = paired_rows(quadruplets.reshape(-1, 2))
        Z, graph = to_float64(rows.take(used)), PairGraph(pairs, len(used))
        weights, identity = self.gamma * weights / weights.sum(), np.eye(Z.shape[1])

        def objective(L: Floats) -> tuple[float, Floats]:
            return lsml_objective(L, Z, graph, weights)

        # L-BFGS first tries a step of length one, which from I could land on a singular matrix.
        solution = minimize_in_basis(objective, 2 * identity, identity / 2, self.max_iter, self.tol)
        self._set_metric(rows, resize(strongest_first(solution.x, Z), self.n_components))
        self._record_convergence(solution.n_iter, solution.converged)
