"""Kernel ridge regression on class targets, with held-out scores from one pass over the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Literal

import numpy as np
import scipy.linalg

from noisymetric.core.arrays import (
    Array,
    Floats,
    Ints,
    exp_floored,
    like,
    namespace,
    squared_norms,
    take_rows,
    to_numpy,
)
from noisymetric.core.blocks import add_up, block_slices, map_jobs
from noisymetric.core.linalg import Triangular
from noisymetric.core.neighbors import sq_distances
from noisymetric.core.passes import map_rows, sum_over_rows
from noisymetric.core.rows import column_moments, spread_sample
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.scorers.base import Trained, by_folds
from noisymetric.predict.scorers.landmarks import choose_landmarks
from noisymetric.supervision.labels import Labels

EXACT_ROWS, LANDMARKS = 2000, 1200
"""Past that many rows, the function is built on this many landmarks, and fitted to all rows."""
LANDMARKS_PER_CLASS, MOST_LANDMARKS = 32, 2500
"""Many classes need more, or each would be left with a handful."""
KNEE = 4.0
"""In equal shares of the classes: where an estimate starts to count by its logarithm."""
PENALTY, CLEANED_PENALTY = 2.0, 0.3
OFFSET = 1.0
"""A constant in the kernel: it lets a scattered class claim the space far from all rows."""

HELD_KERNELS = 1 << 25
"""Up to so many rows times landmarks are kept in memory."""

_PRODUCT_WIDTH = 300
"""Blocks are as tall as for so many columns, since each costs a square matrix to add."""
_SCALE, _LEAST_FREEDOM, _LEAST_WEIGHT = 10.0, 1e-3, 1e-12
_LEAST_EXACT_WEIGHT = 1e-4
"""A lighter row would put so much on the diagonal that its rounding drowned the other rows."""

Kernel = Literal["laplace", "gauss"]
"""Only models that are upgraded from version 1 have the first."""


def kernel_matrix(A: Array, B: Floats, kind: Kernel, width: float, offset: float = OFFSET) -> Array:
    """``offset`` plus ``exp(−t)`` or ``exp(−2t²)``; t² is the squared distance over ``width``."""
    if kind == "laplace":
        K = np.sqrt(sq_distances(A, like(B, A))) * (-1 / width**0.5)
    else:
        # With the squared lengths as two more columns, one product gives the exponents.
        xp, lengths, scale = namespace(A), squared_norms(A)[:, None], -2 / width
        right = scale * np.vstack([-2 * B.T, squared_norms(B.astype(float)), np.ones(len(B))])
        K = xp.concat([A, xp.ones_like(lengths), lengths], axis=1) @ like(right, A)
    K = exp_floored(K, -30.0, 0.0)
    K += offset
    return K


def bent(estimates: Floats, shares: Floats, knee: float) -> Floats:
    """Centred estimates of class probabilities, on a curve that still takes 0 to 0 and 1 to 1.

    With two classes it is nearly straight. Among a hundred, the step from 1% to 10% says far more
    than that from 50% to 60%, and it is nearly a logarithm.
    """
    shares = shares.astype(estimates.dtype)
    above = np.log1p(np.maximum((estimates + shares) / knee, -0.5)) - np.log1p(shares / knee)
    return np.asarray(above / float(np.log1p(1 / knee)))


def scores_of_probabilities(proba: Floats, shares: Floats) -> Floats:
    """Another model's estimates on the same scale. They were learned from the given labels, so
    their plain logarithm would explain the noise away as overlap."""
    return _SCALE * bent(proba - shares.astype(proba.dtype), shares, KNEE / len(shares))


@dataclass(frozen=True)
class FittedRidge:
    """``scale`` times the centred class targets, as a sum of kernels on the landmarks. They are
    `bent` first if there are ``shares``."""

    landmarks: Floats
    coefficients: Floats
    kind: Kernel
    width: float
    offset: float
    scale: float
    shares: Floats | None = None
    knee: float = 1.0

    def scores(self, estimates: Floats) -> Floats:
        curved = estimates if self.shares is None else bent(estimates, self.shares, self.knee)
        return self.scale * curved

    def __call__(self, rows: Array) -> Floats:
        K = kernel_matrix(rows, self.landmarks, self.kind, self.width, self.offset)
        return self.scores(to_numpy(K @ like(self.coefficients, K)))


def mean_square_distance(rows: Floats) -> float:
    """Between two rows."""
    return max(2 * float(np.sum(column_moments(rows)[1] ** 2)), 1e-30)


def _cholesky(A: Floats) -> Floats:
    """The lower factor of ``A``, which rounding may have left indefinite.

    Its diagonal is raised as little as will do: on many rows, a safe amount outweighs the penalty.
    """
    diagonal, added = A.diagonal().copy(), np.finfo(A.dtype).eps * np.trace(A) / 4
    while np.isfinite(added):
        np.fill_diagonal(A, diagonal + added)
        lower, failed = scipy.linalg.get_lapack_funcs("potrf", [A])(A.T, lower=True)
        if not failed:
            return np.asarray(lower)
        added *= 4
    raise ValueError("The features are too large or too small to compute with. Rescale them.")


def _shares(targets: Posterior, labels: Labels) -> Floats:
    sizes = targets.scaled(labels.weights).class_sizes(labels.n_classes)
    return np.asarray(sizes / labels.weights.sum())


def _by_groups(gram: Callable[[Ints], Floats], diagonal: Floats, b: Floats, groups: Ints) -> Floats:
    """Solve a system that has a block for each group: its ``gram``, or for one row that entry of
    the ``diagonal``."""
    solved, order = b / diagonal[:, None], np.argsort(groups, kind="stable")
    starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)[1:]
    for size in np.unique(sizes[sizes > 1]):
        at = order[starts[sizes == size, None] + np.arange(size)]
        solved[at] = np.linalg.solve(gram(at), b[at])
    return np.asarray(solved)


def _products(R: Array, at: Ints, mapped: Callable[[Array], Array] = np.asarray) -> Floats:
    """For each row of ``at``, the inner products of those rows of ``R``, once ``mapped``."""
    rows = to_numpy(mapped(take_rows(R, at.ravel()))).reshape(*at.shape, -1)
    return np.asarray(rows @ np.swapaxes(rows, 1, 2))


def _inverse(lower: Floats) -> Floats:
    trtri = scipy.linalg.get_lapack_funcs("trtri", [lower])
    return np.asarray(trtri(lower, lower=1, overwrite_c=1)[0])


def _train_exact(rows: Array, labels: Labels, targets: Posterior) -> Trained:
    """A kernel on every row. With ``G = (K + penalty / weights)⁻¹``, the coefficients are
    ``a = Gy``, and a group g is left out by ``y_g − (G_gg)⁻¹ a_g``."""
    host, shares = to_numpy(rows), _shares(targets, labels)
    K = to_numpy(kernel_matrix(rows, host, "gauss", width := mean_square_distance(host)))
    y = (targets.dense(len(shares)) - shares).astype(K.dtype)
    K[np.diag_indices_from(K)] += PENALTY / np.maximum(labels.weights, _LEAST_EXACT_WEIGHT)
    lower = _cholesky(K)
    a = scipy.linalg.cho_solve((lower, True), y, check_finite=False)
    fitted = FittedRidge(host, a, "gauss", width, OFFSET, _SCALE, shares, KNEE / len(shares))

    @cache
    def held_out() -> Floats:
        R = _inverse(lower).T
        errors = _by_groups(partial(_products, R), squared_norms(R), a, labels.groups)
        return fitted.scores(y - errors)

    return Trained(fitted, lambda at: held_out()[at])


class _OnLandmarks:
    """Kernels on landmarks (Nyström), fitted to all rows."""

    def __init__(self, rows: Array, labels: Labels, folds: Ints, count: int) -> None:
        xp = namespace(rows)
        self.rows, self.labels, self.folds = xp.astype(rows, xp.float32, copy=False), labels, folds
        self.root = np.sqrt(np.maximum(labels.weights[:, None], _LEAST_WEIGHT)).astype(np.float32)
        sample = to_numpy(take_rows(self.rows, spread_sample(len(labels), 10 * count)))
        landmarks, width = choose_landmarks(sample, count), mean_square_distance(sample)
        self.prior = kernel_matrix(landmarks, landmarks, "gauss", width, 0.0)
        # Centred kernels keep their products accurate in single precision.
        self.blank = FittedRidge(
            landmarks, np.empty(0), "gauss", width, -self.prior.mean().item(), _SCALE
        )

    def kernel(self, block: Array, root: Floats) -> Array:
        """Each row times the ``root`` of its weight."""
        blank = self.blank
        K = kernel_matrix(block, blank.landmarks, blank.kind, blank.width, blank.offset)
        if np.any(root != 1):
            K *= like(root, K)
        return K

    def solve(self, lower: Floats, inner: Floats, shares: Floats) -> FittedRidge:
        solved = scipy.linalg.cho_solve((lower, True), inner, check_finite=False)
        return replace(self.blank, coefficients=solved, shares=shares, knee=KNEE / len(shares))


class _Held(_OnLandmarks):
    """The kernels of all rows are kept, and one factorisation leaves out every group: its
    residuals grow by ``(I − H_gg)⁻¹``, where H takes the targets to their estimates."""

    @cached_property
    def _kernels(self) -> tuple[Array, Floats]:
        K = map_rows(self.kernel, self.rows, len(self.prior), self.root)
        parts = block_slices(K.shape[0], _PRODUCT_WIDTH, K)
        return K, add_up(map_jobs(lambda at: (to_numpy(K[at, :].T @ K[at, :]),), parts))[0]

    def train(self, targets: Posterior, penalty: float) -> Trained:
        (K, gram), shares, groups = self._kernels, _shares(targets, self.labels), self.labels.groups
        y = self.root * (targets.dense(len(shares)) - shares).astype(np.float32)
        lower = _cholesky(gram + penalty * self.prior)
        fitted = self.solve(lower, to_numpy(K.T @ like(y, K)), shares)
        whiten = cache(lambda: Triangular.of(_inverse(lower)))
        scores, known = np.empty_like(y), np.zeros(len(y), bool)

        def held_out(at: Ints) -> Floats:
            if len(new := np.flatnonzero(np.isin(groups, groups[at[~known[at]]]))):
                own = K if len(new) == len(y) else take_rows(K, new)
                errors = _by_groups(
                    lambda rows: np.eye(rows.shape[1]) - _products(own, rows, whiten()),
                    np.maximum(1 - whiten().squared_norms(own), _LEAST_FREEDOM),
                    y[new] - to_numpy(own @ like(fitted.coefficients, K)),
                    groups[new],
                )
                scores[new], known[new] = fitted.scores((y[new] - errors) / self.root[new]), True
            return scores[at]

        return Trained(fitted, held_out)


class _ByFolds(_OnLandmarks):
    """Only each fold's sums are kept, and a fold is left out by subtracting them."""

    @cached_property
    def _grams(self) -> dict[int, Floats]:
        return {}

    def _sums(self, targets: Posterior, shares: Floats, fold: int) -> Floats:
        """``KᵀWy`` of a fold. The first pass also keeps its ``KᵀWK``."""
        first = fold not in self._grams

        def products(block: Array, at: Ints) -> tuple[Floats, ...]:
            K, y = self.kernel(block, self.root[at]), targets[at].dense(len(shares)) - shares
            inner = to_numpy(K.T @ like(self.root[at] * y, K))
            return (inner, to_numpy(K.T @ K)) if first else (inner,)

        members = np.flatnonzero(self.folds == fold)
        rows = take_rows(self.rows, members)
        inner, *gram = sum_over_rows(products, rows, members, width=_PRODUCT_WIDTH)
        if first:
            self._grams[fold] = gram[0]
        return np.asarray(inner)

    def train(self, targets: Posterior, penalty: float) -> Trained:
        shares, grams = _shares(targets, self.labels), self._grams
        folds = np.unique(self.folds).tolist()
        sums = dict(zip(folds, map_jobs(partial(self._sums, targets, shares), folds), strict=True))
        system, inner = penalty * self.prior, np.sum(list(sums.values()), axis=0)
        for fold in folds:
            system += grams[fold]

        def without(fold: int) -> FittedRidge:
            return self.solve(_cholesky(system - grams[fold]), inner - sums[fold], shares)

        fitted = self.solve(_cholesky(system.copy()), inner, shares)
        return Trained(fitted, by_folds(self.rows, self.folds, without))


def on_landmarks(rows: Array, labels: Labels, folds: Ints, count: int) -> _Held | _ByFolds:
    """A group with more rows than there are landmarks is quicker to leave out by its fold."""
    held = len(labels) * count <= HELD_KERNELS and np.bincount(labels.groups).max() <= count
    return (_Held if held else _ByFolds)(rows, labels, folds, count)


class RidgeScorer:
    """What learns the cleaned labels is kept in the model, so it is always built on landmarks."""

    share = 1.0
    """Of the landmarks."""

    def __init__(self, rows: Array, labels: Labels, folds: Ints) -> None:
        self.rows, self.labels, self.folds = rows, labels, folds

    @cached_property
    def _on_landmarks(self) -> _Held | _ByFolds:
        count = max(min(LANDMARKS_PER_CLASS * self.labels.n_classes, MOST_LANDMARKS), LANDMARKS)
        return on_landmarks(self.rows, self.labels, self.folds, round(self.share * count))

    def train(self, targets: Posterior, *, cleaned: bool) -> Trained:
        if cleaned or len(self.labels) > EXACT_ROWS:
            return self._on_landmarks.train(targets, CLEANED_PENALTY if cleaned else PENALTY)
        return _train_exact(self.rows, self.labels, targets)


class SmallRidgeScorer(RidgeScorer):
    """For nearly linear classes, on which it is as accurate with half the arithmetic."""

    share = 2 / 3
