"""What kind of thing a column holds, from its name and its cells."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from numbers import Real

import numpy as np

from noisymetric.columns.cells import Cells, as_numbers, as_text, cell_text, fold, is_gap, quote
from noisymetric.columns.dates import looks_like_date
from noisymetric.columns.frames import Table
from noisymetric.columns.numbers import TRUTH, is_vector
from noisymetric.columns.pictures import is_file, is_picture_name
from noisymetric.core.arrays import Floats
from noisymetric.core.rows import spread_sample
from noisymetric.core.validation import check_option
from noisymetric.datasets.listing import Member

NUMBER, BOOLEAN, CATEGORY, DATE = "number", "boolean", "category", "date"
TEXT, VECTOR, PICTURE = "text", "vector", "picture"
KINDS = (NUMBER, BOOLEAN, CATEGORY, DATE, "date-dmy", "date-mdy", TEXT, VECTOR, PICTURE)
ROW_ID, EMPTY, IGNORED = "row id", "empty", "ignored"
"""Reasons to leave a column out."""

FEW_VALUES = 32
"""Repeated values, however long, are categories if there are no more than this."""
SENTENCE_WORDS = 4
"""Values that typically have this many words share words, which a category would not see."""
SHORTEST_RUN = 16
"""This many columns numbered in a row, as in e_0, e_1, …, are one vector."""
_SAMPLE_ROWS = 1000
_MIN_COUNTER_ROWS = 10
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(uu|gu)?id|id[\W_].*)|.*[a-z](Id|ID)")
_COUNTER_NAME = re.compile(
    r"(?i)unnamed: \d+(\.\d+)?|__index_level_\d+__|index|idx|row|key|n[or]\.?|.*#|.*[\W_]no\.?"
)
_CODE = re.compile(r"[!-/:-~]*\d[!-~]*|\w+[ #]+\d+")
_NUMBERED = re.compile(r"(.*?)(\d*)", re.S)


def _is_row_id(name: str, values: Floats, first: bool) -> bool:
    known = values[np.isfinite(values)]
    if np.any(known % 1):
        return False
    if _ID_NAME.fullmatch(name):
        return True
    if _COUNTER_NAME.fullmatch(name):
        return name.startswith(("Unnamed: 0", "__")) or len(np.unique(known)) == len(known)
    if len(known) < _MIN_COUNTER_ROWS:
        return False
    rising = first and len(known) >= 2 * _MIN_COUNTER_ROWS and np.all(np.diff(known) > 0)
    return bool(rising or np.all(np.diff(np.sort(known)) == 1))


def may_count_rows(sample: Cells) -> bool:
    """Whether some of a column's cells are whole numbers that all differ."""
    values = np.asarray(sample)
    whole = values.dtype.kind in "iuf" and not np.any(values % 1)
    return whole and len(np.unique(values)) == len(values)


def is_counter(name: str, cells: Cells) -> bool:
    return may_count_rows(cells) and _is_row_id(name, np.asarray(cells, float), False)


def numeric_kind(name: str, cells: Cells, values: Floats, first: bool) -> str | None:
    """The kind of a column that reads as ``values``; None if it has more words than numbers, or
    words beside true and false."""
    unread = np.flatnonzero(~np.isfinite(values))
    words = sum(not is_gap(cell_text(cells[row])) for row in unread)
    if words > len(values) - len(unread):
        return None
    if len(unread) == len(values):
        return EMPTY
    if _is_row_id(name, values, first):
        return ROW_ID
    if cell_text(cells[int(np.isfinite(values).argmax())]).isalpha():
        return None if words else BOOLEAN
    return NUMBER


def _words(text: str) -> float:
    """Scripts with wide characters use no spaces, and about two characters a word."""
    return len(text.split()) + sum(unicodedata.east_asian_width(c) == "W" for c in text[:40]) / 2


def most(test: Callable[[str], object], texts: list[str], share: float = 0.5) -> bool:
    sample = [texts[at] for at in spread_sample(len(texts), _SAMPLE_ROWS)]
    return sum(bool(test(text)) for text in sample) > share * len(sample)


def word_kind(name: str, cells: Cells, exists: Callable[[str], bool]) -> str:
    """The kind of a column that is mostly not numbers. ``exists`` looks for a file by name."""
    if holds_stored(cells):
        return PICTURE
    texts = [text for text in as_text(cells) if not is_gap(text)]
    if most(is_vector, texts):
        return VECTOR
    if most(lambda text: is_picture_name(text) and exists(text), texts):
        return PICTURE
    if most(looks_like_date, texts):
        return DATE
    values = sorted(set(map(fold, set(texts))))
    if set(values) <= TRUTH.keys():
        return BOOLEAN
    if _ID_NAME.fullmatch(name):
        return ROW_ID
    if 2 * len(values) <= len(texts) or len(values) == 1:
        long = len(values) > FEW_VALUES and most(lambda v: _words(v) >= SENTENCE_WORDS, values)
        return TEXT if long else CATEGORY
    if most(is_picture_name, values) or most(_CODE.fullmatch, values, 0.9):
        return ROW_ID if len(values) > 0.9 * len(texts) else CATEGORY
    return TEXT


def may_be_id(name: str, kind: str | None, cells: Cells) -> bool:
    """By its name, or as a category of many codes such as P17."""
    if kind != CATEGORY:
        return kind == ROW_ID or bool(_ID_NAME.fullmatch(name))
    values = sorted(set(as_text(cells)))
    return len(values) > FEW_VALUES and most(_CODE.fullmatch, values, 0.9)


def holds_codes(name: str, cells: Cells) -> bool:
    """Whether a left-out column holds codes such as part numbers, and is not named as an id."""
    named = _ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name)
    return not named and numeric_kind(name, cells, as_numbers(cells).read("point"), False) is None


def holds_vectors(cells: Cells) -> bool:
    """Whether the cells are lists or arrays of numbers."""
    filled = (c for c in cells if c is not None and not (isinstance(c, list) and not c))
    first = next(filled, next((cell for cell in cells if cell is not None), None))
    if isinstance(first, list | tuple):
        return all(entry is None or isinstance(entry, Real | np.bool_) for entry in first)
    return isinstance(first, np.ndarray) and first.dtype.kind in "biuf"


def holds_stored(cells: Cells) -> bool:
    """Whether the cells are pictures themselves, and not their names."""
    objects = isinstance(cells, np.ndarray) and cells.dtype == object
    return objects and any(isinstance(cell, Member) for cell in cells[:_SAMPLE_ROWS])


def find_kind(name: str, cells: Cells, first: bool) -> str:
    """One of `KINDS`, or the reason to leave the column out."""
    if holds_vectors(cells):
        return VECTOR
    if isinstance(cells[0], Member) or holds_stored(cells):
        return PICTURE
    numeric = numeric_kind(name, cells, as_numbers(cells).read("point"), first)
    return numeric or word_kind(name, cells, is_file)


def find_kinds(table: Table, chosen: Mapping[str, str]) -> dict[str, str]:
    """`find_kind` of each column whose kind is neither ``chosen`` nor known to the table."""
    for name, kind in chosen.items():
        check_option(f"The kind of {name!r}", kind, KINDS)
        if name not in table.columns:
            raise ValueError(f"kinds names {name!r}, but there are only {quote(table.columns)}.")
    return {
        name: chosen.get(name) or table.kinds.get(name) or find_kind(name, cells, not at)
        for at, (name, cells) in enumerate(table.columns.items())
    }


def numbered_runs(names: Iterable[str]) -> list[list[str]]:
    """The runs of at least `SHORTEST_RUN` names that differ only in a rising number."""

    def key(entry: tuple[int, str]) -> tuple[str, int | None]:
        found = _NUMBERED.fullmatch(entry[1])
        assert found is not None
        return found[1], int(found[2]) - entry[0] if found[2] else None

    runs = ([name for _, name in run] for _, run in groupby(enumerate(names), key))
    return [run for run in runs if len(run) >= SHORTEST_RUN]
