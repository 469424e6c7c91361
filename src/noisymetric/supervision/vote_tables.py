"""Votes as Python holds them: a long table with a row for each, or items × annotators."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Ints, to_numpy
from noisymetric.core.warn import warn
from noisymetric.supervision.crowd import (
    SURELY_APART,
    Crowd,
    cells_apart,
    gather_crowd,
    warn_of_votes,
    with_majority,
)
from noisymetric.supervision.labels import encode_labels
from noisymetric.supervision.reviews import MARKS
from noisymetric.supervision.shapes import refuse_sparse

LONG = ("item", "annotator", "label")
_OTHER_NAMES = {"task": "item", "worker": "annotator"}
"""As crowd-kit calls them."""
MAX_UNVOTED = 100
"""Without features, items for each vote. More means that ids were given for positions."""


def _as_frame(votes: Any) -> pd.DataFrame:
    refuse_sparse(votes, "votes")
    if isinstance(votes, pd.DataFrame | Mapping):
        return pd.DataFrame(votes)
    if nw.dependencies.is_into_dataframe(votes):
        table = nw.from_native(votes, eager_only=True)
        return pd.DataFrame({name: table[name].to_numpy() for name in table.columns})
    votes = votes.tolist() if np.ma.isMaskedArray(votes) else votes
    cells = np.array(votes, object) if isinstance(votes, list | tuple) else to_numpy(votes)
    if cells.ndim != 2:
        raise ValueError(
            "votes must be a table with the columns item, annotator and label, or have a row for "
            f"each item and a column for each annotator. Its shape is {cells.shape}."
        )
    return pd.DataFrame(cells)


def _is_empty(cells: pd.Series) -> NDArray[np.bool_]:
    numeric = pd.api.types.is_numeric_dtype(cells)
    return np.asarray(cells.isna() if numeric else cells.isna() | cells.isin([""]))


def _positions(items: pd.Series, n_items: int | None) -> Ints:
    values = pd.to_numeric(items, errors="coerce").to_numpy(float, na_value=np.nan)
    limit = n_items or MAX_UNVOTED * len(items)
    if not (known := (values >= 0) & (values < limit) & (values == np.floor(values))).all():
        vote = int(known.argmin())
        span = f"to {n_items - 1}" if n_items else "up, as pandas.factorize gives them"
        raise ValueError(
            f"votes, row {vote} (counting from 0): the item {items.tolist()[vote]!r} is unknown. "
            f"Items are row positions, from 0 {span}."
        )
    return np.asarray(values, np.int64)


def _coded(labels: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    if not len(labels):
        raise ValueError("votes holds no vote.")
    found = encode_labels(pd.Series(labels).infer_objects().to_numpy(), name="votes")
    # A gap makes floats of whole numbers.
    whole = found.classes.dtype.kind == "f"
    return found.classes.astype(np.int64) if whole else found.classes, found.codes


def _from_long(votes: pd.DataFrame, n_items: int | None) -> Crowd:
    def place(row: int) -> str:
        return f"votes, row {row} (counting from 0)"

    item, empty = _positions(votes["item"], n_items), _is_empty(votes["label"])
    warn_of_votes("An empty vote is left out", np.flatnonzero(empty), place)
    rows = np.flatnonzero(~empty)
    classes, code = _coded(votes["label"].iloc[rows].to_numpy())
    annotators, n = votes["annotator"].iloc[rows].to_numpy(), n_items or int(item.max()) + 1
    return gather_crowd(n, item[rows], annotators, classes, code, lambda at: place(rows[at]))


def _from_wide(votes: pd.DataFrame, n_items: int | None) -> Crowd:
    if n_items not in (None, len(votes)):
        raise ValueError(
            f"X has {n_items:,} rows, but votes has {len(votes):,}. A table with a row for each "
            "vote needs the column names item, annotator and label."
        )
    columns = [cells[~_is_empty(cells)] for _, cells in votes.reset_index(drop=True).items()]
    filled = [cells for cells in columns if len(cells)]
    labels = pd.concat(filled) if filled else pd.Series([])
    classes, code = _coded(labels.to_numpy())
    if -1 in classes.tolist() and len(classes) > 2 and len(code) == votes.size:
        warn('-1 counts as a class like any other. If it means "no vote", put NaN in its place.')
    column = np.arange(len(columns)).repeat([*map(len, columns)])
    item, names = labels.index.to_numpy(), votes.columns.to_numpy()[column]

    def place(vote: int) -> str:
        return f"votes, row {item[vote]} (counting from 0), column {names[vote]}"

    crowd = gather_crowd(len(votes), item, names, classes, code, place)
    if (apart := cells_apart(column, code, len(columns))).max() >= SURELY_APART:
        warn(
            f"The column {votes.columns.tolist()[apart.argmax()]!r} of votes counts as an "
            "annotator, though the others lack its values. Leave ids out, or make them the index. "
            "A table with a row for each vote needs the column names item, annotator and label."
        )
    return crowd


def check_votes(votes: Any, n_items: int | None) -> tuple[Crowd, pd.Index | None]:
    """The votes, and the index of a wide DataFrame. ``n_items`` is None without features."""
    frame = _as_frame(votes)
    named = frame.rename(columns={a: b for a, b in _OTHER_NAMES.items() if b not in frame})
    if not (absent := [name for name in LONG if name not in named]):
        return _from_long(named, n_items), None
    if absent != list(LONG):
        raise ValueError(
            f"votes has no column {absent[0]!r}. A table with a row for each vote needs item, "
            "annotator and label. One with a column for each annotator must have none of them."
        )
    return _from_wide(frame, n_items), frame.index


def marks_crowd(item: Ints, given: Ints, annotators: Any, what: str) -> Crowd:
    """Marks of 0 and 1 as votes, each on the distinct pair or triplet ``item``. Without
    ``annotators`` they are all one person's, and a repeated one counts again."""
    if annotators is None:
        one_name, no_majority = np.zeros(1, int), np.zeros(item.max() + 1, int)
        votes = item.astype(np.int64), np.zeros_like(given), given
        return with_majority(Crowd(one_name, MARKS, *votes, no_majority))
    names = np.array(annotators, object) if isinstance(annotators, list | tuple) else annotators
    if (names := to_numpy(names)).shape != given.shape:
        raise ValueError(
            f"annotators must hold one name for each of the {len(given)} {what}s, but its shape is "
            f"{names.shape}."
        )
    place = f"{what} {{}} (counting from 0)".format
    return gather_crowd(item.max() + 1, item, names, MARKS, given, place)
