"""What all learners share: input checks, distances, and learning from labels through pairs."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from noisymetric.columns.frames import Table, needs_encoding
from noisymetric.columns.memory import as_frame
from noisymetric.columns.roles import features_in
from noisymetric.core.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    full_precision,
    is_dask,
    like,
    namespace,
    to_numpy,
)
from noisymetric.core.neighbors import sq_distances
from noisymetric.core.optimize import warn_not_converged
from noisymetric.core.passes import map_rows
from noisymetric.core.rows import Rows
from noisymetric.core.scatter import pair_sq_distances
from noisymetric.core.validation import check_features, check_number, check_option, check_rng
from noisymetric.learners.persistence import Saveable
from noisymetric.learners.table_encoder import TableEncoder, fit_table
from noisymetric.supervision.drawing import count_pairs, draw_pairs
from noisymetric.supervision.labels import Labels, check_labels
from noisymetric.supervision.pairs import check_marked_pairs, check_pairs
from noisymetric.supervision.shapes import check_not_pairs
from noisymetric.supervision.unlabelled import warn_if_unlabelled


@dataclass(frozen=True)
class Columns:
    """What a model knows of the columns that it was fitted on."""

    count: int
    names: list[str] | None
    medians: Floats | None
    encoder: TableEncoder | None


class Learner(Saveable, ABC):
    """An estimator that learns to compare rows from class labels."""

    _libraries: ClassVar[tuple[str, ...]] = ()
    """Arrays that it computes on where they are: "device" (tensors) and "dask"."""
    _takes_numbers: ClassVar[bool] = False
    """Whether ``y`` holds amounts, and not classes."""
    _saved: ClassVar[tuple[str, ...]] = (
        *("n_features_in_", "feature_names_in_", "feature_medians_", "encoder_"),
        *("classes_", "class_names_", "n_pairs_", "n_iter_", "converged_"),
    )
    encoder_: TableEncoder | None = None

    @full_precision()
    def fit(self, X: Any, y: Any) -> Self:
        """Learn from rows and their class labels.

        Parameters
        ----------
        X : array of shape (n, d)
            The features, one row for each item.
        y : array of shape (n,)
            The class of each row, as numbers or text.

        Returns
        -------
        self
            The fitted model.
        """
        if isinstance(self, PairLearner):
            check_not_pairs(X, y)
        X = self._start_fit(X)
        labels = check_labels(y, X.shape[0])
        warn_if_unlabelled(X, labels)
        self._fit_labels(X, labels)
        self._check_result()
        self.classes_ = labels.classes
        return self

    def record_columns(
        self,
        names: Sequence[str] | None,
        medians: Floats | None = None,
        encoder: TableEncoder | None = None,
    ) -> None:
        """Store what the columns were, after a fit on a plain array.

        With that, the commands can find the model's columns in a file and fill its gaps.

        Parameters
        ----------
        names : sequence of str, or None
            The name of each column. None changes nothing.
        medians : array of shape (d,), optional
            The median of each column in the training data.
        encoder : TableEncoder, optional
            Instead, the fitted encoder that made the array. The model then takes its tables.
        """
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        if medians is not None:
            self.feature_medians_ = medians
        if encoder is not None:
            self.encoder_, self.n_features_in_ = encoder, encoder.n_features_in_
            self.feature_names_in_ = encoder.feature_names_in_

    def by_position(self) -> Self:
        """A shallow copy that takes columns by position instead of by name.

        It takes plain arrays that are already encoded as numbers, in the model's column order.
        """
        model = copy.copy(self)
        if self.encoder_ is not None:
            model.encoder_, model.n_features_in_ = None, len(self.encoder_.get_feature_names_out())
        if columns_of(self).names is not None:
            del model.feature_names_in_
        return model

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        """Set the fitted attributes from checked features and labels, unless `fit` is replaced."""
        raise NotImplementedError

    def _check_params(self) -> None:
        """Check the parameters that many learners share. Subclasses add their own."""
        params = self.get_params(deep=False)
        for name in ("n_components", "max_iter"):
            if name in params:
                check_number(name, params[name], 1, integer=True, optional=name != "max_iter")
        check_number("tol", params.get("tol", 0), 0)
        check_option("standardize", params.get("standardize", True), ("auto", True, False))

    def _forget(self) -> None:
        self._check_params()
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _start_fit(self, X: Any) -> Array:
        self._forget()
        return self._check_features(X, reset=True)

    def _check_features(self, X: Any, reset: bool = False) -> Array:
        if not reset:
            check_is_fitted(self)
        if self.encoder_ is not None:
            return np.asarray(self.encoder_.transform(X))  # whatever `transform_output` says
        X = as_frame(X) if reset else features_in(X, getattr(self, "feature_names_in_", None))
        on_device = ("dask" if is_dask(X) else "device") in self._libraries
        return check_features(X, self, reset=reset, on_device=on_device)

    def _record_convergence(self, n_iter: int, converged: bool) -> None:
        self.n_iter_, self.converged_ = int(n_iter), bool(converged)
        if not converged:
            warn_not_converged(type(self).__name__, n_iter, self.max_iter)

    def _check_result(self) -> None:
        """Raise, before the model counts as fitted, if it holds a NaN or infinity."""
        for name, value in self._state().items():
            real = isinstance(value, float | np.ndarray) and np.asarray(value).dtype.kind == "f"
            if real and not np.isfinite(value).all():
                raise ValueError(
                    f"{type(self).__name__} failed: its {name} holds NaN or infinity. Look for "
                    "extreme values in X and in the parameters."
                )

    def __sklearn_is_fitted__(self) -> bool:
        # A fit that fails part way has already recorded the columns.
        return not self._state().keys().isdisjoint({"classes_", "n_pairs_"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def columns_of(model: Learner) -> Columns:
    state = model._state()
    names = state["feature_names_in_"].tolist() if "feature_names_in_" in state else None
    return Columns(int(model.n_features_in_), names, state.get("feature_medians_"), model.encoder_)


def metric_of(model: Learner) -> Any:
    """The fitted learner that measures distances: ``model``, unless it wraps another."""
    return model._state().get("metric_", model)


def start_fit(model: Learner, X: Any) -> Array:
    """Forget any earlier fit, and check the parameters and ``X``."""
    return model._start_fit(X)


def checked_rows(model: Learner, X: Any) -> Array:
    """``X`` as the numbers that a fitted ``model`` computes on."""
    return model._check_features(X)


def as_numbers(X: Any, training: Bools | None = None) -> tuple[Any, TableEncoder | None]:
    """``X`` for a learner, with the encoder that it needed, if any, as ``training`` rows fit it."""
    if not needs_encoding(X := as_frame(X)):
        return X, None
    encoder = TableEncoder()
    return fit_table(encoder, Table.of(X), training)[0], encoder


class PairLearner(Learner):
    """A learner that takes pairs marked similar or dissimilar.

    Given labels, it draws as many similar as dissimilar pairs, seeded by ``random_state``:
    `_pairs_per_row` for each row, at least `_min_pairs` and at most `_max_pairs` in all, and no
    pair twice.
    """

    _pairs_per_row: ClassVar[int] = 20
    _min_pairs: ClassVar[int] = 2000
    _max_pairs: ClassVar[int] = 1_000_000

    @full_precision()
    def fit_pairs(self, X: Any, pairs: Any, similar: Any) -> Self:
        """Learn from pairs of rows that are marked "same" or "different".

        Parameters
        ----------
        X : array of shape (n, d)
            The features, one row for each item.
        pairs : integer array of shape (m, 2)
            The two rows of each pair, as positions in `X` counted from 0.
        similar : array of shape (m,)
            The mark of each pair: True, 1 or +1 for "same", and False, 0 or −1 for "different".

        Returns
        -------
        self
            The fitted model.
        """
        if is_dask(X):
            raise TypeError("fit_pairs does not take a Dask array. Use fit with labels.")
        X = self._start_fit(X)
        pairs, similar = check_marked_pairs(pairs, similar, X.shape[0])
        self._fit_pairs(X, pairs, similar)
        self._check_result()
        self.n_pairs_ = len(pairs)
        return self

    @abstractmethod
    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        """Set the fitted attributes from checked features, pairs and boolean marks."""

    def _draw_pairs(self, codes: Ints) -> tuple[Ints, Bools]:
        wanted = np.clip(self._pairs_per_row * len(codes), self._min_pairs, self._max_pairs)
        half = min(int(wanted) // 2, *count_pairs(codes))
        return draw_pairs(codes, half, half, check_rng(self.random_state))

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        self._fit_pairs(X, *self._draw_pairs(labels.codes))


class EmbeddingLearner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Learner):
    """A learner whose distance is the Euclidean distance after `transform`."""

    @abstractmethod
    def _embed(self, X: Array) -> Array:
        """Embed checked features, in their library and precision."""

    @full_precision()
    def transform(self, X: Any) -> Array:
        """Map rows to new coordinates, in which Euclidean distance is the learned distance.

        Parameters
        ----------
        X : array of shape (n, d)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        array of shape (n, k)
            The new coordinates of each row.
        """
        return self._embed(self._check_features(X))

    def _embed_in_memory(self, X: Any) -> Array:
        if is_dask(X):
            raise TypeError("Distances are not computed on Dask arrays. Call transform instead.")
        return self._embed(self._check_features(X))

    @full_precision()
    def pair_distance(self, X: Any, pairs: Any) -> Array:
        """The learned distance within each of some pairs of rows.

        Parameters
        ----------
        X : array of shape (n, d)
            The features, one row for each item.
        pairs : integer array of shape (m, 2)
            The two rows of each pair, as positions in `X` counted from 0.

        Returns
        -------
        array of shape (m,)
            The distances, not squared.
        """
        E = self._embed_in_memory(X)
        return like(np.sqrt(pair_sq_distances(E, check_pairs(pairs, E.shape[0]))), E)

    @full_precision()
    def pairwise_distances(self, X: Any, Y: Any = None) -> Array:
        """The learned distance from every row of `X` to every row of `Y`.

        Parameters
        ----------
        X : array of shape (n, d)
            The rows to measure from.
        Y : array of shape (m, d), optional
            The rows to measure to. By default, `X`.

        Returns
        -------
        array of shape (n, m)
            The distances, not squared.
        """
        A = self._embed_in_memory(X)
        xp, B = namespace(A), A if Y is None else self._embed_in_memory(Y)
        if namespace(B) is not xp or B.device != A.device:
            B = like(to_numpy(B), A)
        # Double precision, because the expansion of ‖a − b‖² cancels for close rows.
        B = xp.astype(B, xp.float64)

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

    _saved: ClassVar[tuple[str, ...]] = ("mean_", "components_")

    def _set_metric(self, rows: Rows, L: Floats) -> None:
        """Store a map that was learned on ``rows``."""
        self.mean_, self.components_ = rows.origin, rows.to_user_units(L)

    def _embed(self, X: Array) -> Array:
        return affine_map(X, self.mean_, self.components_)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def get_mahalanobis_matrix(self) -> Floats:
        """The d × d matrix `M` for which the squared distance is `(x − y)ᵀ M (x − y)`.

        `EmbeddingAdapter` also scales its output to length one, which `M` leaves out.
        """
        check_is_fitted(self)
        return self.components_.T @ self.components_
