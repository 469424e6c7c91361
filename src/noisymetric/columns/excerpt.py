"""The few cells of each row that a person needs in order to judge its label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from noisymetric.columns.cells import Cells, cell_text
from noisymetric.columns.frames import Table
from noisymetric.columns.informative import most_informative
from noisymetric.columns.kinds import PICTURE, TEXT, VECTOR, numbered_runs
from noisymetric.core.arrays import Ints

SHOWN_COLUMNS, SHOWN_TEXTS, SHOWN_CHARACTERS = 5, 2, 1000
SHOWN_FIELDS = 12


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def simple_columns(table: Table, kinds: Mapping[str, str]) -> Table:
    """The columns that hold one value a row: no texts, pictures or entries of a vector."""
    entries = {name for run in numbered_runs(table.columns) for name in run}
    names = [n for n in table.columns if n in kinds and n not in entries]
    return Table({n: table.columns[n] for n in names if kinds[n] not in (TEXT, PICTURE, VECTOR)})


def readable(kinds: Mapping[str, str]) -> list[str]:
    """The columns whose cells a person can read."""
    return [name for name, kind in kinds.items() if kind not in (PICTURE, VECTOR)]


@dataclass(frozen=True)
class Fields:
    """Whole rows. A cell becomes text only when it is asked for."""

    columns: Mapping[str, Cells]
    rows: Ints
    """The place in the columns of each row of ``X``."""

    def of(self, row: int) -> list[str]:
        at = int(self.rows[row])
        cells = (column[at] for column in self.columns.values())
        # NumPy spells a narrow float with no more digits than it has.
        return [cell_text(float(str(c)) if isinstance(c, np.floating) else c) for c in cells]


@dataclass(frozen=True)
class Excerpt:
    """Texts first, then the columns that say most about the classes."""

    columns: dict[str, Cells]
    texts: list[str]

    @classmethod
    def of(cls, table: Table, kinds: Mapping[str, str], codes: Ints | None) -> Self:
        """``codes`` holds a class for each row. Without it, rows are to be compared field by field,
        so more are shown."""
        texts = [name for name in table.columns if kinds.get(name) == TEXT]
        texts = texts[: SHOWN_FIELDS // 2 if codes is None else SHOWN_TEXTS]
        simple = simple_columns(table, kinds)
        if codes is None:
            others = list(simple.columns)[: SHOWN_FIELDS - len(texts)]
        else:
            others = most_informative(simple, codes, SHOWN_COLUMNS - len(texts))
        return cls({name: table.columns[name] for name in texts + others}, texts)

    def cell(self, row: int, name: str) -> str:
        return clipped(cell_text(self.columns[name][row]), SHOWN_CHARACTERS)

    def line(self, row: int, length: int = SHOWN_CHARACTERS) -> str:
        """The row on one line, with each text cut to ``length``."""
        cells = {
            name: clipped(" ".join(self.cell(row, name).split()), length) for name in self.columns
        }
        parts = (
            cell if name in self.texts else f"{name}: {cell or '–'}" for name, cell in cells.items()
        )
        return " · ".join(filter(None, parts))
