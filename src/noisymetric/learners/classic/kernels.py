"""Kernel forms of linear methods.

A method that depends only on Euclidean geometry has a kernel form: the same method, run on the
training rows' coordinates in the kernel's feature space. Kernel PCA gives those coordinates
exactly, so no solver needs a second version.
"""

from collections.abc import Callable
from typing import ClassVar, Literal, get_args

import numpy as np
import scipy.linalg
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.utils.metaestimators import available_if

from noisymetric.core.arrays import Array, Floats, Ints, to_float64
from noisymetric.core.linalg import resize
from noisymetric.core.neighbors import sq_distances
from noisymetric.core.passes import map_rows
from noisymetric.core.rows import scale_rows
from noisymetric.core.validation import check_number, check_option, check_size
from noisymetric.learners.base import LinearLearner
from noisymetric.learners.classic.coordinates import span_rows

Kernel = Literal["linear", "rbf", "chi2", "rbf-chi2"]

MAX_LANDMARKS = 5000


def base_distances(kernel: str, A: Floats, B: Floats) -> Floats:
    """Squared Euclidean distances, or ``Σ (a − b)² / (a + b)`` for the χ² kernels."""
    return np.asarray(-additive_chi2_kernel(A, B) if "chi2" in kernel else sq_distances(A, B))


def kernel_values(kernel: str, distances: Floats, width: float) -> Floats:
    """The kernel, up to terms in one row alone, which centring removes.

    ``Σ 2ab / (a + b)`` is such terms minus half the χ² distance.
    """
    scaled = distances / -width
    return np.exp(scaled, out=scaled) if "rbf" in kernel else scaled


def kernel_coordinates(K: Floats) -> tuple[Floats, Floats]:
    """Coordinates ``Φ`` whose inner products are ``K`` centred, and ``A`` with ``Φ = (K − K̄)A``.

    ``K̄`` holds the column means.
    """
    means = K.mean(axis=0)
    centred = K - means - (means - means.mean())[:, None]
    values, vectors = scipy.linalg.eigh(centred, driver="evd", overwrite_a=True)
    keep = np.flatnonzero(values > 1e-9 * values[-1])[::-1]
    vectors = vectors[:, keep]
    vectors -= vectors.mean(axis=0)
    roots = np.sqrt(values[keep] / values[keep].mean() * len(K))
    return vectors * roots, vectors * (roots / values[keep])


def check_not_negative(X: Floats, kernel: str) -> None:
    """Raise at the first negative value if the kernel is one for histograms."""
    if "chi2" in kernel and X.min() < 0:
        row, column = np.argwhere(X < 0)[0]
        raise ValueError(
            f"kernel={kernel!r} is for histograms, but X is negative at row {row}, column {column} "
            '(counting from 0). Use kernel="rbf" for centred features or principal components.'
        )


class KernelLearner(LinearLearner):
    """A learner with the parameters ``kernel``, ``gamma`` and ``standardize``.

    With the linear kernel it is a `LinearLearner`. With any other it has no ``components_``, and
    the model, like its file, holds the training rows.

    Attributes
    ----------
    landmarks_ : array of shape (n, d)
        The training rows, with which every new row is compared.
    coefficients_ : array of shape (k, n)
        The map from a row's centred kernel values to its embedding.
    """

    _saved: ClassVar[tuple[str, ...]] = (
        "kernel_",
        "landmarks_",
        "scale_",
        "width_",
        "kernel_mean_",
        "coefficients_",
    )

    def _check_params(self) -> None:
        super()._check_params()
        check_option("kernel", self.kernel, get_args(Kernel))
        check_number("gamma", self.gamma, 1e-6, 1e6)

    def _fit_map(
        self, X: Array, solve: Callable[[Floats], Floats], used: Ints | None = None
    ) -> None:
        """Store the map that ``solve`` learns from the coordinates of the ``used`` rows."""
        used = np.arange(len(X)) if used is None else used
        self.kernel_ = self.kernel
        if self.kernel == "linear":
            rows = span_rows(X, self.standardize)
            self._set_metric(rows, resize(solve(to_float64(rows.take(used))), self.n_components))
            return
        name = f"{type(self).__name__} with kernel={self.kernel!r}"
        check_size(name, len(used), MAX_LANDMARKS, "rows", 'kernel="linear", or a sample')
        check_not_negative(X, self.kernel)
        self.landmarks_ = np.asarray(X[used])
        rows = scale_rows(self.landmarks_, self.standardize)
        self.mean_ = np.zeros(X.shape[1]) if "chi2" in self.kernel else rows.mean
        self.scale_ = rows.to_user_units(np.ones((1, rows.shape[1])))[0]
        Z = self._scaled(self.landmarks_)
        D = map_rows(lambda block: base_distances(self.kernel_, block, Z), Z, len(Z))
        self.width_ = float(D.mean() / self.gamma)
        K = kernel_values(self.kernel_, D, self.width_)
        self.kernel_mean_ = K.mean(axis=0)
        coordinates, to_coordinates = kernel_coordinates(K)
        del D, K
        self.coefficients_ = resize(solve(coordinates), self.n_components) @ to_coordinates.T

    def _scaled(self, X: Floats) -> Floats:
        return np.asarray((X - self.mean_) * self.scale_)

    def _embed(self, X: Array) -> Array:
        if self.kernel_ == "linear":
            return super()._embed(X)
        check_not_negative(X, self.kernel_)
        Z = self._scaled(self.landmarks_)

        def embed(block: Floats) -> Floats:
            D = base_distances(self.kernel_, self._scaled(block), Z)
            K = kernel_values(self.kernel_, D, self.width_)
            return np.asarray((K - self.kernel_mean_) @ self.coefficients_.T)

        return map_rows(embed, X, len(self.coefficients_), width=len(Z))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_ if self.kernel_ == "linear" else self.coefficients_)

    @available_if(lambda self: self.kernel == "linear")  # type: ignore[untyped-decorator]
    def get_mahalanobis_matrix(self) -> Floats:
        """The d × d matrix of the squared distance. Only the linear kernel has one."""
        return super().get_mahalanobis_matrix()
