"""The file that holds the labels or marks, opened without its features."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from noisymetric.columns.cells import cell_text, fold, is_number, quote
from noisymetric.decisions.file import KEEP, PAIR, REMOVE, Decision, Decisions, id_heading
from noisymetric.decisions.matching import Cases
from noisymetric.decisions.patch.edits import Change, Edits
from noisymetric.io.embeddings import ARRAYS
from noisymetric.io.folders import LABEL, PATH
from noisymetric.io.labels import open_label_file, read_labels
from noisymetric.io.layout import unnamed
from noisymetric.io.pairs import choose_columns, mark_word, open_pairs, open_pairs_of, row_finder
from noisymetric.io.sheet import Sheet, notify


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
    return sheet.match("id") if sheet.path.suffix.lower() in ARRAYS else None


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
        removed = [one for one in decided.values() if one.action == REMOVE]
        if removed and self.by_order:
            raise ValueError(
                f"{removed[0].place}: no row can be removed from {self.sheet.path}, which has no "
                "ids: its labels would no longer line up with the features."
            )
        usual = self._usual_rows()
        if new := sorted({one.corrected for one in decided.values()} - {"", *usual}):
            notify(f"The decisions add a class that no row has: {quote(new)}.")
        return {
            row: None if one.action == REMOVE else Change(one.corrected, usual.get(one.corrected))
            for row, one in decided.items()
            if one.action != KEEP
        }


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
        cases = label_cases(other, other.match(id), labels)
        own = table.match(id)
        by_position = decisions.entries and not decisions.headings
        if own and by_position and table.text(own) != cases.names[0].tolist():
            raise ValueError(
                f"The decisions name rows by position, but {path} has them in another order than "
                f"{table.path}. Leave out --id if the audit did."
            )
        return Target(other, column, replace(cases, source=source), by_order=not own)
    if other.n_rows != table.n_rows:
        raise ValueError(f"{path} has {other.n_rows:,} labels for {table.n_rows:,} rows.")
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
    sheet, id = open_pairs_of(path, table, find_id(table, id, Decisions((), [])), by_id, encoding)
    find = row_finder(table, id)
    return _pair_target(sheet, *choose_columns(sheet, find, annotator, label), by_id=id is not None)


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
    chosen = choose_columns(sheet, lambda cell: 0 if cell in known else -1)
    return _pair_target(sheet, *chosen, by_id=not by_position)


def lone_pair_target(path: Path, encoding: str, decisions: Decisions) -> Target:
    known = {name for one in decisions.entries for name in one.names}

    def is_pair(cells: list[str]) -> bool:
        heading = fold(cells[2]) in ("same", "match")
        return not heading or any(cell in known or is_number(cell) for cell in cells[:2])

    return pair_columns_target(open_pairs(path, encoding, is_pair), decisions)
