"""A pandas or polars table as named columns of cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.cells import Cells
from noisymetric.columns.memory import as_frame, is_data_set, is_texts
from noisymetric.core.validation import refuse_dask_frame


def is_frame(X: Any) -> bool:
    """Whether ``X`` is a table. A list of texts is one of a single column."""
    refuse_dask_frame(X)
    return bool(nw.dependencies.is_into_dataframe(X)) or is_data_set(X) or is_texts(X)


def _cells(values: NDArray[Any]) -> Cells:
    """Numbers with NaN for a gap, or objects with None."""
    if values.ndim == 2:
        return np.fromiter(values, object)
    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "s"))
    plain = values.astype(str) if values.dtype.kind == "M" else values
    return np.where(pd.isna(values), np.array(None), plain)


def _place(row: int, name: str) -> str:
    return f"Row {row} (counting from 0), column {name!r}"


@dataclass(frozen=True)
class Table:
    """Named columns, all of one length."""

    columns: dict[str, Cells]
    kinds: dict[str, str] = field(default_factory=dict)
    """The kinds that are known already, as from a categorical dtype."""
    place: Callable[[int, str], str] = _place
    """Names a cell, for a message."""
    ids: NDArray[Any] | None = None
    """Of the rows, as text, where a file has them. They are no column."""

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.columns.values())))

    @classmethod
    def of(cls, X: Any, namings: Sequence[list[str]] = ()) -> Self:
        """From a table or records; or from a Series, list or array, under the first of ``namings``
        to fit."""
        if isinstance(X, cls):
            return X
        if isinstance(X, str):
            raise TypeError("X is one text. Pass a list of them, or a table.")
        refuse_dask_frame(X)
        if not nw.dependencies.is_into_dataframe(X := as_frame(X)):
            series = nw.dependencies.is_into_series(X)
            if is_texts(X) and not series:
                X, series = pd.Series(list(X), dtype=object, name="text"), True
            X = X.to_frame() if series else pd.DataFrame(X)
            if series or isinstance(X.columns, pd.RangeIndex):
                X.columns = next((n for n in namings if len(n) == X.shape[1]), X.columns)
        if isinstance(X, pd.DataFrame):
            X = X.set_axis(list(map(str, X.columns)), axis=1)
            if X.columns.has_duplicates:
                name = X.columns[X.columns.duplicated()][0]
                raise ValueError(f"Two columns of X are called {name!r}. Rename one.")
        frame = nw.from_native(X, eager_only=True)
        if 0 in frame.shape:
            raise ValueError(f"X must have rows and columns, but its shape is {frame.shape}.")
        return cls(
            {name: _cells(frame[name].to_numpy()) for name in frame.columns},
            {
                n: "category"
                for n, kind in frame.schema.items()
                if kind in (nw.Categorical, nw.Enum)
            },
        )

    def take(self, rows: NDArray[Any]) -> "Table":
        def part(cells: Cells) -> Cells:
            return [cells[row] for row in rows] if isinstance(cells, list) else cells[rows]

        columns = {name: part(cells) for name, cells in self.columns.items()}
        return Table(columns, self.kinds, lambda row, name: self.place(int(rows[row]), name))


def needs_encoding(X: Any) -> bool:
    """Whether ``X`` is a table or Series that holds anything but numbers, or has gaps."""
    X = X.to_frame() if nw.dependencies.is_into_series(X) else as_frame(X)
    if is_texts(X):
        return True
    if not is_frame(X) or 0 in X.shape:
        return False
    if isinstance(X, pd.DataFrame) and all(dtype.kind in "biufc" for dtype in X.dtypes):
        return bool(X.isna().any(axis=None))
    table = Table.of(X)
    try:
        gaps = (np.isnan(np.asarray(cells, float)).any() for cells in table.columns.values())
        return bool(table.kinds) or any(gaps)
    except (TypeError, ValueError):  # a cell is no number
        return True
