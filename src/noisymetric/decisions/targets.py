"""The file that holds the labels or marks, opened without its features."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from noisymetric.columns.cells import cell_text, fold, is_number, quote
from noisymetric.core.warn import warn
from noisymetric.decisions.file import CHANGE, PAIR, REMOVE, Decision, Decisions, id_heading
from noisymetric.decisions.matching import Cases
from noisymetric.io.formats import format_of
from noisymetric.io.formats.arrays import ARRAYS
from noisymetric.io.formats.format import Edits
from noisymetric.io.formats.pictures import LABEL, PATH
from noisymetric.io.labels import open_label_file, read_labels
from noisymetric.io.links import open_links, read_links
from noisymetric.io.pairs import choose_columns, is_pair, mark_word
from noisymetric.io.row_index import RowIndex, check_length
from noisymetric.io.sheet import Sheet, unnamed


def label_cases(source: Sheet, id_name: str | None, labels: object) -> Cases:
    given, rows = np.array(labels, object), np.arange(source.n_rows)
    name = source.path.name + (f" [{source.name}]" if source.name else "")
    if id_name is None:
        return Cases(name, (), (), given, rows)
    ids = np.array(source.text(id_name), object)
    return Cases(name, (id_heading(id_name),), (ids,), given, rows)


def find_id(sheet: Sheet, id: str | None, decisions: Decisions) -> str | None:
    """The ids: as named, as a folder or an archive has them, or as the decisions head them."""
    if id is not None:
        return sheet.find(id, "--id")
    if sheet.files is not None:
        return PATH
    if len(decisions.headings) == 1:
        return sheet.match(decisions.headings[0])
    return sheet.match("id") if format_of(sheet.path) is ARRAYS else None


@dataclass(frozen=True)
class Target:
    sheet: Sheet
    column: str
    cases: Cases
    """One for each row of ``sheet``."""
    by_order: bool = False
    """Whether only its order ties it to the features, so that it cannot lose a row."""

    def _usual_rows(self) -> dict[str, int]:
        """For each label, a row that has it in its commonest spelling."""
        cells = [
            c if isinstance(c, str) else cell_text(c) for c in self.sheet.columns[self.column]()
        ]
        first = {cell: row for row, cell in reversed(list(enumerate(cells)))}
        rarest_first = (first[cell] for cell, _ in reversed(Counter(cells).most_common()))
        return {self.cases.given[row]: row for row in rarest_first}

    def edits(self, decided: Mapping[int, Decision]) -> Edits:
        removed = sorted(row for row, one in decided.items() if one.action == REMOVE)
        if removed and self.by_order:
            raise ValueError(
                f"{decided[removed[0]].place}: no row can be removed from {self.sheet.path}, which "
                "has no ids: its labels would no longer line up with the features."
            )
        labels = {row: one.corrected for row, one in decided.items() if one.action == CHANGE}
        usual, used = self._usual_rows(), set(labels.values())
        if new := sorted(used - usual.keys()):
            warn(f"The decisions add a class that no row has: {quote(new)}.")
        return Edits(self.column, labels, {name: usual[name] for name in used & {*usual}}, removed)


def label_target(
    table: Sheet, id: str | None, label: str | None, decisions: Decisions, keep_case: bool
) -> Target:
    if label is None and table.files is None:
        raise ValueError("Say which column holds the labels: --label COLUMN.")
    column = table.find(label or LABEL, "--label")
    id = find_id(table, id, decisions)
    return Target(table, column, label_cases(table, id, read_labels(table, column, keep_case)))


def label_file_target(
    table: Sheet,
    id: str | None,
    path: Path,
    label: str | None,
    encoding: str,
    decisions: Decisions,
    keep_case: bool,
) -> Target:
    other, column = open_label_file(path, label, table.n_rows, encoding)
    labels, source = read_labels(other, column, keep_case), label_cases(table, None, ()).source
    id = id or find_id(table, None, decisions) or find_id(other, None, decisions)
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


def _pair_target(sheet: Sheet, first: str, second: str, mark: str, by_id: bool) -> Target:
    def name(cell: str) -> str:
        return cell if by_id else cell.removesuffix(".0")

    ends = tuple(np.array([*map(name, sheet.text(end))], object) for end in (first, second))
    given = np.array([mark_word(cell) or cell for cell in sheet.text(mark)], object)
    return Target(sheet, mark, Cases(sheet.path.name, PAIR, ends, given, np.arange(sheet.n_rows)))


def pair_target(
    table: Sheet,
    id: str | None,
    path: Path,
    encoding: str,
    annotator: str | None,
    label: str | None,
) -> Target:
    """The file of pairs, read just as the audit reads it."""
    by_id = id is not None or table.files is not None
    index = RowIndex(table, find_id(table, id, Decisions((), [])))
    sheet, index = open_links(path, index, by_id, encoding, is_pair)
    columns = choose_columns(sheet, index.candidates, annotator, label)
    if index.id_name is None:
        return _pair_target(sheet, *columns, by_id=False)
    target, ids = _pair_target(sheet, *columns, by_id=True), np.array(index.ids, object)
    # Decisions name rows as the table does, even where the file of pairs has lost zeros.
    for names, end in zip(target.cases.names, columns, strict=False):
        rows = index.find(sheet, end)
        names[rows >= 0] = ids[rows[rows >= 0]]
    return target


def pair_columns_target(sheet: Sheet, decisions: Decisions) -> Target:
    """Pairs without their table: the ends are the columns that hold the decisions' names."""
    wanted = [{one.names[side] for one in decisions.entries} for side in (0, 1)]
    columns = {name: set(sheet.text(name)) for name in sheet.columns}
    # Positions that went through a float are written 43.0.
    if by_position := all(name.isdecimal() for side in wanted for name in side):
        columns = {n: cells | {c.removesuffix(".0") for c in cells} for n, cells in columns.items()}
    ends = [n for n in columns if not all(mark_word(c) or not c for c in columns[n])]
    ends = [n for n in ends if n != unnamed(0) and any(names <= columns[n] for names in wanted)]
    known = set[str]().union(*wanted, *(columns[name] for name in ends))
    chosen = choose_columns(sheet, known.__contains__)
    return _pair_target(sheet, *chosen, by_id=not by_position)


def lone_pair_target(path: Path, encoding: str, decisions: Decisions) -> Target:
    known = {name for one in decisions.entries for name in one.names}

    def is_data(row: list[str]) -> bool:
        marks = [fold(cell) for cell in row if mark_word(cell)]
        may_be_header = marks[-1:] in (["same"], ["match"])
        return is_pair(row, lambda cell: not may_be_header or cell in known or is_number(cell))

    return pair_columns_target(read_links(path, encoding, is_data), decisions)
