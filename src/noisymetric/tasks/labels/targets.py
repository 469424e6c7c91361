"""The column or file of labels that decisions correct."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from noisymetric.columns.cells import fold
from noisymetric.decisions.cases import Cases
from noisymetric.decisions.file import Decisions, id_heading
from noisymetric.decisions.fingerprints import Fingerprints
from noisymetric.decisions.hashing import parts_of
from noisymetric.decisions.targets import Target, find_id
from noisymetric.io.formats.pictures import LABEL
from noisymetric.io.labels import open_label_file, read_labels
from noisymetric.io.row_index import RowIndex, check_length
from noisymetric.io.sheet import Sheet
from noisymetric.options import Options


def row_fingerprints(
    table: Sheet, skip: Collection[str | None], id: str | None, labels: Any
) -> Fingerprints:
    return Fingerprints(partial(parts_of, table, skip, id), table.n_rows, labels)


def label_cases(source: Sheet, id_name: str | None, labels: object) -> Cases:
    given, rows = np.array(labels, object), np.arange(source.n_rows)
    first = [*map(fold, given[:50])]
    skip = [n for n in source.columns if [*map(fold, source.text(n)[:50])] == first]
    prints = row_fingerprints(source, skip, id_name, given)
    name = source.path.name + (f" [{source.name}]" if source.name else "")
    if id_name is None:
        return Cases(name, (), (), given, rows, prints)
    ids = np.array(source.text(id_name), object)
    return Cases(name, (id_heading(id_name),), (ids,), given, rows, prints)


def label_target(table: Sheet, options: Options, decisions: Decisions) -> Target:
    label = options.label
    if label is None and table.files is None:
        raise ValueError("Say which column holds the labels: --label COLUMN.")
    column = table.find(label or LABEL, "--label")
    id = find_id(table, options.id, decisions)
    return Target(
        table, column, label_cases(table, id, read_labels(table, column, options.keep_case))
    )


def label_file_target(table: Sheet, path: Path, options: Options, decisions: Decisions) -> Target:
    other, column = open_label_file(path, options.label, table.n_rows, options.encoding)
    labels, source = (
        read_labels(other, column, options.keep_case),
        label_cases(table, None, ()).source,
    )
    id = options.id or find_id(table, None, decisions) or find_id(other, None, decisions)
    if id is not None and other.match(id):
        cases = replace(label_cases(other, other.match(id), labels), source=source)
        if (own := table.match(id)) is None:
            return Target(other, column, cases, by_order=True)
        # Decisions name rows as the table does, even where the file of labels has lost zeros.
        index = RowIndex(table, own)
        rows = index.rows_in(other)
        cases.names[0][rows[rows >= 0]] = np.array(index.ids, object)[rows >= 0]
        if decisions.entries and not decisions.headings and index.ids != cases.names[0].tolist():
            raise ValueError(
                f"The decisions name rows by position, but {path} has them in another order than "
                f"{table.path}. Leave out --id if the audit did."
            )
        return Target(other, column, cases)
    check_length(table, other)
    return Target(other, column, label_cases(table, id and table.find(id, "--id"), labels), True)
