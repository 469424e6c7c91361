"""Which columns of a table are features, of what kind, and the values of the numeric ones."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from noisymetric.columns.cells import Numbers, as_numbers, cell_text, fold
from noisymetric.columns.kinds import (
    BOOLEAN,
    CATEGORY,
    KINDS,
    NUMBER,
    PICTURE,
    ROW_ID,
    TEXT,
    VECTOR,
    holds_stored,
    holds_vectors,
    numeric_kind,
    word_kind,
)
from noisymetric.columns.numbers import truth_as_digits
from noisymetric.core.arrays import Floats
from noisymetric.core.warn import warn
from noisymetric.io.formats.pictures import PATH
from noisymetric.io.sheet import Sheet

_MIN_SUMMED_ROWS = 10


@dataclass(frozen=True)
class Features:
    kinds: dict[str, str]
    """Of every feature column, in order."""
    numeric: list[str]
    X: Floats
    """The ``numeric`` columns, with NaN where a cell is no number."""
    left_out: dict[str, str]
    worded: Collection[str]
    """The columns that are not written as numbers."""

    def only_numbers(self) -> "Features":
        """For a model that takes nothing else."""
        at = [j for j, name in enumerate(self.numeric) if name not in self.worded]
        kinds = {self.numeric[j]: self.kinds[self.numeric[j]] for j in at}
        left_out = self.left_out | dict.fromkeys(self.worded, TEXT)
        return Features(kinds, list(kinds), self.X[:, at] if self.worded else self.X, left_out, ())


def _fitting(sheet: Sheet, like: str) -> list[str]:
    """As in a whole name, a space stands for an underscore only if nothing fits otherwise."""
    names = [name for name in sheet.columns if fnmatchcase(fold(name), like)]
    return names or [n for n in sheet.columns if fnmatchcase(fold(n).replace(" ", "_"), like)]


def expand_names(sheet: Sheet, patterns: Sequence[str], flag: str) -> list[str]:
    """The columns that a flag names: whole names, lists with commas, or patterns with ``*``. A
    vector or a struct stands for all its columns."""
    names: list[str] = []
    for given in patterns:
        for pattern in [given] if sheet.match(given) else filter(str.strip, given.split(",")):
            found = sheet.vectors.get(pattern.strip(), [])
            if not (found or sheet.match(pattern)):
                like = fold(pattern) if "*" in pattern else f"{fold(pattern)}.*"
                found = _fitting(sheet, like)
            names += found or [sheet.find(pattern, flag)]
    return list(dict.fromkeys(names))


def expand_kinds(
    sheet: Sheet, kinds: Mapping[str, str], known: Sequence[str] = KINDS
) -> dict[str, str]:
    """``kinds`` by the sheet's own names."""
    for pattern, kind in kinds.items():
        if kind not in known:
            listed = ", ".join(dict.fromkeys(known))
            raise ValueError(f"--as {pattern}={kind}: the kinds are {listed}.")
    keys = [key for key in kinds if not (key in sheet.vectors and kinds[key] == VECTOR)]
    return {name: kinds[key] for key in keys for name in expand_names(sheet, [key], "--as")}


def kind_of_words(sheet: Sheet, name: str) -> str:
    """The kind of a column that is not numbers."""
    if sheet.files is not None and name == PATH:
        return PICTURE
    return word_kind(name, sheet.columns[name](), sheet.has_file)


def decimal_mark(sheet: Sheet, columns: dict[str, Numbers]) -> str:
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


def _read_column(
    sheet: Sheet, name: str, named: bool, kind: str | None
) -> tuple[str, Numbers | None, bool]:
    """Its kind, its values if it is numeric, and whether those are written as numbers."""
    if name in sheet.index and not (named or kind):
        return ROW_ID, None, False
    cells = sheet.columns[name]()
    if (classes := sheet.class_names.get(name)) and kind is None:
        return CATEGORY, None, False
    if classes and kind == NUMBER:  # as a model of an earlier release reads them
        stored = {cell_text(one): k for k, one in enumerate(classes)}
        if not sheet.class_numbers(name) and [*stored] != [*map(str, stored.values())]:
            warn(
                f"{sheet.path}: {name!r} is read by the positions of its classes, not their names."
            )
        cells = np.array([stored.get(text, -1) for text in sheet.text(name)])
    if kind is None and holds_vectors(cells):
        return VECTOR, None, False
    if kind is None and holds_stored(cells):
        return PICTURE, None, False
    if kind in (None, NUMBER, BOOLEAN):
        numbers, first = as_numbers(cells), name == next(iter(sheet.columns))
        found = numeric_kind(name, cells, numbers.read("point"), first)
        if kind == NUMBER or (found and not kind):
            return kind or (NUMBER if named and found not in KINDS else str(found)), numbers, True
    kind = kind or kind_of_words(sheet, name)
    if kind == BOOLEAN:
        return kind, as_numbers(truth_as_digits(cells)), False
    return CATEGORY if named and kind not in KINDS else kind, None, False


def column_kind(sheet: Sheet, name: str) -> str:
    """One of `KINDS`, or the reason to leave the column out."""
    return _read_column(sheet, name, False, None)[0]


def _refuse_row_of_sums(sheet: Sheet, X: Floats) -> None:
    if len(X) >= _MIN_SUMMED_ROWS and np.isfinite(X[-1]).all() and np.count_nonzero(X[-1]) > 1:
        above = np.nansum(X[:-1], axis=0)
        if np.allclose(X[-1], above, rtol=1e-4, atol=0):
            raise ValueError(
                f"{sheet.path}, {sheet.row_name(len(X) - 1)} holds the sums of the rows above "
                "it. Remove it."
            )


def read_features(
    sheet: Sheet,
    names: Sequence[str] | None,
    taken: Collection[str],
    decimal: str | None,
    chosen: Mapping[str, str],
) -> Features:
    """Without ``names``, the features are the columns not ``taken`` that are neither ids nor empty.
    A column's kind is recognised, unless it is ``chosen``."""
    kinds, columns, left_out, worded = {}, {}, {}, []
    for name in [n for n in sheet.columns if n not in taken] if names is None else names:
        kind, numbers, written = _read_column(sheet, name, names is not None, chosen.get(name))
        if kind not in KINDS:
            left_out[name] = kind
            continue
        kinds[name] = kind
        worded += [] if written else [name]
        if numbers is not None:
            columns[name] = numbers
    decimal = decimal or decimal_mark(sheet, columns)
    X, numeric = np.empty((sheet.n_rows, len(columns))), list(columns)
    for j, name in enumerate(numeric):
        X[:, j] = columns.pop(name).read(decimal)
    written_out = [name not in worded for name in numeric]
    _refuse_row_of_sums(sheet, X if all(written_out) else X[:, written_out])
    return Features(kinds, numeric, X, left_out, worded)
