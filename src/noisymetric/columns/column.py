"""One column of a table as a block of numbers that varies as much as any other."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from noisymetric.columns.categories import CategoryCoder
from noisymetric.columns.cells import Cells
from noisymetric.columns.dates import DateCoder
from noisymetric.columns.kinds import BOOLEAN, CATEGORY, DATE, NUMBER, PICTURE, TEXT, VECTOR
from noisymetric.columns.ngrams import NgramCoder
from noisymetric.columns.numbers import BooleanCoder, NumberCoder, VectorCoder
from noisymetric.columns.pretrained import PICTURE_MODEL, PretrainedCoder
from noisymetric.core.arrays import Floats

_EMBEDDINGS = (TEXT, VECTOR, PICTURE)


class Coder(Protocol):
    """A frozen dataclass that a model file can hold."""

    def __call__(self, cells: Cells) -> Floats:
        """A row of numbers for each cell, with NaN for a gap."""
        ...


def fit_coder(
    kind: str, cells: Cells, text_width: int, text_model: str | None, picture_model: str | None
) -> Coder:
    if kind in (NUMBER, BOOLEAN):
        return NumberCoder() if kind == NUMBER else BooleanCoder()
    if kind == CATEGORY:
        return CategoryCoder.of(cells)
    if kind.startswith(DATE):
        return DateCoder.of(cells, None if kind == DATE else kind == "date-dmy")
    if kind == VECTOR:
        return VectorCoder.of(cells)
    if kind == PICTURE:
        return PretrainedCoder.of("picture", picture_model or PICTURE_MODEL, cells)
    return (
        PretrainedCoder.of("text", text_model, cells)
        if text_model
        else NgramCoder.of(cells, text_width)
    )


def read_values(coder: Coder, sources: list[Cells], device: str | None) -> Floats:
    """What ``coder`` makes of one column, or of several side by side."""
    if isinstance(coder, PretrainedCoder):
        return coder(sources[0], device)
    return coder(sources[0]) if len(sources) == 1 else np.hstack(list(map(coder, sources)))


@dataclass(frozen=True)
class Column:
    """``(values − centre) · factor``, with ``fill`` in the gaps."""

    sources: list[str]
    """One name, or those of a vector's entries."""
    kind: str
    coder: Coder
    fill: Floats
    centre: Floats
    factor: float
    marks_gaps: bool
    """Whether one more number says which rows have a gap."""

    @classmethod
    def of(cls, sources: list[str], kind: str, coder: Coder, values: Floats, alone: bool) -> Self:
        """Scaled to a total variance of one. An embedding keeps its origin, which its directions
        are measured from, and its scale too if it is ``alone``."""
        gaps = np.isnan(values)
        known = values[~gaps.all(axis=1)] if gaps.any() else values
        if not len(known):
            known = np.zeros((1, values.shape[1]))
        mean = np.nansum(known, 0, np.float64) / np.maximum(np.sum(known == known, axis=0), 1)
        fill = np.median(known, axis=0) if kind in (NUMBER, BOOLEAN) else mean
        with np.errstate(over="ignore"):
            spread = float(np.sqrt(np.nansum((known - mean.astype(known.dtype)) ** 2) / len(known)))
        if not np.isfinite(spread):
            raise ValueError("it holds values too large to square. Rescale it")
        embedding = kind in _EMBEDDINGS
        constant = spread <= 1e-14 * np.abs(mean).max()
        factor = 1.0 if constant or (embedding and alone) else 1 / spread
        marks_gaps = kind in (NUMBER, BOOLEAN, DATE) and bool(gaps.any())
        return cls(sources, kind, coder, fill, mean * (not embedding), factor, marks_gaps)

    @property
    def name(self) -> str:
        first, *rest = self.sources
        return f"{first}..{rest[-1]}" if rest else first

    @property
    def is_needed(self) -> bool:
        """Whether a later table must have it. Any other counts as gaps if it is absent."""
        return isinstance(self.coder, NumberCoder)

    @property
    def width(self) -> int:
        return len(self.fill) + self.marks_gaps

    @property
    def output_names(self) -> list[str]:
        parts: list[object] = list(range(len(self.fill)))
        if isinstance(self.coder, CategoryCoder) and len(self.coder.names) == len(parts):
            parts = [name or "gap" for name in self.coder.names]
        names = (
            self.sources if len(self.sources) == len(parts) else [f"{self.name}_{p}" for p in parts]
        )
        return [*names, f"{self.name}_gap"] if self.marks_gaps else list(names)

    def finish(self, values: Floats) -> Floats:
        """The block for what `read_values` gave."""
        gaps = np.isnan(values)
        block = np.where(gaps, self.fill.astype(values.dtype), values)
        block -= self.centre.astype(block.dtype)
        block *= self.factor
        parts = [block, gaps[:, :1]] if self.marks_gaps else [block]
        return np.hstack(parts, dtype=np.float32)
