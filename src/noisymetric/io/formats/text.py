"""CSV and its relatives. A copy is the same character for character, but for the edits."""

import codecs
import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice, tee
from pathlib import Path
from typing import IO, Any, TextIO

import pandas as pd

from noisymetric.columns.cells import as_text, is_number
from noisymetric.io.formats.format import Edits, Format, Request
from noisymetric.io.formats.formulas import defuse
from noisymetric.io.formats.grid import SAMPLE_ROWS, sheet_from_rows
from noisymetric.io.sheet import Sheet, check_limit

MAX_TEXT_BYTES = 8_000_000_000
_MOST_PACKING = 1032
"""Deflate shrinks nothing by more."""
_OTHER_PACKINGS = (".bz2", ".xz", ".zst", ".7z", ".rar")
# Commas come last: with decimal commas they too cut every row into equal parts.
_SEPARATORS = "\t;|,"
MARK = "\ufeff"


@contextmanager
def _long_cells() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which holds for the whole program, for a while."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def open_text(path: Path, mode: str, **options: Any) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    file: IO[Any] = opener(path, mode, **options)
    return file


def _split_rows(lines: Iterable[str], separator: str, padded: bool = True) -> Iterator[list[str]]:
    """The cells of each row of CSV text."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded)


def _is_padded(lines: list[str], separator: str) -> bool:
    """Whether a space after the separator is the file's habit, and not a slip in one cell."""
    spaced = [line for line in lines if f"{separator} " in line]
    return 2 * len(spaced) > len(lines) or any(' "' in line for line in spaced)


def _find_separator(lines: list[str]) -> str:
    """The separator that cuts the most lines into rows of one width. A row counts with all its
    lines, which another separator might cut one by one."""

    def agreement(separator: str) -> int:
        reader: Any = _split_rows(lines, separator)
        widths, lines_read = Counter[int](), 0
        for row in reader:
            widths[len(row)] += (reader.line_num - lines_read) * (len(row) > 1)
            lines_read = reader.line_num
        return max(widths.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) else ","


def _checked_lines(path: Path, file: IO[str], encoding: str, word: str) -> Iterator[str]:
    """The lines of a file opened with ``surrogateescape``, so that a bad byte has a place."""
    first = ""
    for number, line in enumerate(file, 1):
        first = first or line
        bad = line.find("\0")
        try:
            line.encode()
        except UnicodeEncodeError as error:
            bad = error.start
        if bad >= 0:
            column = line.count(_find_separator([first.replace("\0", "")]), 0, bad) + 1
            place = f"{word} {number}" + f", column {column}" * (word == "row")
            raise ValueError(
                f"{path}, {place} is not {encoding} text. Name the file's encoding, as in "
                "--encoding cp1252 or --encoding utf-16."
            )
        yield line.removeprefix(MARK)


def _swallows_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the lines of one row would each be a row of the table, but for quotation marks."""
    rows = [line.split(separator) for line in lines if line.strip()]
    numbered = sum(any(map(is_number, as_text(row))) for row in rows[1:])
    return all(len(row) == len(rows[0]) >= width for row in rows) and 2 * numbered >= len(rows)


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
    reader: Any = _split_rows(lines, separator, padded)
    lines_read, width = 0, 2
    for number, row in enumerate(reader, 1):
        own, lines_read = list(islice(behind, reader.line_num - lines_read)), reader.line_num
        if own[1:] and (_is_left_open(own, separator) or _swallows_rows(own, separator, width)):
            raise ValueError(
                f"{path}, row {number} opens a quotation mark that swallows the rows after it. "
                "Close it."
            )
        width = max(width, len(row))
        yield row


def _check_unpacked_size(path: Path) -> None:
    """gzip states it only modulo 4 GB, so a file that could be past the limit is counted first."""
    if path.suffix.lower() == ".gz" and path.stat().st_size * _MOST_PACKING > MAX_TEXT_BYTES:
        with gzip.open(path) as file:
            while file.read(1 << 20):
                check_limit(path, file.tell(), MAX_TEXT_BYTES, "bytes or more when unpacked")


@contextmanager
def text_lines(path: Path, encoding: str, word: str) -> Iterator[Iterator[str]]:
    """The lines of a text file, which may be packed. An error calls a line by this ``word``."""
    try:
        "a".encode(encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding} is not known. Try cp1252 or utf-16.") from None
    if path.suffix.lower() in _OTHER_PACKINGS:
        raise ValueError(f"{path} is packed in a way that is not read. Unpack it.")
    check_limit(path, path.stat().st_size, MAX_TEXT_BYTES, "bytes")
    try:
        _check_unpacked_size(path)
        with open_text(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            yield _checked_lines(path, file, encoding, word)
    except UnicodeError as error:
        raise ValueError(f"{path} is not {encoding} text ({error}). Check --encoding.") from error
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}).") from error


@contextmanager
def text_rows(path: Path, encoding: str) -> Iterator[tuple[Iterator[list[str]], str]]:
    """The rows of a CSV file, and its separator."""
    with _long_cells(), text_lines(path, encoding, "row") as lines:
        sample = list(islice(lines, SAMPLE_ROWS))
        separator = _find_separator(sample)
        padded = _is_padded(sample, separator)
        yield _checked_rows(path, chain(sample, lines), separator, padded), separator


def _read(path: Path, options: Request) -> Sheet:
    with text_rows(path, options.encoding) as (rows, separator):
        sheet = sheet_from_rows(path, rows, separator, options.is_data)
    return replace(sheet, encoding=options.encoding)


def _defuse(cell: object) -> object:
    return defuse(cell) if isinstance(cell, str) else cell


def text_columns(frame: pd.DataFrame) -> list[str]:
    return list(frame.select_dtypes(exclude=["number", "bool"]).columns)


def write_csv(frame: pd.DataFrame, file: TextIO, separator: str = ",") -> None:
    """Write CSV that is safe to open in a spreadsheet to an open file."""
    safe = frame.copy(deep=False)
    for name in text_columns(frame):
        safe[name] = frame[name].astype(object).map(_defuse)
    header = [_defuse(str(name)) for name in frame.columns]
    safe.to_csv(file, sep=separator, index=False, header=header, lineterminator="\n")


def _is_ascii(frame: pd.DataFrame) -> bool:
    columns = [frame.columns, *(frame[name] for name in text_columns(frame))]
    return all(str(cell).isascii() for column in columns for cell in set(column.tolist()))


def write_text(frame: pd.DataFrame, path: Path, always_mark: bool = False) -> None:
    """Excel reads CSV as UTF-8 only after a byte-order mark, so all but ASCII gets one."""
    encoding = "utf-8" if not always_mark and _is_ascii(frame) else "utf-8-sig"
    with path.open("w", encoding=encoding, newline="") as file:
        write_csv(frame, file, "\t" if path.suffix.lower() == ".tsv" else ",")


def exact_codec(path: Path, encoding: str) -> str:
    """A codec that takes a byte-order mark for a character, and so writes what it has read."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name not in ("utf-16", "utf-32"):
        return name
    with open_text(path, "rb") as file:
        return f"{name}-{'le' if file.read(2) == codecs.BOM_UTF16_LE else 'be'}"


def _records(path: Path, codec: str, separator: str) -> Iterator[list[str]]:
    """Each row in pieces: a byte-order mark or nothing, its cells as written, and its line end."""
    with open_text(path, "rt", encoding=codec, newline="") as file:
        sample, taken = list(islice(file, SAMPLE_ROWS)), list[str]()
        padded = _is_padded(sample, separator)

        def lines() -> Iterator[str]:
            for line in chain(sample, file):
                taken.append(line)
                yield line.removeprefix(MARK)

        quoted = " *" * padded + '"[^"]*(?:""[^"]*)*"'
        cell = re.compile(f"(?:{quoted})?[^{re.escape(separator)}]*")
        for _ in _split_rows(lines(), separator, padded):
            text = "".join(taken)
            taken.clear()
            body = text.removeprefix(MARK).rstrip("\r\n")
            start, cells, at = text.startswith(MARK), [], 0
            if '"' not in body:
                cells, at = body.split(separator), len(body) + 1
            while at <= len(body) and (found := cell.match(body, at)):
                cells.append(found[0])
                at = found.end() + 1
            yield [text[:start], *cells, text[start + len(body) :]]


def _new_cell(label: str, old: str, separator: str) -> str:
    """Padded and quoted as the old one was."""
    text, padding = defuse(label), old[: len(old) - len(old.lstrip(" "))]
    if old.lstrip().startswith('"') or any(c in text for c in f'{separator}"\r\n'):
        return '"' + text.replace('"', '""') + '"'
    return padding + text


@_long_cells()
def _patch(sheet: Sheet, edits: Edits, output: Path) -> None:
    assert sheet.separator is not None
    places = {name: at for at, name in enumerate(sheet.columns)}
    separator, at = sheet.separator, places[edits.column]
    codec, edits = exact_codec(sheet.path, sheet.encoding), edits.by_line(sheet)
    wanted, removed = {line: label for label, line in edits.like.items()}, set(edits.removed)
    first = enumerate(islice(_records(sheet.path, codec, separator), max(wanted, default=0)), 1)
    spelling = {wanted[line]: cells[at] for line, (_, *cells) in first if line in wanted}
    with open_text(output, "wt", encoding=codec, newline="") as file:
        for line, (mark, *cells, end) in enumerate(_records(sheet.path, codec, separator), 1):
            if line in removed:
                cells, end = [], ""
            elif label := edits.labels.get(line):
                cells += [""] * (at + 1 - len(cells))
                cells[at] = spelling.get(label, _new_cell(label, cells[at], separator))
            for name, text in edits.cells.get(line, {}).items():
                cells += [""] * (places[name] + 1 - len(cells))
                cells[places[name]] = _new_cell(text, cells[places[name]], separator)
            try:
                file.write(mark + separator.join(cells) + end)
            except UnicodeEncodeError as error:
                raise ValueError(
                    f"The new label {cells[at]!r} cannot be written in {sheet.encoding}, the "
                    f"encoding of {sheet.path}."
                ) from error


TEXT = Format((".csv", ".tsv"), _read, _patch, writers={".csv": write_text, ".tsv": write_text})
