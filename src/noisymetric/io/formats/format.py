"""What a file format provides, and what it is asked for."""

import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.columns.cells import cell_text, is_number, quote
from noisymetric.core.arrays import Bools
from noisymetric.io.sheet import Sheet

ZIP_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError
"""What `zipfile` raises. RuntimeError is for a password, or a rare kind of compression."""


@dataclass(frozen=True)
class Request:
    """A format heeds those that concern it."""

    encoding: str
    sheet: str | None
    features: Sequence[str]
    """The matrix to take from an archive."""
    is_data: Callable[[list[str]], bool] | None
    """For a file that may have no header: whether the row found in its place is data."""


@dataclass(frozen=True)
class Edits:
    """What is to differ in a copy. Rows are positions from 0."""

    column: str
    labels: Mapping[int, str]
    """The new label of each row that changes."""
    like: Mapping[str, int]
    """For each of those labels, a row that has it, whose cell is copied for its type and spelling.
    A new class has none."""
    removed: list[int]
    """Sorted."""
    example: Any = None
    """A label's cell, for its type, if the file is one of several and may have none."""
    cells: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    """By row and column, text, numbers or lists to write as they are."""

    @property
    def by_column(self) -> dict[str, dict[int, Any]]:
        """The `cells`."""
        columns: dict[str, dict[int, Any]] = {}
        for row, cells in self.cells.items():
            for name, cell in cells.items():
                columns.setdefault(name, {})[row] = cell
        return columns

    def by_line(self, sheet: Sheet) -> "Edits":
        """With the numbers that a spreadsheet shows in the place of positions."""
        assert sheet.lines is not None
        lines = sheet.lines.tolist()
        labels = {lines[row]: label for row, label in self.labels.items()}
        like = {label: lines[row] for label, row in self.like.items()}
        cells = {lines[row]: new for row, new in self.cells.items()}
        return Edits(self.column, labels, like, [lines[row] for row in self.removed], None, cells)

    def within(self, start: int, n_rows: int) -> "Edits":
        """For a table that holds only these rows, and so maybe none of those to be ``like``."""
        rows = range(start, start + n_rows)
        labels = {row - start: label for row, label in self.labels.items() if row in rows}
        removed = [row - start for row in self.removed if row in rows]
        cells = {row - start: new for row, new in self.cells.items() if row in rows}
        return Edits(self.column, labels, {}, removed, self.example, cells)

    def kept(self, n_rows: int) -> Bools:
        return np.isin(np.arange(n_rows), self.removed, invert=True)

    def changed(self, cells: Any, new_cell: Callable[[str], Any]) -> list[Any]:
        """A column's ``cells`` with the new labels. ``new_cell`` makes that of a new class."""
        result = list(cells)
        for row, label in self.labels.items():
            result[row] = cells[self.like[label]] if label in self.like else new_cell(label)
        return result


def in_type_of(cells: Any, label: str) -> Any:
    """A ``label`` in the type of those that ``cells`` hold."""
    present = next(filter(cell_text, np.asarray(cells, object)), "")
    if isinstance(present, str):
        return label
    if isinstance(present, bool) and label in ("True", "False"):
        return label == "True"
    if isinstance(present, bool) or not is_number(label):
        raise ValueError(f"The labels are like {present!r}, so {label!r} cannot be one.")
    return pd.to_numeric(label).item()


def class_number(names: Sequence[str], column: str, label: str) -> int:
    """What a ``ClassLabel`` of Hugging Face's stores for a label."""
    if label not in (texts := [*map(cell_text, names)]):
        raise ValueError(
            f"The data set lists the classes of {column!r}, and {label!r} is not one. Choose from "
            f"{quote(names)}, or first add it to the names of that ClassLabel."
        )
    return texts.index(label)


def check_new_folder(source: Path, output: Path) -> None:
    if output.exists():
        raise ValueError(f"{source} is copied into a new folder, which {output} is not.")
    if output.resolve().is_relative_to(source.resolve()):
        raise ValueError(f"The output {output} lies inside the input. Choose another place.")


def check_same_suffix(source: Path, output: Path) -> None:
    if output.suffix.lower() != (suffix := source.suffix.lower()):
        raise ValueError(
            f"The copy keeps the format of {source}, so its name must end in {suffix or 'nothing'}."
        )


@dataclass(frozen=True)
class Format:
    suffixes: tuple[str, ...]
    read: Callable[[Path, Request], Sheet]
    patch: Callable[[Sheet, Edits, Path], None]
    """Writes a copy of the sheet's file that differs only by the edits."""
    check_copy: Callable[[Path, Path], None] = check_same_suffix
    """Refuses a file that `patch` cannot copy, or not under that name."""
    writers: Mapping[str, Callable[[pd.DataFrame, Path], None]] = field(default_factory=dict)
    """Of new tables, by suffix."""
    claims_folder: Callable[[Path], bool] = lambda _: False
    typed: bool = False
    """Whether its cells may be numbers, beside which a label that is text could not stand."""
