"""A table that has a row for each vote, as one that has a row for each item."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from noisymetric.columns.cells import Cells, distinct_text, fold, quote
from noisymetric.columns.kinds import ROW_ID, find_kind
from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.io.sheet import Sheet
from noisymetric.supervision.copies import equal_rows, first_alike
from noisymetric.tasks.votes.columns import VoteColumns, all_differ

FIRST_ROW, VARIES = "first_row", "differs between an item's votes"
REPEATED_SHARE = 0.05
"""If merging equal rows makes more of the votes than this an annotator's second on an item, the
rows are different cases that only look alike."""


@dataclass(frozen=True)
class Items:
    sheet: Sheet
    id: str | None
    item: Ints
    """For each row of the file."""
    left_out: dict[str, str]


def _codes(sheet: Sheet, name: str) -> Ints:
    texts, codes = distinct_text(sheet.columns[name]())
    return np.asarray(pd.factorize(np.array([*map(fold, texts)], object))[0][codes])


def _by_id(sheet: Sheet, name: str) -> Ints:
    texts, codes = distinct_text(sheet.columns[name]())
    if "" in texts:
        row = int(np.argmax(codes == texts.index("")))
        raise ValueError(f"{sheet.place(row, name)}: the vote names no item.")
    return first_alike(codes)


def _by_content(sheet: Sheet, names: list[str], annotator: str) -> Ints:
    X, n, first = sheet.matrix, sheet.n_rows, next(iter(sheet.columns))
    names = [name for name in names if _is_content(sheet, name, name == first)]
    alike = np.zeros(n, np.int64) if X is None else equal_rows(X)
    for name in names:
        alike = first_alike(alike * n + _codes(sheet, name))
    seats, items = len(np.unique(alike * n + _codes(sheet, annotator))), len(np.unique(alike))
    merged = 1 < items < n and seats >= (1 - REPEATED_SHARE) * n
    how = f"equal rows are taken as one item, which makes {items:,}"
    warn(
        f"{sheet.path}: {how if merged else 'each row is taken as an item of its own'}. If a "
        "column names the items, give it with --id."
    )
    return alike if merged else np.arange(n)


def _is_content(sheet: Sheet, name: str, first: bool) -> bool:
    """All but a column that numbers the votes."""
    return not (all_differ(sheet, name) and find_kind(name, sheet.columns[name](), first) == ROW_ID)


def _at(read: Callable[[], Cells], rows: Ints) -> Cells:
    cells = read()
    return [cells[row] for row in rows.tolist()] if isinstance(cells, list) else cells[rows]


def as_items(
    sheet: Sheet, votes: VoteColumns, content: list[str], asked_for: Collection[str]
) -> Items:
    """Rows are of one item if they share its id or, without ids, the columns ``content``. A column
    that differs between an item's votes, such as their time, is left out unless ``asked_for``."""
    assert votes.annotator is not None
    id = votes.item
    first = _by_id(sheet, id) if id else _by_content(sheet, content, votes.annotator)
    rows, item = np.unique(first, return_inverse=True)
    columns: dict[str, Callable[[], Cells]] = {}
    left_out = {}
    for name in (name for name in sheet.columns if name not in votes.of_votes):
        codes = _codes(sheet, name)
        if not len(differ := np.flatnonzero(codes != codes[first])):
            columns[name] = partial(_at, sheet.columns[name], rows)
        elif name in asked_for:
            raise ValueError(
                f"{sheet.place(differ[0], name)}: {quote([sheet.text(name)[differ[0]]])} differs "
                f"from {sheet.row_name(first[differ[0]])}, which is a vote on the same item."
            )
        else:
            left_out[name] = VARIES
    if id is None and len(rows) < sheet.n_rows:
        id, columns[FIRST_ROW] = FIRST_ROW, rows.copy
    # Mechanical Turk ends every row before its last two columns.
    last = max((j for j, name in enumerate(sheet.columns) if any(sheet.text(name))), default=0)
    filled = set(list(sheet.columns)[: last + 1])
    short = {int(item[row]): name for row, name in sheet.short_rows.items() if name in filled}
    lines = None if sheet.lines is None else sheet.lines[rows]
    merged = replace(sheet, columns=columns, n_rows=len(rows), lines=lines, short_rows=short)
    X = None if sheet.matrix is None else sheet.matrix[rows]
    if (main := sheet.main_matrix) is not None:
        merged = replace(merged, main_matrix=lambda: main()[rows])
    return Items(replace(merged, matrix=X), id, item, left_out)
