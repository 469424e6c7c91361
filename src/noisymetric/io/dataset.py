"""From a user's file to features, labels and ids."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.io.embeddings import ARRAYS, read_embeddings
from noisymetric.io.features import EMPTY, IGNORED, ROW_ID, TEXT, expand_names, read_features
from noisymetric.io.formats import read_sheet
from noisymetric.io.gaps import close_gaps
from noisymetric.io.labels import index_ids, open_label_file, read_labels
from noisymetric.io.sheet import Sheet, fold, notify, quote

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """What a file holds. ``X`` lacks dropped rows; everything else covers the whole file."""

    X: NDArray[Any]
    """Finite features."""
    rows: Ints
    """The position in the file, from 0, of each row of ``X``."""
    feature_names: list[str] | None
    left_out: dict[str, str]
    """Columns that are not features, with the reason."""
    labels: NDArray[Any] | None
    """Text, with ``""`` for no label."""
    id_name: str | None
    sheet: Sheet
    """The file's named columns, without its features unless it is a table."""
    groups: NDArray[Any] | None = None
    """Text without case or stray spaces, with None for a row on its own."""

    @property
    def y(self) -> NDArray[Any]:
        """The label of each row of ``X``."""
        assert self.labels is not None
        return self.labels[self.rows]

    @property
    def has_label(self) -> Bools:
        """Which rows of ``X`` have a label."""
        return np.asarray(self.y != "")

    def labelled(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Features and labels of the rows that have a label; no copy if all do."""
        known = self.has_label
        return (self.X, self.y) if known.all() else (self.X[known], self.y[known])

    def groups_at(self, which: Bools | slice) -> NDArray[Any] | None:
        """The groups of some rows of ``X``, if the file names any."""
        return None if self.groups is None else self.groups[self.rows[which]]

    def row_names(self) -> tuple[str, NDArray[Any]]:
        """A heading and a name for each row of the file: its id, or its position from 0."""
        if self.id_name is None:
            return "row", np.arange(self.sheet.n_rows)
        return self.id_name, np.array(self.sheet.text(self.id_name), dtype=object)

    def pictures(self) -> list[Path] | None:
        """The picture behind each row of an archive that has ``path``."""
        if self.sheet.path.suffix.lower() != ".npz" or "path" not in self.sheet.columns:
            return None
        return [self.sheet.path.parent / name for name in self.sheet.text("path")]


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


def _announce(path: Path, left_out: dict[str, str]) -> None:
    advice = {
        TEXT: "as text. --id names the rows by such a column",
        ROW_ID: "as a row id. --id names the rows by it; --features keeps it",
    }
    for reason, text in advice.items():
        if names := [name for name in left_out if left_out[name] == reason]:
            notify(f"{path}: left out {quote(names)} {text}.")


def read_dataset(
    path: str | os.PathLike[str],
    *,
    label: str | None = None,
    label_file: Path | None = None,
    group: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    features: Sequence[str] = (),
    missing: Literal["drop", "median"] | None = None,
    encoding: str = "utf-8",
    decimal: Literal["point", "comma"] | None = None,
    sheet: str | None = None,
    model_columns: Sequence[str] | int | None = None,
    medians: Floats | None = None,
) -> Dataset:
    """Read a table or a file of embeddings. Most arguments are the command line's flags.

    Parameters
    ----------
    model_columns : list of str or int, optional
        The columns that a model was fitted on, or their number if they had no names.
    medians : array, optional
        What ``missing="median"`` fills in. By default, the medians of this file.
    """
    path = Path(path)
    _log.info("Reading %s", path.name)
    X = None
    if path.suffix.lower() in ARRAYS:
        X, table = read_embeddings(path, features)
        id = id or table.match("id")
    else:
        table = read_sheet(path, encoding, sheet)

    labels, label_name, groups = None, None, None
    if label_file is not None:
        other, column = open_label_file(label_file, label, table.n_rows, encoding)
        if id is not None and X is not None and not table.match(id):
            id = other.find(id, "--id")
            _check_length(table, other)
            table = Sheet(path, {**table.columns, id: other.columns[id]}, table.n_rows)
        label_name = table.match(column) if label else None
    id = None if id is None else table.find(id, "--id")
    if label_file is not None:
        at = _rows_in_file(table, id, other)
        labels = _pick(read_labels(other, column), at)
        groups = None if group is None else _read_groups(group, table, other, column, at)
    elif label is not None:
        if X is not None and not table.columns:
            raise ValueError(f"{path} holds no labels. Give them with --label-file.")
        label_name = table.find(label, "--label")
        labels = read_labels(table, label_name)
        groups = None if group is None else _read_groups(group, table, table, label_name, ())

    names, left_out = None, {}
    if X is None:
        left_out = dict.fromkeys(expand_names(table, ignore, "--ignore"), IGNORED)
        taken = {*left_out, *filter(None, [id, label_name, group and table.match(group)])}
        if model_columns is not None and not isinstance(model_columns, int):
            names = [table.find(name, "the model") for name in model_columns]
        elif features:
            names = [n for n in expand_names(table, features, "--features") if n not in taken]
        X, names, unfit = read_features(table, names, taken, decimal)
        _announce(path, unfit)
        left_out |= {n: why for n, why in unfit.items() if why != EMPTY or "Unnamed" not in n}
        if not names:
            raise ValueError(
                f"{path} has no column of numbers to learn from, among {quote(table.columns)}. "
                "Cells must be separated by commas, semicolons or tabs."
            )
    if model_columns is not None:
        by_name = not isinstance(model_columns, int)
        width = model_columns if isinstance(model_columns, int) else len(model_columns)
        if X.shape[1] != width:
            raise ValueError(f"{path} has {X.shape[1]:,} features, but the model takes {width:,}.")
        if by_name != (names is not None):
            nameless = path if by_name else "the model"
            notify(f"Columns are matched by position, since those of {nameless} have no names.")

    X, rows = close_gaps(table, X, names, missing, medians)
    y = None if labels is None else np.array(labels, dtype=object)
    if y is not None and (blank := int(np.sum(y[rows] == ""))):
        if blank == len(rows):
            raise ValueError(f"No row of {path} has a label.")
        notify(f"{path}: {blank:,} of {len(rows):,} rows have no label and are not learned from.")
    return Dataset(X, rows, names, left_out, y, id, table, groups)
