"""A file of pairs marked same or different."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import (
    cell_text,
    distinct_text,
    is_number,
    parse_number,
    quote,
    without_zeros,
)
from noisymetric.core.arrays import Bools, Ints
from noisymetric.io.dataset import Dataset
from noisymetric.io.embeddings import load_array
from noisymetric.io.formats import read_sheet
from noisymetric.io.labels import index_ids, read_annotators
from noisymetric.io.layout import unnamed
from noisymetric.io.sheet import Sheet, notify

_log = logging.getLogger(__name__)
_MARKS = {
    **dict.fromkeys(["1", "+1", "1.0", "1,0", "yes", "true", "same", "match"], 1),
    **dict.fromkeys(["0", "0.0", "0,0", "no", "false", "different", "no match", "non-match"], 0),
    **dict.fromkeys(["-1", "−1", "-1.0", "-1,0"], -1),
}
_NO_MARK = 2


@dataclass(frozen=True)
class MarkedPairs:
    """The pairs of a file that can be used."""

    pairs: Ints
    """Positions in the data set's ``X``."""
    similar: Bools
    rows: Ints
    """The position of each pair in its file, from 0."""
    source: str
    """The name of that file."""
    lines: Ints | None
    """The number that a spreadsheet shows beside each pair."""
    by_id: bool
    annotators: NDArray[Any] | None = None

    def __getitem__(self, at: Ints) -> "MarkedPairs":
        lines = None if self.lines is None else self.lines[at]
        parts = self.pairs[at], self.similar[at], self.rows[at]
        annotators = None if self.annotators is None else self.annotators[at]
        return MarkedPairs(*parts, self.source, lines, self.by_id, annotators)


def mark_word(cell: str) -> str | None:
    """The mark as "same" or "different", if it is one."""
    mark = _MARKS.get(cell.casefold())
    return None if mark is None else "same" if mark == 1 else "different"


def row_finder(table: Sheet, id_name: str | None) -> Callable[[str], int]:
    """A function from a cell to a position in the table's file, or to −1."""
    if id_name is not None:
        positions = index_ids(table, id_name)
        positions |= {short: positions[full] for short, full in without_zeros(positions).items()}
        return lambda cell: positions.get(cell, -1)

    def position(cell: str) -> int:
        value = parse_number(cell, "point") if is_number(cell) else -1.0
        return int(value) if 0 <= value < table.n_rows and value.is_integer() else -1

    return position


def unknown_row(table: Sheet, id_name: str | None, what: str) -> str:
    """Why `row_finder` found no row for a cell of the file of ``what``."""
    if id_name is not None:
        return f"is not in the column {id_name!r} of {table.path}"
    return (
        f"is not a row position from 0 to {table.n_rows - 1}. If the {what} hold ids, name their "
        "column in the table with --id"
    )


def _decode(
    sheet: Sheet, name: str, parse: Callable[[str], int], bad: int, problem: str, drop: bool
) -> Ints:
    """A cell that ``parse`` finds ``bad`` is an error, unless it is empty and is to ``drop``."""
    texts, codes = distinct_text(sheet.columns[name]())
    values = np.array([*map(parse, texts)])
    for at in np.flatnonzero(values == bad).tolist():
        place = sheet.place(int(np.argmax(codes == at)), name)
        if texts[at]:
            raise ValueError(f"{place}: {quote([texts[at]])} {problem}.")
        if not drop:
            raise ValueError(f"{place}: the cell is empty. Mend the file, or pass --missing drop.")
    return np.asarray(values[codes])


def find_rows(
    sheet: Sheet, name: str, table: Sheet, id_name: str | None, what: str, drop: bool
) -> Ints:
    """The position in ``table`` that each cell of a column names; −1 if it is empty."""
    return _decode(
        sheet, name, row_finder(table, id_name), -1, unknown_row(table, id_name, what), drop
    )


def open_pairs(path: Path, encoding: str, names_rows: Callable[[list[str]], bool]) -> Sheet:
    """There is no header if the first row has a mark, and ``names_rows`` accepts its first two
    other cells followed by that mark."""
    if path.suffix.lower() == ".npy":
        array = load_array(path)
        if array.ndim != 2 or array.shape[1] != 3 or not len(array):
            raise ValueError(f"{path} must have the shape (m, 3), but has {array.shape}.")
        columns = {f"column {j + 1}": partial(np.asarray, array[:, j]) for j in range(3)}
        return Sheet(path, dict(columns), len(array))

    def is_pair(row: list[str]) -> bool:
        cells = [cell for cell in row if cell]
        counted = any(cells == [str(j + start) for j in range(len(cells))] for start in (0, 1))
        marks = [j for j, cell in enumerate(cells) if cell.casefold() in _MARKS]
        if len(cells) < 3 or counted or not marks:
            return False
        mark = cells.pop(marks[-1])
        return names_rows([*cells[:2], mark])

    return read_sheet(path, encoding, is_data=is_pair)


def names_rows(table: Sheet, id_name: str | None, by_id: bool) -> Callable[[str], bool]:
    """Whether a cell may name a row: by id or, unless ``by_id``, by position."""
    ids, find = (
        set(table.text(id_name) if id_name else ()),
        row_finder(table, id_name if by_id else None),
    )
    return lambda cell: cell in ids or find(cell) >= 0


def ids_in_use(sheet: Sheet, table: Sheet, id_name: str | None, by_id: bool) -> str | None:
    """An archive's own ids serve without ``by_id``, where they cannot be taken for positions."""
    if by_id or id_name is None:
        return id_name
    ids, position = table.text(id_name), row_finder(table, None)
    distinct = set(ids) - {""}
    first = {cell_text(read()[0]) for read in sheet.columns.values()} & distinct
    if any(position(cell) < 0 for cell in first):
        return id_name
    if len(distinct) == len(ids) and any(ids[position(cell)] != cell for cell in first):
        notify(
            f"{sheet.path}: took the numbers as row positions from 0. If they are the ids in "
            f"{table.path}, pass --id {id_name}."
        )
    return None


def open_pairs_of(
    path: Path, table: Sheet, id_name: str | None, by_id: bool, encoding: str
) -> tuple[Sheet, str | None]:
    """The file, and the column of ``table`` by which it names rows; None for positions."""
    is_name = names_rows(table, id_name, by_id)
    sheet = open_pairs(path, encoding, lambda row: any(map(is_name, row[:2])))
    return sheet, ids_in_use(sheet, table, id_name, by_id)


def choose_columns(
    sheet: Sheet, find: Callable[[str], int], annotator: str | None = None, label: str | None = None
) -> tuple[str, str, str]:
    """The two columns that name rows, and the column of marks, which ``label`` may name."""
    sample = {name: [cell for cell in sheet.text(name)[:1000] if cell] for name in sheet.columns}
    annotator = annotator and sheet.find(annotator, "--annotator")
    names = [name for name in sample if sample[name] and name != annotator]
    if len(names) > 3:
        names = [name for name in names if name not in (unnamed(0), "__index_level_0__")]

    if len(names) >= 3:
        rows = {name: np.mean([find(cell) >= 0 for cell in sample[name]]) for name in names}
        marks = [n for n in names if np.mean([c.casefold() in _MARKS for c in sample[n]]) > 0.5]
        # Marks of 1 and 0 are row positions too; the last such column is then taken.
        mark = min(reversed(marks or names[-1:]), key=lambda name: rows[name] > 0.5)
        mark = mark if label is None else sheet.find(label, "--label")
        ends = [name for name in names if name != mark and (len(names) == 3 or rows[name] > 0.5)]
        if len(ends) > 2 and label is not None:
            ends = [name for name in ends if name not in marks]
        if len(ends) == 2:
            if len(names) > 3:
                notify(f"{sheet.path}: took {quote(ends)} as the pair and {mark!r} as its mark.")
            return ends[0], ends[1], mark
    raise ValueError(
        f"{sheet.path} must have three columns, two that name rows and one with the mark, but "
        f"has {quote(names)}."
    )


def read_pairs(
    path: Path,
    data: Dataset,
    *,
    by_id: bool,
    encoding: str = "utf-8",
    drop: bool = False,
    annotator: str | None = None,
    label: str | None = None,
) -> MarkedPairs:
    """Read pairs of the rows of ``data``, named by id or else by position from 0.

    A pair with an empty cell is an error unless ``drop``.
    """
    _log.info("Reading %s", path.name)
    sheet, id_name = open_pairs_of(path, data.sheet, data.id_name, by_id, encoding)
    by_id = id_name is not None
    first, second, mark = choose_columns(sheet, row_finder(data.sheet, id_name), annotator, label)
    ends = np.column_stack(
        [find_rows(sheet, n, data.sheet, id_name, "pairs", drop) for n in (first, second)]
    )
    problem = "is not a mark. Use 1/0, +1/-1, yes/no, true/false or same/different"
    marks = _decode(
        sheet, mark, lambda c: _MARKS.get(c.casefold(), _NO_MARK), _NO_MARK, problem, drop
    )
    if np.any(marks == 0) and np.any(marks == -1):
        zero, minus = (sheet.row_name(int(np.argmax(marks == value))) for value in (0, -1))
        raise ValueError(
            f"{path}, column {mark!r} mixes 0 in {zero} with -1 in {minus}. Use 1/0 or +1/-1, "
            "and leave out pairs without a mark."
        )

    pairs = data.positions(ends)
    usable = (marks != _NO_MARK) & (pairs >= 0).all(axis=1)
    if not usable.all():
        notify(
            f"{path}: left out {np.sum(~usable):,} of {len(usable):,} pairs, which have an empty "
            "cell or name a dropped row."
        )
    rows, lines = np.flatnonzero(usable), None if sheet.lines is None else sheet.lines[usable]
    who = read_annotators(sheet, sheet.find(annotator, "--annotator"), rows) if annotator else None
    return MarkedPairs(pairs[usable], marks[usable] == 1, rows, path.name, lines, by_id, who)
