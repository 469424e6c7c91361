"""What the models of the audits share: they take whole tables, and hold a learned distance."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted, validate_data

from noisymetric.columns.cells import Cells
from noisymetric.columns.frames import Table, is_frame, needs_encoding
from noisymetric.columns.giveaways import Finder, blocks_of, to_set_aside
from noisymetric.columns.informative import group_names, repeated_id
from noisymetric.columns.kinds import may_be_id
from noisymetric.columns.medians import column_medians, with_medians
from noisymetric.core.arrays import Array, Bools, Floats, Ints, to_numpy
from noisymetric.core.rows import MAX_REDUCED_WIDTH
from noisymetric.core.sparse import Projection
from noisymetric.core.validation import Seed
from noisymetric.learners.base import EmbeddingLearner, as_numbers, columns_of
from noisymetric.learners.devices import uses_device
from noisymetric.learners.table_encoder import TableEncoder


class TableModel(EmbeddingLearner):
    _saved: ClassVar[tuple[str, ...]] = (
        *("metric_", "projection_", "set_aside_"),
        *("noise_range_", "reliable_"),
    )
    set_aside_: Ints | None = None
    projection_: Projection | None = None
    metric_: EmbeddingLearner
    noise_range_: Floats
    reliable_: bool

    def __init__(
        self,
        metric: EmbeddingLearner | None = None,
        *,
        random_state: Seed = None,
        keep_columns: Any = None,
    ) -> None:
        self.metric = metric
        self.random_state = random_state
        self.keep_columns = keep_columns

    def _saved_params(self) -> dict[str, Any]:
        return {**super()._saved_params(), "keep_columns": kept_columns(self) or None}

    def _start_fit(self, X: Any, learnable: Bools | None = None) -> Array:
        self._forget()
        return self._as_numbers(X, True, learnable)

    def _check_features(self, X: Any, reset: bool = False) -> Array:
        if self.set_aside_ is not None and self.encoder_ is None and isinstance(X, pd.DataFrame):
            # New rows need not have a column that was made from the labels.
            names = getattr(self, "feature_names_in_", None)
            if names is not None and set(X) | set(names[self.set_aside_]) >= set(names):
                X = X.reindex(columns=names, fill_value=0)
        return blinded(self._as_numbers(X, reset), self.set_aside_)

    def _as_numbers(self, X: Any, reset: bool, learnable: Bools | None = None) -> Array:
        if reset and needs_encoding(X):
            X, self.encoder_ = as_numbers(X, learnable)
            return X
        if self.encoder_ is None and scipy.sparse.issparse(X):
            if not reset:
                check_is_fitted(self)
            X = validate_data(
                self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32]
            )
            if reset and X.shape[1] > MAX_REDUCED_WIDTH:
                self.projection_ = Projection.of(X if learnable is None else X[learnable])
            return X.toarray() if self.projection_ is None else self.projection_(X)
        if not reset and self.encoder_ is None and needs_encoding(X):
            check_is_fitted(self)
            if (known := columns_of(self)).names is not None and known.medians is not None:
                X = with_medians(X, known.names, known.medians)
        X = super()._check_features(X, reset)
        return X if self.projection_ is None else self.projection_(to_numpy(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def record_columns(
        self,
        names: Sequence[str] | None,
        medians: Floats | None = None,
        encoder: TableEncoder | None = None,
    ) -> None:
        super().record_columns(names, medians, encoder)
        self.metric_.record_columns(names, medians, encoder)

    def _embed(self, X: Array) -> Array:
        return self.metric_._embed(X if uses_device(self.metric_) else to_numpy(X))

    @property
    def _n_features_out(self) -> int:
        return int(self.metric_._n_features_out)


def blinded(X: Array, columns: Ints | None) -> Array:
    """With zeros in these ``columns``."""
    if columns is None:
        return X
    X = np.array(to_numpy(X))
    X[:, columns] = 0
    return X


def check_metric(model: TableModel) -> None:
    if model.metric is None:
        return
    if not isinstance(model.metric, EmbeddingLearner):
        raise ValueError(
            f"metric must be a noisymetric learner that has transform; got {model.metric!r}."
        )
    if model.metric._takes_numbers != model._takes_numbers:
        needed = "numbers, such as MLKR" if model._takes_numbers else "classes, such as NCA"
        raise ValueError(f"metric must learn from {needed}; got {model.metric!r}.")


def unfitted_metric(
    model: TableModel, default: EmbeddingLearner, rng: np.random.Generator
) -> EmbeddingLearner:
    check_metric(model)
    metric: EmbeddingLearner = default if model.metric is None else clone(model.metric)
    if metric.get_params(deep=False).get("random_state", 0) is None:
        metric.set_params(random_state=int(rng.integers(2**31)))
    return metric


def share_columns(model: TableModel) -> None:
    """Let the metric take the rows that the model takes."""
    if model.encoder_ is not None:
        model.record_columns(None, encoder=model.encoder_)
    elif model.projection_ is None:
        model.metric_.record_columns(columns_of(model).names, columns_of(model).medians)


def note_columns(model: TableModel, X: Floats) -> None:
    if model.encoder_ is None and columns_of(model).names is not None:
        model.feature_medians_ = column_medians(X)
    share_columns(model)


def id_columns(model: TableModel, X: Any) -> dict[str, Cells]:
    """Those of a table that may hold ids."""
    columns = Table.of(X).columns if is_frame(X) else {}
    kinds = model.encoder_.left_out_ | model.encoder_.kinds_ if model.encoder_ else {}
    return {
        name: cells for name, cells in columns.items() if may_be_id(name, kinds.get(name), cells)
    }


def id_groups(model: TableModel, X: Any, codes: Ints) -> Any:
    """The groups that a table's ids make, if they behave as such."""
    name = repeated_id(Table(ids), codes) if (ids := id_columns(model, X)) else None
    return None if name is None else group_names(ids[name])


def kept_columns(model: TableModel) -> list[str]:
    keep = () if model.keep_columns is None else model.keep_columns
    return [*map(str, [keep] if np.isscalar(keep) else keep)]


def set_aside(model: TableModel, X: Array, find: Finder) -> tuple[Array, list[str]]:
    """Make the model and the checked ``X`` blind to the giveaways, and name them."""
    if model.projection_ is not None:
        return X, []
    columns = None if model.encoder_ is None else model.encoder_.columns_
    blocks = blocks_of(columns, columns_of(model).names if columns is None else None, X.shape[1])
    if found := to_set_aside(find, to_numpy(X), blocks, kept_columns(model)):
        model.set_aside_ = np.r_[tuple(block.at for block in found)]
    return blinded(X, model.set_aside_), [block.name for block in found]
