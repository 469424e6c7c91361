"""Rows that lack a number: refused, dropped or filled in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import cell_text, is_gap, quote
from noisymetric.columns.medians import column_medians
from noisymetric.core.arrays import Floats, Ints, working_dtype
from noisymetric.core.blocks import block_slices
from noisymetric.core.warn import warn
from noisymetric.io.sheet import Sheet


def _describe(sheet: Sheet, X: NDArray[Any], names: Sequence[str] | None, row: int, j: int) -> str:
    if row in sheet.short_rows:
        return f"{sheet.place(row, sheet.short_rows[row])}: the row ends before this column"
    if names is None:
        return f"{sheet.path}, {sheet.row_name(row)}, column {j}: {X[row, j]} is not a number"
    cell = sheet.text(names[j])[row]
    problem = f"{quote([cell])} is not a number" if cell else "the cell is empty"
    return f"{sheet.place(row, names[j])}: {problem}"


def _first_words(sheet: Sheet, X: NDArray[Any], names: Sequence[str]) -> Ints:
    """For each row, the first column whose cell is neither a number nor a gap; −1 if none is."""
    first = np.full(len(X), -1)
    for j in np.flatnonzero(~np.isfinite(X).all(axis=0))[::-1]:
        cells, unread = sheet.columns[names[j]](), np.flatnonzero(~np.isfinite(X[:, j]))
        first[[row for row in unread if not is_gap(cell_text(cells[row]))]] = j
    return first


def _refuse_words(sheet: Sheet, X: NDArray[Any], names: Sequence[str], for_model: bool) -> None:
    columns = _first_words(sheet, X, names)
    if rows := sorted({*np.flatnonzero(columns >= 0).tolist(), *sheet.short_rows}):
        first = _describe(sheet, X, names, rows[0], int(columns[rows[0]]))
        others = f" ({len(rows):,} rows lack a number)" if len(rows) > 1 else ""
        column = (
            ""
            if for_model or rows[0] in sheet.short_rows
            else ", or --ignore the column or give its kind with --as"
        )
        raise ValueError(f"{first}{others}. Pass --missing drop or --missing median{column}.")


def close_gaps(
    sheet: Sheet,
    X: NDArray[Any],
    names: Sequence[str] | None,
    missing: str | None,
    medians: Floats | None,
    keep_gaps: bool = False,
) -> tuple[NDArray[Any], Ints]:
    """``X`` without gaps, and the positions that its rows have in the file.

    ``X`` is copied only if it has gaps. ``medians`` are those to fill in; by default, its own.
    Without ``missing``, a word is an error, and a table's gaps take the given ``medians`` or, with
    ``keep_gaps``, stay NaN.
    """
    broken = np.concatenate([~np.isfinite(X[b]).all(axis=1) for b in block_slices(*X.shape)])
    broken[list(sheet.short_rows)] = True
    rows, count = np.arange(len(X)), int(broken.sum())
    if not count:
        return X, rows
    row = int(broken.argmax())
    first = _describe(sheet, X, names, row, int(np.append(np.isfinite(X[row]), False).argmin()))
    if missing is None and names is not None:
        _refuse_words(sheet, X, names, for_model=medians is not None)
        if keep_gaps:
            return X, rows
    if missing is None and (names is None or medians is None):
        others = f" ({count:,} rows lack a number)" if count > 1 else ""
        raise ValueError(f"{first}{others}. Pass --missing drop or --missing median.")
    if missing == "drop":
        if broken.all():
            raise ValueError(f"{first}, and --missing drop leaves no row. Try --ignore.")
        warn(f"Dropped {count:,} of {len(X):,} rows for lack of a number. The first: {first}.")
        return X[~broken], rows[~broken]
    medians = column_medians(X) if medians is None else medians
    if np.isnan(medians).any() and not keep_gaps:
        j = int(np.isnan(medians).argmax())
        raise ValueError(f"{sheet.path}: column {names[j] if names else j!r} holds no number.")
    X = np.require(X, working_dtype(X), ["W"])
    X[broken] = np.where(np.isfinite(X[broken]), X[broken], medians)
    warn(f"Filled gaps in {count:,} of {len(X):,} rows with medians. The first: {first}.")
    return X, rows
