"""The votes in a long or a wide file, on the rows of a data set."""

import re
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
from noisymetric.supervision.crowd import SURELY_APART, cells_apart, gather_crowd, warn_of_votes

_NO_VOTE = ("na", "n/a", "#n/a", "<na>", "nan", "null")
"""What programs write for a gap. Other words, such as "none", may well be classes."""
_USUAL_CLASS = 10
"""Where most classes have this many votes, one with a single vote is pointed out."""
_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0")
"""How pandas writes the whole numbers of a column that has a gap."""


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


def _class_in(cell: str, often_empty: bool) -> str:
    """Empty if it holds none. Where cells are ``often_empty``, a sign such as "?" marks a gap."""
    if fold(cell) in _NO_VOTE or (often_empty and is_gap(cell) and not cell.isalpha()):
        return ""
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(cell)) else cell


def _filled(sheet: Sheet, name: str, often_empty: bool) -> tuple[Ints, NDArray[Any]]:
    """The rows that hold a class in this column, and those classes."""
    texts, codes = distinct_text(sheet.columns[name]())
    classes = np.array([_class_in(text, often_empty) for text in texts], object)
    rows = np.flatnonzero((classes != "")[codes])
    if not often_empty:
        left_out = np.setdiff1d(np.arange(sheet.n_rows), rows)
        warn_of_votes("An empty vote is left out", left_out, lambda row: sheet.place(row, name))
    return rows, classes[codes[rows]]


def _check_wide(sheet: Sheet, names: list[str], column: Ints, code: Ints) -> None:
    """Refuse a column whose values hardly any other has; with few of them, only point it out."""
    apart = cells_apart(column, code, len(names))
    problem = (
        f"{sheet.path}: the column {names[apart.argmax()]!r} does not look like votes, since the "
        "others lack its values. If it names the items, pass it as --id. Otherwise say with "
        "--annotator which column names the annotators, or which columns hold their votes."
    )
    if apart.max() >= SURELY_APART:
        raise ValueError(problem)
    if apart.max() > 1:
        notify(f"{problem} It counts as an annotator.")


def with_gold(data: Dataset, sheet: Sheet, name: str, items: Ints) -> Dataset:
    """``data``, which has its votes, with the true labels in a column of ``sheet``, whose rows are
    on ``items``. Any of an item's rows may give it."""
    assert data.crowd is not None
    spelling = {fold(voted): voted for voted in data.crowd.classes}
    gold, first = np.full(data.sheet.n_rows, "", object), dict[int, int]()
    for row, label in zip(*_filled(sheet, name, often_empty=True), strict=True):
        if (item := items[row]) < 0:
            continue
        label = label if label in data.crowd.classes else spelling.setdefault(fold(label), label)
        if first.setdefault(item, row) != row and gold[item] != label:
            raise ValueError(
                f"{sheet.place(row, name)}: {quote([label])} differs from "
                f"{sheet.row_name(first[item])}, which is a vote on the same item."
            )
        gold[item] = label
    if not first:
        notify(f"{sheet.path}: the column {name!r} is empty, so there are no gold items.")
        return data
    if set(data.crowd.classes).isdisjoint(gold):
        raise ValueError(
            f"{sheet.path}: --gold must name true labels, but {name!r} holds "
            f"{quote(sorted(set(gold) - {''}))}, and the votes are for {quote(data.crowd.classes)}."
        )
    return replace(data, gold=gold)


def with_votes(
    data: Dataset, sheet: Sheet, columns: VoteColumns, items: Ints, told: bool, keep_case: bool
) -> Dataset:
    """``data`` with the votes of ``sheet``, whose rows are on ``items``, and the majority as its
    labels. ``told`` says that the user named the annotators."""
    names, wide = columns.labels, columns.annotator is None
    found = [_filled(sheet, name, wide) for name in names]
    if not any(len(rows) for rows, _ in found):
        raise ValueError(f"{sheet.path} holds no vote.")
    rows, votes = (np.concatenate(parts) for parts in zip(*found, strict=True))
    column = np.repeat(np.arange(len(names)), [len(part) for part, _ in found])
    spelled = merge_spellings(sheet.path, votes.tolist(), keep_case)
    classes = np.array(sorted(set(spelled)), object)
    position = {name: at for at, name in enumerate(classes)}
    code = np.array([position[label] for label in spelled])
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
    if np.median(sizes := np.bincount(code)) >= _USUAL_CLASS:
        warn_of_votes(
            "A vote is the only one for its class, so it may be misspelt",
            np.flatnonzero(sizes[code] == 1),
            lambda vote: f"{quote([spelled[vote]])} in {place(vote)}",
        )
    labels = np.full(data.sheet.n_rows, "", object)
    labels[data.rows] = np.append(classes, "")[crowd.majority]
    return replace(data, labels=labels, crowd=crowd)
