"""What a file format provides, and what it is asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from noisymetric.io.sheet import Sheet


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

    def by_line(self, sheet: Sheet) -> "Edits":
        """With the numbers that a spreadsheet shows in the place of positions."""
        assert sheet.lines is not None
        lines = sheet.lines.tolist()
        labels = {lines[row]: label for row, label in self.labels.items()}
        like = {label: lines[row] for label, row in self.like.items()}
        return Edits(self.column, labels, like, [lines[row] for row in self.removed])

    def changed(self, cells: Any, new_cell: Callable[[str], Any]) -> list[Any]:
        """A column's ``cells`` with the new labels. ``new_cell`` makes that of a new class."""
        result = list(cells)
        for row, label in self.labels.items():
            result[row] = cells[self.like[label]] if label in self.like else new_cell(label)
        return result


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
