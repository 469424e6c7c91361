"""Kernel ridge regression on class targets, with held-out scores from one pass over the rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np
import scipy.linalg

from noisymetric.core.arrays import Floats, Ints, exp_floored, squared_norms
from noisymetric.core.blocks import map_jobs
from noisymetric.core.neighbors import nearest, sq_distances
from noisymetric.core.passes import sum_over_rows
from noisymetric.core.rows import spread_sample
from noisymetric.inference.scorers.base import Trained, by_folds
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels

EXACT_ROWS, LANDMARKS = 2000, 1200
"""Past that many rows, the function is built on this many landmarks, and fitted to all rows."""
PENALTY, CLEANED_PENALTY = 2.0, 0.3
OFFSET = 1.0
"""A constant in the kernel: it lets a scattered class claim the space far from all rows."""

_SCALE = 10.0

Kernel = Literal["laplace", "gauss"]
"""Only models that are upgraded from version 1 have the first."""


def kernel_matrix(
    A: Floats, B: Floats, kind: Kernel, width: float, offset: float = OFFSET
) -> Floats:
    """``offset`` plus ``exp(−t)`` or ``exp(−2t²)``; t² is the squared distance over ``width``."""
    K = sq_distances(A, B.astype(A.dtype, copy=False))
    if kind == "laplace":
        np.sqrt(K, out=K)
    K *= -1 / width**0.5 if kind == "laplace" else -2 / width
    result: Floats = exp_floored(K, -30.0)
    result += offset
    return result


@dataclass(frozen=True)
class FittedRidge:
    """``scale`` times the centred class targets, as a sum of kernels on the landmarks."""

    landmarks: Floats
    coefficients: Floats
    kind: Kernel
    width: float
    offset: float
    scale: float

    def __call__(self, rows: Floats) -> Floats:
        K = kernel_matrix(rows, self.landmarks, self.kind, self.width, self.offset)
        return np.asarray(self.scale * (K @ self.coefficients.astype(K.dtype)))


def _width(rows: Floats) -> float:
    """The mean squared distance between two rows."""
    return max(2 * float(rows.var(axis=0, dtype=np.float64).sum()), 1e-30)


def _rounding(K: Floats) -> float:
    """More than rounding can have taken from any eigenvalue of ``K``."""
    return float(4 * np.finfo(K.dtype).eps * np.trace(K))


def cluster_centres(rows: Floats, count: int) -> Floats:
    """Two steps of k-means. Its centres span the kernel as well as twice as many random rows."""
    centres = rows[spread_sample(len(rows), count)]
    for _ in range(2):
        members = Posterior.certain(nearest(centres, 1, rows)[1][:, 0]).sparse(len(centres))
        sizes = members.sum(axis=0)[:, None]
        centres = np.where(sizes > 0, members.T @ rows / np.maximum(sizes, 1), centres)
    return centres


def _centred(targets: Posterior, labels: Labels) -> Callable[[Ints | slice], Floats]:
    """The targets of some rows, less each class's share of all."""
    c = labels.n_classes
    shares = targets.scaled(labels.weights).class_sizes(c) / labels.weights.sum()
    return lambda at: targets[at].dense(c) - shares


class _Exact:
    """A kernel on every row. Each group is left out in closed form."""

    def __init__(self, rows: Floats, labels: Labels) -> None:
        self.rows, self.labels, self.width = rows, labels, _width(rows)

    def train(self, targets: Posterior, penalty: float) -> Trained:
        """With ``G = (K + penalty / weights)⁻¹``, the coefficients are ``a = Gy``, and a group g
        is left out by ``y_g − (G_gg)⁻¹ a_g``."""
        K = kernel_matrix(self.rows, self.rows, "gauss", self.width)
        y = _centred(targets, self.labels)(slice(None)).astype(K.dtype)
        K[np.diag_indices_from(K)] += penalty / self.labels.weights + _rounding(K)
        lower = scipy.linalg.cholesky(K.T, lower=True, overwrite_a=True, check_finite=False)
        a = scipy.linalg.cho_solve((lower, True), y, check_finite=False)

        @cache
        def held_out() -> Floats:
            R = scipy.linalg.lapack.dtrtri(lower, lower=1, overwrite_c=1)[0]
            scores = y - a / squared_norms(R.T)[:, None]
            for group in np.flatnonzero(np.bincount(self.labels.groups) > 1):
                at = self.labels.groups == group
                scores[at] = y[at] - np.linalg.solve(R[:, at].T @ R[:, at], a[at])
            return np.asarray(_SCALE * scores)

        fitted = FittedRidge(self.rows, a, "gauss", self.width, OFFSET, _SCALE)
        return Trained(fitted, lambda at: held_out()[at])


class _OnLandmarks:
    """Kernels on landmarks (Nyström), fitted to all rows. Each fold's sums are kept, and a fold is
    left out by subtracting them."""

    def __init__(self, rows: Floats, labels: Labels, folds: Ints) -> None:
        self.rows, self.labels, self.folds = rows.astype(np.float32, copy=False), labels, folds
        sample = self.rows[spread_sample(len(rows), 10 * LANDMARKS)]
        landmarks, width = cluster_centres(sample, LANDMARKS), _width(sample)
        self.prior = kernel_matrix(landmarks, landmarks, "gauss", width, 0.0)
        # Centred kernels keep their products accurate in single precision.
        self.blank = FittedRidge(
            landmarks, np.empty(0), "gauss", width, -self.prior.mean().item(), _SCALE
        )
        self.grams: dict[int, Floats] = {}

    def _sums(self, targets: Callable[[Ints | slice], Floats], fold: int) -> Floats:
        """``KᵀWy`` of a fold. The first pass also keeps its ``KᵀWK``."""
        blank, first = self.blank, fold not in self.grams

        def products(block: Floats, at: Ints) -> tuple[Floats, ...]:
            root = np.sqrt(self.labels.weights[at, None]).astype(np.float32)
            K = kernel_matrix(block, blank.landmarks, blank.kind, blank.width, blank.offset)
            K *= root
            inner = K.T @ (root * targets(at).astype(np.float32))
            return (inner, K.T @ K) if first else (inner,)

        members = np.flatnonzero(self.folds == fold)
        inner, *gram = sum_over_rows(products, self.rows[members], members, width=LANDMARKS // 4)
        if first:
            self.grams[fold] = gram[0]
        return np.asarray(inner)

    def train(self, targets: Posterior, penalty: float) -> Trained:
        centred = _centred(targets, self.labels)
        folds = np.unique(self.folds).tolist()
        sums = dict(zip(folds, map_jobs(partial(self._sums, centred), folds), strict=True))
        system, inner = penalty * self.prior, np.sum(list(sums.values()), axis=0)
        for fold in folds:
            system += self.grams[fold]
        system[np.diag_indices_from(system)] += _rounding(system)

        def solve(A: Floats, b: Floats) -> FittedRidge:
            factor = scipy.linalg.cho_factor(A.T, lower=True, overwrite_a=True, check_finite=False)
            return replace(
                self.blank, coefficients=scipy.linalg.cho_solve(factor, b, check_finite=False)
            )

        def without(fold: int) -> FittedRidge:
            return solve(system - self.grams[fold], inner - sums[fold])

        return Trained(solve(system.copy(), inner), by_folds(self.rows, self.folds, without))


class RidgeScorer:
    def __init__(self, rows: Floats, labels: Labels, folds: Ints) -> None:
        self.solver = (
            _Exact(rows, labels) if len(rows) <= EXACT_ROWS else _OnLandmarks(rows, labels, folds)
        )

    def train(self, targets: Posterior, *, cleaned: bool) -> Trained:
        return self.solver.train(targets, CLEANED_PENALTY if cleaned else PENALTY)
