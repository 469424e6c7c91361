"""The labels and splits of data in memory, which may be columns of it."""

import re
from collections.abc import Iterable
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd

from noisymetric.columns.cells import fold, quote
from noisymetric.columns.memory import as_frame, from_datasets, splits_of
from noisymetric.core.arrays import is_dask, is_dask_frame

SPLIT = "split"
_SPLIT_NAMES = {
    "train": "train|training",
    "validation": "validation|valid|val|dev",
    "test": "test|testing|eval|evaluation",
}
"""As ``datasets`` knows them in the names of files."""


def split_in(name: str) -> str | None:
    """The usual split that a name such as dev_2 or reviews-train speaks of."""
    words = set(re.split("[^a-z]", name.lower()))
    return next((s for s, names in _SPLIT_NAMES.items() if words & {*names.split("|")}), None)


def names_splits(values: Iterable[Any]) -> bool:
    return any(map(split_in, set(map(str, values))))


def _values(column: Any) -> Any:
    """A column of Dask or ``datasets`` in memory, with its classes by name."""
    if is_dask(column) or is_dask_frame(column):
        return column.compute()
    if not from_datasets(column, "Column"):
        return column
    values = pd.Series(list(column))
    if names := getattr(column.features, "names", None):
        return np.array([*names, None], object)[values.fillna(-1).to_numpy(int)]
    return values.to_numpy()


def _columns(X: Any) -> list[Any]:
    if isinstance(X, pd.DataFrame) or is_dask_frame(X):  # names may repeat: see `Table.of`
        return list(getattr(X, "columns", ()))
    return (
        nw.from_native(X, eager_only=True).columns if nw.dependencies.is_into_dataframe(X) else []
    )


def _take(X: Any, name: str, role: str) -> tuple[Any, Any]:
    if name not in (names := _columns(X)):
        has = f"It has {quote(map(str, names))}." if names else "It is not a table."
        raise ValueError(f"X has no column {name!r}, which {role} names. {has}")
    if is_dask_frame(X):
        return X.drop(columns=name), X[name].compute()
    frame = nw.from_native(X, eager_only=True)
    return frame.drop(name).to_native(), frame[name].to_native()


def _name_in(X: Any, column: Any) -> str | None:
    """The dotted name of a column of ``datasets``, if it was taken from ``X``."""
    keys: list[str] = []
    while from_datasets(column, "Column"):
        keys, column = [column.column_name, *keys], column.source
    return ".".join(keys) if keys and column is X else None


def take_roles(X: Any, y: Any, split: Any = None) -> tuple[Any, Any, Any]:
    """The features, the labels and each row's split, if there are any.

    ``y`` and ``split`` may name columns, which then leave ``X``. By default the splits are those of
    a ``DatasetDict``, or of a column ``split``, which is no feature in any case.
    """
    y, split = (_name_in(X, role) or _values(role) for role in (y, split))
    if split is None and from_datasets(X, "DatasetDict") and len(X) > 1:
        split = splits_of(X)
    X = as_frame(X)
    if isinstance(y, str):
        X, y = _take(X, y, "y")
    if isinstance(split, str):
        X, split = _take(X, split, "split")
    for name in (name for name in _columns(X) if fold(str(name)) == SPLIT):
        rest, own = _take(X, name, "split")
        if names_splits(own):
            X, split = rest, own if split is None else split
    return X, y, None if split is None else np.asarray(split, object)


def features_in(X: Any, names: Iterable[str] | None) -> Any:
    """For a model with these feature ``names``. A table may hold its labels and splits too."""
    if names is None:
        return take_roles(X, None)[0]
    have, known = _columns(X := as_frame(X)), set(names)
    if known < set(have) and not is_dask_frame(X) and len(set(have)) == len(have):
        X = nw.from_native(X, eager_only=True).drop([n for n in have if n not in known]).to_native()
    return X
