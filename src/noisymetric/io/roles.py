"""A table's labels, ids, groups and splits, which may stand in a second file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import fold
from noisymetric.columns.roles import SPLIT, names_splits
from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.io.features import expand_names
from noisymetric.io.labels import open_label_file
from noisymetric.io.row_index import RowIndex, check_length
from noisymetric.io.sheet import Sheet
from noisymetric.io.values import Given, Reader
from noisymetric.options import ReadOptions


def _pick(cells: list[str], rows: Ints) -> NDArray[Any]:
    return np.array([*cells, ""], object)[rows]


def _read_groups(
    group: str, table: Sheet, labelled: Sheet, label: str | None, rows: Ints
) -> NDArray[Any]:
    """The column ``group`` of the table, or else of the file whose ``rows`` gave the labels."""
    in_table = table.match(group) or (table.columns and not labelled.match(group))
    sheet = table if in_table else labelled
    name = sheet.find(group, "--group")
    if sheet is labelled and name == label:
        raise ValueError(
            f"--group names the labels, {name!r}. Name a column that says which rows belong "
            "together, such as a patient or a source document."
        )
    cells = sheet.text(name) if in_table else _pick(sheet.text(name), rows)
    if not any(cells):
        warn(f"{sheet.path}: the column {name!r} is empty, so --group puts no rows together.")
    return np.array([fold(cell) or None for cell in cells], dtype=object)


def find_split(table: Sheet, label: str | None) -> str | None:
    """The column of splits that needs no naming: a folder's, or one that is plainly that."""
    found = table.split or table.match(SPLIT)
    if found is None or found == label:
        return None
    return found if table.split or names_splits(table.text(found)) else None


def splits_in(
    table: Sheet, options: ReadOptions, asked: str | None, label: str | None
) -> tuple[str | None, NDArray[Any] | None]:
    """The column of splits, and its cells."""
    name = find_split(table, label) if asked is None else table.find(asked, "--split")
    if asked is not None and name == label:
        raise ValueError(f"--split names the labels, {label!r}. Name a column of splits.")
    if name is None or (not asked and name in expand_names(table, options.ignore, "--ignore")):
        return None, None
    return name, np.array(table.text(name), object)


def labels_and_groups(
    table: Sheet,
    label: str | None,
    label_file: Path | None,
    group: str | None,
    id: str | None,
    encoding: str,
    reader: Reader,
) -> tuple[Sheet, str | None, NDArray[Any] | None, NDArray[Any] | None, Given | None]:
    """The table, which may gain its ids from ``label_file``; the name of those; the labels; the
    groups; and the labels as their own file has them."""
    source, column = table, None
    if label_file is not None:
        source, column = open_label_file(label_file, label, table.n_rows, encoding)
        if id is not None and table.matrix is not None and not table.match(id):
            id = source.find(id, "--id")
            check_length(table, source)
            table = replace(table, columns={**table.columns, id: source.columns[id]})
    id = id and table.find(id, "--id")
    if label_file is None and label is not None:
        if not table.columns:
            raise ValueError(f"{table.path} holds no labels. Give them with --label-file.")
        column = label
    given = None if column is None else reader(source, column)
    rows = RowIndex(table, id if label_file else None).rows_in(source)
    if label_file and (unknown := source.n_rows - len(np.unique(rows[rows >= 0]))):
        warn(f"{source.path}: {unknown:,} of its ids are not in {table.path}.")
    groups = (
        None
        if group is None
        else _read_groups(group, table, source, given.name if given else None, rows)
    )
    return table, id, None if given is None else _pick(given.texts, rows), groups, given


def own_columns(table: Sheet, given: Given | None, named: bool) -> list[str]:
    """The table's columns that hold the labels, or that are called as those of their file."""
    found = (n if n in table.vectors else table.match(n) for n in (given.columns if given else ()))
    return [name for name in found if name and named]
