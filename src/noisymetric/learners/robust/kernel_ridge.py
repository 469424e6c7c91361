"""Kernel ridge regression on class targets, with leave-one-out scores in closed form."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.linalg

from noisymetric.core.arrays import Floats, Ints, exp_floored, squared_norms
from noisymetric.core.neighbors import sq_distances
from noisymetric.core.passes import collect_over_rows, sum_over_rows
from noisymetric.core.rows import spread_sample
from noisymetric.noise.transition import Posterior

EXACT_ROWS = 2500
LANDMARKS = 2000
"""Past `EXACT_ROWS`, the function is built on this many rows (Nyström) and fitted to all."""

OFFSET = 1.0
"""A constant in the kernel: it lets a scattered class claim the space far from all rows."""

Kernel = Literal["laplace", "gauss"]


def kernel_matrix(A: Floats, B: Floats, kind: Kernel, width: float) -> Floats:
    """``exp(−t)`` or ``exp(−2t²)``, where t² is the squared distance over ``width``."""
    K = sq_distances(A, B.astype(A.dtype, copy=False))
    if kind == "laplace":
        np.sqrt(K, out=K)
    K *= -1 / width**0.5 if kind == "laplace" else -2 / width
    result: Floats = exp_floored(K, -30.0)
    result += OFFSET
    return result


@dataclass(frozen=True)
class Ridge:
    """A fitted function: centred class targets as a sum of kernels on the landmarks."""

    landmarks: Floats
    coefficients: Floats
    kind: Kernel
    width: float

    def __call__(self, A: Floats) -> Floats:
        K = kernel_matrix(A, self.landmarks, self.kind, self.width)
        return K @ self.coefficients.astype(K.dtype)


def _inverse_cholesky(S: Floats) -> Floats:
    """``R`` with ``S⁻¹ = RᵀR``."""
    lower = scipy.linalg.cholesky(S, lower=True, check_finite=False)
    return np.asarray(scipy.linalg.lapack.dtrtri(lower, lower=1, overwrite_c=1)[0])


def fit_ridge(
    A: Floats, targets: Posterior, n_classes: int, kind: Kernel, penalty: float
) -> tuple[Ridge, Floats]:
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
        return Ridge(landmarks, coefficients, kind, width), 1 - penalty * squared_norms(R.T)

    def moments(block: Floats, part: Posterior) -> tuple[Floats, Floats]:
        K = kernel_matrix(block, landmarks, kind, width).astype(np.float64, copy=False)
        return K.T @ K, K.T @ (part.dense(n_classes) - mean)

    def leverage(block: Floats) -> tuple[Floats]:
        return (squared_norms(kernel_matrix(block, landmarks, kind, width) @ right),)

    outer, inner = sum_over_rows(moments, A, targets, width=LANDMARKS // 4)
    jitter = (1e-3 + 1e-11 * np.trace(outer)) * np.eye(LANDMARKS)
    R = _inverse_cholesky(outer + penalty * gram + jitter)
    right = R.T.astype(A.dtype)
    ridge = Ridge(landmarks, R.T @ (R @ inner), kind, width)
    if n > 50 * LANDMARKS:
        # Every leverage is tiny, so their mean stands for all.
        return ridge, np.full(n, np.sum(R @ outer * R) / n)
    return ridge, collect_over_rows(leverage, A, width=LANDMARKS // 4)[0]


def held_out_scores(ridge: Ridge, A: Floats, given: Ints, mean: Floats, leverage: Floats) -> Floats:
    """Scores of training rows as if each had been left out: ``(f − h·y) / (1 − h)``."""
    h = np.minimum(leverage, 0.99)
    scores = ridge(A) + h[:, None] * mean
    scores[np.arange(len(A)), given] -= h
    return np.asarray(scores / (1 - h[:, None]))
