"""The votes in a long or a wide file, on the rows of a data set."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import distinct_text, fold, is_gap, quote
from noisymetric.columns.kinds import ROW_ID
from noisymetric.core.arrays import Ints
from noisymetric.io.dataset import Dataset
from noisymetric.io.labels import index_ids, merge_spellings, read_annotators
from noisymetric.io.pairs import row_finder, unknown_row
from noisymetric.io.sheet import Sheet, notify
from noisymetric.io.vote_columns import VoteColumns
from noisymetric.supervision.crowd import gather_crowd, warn_of_votes

_NO_VOTE = ("na", "n/a", "#n/a", "<na>", "nan", "null")
"""What programs write for a gap. Other words, such as "none", may well be classes."""
_ENOUGH_CELLS = 10


def find_items(sheet: Sheet, columns: VoteColumns, data: Dataset, by_id: bool, drop: bool) -> Ints:
    """For each row of the votes, its item's position in the table's file; −1 to ``drop`` it."""
    table, name = data.sheet, columns.item
    if name is None and columns.annotator is not None:
        raise ValueError(
            f"{sheet.path} has no column that names the items. Call it 'item', or as the table's "
            "--id column."
        )
    if name is None:
        if sheet.n_rows != table.n_rows:
            raise ValueError(
                f"{sheet.path} has {sheet.n_rows:,} rows, but {table.path} has {table.n_rows:,}. "
                "Give both a column of ids, and name it with --id. For a file with a row for each "
                "vote, name the column of annotators with --annotator."
            )
        return np.arange(sheet.n_rows)
    if columns.annotator is None:
        check_wide_ids(sheet, name)
    id_name = data.id_name if by_id else None
    texts, codes = distinct_text(sheet.columns[name]())
    found = np.array([*map(row_finder(table, id_name), texts)])[codes]
    if len(unknown := np.flatnonzero(found < 0)) and not drop:
        more = f" ({len(unknown):,} rows have an unknown item)" * (len(unknown) > 1)
        raise ValueError(
            f"{sheet.place(unknown[0], name)}: the item {quote([texts[codes[unknown[0]]]])} "
            f"{unknown_row(table, id_name, 'votes')}{more}. --missing drop leaves such votes out."
        )
    warn_of_votes("An unknown item is left out", unknown, lambda row: sheet.place(row, name))
    if not by_id and (ids := [n for n, why in data.left_out.items() if why == ROW_ID]):
        notify(f"{sheet.path}: items are read as row positions. For ids, pass --id {ids[0]}.")
    return found


def check_wide_ids(sheet: Sheet, name: str) -> None:
    try:
        index_ids(sheet, name)
    except ValueError as error:
        raise ValueError(
            f"{error} If the file has a row for each vote, name the column of annotators with "
            "--annotator."
        ) from None


def _filled(sheet: Sheet, name: str, wide: bool) -> tuple[Ints, NDArray[Any]]:
    """The rows that hold a vote in this column, and those votes."""
    texts, codes = distinct_text(sheet.columns[name]())
    empty = [
        not t or fold(t) in _NO_VOTE or (wide and is_gap(t) and not t.isalpha()) for t in texts
    ]
    rows = np.flatnonzero(~np.array(empty)[codes])
    if not wide:
        left_out = np.setdiff1d(np.arange(sheet.n_rows), rows)
        warn_of_votes("An empty vote is left out", left_out, lambda row: sheet.place(row, name))
    return rows, np.array(texts, object)[codes[rows]]


def _check_wide(sheet: Sheet, names: list[str], column: Ints, code: Ints) -> None:
    """Refuse a column whose values hardly any other has."""
    users = np.bincount(np.unique(code * len(names) + column) // len(names))
    cells, own = (np.bincount(column, w, len(names)) for w in (None, users[code] == 1))
    if len(odd := np.flatnonzero((cells >= _ENOUGH_CELLS) & (own > 0.9 * cells))):
        raise ValueError(
            f"{sheet.path}: the column {names[odd[0]]!r} does not look like votes, since the "
            "others lack its values. If it names the items, pass it as --id. Otherwise say with "
            "--annotator which column names the annotators, or which columns hold their votes."
        )


def with_votes(
    data: Dataset, sheet: Sheet, columns: VoteColumns, items: Ints, told: bool
) -> Dataset:
    """``data`` with the votes of ``sheet``, whose rows are on ``items``, and the majority as its
    labels. ``told`` says that the user named the annotators."""
    names, wide = columns.labels, columns.annotator is None
    found = [_filled(sheet, name, wide) for name in names]
    if not any(len(rows) for rows, _ in found):
        raise ValueError(f"{sheet.path} holds no vote.")
    rows, votes = (np.concatenate(parts) for parts in zip(*found, strict=True))
    column = np.repeat(np.arange(len(names)), [len(part) for part, _ in found])
    known = [] if data.gold is None else ["" if fold(k) in _NO_VOTE else k for k in data.gold]
    spelled = np.array(merge_spellings(sheet.path, [*votes, *known]), object)
    classes = np.array(sorted(set(spelled) - {""}), object)
    position = {name: at for at, name in enumerate(classes)}
    code = np.array([position[label] for label in spelled[: len(votes)]])
    if wide and not told:
        _check_wide(sheet, names, column, code)
    if wide and "-1" in position and len(classes) > 2 and len(rows) == sheet.n_rows * len(names):
        notify(
            f'{sheet.path}: -1 counts as a class. If it means "no vote", leave such cells empty.'
        )

    item = data.positions(items[rows])

    def place(vote: int) -> str:
        return sheet.place(rows[vote], names[column[vote]])

    dropped = np.flatnonzero((item < 0) & (items[rows] >= 0))
    warn_of_votes("A vote on a dropped row is left out", dropped, place)
    if not len(kept := np.flatnonzero(item >= 0)):
        raise ValueError(f"No vote in {sheet.path} is on a row of {data.sheet.path}.")
    if columns.annotator is None:
        who = np.array(names, object)[column[kept]]
    else:
        who = read_annotators(sheet, columns.annotator, rows[kept])
    crowd = gather_crowd(
        len(data.rows), item[kept], who, classes, code[kept], lambda vote: place(kept[vote])
    )
    labels = np.full(data.sheet.n_rows, "", object)
    labels[data.rows] = np.append(classes, "")[crowd.majority]
    truth = spelled[len(votes) :]
    return replace(data, labels=labels, crowd=crowd, gold=truth if truth.any() else None)
