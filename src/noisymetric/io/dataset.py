"""From a user's file to features, labels and ids."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import quote
from noisymetric.columns.kinds import EMPTY, IGNORED, NUMBER, PICTURE, ROW_ID
from noisymetric.columns.medians import column_medians
from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.warn import warn
from noisymetric.datasets.listing import Stored
from noisymetric.io.encoding import Encoded, encode_for_model, encode_sheet, matrix_as_sheet
from noisymetric.io.features import (
    Features,
    expand_kinds,
    expand_names,
    kind_of_words,
    read_features,
)
from noisymetric.io.formats import read_sheet
from noisymetric.io.formats.arrays import is_archive
from noisymetric.io.formats.pictures import LABEL, PATH
from noisymetric.io.gaps import close_gaps
from noisymetric.io.labels import class_reader
from noisymetric.io.roles import find_split, labels_and_groups, own_columns, splits_in
from noisymetric.io.row_index import RowIndex, rows_by_id
from noisymetric.io.sheet import Sheet
from noisymetric.io.values import Given, Reader
from noisymetric.learners.base import Columns, Learner
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.options import ColumnOptions, ReadOptions
from noisymetric.supervision.splits import in_training


def _training_medians(X: NDArray[Any], splits: NDArray[Any] | None) -> Floats:
    return column_medians(X if splits is None else X[in_training(splits)])


@dataclass(frozen=True, kw_only=True)
class Dataset(Encoded):
    """What a file holds. ``X`` and ``table`` lack dropped rows; the rest covers the whole file."""

    labels: NDArray[Any] | None
    """Text, with ``""`` for no label."""
    label_name: str | None
    id_name: str | None
    sheet: Sheet
    """The file's named columns, without its features unless it is a table."""
    groups: NDArray[Any] | None = None
    """Text without case or stray spaces, with None for a row on its own."""
    splits: NDArray[Any] | None = None
    """Text, with ``""`` for a row of no split."""
    split_name: str | None = None
    given: Given | None = None
    """The labels in the order of the file that holds them."""
    label_columns: Sequence[str] = ()

    @property
    def feature_names(self) -> list[str] | None:
        return list(self.kinds) or None

    @property
    def index(self) -> RowIndex:
        return RowIndex(self.sheet, self.id_name)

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

    def positions(self, rows: Ints) -> Ints:
        """The place in ``X`` of rows of the file; −1 for one that was dropped, and for −1."""
        in_X = np.full(self.sheet.n_rows + 1, -1)
        in_X[self.rows] = np.arange(len(self.rows))
        return in_X[rows]

    def refuse_if_ids(self, other: Sheet, rows: Ints) -> None:
        """Another file's numbers were read as these positions. They may as well be ids."""
        used = np.unique(rows[rows >= 0])
        second = self.sheet.sides[0].table.n_rows if self.sheet.sides else self.sheet.n_rows
        numbers = np.where(used < second, used, used - second)
        for name in (name for name, why in self.left_out.items() if why == ROW_ID):
            by_id = rows_by_id(self.sheet.text(name))
            found = [by_id.get(str(number), []) for number in numbers]
            if all(found) and any(row not in one for row, one in zip(used, found, strict=True)):
                raise ValueError(
                    f"The numbers in {other.path} may be row positions in {self.sheet.path}, or "
                    f"the ids in its column {name!r}. Say which: --id {name} for ids, or --ignore "
                    f"{name} for positions."
                )

    def row_names(self) -> tuple[str, NDArray[Any]]:
        """A heading and a name for each row of the file: its id, or its position from 0."""
        return "row" if self.id_name is None else self.id_name, self.index.names

    def record_in(self, model: Learner) -> None:
        """Let a model that was fitted on ``X`` take rows like the file's."""
        splits = None if self.splits is None else self.splits[self.rows]
        medians = None if self.encoder else _training_medians(self.X, splits)
        model.record_columns(self.feature_names, medians, self.encoder)

    def pictures(self) -> list[Stored | None] | None:
        """The picture behind each row of ``X``: from a column of them, or an archive's ``path``."""
        if is_archive(self.sheet.path):
            name = "path" if "path" in self.sheet.columns else None
        else:
            name = next((name for name, kind in self.kinds.items() if kind == PICTURE), None)
        if name is None:
            return None
        pictures = self.sheet.pictures(name)
        return [pictures[row] for row in self.rows]


def _choose_features(
    sheet: Sheet,
    roles: Collection[str | None],
    id: str | None,
    options: ColumnOptions,
    optional: bool,
) -> Features:
    """``roles`` are the columns of labels, groups and splits. The ``id`` is a feature only if
    --as names it, or if it holds pictures and there is nothing else."""
    features, decimal = options.features, options.decimal
    ignored, chosen = (
        expand_names(sheet, options.ignore, "--ignore"),
        expand_kinds(sheet, options.chosen_kinds),
    )
    taken = {*ignored, *filter(None, [*roles, None if id in chosen else id])}
    sheet.warn_of_ragged(unless=taken)
    names = [n for n in expand_names(sheet, features, "--features") if n not in taken]
    found = read_features(sheet, names if features else None, taken, decimal, chosen)
    if not found.kinds and id and kind_of_words(sheet, id) == PICTURE:
        found = read_features(sheet, [id], (), decimal, {id: PICTURE})
    if ids := [name for name, why in found.left_out.items() if why == ROW_ID]:
        warn(
            f"{sheet.path}: left out {quote(ids)} as a row id. --id names the rows by it; "
            "--as COLUMN=KIND keeps it."
        )
    if not (found.kinds or optional):
        hint = " Cells must be separated by commas, semicolons or tabs." * (len(sheet.columns) == 1)
        raise ValueError(
            f"{sheet.path} has no column to learn from, among {quote(sheet.columns)}.{hint}"
        )
    unfit = {n: why for n, why in found.left_out.items() if why != EMPTY or "Unnamed" not in n}
    return replace(found, left_out=dict.fromkeys(ignored, IGNORED) | unfit)


def _check_width(path: Path, X: NDArray[Any], has_names: bool, model: Columns) -> None:
    if X.shape[1] != model.count:
        raise ValueError(
            f"{path} has {X.shape[1]:,} features, but the model takes {model.count:,}."
        )
    if has_names != (model.names is not None):
        nameless = "the model" if has_names else path
        warn(f"Columns are matched by position, since those of {nameless} have no names.")


def read_dataset(
    path: str | os.PathLike[str],
    options: ReadOptions,
    *,
    label: str | None = None,
    label_file: Path | None = None,
    group: str | None = None,
    split: str | None = None,
    keep_case: bool = False,
    reader: Reader | None = None,
    model: Columns | None = None,
    opened: Sheet | None = None,
    need_features: bool = True,
) -> Dataset:
    """Read a table, a folder of pictures or a file of embeddings. The task says which columns play
    a role other than that of features.

    Parameters
    ----------
    split : str, optional
        The column of splits, if it is not a folder's or called ``split``.
    reader : callable, optional
        Reads what ``label`` names, if that is not a column of classes.
    model : Columns, optional
        The columns that a model was fitted on, which are then the features.
    opened : Sheet, optional
        The file, if it has been opened. Its folders are not taken for labels.
    """
    options = options if isinstance(options, ColumnOptions) else ColumnOptions(**vars(options))
    path, missing, decimal = Path(path), options.missing, options.decimal
    table = opened or read_sheet(path, options.encoding, options.sheet, options.features)
    X = table.matrix
    id = options.id or (None if X is None else table.match("id"))
    if in_folders := table.files is not None:
        id, label = id or PATH, label or (None if model or label_file or opened else LABEL)
    table, id, y, groups, given = labels_and_groups(
        table, label, label_file, group, id, options.encoding, reader or class_reader(keep_case)
    )
    label_name = next(iter(label_columns := own_columns(table, given, bool(label))), None)
    split_name, splits = splits_in(table, options, split, label_name)

    def medians(X: NDArray[Any]) -> Floats | None:
        if model:
            return model.medians
        return _training_medians(X, splits) if missing == "median" and splits is not None else None

    if model and model.encoder:
        source = table if X is None else matrix_as_sheet(X, table, model.encoder)
        read = encode_for_model(source, model.encoder, missing, decimal)
    elif X is not None:
        if options.kinds:
            raise ValueError(f"--as does not apply to {path}: its columns have no names.")
        if model:
            _check_width(path, X, False, model)
        read = Encoded(*close_gaps(table, X, None, missing, medians(X)))
    elif model and model.names:
        names = [table.find(name, "the model") for name in model.names]
        found = read_features(table, names, (), decimal, dict.fromkeys(names, NUMBER))
        read = encode_sheet(table, found, missing, None, model.medians)
    else:
        roles = [*label_columns, group and table.match(group), LABEL if in_folders else None]
        roles += [split_name, find_split(table, label_name)]
        found = _choose_features(table, roles, id, options, optional=not need_features)
        if not found.kinds:
            read = Encoded(found.X, np.arange(table.n_rows))
        elif model:
            found = found.only_numbers()
            _check_width(path, found.X, True, model)
            read = encode_sheet(table, found, missing, None, model.medians)
        else:
            models, kinds = (options.text_model, options.picture_model), options.chosen_kinds
            blank = TableEncoder(*models, kinds=expand_kinds(table, kinds), device=options.device)
            training = None if splits is None else in_training(splits)
            read = encode_sheet(table, found, missing, blank, medians(found.X), training)
        read = replace(read, left_out=found.left_out | read.left_out)

    if y is not None and given and (unlabelled := int(np.sum(y[read.rows] == ""))):
        if unlabelled < len(read.rows):
            share = f"{unlabelled:,} of {len(read.rows):,}"
            warn(f"{path}: {share} rows {given.lacking} and are not learned from.")
        elif in_folders:
            y = None
        else:
            raise ValueError(f"No row of {path} has a label.")
    table = replace(table, matrix=None)  # X may be a copy of it
    return Dataset(
        **vars(read),
        labels=y,
        label_name=label_name,
        id_name=id,
        sheet=table,
        groups=groups,
        splits=splits,
        split_name=split_name,
        given=given,
        label_columns=label_columns,
    )
