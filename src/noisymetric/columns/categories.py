"""Categories, in which any two are equally far apart."""

import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from noisymetric.columns.cells import Cells, distinct_text, fold, is_gap
from noisymetric.core.arrays import Floats, Ints

MAX_CATEGORIES = 100_000
WIDTH = 128
_WHOLE = re.compile(r"(-?\d+)\.0+")


def _name(text: str) -> str:
    name = fold(unicodedata.normalize("NFKC", text).replace("\u200b", "")).removesuffix(".")
    return "" if is_gap(name) else found[1] if (found := _WHOLE.fullmatch(name)) else name


def category_names(cells: Cells) -> tuple[list[str], Ints]:
    """`distinct_text`, without what people do not mean. Every kind of gap is ``""``."""
    texts, codes = distinct_text(cells)
    return list(map(_name, texts)), codes


def _signs(name: str, width: int) -> Floats:
    digest = hashlib.shake_128(name.encode(errors="replace")).digest(width // 8)
    return 2 * np.unpackbits(np.frombuffer(digest, np.uint8)).astype(np.float32) - 1


@dataclass(frozen=True)
class CategoryCoder:
    """A column for each of ``names``. If they outnumber ``width``, each gets that many random
    signs instead, which keeps their distances nearly equal. Any other value is a gap."""

    names: list[str]
    width: int

    @classmethod
    def of(cls, cells: Cells) -> Self:
        """A value that occurs once says nothing about any other row, so it is not kept."""
        names, codes = category_names(cells)
        counts: Counter[str] = Counter()
        for name, count in zip(names, np.bincount(codes).tolist(), strict=True):
            counts[name] += count
        if len(counts) > MAX_CATEGORIES:
            raise ValueError(
                f"it has {len(counts):,} categories, and the limit is {MAX_CATEGORIES:,}. Leave "
                "it out, or read it as text"
            )
        kept = sorted(name for name, count in counts.items() if count > 1)
        return cls(kept, min(max(len(kept), 1), WIDTH))

    def __call__(self, cells: Cells) -> Floats:
        names, codes = category_names(cells)
        position = {name: at for at, name in enumerate(self.names)}
        values = np.full((len(names), self.width), np.nan, np.float32)
        for row, name in zip(values, names, strict=True):
            if name in position:
                few = len(self.names) <= self.width
                row[:] = (
                    np.arange(self.width) == position[name] if few else _signs(name, self.width)
                )
        return values[codes]
