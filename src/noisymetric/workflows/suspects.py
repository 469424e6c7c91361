"""An audit as the list that is written: every row or pair of the file, most suspect first."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from noisymetric.audit import Audit
from noisymetric.columns.frames import Table
from noisymetric.columns.kinds import PICTURE, TEXT
from noisymetric.columns.showing import SHOWN_CHARACTERS, Shown, clipped
from noisymetric.decisions.file import COLUMNS
from noisymetric.io.dataset import Dataset
from noisymetric.io.features import column_kind
from noisymetric.io.pairs import MarkedPairs
from noisymetric.io.write import name_rows
from noisymetric.report.evidence import label_evidence
from noisymetric.report.findings import Findings, class_codes, class_names
from noisymetric.supervision.crowd import Crowd
from noisymetric.workflows.decided import Decided

NEIGHBOURS, WITH_NEIGHBOURS = 3, 1000
"""How many neighbours are listed, and for how many of the first suspects."""
_NEIGHBOUR_CHARACTERS = 200
_COLUMNS = ["given", "suggested", "p_wrong", "suspect", "likeliest", "confidence"]


def _label_table(data: Dataset, result: Audit) -> pd.DataFrame:
    """A row that was dropped keeps its label, and gets no verdict."""
    every_row, (heading, names) = range(data.sheet.n_rows), data.row_names()
    table = result.table[_COLUMNS].set_axis(data.rows).reindex(every_row)
    table["given"], table["suspect"] = data.labels, table["suspect"].eq(True)
    if len(result.copies):
        copies = result.copies.set_axis(data.rows[result.copies.index])
        first = names[data.rows[copies["copy_of"]]]
        table["copy_of"] = pd.Series(first, copies.index, object if data.id_name else "Int64")
        table["conflict"] = copies["conflict"].reindex(every_row, fill_value=False)
    if result._crowd is not None:
        table["votes"] = pd.Series(result._crowd.sizes, data.rows).reindex(every_row, fill_value=0)
        table["tally"] = pd.Series(_tallies(result._crowd, class_names(result)), data.rows)
        table["needs_vote"] = result.table["needs_vote"].set_axis(data.rows)
    return name_rows(table, heading, names)


def _tallies(crowd: Crowd, names: list[str]) -> list[str]:
    """Such as "rock (3); pop (1)", for each item."""
    cells, parts = crowd.tally.tocoo(), [list[str]() for _ in range(crowd.n_items)]
    for item, code, count in np.c_[cells.row, cells.col, cells.data][
        np.argsort(-cells.data, kind="stable")
    ].tolist():
        parts[item].append(f"{names[code]} ({count})")
    return ["; ".join(part) for part in parts]


def list_annotators(result: Audit) -> pd.DataFrame:
    """The least accurate first."""
    assert result.annotators is not None
    return result.annotators.sort_values("accuracy", kind="stable").round(4).reset_index()


def _pair_table(data: Dataset, marked: MarkedPairs, result: Audit) -> pd.DataFrame:
    first, second = data.row_names()[1][data.rows[marked.pairs]].T
    columns = {key: result.table[key].to_numpy() for key in _COLUMNS}
    for key in ("given", "suggested", "likeliest"):
        columns[key] = np.where(columns[key], "same", "different")
    if marked.annotators is not None:
        columns["annotator"] = marked.annotators
    return pd.DataFrame({"row": marked.rows, "first": first, "second": second, **columns})


def shown_columns(data: Dataset, result: Audit) -> Shown:
    """Of the features, and of texts that stand beside them, as beside their own embedding."""
    kinds, columns = dict(data.kinds), dict(data.table.columns) if data.table else {}
    for name in data.sheet.columns:
        unused = name not in (*columns, *data.left_out, data.id_name, data.label_name)
        if unused and TEXT not in kinds.values() and column_kind(data.sheet, name) == TEXT:
            kinds[name] = TEXT
            columns[name] = np.array(data.sheet.text(name), object)[data.rows]
    codes = None if result.kind == "pairs" else class_codes(result, result.table["likeliest"])
    chosen = Shown.of(Table(columns), kinds, codes)
    # As the file writes them, and not as they were parsed.
    cells = {name: np.array(data.sheet.text(name), object)[data.rows] for name in chosen.columns}
    return replace(chosen, columns=dict(cells))


def _neighbour_columns(data: Dataset, result: Audit, shown: Shown) -> pd.DataFrame:
    found, (heading, names) = Findings.of(result, data.X), data.row_names()
    suspects = found.most_suspect(WITH_NEIGHBOURS)

    def describe(row: int, label: int) -> str:
        name = f"{heading} {data.rows[row]}" if data.id_name is None else names[data.rows[row]]
        line = shown.line(row, _NEIGHBOUR_CHARACTERS)
        return f"{found.names[label]} ({name})" + (f": {line}" if line else "")

    described = [
        [describe(row, label) for row, label, _ in item["near"][:NEIGHBOURS]]
        for item in label_evidence(found, suspects)
    ]
    frame = pd.DataFrame(described, data.rows[suspects], dtype=object)
    return frame.reindex(columns=range(NEIGHBOURS)).rename(columns=lambda k: f"neighbour_{k + 1}")


def _with_rows(table: pd.DataFrame, data: Dataset, result: Audit, shown: Shown) -> pd.DataFrame:
    """``table`` with what each row holds, and with its neighbours."""
    pictures = [n for n, kind in data.kinds.items() if kind == PICTURE and n != data.id_name]
    if not (shown.columns or PICTURE in data.kinds.values()):
        return table
    neighbours = _neighbour_columns(data, result, shown)
    for name in [*pictures, *shown.columns]:
        heading = name
        while heading.casefold() in map(str.casefold, [*table, *neighbours, *COLUMNS, "reviewed"]):
            heading += "_in_file"
        table[heading] = [clipped(cell, SHOWN_CHARACTERS) for cell in data.sheet.text(name)]
    return table.join(neighbours)


def list_suspects(data: Dataset, decided: Decided, result: Audit, shown: Shown) -> pd.DataFrame:
    """``data`` still has the labels of the rows that were removed."""
    if (marked := decided.marked) is None:
        table = _with_rows(_label_table(data, result), data, result, shown)
    else:
        table = _pair_table(data, marked, result)
        for name, rows in zip(("first_row", "second_row"), marked.pairs.T, strict=True):
            if shown.columns:
                line = cache(partial(shown.line, length=_NEIGHBOUR_CHARACTERS))
                table[name] = list(map(line, rows.tolist()))
    if decided.reviewed is not None:
        rows = data.rows if marked is None else marked.rows
        checked = [*decided.by_row, *rows[pd.notna(decided.reviewed)]]
        table["reviewed"] = np.isin(table.index if marked is None else marked.rows, checked)
    table = table.sort_values(["suspect", "p_wrong"], ascending=False)
    return table.round({"p_wrong": 6, "confidence": 6, "needs_vote": 6})
