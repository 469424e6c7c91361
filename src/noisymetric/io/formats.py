"""Opening CSV, Excel and Parquet files as a `Sheet`."""

import codecs
import csv
import glob
import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import MAX_CHARACTERS, Cells, as_text, fold, is_number, quote
from noisymetric.io.folders import is_folder, read_folder
from noisymetric.io.layout import SAMPLE_ROWS, find_separator, is_padded, split_rows
from noisymetric.io.sheet import MAX_COLUMNS, Sheet, check_limit, notify, sheet_from_rows

MAX_TEXT_BYTES = 8_000_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
MAX_PARQUET_CELLS = 1_000_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def unpacked_size(path: Path) -> int:
    """The bytes that a file holds, after unpacking if it is a zip archive."""
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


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
    number, lines_read, width = 0, 0, 2
    try:
        for number, row in enumerate(reader, 1):
            if reader.line_num > lines_read + 1 and _swallows_rows(row, separator, width):
                raise ValueError(
                    f"{path}, row {number} opens a quotation mark that swallows the rows after "
                    "it. Close it."
                )
            lines_read, width = reader.line_num, max(width, len(row))
            yield row
    except csv.Error as error:
        raise ValueError(
            f"{path}, row {number + 1} cannot be read ({error}). Is a quotation mark left open, or "
            f"a text longer than {MAX_CHARACTERS:,} characters, the limit?"
        ) from error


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
            reader = split_rows(chain(sample, lines), separator, is_padded(sample, separator))
            yield _checked_rows(path, reader, separator), separator
    except UnicodeError as error:
        raise ValueError(f"{path} is not {encoding} text ({error}). Check --encoding.") from error
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}).") from error


def _workbook_rows(path: Path, name: str | None) -> tuple[Iterator[list[Any]], str]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        check_limit(path, unpacked_size(path), MAX_WORKBOOK_BYTES, "bytes when unpacked")
        with CalamineWorkbook.from_path(path) as book:
            names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            if name is not None:
                names = [found for found in book.sheet_names if fold(found) == fold(name)]
                if not names:
                    raise ValueError(
                        f"{path} has no sheet {name!r}. It has {quote(book.sheet_names)}."
                    )
            filled = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} cannot be read as a workbook ({error}).") from error
    if not filled:
        raise ValueError(f"{path} is empty.")
    sheet = max(filled, key=lambda sheet: sheet.height * sheet.width)
    if len(filled) > 1:
        others = quote(other.name for other in filled if other is not sheet)
        notify(f"{path}: read the largest sheet, {sheet.name!r}. --sheet chooses {others}.")
    return iter(sheet.to_python(skip_empty_area=False)), sheet.name


def _typed_cells(values: NDArray[Any]) -> Cells:
    if not np.ma.is_masked(values):
        return np.asarray(values)
    cells = np.asarray(values).astype(object)
    cells[np.ma.getmaskarray(values)] = None
    return cells


def _spread(path: Path, name: str, vectors: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """A column that holds a vector in each cell, as one column for each entry."""
    sizes = [-1 if vector is None else len(vector) for vector in vectors]
    width = max(sizes)
    matrix = np.full((len(vectors), max(width, 0)), np.nan)
    for row, size in enumerate(sizes):
        if size == width >= 0:
            matrix[row] = np.ma.filled(vectors[row].astype(np.float64), np.nan)
        elif size >= 0:
            notify(f"{path}: left out {name!r}, whose lists differ in length.")
            return {}
    return {f"{name}_{j}": matrix[:, j] for j in range(width)}


def open_duckdb() -> Any:
    """A database in memory that never fetches an extension."""
    import duckdb

    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )


def _read_parquet(path: Path) -> Sheet:
    import duckdb

    source = glob.escape(str(path.resolve()))
    try:
        with open_duckdb() as database:
            count = "SELECT coalesce(sum(num_values), 0) FROM parquet_metadata(?)"
            cells = database.execute(count, [source]).fetchall()[0][0]
            check_limit(path, cells, MAX_PARQUET_CELLS, "cells")
            table = database.read_parquet(source, hive_partitioning=False)
            check_limit(path, len(table.columns), MAX_COLUMNS, "columns")
            kinds = {name: str(kind) for name, kind in zip(table.columns, table.types, strict=True)}
            fetched = table.fetchnumpy()
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"{path} cannot be read as Parquet ({reason}).") from error
    arrays: dict[str, Any] = {}
    for name, values in fetched.items():
        if kinds[name].startswith(("FLOAT[", "DOUBLE[")) and kinds[name].count("[") == 1:
            arrays |= _spread(path, name, np.asarray(_typed_cells(values)))
        else:
            arrays[name.strip()] = values.astype(str) if values.dtype.kind in "mM" else values
    n_rows = len(next(iter(fetched.values())))
    if not n_rows:
        raise ValueError(f"{path} has a header but no rows.")
    return Sheet(path, {name: partial(_typed_cells, a) for name, a in arrays.items()}, n_rows)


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
    check_readable(path)
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        cells, name = _workbook_rows(path, sheet)
        return replace(sheet_from_rows(path, cells, is_data=is_data), name=name)
    if suffix in PARQUET:
        return _read_parquet(path)
    with text_rows(path, encoding) as (rows, separator):
        return sheet_from_rows(path, rows, separator, is_data)
