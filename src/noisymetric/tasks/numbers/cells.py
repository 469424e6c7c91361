"""A column of numbers in a file: how it is read, and how it spells a new one."""

import re
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Self

import numpy as np

from noisymetric.columns.cells import (
    Numbers,
    as_numbers,
    cell_text,
    is_gap,
    is_number,
    parse_number,
    quote,
    split_unit,
)
from noisymetric.core.arrays import Floats
from noisymetric.core.warn import warn
from noisymetric.io.features import decimal_mark
from noisymetric.io.formats import format_of
from noisymetric.io.formats.parquet import PARQUET
from noisymetric.io.labels import blank_labels
from noisymetric.io.sheet import Sheet
from noisymetric.io.values import Values
from noisymetric.options import Options
from noisymetric.supervision.numbers import check_numbers, spell_number

_MARKS = {"point": ".", "comma": ","}
_KEPT = ".14g"
"""The digits that survive a list's way through a spreadsheet or pandas."""


def _number_columns(sheet: Sheet) -> dict[str, Numbers]:
    every = {name: as_numbers(read()) for name, read in sheet.columns.items()}
    return {n: one for n, one in every.items() if np.isfinite(one.read("point")).mean() > 0.5}


def _as_written(values: Floats) -> Floats:
    """Single precision holds 0.1 as 0.10000000149."""
    with np.errstate(over="ignore"):
        short = values.astype(np.float32)
    if not np.array_equal(short, values, equal_nan=True):
        return values
    return np.where(values % 1 > 0, check_numbers(short), values)


def _bare(text: str, unit: tuple[str, str]) -> str:
    """Another unit stays, and so is no number."""
    number, own = split_unit(text)
    return number if [*map(str.strip, own)] == [*map(str.strip, unit)] else text


@dataclass(frozen=True, eq=False)
class NumberCells(Values):
    lacking = "have no number"

    sheet: Sheet
    shown_mark: str | None
    """The decimal mark, unless the column leaves it open."""
    unit: tuple[str, str]
    """What most cells have before and after the number."""

    @classmethod
    def read(cls, options: Options, sheet: Sheet, asked: str) -> Self:
        cells = sheet.columns[name := sheet.find(asked, "--number")]()
        texts = sheet.text(name)
        units = Counter(split_unit(text)[1] for text in texts if not is_gap(text))
        unit = max(units, key=units.__getitem__, default=("", ""))
        numbers = as_numbers([_bare(text, unit) for text in texts] if any(unit) else cells)
        mark = numbers.evident or options.decimal
        if mark is None and numbers.ambiguous_row is not None:
            others = {n: one for n, one in _number_columns(sheet).items() if one.evident}
            mark = decimal_mark(sheet, others | {name: numbers})
        blank = blank_labels(sheet, texts)
        gap = np.array([is_gap(text) or text in blank for text in texts])
        values = np.where(gap, np.nan, numbers.read(mark or "point"))
        if len(words := np.flatnonzero(~np.isfinite(values) & ~gap)):
            first = f"{sheet.place(words[0], name)}: {quote([texts[words[0]]])} is not a number"
            if 2 * len(words) > np.sum(~gap):
                raise ValueError(f"{first}, nor are most. For classes, use --label.")
            if options.missing is None:
                raise ValueError(f"{first}. Mend it, or pass --missing drop to take it as a gap.")
            warn(f"{first}. It counts as a gap, like every other word there.")
            values[words] = np.nan
        bare = (int(row) for row in np.flatnonzero(np.abs(values) > 0) if is_number(texts[row]))
        if any(unit) and (row := next(bare, None)) is not None:  # such as 900 beside 1.2 k
            warn(
                f"{sheet.place(row, name)}: {quote([texts[row]])} has no unit. It is read as "
                f"{quote([texts[row].join(unit)])}, and so is every other number without one."
            )
        values = values if isinstance(cells, list) else _as_written(values)
        return cls(name, [name], [*map(spell_number, values.tolist())], sheet, mark, unit)

    @cached_property
    def _cells(self) -> list[Any]:
        """With None for all but the numbers."""
        cells = np.asarray(self.sheet.columns[self.name](), object).tolist()
        return [cell if text else None for cell, text in zip(cells, self.texts, strict=True)]

    @cached_property
    def _example(self) -> Any:
        return next((cell for cell in self._cells if cell is not None), "")

    @cached_property
    def _mark(self) -> str:
        if self.shown_mark:
            return self.shown_mark
        marks = {one.evident for one in _number_columns(self.sheet).values()} - {None}
        return "comma" if marks == {"comma"} else "point"

    @cached_property
    def _near(self) -> dict[str, str]:
        return {format(float(text), _KEPT): text for text in set(self.texts) if "." in text}

    def _readings(self, text: str) -> list[float]:
        return [parse_number(_bare(text, self.unit), mark) for mark in _MARKS]

    def _value(self, text: str) -> float:
        """A number as we spell it means the same in every file."""
        point, comma = self._readings(text)
        if np.isnan(comma) or point == comma or spell_number(point) == text:
            return point
        if np.isnan(point) or ("," in text and self._mark == "comma"):
            return comma
        shown = self._style[1] == "," if "," in text else self._mark == "point"
        return point if shown else np.nan

    @cached_property
    def _present(self) -> set[str]:
        return set(self.texts)

    def spelled(self, text: str) -> str:
        if text in self._present or not np.isfinite(value := self._value(text.strip())):
            return text
        plain = spell_number(value)
        return plain if plain in self._present else self._near.get(format(value, _KEPT), plain)

    def fault(self, text: str) -> str | None:
        if not np.isfinite(value := self._value(text)):
            if np.isfinite(both := self._readings(text)).all():
                small, large = map(spell_number, sorted(both, key=abs))
                return f"{text!r} may be {small} or {large}. Write one of those."
            return f"{text!r} is not a number."
        holder = next(iter(self.sheet.parts), self.sheet).path
        if value % 1 and isinstance(self._example, int) and format_of(holder) is PARQUET:
            return f"{self.name!r} is stored as whole numbers, so it cannot hold {text}."
        return None

    @cached_property
    def _style(self) -> tuple[int, str]:
        """The decimals that every cell has, and what stands between thousands."""
        texts = {_bare(cell_text(cell), self.unit) for cell in self._cells if isinstance(cell, str)}
        mark = _MARKS[self._mark]
        wholes = (text.partition(mark)[0] for text in texts)
        between = Counter(found[1] for one in wholes if (found := re.search(r"\d([^\deE])\d", one)))
        decimals = {len(text.partition(mark)[2]) for text in texts if "e" not in text.lower()}
        return min(decimals, default=0), next(iter(between.most_common(1)), ("",))[0]

    def cells(self, row: int, text: str) -> dict[str, Any]:
        value, like = float(text), self._example if self._cells[row] is None else self._cells[row]
        if isinstance(like, Decimal):
            return {self.name: Decimal(text)}
        if not isinstance(like, str):
            whole = value.is_integer() and not isinstance(like, float)
            return {self.name: int(value) if whole else value}
        decimals, between = self._style
        digits, _, fraction = np.format_float_positional(abs(value), trim="-").partition(".")
        digits = re.sub(r"(?<=\d)(?=(\d{3})+$)", between, digits)
        fraction = fraction.ljust(decimals, "0")
        number, (before, after) = digits + (fraction and _MARKS[self._mark] + fraction), self.unit
        return {self.name: "-" * (value < 0) + before + number + after}
