"""Two files of records, read as one table."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from noisymetric.columns.cells import Cells, as_numbers, is_number, quote
from noisymetric.columns.kinds import holds_vectors, most
from noisymetric.datasets.listing import Stored
from noisymetric.io.features import decimal_mark
from noisymetric.io.row_index import RowIndex
from noisymetric.io.sheet import SIDES, Sheet, joined_cells
from noisymetric.io.write import free_heading
from noisymetric.options import RecordOptions


@dataclass(frozen=True, kw_only=True)
class TwoFiles(Sheet):
    """The left file's rows, and then the right's. A record is called ``left:ID`` or ``right:ID``,
    so the files may have the same ids."""

    own_names: Sequence[dict[str, str]]
    """For each file, what it calls the columns that it has."""
    id_name: str
    source_name: str

    @property
    def unpaired(self) -> list[str]:
        left, right = self.own_names
        return [name for name in self.columns if (name in left) != (name in right)]

    @property
    def title(self) -> str:
        return " and ".join(side.table.path.name for side in self.sides)

    def match(self, name: str) -> str | None:
        """A paired column answers to the right file's name too."""
        own = self.sides[1].table.match(name)
        paired = (shared for shared, right in self.own_names[1].items() if right == own)
        return super().match(name) or next(paired, None)

    def _locate(self, row: int) -> tuple[int, int]:
        first = self.sides[0].table.n_rows
        return (0, row) if row < first else (1, row - first)

    def row_name(self, row: int) -> str:
        at, own = self._locate(row)
        table = self.sides[at].table
        return table.row_name(own) + f" of {table.path}" * at

    def place(self, row: int, name: str) -> str:
        at, own = self._locate(row)
        return self.sides[at].table.place(own, self.own_names[at].get(name, name))

    def as_typed(self, name: str) -> Cells:
        if name in (self.id_name, self.source_name):
            return self.columns[name]()
        each = zip(self.sides, self.own_names, strict=True)
        return joined_cells([_cells(side.table, own.get(name), None) for side, own in each])

    def has_file(self, name: str) -> bool:
        return any(side.table.has_file(name) for side in self.sides)

    def pictures(self, name: str) -> list[Stored | None]:
        each = zip((side.table for side in self.sides), self.own_names, strict=True)
        return [
            *chain(
                *(t.pictures(own[name]) if name in own else [None] * t.n_rows for t, own in each)
            )
        ]


def _cells(sheet: Sheet, name: str | None, decimal: str | None) -> Cells:
    """With a ``decimal`` mark, numbers become values, as the other file may use another."""
    if name is None:
        return [""] * sheet.n_rows
    cells = sheet.columns[name]()
    if decimal is None:
        return cells
    values = as_numbers(cells).read(decimal)
    return np.where(np.isfinite(values), values.astype(object), np.array(cells, object))


def _decimal_marks(sheet: Sheet, names: Collection[str], decimal: str | None) -> dict[str, str]:
    """Of the columns of numbers that would not be read right with a decimal point."""
    written = (name for name in names if not holds_vectors(sheet.columns[name]()))
    numeric = (name for name in written if most(is_number, [*filter(None, sheet.text(name))]))
    columns = {name: as_numbers(sheet.columns[name]()) for name in numeric}
    mark = decimal or decimal_mark(sheet, columns)
    unclear = (n for n, c in columns.items() if c.evident == "comma" or c.ambiguous_row is not None)
    return dict.fromkeys(unclear, mark)


def _pair_columns(left: Sheet, right: Sheet, given: Sequence[str]) -> list[dict[str, str]]:
    """A pair of columns has the left one's name."""
    paired: dict[str, str] = {}
    for entry in (
        one for text in given for one in (text.split(",") if text.count("=") > 1 else [text])
    ):
        one, sign, other = entry.partition("=")
        if not sign:
            raise ValueError(f"--columns takes LEFT=RIGHT, as in name=title; got {entry!r}.")
        one, other = left.find(one.strip(), "--columns"), right.find(other.strip(), "--columns")
        if one in paired or other in paired.values():
            raise ValueError(f"--columns pairs {one if one in paired else other!r} twice.")
        paired[one] = other
    for name in left.columns:
        if name not in paired and (found := right.match(name)) and found not in paired.values():
            paired[name] = found
    names = [{name: name for name in left.columns}, paired.copy()]
    for name in (name for name in right.columns if name not in paired.values()):
        names[1][free_heading(name, [*names[0], *names[1]])] = name
    return names


def _ids(left: Sheet, right: Sheet, names: list[dict[str, str]], id: str | None) -> str | None:
    """The shared name of the columns of ids. ``id`` may be either file's."""
    if id is None:
        return None
    for sheet, own in zip((left, right), names, strict=True):
        for name in (name for name in own if own[name] == sheet.match(id)):
            if name in names[0] and name in names[1]:
                return name
    if not right.match(id):
        left.find(id, "--id")
    lacking = right if left.match(id) else left
    raise ValueError(
        f"{lacking.path} has no column {id!r}, which --id names. If its ids are among "
        f"{quote(lacking.columns)}, pair the two with --columns LEFT=RIGHT."
    )


def read_two_files(left: Sheet, right: Sheet, options: RecordOptions) -> TwoFiles:
    sheets = left, right
    if unnamed := [str(one.path) for one in sheets if one.matrix is not None]:
        raise ValueError(f"A matcher compares named columns, which {unnamed[0]} lacks.")
    names = _pair_columns(left, right, options.columns)
    id, every = _ids(left, right, names, options.id), [*(names[0] | names[1])]
    sides = [RowIndex(one, id and own[id]) for one, own in zip(sheets, names, strict=True)]
    shared = [name for name in names[0] if name in names[1] and name != id]
    marks = [
        _decimal_marks(one, [own[name] for name in shared], options.decimal)
        for one, own in zip(sheets, names, strict=True)
    ]

    def column(name: str) -> Cells:
        each = zip(sheets, names, marks, strict=True)
        return joined_cells(
            [_cells(s, own.get(name), m.get(own.get(name, ""))) for s, own, m in each]
        )

    labels = [f"{word}:{n}" for word, side in zip(SIDES, sides, strict=True) for n in side.names]
    id_name, source_name = id or free_heading("record", every), free_heading("file", every)
    sources = [word for word, one in zip(SIDES, sheets, strict=True) for _ in range(one.n_rows)]
    return TwoFiles(
        left.path,
        {name: partial(column, name) for name in every}
        | {id_name: labels.copy, source_name: sources.copy},
        len(labels),
        short_rows=left.short_rows | {left.n_rows + r: n for r, n in right.short_rows.items()},
        vectors={**right.vectors, **left.vectors},
        index=[*left.index, *right.index],
        sides=sides,
        own_names=names,
        id_name=id_name,
        source_name=source_name,
    )
