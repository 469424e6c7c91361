"""A CSV file, copied character for character but for the edited cells and rows."""

import codecs
import gzip
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from noisymetric.decisions.patch.edits import Edits
from noisymetric.io.formulas import defuse
from noisymetric.io.layout import SAMPLE_ROWS, is_padded, split_rows
from noisymetric.io.sheet import Sheet

_MARK = "\ufeff"


def _open(path: Path, mode: str, **options: Any) -> IO[Any]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    file: IO[Any] = opener(path, mode, **options)
    return file


def _exact_codec(path: Path, encoding: str) -> str:
    """A codec that takes a byte-order mark for a character, and so writes what it has read."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name not in ("utf-16", "utf-32"):
        return name
    with _open(path, "rb") as file:
        return f"{name}-{'le' if file.read(2) == codecs.BOM_UTF16_LE else 'be'}"


def _records(path: Path, codec: str, separator: str) -> Iterator[list[str]]:
    """Each row in pieces: a byte-order mark or nothing, its cells as written, and its line end."""
    with _open(path, "rt", encoding=codec, newline="") as file:
        sample, taken = list(islice(file, SAMPLE_ROWS)), list[str]()
        padded = is_padded(sample, separator)

        def lines() -> Iterator[str]:
            for line in chain(sample, file):
                taken.append(line)
                yield line.removeprefix(_MARK)

        quoted = " *" * padded + '"[^"]*(?:""[^"]*)*"'
        cell = re.compile(f"(?:{quoted})?[^{re.escape(separator)}]*")
        for _ in split_rows(lines(), separator, padded):
            text = "".join(taken)
            taken.clear()
            body = text.removeprefix(_MARK).rstrip("\r\n")
            start, cells, at = text.startswith(_MARK), [], 0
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


def patch_text(sheet: Sheet, column: str, edits: Edits, output: Path, encoding: str) -> None:
    assert sheet.lines is not None and sheet.separator is not None
    lines, separator, at = sheet.lines, sheet.separator, list(sheet.columns).index(column) + 1
    codec = _exact_codec(sheet.path, encoding)
    wanted = {int(lines[e.like]): e.label for e in edits.values() if e and e.like is not None}
    first = enumerate(islice(_records(sheet.path, codec, separator), max(wanted, default=0)), 1)
    spelling = {wanted[line]: pieces[at] for line, pieces in first if line in wanted}
    by_line = {int(lines[row]): edit for row, edit in edits.items()}
    with _open(output, "wt", encoding=codec, newline="") as file:
        for line, (mark, *cells, end) in enumerate(_records(sheet.path, codec, separator), 1):
            if line in by_line and (edit := by_line[line]) is None:
                cells, end = [], ""
            elif line in by_line and edit is not None:
                cells += [""] * (at - len(cells))
                new = _new_cell(edit.label, cells[at - 1], separator)
                cells[at - 1] = spelling.get(edit.label, new)
            try:
                file.write(mark + separator.join(cells) + end)
            except UnicodeEncodeError:
                raise ValueError(
                    f"The new label {cells[at - 1]!r} cannot be written in {encoding}, the "
                    f"encoding of {sheet.path}."
                ) from None
