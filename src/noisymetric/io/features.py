"""Which columns of a table are features, and their values."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

import numpy as np

from noisymetric.core.arrays import Floats
from noisymetric.io.cells import Numbers, as_numbers, is_gap
from noisymetric.io.sheet import Sheet, fold

TEXT, ROW_ID, EMPTY, IGNORED = "text", "row id", "empty", "ignored"
_ID_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z](Id|ID)")
_COUNTER_NAME = re.compile(
    r"(?i)unnamed: \d+(\.\d+)?|__index_level_\d+__|index|idx|row|key|n[or]\.?|.*#|.*[\W_]no\.?"
)
_MIN_COUNTER_ROWS = 10


def expand_names(sheet: Sheet, patterns: Sequence[str], flag: str) -> list[str]:
    """The columns that a flag names: whole names, lists with commas, or patterns with ``*``."""
    names: list[str] = []
    for given in patterns:
        for pattern in [given] if sheet.match(given) else filter(str.strip, given.split(",")):
            found = []
            if "*" in pattern and not sheet.match(pattern):
                found = [name for name in sheet.columns if fnmatchcase(fold(name), fold(pattern))]
            names += found or [sheet.find(pattern, flag)]
    return list(dict.fromkeys(names))


def _is_row_id(name: str, values: Floats, first: bool) -> bool:
    known = values[np.isfinite(values)]
    if np.any(known % 1):
        return False
    if _ID_NAME.fullmatch(name):
        return True
    if _COUNTER_NAME.fullmatch(name):
        return name.startswith(("Unnamed: 0", "__")) or len(np.unique(known)) == len(known)
    if len(known) < _MIN_COUNTER_ROWS:
        return False
    rising = first and len(known) >= 2 * _MIN_COUNTER_ROWS and np.all(np.diff(known) > 0)
    return bool(rising or np.all(np.diff(np.sort(known)) == 1))


def _reason_to_leave_out(sheet: Sheet, name: str, values: Floats) -> str | None:
    unread = np.flatnonzero(~np.isfinite(values))
    if len(unread):
        text = sheet.text(name)
        words = sum(not is_gap(text[row]) for row in unread)
        if words > len(values) - len(unread):
            return TEXT
        if len(unread) == len(values):
            return EMPTY
    return ROW_ID if _is_row_id(name, values, name == next(iter(sheet.columns))) else None


def _decimal_mark(sheet: Sheet, columns: dict[str, Numbers]) -> str:
    """The mark for columns such as 1,234 that do not show their own."""
    doubts = {name: row for name, c in columns.items() if (row := c.ambiguous_row) is not None}
    if not doubts:
        return "point"
    evidence = {column.evident for column in columns.values()} - {None}
    if len(evidence) == 1:
        return str(evidence.pop())
    for name, row in doubts.items():
        cell = sheet.text(name)[row]
        if evidence or "," in cell or sheet.separator == ";":
            raise ValueError(
                f"{sheet.place(row, name)}: {cell!r} may have decimals or a thousands separator. "
                "Say which with --decimal point or --decimal comma."
            )
    return "point"


def read_features(
    sheet: Sheet, names: Sequence[str] | None, taken: Collection[str], decimal: str | None
) -> tuple[Floats, list[str], dict[str, str]]:
    """Values (NaN where a cell is no number), feature names, and why other columns are left out.

    Without ``names``, the features are the columns not ``taken`` that are mostly numbers and are
    not row ids.
    """
    columns, left_out = {}, {}
    for name in [n for n in sheet.columns if n not in taken] if names is None else names:
        column = as_numbers(sheet.columns[name]())
        reason = _reason_to_leave_out(sheet, name, column.read("point")) if names is None else None
        if reason:
            left_out[name] = reason
        else:
            columns[name] = column
    decimal = decimal or _decimal_mark(sheet, columns)
    X = np.empty((sheet.n_rows, len(columns)))
    kept = list(columns)
    for j, name in enumerate(kept):
        X[:, j] = columns.pop(name).read(decimal)
    if len(X) >= _MIN_COUNTER_ROWS and np.isfinite(X[-1]).all() and np.count_nonzero(X[-1]) > 1:
        above = X[:-1].sum(axis=0)
        if np.allclose(X[-1], above, rtol=1e-4, atol=0):
            raise ValueError(
                f"{sheet.path}, {sheet.row_name(len(X) - 1)} holds the sums of the rows above "
                "it. Remove it."
            )
    return X, kept, left_out
