"""Metric learning for kernel regression (Weinberger and Tesauro 2007).

Row i is predicted as ``ŷ_i = Σ_j p_ij y_j`` over the other rows, with
``p_ij ∝ exp(−‖Lx_i − Lx_j‖²)``. The paper minimises the squared error. We minimise half the log of
its mean, which is a Gaussian likelihood and has no unit, plus NCA's ``penalty · d · ‖L‖²``.
That still fits the training rows' accidents, so held-out rows choose the number of steps.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_array

from noisymetric.core.arrays import Floats, Ints, full_precision, like, to_float64
from noisymetric.core.blocks import blocks_own_the_cores
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.linalg import resize, scaled_to
from noisymetric.core.neighbors import sq_distances
from noisymetric.core.optimize import Solution, minimize
from noisymetric.core.rows import Rows, Standardize, prepare
from noisymetric.core.scatter import total_scatter
from noisymetric.core.softmax import neighbor_squared_error
from noisymetric.core.validation import Seed, check_number, check_option, check_rng
from noisymetric.learners.base import LinearLearner
from noisymetric.learners.classic.coordinates import widest_first
from noisymetric.learners.classic.nca import START_SIZE, penalty_weight
from noisymetric.learners.neighborhood import check_batch_size, single_precision

FLOOR = 1e-3
"""Added to the error, as a share of the variance, so that a perfect fit has a finite loss."""
FOLDS = 5
HELD = 400
"""Further folds are held out until they have this many rows: fewer cannot tell a gain from luck."""
SAMPLE = 5000
"""The number of steps is chosen on at most this many rows."""
NEIGHBORS = 10
PATIENCE = 3
"""Steps without a gain on a held-out fold, after which its run ends."""
SURE = 2.0
"""Standard errors by which the learned distance must beat the plain one."""


def check_targets(y: Any, n: int) -> Floats:
    """``y`` as n centred rows of total variance 1, or of zeros if it is constant."""
    if y is None:
        raise ValueError("MLKR requires y to be passed, but the target y is None.")
    try:
        Y = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
    except ValueError as error:
        raise ValueError(f"MLKR learns from finite numbers, one or more a row. {error}") from error
    if len(Y) != n:
        raise ValueError(f"X has {n} rows, but y has {len(Y)}.")
    if n < 2:
        raise TooLittleDataError("MLKR needs at least two rows, but X has 1 sample.")
    Y = Y.reshape(n, -1) - Y[0]
    if not Y.any():
        return np.asarray(Y)
    Y /= np.abs(Y).max()
    return np.asarray((Y - Y.mean(axis=0)) / np.sqrt(Y.var(axis=0).sum()))


def log_error(L: Floats, rows: Rows, Y: Floats, batches: list[Ints]) -> tuple[float, Floats]:
    """Half the log of the mean squared error, and its gradient; neighbours come from the batch."""
    n = sum(map(len, batches))
    error, gradient = FLOOR * n, np.zeros(L.shape)
    for batch in batches:
        Z = single_precision(rows.take(batch))
        part, by_embedding = neighbor_squared_error(Z @ like(L.T, Z), Y[batch])
        error += part
        gradient += to_float64(by_embedding.T @ Z)
    return float(np.log(error / n)) / 2, gradient / error / 2


def held_out_errors(L: Floats, rows: Rows, Y: Floats, held: Ints, known: Ints) -> Floats:
    """The squared error, for each row ``held``, of the mean of its nearest ``known`` rows.

    Unlike the kernel's own error, it does not fall when L merely changes its size.
    """
    Z = single_precision(rows.take(np.r_[held, known]))
    queries, gallery = np.split(Z @ like(L.T, Z), [len(held)])
    k = min(NEIGHBORS, max(len(known) // 4, 1))
    near = np.argpartition(sq_distances(queries, gallery), k - 1, axis=1)[:, :k]
    return np.asarray(np.sum((Y[held] - Y[known[near]].mean(axis=1)) ** 2, axis=1))


@dataclass(frozen=True)
class Descent:
    """The problem, to be solved on some of the rows. These come in random order."""

    rows: Rows
    Y: Floats
    start: Floats
    penalty: float
    tol: float
    batch_size: int | None

    def run(
        self, order: Ints, max_iter: int, enough: Callable[[Floats], bool] | None = None
    ) -> Solution:
        n, weight = self.rows.shape[0], penalty_weight(self.penalty, self.rows)
        batches = np.array_split(order, -(-len(order) // (self.batch_size or n)))

        def loss(L: Floats) -> tuple[float, Floats]:
            value, gradient = log_error(L, self.rows, self.Y, batches)
            return value + weight * float(np.sum(L**2)), gradient + 2 * weight * L

        return minimize(loss, self.start, max_iter, self.tol, enough=enough)

    def trial(self, held: Ints, known: Ints, max_iter: int) -> Floats:
        """The errors of the rows ``held``, at the start and after each step on those ``known``."""
        errors = [held_out_errors(self.start, self.rows, self.Y, held, known)]

        def enough(L: Floats) -> bool:
            errors.append(held_out_errors(L, self.rows, self.Y, held, known))
            return len(errors) > int(np.sum(errors, axis=1).argmin()) + PATIENCE

        self.run(known, max_iter, enough)
        return np.array(errors)

    def helpful_steps(self, order: Ints, max_iter: int) -> int:
        """The number of steps that serves held-out rows best, or 0 if its gain may be luck."""
        if len(order) < FOLDS:
            return 0
        folds = np.array_split(order[:SAMPLE], FOLDS)
        trials = [
            self.trial(held, np.concatenate(folds[:i] + folds[i + 1 :]), max_iter)
            for i, held in enumerate(folds[: -(-HELD // len(folds[0]))])
        ]
        longest = max(map(len, trials))
        errors = np.hstack([np.pad(t, ((0, longest - len(t)), (0, 0)), "edge") for t in trials])
        best = int(errors.sum(axis=1).argmin())
        gains = errors[0] - errors[best]
        return best if gains.mean() > SURE * gains.std() / np.sqrt(len(gains)) else 0


class MLKR(LinearLearner):
    """Metric learning for kernel regression: a linear map under which near rows have like numbers.

    The numbers are taken as true. Where the features do not clearly help to predict them, the
    result is the plain distance between the scaled rows.

    Parameters
    ----------
    n_components : int, optional
        Output columns: the widest directions of the learned space. By default one for each
        feature, or fewer for very wide data.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit, as pixels or principal components do.
    penalty : float
        How strongly the map is shrunk, which drops directions that help little. The paper has 0.
    early_stopping : bool
        Whether held-out rows choose the number of steps. The paper runs to the end.
    batch_size : int or None
        Larger data is split once into batches of this size, and neighbours come from a row's own
        batch, which makes the cost linear in the number of rows. ``None`` is exact, and quadratic.
    max_iter : int
        The most steps that the solver takes. It warns if it needs more.
    tol : float
        Stop when a step gains less than this in mean log-likelihood.
    random_state : int or generator, optional
        Seeds the split into batches and held-out rows.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map: ``transform(X)`` is ``(X − mean_) @ components_.T``.
    mean_ : array of shape (d,)
        The column means of the training rows.
    learned_ : bool
        False if the result is the plain distance.
    n_iter_ : int
        The steps that the solver took on all rows, or 1 if it took none.
    converged_ : bool
        Whether it finished within ``max_iter``.

    References
    ----------
    Weinberger and Tesauro (2007). Metric learning for kernel regression. Artificial Intelligence
    and Statistics.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> from sklearn.pipeline import make_pipeline
    >>> from noisymetric import MLKR
    >>> X, y = make_friedman1(400, n_features=20, random_state=0)
    >>> plain = KNeighborsRegressor().fit(X[:300], y[:300])
    >>> learned = make_pipeline(MLKR(random_state=0), KNeighborsRegressor()).fit(X[:300], y[:300])
    >>> learned.score(X[300:], y[300:]) > plain.score(X[300:], y[300:]) + 0.2
    True
    """

    _saved: ClassVar[tuple[str, ...]] = ("learned_",)
    _takes_numbers = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        standardize: Standardize = "auto",
        penalty: float = 2.0,
        early_stopping: bool = True,
        batch_size: int | None = 1000,
        max_iter: int = 200,
        tol: float = 1e-3,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.standardize = standardize
        self.penalty = penalty
        self.early_stopping = early_stopping
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_params(self) -> None:
        super()._check_params()
        check_batch_size(self.batch_size)
        check_number("penalty", self.penalty, 0)
        check_option("early_stopping", self.early_stopping, (True, False))

    @full_precision()
    @blocks_own_the_cores()
    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows and their numbers.

        Parameters
        ----------
        X : array of shape (n, d)
            The features, one row for each item.
        y : array of shape (n,) or (n, k)
            The number of each row, in any unit. Several columns, such as 0 or 1 for each tag,
            are taken to share a unit.

        Returns
        -------
        self
            The fitted model.
        """
        X = self._start_fit(X)
        Y = check_targets(y, X.shape[0])
        rows = prepare(X, self.standardize)
        covariance = total_scatter(rows) / len(Y)
        L = scaled_to(np.eye(len(covariance)), covariance, START_SIZE)
        descent = Descent(rows, Y, L, self.penalty, self.tol, self.batch_size)
        order = check_rng(self.random_state).permutation(len(Y))
        steps = self.max_iter if Y.any() else 0
        if steps and self.early_stopping:
            steps = descent.helpful_steps(order, steps)
        solution = descent.run(order, steps) if steps else Solution(L, 0.0, 1, True)
        L = solution.x
        if self.n_components is not None:
            L = widest_first(L, L @ covariance @ L.T)
        self._set_metric(rows, resize(L, self.n_components))
        self._record_convergence(solution.n_iter, solution.converged or steps < self.max_iter)
        self._check_result()
        self.learned_ = steps > 0
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "learned_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
