"""A file of class probabilities from the user's own model."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from noisymetric.columns.cells import as_text, fold, is_gap, is_number, parse_number, quote
from noisymetric.columns.kinds import NUMBER
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.warn import warn
from noisymetric.io.dataset import Dataset
from noisymetric.io.features import read_features
from noisymetric.io.formats import check_readable, format_of, read_sheet
from noisymetric.io.formats.arrays import (
    ARRAYS,
    archive_columns,
    array_columns,
    array_shapes,
    is_archive,
    load_array,
)
from noisymetric.io.row_index import warn_if_shuffled
from noisymetric.io.sheet import INDEX_NAMES, Sheet

_ROUNDING = 0.02
_Key = Callable[[str], object]


def _value(name: str) -> float:
    return parse_number(name, "point") if is_number(name) else np.nan


def _sorted_classes(classes: set[str]) -> tuple[list[str], _Key]:
    """The classes in a model's order, and what a column's name must share with one of them.

    Labels are text here, but a model that was given numbers sorts 2 before 10, and writes 7.0 or 7
    for 007.
    """
    names = sorted(classes)
    if np.isnan(list(map(_value, names))).any():
        return names, fold
    distinct = len(set(map(_value, names))) == len(names)
    return sorted(names, key=_value), _value if distinct else fold


def _open_array(path: Path, id_name: str | None) -> Sheet:
    """A matrix as columns, which an archive's ``classes`` name, and the archive's ids."""
    check_readable(path)
    shapes, key = array_shapes(path) if is_archive(path) else {}, None
    if is_archive(path):
        matrices = [name for name, shape in shapes.items() if len(shape) == 2 and shape[1] > 1]
        if "proba" not in shapes and len(matrices) != 1:
            raise ValueError(f"{path} must hold one matrix, or one called 'proba'.")
        key = "proba" if "proba" in shapes else matrices[0]
    P = load_array(path, key)
    if P.ndim != 2 or P.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} must hold numbers, with a row for each item and a column for each class, but "
            f"holds {P.dtype} of shape {P.shape}."
        )
    names = [str(j) for j in range(P.shape[1])]
    if "classes" in shapes:
        names = as_text(load_array(path, "classes").ravel())
        if not len(set(names)) == len(names) == P.shape[1]:
            raise ValueError(f"{path}: 'classes' must name each of the {P.shape[1]} columns once.")
    sheet = array_columns(path, P, names)
    if shapes and id_name and (found := (beside := archive_columns(path, len(P))).match(id_name)):
        return replace(sheet, columns={**sheet.columns, found: beside.columns[found]})
    return sheet


def _is_data(classes: list[str], row: list[str]) -> bool:
    """Whether a first row holds probabilities, and not the classes or the columns' numbers."""
    cells = [cell for cell in row if cell]
    whole = all(re.fullmatch(r"-?\d+", cell) for cell in cells) and len(set(cells)) == len(cells)
    if whole or set(map(fold, cells)) >= set(map(fold, classes)):
        return False
    return all(is_gap(cell) or 0 <= _value(cell.replace(",", ".")) <= 1 for cell in cells)


def _are_numbered(names: list[str], any_class: bool) -> bool:
    """Whether columns are only counted: 0, 1, … as pandas does, or p1, p2, … of no class."""
    stem = names[0][:-1]
    starts = (0,) if not stem else () if any_class else (0, 1)
    return any(names == [f"{stem}{j + start}" for j in range(len(names))] for start in starts)


def _class_columns(
    sheet: Sheet, id_name: str | None, every: list[str], needed: list[str], key: _Key
) -> dict[str, str]:
    """The column of each of the ``needed`` classes, and of those others of ``every`` that have
    one, whose rows were all dropped."""
    names = [n for n in sheet.columns if n not in (id_name, *INDEX_NAMES)]
    classes, found = {key(label): label for label in every}, dict[str, str]()
    for name in names:
        if (label := classes.get(key(name))) and found.setdefault(label, name) != name:
            raise ValueError(
                f"{sheet.path}: the columns {found[label]!r} and {name!r} name the same class."
            )
    missing = [label for label in needed if label not in found]
    numbered = len(found) < len(names) and _are_numbered(names, bool(found))
    if not numbered and not missing:
        return found
    if not numbered:
        raise ValueError(
            f"{sheet.path} has no column for the class {quote(missing[:1])}. It has "
            f"{quote(sheet.columns)}. Name each column for its class."
        )
    order = every if len(names) == len(every) else needed
    if len(names) != len(order):
        raise ValueError(
            f"{sheet.path} must have a column for each of the {len(needed):,} classes, but has "
            f"{len(names):,}."
        )
    warn(f"{sheet.path} names no classes, so its columns are taken as {quote(order)}.")
    return dict(zip(order, names, strict=True))


def _rows_by_id(sheet: Sheet, data: Dataset, used: Ints) -> Ints:
    rows = data.index.rows_in(sheet)[used]
    if rows.min() < 0:
        row, (heading, ids) = int(used[rows.argmin()]), data.row_names()
        raise ValueError(
            f"{data.sheet.place(row, heading)}: the id {ids[row]!r} is not in {sheet.path}."
        )
    return rows


def _rows_by_order(sheet: Sheet, data: Dataset, used: Ints) -> Ints:
    """The file covers every row, or leaves out those without a label, the dropped ones or both."""
    n = data.sheet.n_rows
    covers = np.arange(n), np.flatnonzero(np.asarray(data.labels) != ""), data.rows, used
    fitting = [np.searchsorted(rows, used) for rows in covers if len(rows) == sheet.n_rows]
    if not fitting or any(np.any(rows != fitting[0]) for rows in fitting):
        judged = f", of which {len(used):,} are judged" if len(used) < n else ""
        raise ValueError(
            f"{sheet.path} has {sheet.n_rows:,} rows, but {data.sheet.path} has {n:,}{judged}. "
            "Give it a header and one row for each, or give both files the --id column."
        )
    if sheet.n_rows < n:
        warn(f"{sheet.path} is taken to leave out rows that lack a label or were dropped.")
    warn_if_shuffled(data.sheet, sheet)
    return fitting[0]


def _check_values(sheet: Sheet, names: list[str], rows: Ints, P: Floats) -> None:
    if len(bad := np.argwhere(~((P >= 0) & (P <= 1 + _ROUNDING)))):
        row, name = int(rows[bad[0, 0]]), names[bad[0, 1]]
        cell = sheet.text(name)[row]
        problem = f"{quote([cell])} is not a number from 0 to 1" if cell else "there is no number"
        raise ValueError(f"{sheet.place(row, name)}: {problem}.")
    totals = P.sum(axis=1)
    if len(off := np.flatnonzero(np.abs(totals - 1) > _ROUNDING)):
        raise ValueError(
            f"{sheet.path}, {sheet.row_name(int(rows[off[0]]))}: the columns {quote(names, 4)} add "
            f"up to {totals[off[0]]:.3g}, but probabilities add up to 1."
        )


def read_proba(
    path: Path, data: Dataset, *, encoding: str = "utf-8", decimal: str | None = None
) -> Floats:
    """A row for each row of ``data.X``, and a column for each of its classes, sorted as text.

    Rows without a label need no probabilities, and get zeros.
    """
    every, key = _sorted_classes(set(np.asarray(data.labels)) - {""})
    present, used = set(data.y), data.rows[data.has_label]
    needed = [label for label in every if label in present]
    if format_of(path) is ARRAYS:
        sheet = _open_array(path, data.id_name)
    else:
        sheet = read_sheet(path, encoding, is_data=partial(_is_data, needed))
    id_name = None if data.id_name is None else sheet.match(data.id_name)
    columns = _class_columns(sheet, id_name, every, needed, key)
    rows = _rows_by_id(sheet, data, used) if id_name else _rows_by_order(sheet, data, used)
    names = [columns.pop(label) for label in sorted(needed)] + list(columns.values())
    P = read_features(sheet, names, (), decimal, dict.fromkeys(sheet.columns, NUMBER)).X[rows]
    _check_values(sheet, names, rows, P)
    # A row may have put everything on a class that was dropped.
    P = P[:, : len(needed)] + 1e-12
    proba = np.zeros((len(data.X), len(needed)), np.float32)
    proba[data.has_label] = P / P.sum(axis=1, keepdims=True)
    return proba
