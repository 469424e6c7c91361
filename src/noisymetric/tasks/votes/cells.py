"""The votes in a long or a wide file, on the rows of a data set."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.cells import distinct_text, fold, is_gap, quote
from noisymetric.core.arrays import Bools, Ints
from noisymetric.core.warn import warn
from noisymetric.io.dataset import Dataset
from noisymetric.io.labels import merge_spellings, read_annotators
from noisymetric.io.row_index import RowIndex, unique_ids
from noisymetric.io.sheet import Sheet
from noisymetric.options import Options
from noisymetric.supervision.observations import Observations, warn_of_votes
from noisymetric.supervision.vote_tables import VoteTable, is_abstention, read_votes
from noisymetric.tasks.votes.columns import VoteColumns

_NO_VOTE = ("na", "n/a", "#n/a", "<na>", "nan", "null")
"""What programs write for a gap. Other words, such as "none", may well be classes."""
_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0")
"""How pandas writes the whole numbers of a column that has a gap."""
_STATUS = ("AssignmentStatus", "ASSIGNMENT:status")
"""Where Mechanical Turk and Toloka say that work was rejected."""
_ADVICE = (
    "If it names the items, pass it as --id. Otherwise say with --annotator which column names the "
    "annotators, or which columns hold their votes."
)


@dataclass(frozen=True, eq=False)
class Voted:
    data: Dataset
    """Its labels are the majority."""
    crowd: Observations
    """On the rows of ``X``."""
    content: Sheet
    """What tells the items apart, whichever features are used."""
    gold: NDArray[Any] | None = None
    """The known true label of each of those, or None."""
    rejected: int = 0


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
    index = RowIndex(table, data.id_name if by_id else None)
    found = index.find(sheet, name)
    if len(unknown := np.flatnonzero(found < 0)) and not drop:
        more = f" ({len(unknown):,} rows have an unknown item)" * (len(unknown) > 1)
        raise ValueError(
            f"{sheet.place(unknown[0], name)}: the item {quote([sheet.text(name)[unknown[0]]])} "
            f"{index.unknown('votes')}{more}. --missing drop leaves such votes out."
        )
    warn_of_votes("An unknown item is left out", unknown, lambda row: sheet.place(row, name))
    if not by_id:
        data.refuse_if_ids(sheet, found)
    return found


def check_wide_ids(sheet: Sheet, name: str) -> None:
    try:
        unique_ids(sheet, name)
    except ValueError as error:
        raise ValueError(
            f"{error} If the file has a row for each vote, name the column of annotators with "
            "--annotator."
        ) from error


def _class_in(cell: str, often_empty: bool, kept: Collection[str]) -> str:
    """Empty if it holds none. Where cells are ``often_empty``, a sign such as "?" marks a gap."""
    if cell in kept:
        return cell
    if fold(cell) in _NO_VOTE or (often_empty and is_gap(cell) and not cell.isalpha()):
        return ""
    return whole[1] if (whole := _WHOLE_FLOAT.fullmatch(cell)) else cell


def _filled(sheet: Sheet, name: str, often_empty: bool, kept: Collection[str]) -> pd.Series:
    """The classes in a column, by the rows that hold one. The ``kept`` words are no gaps."""
    texts, codes = distinct_text(sheet.columns[name]())
    classes = np.array([_class_in(text, often_empty, kept) for text in texts], object)
    rows = np.flatnonzero((classes != "")[codes])
    return pd.Series(classes[codes[rows]], rows, object)


def _na_as_class(sheet: Sheet, columns: VoteColumns, abstain: str | None) -> list[str]:
    """NA is how R writes a gap, and also North America. A file writes its gaps in one way."""
    texts = {text for name in columns.labels for text in distinct_text(sheet.columns[name]())[0]}
    if "NA" not in texts or fold(str(abstain)) == "na":
        return []
    if abstain == "":
        return ["NA"]
    if "" in texts:
        advice = "pass --abstain NA" if abstain is None else "empty those cells"
        warn(f"{sheet.path}: NA is read as a class. If it means no vote, {advice}.")
        return ["NA"]
    advice = "pass --abstain ''" if abstain is None else "rename it"
    warn(f"{sheet.path}: NA is read as no vote. If it is a class, {advice}.")
    return []


def with_gold(votes: Voted, sheet: Sheet, name: str, items: Ints, abstain: str | None) -> Voted:
    """``votes`` with the true labels in a column of ``sheet``, whose rows are
    on ``items``. Any of an item's rows may give it."""
    data, classes = votes.data, votes.crowd.classes
    spelling = {fold(voted): voted for voted in classes}
    gold, first = np.full(data.sheet.n_rows, "", object), dict[int, int]()
    cells = _filled(sheet, name, often_empty=True, kept=set(classes))
    for row, label in cells[~is_abstention(cells, abstain)].to_dict().items():
        if (item := items[row]) < 0:
            continue
        label = label if label in classes else spelling.setdefault(fold(label), label)
        if first.setdefault(item, row) != row and gold[item] != label:
            raise ValueError(
                f"{sheet.place(row, name)}: {quote([label])} differs from "
                f"{sheet.row_name(first[item])}, which is a vote on the same item."
            )
        gold[item] = label
    if not first:
        warn(f"{sheet.path}: the column {name!r} is empty, so there are no gold items.")
        return votes
    if set(classes).isdisjoint(gold):
        raise ValueError(
            f"{sheet.path}: --gold must name true labels, but {name!r} holds "
            f"{quote(sorted(set(gold) - {''}))}, and the votes are for {quote(classes)}."
        )
    return replace(votes, gold=np.where(gold == "", np.array(None), gold)[data.rows])


def _rejected(sheet: Sheet) -> Bools:
    if (name := next(filter(None, map(sheet.match, _STATUS)), None)) is None:
        return np.zeros(sheet.n_rows, bool)
    return np.array([fold(cell) == "rejected" for cell in sheet.text(name)], bool)


def with_votes(
    data: Dataset, sheet: Sheet, columns: VoteColumns, items: Ints, told: bool, options: Options
) -> Voted:
    """``data`` with the votes of ``sheet``, whose rows are on ``items``, and the majority as its
    labels. ``told`` says that the user named the annotators."""

    def encode(votes: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
        spelled = np.array(merge_spellings(sheet.path, votes.tolist(), options.keep_case), object)
        code, classes = pd.factorize(spelled, sort=True)
        return np.asarray(classes), code

    rejected = _rejected(sheet)
    items = np.where(rejected, -1, items)
    names, who, item = columns.labels, columns.annotator, data.positions(items)
    kept = _na_as_class(sheet, columns, options.abstain)
    cells = [_filled(sheet, name, who is None, kept) for name in names]
    filled = np.concatenate([np.zeros(0, int), *(column.index for column in cells)])
    voted = np.flatnonzero(np.bincount(filled))
    dropped = voted[(item[voted] < 0) & (items[voted] >= 0)]
    what = "A vote on a dropped row is left out"
    warn_of_votes(what, dropped, lambda row: f"{sheet.path}, {sheet.row_name(row)}")
    if len(voted) and item[voted].max() < 0:
        raise ValueError(f"No vote in {sheet.path} is on a row of {data.sheet.path}.")
    annotators = None if who is None else partial(read_annotators, sheet, who)
    parts = names, cells, item, annotators, encode, sheet.place, None if told else _ADVICE
    table = VoteTable(str(sheet.path), *parts, strict=True, abstain=options.abstain)
    crowd = read_votes(table, len(data.rows))
    labels = np.full(data.sheet.n_rows, "", object)
    labels[data.rows] = np.append(crowd.classes, "")[crowd.majority]
    return Voted(replace(data, labels=labels), crowd, data.sheet, rejected=int(rejected.sum()))
