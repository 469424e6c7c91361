"""Opening CSV, Excel and Parquet files as a `Sheet`."""

import codecs
import csv
import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, TextIO

from noisymetric.columns.cells import as_text, is_number
from noisymetric.io.folders import is_folder, read_folder
from noisymetric.io.layout import SAMPLE_ROWS, find_separator, is_padded, split_rows
from noisymetric.io.parquet import PARQUET, is_parquet, read_parquet
from noisymetric.io.sheet import Sheet, check_limit, sheet_from_rows
from noisymetric.io.workbook import WORKBOOKS, workbook_rows

TYPED = WORKBOOKS + PARQUET
"""The suffixes of tables that are not text."""
MAX_TEXT_BYTES = 8_000_000_000
# An open quotation mark is noticed without the module's own limit, which refuses long texts.
csv.field_size_limit(2**31 - 1)


def _checked_lines(path: Path, file: TextIO, encoding: str) -> Iterator[str]:
    """The lines of a file opened with ``surrogateescape``, so that a bad byte has a place."""
    first, size = "", 0
    for number, line in enumerate(file, 1):
        first, size = first or line, size + len(line)
        check_limit(path, size, MAX_TEXT_BYTES, "bytes or more when unpacked")
        bad = line.find("\0")
        try:
            line.encode()
        except UnicodeEncodeError as error:
            bad = error.start
        if bad >= 0:
            column = line.count(find_separator([first.replace("\0", "")]), 0, bad) + 1
            raise ValueError(
                f"{path}, row {number}, column {column} is not {encoding} text. Name the file's "
                "encoding, as in --encoding cp1252 or --encoding utf-16."
            )
        yield line.removeprefix("\ufeff")


def _swallows_rows(row: list[str], separator: str, width: int) -> bool:
    """Whether the further lines of a row's quoted cells look like rows of the table."""
    inner = [line.split(separator) for cell in row for line in cell.splitlines()[1:]]
    alike = [len(cells) >= width and any(map(is_number, as_text(cells))) for cells in inner]
    return 2 * sum(alike) > len(alike)


def _checked_rows(path: Path, reader: Any, separator: str) -> Iterator[list[str]]:
    """``reader`` ends in an extra empty line, which only an open quotation mark takes in."""
    lines_read, width = 0, 2
    rows: Iterator[Any] = chain(((row, reader.line_num) for row in reader), [None])
    for number, ((row, line), following) in enumerate(pairwise(rows), 1):
        spans_lines, lines_read = line > lines_read + 1, line
        if spans_lines and (following is None or _swallows_rows(row, separator, width)):
            raise ValueError(
                f"{path}, row {number} opens a quotation mark that swallows the rows after it. "
                "Close it."
            )
        width = max(width, len(row))
        if following:
            yield row


@contextmanager
def text_rows(path: Path, encoding: str) -> Iterator[tuple[Iterator[list[str]], str]]:
    """The rows of a CSV file, and its separator."""
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not known. Try cp1252 or utf-16.") from None
    check_limit(path, path.stat().st_size, MAX_TEXT_BYTES, "bytes")
    try:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            lines = _checked_lines(path, file, encoding)
            sample = list(islice(lines, SAMPLE_ROWS))
            separator = find_separator(sample)
            reader = split_rows(chain(sample, lines, [""]), separator, is_padded(sample, separator))
            yield _checked_rows(path, reader, separator), separator
    except UnicodeError as error:
        raise ValueError(f"{path} is not {encoding} text ({error}). Check --encoding.") from error
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}).") from error


def check_readable(path: Path) -> None:
    """Raise unless ``path`` is something to read."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a file.")


def read_sheet(
    path: Path,
    encoding: str = "utf-8",
    sheet: str | None = None,
    is_data: Callable[[list[str]], bool] | None = None,
) -> Sheet:
    """Open a table by its suffix; any unknown suffix is taken for CSV."""
    if is_folder(path):
        return read_folder(path)
    if path.exists() and is_parquet(path):
        return read_parquet(path)
    check_readable(path)
    if path.suffix.lower() in WORKBOOKS:
        cells, name = workbook_rows(path, sheet)
        return replace(sheet_from_rows(path, iter(cells), is_data=is_data), name=name)
    with text_rows(path, encoding) as (rows, separator):
        return sheet_from_rows(path, rows, separator, is_data)
