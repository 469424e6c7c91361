"""Rows that lack a number: refused, dropped or filled in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats, Ints, working_dtype
from noisymetric.core.blocks import block_slices
from noisymetric.io.sheet import Sheet, notify, quote

_MEDIAN_CELLS = 1 << 22


def column_medians(X: NDArray[Any]) -> Floats:
    """The median of each column's finite values; of evenly spaced rows if ``X`` is large."""
    step = max(1, min(X.size // _MEDIAN_CELLS, len(X) // 1000))
    medians = np.full(X.shape[1], np.nan)
    for j, column in enumerate(np.array(X[::step].T, order="C")):
        for values in (column, X[:, j]):
            if len(known := values[np.isfinite(values)]):
                medians[j] = np.median(known.astype(np.float64))
                break
    return medians


def _describe(sheet: Sheet, X: NDArray[Any], names: Sequence[str] | None, row: int) -> str:
    if row in sheet.short_rows:
        return f"{sheet.place(row, sheet.short_rows[row])}: the row ends before this column"
    j = int(np.isfinite(X[row]).argmin())
    if names is None:
        return f"{sheet.path}, {sheet.row_name(row)}, column {j}: {X[row, j]} is not a number"
    cell = sheet.text(names[j])[row]
    problem = f"{quote([cell])} is not a number" if cell else "the cell is empty"
    return f"{sheet.place(row, names[j])}: {problem}"


def close_gaps(
    sheet: Sheet,
    X: NDArray[Any],
    names: Sequence[str] | None,
    missing: str | None,
    medians: Floats | None,
) -> tuple[NDArray[Any], Ints]:
    """``X`` without gaps, and the positions that its rows have in the file.

    ``X`` is copied only if it has gaps. ``medians`` are those to fill in; by default, its own.
    """
    broken = np.concatenate([~np.isfinite(X[b]).all(axis=1) for b in block_slices(*X.shape)])
    broken[list(sheet.short_rows)] = True
    rows, count = np.arange(len(X)), int(broken.sum())
    if not count:
        return X, rows
    first = _describe(sheet, X, names, int(broken.argmax()))
    if missing is None:
        others = f" ({count:,} rows lack a number)" if count > 1 else ""
        ignore = ", or --ignore the column" if names and not sheet.short_rows else ""
        raise ValueError(f"{first}{others}. Pass --missing drop or --missing median{ignore}.")
    if missing == "drop":
        if broken.all():
            raise ValueError(f"{first}, and --missing drop leaves no row. Try --ignore.")
        notify(f"Dropped {count:,} of {len(X):,} rows for lack of a number. The first: {first}.")
        return X[~broken], rows[~broken]
    medians = column_medians(X) if medians is None else medians
    if np.isnan(medians).any():
        j = int(np.isnan(medians).argmax())
        raise ValueError(f"{sheet.path}: column {names[j] if names else j!r} holds no number.")
    X = np.require(X, working_dtype(X), ["W"])
    X[broken] = np.where(np.isfinite(X[broken]), X[broken], medians)
    notify(f"Filled gaps in {count:,} of {len(X):,} rows with medians. The first: {first}.")
    return X, rows
