"""Dates and times, as a point in time and a place in the year, the week and the day."""

import re
import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from noisymetric.columns.cells import Cells, distinct_text, is_gap, quote
from noisymetric.columns.numbers import CellError
from noisymetric.core.arrays import Floats
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.warn import warn

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th|\.)?", r"(?:\d{4}|\d\d)"
_TIME = r"(?:,?[\st]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[ap]m\s*)?(?:z|utc|gmt|[-+]\d\d:?\d*)?)?"
_IN_DOUBT = re.compile(rf"(\d\d?)([-/.])\s?(\d\d?)\2\s?{_YEAR}{_TIME}", re.I)
_YEAR_FIRST = re.compile(rf"\d{{4}}(?:([-/.])\d\d?\1\d\d?{_TIME}|-(?:0\d|1[012]))", re.I)
_NAMED = re.compile(
    rf"(?:[a-z]{{3,9}},?\s+)?(?:{_DAY}[-/\s]*{_MONTH}[-/,\s]*{_YEAR}"
    rf"|{_MONTH}[-/\s]+{_DAY}[-/,\s]+{_YEAR}|\d{{4}}[-/\s]{_MONTH}[-/\s]\d\d?){_TIME}",
    re.I,
)
COMPACT = re.compile(r"(?:1[89]|20)\d\d(?:0[1-9]|1[012])(?:0[1-9]|[12]\d|3[01])")
"""As 19840307. It is read among dates, but a column of nothing else may as well be numbers."""
_WITH_UNITS = re.compile(r"^(\d{4})[年년.]\s?(\d\d?)[月월.]\s?(\d\d?)[日일.]")
_DAYS = np.array([365.2425, 7.0, 1.0])


class OrderInDoubtError(CellError):
    """No date in the column shows whether the day or the month comes first."""


def _without_units(text: str) -> str:
    """2024年1月2日 and 2024. 1. 2. as 2024-1-2."""
    return _WITH_UNITS.sub(r"\1-\2-\3", text)


def looks_like_date(text: str) -> bool:
    return any(form.fullmatch(_without_units(text)) for form in (_YEAR_FIRST, _IN_DOUBT, _NAMED))


def day_comes_first(cells: Cells, otherwise: bool | None) -> bool | None:
    """The order of dates such as 01/02/2024, if the cells show one. Dots put the day first."""
    texts, codes = distinct_text(cells)
    found = {at: match for at, text in enumerate(texts) if (match := _IN_DOUBT.fullmatch(text))}
    day_first = any(int(m[1]) > 12 or (m[2] == "." and int(m[3]) <= 12) for m in found.values())
    month_first = any(int(m[3]) > 12 for m in found.values())
    if day_first != month_first:
        return day_first
    if found and otherwise is None:
        at = next(iter(found))
        problem = f"{texts[at]!r} may have the day or the month first"
        raise OrderInDoubtError(int(np.argmax(codes == at)), problem)
    if day_first:
        first = "day" if otherwise else "month"
        warn(
            f"A column of dates mixes both orders of day and month. In doubt, the {first} is "
            "taken to come first."
        )
    return otherwise


def days_of(texts: list[str], day_first: bool) -> Floats:
    """Days since 1970, or NaN. pandas would apply ``dayfirst`` to 2024-01-02 as well."""
    texts, days = list(map(_without_units, texts)), np.full(len(texts), np.nan)
    for forms, first in (([_YEAR_FIRST, _NAMED, COMPACT], False), ([_IN_DOUBT], day_first)):
        at = [i for i, text in enumerate(texts) if any(form.fullmatch(text) for form in forms)]
        # pandas warns of each date whose order it had to turn round.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            options = {"format": "mixed", "utc": True, "errors": "coerce", "dayfirst": first}
            times = pd.to_datetime([texts[i] for i in at], **options).tz_localize(None).to_numpy()
        days[at] = (times.astype("datetime64[ms]") - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return days


@dataclass(frozen=True)
class DateCoder:
    """``(days − centre) / spread``, and a point on a circle for each of the ``periods``."""

    centre: float
    spread: float
    periods: Floats
    day_first: bool | None
    """How the training data wrote dates, for a later table that does not show it."""

    @classmethod
    def of(cls, cells: Cells, day_first: bool | None = None) -> Self:
        told, day_first = day_first, day_comes_first(cells, day_first)
        if told not in (None, day_first):
            first, kind = ("day", "date-dmy") if day_first else ("month", "date-mdy")
            raise ValueError(f"its dates have the {first} first. Give its kind as {kind}")
        days = days_of(distinct_text(cells)[0], bool(day_first))
        if not len(days := np.unique(days[np.isfinite(days)])):
            raise TooLittleDataError("it holds no date")
        repeats = np.ptp(days) > _DAYS
        repeats[-1] &= np.any(days % 1)
        return cls(float(days.mean()), float(days.std()) or 1.0, _DAYS[repeats], day_first)

    def __call__(self, cells: Cells) -> Floats:
        texts, codes = distinct_text(cells)
        days = days_of(texts, bool(day_comes_first(cells, self.day_first)))
        if unread := [
            t for t, day in zip(texts, days, strict=True) if day != day and not is_gap(t)
        ]:
            warn(f"{quote(unread, 3)} in a column of dates counts as a gap.")
        angles = 2 * np.pi * days[:, None] / self.periods
        # Together the circles vary as much as the point in time.
        circles = np.hstack([np.sin(angles), np.cos(angles)]) / np.sqrt(max(len(self.periods), 1))
        return np.column_stack([(days - self.centre) / self.spread, circles])[codes]
