"""One file or two, read as records, whose fields a matcher compares as they are."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import fold
from noisymetric.columns.frames import Table
from noisymetric.columns.kinds import BOOLEAN, CATEGORY, ROW_ID, TEXT, holds_codes
from noisymetric.core.arrays import Ints
from noisymetric.io.encoding import read_as_known
from noisymetric.io.features import column_kind, expand_names
from noisymetric.io.formats import read_sheet
from noisymetric.io.row_index import RowIndex
from noisymetric.io.sheet import SIDES, Sheet
from noisymetric.io.two_files import read_two_files
from noisymetric.options import RecordOptions


@dataclass(frozen=True)
class RecordFiles:
    sheet: Sheet
    id_name: str | None
    source_name: str | None
    duplicates_in: list[str]
    """As `sources` spells them."""
    unpaired: Sequence[str] = ()
    """The columns that only one of two files has."""

    @classmethod
    def read(cls, path: Path, options: RecordOptions) -> Self:
        named = [word for given in options.duplicates_in for word in given.split(",")]
        sheet = read_sheet(path, options.encoding, options.sheet, options.features)
        if options.other is None:
            if options.columns:
                raise ValueError("--columns pairs the columns of two files, and there is only one.")
            source = options.source and sheet.find(options.source, "--source")
            present = {*map(fold, sheet.text(source))} if source and named else set()
            whole = {*map(fold, options.duplicates_in)} <= present
            repeating = [*map(fold, options.duplicates_in if whole else named)]
            return cls(sheet, options.id and sheet.find(options.id, "--id"), source, repeating)
        if options.source is not None:
            raise ValueError("Two files are two sources already. Leave out --source.")
        other = read_sheet(options.other, options.encoding, options.sheet, options.features)
        both, paths = read_two_files(sheet, other, options), (path, options.other)
        words = {str(one): [side] for side, one in zip(SIDES, paths, strict=True)}
        words |= {side: [side] for side in SIDES} | {"both": [*SIDES]}
        if unknown := [word for word in named if str(Path(word)) not in words]:
            raise ValueError(f"--duplicates-in takes left, right or both; got {unknown[0]!r}.")
        repeating = [side for word in named for side in words[str(Path(word))]]
        return cls(both, both.id_name, both.source_name, repeating, both.unpaired)

    @property
    def index(self) -> RowIndex:
        return RowIndex(self.sheet, self.id_name)

    def ids(self, rows: Ints) -> NDArray[Any] | None:
        """As each file has them."""
        sides = self.sheet.sides or [self.index]
        return np.concatenate([side.names for side in sides])[rows] if sides[0].id_name else None

    def wanted(self, options: RecordOptions) -> list[str]:
        """The columns that the options leave to compare."""
        unused = {*expand_names(self.sheet, options.ignore, "--ignore")}
        unused |= {self.source_name or "", *self.unpaired}
        names = expand_names(self.sheet, options.features, "--features") or self.sheet.columns
        return [name for name in names if name not in unused]

    def sources(self, rows: Ints) -> NDArray[Any] | None:
        if self.source_name is None:
            return None
        cells = np.array([*map(fold, self.sheet.text(self.source_name))], object)[rows]
        if (empty := cells == "").any():
            place = self.sheet.place(int(rows[empty.argmax()]), self.source_name)
            raise ValueError(f"{place}: the record has no source.")
        return cells


def record_kinds(
    sheet: Sheet, names: Sequence[str], chosen: Mapping[str, str], sure: bool
) -> dict[str, str]:
    """The columns among ``names`` that are text. Codes such as part numbers are no features, but
    they do tell records apart, so they are among them if any real text is, or if these are ``sure``
    to be records."""
    kinds = {name: chosen.get(name) or column_kind(sheet, name) for name in names}
    codes = [n for n in names if kinds[n] == ROW_ID and holds_codes(n, sheet.columns[n]())]
    texts = [name for name in names if kinds[name] == TEXT]
    return dict.fromkeys(texts + codes if texts or sure else [], TEXT)


def read_records(
    sheet: Sheet, kinds: Mapping[str, str], coded: Collection[str], options: RecordOptions
) -> tuple[Table, Ints]:
    """Those of the columns ``kinds`` that the sheet has, and the rows that are kept."""
    known_as = {name: own for own in kinds if (name := sheet.match(own))}
    if not known_as:
        sheet.find(next(iter(kinds)), "the model")
    # Yes and no stay words, so that a third answer reaches the model.
    words = {name for name, own in known_as.items() if kinds[own] == BOOLEAN or own in coded}
    as_read = {name: CATEGORY if name in words else kinds[own] for name, own in known_as.items()}
    return read_as_known(sheet, as_read, known_as, options.missing, options.decimal)
