"""Kernel ridge regression on class targets, with leave-one-out scores in closed form."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy.linalg

from noisymetric.core.arrays import Floats, Ints, exp_floored, squared_norms
from noisymetric.core.neighbors import sq_distances
from noisymetric.core.passes import collect_over_rows, sum_over_rows
from noisymetric.core.rows import spread_sample
from noisymetric.inference.scorers.base import HeldOut
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels

EXACT_ROWS = 2500
LANDMARKS = 2000
"""Past `EXACT_ROWS`, the function is built on this many rows (Nyström) and fitted to all."""

OFFSET = 1.0
"""A constant in the kernel: it lets a scattered class claim the space far from all rows."""

_SCALE = 10.0

Kernel = Literal["laplace", "gauss"]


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


def _inverse_cholesky(S: Floats) -> Floats:
    """``R`` with ``S⁻¹ = RᵀR``."""
    lower = scipy.linalg.cholesky(S, lower=True, check_finite=False)
    return np.asarray(scipy.linalg.lapack.dtrtri(lower, lower=1, overwrite_c=1)[0])


def fit_ridge(
    A: Floats, targets: Posterior, n_classes: int, kind: Kernel, penalty: float
) -> tuple[FittedRidge, Floats]:
    """The function, and each row's leverage h: its own target's weight in its own score."""
    n = len(A)
    mean = targets.class_sizes(n_classes) / n
    landmarks = A[spread_sample(n, n if n <= EXACT_ROWS else LANDMARKS)]
    wide = landmarks.astype(np.float64)
    width = max(2 * float(wide.var(axis=0).sum()), 1e-30)
    gram = kernel_matrix(wide, wide, kind, width)
    if n <= EXACT_ROWS:
        R = _inverse_cholesky(gram + penalty * np.eye(n))
        coefficients = R.T @ (R @ (targets.dense(n_classes) - mean))
        return FittedRidge(
            landmarks, coefficients, kind, width, OFFSET, 1.0
        ), 1 - penalty * squared_norms(R.T)

    def moments(block: Floats, part: Posterior) -> tuple[Floats, Floats]:
        K = kernel_matrix(block, landmarks, kind, width).astype(np.float64, copy=False)
        return K.T @ K, K.T @ (part.dense(n_classes) - mean)

    def leverage(block: Floats) -> tuple[Floats]:
        return (squared_norms(kernel_matrix(block, landmarks, kind, width) @ right),)

    outer, inner = sum_over_rows(moments, A, targets, width=LANDMARKS // 4)
    jitter = (1e-3 + 1e-11 * np.trace(outer)) * np.eye(LANDMARKS)
    R = _inverse_cholesky(outer + penalty * gram + jitter)
    right = R.T.astype(A.dtype)
    ridge = FittedRidge(landmarks, R.T @ (R @ inner), kind, width, OFFSET, 1.0)
    if n > 50 * LANDMARKS:
        # Every leverage is tiny, so their mean stands for all.
        return ridge, np.full(n, np.sum(R @ outer * R) / n)
    return ridge, collect_over_rows(leverage, A, width=LANDMARKS // 4)[0]


@dataclass(frozen=True)
class RidgeScorer:
    kind: Kernel
    penalty: float

    def held_out(self, rows: Floats, labels: Labels) -> HeldOut:
        """Leaving a row out turns its score f into ``(f − h·y) / (1 − h)``."""
        given, c = labels.codes, labels.n_classes
        ridge, leverage = fit_ridge(rows, Posterior.certain(given), c, self.kind, self.penalty)
        mean = np.bincount(given, minlength=c) / len(given)

        def held_out(at: Ints) -> Floats:
            h = np.minimum(leverage[at], 0.99)
            scores = ridge(rows[at]) + h[:, None] * mean
            scores[np.arange(len(at)), given[at]] -= h
            return np.asarray(_SCALE * (scores / (1 - h[:, None])))

        return held_out

    def fit(
        self, rows: Floats, targets: Posterior, n_classes: int, signal: float = 1.0
    ) -> FittedRidge:
        ridge, _ = fit_ridge(rows, targets, n_classes, self.kind, self.penalty)
        return replace(ridge, scale=_SCALE * signal)
