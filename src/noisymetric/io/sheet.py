"""A table as named columns of cells, whatever file it came from."""

import difflib
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from noisymetric.columns.cells import Cells, as_text, cell_text, fold, is_gap, quote
from noisymetric.columns.pictures import is_file
from noisymetric.core.arrays import Ints
from noisymetric.datasets.listing import Stored
from noisymetric.io.formulas import restore
from noisymetric.io.layout import (
    SAMPLE_ROWS,
    cell_name,
    find_header,
    is_summary,
    looks_like_data,
    unnamed,
)

MAX_COLUMNS = 100_000
_BLOCK_CELLS = 1 << 12
"""Rows are packed in small blocks, since those that are held cost time in the garbage collector."""
_Row = tuple[int, list[Any]]


def notify(message: str) -> None:
    """Tell the user how a file was read."""
    warnings.warn(message, stacklevel=2)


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
    files: Mapping[str, Stored] | None = None
    """What it holds, if it is a folder or an archive."""
    name: str | None = None
    """Its name in its workbook."""
    vectors: Mapping[str, list[str]] = field(default_factory=dict)
    """The columns that each column of vectors has become."""
    index: Sequence[str] = ()
    """The columns that the file itself marks as naming the rows."""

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

    def text(self, name: str) -> list[str]:
        return as_text(self.columns[name]())

    def _file(self, name: str) -> Stored:
        """A path leads from the table's folder or, failing that, from the current one."""
        if self.files is not None:
            return self.files.get(name, self.path / name)
        given = Path(name.replace("\\", "/"))
        beside = self.path.parent / given
        return given if not is_file(beside) and is_file(given) else beside

    def has_file(self, name: str) -> bool:
        return is_file(str(self._file(name)))

    def pictures(self, name: str) -> list[Stored | None]:
        """The file that each cell of a column names. Names are not recomposed, as text is."""
        cells = self.columns[name]()
        return [None if is_gap(cell_text(c)) else self._file(str(c).strip()) for c in cells]

    def row_name(self, row: int) -> str:
        return f"row {row} (counting from 0)" if self.lines is None else f"row {self.lines[row]}"

    def place(self, row: int, name: str) -> str:
        """File, row and column, for a message."""
        return f"{self.path}, {self.row_name(row)}, column {name!r}"


def _unpack(blocks: list[Any]) -> Cells:
    if isinstance(blocks[0], str):
        joined = "\0".join(blocks)
        cells = joined.split("\0")
        return list(map(restore, cells)) if "'" in joined else cells
    return np.array(list(chain.from_iterable(blocks)), dtype=object)


def column_names(place: str, header: list[str]) -> list[str]:
    names = [name or unnamed(j) for j, name in enumerate(header)]
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise ValueError(f"{place}: two columns are called {name!r}. Rename one.")
        seen.add(name)
    return names


def _is_filled(row: Sequence[Any]) -> bool:
    return any(map(cell_text, row))


def _reach(row: list[str]) -> int:
    return max(j for j, cell in enumerate(row, 1) if cell)


def _without_notes(path: Path, rows: Iterator[_Row], width: int) -> Iterator[_Row]:
    """``rows`` without those whose only cell lies to the right of the table. One that could be a
    row of the table, shifted to the right, stays."""
    notes = []
    for line, row in rows:
        if len(row) > width > 1 and not _is_filled(row[:width]):
            filled = [j for j, cell in enumerate(row) if cell_text(cell)]
            if len(filled) == 1:
                notes.append(cell_name(line - 1, filled[0]))
                continue
        yield line, row
    if notes:
        notify(f"{path}: skipped {quote(notes)}, apart from the table.")


def _without_summary(path: Path, rows: Iterator[_Row]) -> Iterator[_Row]:
    """``rows`` without those at the very end that begin with a word such as Total."""
    held: dict[str, _Row] = {}
    ordinary: set[str] = set()
    for line, row in rows:
        first = next(filter(None, map(cell_text, row)))
        word = fold(first) if first[0].isalpha() else ""
        if word and is_summary(word) and word not in held and word not in ordinary:
            held[word] = line, row
            continue
        if held:
            ordinary.update(held)
            yield from held.values()
            held.clear()
        yield line, row
    for word, (line, _) in held.items():
        notify(f"{path}: skipped row {line}, which is headed {word!r}.")


def sheet_from_rows(
    path: Path,
    rows: Iterator[list[Any]],
    separator: str | None = None,
    is_data: Callable[[list[str]], bool] | None = None,
) -> Sheet:
    """Find the header in ``rows`` and gather the columns below it, skipping empty rows.

    Parameters
    ----------
    separator : str, optional
        Given for rows of text. Each column is then held as joined strings, at about the size that
        it has in the file.
    is_data : callable, optional
        For files that may have no header: whether the row found in its place is data.
    """
    numbered = ((line, row) for line, row in enumerate(rows, 1) if _is_filled(row))
    sample = list(islice(numbered, SAMPLE_ROWS))
    if not sample:
        raise ValueError(f"{path} is empty.")
    texts = [list(map(cell_text, row)) for _, row in sample]
    at = find_header(texts)
    named = _reach(texts[at])
    used = max(_reach(row) for row in texts[at:] if any(row[:named]))
    line, header = sample[at][0], texts[at][:used]
    header = list(map(restore, header)) if separator else header
    check_limit(path, len(header), MAX_COLUMNS, "columns")
    if at:
        notify(f"{path}: the table starts at row {line}; what stands above it is skipped.")
    if is_data is not None and is_data(header):
        header, at = [f"column {j + 1}" if cell else "" for j, cell in enumerate(header)], at - 1
    elif is_data is None and looks_like_data(header):
        raise ValueError(
            f"{path}, row {line} holds numbers ({quote(header, 3)}) where the column names "
            "belong. Add a header row."
        )
    names = column_names(f"{path}, row {line}", header)
    width = len(names)

    body = _without_summary(path, _without_notes(path, chain(sample[at + 1 :], numbered), width))
    blocks: list[list[Any]] = [[] for _ in names]
    lines: list[int] = []
    short_rows = {}
    while block := list(islice(body, max(64, _BLOCK_CELLS // width))):
        for line, row in block:
            if len(row) < width:
                short_rows[len(lines)] = names[len(row)]
                row.extend([""] * (width - len(row)))
            elif len(row) > width and _is_filled(row[width:]):
                stray = next(j for j in range(width, len(row)) if cell_text(row[j]))
                quotes = ", or put quotes around a cell that contains the separator"
                raise ValueError(
                    f"{path}, row {line} has a cell beyond the last column, {names[-1]!r}: "
                    f"{cell_name(line - 1, stray)}. Clear it, or name its column"
                    f"{quotes * bool(separator)}."
                )
            lines.append(line)
        for store, cells in zip(
            blocks, zip(*(row for _, row in block), strict=False), strict=False
        ):
            store.append("\0".join(cells) if separator else cells)
    if not lines:
        raise ValueError(f"{path} has a header but no rows.")
    columns = {name: partial(_unpack, store) for name, store in zip(names, blocks, strict=True)}
    return Sheet(path, dict(columns), len(lines), np.array(lines), short_rows, separator)
