"""The tables that matching writes. They name records, and show values, as the files do."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.excerpt import Excerpt
from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Floats, Ints
from noisymetric.io.row_index import RowIndex
from noisymetric.io.write import name_rows
from noisymetric.learners.matching.merging import merge_records
from noisymetric.tasks.pairs.matching import ToMatch

_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Listing:
    read: ToMatch
    kinds: Mapping[str, str]

    @cached_property
    def _sides(self) -> list[RowIndex]:
        return [*self.read.files.sheet.sides] or [self.read.files.index]

    @cached_property
    def _side(self) -> Ints:
        return np.asarray(self.read.rows >= self._sides[0].table.n_rows, int)

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(np.bincount(self._side, minlength=len(self._sides)).tolist())

    @property
    def full_names(self) -> NDArray[Any]:
        """With the side, if there are two files."""
        return self.read.files.index.names[self.read.rows]

    @cached_property
    def _names(self) -> NDArray[Any]:
        return np.concatenate([side.names for side in self._sides])[self.read.rows]

    def _files(self, rows: Ints | slice) -> NDArray[Any]:
        return np.array([str(side.table.path) for side in self._sides], object)[self._side[rows]]

    def _typed(self, names: Mapping[str, str]) -> Table:
        """The file's columns ``names``, each under its key."""
        sheet = self.read.files.sheet
        return Table({key: sheet.as_typed(n) for key, n in names.items()}).take(self.read.rows)

    @cached_property
    def _shown(self) -> Excerpt:
        sheet = self.read.files.sheet
        names = {own: name for own in self.kinds if (name := sheet.match(own))}
        return Excerpt.of(self._typed(names), self.kinds, None)

    def _lines(self, rows: Any) -> list[str]:
        return [self._shown.line(row, _SHOWN_CHARACTERS) for row in rows]

    def pairs(self, pairs: Ints, proba: Floats) -> pd.DataFrame:
        first, second = pairs.T
        columns = {"first": self._names[first], "second": self._names[second]}
        frame = pd.DataFrame(columns).assign(probability=proba.round(6))
        frame = frame.assign(first_row=self._lines(first), second_row=self._lines(second))
        crossing = np.all(self._side[pairs] == [0, 1]) and not self.read.files.duplicates_in
        if len(self._sides) > 1 and not crossing:
            frame = frame.assign(first_file=self._files(first), second_file=self._files(second))
        return frame

    def entities(self, found: pd.DataFrame) -> pd.DataFrame:
        frame = found[["entity", "size"]]
        if len(self._sides) > 1:
            frame = frame.assign(file=self._files(slice(None)))
        sure = found["confidence"].round(6)
        frame = frame.assign(record=self._lines(range(len(found))), confidence=sure)
        frame = name_rows(frame, self._sides[0].id_name or "row", self._names)
        return frame.sort_values("entity", kind="stable")

    def merged(self, found: pd.DataFrame) -> pd.DataFrame:
        files = self.read.files
        names = {n: n for n in files.sheet.columns if n not in (files.id_name, files.source_name)}
        return merge_records(self._typed(names).columns, found.round(6), self.full_names)
