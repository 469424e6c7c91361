"""A file of pairs marked same or different."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import distinct_text, fold, quote
from noisymetric.core.arrays import Bools, Ints
from noisymetric.core.warn import warn
from noisymetric.decisions.cases import Cases
from noisymetric.decisions.file import PAIR
from noisymetric.decisions.fingerprints import Fingerprints
from noisymetric.decisions.hashing import Part, parts_of
from noisymetric.io.dataset import Dataset
from noisymetric.io.labels import read_annotators
from noisymetric.io.links import open_links
from noisymetric.io.row_index import RowIndex
from noisymetric.io.sheet import INDEX_NAMES, Sheet
from noisymetric.options import Options

_MARKS = {
    **dict.fromkeys(["1", "+1", "1.0", "1,0", "yes", "true", "same", "match"], 1),
    **dict.fromkeys(["0", "0.0", "0,0", "no", "false", "different", "no match", "non-match"], 0),
    **dict.fromkeys(["-1", "−1", "-1.0", "-1,0"], -1),
}
_NO_MARK = 2
_WORDS = {cell: "same" if mark == 1 else "different" for cell, mark in _MARKS.items()}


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
    fingerprints: Fingerprints | None = None

    def __getitem__(self, at: Ints) -> "MarkedPairs":
        lines = None if self.lines is None else self.lines[at]
        parts: dict[str, Any] = {n: getattr(self, n)[at] for n in ("pairs", "similar", "rows")}
        annotators = None if self.annotators is None else self.annotators[at]
        return replace(self, **parts, lines=lines, annotators=annotators)


def mark_word(cell: str) -> str | None:
    """The mark as "same" or "different", if it is one."""
    return _WORDS.get(fold(cell))


def pair_cases(source: str, ends: Iterable[NDArray[Any]], given: NDArray[Any], rows: Ints) -> Cases:
    return Cases(source, PAIR, tuple(ends), given, rows, choices=_WORDS)


def pair_fingerprints(
    index: RowIndex, ends: Ints, file: Sheet, columns: tuple[str, str, str]
) -> Fingerprints:
    """Of the two rows that each line of a ``file`` names, and of what else it holds, such as who
    gave the mark."""

    def parts() -> list[Part]:
        of_rows = [part.at(ends) for part in parts_of(index.table, id=index.id_name)]
        second = np.c_[np.full(len(ends), -1), np.arange(len(ends))]
        return of_rows + [part.at(second) for part in parts_of(file, columns)]

    marks = np.array([mark_word(cell) or "" for cell in file.text(columns[2])], object)
    return Fingerprints(parts, file.n_rows, marks)


def is_pair(row: list[str], names_row: Callable[[str], bool]) -> bool:
    """Whether a first row is no header: it has a mark, and one of its ends names a row."""
    cells = [cell for cell in row if cell]
    counted = any(cells == [str(j + start) for j in range(len(cells))] for start in (0, 1))
    marks = [j for j, cell in enumerate(cells) if fold(cell) in _MARKS]
    if len(cells) < 3 or counted or not marks:
        return False
    del cells[marks[-1]]
    return any(map(names_row, cells[:2]))


def choose_columns(
    sheet: Sheet,
    names_row: Callable[[str], object],
    annotator: str | None = None,
    label: str | None = None,
) -> tuple[str, str, str]:
    """The two columns that name rows, and the column of marks, which ``label`` may name."""
    sample = {name: [cell for cell in sheet.text(name)[:1000] if cell] for name in sheet.columns}
    annotator = annotator and sheet.find(annotator, "--annotator")
    names = [name for name in sample if sample[name] and name != annotator]
    if len(names) > 3:
        names = [name for name in names if name not in INDEX_NAMES]

    if len(names) >= 3:
        rows = {name: np.mean([bool(names_row(cell)) for cell in sample[name]]) for name in names}
        marks = [n for n in names if np.mean([fold(c) in _MARKS for c in sample[n]]) > 0.5]
        # Marks of 1 and 0 are row positions too; the last such column is then taken.
        mark = min(reversed(marks or names[-1:]), key=lambda name: rows[name] > 0.5)
        mark = mark if label is None else sheet.find(label, "--label")
        ends = [name for name in names if name != mark and (len(names) == 3 or rows[name] > 0.5)]
        if len(ends) > 2 and label is not None:
            ends = [name for name in ends if name not in marks]
        if len(ends) == 2:
            if len(names) > 3:
                warn(f"{sheet.path}: took {quote(ends)} as the pair and {mark!r} as its mark.")
            return ends[0], ends[1], mark
    raise ValueError(
        f"{sheet.path} must have three columns, two that name rows and one with the mark, but "
        f"has {quote(names)}."
    )


def read_pairs(path: Path, data: Dataset, options: Options) -> MarkedPairs:
    """Pairs of the rows of ``data``, named by id or else by position from 0."""
    annotator, drop = options.one_annotator, options.drop
    sheet, index = open_links(path, data.index, options, is_pair)
    *names, mark = columns = choose_columns(sheet, index.candidates, annotator, options.label)
    ends = index.require_pairs(sheet, names, drop)
    if not (index.table.sides or [index])[0].id_name:
        data.refuse_if_ids(sheet, ends)
    texts, codes = distinct_text(sheet.columns[mark]())
    marks = np.array([_MARKS.get(fold(text), _NO_MARK) for text in texts])[codes]
    problem = "is not a mark. Use 1/0, +1/-1, yes/no, true/false or same/different"
    sheet.refuse_cells(mark, marks == _NO_MARK, problem, drop)
    if np.any(marks == 0) and np.any(marks == -1):
        zero, minus = (sheet.row_name(int(np.argmax(marks == value))) for value in (0, -1))
        raise ValueError(
            f"{path}, column {mark!r} mixes 0 in {zero} with -1 in {minus}. Use 1/0 or +1/-1, "
            "and leave out pairs without a mark."
        )

    pairs = data.positions(ends)
    usable = (marks != _NO_MARK) & (pairs >= 0).all(axis=1)
    if not usable.all():
        warn(
            f"{path}: left out {np.sum(~usable):,} of {len(usable):,} pairs, which have an empty "
            "cell or name a dropped row."
        )
    rows, lines = np.flatnonzero(usable), None if sheet.lines is None else sheet.lines[usable]
    who = read_annotators(sheet, sheet.find(annotator, "--annotator"), rows) if annotator else None
    by_id = index.id_name is not None
    prints = pair_fingerprints(index, ends, sheet, columns)
    return MarkedPairs(
        pairs[usable], marks[usable] == 1, rows, path.name, lines, by_id, who, prints
    )
