"""Reading items and their votes, from two files or from one."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from noisymetric.core.arrays import Ints
from noisymetric.io.dataset import Dataset, read_dataset
from noisymetric.io.features import expand_names
from noisymetric.io.formats import read_sheet
from noisymetric.io.sheet import Sheet
from noisymetric.options import Options
from noisymetric.tasks.votes.cells import Voted, check_wide_ids, find_items, with_gold, with_votes
from noisymetric.tasks.votes.columns import VoteColumns, find_vote_columns
from noisymetric.tasks.votes.items import FIRST_ROW, as_items

_INPUT_PREFIXES = ("input.", "input:")
"""Those of Mechanical Turk and Toloka."""


def _without(sheet: Sheet, names: Collection[str | None]) -> Sheet:
    rest = {name: read for name, read in sheet.columns.items() if name not in names}
    short = {row: name for row, name in sheet.short_rows.items() if name in rest}
    return replace(sheet, columns=rest, short_rows=short)


@dataclass(frozen=True)
class VoteReader:
    """See docs/crowds.md for the layouts."""

    options: Options

    def read(self, table: Path) -> Voted:
        reading, votes = self.options, self.options.votes
        sheet = read_sheet(table, reading.encoding, reading.sheet, reading.features)
        if votes is not None and votes.resolve() != table.resolve():
            return self._apart(sheet, read_sheet(votes, reading.encoding))
        id, gold = reading.id and sheet.find(reading.id, "--id"), self._gold(sheet)
        rest, only_votes = self._without_gold(sheet), votes is not None
        columns = find_vote_columns(
            rest, id, self.options.annotator, self.options.label, only_votes
        )
        columns = replace(columns, item=id or columns.item)
        items: Ints
        if columns.annotator is None:
            data, items = self._wide(sheet, columns), np.arange(sheet.n_rows)
        else:
            data, items = self._long(sheet, columns, only_votes)
        return with_gold(data, sheet, gold, items, reading.abstain) if gold else data

    def _named(self, sheet: Sheet, flag: str) -> list[str]:
        """The columns that --ignore or --features names. Beside a matrix, they name none."""
        patterns = self.options.ignore if flag == "--ignore" else self.options.features
        return expand_names(sheet, patterns, flag) if sheet.matrix is None else []

    def _items(self, whole: Sheet, items: Sheet, id: str | None) -> Dataset:
        """``items`` is what is left of ``whole`` without the votes."""
        ignore, features = (
            [name for name in self._named(whole, flag) if name in items.columns]
            for flag in ("--ignore", "--features")
        )
        options = replace(self.options, id=id, ignore=(*ignore,), features=(*features,))
        group = options.group
        return read_dataset(items.path, options, opened=items, group=group, need_features=False)

    def _gold(self, sheet: Sheet) -> str | None:
        return self.options.gold and sheet.find(self.options.gold, "--gold")

    def _without_gold(self, sheet: Sheet) -> Sheet:
        return _without(sheet, [self.options.gold and sheet.match(self.options.gold)])

    def _apart(self, whole_table: Sheet, whole_votes: Sheet) -> Voted:
        table, votes = self._without_gold(whole_table), self._without_gold(whole_votes)
        columns = find_vote_columns(
            votes, self.options.id, self.options.annotator, self.options.label, True, table
        )
        id = self.options.id or (columns.item and table.match(columns.item))
        data, by_id = self._items(whole_table, table, id), bool(id) or table.files is not None
        items = find_items(votes, columns, data, by_id, drop=self.options.drop)
        voted = with_votes(data, votes, columns, items, bool(self.options.annotator), self.options)
        if not (name := self.options.gold):
            return voted
        source = whole_votes
        if whole_table.match(name) or not whole_votes.match(name):
            source, items = whole_table, np.arange(table.n_rows)
        return with_gold(voted, source, source.find(name, "--gold"), items, self.options.abstain)

    def _wide(self, sheet: Sheet, columns: VoteColumns) -> Voted:
        if columns.item is not None:
            check_wide_ids(sheet, columns.item)
        # Without ids, the votes are part of what an item is known by.
        content = self._without_gold(_without(sheet, columns.labels if columns.item else ()))
        ignored = self._named(sheet, "--ignore")
        columns = replace(columns, labels=[name for name in columns.labels if name not in ignored])
        data = self._items(sheet, self._without_gold(_without(sheet, columns.labels)), columns.item)
        items, told = np.arange(sheet.n_rows), bool(self.options.annotator)
        return replace(with_votes(data, sheet, columns, items, told, self.options), content=content)

    def _long(self, sheet: Sheet, columns: VoteColumns, only_votes: bool) -> tuple[Voted, Ints]:
        """With each row's item. A file of ``only_votes`` has no features but those named."""
        answers = {*columns.of_votes, self._gold(sheet)}
        unused = {*answers, *self._named(sheet, "--ignore")}
        chosen = [name for name in self._named(sheet, "--features") if name not in unused]
        content = chosen or [name for name in sheet.columns if name not in unused]
        # With every column ignored, what the annotators were shown still tells the items apart.
        shown = (name for name in sheet.columns if name.lower().startswith(_INPUT_PREFIXES))
        content = content or [name for name in shown if name not in answers]
        group = self.options.group
        asked_for = [*chosen, sheet.find(group, "--group")] if group else chosen
        others = set(sheet.columns) - {*columns.of_votes, columns.item, *asked_for}
        only_ids = only_votes and columns.item
        used = _without(sheet, others) if only_ids else self._without_gold(sheet)
        merged = as_items(used, columns, content, asked_for)
        data = self._items(sheet, merged.sheet, merged.id)
        data = replace(data, left_out=data.left_out | merged.left_out)
        voted = with_votes(data, sheet, columns, merged.item, True, self.options)
        content_of = _without(
            data.sheet, {FIRST_ROW, *(asked_for if only_ids else ())} - {columns.item}
        )
        return replace(voted, content=content_of), merged.item
