"""A table as named columns of cells, whatever file it came from."""

import difflib
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import Cells, as_text, cell_text, fold, is_gap, is_number, quote
from noisymetric.columns.pictures import is_file
from noisymetric.core.arrays import Bools, Ints
from noisymetric.core.warn import warn
from noisymetric.datasets.listing import Member, Stored

if TYPE_CHECKING:
    from noisymetric.io.row_index import RowIndex

MAX_COLUMNS = 100_000
SIDES = ("left", "right")


def unnamed(position: int) -> str:
    """The name of a column that has none, as pandas gives it."""
    return f"Unnamed: {position}"


INDEX_NAMES = (unnamed(0), "__index_level_0__")
"""Of an index without a name, in CSV and in Parquet."""


def _fold_name(name: str) -> str:
    return fold(name.replace("_", " "))


def check_limit(path: Path, count: int, limit: int, what: str) -> None:
    """Refuse a file that is past a limit."""
    if count > limit:
        raise ValueError(
            f"{path} has {count:,} {what}, and the limit is {limit:,}. Save the features as a "
            ".npy file, which is read in place at any size."
        )


@dataclass(frozen=True)
class Sheet:
    """Columns that are read when asked for."""

    path: Path
    columns: dict[str, Callable[[], Cells]]
    n_rows: int
    lines: Ints | None = None
    """The number that a spreadsheet shows beside each row."""
    short_rows: dict[int, str] = field(default_factory=dict)
    """For each row with too few cells, the first column that it lacks."""
    separator: str | None = None
    encoding: str = "utf-8"
    matrix: NDArray[Any] | None = None
    """Features without names, which are not among the ``columns``."""
    main_matrix: Callable[[], NDArray[Any]] | None = None
    """Reads the matrix that tells the rows apart, whichever of an archive's is ``matrix``."""
    files: Mapping[str, Stored] | None = None
    """What it holds, if it is a folder or an archive."""
    name: str | None = None
    """Its name in its workbook."""
    vectors: Mapping[str, list[str]] = field(default_factory=dict)
    """The columns that each column of vectors has become."""
    index: Sequence[str] = ()
    """The columns that the file itself marks as naming the rows."""
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a column that the file stores as numbers, the only classes that it can hold."""
    listed_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The same for a column with a list of classes in each cell."""
    ragged: Mapping[str, Callable[[], Cells]] = field(default_factory=dict)
    """Lists of numbers that differ in length, which make no columns."""
    structs: dict[str, Callable[[], Cells]] = field(default_factory=dict)
    """Whole, as a model of an earlier release reads them. Their members are the columns."""
    parts: Sequence["Sheet"] = ()
    """The tables that it joins, if it is a folder of splits."""
    split: str | None = None
    """The column that says which of those splits each row is from."""
    row_word: str = "row"
    """What ``lines`` count."""
    sides: Sequence["RowIndex"] = ()
    """The two files of records that it joins, if it does."""

    @property
    def title(self) -> str:
        return self.path.name

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(_fold_name(name), []).append(name)
        return names

    def match(self, name: str) -> str | None:
        """The column called ``name``, whatever its case and underscores, if only one fits."""
        if name in self.columns:
            return name
        found = self._by_folded_name.get(_fold_name(name), [])
        return found[0] if len(found) == 1 else None

    def find(self, name: str, asked_by: str) -> str:
        """`match`, or an error with the nearest name."""
        if (found := self.match(name)) is not None:
            return found
        close = difflib.get_close_matches(_fold_name(name), self._by_folded_name, n=1)
        if close:
            hint = f"Did you mean {' or '.join(map(repr, self._by_folded_name[close[0]]))}?"
        else:
            hint = f"It has {quote(self.columns)}." if self.columns else "It has no named columns."
        raise ValueError(f"{self.path} has no column {name!r}, which {asked_by} names. {hint}")

    def as_typed(self, name: str) -> Cells:
        return self.columns[name]()

    def text(self, name: str) -> list[str]:
        return as_text(self.as_typed(name))

    def class_numbers(self, name: str) -> dict[str, int]:
        """What a column stores for each class, unless a class's name could be taken for that."""
        names = [*map(cell_text, self.class_names.get(name, ()))]
        return {} if any(map(is_number, names)) else {one: k for k, one in enumerate(names)}

    def _file(self, name: str) -> Stored:
        """A path leads from the table's folder or, failing that, from the current one."""
        if self.files is not None:
            return self.files.get(name, self.path / name)
        given = Path(name.replace("\\", "/"))
        beside = (self.path if self.parts else self.path.parent) / given
        return given if not is_file(beside) and is_file(given) else beside

    def has_file(self, name: str) -> bool:
        return is_file(str(self._file(name)))

    def pictures(self, name: str) -> list[Stored | None]:
        """The file that each cell of a column names. Names are not recomposed, as text is."""

        def picture(cell: Any) -> Stored | None:
            if isinstance(cell, Member):
                return cell
            return None if is_gap(cell_text(cell)) else self._file(str(cell).strip())

        return [*map(picture, self.columns[name]())]

    def warn_of_ragged(self, unless: Collection[str] = ()) -> None:
        for name in (name for name in self.ragged if name not in unless):
            warn(f"{self.path}: left out {name!r}, whose lists differ in length.")

    def row_name(self, row: int) -> str:
        for part in self.parts:
            if row < part.n_rows:
                return f"{part.path.relative_to(self.path).as_posix()}, {part.row_name(row)}"
            row -= part.n_rows
        if self.lines is None:
            return f"row {row} (counting from 0)"
        return f"{self.row_word} {self.lines[row]}"

    def place(self, row: int, name: str) -> str:
        """File, row and column, for a message."""
        return f"{self.path}, {self.row_name(row)}, column {name!r}"

    def refuse_cells(self, name: str, bad: Bools, problem: str, drop: bool) -> None:
        """Name the first ``bad`` cell of a column, passing over empty ones that are to ``drop``."""
        cells = self.text(name) if bad.any() else []
        for row in np.flatnonzero(bad).tolist():
            if cells[row]:
                raise ValueError(f"{self.place(row, name)}: {quote([cells[row]])} {problem}.")
            if not drop:
                raise ValueError(
                    f"{self.place(row, name)}: the cell is empty. Mend the file, or pass --missing "
                    "drop."
                )


def note_lacking(folder: Path, columns: Mapping[Path, Collection[str]]) -> None:
    """Say which files of one table lack ``columns`` that others have, as after a renaming."""
    names = dict.fromkeys(name for name in chain(*columns.values()) if name not in INDEX_NAMES)
    if short := [file.as_posix() for file, own in columns.items() if names.keys() - own]:
        everywhere = set(names).intersection(*columns.values())
        warn(
            f"{folder}: not every file has {quote([n for n in names if n not in everywhere])}. "
            f"What is lacking in {quote(sorted(short), 3)} counts as empty."
        )


def joined_cells(cells: Sequence[Cells]) -> Cells:
    if all(isinstance(one, list) for one in cells):
        return list(chain(*cells))
    if len({one.dtype if isinstance(one, np.ndarray) else None for one in cells}) == 1:
        return np.concatenate(cells)
    return np.concatenate([np.array(one, object) for one in cells])


def column_names(place: str, header: list[str]) -> list[str]:
    names = [name or unnamed(j) for j, name in enumerate(header)]
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise ValueError(f"{place}: two columns are called {name!r}. Rename one.")
        seen.add(name)
    return names


def called(names: Sequence[str], words: Sequence[str], suffix: str = "") -> list[str]:
    """The ``names`` that are one of ``words``, in the order of those."""
    keys = {n: re.sub(r"[\W_]", "", fold(n).removeprefix("assignment:")) for n in names}
    return [n for word in words for n in names if keys[n] and keys[n] in (word, word + suffix)]


def entry_names(name: str, width: int, taken: Sequence[str]) -> list[str]:
    """The columns that a column of vectors becomes, under names that are not ``taken``."""
    while not set(taken).isdisjoint(names := [f"{name}_{j}" for j in range(width)]):
        name += "_"
    return names
