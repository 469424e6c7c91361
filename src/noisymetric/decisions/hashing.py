"""A number for each cell of a table, which is the same however the cell was saved or read.

Files of decisions hold sums of these numbers, so a change here orphans every saved decision.
"""

import re
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from hashlib import blake2b
from typing import Any, TypeAlias
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import Cells, as_numbers, cell_text, distinct_text, fold, is_gap
from noisymetric.columns.kinds import holds_vectors
from noisymetric.core.arrays import Ints
from noisymetric.core.blocks import block_slices
from noisymetric.datasets.listing import Stored
from noisymetric.io.sheet import INDEX_NAMES, Sheet

Hashes: TypeAlias = NDArray[np.uint64]

_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(?:\.(\d*))?(Z|[-+][\d:]+)?")


def digest(text: str | bytes) -> int:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return int.from_bytes(blake2b(data, digest_size=8).digest())


def mix(x: Hashes) -> Hashes:
    """The last step of SplitMix64."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    return x ^ (x >> np.uint64(31))


def _of_numbers(values: NDArray[Any]) -> Hashes:
    """Of about seven digits, since programs differ in the last ones; but a time or a serial number
    keeps all that stand before the point. A gap gives 0."""
    values = np.array(values, np.float64)
    large = (np.abs(values) >= 2**16) & (np.abs(values) < 2**53)
    values[large] = np.rint(values[large] * 128) / 128
    bits = (values + 0.0).view(np.uint64)
    return np.where(np.isnan(values), 0, np.where(large, bits, (bits + 2**28) >> 29) + 1)


def _of_text(text: str) -> int:
    text = " ".join(text.split()).lstrip("'")
    if moment := _MOMENT.fullmatch(text):
        day, minute, second, fraction, zone = moment.groups("")
        text = f"{day} {minute}{second or ':00'}.{fraction.rstrip('0')}".removesuffix(" 00:00:00.")
        text += "" if zone in ("Z", "+00:00") else zone
    return 0 if is_gap(text) else digest(text)


def _of_cells(cells: Cells) -> Hashes:
    values = as_numbers(cells).read("point")
    hashes = _of_numbers(values)
    worded = np.flatnonzero(~np.isfinite(values)).tolist()
    worded += [  # too many digits for a float
        row
        for row in np.flatnonzero(np.abs(values) >= 2**53).tolist()
        if not isinstance(cells[row], float | np.floating) and cell_text(cells[row]).isdecimal()
    ]
    texts, codes = distinct_text(np.fromiter((cells[row] for row in worded), object))
    hashes[worded] = np.array([*map(_of_text, texts)], np.uint64)[codes]
    return hashes


def _keys(name: str, width: int | None = None) -> Hashes:
    """Of a column, or of the columns that its vectors are spread over."""
    names = [name] if width is None else [f"{name}_{j}" for j in range(width)]
    return np.array([digest(fold(name)) for name in names], np.uint64)


@dataclass(frozen=True)
class Part:
    """A column, or a matrix. Both numbers are sums over columns, so their order does not count."""

    key: int
    """Of the names."""
    hashes: Callable[[], Hashes]
    """Of each row. For pairs, it has a column for each end."""

    def at(self, rows: Ints) -> "Part":
        """For other cases, which have these ``rows``; −1 stands for none."""
        return Part(self.key, lambda: np.append(self.hashes(), np.uint64(0))[rows])


def _matrix(name: str, X: NDArray[Any]) -> Part:
    keys = _keys(name, X.shape[1])

    def hashes() -> Hashes:
        blocks = block_slices(*X.shape)
        return np.concatenate([mix(_of_numbers(X[at]) + keys).sum(axis=1) for at in blocks])

    return Part(int(keys.sum()), hashes)


def _column(sheet: Sheet, name: str) -> Part:
    read, key = sheet.columns[name], _keys(name)
    vectors = cells if holds_vectors(cells := read()) else ()
    if len(widths := {np.size(cell) for cell in vectors if cell is not None}) == 1:
        gap = [np.nan] * widths.pop()
        return _matrix(name, np.array([gap if cell is None else cell for cell in cells], float))
    return Part(int(key[0]), lambda: mix(_of_cells(read()) + key))


def _of_picture(file: Stored | None) -> int:
    """One that cannot be read counts as none. The audit has said that it skips it."""
    try:
        return digest(file.read_bytes() if file else b"")
    except (OSError, EOFError, RuntimeError, BadZipFile, zlib.error):
        return digest(b"")


def _of_pictures(sheet: Sheet) -> Hashes:
    return np.array([*map(_of_picture, sheet.pictures(next(iter(sheet.columns))))], np.uint64)


def parts_of(sheet: Sheet, skip: Collection[str | None] = (), id: str | None = None) -> list[Part]:
    """All that a file holds on its rows, but the columns to ``skip``. An index only counts the
    rows, unless it is the ``id``."""
    unused = {*skip, "", *INDEX_NAMES, *sheet.index} - {id}
    parts = [] if sheet.main_matrix is None else [_matrix("dim", sheet.main_matrix())]
    if sheet.files is not None:
        parts.append(Part(digest(b""), partial(_of_pictures, sheet)))
    return parts + [_column(sheet, name) for name in sheet.columns if name not in unused]
