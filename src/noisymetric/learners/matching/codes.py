"""Dates, postcodes and phone numbers: each has one spelling, and near misses of its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.cells import Cells, as_text, distinct_text, is_gap
from noisymetric.columns.dates import (
    COMPACT,
    OrderInDoubtError,
    day_comes_first,
    days_of,
    looks_like_date,
)
from noisymetric.columns.kinds import DATE, holds_vectors, most
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.warn import warn

POSTCODE, PHONE = "postcode", "phone"
DAY_FIRST = {"date-dmy": True, "date-mdy": False}
CODES = (DATE, *DAY_FIRST, POSTCODE, PHONE)
PHONE_DIGITS, LOCAL_DIGITS = 9, 7
"""The last digits of a number that stay without its country's prefix, and without its area's."""
_WIDTH = 12
_NAMES = {
    POSTCODE: re.compile(r"\b(zip ?(code)?|post(al)? ?code|postal|postleitzahl|plz)\b"),
    PHONE: re.compile(r"\b((tele|cell)?phone ?(number)?|telefon\w*|mobile|tel|fax)\b"),
}
_BETWEEN_WORDS = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])")
_SHAPES = {
    POSTCODE: re.compile(r"(?=.*\d)[a-z\d -]{3,10}", re.I),
    PHONE: re.compile(r"\+?([\s()./-]*\d){6,15}(\s*(x|ext\.?|#)\s*\d+)?", re.I),
}
_EXTENSION = re.compile(r"(?<=\d)\W*(x|ext|#).*", re.I)
_ZIP_PLUS_FOUR = re.compile(r"^(\d{5}(?=\d{4}$)|\d{4,5}(?=[- ]\d{4}$)).*")
_ZONE = re.compile(r"(:\d\d(?:[.,]\d+)?)\s*(?:z|utc|gmt|[-+]\d\d:?\d*)$", re.I)


def _whole(cells: Cells) -> NDArray[Any]:
    """As texts. A column of digits with a gap has often been saved as floats."""
    texts = as_text(cells)
    return np.array([t[:-2] if t[-2:] == ".0" and t[:-2].isdecimal() else t for t in texts], object)


def code_kind(name: str, cells: Cells) -> str | None:
    """Which of `CODES` a column holds, if any. A postcode is known only by its column's name."""
    if holds_vectors(cells):
        return None
    texts = [text for text in _whole(cells) if not is_gap(text)]
    if most(lambda text: looks_like_date(text) or COMPACT.fullmatch(text), texts):
        return DATE
    for kind, shape in _SHAPES.items():
        named = _NAMES[kind].search(_BETWEEN_WORDS.sub(" ", name).lower())
        evident = kind == PHONE and most(re.compile(r"\+\d+[ -]|\(\d+\)").match, texts)
        if (named or evident) and most(shape.fullmatch, texts):
            return kind
    return None


def date_kind(cells: Cells, kind: str) -> str:
    """With the order of day and month, if all of a column shows one."""
    try:
        first = day_comes_first(cells, None) if kind == DATE else None
    except OrderInDoubtError:
        return kind
    return next((name for name, order in DAY_FIRST.items() if order == first), kind)


def _days(cells: Cells, kind: str, sources: Ints) -> Floats:
    """By the local clock. Each source may put the day or the month first."""
    days, every = np.full(len(sources), np.nan), np.array(cells, object)
    for rows in pd.RangeIndex(len(sources)).groupby(sources).values():
        try:
            first = day_comes_first(every[rows], DAY_FIRST.get(kind))
        except OrderInDoubtError as error:
            warn(f"{error}, and is read with the day first. Its kind may be given as date-mdy.")
            first = True
        texts, codes = distinct_text(every[rows])
        days[rows] = days_of([_ZONE.sub(r"\1", text) for text in texts], bool(first))[codes]
    return days


def _spelled(text: str, kind: str) -> str:
    if kind == POSTCODE:  # a spreadsheet drops its leading zeros
        return re.sub(r"[^a-z\d]", "", _ZIP_PLUS_FOUR.sub(r"\1", text.lower())).lstrip("0")
    if kind == PHONE:
        return re.sub(r"\D", "", _EXTENSION.sub("", text)).lstrip("0")[-PHONE_DIGITS:]
    return re.sub(r"\D", "", text)[-6:]


def _is_slip(first: Ints, second: Ints) -> Ints:
    """Whether rows of characters differ in at most one, or in two neighbours that are swapped."""
    count = np.sum(differ := first != second, axis=1)
    crossed = (first[:, 1:] == second[:, :-1]) & (first[:, :-1] == second[:, 1:]) & differ[:, 1:]
    return np.asarray((count <= 1) | ((count == 2) & crossed.any(axis=1)))


@dataclass(frozen=True)
class Codes:
    kind: str
    spelled: NDArray[Any]
    """Empty for a gap. A date is YYMMDD, as some files lack the century; if invalid, digits."""
    dates: Cells | None = None
    """In ISO spelling, with their times."""

    @classmethod
    def of(cls, cells: Cells, kind: str, sources: Ints) -> Self:
        texts, codes = distinct_text(cells := _whole(cells))
        spelled = np.array(["" if is_gap(t) else _spelled(t, kind) for t in texts], object)[codes]
        if not kind.startswith(DATE):
            return cls(kind, spelled)
        known = np.isfinite(days := _days(cells, kind, sources))
        dates = np.full(len(days), None)
        dates[known] = np.rint(days[known] * 86400).astype("datetime64[s]").astype(str)
        spelled[known] = [text[2:10].replace("-", "") for text in dates[known]]
        return cls(kind, spelled, dates)

    def _loosely(self, text: str) -> str:
        """Without the area's prefix, or the order of day and month."""
        if self.dates is not None:
            return text[:2] + "".join(sorted([text[2:4], text[4:]]))
        return text[-LOCAL_DIGITS:] if self.kind == PHONE else text

    def similarities(self, pairs: Ints) -> Iterator[tuple[str, Floats]]:
        """1 or 0 for each pair, and NaN where either field is empty."""
        codes, distinct = pd.factorize(self.spelled)
        one, other = codes[pairs.T]
        gap = np.where((distinct == "")[one] | (distinct == "")[other], np.nan, 0).astype("f4")
        yield "equal", gap + (one == other)
        loose = pd.factorize(np.array([*map(self._loosely, distinct)], object))[0]
        padded = b"".join(t.encode("ascii", "replace").rjust(_WIDTH)[-_WIDTH:] for t in distinct)
        letters = np.frombuffer(padded, np.uint8).reshape(-1, _WIDTH)
        yield "close", gap + (_is_slip(letters[one], letters[other]) | (loose[one] == loose[other]))
