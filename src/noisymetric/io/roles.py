"""A table's labels, ids and groups, which may stand in a second file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import fold
from noisymetric.io.labels import index_ids, open_label_file, read_labels
from noisymetric.io.sheet import Sheet, notify


def _check_length(sheet: Sheet, other: Sheet) -> None:
    if other.n_rows != sheet.n_rows:
        raise ValueError(
            f"{other.path} has {other.n_rows:,} labels, but {sheet.path} has {sheet.n_rows:,} rows."
        )


def _rows_in_file(sheet: Sheet, id_name: str | None, other: Sheet) -> Sequence[int]:
    """Each row's place in a second file, or −1: by id if both have one, and otherwise by order."""
    if id_name is not None and (other_id := other.match(id_name)) is not None:
        positions = index_ids(other, other_id)
        ids = sheet.text(id_name)
        if unknown := len(positions.keys() - set(ids)):
            notify(f"{other.path}: {unknown:,} of its ids are not in {sheet.path}.")
        return [positions.get(value, -1) for value in ids]
    _check_length(sheet, other)
    return range(sheet.n_rows)


def _pick(cells: list[str], rows: Sequence[int]) -> list[str]:
    return [cells[row] if row >= 0 else "" for row in rows]


def _read_groups(
    group: str, table: Sheet, labelled: Sheet, label: str, rows: Sequence[int]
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
        notify(f"{sheet.path}: the column {name!r} is empty, so --group puts no rows together.")
    return np.array([fold(cell) or None for cell in cells], dtype=object)


def labels_and_groups(
    table: Sheet,
    is_matrix: bool,
    label: str | None,
    label_file: Path | None,
    group: str | None,
    id: str | None,
    encoding: str,
    keep_case: bool,
) -> tuple[Sheet, str | None, list[str] | None, NDArray[Any] | None, str | None]:
    """The table, which may gain its ids from ``label_file``; the name of those; the labels; the
    groups; and the table's own column of labels."""
    if label_file is None:
        id = None if id is None else table.find(id, "--id")
        if label is None:
            groups = None if group is None else _read_groups(group, table, table, "", ())
            return table, id, None, groups, None
        if is_matrix and not table.columns:
            raise ValueError(f"{table.path} holds no labels. Give them with --label-file.")
        name = table.find(label, "--label")
        groups = None if group is None else _read_groups(group, table, table, name, ())
        return table, id, read_labels(table, name, keep_case), groups, name
    other, column = open_label_file(label_file, label, table.n_rows, encoding)
    if id is not None and is_matrix and not table.match(id):
        id = other.find(id, "--id")
        _check_length(table, other)
        table = replace(table, columns={**table.columns, id: other.columns[id]})
    id = None if id is None else table.find(id, "--id")
    at = _rows_in_file(table, id, other)
    groups = None if group is None else _read_groups(group, table, other, column, at)
    own = table.match(column) if label else None
    return table, id, _pick(read_labels(other, column, keep_case), at), groups, own
