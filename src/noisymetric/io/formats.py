"""Opening CSV, Excel and Parquet files as a `Sheet`."""

import codecs
import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice, tee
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
_OTHER_PACKINGS = (".bz2", ".xz", ".zst", ".7z", ".rar")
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


def _is_left_open(lines: list[str], separator: str) -> bool:
    """Whether a quoted cell ends only with the file, or at a quotation mark amid other text."""
    tight = (re.sub(rf'" +(?=[{separator}]|$)', '"', line) for line in lines)
    try:
        list(csv.reader(tight, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def _checked_rows(
    path: Path, lines: Iterator[str], separator: str, padded: bool
) -> Iterator[list[str]]:
    lines, behind = tee(lines)
    reader: Any = split_rows(lines, separator, padded)
    lines_read, width = 0, 2
    for number, row in enumerate(reader, 1):
        own, lines_read = list(islice(behind, reader.line_num - lines_read)), reader.line_num
        if own[1:] and (_is_left_open(own, separator) or _swallows_rows(row, separator, width)):
            raise ValueError(
                f"{path}, row {number} opens a quotation mark that swallows the rows after it. "
                "Close it."
            )
        width = max(width, len(row))
        yield row


@contextmanager
def text_rows(path: Path, encoding: str) -> Iterator[tuple[Iterator[list[str]], str]]:
    """The rows of a CSV file, and its separator."""
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not known. Try cp1252 or utf-16.") from None
    if path.suffix.lower() in _OTHER_PACKINGS:
        raise ValueError(f"{path} is packed in a way that is not read. Unpack it.")
    check_limit(path, path.stat().st_size, MAX_TEXT_BYTES, "bytes")
    try:
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            lines = _checked_lines(path, file, encoding)
            sample = list(islice(lines, SAMPLE_ROWS))
            separator = find_separator(sample)
            padded = is_padded(sample, separator)
            yield _checked_rows(path, chain(sample, lines), separator, padded), separator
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
