"""SVMML, or locally adaptive decision functions (Li et al. 2013), as in Xiong et al. (2014).

The score ``f(x, z) = ½xᵀAx + ½zᵀAz − xᵀBz + b`` is low for similar pairs. With ``C = A − B`` it is

    ½(x − z)ᵀB(x − z) + ½xᵀCx + ½zᵀCz + b:

a quadratic form in the difference, against a threshold that depends on where the pair lies. The
loss is logistic, with equal total weight on similar and on dissimilar pairs.

The source has almost no penalty and relies on stopping early. Here the rows are whitened by the
similar pairs, and ``C`` and the part of ``B`` that is not a multiple of the identity are penalised.
The problem is then convex with one minimum, and falls back on a plain distance when pairs are few.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from noisymetric.core.arrays import Array, Bools, Floats, Ints, to_float64
from noisymetric.core.blocks import map_blocks
from noisymetric.core.optimize import minimize
from noisymetric.core.passes import map_rows
from noisymetric.core.rows import Standardize, prepare
from noisymetric.core.scatter import pair_scatter, pair_sq_distances, paired_rows
from noisymetric.core.validation import Seed, check_number
from noisymetric.learners.base import PairLearner, affine_map
from noisymetric.learners.classic.coordinates import whitener
from noisymetric.learners.classic.graphs import PairGraph, check_some_differ
from noisymetric.supervision.pairs import check_pairs

_WHITENING_SHRINKAGE = 0.15


def own_terms(Z: Floats, A: Floats) -> Floats:
    """``½zᵀAz`` for each row."""
    return np.asarray(np.einsum("ij,ij->i", Z @ A, Z) / 2)


def pair_scores(Z: Floats, pairs: Ints, A: Floats, B: Floats, b: float) -> Floats:
    """``f`` for each pair."""
    own, ZB = own_terms(Z, A), Z @ B

    def scores(block: slice) -> Floats:
        i, j = pairs[block].T
        return np.asarray(own[i] + own[j] - np.einsum("ij,ij->i", ZB[i], Z[j]) + b)

    return np.concatenate(list(map_blocks(scores, len(pairs), Z.shape[1], Z)))


def score_parameters(theta: Floats, d: int) -> tuple[Floats, Floats, float]:
    """``A``, ``B`` and ``b`` from the solver's vector of ``C``, ``B − sI``, ``s`` and ``b``."""
    C, deviation = theta[:-2].reshape(2, d, d)
    B = deviation + theta[-2] * np.eye(d)
    return B + C, B, float(theta[-1])


def svmml_objective(
    theta: Floats, Z: Floats, graph: PairGraph, similar: Bools, penalty: float
) -> tuple[float, Floats]:
    """The objective and its gradient, at symmetric matrices."""
    d = Z.shape[1]
    C, deviation = theta[:-2].reshape(2, d, d)
    weights = np.where(similar, 1 / similar.sum(), 1 / (~similar).sum())
    y = np.where(similar, 1.0, -1.0)
    excess = y * pair_scores(Z, graph.pairs, *score_parameters(theta, d))
    slopes = weights * y * expit(excess)
    by_C = Z.T @ (graph.degrees(slopes)[:, None] * Z) / 2
    by_B = Z.T @ graph.laplacian(slopes, Z) / 2
    value = weights @ np.logaddexp(0, excess) + penalty / 2 * (np.sum(C**2) + np.sum(deviation**2))
    matrices = by_C + penalty * C, by_B + penalty * deviation
    return value, np.r_[np.ravel(matrices), np.trace(by_B), slopes.sum()]


class SVMML(PairLearner):
    """A score for pairs whose threshold adapts to where they lie. It has no embedding.

    `pair_distance` and `pairwise_distances` return the score: lower is more alike, and below zero
    means "similar". It is not a distance, and a row's score with itself varies.

    Parameters
    ----------
    alpha : float
        How strongly the score is drawn toward a plain distance with one threshold, relative to the
        weight of one pair of the rarer kind.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit, as pixels or principal components do.
    max_iter : int
        The most steps that the solver takes. It warns if it needs more.
    tol : float
        Stop when a step lowers the objective by less than this.
    random_state : int or generator, optional
        Seeds the pairs that `fit` draws from labels.

    Attributes
    ----------
    mean_ : array of shape (d,)
        The column means of the training rows.
    whitening_ : array of shape (k, d)
        Rows enter the score as ``(X − mean_) @ whitening_.T``.
    own_weights_ : array of shape (k, k)
        ``A`` in the score ``½xᵀAx + ½zᵀAz − xᵀBz + b``.
    cross_weights_ : array of shape (k, k)
        ``B``.
    intercept_ : float
        ``b``.
    n_iter_ : int
        The steps that the solver took.
    converged_ : bool
        Whether it finished within ``max_iter``.

    References
    ----------
    Li, Chang, Liang, Huang, Cao and Smith (2013). Learning locally-adaptive decision functions for
    person verification. CVPR.

    Xiong, Gou, Camps and Sznaier (2014). Person re-identification using kernel-based metric
    learning methods. ECCV.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from noisymetric import SVMML
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SVMML(random_state=0).fit(X[::2], y[::2])

    Rows 1 and 3 are of one species, and row 101 is of another:

    >>> (model.pair_distance(X, [[1, 3], [1, 101]]) < 0).tolist()
    [True, False]
    """

    _max_pairs = 200_000
    _saved = ("mean_", "whitening_", "own_weights_", "cross_weights_", "intercept_")

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        standardize: Standardize = "auto",
        max_iter: int = 500,
        tol: float = 1e-5,
        random_state: Seed = None,
    ) -> None:
        self.alpha = alpha
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_params(self) -> None:
        super()._check_params()
        check_number("alpha", self.alpha, 0)

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        rows = prepare(X, self.standardize, support=len(X))
        check_some_differ(rows, pairs, similar)
        W = whitener(pair_scatter(rows, pairs[similar]) / similar.sum(), _WHITENING_SHRINKAGE)
        used, pairs = paired_rows(pairs)
        Z, d = to_float64(rows.take(used)) @ W.T, len(W)
        # Half the mean squared distance becomes one, so that the start f = ½‖v‖² − 1 is centred.
        unit = np.sqrt(max(pair_sq_distances(Z, pairs).mean() / 2, 1e-12))
        Z /= unit
        graph = PairGraph(pairs, len(Z))
        penalty = self.alpha / min(similar.sum(), (~similar).sum())
        solution = minimize(
            lambda theta: svmml_objective(theta, Z, graph, similar, penalty),
            np.r_[np.zeros(2 * d * d), 1.0, -1.0],
            self.max_iter,
            self.tol,
        )
        self.mean_, self.whitening_ = rows.origin, rows.to_user_units(W / unit)
        self.own_weights_, self.cross_weights_, self.intercept_ = score_parameters(solution.x, d)
        self._record_convergence(solution.n_iter, solution.converged)

    def _whiten(self, X: Any) -> Floats:
        Z: Floats = affine_map(self._check_features(X), self.mean_, self.whitening_)
        return Z

    def pair_distance(self, X: Any, pairs: Any) -> Floats:
        """The score for each (i, j) of row positions in ``pairs``. It may be negative."""
        Z = self._whiten(X)
        A, B = self.own_weights_, self.cross_weights_
        scores = pair_scores(Z, check_pairs(pairs, len(Z)), A, B, self.intercept_)
        return scores.astype(Z.dtype, copy=False)

    def pairwise_distances(self, X: Any, Y: Any = None) -> Floats:
        """The score of each row of ``X`` with each row of ``Y`` (by default ``X``)."""
        Z = self._whiten(X)
        others = Z if Y is None else self._whiten(Y)
        offsets = own_terms(others, self.own_weights_) + self.intercept_
        cross = self.cross_weights_ @ others.T

        def scores(block: Floats) -> Floats:
            return own_terms(block, self.own_weights_)[:, None] + offsets - block @ cross

        result: Floats = map_rows(scores, Z, len(others))
        return result
