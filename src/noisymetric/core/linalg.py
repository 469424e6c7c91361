"""Small dense problems on d × d matrices, in float64 on the host."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg

from noisymetric.core.arrays import Array, Floats, like, namespace, squared_norms, to_numpy
from noisymetric.core.passes import collect_over_rows

RIDGE = 1e-6
"""Relative to the features' variance: enough for duplicated columns, and for float32 sums."""
_STRIP, _MOST_STRIPS = 96, 8


@dataclass(frozen=True)
class Triangular:
    """A map ``Z ↦ ZWᵀ`` in strips of columns, which skip the zeros if W is a lower triangle."""

    strips: list[Floats]

    @classmethod
    def of(cls, W: Floats) -> Self:
        parts = np.array_split(W, min(max(len(W) // _STRIP, 1), _MOST_STRIPS))
        return cls([part[:, : np.flatnonzero(part.any(axis=0))[-1] + 1].T for part in parts])

    def __call__(self, Z: Array) -> Array:
        return namespace(Z).concat([Z[:, : len(W)] @ like(W, Z) for W in self.strips], axis=1)

    def squared_norms(self, Z: Array) -> Floats:
        """Of the mapped rows, which are never held whole."""

        def of(block: Array) -> tuple[Floats]:
            parts = (squared_norms(block[:, : len(W)] @ like(W, block)) for W in self.strips)
            return (to_numpy(sum(parts)),)

        norms: Floats = collect_over_rows(of, Z)[0]
        return norms


def shrinkage_intensity(S: Floats, n: float) -> float:
    """The share by which to shrink a covariance of ``n`` samples toward its diagonal.

    Schäfer and Strimmer's (2005) target D, ``Σ Var(r_ab) / Σ r_ab²`` over the off-diagonal
    correlations, with the Gaussian ``Var(r_ab) = (1 + r_ab²) / n``, which needs no second pass.
    """
    scale = np.sqrt(np.maximum(np.diag(S), 1e-12 * np.abs(S).max() + 1e-100))
    correlation = S / scale / scale[:, None]
    np.fill_diagonal(correlation, 0.0)
    signal = float(np.sum(correlation**2))
    noise = (len(S) * (len(S) - 1) + signal) / max(n, 1.0)
    return 1.0 if noise >= signal else noise / signal


def shrink(S: Floats, intensity: float) -> Floats:
    """``S`` with its off-diagonal entries scaled by ``1 − intensity``."""
    shrunk = S * (1 - intensity)
    np.fill_diagonal(shrunk, np.diag(S))
    return shrunk


def generalized_eigh(A: Floats, B: Floats) -> tuple[Floats, Floats]:
    """Solve ``Aw = λBw`` with ``wᵀBw = 1``: falling eigenvalues, and eigenvectors as rows."""
    try:
        values, vectors = scipy.linalg.eigh(A, B, check_finite=False)
    except np.linalg.LinAlgError:
        # Rounding in float32 sums can leave B a little short of positive definite.
        W = inverse_root(B)
        values, vectors = scipy.linalg.eigh(W @ A @ W.T)
        vectors = W.T @ vectors
    return values[::-1], fix_signs(vectors.T[::-1])


def inverse_root(S: Floats) -> Floats:
    """A matrix ``W`` with ``WSWᵀ = I``. Eigenvalues are floored at `RIDGE` times their mean."""
    values, vectors = np.linalg.eigh(S)
    floor = max(RIDGE * values.mean(), -2 * values[0], 1e-300)
    return np.asarray(vectors.T / np.sqrt(np.maximum(values, floor))[:, None])


def whitening(S: Floats) -> Floats:
    """A matrix ``W`` with ``WSWᵀ = I``, by Cholesky's method where rounding allows it."""
    lower, failed = scipy.linalg.lapack.dpotrf(S, lower=1)
    return inverse_root(S) if failed else scipy.linalg.lapack.dtrtri(lower, lower=1)[0]


def fix_signs(L: Floats) -> Floats:
    """``L`` with the largest entry of each row positive, so that results repeat across machines."""
    largest = L[np.arange(len(L)), np.abs(L).argmax(axis=1)]
    return np.asarray(L * np.where(largest < 0, -1.0, 1.0)[:, None])


def psd_factor(M: Floats) -> Floats:
    """``L`` with ``LᵀL`` the nearest positive semi-definite matrix to ``M``, strongest row first.

    If no eigenvalue is positive, the top direction is kept, so that the metric is never empty.
    """
    values, vectors = np.linalg.eigh(M)
    values, directions = values[::-1], fix_signs(vectors.T[::-1])
    if values[0] <= 0:
        return directions[:1]
    keep = values > 0
    return np.asarray(np.sqrt(values[keep, None]) * directions[keep])


def scaled_to(L: Floats, covariance: Floats, mean_square: float = 1.0) -> Floats:
    """``L``, scaled so that vectors of this covariance get this mean squared length."""
    return np.asarray(L * np.sqrt(mean_square / max(np.sum(L @ covariance * L), 1e-100)))


def blend_with_euclidean(L: Floats, covariance: Floats, share: float) -> Floats:
    """The map whose mean squared length is one, of which ``share`` is Euclidean distance."""
    L = scaled_to(L, covariance, 1 - share)
    if share <= 0:
        return L
    # Directions that only the Euclidean part weighs would tie; a trace of variance orders them.
    variance = max(np.trace(covariance), 1e-100)
    euclidean = np.eye(len(covariance)) + 1e-4 * covariance / variance
    return psd_factor(L.T @ L + euclidean * share / variance)


def logdet_divergence(L: Floats) -> tuple[float, Floats]:
    """``tr M − log det M − d`` for ``M = LᵀL``, and its gradient in the square matrix ``L``."""
    return np.sum(L * L) - 2 * np.linalg.slogdet(L)[1] - len(L), 2 * (L - np.linalg.inv(L).T)


def add_ridge(similar: Floats, dissimilar: Floats) -> tuple[Floats, Floats]:
    """Both covariances plus one small ridge, so a direction without variance gets no weight."""
    variance = np.diag(similar) + np.diag(dissimilar)
    ridge = np.diag(RIDGE / 2 * np.maximum(variance, RIDGE * variance.mean() + 1e-30))
    return similar + ridge, dissimilar + ridge


def kiss_factor(similar: Floats, dissimilar: Floats) -> Floats:
    """``L`` for ``Σ₁⁻¹ − Σ₀⁻¹``, made positive semi-definite in a basis that is free of units.

    With ``Σ₀w = λΣ₁w`` and ``wᵀΣ₁w = 1`` the difference is ``Σ (1 − 1/λ) wwᵀ``. Terms with λ ≤ 1
    are dropped; if that is all of them, the top direction is kept.
    """
    similar, dissimilar = add_ridge(similar, dissimilar)
    values, directions = generalized_eigh(dissimilar, similar)
    keep = values > 1 + 1e-7
    if not keep.any():
        return directions[:1]
    return np.asarray(np.sqrt(1 - 1 / values[keep, None]) * directions[keep])


def resize(L: Floats, n_components: int | None) -> Floats:
    """The first ``n_components`` rows of ``L``, padded with zero rows if it has fewer."""
    if n_components is None:
        return L
    return np.vstack([L[:n_components], np.zeros((max(n_components - len(L), 0), L.shape[1]))])
