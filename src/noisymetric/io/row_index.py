"""The one way in which a cell of any file finds a row of a table."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import distinct_text, is_number, parse_number, quote
from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.io.sheet import INDEX_NAMES, Sheet


def rows_by_id(ids: Iterable[str]) -> dict[str, list[int]]:
    """The rows that each id may mean. A spreadsheet turns 007 into 7, so 7 means the rows of 07 and
    007, unless a row has just that id."""
    exact: dict[str, list[int]] = {}
    short: dict[str, list[int]] = {}
    for row, name in enumerate(ids):
        exact.setdefault(name, []).append(row)
        if name.startswith("0") and name.isdecimal():
            short.setdefault(name.lstrip("0") or "0", []).append(row)
    return short | exact


def unique_ids(sheet: Sheet, name: str) -> dict[str, int]:
    """The position of each id. An id that is empty or repeats is an error."""
    positions: dict[str, int] = {}
    for row, value in enumerate(sheet.text(name)):
        if not value:
            raise ValueError(f"{sheet.place(row, name)}: the id is empty.")
        if positions.setdefault(value, row) != row:
            raise ValueError(
                f"{sheet.place(row, name)}: the id {value!r} is also that of "
                f"{sheet.row_name(positions[value])}. Ids must differ to match another file."
            )
    return positions


def check_length(table: Sheet, other: Sheet) -> None:
    """For two files that only their order ties together."""
    if other.n_rows != table.n_rows:
        raise ValueError(
            f"{other.path} has {other.n_rows:,} rows, but {table.path} has {table.n_rows:,}. Give "
            "it one for each, or give both files a column of ids and name it with --id."
        )


def _saved_index(sheet: Sheet) -> list[str]:
    """The index without a name that pandas saved with the rows, if it did."""
    return next((sheet.text(name) for name in INDEX_NAMES if name in sheet.columns), [])


def warn_if_shuffled(table: Sheet, other: Sheet) -> None:
    """For two files that only their order ties together. It may be right: both may have been
    shuffled alike, and only one saved with its index."""
    if other.path == table.path or not (index := _saved_index(other)):
        return
    if set(expected := _saved_index(table)) != set(index):
        expected = sorted(index, key=int) if all(map(str.isdecimal, index)) else index
    if index != expected:
        warn(
            f"The rows of {other.path} and {table.path} are matched in their order, but an index "
            "says that one was shuffled or sorted. If only one was, sort it back, or give both a "
            "column of ids and name it with --id."
        )


@dataclass(frozen=True)
class RowIndex:
    """The rows of a table, by their ids or, without ``id_name``, by their positions from 0."""

    table: Sheet
    id_name: str | None
    side: int | None = None
    """Of two files: the one that a bare id is in. Without it, either."""

    @cached_property
    def ends(self) -> tuple["RowIndex", "RowIndex"]:
        """For the two columns of a file of pairs. Where two files share ids, the first column is of
        the left one, and the second of the right."""
        sides = self.table.sides
        if not sides or (sides[0].ids and set(sides[0]._by_id).isdisjoint(sides[1]._by_id)):
            return self, self
        return replace(self, side=0), replace(self, side=1)

    @property
    def names(self) -> NDArray[Any]:
        return np.array(self.ids, object) if self.id_name else np.arange(self.table.n_rows)

    @cached_property
    def ids(self) -> list[str]:
        return self.table.text(self.id_name) if self.id_name else []

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        return rows_by_id(self.ids)

    def candidates(self, cell: str) -> list[int]:
        """Every row that ``cell`` may name."""
        if (sides := self.table.sides) and cell not in self._by_id:
            asked = (0, 1) if self.side is None else (self.side,)
            return [r + k * sides[0].table.n_rows for k in asked for r in sides[k].candidates(cell)]
        if self.id_name:
            return self._by_id.get(cell, []) if cell else []
        value = parse_number(cell, "point") if is_number(cell) else -1.0
        return [int(value)] if 0 <= value < self.table.n_rows and value.is_integer() else []

    def _refuse_doubt(self, sheet: Sheet, row: int, name: str, cell: str) -> None:
        if len(ids := sorted({self.ids[at] for at in self.candidates(cell)})) > 1:
            raise ValueError(
                f"{sheet.place(row, name)}: {cell!r} could be any of the ids {quote(ids)} in "
                f"{self.table.path}. Write it with its leading zeros."
            )

    def find(self, sheet: Sheet, name: str) -> Ints:
        """The row that each cell of a column names, or −1. The table's ids must all differ."""
        if self.id_name:
            unique_ids(self.table, self.id_name)
        texts, codes = distinct_text(sheet.columns[name]())
        found = [*map(self.candidates, texts)]
        for at in (at for at, rows in enumerate(found) if len(rows) > 1):
            self._refuse_doubt(sheet, int(np.argmax(codes == at)), name, texts[at])
        return np.array([rows[0] if rows else -1 for rows in found])[codes]

    def unknown(self, what: str) -> str:
        """Why a cell of the file of ``what`` names no row."""
        if sides := self.table.sides:
            asked = sides if self.side is None else [sides[self.side]]
            return ", and ".join(dict.fromkeys(side.unknown(what) for side in asked))
        if self.id_name:
            return f"is not in the column {self.id_name!r} of {self.table.path}"
        return (
            f"is not a row position from 0 to {self.table.n_rows - 1}. If the {what} hold ids, "
            "name their column in the table with --id"
        )

    def require(self, sheet: Sheet, name: str, what: str, drop: bool) -> Ints:
        """`find`, where only an empty cell may name no row, and only if it is to ``drop``."""
        rows = self.find(sheet, name)
        sheet.refuse_cells(name, rows < 0, self.unknown(what), drop)
        return rows

    def require_pairs(self, sheet: Sheet, names: Iterable[str], drop: bool) -> Ints:
        each = zip(self.ends, names, strict=True)
        return np.column_stack([end.require(sheet, name, "pairs", drop) for end, name in each])

    def rows_in(self, other: Sheet) -> Ints:
        """Each row's place in a file that has a row for each, or −1: by id if both have that
        column, and otherwise by order."""
        if not (name := self.id_name and other.match(self.id_name)):
            check_length(self.table, other)
            warn_if_shuffled(self.table, other)
            return np.arange(other.n_rows)
        places = unique_ids(other, name)
        found, padded = np.array([places.get(own, -1) for own in self.ids]), []
        for cell, place in places.items() if found.min() < 0 else ():
            if rows := [row for row in self.candidates(cell) if found[row] < 0]:
                self._refuse_doubt(other, place, name, cell)
                found[rows] = place
                padded.append(cell)
        if padded:
            warn(f"{other.path}: took {quote(padded, 3)} as ids that have lost leading zeros.")
        return found
