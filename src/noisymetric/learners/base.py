"""What all learners share: input checks, distances, and learning from labels through pairs."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from noisymetric.core.arrays import Array, Bools, Floats, Ints, is_dask, like, namespace
from noisymetric.core.neighbors import sq_distances
from noisymetric.core.optimize import warn_not_converged
from noisymetric.core.pairs import count_pairs, draw_pairs
from noisymetric.core.passes import map_rows
from noisymetric.core.rows import Rows
from noisymetric.core.scatter import pair_sq_distances
from noisymetric.core.validation import (
    check_features,
    check_labels,
    check_marked_pairs,
    check_number,
    check_option,
    check_pairs,
    check_rng,
)
from noisymetric.learners.persistence import Saveable


class Learner(Saveable, ABC):
    """An estimator that learns to compare rows from class labels."""

    _libraries: ClassVar[tuple[str, ...]] = ()
    """Arrays that it computes on where they are: "device" (tensors) and "dask"."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from features ``X`` of shape (n, d) and one class label per row."""
        X = self._start_fit(X)
        classes, codes = check_labels(y, X.shape[0])
        self._fit_labels(X, codes)
        self.classes_ = classes
        return self

    @abstractmethod
    def _fit_labels(self, X: Array, codes: Ints) -> None:
        """Set the fitted attributes from checked features and class codes 0 … c − 1."""

    def _check_params(self) -> None:
        """Check the parameters that many learners share. Subclasses add their own."""
        params = self.get_params(deep=False)
        for name in ("n_components", "max_iter"):
            if name in params:
                check_number(name, params[name], 1, integer=True, optional=name != "max_iter")
        check_number("tol", params.get("tol", 0), 0)
        check_option("standardize", params.get("standardize", True), ("auto", True, False))

    def _start_fit(self, X: Any) -> Array:
        self._check_params()
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        return self._check_features(X, reset=True)

    def _check_features(self, X: Any, reset: bool = False) -> Array:
        if not reset:
            check_is_fitted(self)
        on_device = ("dask" if is_dask(X) else "device") in self._libraries
        return check_features(X, self, reset=reset, on_device=on_device)

    def _record_convergence(self, n_iter: int, converged: bool) -> None:
        self.n_iter_, self.converged_ = int(n_iter), bool(converged)
        if not converged:
            warn_not_converged(type(self).__name__, n_iter)

    def __sklearn_is_fitted__(self) -> bool:
        # A fit that fails part way has already recorded the columns.
        return hasattr(self, "classes_") or hasattr(self, "n_pairs_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class PairLearner(Learner):
    """A learner that takes pairs marked similar or dissimilar.

    Given labels, it draws as many similar as dissimilar pairs, seeded by ``random_state``:
    `_pairs_per_row` for each row, at least `_min_pairs` and at most `_max_pairs` in all, and no
    pair twice.
    """

    _pairs_per_row: ClassVar[int] = 20
    _min_pairs: ClassVar[int] = 2000
    _max_pairs: ClassVar[int] = 1_000_000

    def fit_pairs(self, X: Any, pairs: Any, similar: Any) -> Self:
        """Learn from pairs of rows.

        Parameters
        ----------
        X : array of shape (n, d)
        pairs : integer array of shape (m, 2)
            Row positions in ``X``, from 0.
        similar : array of shape (m,)
            One mark per pair: booleans, 0/1 or −1/+1.
        """
        if is_dask(X):
            raise TypeError("fit_pairs does not take a Dask array. Use fit with labels.")
        X = self._start_fit(X)
        pairs, similar = check_marked_pairs(pairs, similar, X.shape[0])
        self._fit_pairs(X, pairs, similar)
        self.n_pairs_ = len(pairs)
        return self

    @abstractmethod
    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        """Set the fitted attributes from checked features, pairs and boolean marks."""

    def _draw_pairs(self, codes: Ints) -> tuple[Ints, Bools]:
        wanted = np.clip(self._pairs_per_row * len(codes), self._min_pairs, self._max_pairs)
        half = min(int(wanted) // 2, *count_pairs(codes))
        return draw_pairs(codes, half, half, check_rng(self.random_state))

    def _fit_labels(self, X: Array, codes: Ints) -> None:
        self._fit_pairs(X, *self._draw_pairs(codes))


class EmbeddingLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Learner):
    """A learner whose distance is the Euclidean distance after `transform`."""

    @abstractmethod
    def _embed(self, X: Array) -> Array:
        """Embed checked features, in their library and precision."""

    def transform(self, X: Any) -> Array:
        """Map rows to the space in which Euclidean distance is the learned distance."""
        return self._embed(self._check_features(X))

    def _embed_in_memory(self, X: Any) -> Array:
        if is_dask(X):
            raise TypeError("Distances are not computed on Dask arrays. Call transform instead.")
        return self._embed(self._check_features(X))

    def pair_distance(self, X: Any, pairs: Any) -> Array:
        """The learned distance (not squared) for each (i, j) of row positions in ``pairs``."""
        E = self._embed_in_memory(X)
        return like(np.sqrt(pair_sq_distances(E, check_pairs(pairs, E.shape[0]))), E)

    def pairwise_distances(self, X: Any, Y: Any = None) -> Array:
        """The learned distance from each row of ``X`` to each row of ``Y`` (by default ``X``)."""
        A = self._embed_in_memory(X)
        xp = namespace(A)
        # Double precision, because the expansion of ‖a − b‖² cancels for close rows.
        B = xp.astype(A if Y is None else self._embed_in_memory(Y), xp.float64)

        def distances(block: Array) -> Array:
            squared = sq_distances(xp.astype(block, xp.float64), B)
            return xp.astype(xp.sqrt(squared), block.dtype, copy=False)

        D = map_rows(distances, A, B.shape[0])
        if Y is None and isinstance(D, np.ndarray):
            np.fill_diagonal(D, 0)
        return D

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def affine_map(X: Array, mean: Floats, L: Floats) -> Array:
    """``(X − mean) Lᵀ`` in blocks. Centring first keeps float32 accurate under a large offset."""
    if is_dask(X):
        return map_rows(lambda block: affine_map(block, mean, L), X, len(L))
    centre, right = like(mean, X), like(L.T, X)
    return map_rows(lambda block: (block - centre) @ right, X, len(L))


class LinearLearner(EmbeddingLearner):
    """A learner of a Mahalanobis distance.

    Attributes
    ----------
    components_ : array of shape (k, d)
        ``transform(X)`` is ``(X − mean_) @ components_.T``, in the user's own units.
    mean_ : array of shape (d,)
    """

    def _set_metric(self, rows: Rows, L: Floats) -> None:
        """Store a map that was learned on ``rows``."""
        self.mean_, self.components_ = rows.origin, rows.to_user_units(L)

    def _embed(self, X: Array) -> Array:
        return affine_map(X, self.mean_, self.components_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def get_mahalanobis_matrix(self) -> Floats:
        """The d × d matrix ``M`` for which the squared distance is ``(x − y)ᵀM(x − y)``."""
        check_is_fitted(self)
        return self.components_.T @ self.components_
