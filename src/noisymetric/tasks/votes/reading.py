"""Reading items and their votes, from two files or from one."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Ints
from noisymetric.io.dataset import Dataset, open_table, read_dataset
from noisymetric.io.features import expand_names
from noisymetric.io.formats import read_sheet
from noisymetric.io.items import as_items
from noisymetric.io.sheet import Sheet
from noisymetric.io.vote_columns import VoteColumns, find_vote_columns
from noisymetric.io.votes import check_wide_ids, find_items, with_gold, with_votes
from noisymetric.options import Options

Matrix = NDArray[Any] | None


def _without(sheet: Sheet, names: Collection[str | None]) -> Sheet:
    rest = {name: read for name, read in sheet.columns.items() if name not in names}
    short = {row: name for row, name in sheet.short_rows.items() if name in rest}
    return replace(sheet, columns=rest, short_rows=short)


@dataclass(frozen=True)
class VoteReader:
    """The options are the command line's (see docs/crowds.md)."""

    options: Options

    def read(self, table: Path) -> Dataset:
        reading, votes = self.options, self.options.votes
        X, sheet = open_table(table, reading.features, reading.encoding, reading.sheet)
        if votes is not None and votes.resolve() != table.resolve():
            return self._apart(X, sheet, read_sheet(votes, reading.encoding))
        id, gold = reading.id and sheet.find(reading.id, "--id"), self._gold(sheet)
        rest, only_votes = self._without_gold(sheet), votes is not None
        columns = find_vote_columns(
            rest, id, self.options.annotator, self.options.label, only_votes
        )
        columns = replace(columns, item=id or columns.item)
        items: Ints
        if columns.annotator is None:
            data, items = self._wide(X, sheet, columns), np.arange(sheet.n_rows)
        else:
            data, items = self._long(X, sheet, columns, only_votes)
        return with_gold(data, sheet, gold, items) if gold else data

    def _named(self, X: Matrix, sheet: Sheet, flag: str) -> list[str]:
        """The columns that --ignore or --features names. Beside a matrix, they name none."""
        patterns = self.options.ignore if flag == "--ignore" else self.options.features
        return expand_names(sheet, patterns, flag) if X is None else []

    def _items(self, X: Matrix, whole: Sheet, items: Sheet, id: str | None) -> Dataset:
        """``items`` is what is left of ``whole`` without the votes."""
        ignore, features = (
            [name for name in self._named(X, whole, flag) if name in items.columns]
            for flag in ("--ignore", "--features")
        )
        reading = replace(self.options, id=id, ignore=ignore, features=features)
        roles = {"group": self.options.group, "need_features": False}
        return read_dataset(items.path, reading, opened=(X, items), **roles)

    def _gold(self, sheet: Sheet) -> str | None:
        return self.options.gold and sheet.find(self.options.gold, "--gold")

    def _without_gold(self, sheet: Sheet) -> Sheet:
        return _without(sheet, [self.options.gold and sheet.match(self.options.gold)])

    def _apart(self, X: Matrix, whole_table: Sheet, whole_votes: Sheet) -> Dataset:
        table, votes = self._without_gold(whole_table), self._without_gold(whole_votes)
        columns = find_vote_columns(
            votes, self.options.id, self.options.annotator, self.options.label, True, table
        )
        id = self.options.id or (columns.item and table.match(columns.item))
        data, by_id = self._items(X, whole_table, table, id), bool(id) or table.files is not None
        items = find_items(votes, columns, data, by_id, drop=self.options.missing == "drop")
        data = with_votes(
            data, votes, columns, items, bool(self.options.annotator), self.options.keep_case
        )
        if (
            self.options.gold
            and not whole_table.match(self.options.gold)
            and whole_votes.match(self.options.gold)
        ):
            return with_gold(
                data, whole_votes, whole_votes.find(self.options.gold, "--gold"), items
            )
        gold = self._gold(whole_table)
        return with_gold(data, whole_table, gold, np.arange(table.n_rows)) if gold else data

    def _wide(self, X: Matrix, sheet: Sheet, columns: VoteColumns) -> Dataset:
        if columns.item is not None:
            check_wide_ids(sheet, columns.item)
        ignored = self._named(X, sheet, "--ignore")
        columns = replace(columns, labels=[name for name in columns.labels if name not in ignored])
        data = self._items(
            X, sheet, self._without_gold(_without(sheet, columns.labels)), columns.item
        )
        return with_votes(
            data,
            sheet,
            columns,
            np.arange(sheet.n_rows),
            bool(self.options.annotator),
            self.options.keep_case,
        )

    def _long(
        self, X: Matrix, sheet: Sheet, columns: VoteColumns, only_votes: bool
    ) -> tuple[Dataset, Ints]:
        """With each row's item. A file of ``only_votes`` has no features but those named."""
        unused = {*columns.of_votes, self._gold(sheet), *self._named(X, sheet, "--ignore")}
        chosen = [name for name in self._named(X, sheet, "--features") if name not in unused]
        content = chosen or [name for name in sheet.columns if name not in unused]
        asked_for = [
            *chosen,
            *filter(None, [self.options.group and sheet.find(self.options.group, "--group")]),
        ]
        others = set(sheet.columns) - {*columns.of_votes, columns.item, *asked_for}
        used = _without(sheet, others) if only_votes and columns.item else self._without_gold(sheet)
        merged = as_items(X, used, columns, content, asked_for)
        data = self._items(merged.X, sheet, merged.sheet, merged.id)
        data = replace(data, left_out=data.left_out | merged.left_out)
        return with_votes(
            data, sheet, columns, merged.item, True, self.options.keep_case
        ), merged.item
