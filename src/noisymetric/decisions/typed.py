"""Whether a file that is about to be replaced holds somebody's work."""

import codecs
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from noisymetric.columns.cells import fold
from noisymetric.io.formats import WRITERS, format_of, read_sheet
from noisymetric.io.formats.grid import SAMPLE_ROWS
from noisymetric.io.formats.text import TEXT, text_rows

VERDICTS = ["given", "suggested", "p_wrong", "suspect", "likeliest", "confidence"]
"""The columns that every list takes from the audit's table."""
_LAST = ("neighbour_3", "second_row", "reviewed", "content")


def _to_fill_in(header: Sequence[str]) -> list[int]:
    """The columns of decisions, and any that were added to a list of suspects: among its verdicts,
    or at its end. Our own log of changes has none."""
    keys = [fold(name.removeprefix(codecs.BOM_UTF8.decode("latin-1"))) for name in header]
    if "given" not in keys or "decided_by" in keys:
        return []
    typed = [at for at, key in enumerate(keys) if key in ("decision", "corrected")]
    if not set(VERDICTS) <= set(keys):
        return typed
    verdicts = range(keys.index(VERDICTS[0]), keys.index(VERDICTS[-1]))
    last = max((at for at, key in enumerate(keys) if key in _LAST), default=len(keys))
    inserted = [at for at in verdicts if keys[at] not in VERDICTS]
    return [*typed, *inserted, *range(last + 1, len(keys))]


def _in_lines(lines: Iterator[list[str]]) -> bool:
    if not (typed := next(filter(None, map(_to_fill_in, islice(lines, SAMPLE_ROWS))), [])):
        return False
    try:
        return any(line[at].strip() for line in lines for at in typed if at < len(line))
    except ValueError:  # a slip of whoever typed
        return True


def holds_decisions(path: Path) -> bool:
    if not path.is_file() or path.suffix.lower() not in WRITERS:
        return False
    try:
        if format_of(path) is TEXT:
            with path.open("rb") as file:
                wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            with text_rows(path, "utf-16" if wide else "latin-1") as (lines, _):
                return _in_lines(lines)
        with warnings.catch_warnings(action="ignore"):
            sheet = read_sheet(path)
    except ValueError:  # no table
        return False
    names = list(sheet.columns)
    return any(any(sheet.text(names[at])) for at in _to_fill_in(names))
