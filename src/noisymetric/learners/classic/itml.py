"""Information-theoretic metric learning (Davis et al. 2007).

Stay close to the Euclidean metric in LogDet divergence, while similar pairs come within a bound u
and dissimilar ones beyond a bound l. A bound may give way, at γ times its own LogDet divergence.
For a given ``M`` the best slack is known: a violated bound moves to the pair's squared distance p.
That leaves, with ``φ(r) = r − log r − 1``, a smooth convex problem without constraints,

    tr M − log det M − d + γ Σ_violated φ(p / bound),

which L-BFGS solves on ``L``. The paper's cyclic projections reach the same ``M``, pair by pair.
"""

import numpy as np

from noisymetric.core.arrays import Array, Bools, Floats, Ints
from noisymetric.core.linalg import inverse_root, logdet_divergence, resize
from noisymetric.core.optimize import minimize_in_basis
from noisymetric.core.rows import Standardize, prepare
from noisymetric.core.scatter import pair_scatter, pair_sq_distances
from noisymetric.core.validation import Seed, check_number
from noisymetric.learners.base import LinearLearner, PairLearner
from noisymetric.learners.classic.coordinates import strongest_first
from noisymetric.learners.classic.graphs import PairGraph, pair_problem


def itml_objective(
    L: Floats, Z: Floats, graph: PairGraph, similar: Bools, bounds: Floats, gamma: float
) -> tuple[float, Floats]:
    """The objective and its gradient in the square matrix ``L``. ``bounds`` has one per pair."""
    E = Z @ L.T
    ratio = pair_sq_distances(E, graph.pairs) / bounds
    ratio = np.where(similar, np.maximum(ratio, 1), np.clip(ratio, 1e-30, 1))
    divergence, gradient = logdet_divergence(L)
    gradient += graph.gradient(gamma * (1 - 1 / ratio) / bounds, Z, E)
    return divergence + gamma * np.sum(ratio - np.log(ratio) - 1), gradient


def itml_basis(Z: Floats, pairs: Ints, bounds: Floats, gamma: float) -> Floats:
    """``W`` that whitens the part of the objective that is quadratic.

    ``2W`` is its best multiple if every bound were violated. The solver starts there and not at
    ``W``: L-BFGS first tries a step of length one, which from I could land on a singular matrix.
    """
    d = Z.shape[1]
    W = inverse_root(np.eye(d) + pair_scatter(Z, pairs, gamma / bounds))
    return np.asarray(W * (np.sqrt(1 + gamma * len(bounds) / d) / 2))


class ITML(PairLearner, LinearLearner):
    """Information-theoretic metric learning: the least change to Euclidean distance that fits.

    Similar pairs should come within one bound and dissimilar pairs lie beyond another. A pair may
    miss its bound, at a cost.

    Parameters
    ----------
    n_components : int, optional
        Output columns: the principal components of the full embedding. By default, all.
    gamma : float, optional
        The cost of missing a bound. Smaller values stay closer to the Euclidean distance. By
        default, columns divided by similar pairs, so that more pairs do not weigh more in all.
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
    bounds_ : array of shape (2,)
        The two bounds: the 5th and 95th percentiles of the pairs' squared distances after scaling.
    n_iter_ : int
        The steps that the solver took.
    converged_ : bool
        Whether it finished within ``max_iter``.

    References
    ----------
    Davis, Kulis, Jain, Sra and Dhillon (2007). Information-theoretic metric learning. ICML.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import ITML
    >>> from noisymetric.evaluation import recall_at_k
    >>> from noisymetric.noise import sample_pairs
    >>> X, y = load_wine(return_X_y=True)
    >>> pairs, similar = sample_pairs(y[::2], 200, random_state=0)
    >>> model = ITML().fit_pairs(X[::2], pairs, similar)
    >>> recall_at_k(model.transform(X[1::2]), y[1::2]) > recall_at_k(X[1::2], y[1::2])
    True
    """

    _pairs_per_row = 5
    _max_pairs = 200_000

    _saved = ("bounds_",)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        gamma: float | None = None,
        standardize: Standardize = "auto",
        max_iter: int = 500,
        tol: float = 1e-6,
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
        check_number("gamma", self.gamma, 0, optional=True)

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        rows = prepare(X, self.standardize)
        Z, graph, similar = pair_problem(rows, pairs, similar)
        self.bounds_ = np.percentile(pair_sq_distances(Z, graph.pairs), [5, 95])
        bounds = np.where(similar, self.bounds_[0], self.bounds_[1])
        gamma = Z.shape[1] / max(similar.sum(), 1) if self.gamma is None else self.gamma
        W = itml_basis(Z, graph.pairs, bounds, gamma)

        def objective(L: Floats) -> tuple[float, Floats]:
            return itml_objective(L, Z, graph, similar, bounds, gamma)

        solution = minimize_in_basis(objective, 2 * np.eye(len(W)), W, self.max_iter, self.tol)
        self._set_metric(rows, resize(strongest_first(solution.x, Z), self.n_components))
        self._record_convergence(solution.n_iter, solution.converged)
