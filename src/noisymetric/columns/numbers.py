"""Numbers, booleans and vectors. Like every coder, each gives a row of NaN for a gap."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from noisymetric.columns.cells import Cells, as_numbers, as_text, cell_text, is_gap, quote
from noisymetric.core.arrays import Floats
from noisymetric.core.warn import warn

TRUTH = {"true": 1, "yes": 1, "y": 1, "1": 1, "false": 0, "no": 0, "n": 0, "0": 0}
_VECTOR = re.compile(r"\[(?=\D*\d)(?:[-+\d.e,\s]|nan)*\]", re.I)


class CellError(ValueError):
    """What is wrong with one cell. Whoever knows the table adds the place."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = int(row)


@dataclass(frozen=True)
class NumberCoder:
    def __call__(self, cells: Cells) -> Floats:
        numbers = as_numbers(cells)
        if (row := numbers.ambiguous_row) is not None and "," in (text := cell_text(cells[row])):
            raise CellError(row, f"{text!r} may have decimals or a thousands separator")
        values = numbers.read("point")
        for row in np.flatnonzero(~np.isfinite(values)).tolist():
            if not is_gap(text := cell_text(cells[row])):
                raise CellError(row, f"{quote([text])} is not a number")
        return values[:, None]


def truth_as_digits(cells: Cells) -> Cells:
    """Yes and no, in their common spellings, as 1 and 0. Other cells stay as they are."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        return cells
    return [str(TRUTH.get(text.casefold(), text)) for text in as_text(cells)]


@dataclass(frozen=True)
class BooleanCoder:
    """A third answer is a gap, as a new category is."""

    def __call__(self, cells: Cells) -> Floats:
        digits = truth_as_digits(cells)
        values = as_numbers(digits).read("point")
        unread = ~np.isfinite(values)
        texts = dict.fromkeys(cell_text(digits[row]) for row in np.flatnonzero(unread))
        if words := [text for text in texts if not is_gap(text)]:
            warn(f"{quote(words, 3)} in a column of yes and no counts as a gap.")
        return np.where(unread, np.nan, values)[:, None]


def is_vector(text: str) -> bool:
    return bool(_VECTOR.fullmatch(text))


def _vector(cell: Any, row: int) -> Floats | None:
    try:
        if isinstance(cell, list | tuple | np.ndarray):
            return np.asarray(np.ma.filled(np.ma.array(cell, np.float32), np.nan))
        if is_gap(text := cell_text(cell)):
            return None
        return np.array(text.strip("[]").split("," if "," in text else None), np.float32)
    except (TypeError, ValueError) as error:
        raise CellError(row, f"{quote([cell_text(cell)])} is not a list of numbers") from error


@dataclass(frozen=True)
class VectorCoder:
    """A list of ``width`` numbers in each cell, or its text: ``[0.1, 0.2]`` or ``[0.1 0.2]``."""

    width: int

    @classmethod
    def of(cls, cells: Cells) -> "VectorCoder":
        vectors = (_vector(cell, row) for row, cell in enumerate(cells))
        return cls(
            next((vector.size for vector in vectors if vector is not None and vector.size), 1)
        )

    def __call__(self, cells: Cells) -> Floats:
        values = np.full((len(cells), self.width), np.nan, np.float32)
        for row, cell in enumerate(cells):
            if (vector := _vector(cell, row)) is None or not vector.size:
                continue
            if vector.shape != (self.width,) or np.isinf(vector).any():
                raise CellError(row, f"it is not a list of {self.width:,} finite numbers")
            values[row] = vector
        return values
