"""Reading items and their votes, from two files or from one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.io.dataset import Dataset, open_table
from noisymetric.io.features import expand_names
from noisymetric.io.formats import read_sheet
from noisymetric.io.items import as_items
from noisymetric.io.sheet import Sheet
from noisymetric.io.vote_columns import VoteColumns, find_vote_columns
from noisymetric.io.votes import check_wide_ids, find_items, with_votes
from noisymetric.workflows.reading import Encoding, Reading, as_list

Matrix = NDArray[Any] | None


@dataclass(frozen=True)
class VoteReader:
    """The options are the command line's (see docs/crowds.md)."""

    reading: Reading
    encoding: Encoding
    annotator: Sequence[str]
    label: str | None
    gold: str | None
    group: str | None

    def read(self, table: Path, votes: Path | None) -> Dataset:
        reading = self.reading
        X, sheet = open_table(table, as_list(reading.features), reading.encoding, reading.sheet)
        if votes is not None and votes.resolve() != table.resolve():
            return self._apart(X, sheet, read_sheet(votes, reading.encoding))
        id = reading.id and sheet.find(reading.id, "--id")
        columns = find_vote_columns(sheet, id, self.annotator, self.label, votes is not None)
        columns = replace(columns, item=id or columns.item)
        return (self._wide if columns.annotator is None else self._long)(X, sheet, columns)

    def _named(self, X: Matrix, sheet: Sheet, flag: str) -> list[str]:
        """The columns that --ignore or --features names. Beside a matrix, they name none."""
        patterns = self.reading.ignore if flag == "--ignore" else self.reading.features
        return expand_names(sheet, as_list(patterns), flag) if X is None else []

    def _items(self, X: Matrix, whole: Sheet, items: Sheet, id: str | None) -> Dataset:
        """``items`` is what is left of ``whole`` without the votes."""
        ignore, features = (
            [name for name in self._named(X, whole, flag) if name in items.columns]
            for flag in ("--ignore", "--features")
        )
        reading = replace(self.reading, id=id, ignore=ignore, features=features)
        roles = {"group": self.group, "gold": self._gold(items), "need_features": False}
        return reading.read(items.path, opened=(X, items), **roles, **self.encoding.options)

    def _gold(self, sheet: Sheet) -> str | None:
        return self.gold and sheet.find(self.gold, "--gold")

    def _apart(self, X: Matrix, table: Sheet, votes: Sheet) -> Dataset:
        columns = find_vote_columns(votes, self.reading.id, self.annotator, self.label, True)
        id = self.reading.id or (columns.item and table.match(columns.item))
        data, by_id = self._items(X, table, table, id), bool(id) or table.files is not None
        items = find_items(votes, columns, data, by_id, drop=self.reading.missing == "drop")
        return with_votes(data, votes, columns, items, told=bool(self.annotator))

    def _wide(self, X: Matrix, sheet: Sheet, columns: VoteColumns) -> Dataset:
        if columns.item is not None:
            check_wide_ids(sheet, columns.item)
        others = [*self._named(X, sheet, "--ignore"), self._gold(sheet)]
        columns = replace(columns, labels=[name for name in columns.labels if name not in others])
        rest = {name: read for name, read in sheet.columns.items() if name not in columns.labels}
        short = {row: name for row, name in sheet.short_rows.items() if name in rest}
        data = self._items(X, sheet, replace(sheet, columns=rest, short_rows=short), columns.item)
        return with_votes(data, sheet, columns, np.arange(sheet.n_rows), told=bool(self.annotator))

    def _long(self, X: Matrix, sheet: Sheet, columns: VoteColumns) -> Dataset:
        unused = {*columns.of_votes, *self._named(X, sheet, "--ignore")}
        chosen = [name for name in self._named(X, sheet, "--features") if name not in unused]
        content = chosen or [name for name in sheet.columns if name not in unused]
        roles = self._gold(sheet), self.group and sheet.find(self.group, "--group")
        merged = as_items(X, sheet, columns, content, [*chosen, *filter(None, roles)])
        data = self._items(merged.X, sheet, merged.sheet, merged.id)
        data = replace(data, left_out=data.left_out | merged.left_out)
        return with_votes(data, sheet, columns, merged.item, told=True)
