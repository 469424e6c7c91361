"""Finding the table among the rows of a text file or a workbook."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from noisymetric.columns.cells import Cells, cell_text, fold, is_number, quote
from noisymetric.core.warn import warn
from noisymetric.io.formats.formulas import restore
from noisymetric.io.sheet import MAX_COLUMNS, Sheet, check_limit, column_names

SAMPLE_ROWS = 100
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")
_BLOCK_CELLS = 1 << 12
"""Rows are packed in small blocks, since those that are held cost time in the garbage collector."""
_Row = tuple[int, list[Any]]


def _find_header(rows: list[list[str]]) -> int:
    """The position of the header among the first rows that are not empty.

    It is the first row that spans most of the columns in use; titles and notes above it do not.
    The first of those columns does not count, since an index column has no name.
    """
    body = rows[len(rows) // 2 :]
    filled = Counter(j for row in body for j, cell in enumerate(row) if cell)
    used = sorted(j for j, count in filled.items() if 2 * count >= len(body))[1:]
    spans = [sum(j < len(row) and bool(row[j]) for j in used) for row in rows]
    at = next((i for i, span in enumerate(spans) if 2 * span > len(used)), 0)
    while at + 1 < len(rows) and spans[at + 1] > spans[at]:
        if any(map(is_number, rows[at + 1])):
            break
        at += 1
    return at


def _looks_like_data(header: list[str]) -> bool:
    """Whether a header is mostly numbers that are neither column numbers nor a rising scale."""
    numbers = [cell for cell in header if is_number(cell)]
    if 2 * len(numbers) <= sum(map(bool, header)):
        return False
    if all(map(str.isdecimal, numbers)) and len(set(numbers)) == len(numbers):
        return False
    try:
        values = [float(cell.replace(",", ".")) for cell in numbers]
    except ValueError:
        return True
    return len(values) < 10 or sorted(set(values)) not in (values, values[::-1])


def column_letters(position: int) -> str:
    return (column_letters(position // 26 - 1) if position >= 26 else "") + chr(65 + position % 26)


def cell_name(row: int, column: int) -> str:
    """Such as B3 for row 2 and column 1, both counted from 0."""
    return f"{column_letters(column)}{row + 1}"


def cell_position(name: str) -> tuple[int, int]:
    """The reverse of `cell_name`."""
    letters = name.rstrip("0123456789")
    column = sum((ord(letter) - 64) * 26**at for at, letter in enumerate(reversed(letters)))
    return int(name[len(letters) :] or 1) - 1, column - 1


def _unpack(blocks: list[Any]) -> Cells:
    if isinstance(blocks[0], str):
        joined = "\0".join(blocks)
        cells = joined.split("\0")
        return list(map(restore, cells)) if "'" in joined else cells
    return np.array(list(chain.from_iterable(blocks)), dtype=object)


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
        warn(f"{path}: skipped {quote(notes)}, apart from the table.")


def _without_summary(path: Path, rows: Iterator[_Row]) -> Iterator[_Row]:
    """``rows`` without those at the very end that begin with a word such as Total."""
    held: dict[str, _Row] = {}
    ordinary: set[str] = set()
    for line, row in rows:
        first = next(filter(None, map(cell_text, row)))
        word = fold(first) if first[0].isalpha() else ""
        if word.rstrip(":") in _SUMMARIES and word not in held and word not in ordinary:
            held[word] = line, row
            continue
        if held:
            ordinary.update(held)
            yield from held.values()
            held.clear()
        yield line, row
    for word, (line, _) in held.items():
        warn(f"{path}: skipped row {line}, which is headed {word!r}.")


def sheet_from_rows(
    path: Path,
    rows: Iterator[list[Any]],
    separator: str | None = None,
    is_data: Callable[[list[str]], bool] | None = None,
) -> Sheet:
    """Find the header in ``rows`` and gather the columns below it, skipping empty rows.

    Rows of text come with their ``separator``. Each column is then held as joined strings, at about
    the size that it has in the file.
    """
    numbered = ((line, row) for line, row in enumerate(rows, 1) if _is_filled(row))
    sample = list(islice(numbered, SAMPLE_ROWS))
    if not sample:
        raise ValueError(f"{path} is empty.")
    texts = [list(map(cell_text, row)) for _, row in sample]
    at = _find_header(texts)
    named = _reach(texts[at])
    used = max(_reach(row) for row in texts[at:] if any(row[:named]))
    line, header = sample[at][0], texts[at][:used]
    header = list(map(restore, header)) if separator else header
    check_limit(path, len(header), MAX_COLUMNS, "columns")
    if at:
        warn(f"{path}: the table starts at row {line}; what stands above it is skipped.")
    if is_data is not None and is_data(header):
        header, at = [f"column {j + 1}" if cell else "" for j, cell in enumerate(header)], at - 1
    elif is_data is None and _looks_like_data(header):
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
