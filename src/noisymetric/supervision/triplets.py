"""Triplets of rows: an anchor, the row that is nearer to it, and the one that is farther."""

from typing import Any

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Floats, Ints, to_numpy
from noisymetric.core.validation import Seed, check_rng
from noisymetric.supervision.pairs import check_positions
from noisymetric.supervision.shapes import refuse_sparse

WORSE_ITEMS = 10
"""The most items of lower grade that one item is set against."""


def check_triplets(triplets: Any, n_rows: int) -> Ints:
    refuse_sparse(triplets, "triplets")
    array = to_numpy(triplets)
    if array.ndim != 2 or array.shape[1] != 3 or not len(array):
        raise ValueError(
            "triplets must have shape (m, 3), with the row positions of an anchor, the nearer row "
            f"and the farther one. Its shape is {array.shape}."
        )
    checked = check_positions(array, n_rows, "triplet").astype(np.int64)
    if len(bad := np.flatnonzero(has_repeat(checked))):
        raise ValueError(
            f"Triplet {bad[0]} (counting from 0) names a row twice: {checked[bad[0]].tolist()}. "
            f"It compares nothing, so leave it out; {len(bad):,} in all do."
        )
    return checked


def has_repeat(triplets: Ints) -> Any:
    return np.any(triplets == np.roll(triplets, 1, axis=1), axis=1)


def merge_triplets(triplets: Ints, n_rows: int) -> tuple[Ints, Ints, Ints]:
    """The distinct questions; each triplet's place among them; and whether it says that the
    question's first row is the nearer, as 0 or 1. Which row comes first is drawn, so that the order
    of the rows in X tells nothing."""
    ends = np.sort(triplets[:, 1:], axis=1)
    pair = pd.factorize(ends @ [n_rows, 1])[0]
    _, first, place = np.unique(
        pair * n_rows + triplets[:, 0], return_index=True, return_inverse=True
    )
    ends = np.random.default_rng(0).permuted(ends[first], axis=1)
    says = (triplets[:, 1] == ends[place, 0]).astype(np.intp)
    return np.column_stack([triplets[first, 0], ends]), place, says


def marks_of_triplets(triplets: Ints, right: Floats, n_rows: int) -> tuple[Ints, Floats]:
    """Each anchor with each row that it is asked about, and how often that row is the nearer, if
    the triplets are ``right`` with these probabilities."""
    keys = np.concatenate([triplets[:, 0] * n_rows + triplets[:, side] for side in (1, 2)])
    keys, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    nearer = np.bincount(place, np.append(right, 1 - right))
    return np.column_stack(np.divmod(keys, n_rows)), nearer / counts


def draw_triplets(codes: Ints, per_row: int, rng: np.random.Generator) -> Ints:
    """For each row that has a classmate: one of those, and a row of another class."""
    order, sizes, n = np.argsort(codes, kind="stable"), np.bincount(codes), len(codes)
    at = np.flatnonzero(sizes[codes[order]] > 1).repeat(per_row)
    size, start = (values[codes[order[at]]] for values in (sizes, np.cumsum(sizes) - sizes))
    near = start + (at - start + rng.integers(1, size)) % size
    return np.asarray(order[np.column_stack([at, near, (start + rng.integers(size, n)) % n])])


def triplets_from_grades(query: Any, item: Any, grade: Any, *, random_state: Seed = 0) -> Ints:
    """Make triplets from clicks or relevance grades, for `TripletMetric` and `EmbeddingAdapter`.

    An item counts as nearer to its query than the items of lower grade under the same query. If
    there are more than ten of those, ten are drawn.

    Parameters
    ----------
    query, item : integer arrays of shape (m,)
        Row positions in one matrix, which holds both the queries and the items.
    grade : array of shape (m,)
        Higher is more relevant. For clicks, 1 if the item was clicked, and 0 if it was only shown.
        An item's several grades under one query are averaged.
    random_state : int or generator, optional
        Seeds the draw.

    Returns
    -------
    integer array of shape (t, 3)
        For each triplet: the query, the better item and the worse item.

    Examples
    --------
    Query 0 showed the items 1, 2 and 3, and item 2 was clicked.

    >>> import noisymetric as nm
    >>> sorted(nm.triplets_from_grades([0, 0, 0], [1, 2, 3], [0, 1, 0]).tolist())
    [[0, 2, 1], [0, 2, 3]]
    """
    columns = {"query": to_numpy(query), "item": to_numpy(item), "grade": to_numpy(grade)}
    if len({values.shape for values in columns.values()}) > 1 or columns["grade"].ndim != 1:
        raise ValueError("query, item and grade must each hold one value for each judgement.")
    table = pd.DataFrame(columns).assign(grade=pd.to_numeric(columns["grade"], errors="coerce"))
    if (blank := table.isna().any(axis=1)).any():
        raise ValueError(f"Row {blank.argmax()} (counting from 0) lacks a query, item or grade.")
    table = table.query("query != item").groupby(["query", "item"], as_index=False).mean()
    table = table.sort_values(["query", "grade"], ignore_index=True)
    rows = pd.Series(table.index)
    start = rows.groupby(table["query"]).transform("min").to_numpy()
    worse = rows.groupby([table["query"], table["grade"]]).transform("min").to_numpy() - start
    if not worse.any():
        raise ValueError("No query has items of two different grades, so nothing is compared.")
    count = np.minimum(worse, WORSE_ITEMS)
    better = np.repeat(rows.to_numpy(), count)
    turn = np.arange(len(better)) - np.repeat(np.cumsum(count) - count, count)
    # Evenly spaced from a random start, so that none is drawn twice.
    offset = check_rng(random_state).integers(np.maximum(worse, 1))[better]
    other = start[better] + (offset + turn * worse[better] // count[better]) % worse[better]
    queries, items = table["query"].to_numpy(), table["item"].to_numpy()
    return np.column_stack([queries[better], items[better], items[other]])
