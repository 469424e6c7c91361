"""Changes of basis that the comparison methods share."""

import numpy as np

from noisymetric.core.arrays import Array, Floats
from noisymetric.core.linalg import RIDGE, fix_signs, inverse_root
from noisymetric.core.rows import MAX_WIDTH, Rows, Standardize, reduce_rows, scale_rows


def span_rows(X: Array, standardize: Standardize) -> Rows:
    """Scaled rows in a basis of their own span, for methods whose ridge copes with wide data.

    Nothing is lost unless both rows and columns number more than `MAX_WIDTH`.
    """
    rows = scale_rows(X, standardize)
    n, d = rows.shape
    return rows if d < n and d <= MAX_WIDTH else reduce_rows(rows, MAX_WIDTH)


def toward_identity(S: Floats, share: float) -> Floats:
    """``(1 − share)·S + share·tr(S)/d·I``, positive definite even if ``S`` is zero."""
    level = max(float(np.trace(S)) / len(S), RIDGE)
    return np.asarray((1 - share) * S + max(share, RIDGE) * level * np.eye(len(S)))


def whitener(S: Floats, share: float) -> Floats:
    """``W`` that whitens `toward_identity` of ``S``. Solvers converge sooner on ``ZWᵀ``."""
    return inverse_root(toward_identity(S, share))


def widest_first(L: Floats, scatter: Floats) -> Floats:
    """The same metric as ``L``, on the principal axes of the ``scatter`` of its output."""
    return fix_signs(np.linalg.eigh(scatter)[1].T[::-1] @ L)


def strongest_first(L: Floats, Z: Floats) -> Floats:
    """The same metric as ``L``, rotated so that the output columns of ``Z`` fall in variance.

    Its first k rows then keep the learned distances as well as any k rows can.
    """
    E = (Z - Z.mean(axis=0)) @ L.T
    return widest_first(L, E.T @ E)
