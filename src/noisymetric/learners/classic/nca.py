"""Neighbourhood components analysis (Goldberger et al. 2005).

Row i picks neighbour j with probability ``p_ij ∝ exp(−‖Lx_i − Lx_j‖²)``, and p_i is its chance of
picking its own class. We maximise ``Σ log p_i``, the form that Robust NCA extends, less
``penalty · d · ‖L‖²``. Without that, the d² entries of L fit the training rows' accidents.
"""

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints
from noisymetric.core.blocks import blocks_own_the_cores
from noisymetric.core.linalg import add_ridge, generalized_eigh, resize, scaled_to
from noisymetric.core.optimize import Solution, minimize
from noisymetric.core.rows import Rows, Standardize, prepare
from noisymetric.core.scatter import covariances_from_labels, total_scatter
from noisymetric.core.softmax import Affinity
from noisymetric.core.validation import Seed, check_number, check_rng
from noisymetric.learners.base import LinearLearner
from noisymetric.learners.neighborhood import (
    BATCH_SIZE,
    check_batch_size,
    make_batches,
    mean_log_likelihood,
    table_affinity,
)
from noisymetric.supervision.labels import Labels

FLOOR = 1e-3
"""Added to p_i, so that a row with no neighbour of its class has a finite loss."""
START_SIZE = 4.0
"""The mean squared norm of the embedded rows at the start: the softmax is far from saturated."""
ROWS_A_FEATURE = 20
"""With fewer rows the penalty grows no further, or it would shrink L to nothing."""


def penalty_weight(penalty: float, rows: Rows) -> float:
    """Of ``‖L‖²``, beside a mean over the rows."""
    n, d = rows.shape
    return penalty * d / max(n, ROWS_A_FEATURE * d)


def start_map(rows: Rows, codes: Ints, n_components: int | None) -> Floats:
    """The identity or, for fewer components, the directions that best separate the classes."""
    covariance, d = total_scatter(rows) / len(codes), rows.shape[1]
    L: Floats = np.eye(d)
    if n_components is not None and n_components < d:
        pairs = covariances_from_labels(rows, codes)
        similar, dissimilar = add_ridge(pairs.similar + 0.1 * np.eye(d), pairs.dissimilar)
        L = generalized_eigh(dissimilar, similar)[1][:n_components]
    return scaled_to(L, covariance, START_SIZE)


@blocks_own_the_cores()
def solve_nca(
    rows: Rows,
    codes: Ints,
    start: Floats,
    batches: list[Ints],
    penalty: float,
    max_iter: int,
    tol: float,
) -> Solution:
    weight = penalty_weight(penalty, rows)

    def same_class(batch: Ints, reference: Array) -> Affinity:
        present, local = np.unique(codes[batch], return_inverse=True)
        table = (np.arange(len(present))[:, None] == local) + np.float32(FLOOR)
        return table_affinity(table, local, reference)

    def loss(L: Floats) -> tuple[float, Floats]:
        value, gradient = mean_log_likelihood(L, rows, batches, same_class)
        return weight * float(np.sum(L**2)) - value, 2 * weight * L - gradient

    return minimize(loss, start, max_iter, tol)


class NCA(LinearLearner):
    """Neighbourhood components analysis: a linear map under which near rows share their label.

    The labels are taken as true.

    Parameters
    ----------
    n_components : int, optional
        Output columns. By default one for each feature, or fewer for very wide data.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit, as pixels or principal components do.
    batch_size : int or None
        Larger data is split once into batches of this size, and neighbours come from a row's own
        batch, which makes the cost linear in the number of rows. ``None`` is exact, and quadratic.
    max_iter : int
        The most steps that the solver takes. It warns if it needs more.
    tol : float
        Stop when a step gains less than this in mean log-likelihood.
    random_state : int or generator, optional
        Seeds the split into batches.
    penalty : float
        How strongly the map is shrunk, which drops directions that help little. The paper has 0.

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
    Goldberger, Roweis, Hinton and Salakhutdinov (2005). Neighbourhood components analysis. Advances
    in Neural Information Processing Systems.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import NCA
    >>> from noisymetric.evaluation import recall_at_k
    >>> X, y = load_wine(return_X_y=True)
    >>> model = NCA(n_components=2).fit(X[::2], y[::2])
    >>> embedding = model.transform(X[1::2])
    >>> embedding.shape
    (89, 2)
    >>> recall_at_k(embedding, y[1::2]) > recall_at_k(X[1::2], y[1::2])
    True
    """

    _libraries = ("device",)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        standardize: Standardize = "auto",
        batch_size: int | None = BATCH_SIZE,
        max_iter: int = 200,
        tol: float = 1e-3,
        random_state: Seed = None,
        penalty: float = 2.0,
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.penalty = penalty

    def _check_params(self) -> None:
        super()._check_params()
        check_batch_size(self.batch_size)
        check_number("penalty", self.penalty, 0)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        codes = labels.codes
        rows = prepare(X, self.standardize)
        batches = make_batches(codes, self.batch_size, check_rng(self.random_state))
        start = start_map(rows, codes, self.n_components)
        solution = solve_nca(rows, codes, start, batches, self.penalty, self.max_iter, self.tol)
        self._set_metric(rows, resize(solution.x, self.n_components))
        self._record_convergence(solution.n_iter, solution.converged)
