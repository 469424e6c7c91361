"""Sparse distance metric learning (Qi et al. 2009).

With Σ₁ and Σ₀ the means of ``vvᵀ`` over similar and dissimilar pairs, minimise

    tr(MP) − log det M + λ Σ_{a≠b} |M_ab|,    P = I + η(Σ₁ − Σ₀),

which is a graphical lasso. A large η leaves ``P`` indefinite and the problem without a minimum, so
we give η as a share of the largest that is safe. We solve by ADMM, whose steps have closed forms,
where the paper descends a column at a time.
"""

import numpy as np

from noisymetric.core.arrays import Array, Bools, Floats, Ints
from noisymetric.core.linalg import RIDGE, psd_factor, resize
from noisymetric.core.optimize import Solution
from noisymetric.core.rows import Rows, Standardize, prepare
from noisymetric.core.scatter import covariances_from_labels, pair_scatter, total_scatter
from noisymetric.core.validation import check_number
from noisymetric.learners.base import LinearLearner, PairLearner
from noisymetric.learners.classic.coordinates import widest_first
from noisymetric.learners.classic.graphs import check_some_differ
from noisymetric.supervision.labels import Labels


def graphical_lasso(P: Floats, sparsity: float, max_iter: int, tol: float) -> Solution:
    """The ``M`` that minimises the objective, and how far ADMM's two copies of it still differ."""
    spectrum = np.linalg.eigvalsh(P)
    # The geometric mean of the objective's least and greatest curvature.
    rho = spectrum[0] * spectrum[-1]
    cut = sparsity / rho * (1 - np.eye(len(P)))
    M, U, step, gap = np.linalg.inv(P), np.zeros(P.shape), 0, np.inf
    while step < max_iter and gap > tol:
        values, vectors = np.linalg.eigh(rho * (M - U) - P)
        smooth = vectors * ((values + np.sqrt(values**2 + 4 * rho)) / (2 * rho)) @ vectors.T
        before, total = M, smooth + U
        U = np.clip(total, -cut, cut)
        M, step = total - U, step + 1
        gap = float(
            max(np.linalg.norm(M - other) for other in (smooth, before)) / np.linalg.norm(M)
        )
    return Solution(M, gap, step, gap <= tol)


class SDML(PairLearner, LinearLearner):
    """Sparse distance metric learning: a distance near the Euclidean, in which few columns mix.

    From labels it uses all pairs, without forming them.

    Parameters
    ----------
    n_components : int, optional
        Output columns: the principal components of the full embedding. By default, all.
    balance : float from 0 to 0.999
        How much the pairs count against the Euclidean distance. The direction that parts them best
        gains a weight of up to ``1 / (1 − balance)``.
    sparsity : float
        The penalty on products of two columns. More makes more entries of the Mahalanobis matrix
        zero.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit, as pixels or principal components do.
    max_iter : int
        The most steps that the solver takes. It warns if it needs more.
    tol : float
        Stop when a step changes the matrix by less than this share.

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
    Qi, Tang, Zha, Chua and Zhang (2009). An efficient sparse metric learning in high-dimensional
    space via l1-penalized log-determinant regularization. ICML.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import SDML
    >>> from noisymetric.evaluation import recall_at_k
    >>> from noisymetric.noise import sample_pairs
    >>> X, y = load_wine(return_X_y=True)
    >>> pairs, similar = sample_pairs(y[::2], 200, random_state=0)
    >>> model = SDML().fit_pairs(X[::2], pairs, similar)
    >>> recall_at_k(model.transform(X[1::2]), y[1::2]) > recall_at_k(X[1::2], y[1::2])
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        balance: float = 0.8,
        sparsity: float = 0.01,
        standardize: Standardize = "auto",
        max_iter: int = 500,
        tol: float = 1e-3,
    ) -> None:
        self.n_components = n_components
        self.balance = balance
        self.sparsity = sparsity
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol

    def _check_params(self) -> None:
        super()._check_params()
        check_number("balance", self.balance, 0, 0.999)
        check_number("sparsity", self.sparsity, 0)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        rows = prepare(X, self.standardize)
        covariances = covariances_from_labels(rows, labels.codes)
        self._solve(rows, covariances.dissimilar - covariances.similar)

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        rows = prepare(X, self.standardize)
        check_some_differ(rows, pairs, similar)
        weights = np.where(similar, -1 / similar.sum(), 1 / (~similar).sum())
        self._solve(rows, pair_scatter(rows, pairs, weights))

    def _solve(self, rows: Rows, contrast: Floats) -> None:
        eta = self.balance / max(np.abs(np.linalg.eigvalsh(contrast)).max(), RIDGE)
        P = np.eye(len(contrast)) - eta * contrast
        solution = graphical_lasso(P, self.sparsity, self.max_iter, self.tol)
        L = psd_factor(solution.x)
        if self.n_components is not None:
            L = widest_first(L, L @ total_scatter(rows) @ L.T)
        self._set_metric(rows, resize(L, self.n_components))
        self._record_convergence(solution.n_iter, solution.converged)
