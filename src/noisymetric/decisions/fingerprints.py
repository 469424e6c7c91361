"""The fingerprint by which a decision finds its row, wherever that has moved.

In ``c1a2b3c4d-0123456789ab-2of3``, the first number stands for the names of the columns and the
second for the row's cells; a pair has one for each end. The last part is there if the row has exact
copies with the same label: this is the second of three, which are interchangeable.
"""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Ints
from noisymetric.decisions.hashing import Hashes, Part, mix

_FORM = re.compile(r"c([0-9a-f]{8})((?:-[0-9a-f]{12}){1,2})(?:-([1-9]\d*)of(\d+))?")
_KEYS = 2**32


class NotFoundError(ValueError):
    """Its text follows the name of a row, in a message."""


def _parse(text: str) -> tuple[int, Hashes, int, int]:
    if not (found := _FORM.fullmatch(text)) or int(found[3] or 1) > int(found[4] or 1):
        raise NotFoundError("has a damaged 'content'")
    cells = np.array([int(part, 16) for part in found[2].split("-")[1:]], np.uint64)
    return int(found[1], 16), cells, int(found[3] or 1), int(found[4] or 1)


def copies_in(text: str) -> int:
    return _parse(text)[3]


def _added(keys: list[int], surplus: int) -> Sequence[int] | None:
    """The columns whose keys add up to ``surplus``: any number side by side, or any two."""
    starts: dict[int, int] = {}
    for end, total in enumerate(accumulate(keys, initial=0)):
        starts[total % _KEYS] = end
        if (start := starts.get((total - surplus) % _KEYS)) is not None:
            return range(start, end)
    places = {key % _KEYS: at for at, key in enumerate(keys)}
    pairs = ([at, places.get((surplus - key) % _KEYS, at)] for at, key in enumerate(keys))
    return next((pair for pair in pairs if pair[0] != pair[1]), None)


class _Index:
    """Rows, sorted by their cells and their label."""

    def __init__(self, cells: Hashes, labels: Ints) -> None:
        self.cells = cells >> np.uint64(16)
        keys = self._keys(self.cells, labels)
        self._order = np.argsort(keys, kind="stable")
        self._sorted = keys[self._order]
        first, end = (self._sorted.searchsorted(self._sorted, side) for side in ("left", "right"))
        self.copy = np.empty((len(keys), 2), np.int64)
        """Which of how many copies each row is."""
        self.copy[self._order] = np.c_[np.arange(len(keys)) - first + 1, end - first]

    @staticmethod
    def _keys(cells: Hashes, labels: Ints) -> Hashes:
        return mix(mix(cells[:, 0]) + cells[:, -1]) + labels.astype(np.uint64)

    def copies(self, cells: Hashes, label: int) -> Ints:
        key = self._keys(cells[None], np.array([label]))[0]
        return self._order[self._sorted.searchsorted(key) : self._sorted.searchsorted(key, "right")]


class Fingerprints:
    """Of the ``n`` rows of a file. They are all computed when the first is asked for."""

    def __init__(
        self, parts: Callable[[], list[Part]], n: int, labels: NDArray[Any] | None = None
    ) -> None:
        """With ``labels``, rows are copies only if they have the same one."""
        self._read, self._n, self._labels = parts, n, labels
        self._indexes: dict[int, _Index | None] = {}

    @cached_property
    def _key(self) -> int:
        """Of all the columns."""
        parts = self._read()
        self._indexes[key := sum(part.key for part in parts) % _KEYS] = self._indexed(parts)
        return key

    @cached_property
    def _codes(self) -> tuple[Ints, dict[str, int]]:
        if self._labels is None:
            return np.zeros(self._n, np.int64), {}
        codes, names = pd.factorize(self._labels)
        return codes, {name: code for code, name in enumerate(names)}

    def _indexed(self, parts: list[Part]) -> _Index:
        total = np.zeros((self._n, 1), np.uint64)
        for part in parts:
            total = total + part.hashes().reshape(self._n, -1)
        return _Index(total, self._codes[0])

    def _index(self, key: int) -> _Index:
        """By the columns that a fingerprint was made of."""
        if key != self._key and key not in self._indexes:
            parts = self._read()
            added = _added([part.key for part in parts], self._key - key)
            kept = [part for at, part in enumerate(parts) if at not in (added or ())]
            self._indexes[key] = None if added is None else self._indexed(kept)
        if (index := self._indexes[key]) is None:
            raise NotFoundError(
                "was reviewed with other columns: this is another table, or a column has been "
                "renamed or deleted"
            )
        return index

    def text(self, row: int) -> str:
        index = self._index(self._key)
        which, copies = index.copy[row].tolist()
        cells = "".join([f"-{one:012x}" for one in index.cells[row].tolist()])
        return f"c{self._key:08x}{cells}" + (f"-{which}of{copies}" if copies > 1 else "")

    def find(self, text: str, label: str) -> int:
        """The row that ``text`` stands for. It has another ``label`` only if none has that one."""
        (key, cells, which, then), known = _parse(text), self._codes[1]
        index = self._index(key)
        copies = index.copies(cells, known.get(label, len(known)))
        if len(copies) >= then:
            return int(copies[which - 1])
        if len(copies):
            raise NotFoundError(f"was one of {then} exact copies, and there are fewer now")
        if not len(alike := np.flatnonzero((index.cells == cells).all(axis=1))):
            raise NotFoundError("is gone: it was deleted or edited, or this is another table")
        return int(alike[0])

    def ends(self, text: str) -> list[Ints]:
        """For each end of a pair of these rows, which have no labels, the rows that it may be."""
        key, cells, *_ = _parse(text)
        found = [self._index(key).copies(end, 0) for end in cells[:, None]]
        if len(found) != 2 or not all(map(len, found)):
            raise NotFoundError(
                "has lost a row: it was deleted or edited, or this is another table"
            )
        return found
