"""A column of cells read as text or as numbers."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats, Ints

Cells: TypeAlias = list[str] | NDArray[Any]
"""Text as a CSV file holds it, or the typed values of another format."""

MAX_CHARACTERS = 131_072
"""In one text."""

_GAPS = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?", "-", "–", "—", "."}
_TRUTH = {"true": 1.0, "false": 0.0}
_SPACERS = "'’ \xa0\u2009\u202f"
"""These may stand between thousands under either decimal mark."""
_UNIT = re.compile(r"([-−]?)([$€£¥₹]\s?|(?:USD|EUR|GBP|CHF)\s|)(.*\d)(\s?[$€£¥₹%]|\s[^\W\d]{1,3}|)")


class ListText(str):
    """As JSON, a cell that its file holds as a real list."""


def _grammar(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}{_SPACERS}][0-9]{{3}})+"
    return re.compile(rf"[-+−]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?\d+)?")


_GRAMMARS = {"point": _grammar(".", ","), "comma": _grammar(",", ".")}
_SPACING = dict.fromkeys(_SPACERS)
_TO_PLAIN = {
    "point": str.maketrans({**_SPACING, "−": "-", ",": None}),
    "comma": str.maketrans({**_SPACING, "−": "-", ".": None, ",": "."}),
}


def composed(text: str) -> str:
    """``text`` in the one Unicode form in which equal-looking accents are equal."""
    return unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """``text`` without what people do not mean: letter case, odd spaces and Unicode form."""
    return " ".join(composed(text).casefold().split())


def quote(items: Iterable[str], limit: int = 8) -> str:
    """The first few ``items`` in quotes, for a message of one line."""
    items = list(items)
    shown = ", ".join(
        repr(item if len(item) <= 60 else item[:57] + "...") for item in items[:limit]
    )
    return shown + (f" and {len(items) - limit:,} more" if len(items) > limit else "")


def cell_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it, without outer spaces."""
    if isinstance(cell, str):
        return composed(cell.strip())
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell)) if cell.is_integer() else repr(float(cell))
    return "" if cell is None else composed(str(cell).strip())


def as_text(cells: Cells) -> list[str]:
    """Every cell as text; an empty one is ``""``."""
    if isinstance(cells, list):
        return [composed(cell.strip()) for cell in cells]
    return [cell_text(cell) for cell in cells.tolist()]


def distinct_text(cells: Cells) -> tuple[list[str], Ints]:
    """The different texts in a column, and each row's position among them."""
    codes, texts = pd.factorize(np.array(as_text(cells), dtype=object))
    return texts.tolist(), codes


def without_zeros(texts: Iterable[str]) -> dict[str, str]:
    """A spreadsheet turns 007 into 7. This leads back, if only one text has that value."""
    codes = [(text.lstrip("0") or "0", text) for text in set(texts) if text.isdecimal()]
    counts = Counter(short for short, _ in codes)
    return {short: text for short, text in codes if counts[short] == 1 and short != text}


def is_gap(text: str) -> bool:
    """Whether a cell says that the value is missing."""
    return text.casefold() in _GAPS


def is_number(text: str) -> bool:
    """Whether ``text`` is a number with either decimal mark."""
    return any(grammar.fullmatch(text) for grammar in _GRAMMARS.values())


def split_unit(text: str) -> tuple[str, tuple[str, str]]:
    """An amount such as $12 or 12 kg: its number, and what stands before and after that."""
    found = _UNIT.fullmatch(text)
    return (found[1] + found[3], (found[2], found[4])) if found else (text, ("", ""))


def parse_number(cell: str, decimal: str) -> float:
    """The value of a cell under the decimal mark "point" or "comma"; NaN if it has none."""
    text = cell_text(cell)
    if _GRAMMARS[decimal].fullmatch(text):
        return float(text.translate(_TO_PLAIN[decimal]))
    return _TRUTH.get(text.casefold(), np.nan)


@dataclass(frozen=True)
class Numbers:
    """A column read with a decimal point and with a decimal comma.

    A cell that is no number under a convention is NaN there. Where the column has neither mark,
    the two are one array; where a convention reads none of its marks, it may be ``None``.
    """

    point: Floats | None
    comma: Floats | None

    @property
    def evident(self) -> str | None:
        """The decimal mark that reads more of the cells, if one does."""
        point, comma = (
            -1 if values is None else int(np.isfinite(values).sum())
            for values in (self.point, self.comma)
        )
        return None if point == comma else "point" if point > comma else "comma"

    @property
    def ambiguous_row(self) -> int | None:
        """A cell such as 1,234 in a column that does not show which mark it uses."""
        if self.point is None or self.comma is None or self.point is self.comma or self.evident:
            return None
        differ = (self.point != self.comma) & (np.isfinite(self.point) | np.isfinite(self.comma))
        return int(differ.argmax()) if differ.any() else None

    def read(self, decimal: str) -> Floats:
        """The values, by the column's own evidence or else by ``decimal``."""
        values = self.point if (self.evident or decimal) == "point" else self.comma
        assert values is not None
        return values


def _plain_numbers(cells: list[str]) -> Numbers | None:
    """The quick way, for a column of nothing but numbers without thousands separators."""
    joined = "\0".join(cells)
    if "_" in joined or ("," in joined and "." in joined):
        return None
    comma = "," in joined
    try:
        values = np.array(joined.replace(",", ".").split("\0") if comma else cells, np.float64)
    except ValueError:
        return None
    if not comma and "." not in joined:
        return Numbers(values, values)
    other = _GRAMMARS["point" if comma else "comma"]
    if len(values) != len(cells) or all(other.fullmatch(cell.strip()) for cell in cells):
        return None
    return Numbers(None, values) if comma else Numbers(values, None)


def as_numbers(cells: Cells) -> Numbers:
    """Read every cell as a number, with true and false as 1 and 0."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        values = cells.astype(np.float64)
        return Numbers(values, values)
    if isinstance(cells, list) and (plain := _plain_numbers(cells)):
        return plain
    texts, codes = distinct_text(cells)
    point, comma = (np.array([parse_number(t, mark) for t in texts])[codes] for mark in _GRAMMARS)
    if isinstance(cells, np.ndarray):
        # A cell that is a float already has no mark to be in doubt about.
        typed = np.array([isinstance(cell, float) for cell in cells.tolist()])
        point[typed] = comma[typed] = cells[typed]
    return Numbers(point, comma)
