"""Pairs of rows marked similar or dissimilar, and repeated votes on one pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints, to_numpy
from noisymetric.core.errors import TooLittleDataError
from noisymetric.supervision.shapes import refuse_sparse, tuples_advice


def check_pairs(pairs: Any, n_rows: int) -> Ints:
    """``pairs`` as an (m, 2) integer array of positions in ``range(n_rows)``."""
    refuse_sparse(pairs, "pairs")
    array = to_numpy(pairs)
    if array.ndim != 2 or array.shape[1] != 2:
        message = f"pairs must have shape (m, 2), but its shape is {array.shape}."
        raise ValueError(f"{message} {tuples_advice(array.shape)}".rstrip())
    return check_positions(array, n_rows, "pair")


def check_positions(array: NDArray[Any], n_rows: int, what: str) -> Ints:
    """Pairs or triplets as integers in ``range(n_rows)``."""
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    if array.dtype.kind not in "iuf":
        raise ValueError(f"{what}s must hold row positions, but its type is {array.dtype}.")
    bad = (array < 0) | (array >= n_rows)
    if array.dtype.kind == "f":
        bad |= array != np.floor(array)
    if bad.any():
        row, side = np.argwhere(bad)[0]
        raise ValueError(
            f"{what.capitalize()} {row} has the index {array[row, side]}, which is out of range: X "
            f"has {n_rows} rows, so an index is a whole number from 0 to {n_rows - 1}."
        )
    return array if array.dtype in (np.int32, np.int64) else array.astype(np.int64)


def decode_marks(similar: Any, n_pairs: int | None = None) -> Bools:
    """Booleans from marks given as booleans, as 0/1 or as −1/+1."""
    refuse_sparse(similar, "similar")
    marks = to_numpy(similar)
    if marks.ndim != 1 or n_pairs not in (None, len(marks)):
        raise ValueError(
            f"similar must hold one mark for each of the {n_pairs} pairs, but its shape is "
            f"{marks.shape}." + " For several votes on a pair, repeat the pair." * (marks.ndim > 1)
        )
    if marks.dtype.kind == "b":
        return marks
    known = pd.Series(marks).isin([1, 0, -1, True, False]).to_numpy()
    if not known.all():
        raise ValueError(
            f"The mark of pair {known.argmin()} is {marks.tolist()[known.argmin()]!r}. "
            "Marks are booleans, 0/1 or -1/+1. Graded marks are not modelled: cut them at a "
            "threshold."
        )
    if np.any(marks == 0) and np.any(marks == -1):
        raise ValueError(
            f"similar mixes 0 (pair {np.argmax(marks == 0)}) with -1 (pair "
            f"{np.argmax(marks == -1)}). Use 0/1 or -1/+1, and leave out pairs without a mark."
        )
    return np.asarray(marks == 1)


def check_marked_pairs(pairs: Any, similar: Any, n_rows: int) -> tuple[Ints, Bools]:
    """Training pairs and their marks: both kinds must occur between distinct rows."""
    if n_rows < 3:
        raise TooLittleDataError(
            f"Too few rows: got {n_rows} sample(s), and at least 3 are needed."
        )
    checked = check_pairs(pairs, n_rows)
    marks = decode_marks(similar, len(checked))
    informative = marks[checked[:, 0] != checked[:, 1]]
    if not len(informative):
        raise TooLittleDataError("Too few pairs: none joins two different rows.")
    if informative.all() or not informative.any():
        raise TooLittleDataError(
            f"There are only {'similar' if informative[0] else 'dissimilar'} pairs. "
            "Both similar and dissimilar marks are needed."
        )
    return checked, marks


@dataclass(frozen=True)
class Votes:
    """Distinct pairs with their votes. ``pairs`` has i ≤ j and is sorted."""

    pairs: Ints
    same: Ints
    different: Ints
    position: Ints
    """For each pair as it was given, its place in ``pairs``."""


def merge_votes(pairs: Ints, similar: Bools, n_rows: int) -> Votes:
    """Count the votes on each pair, whichever way round its rows were given."""
    keys = np.minimum(pairs[:, 0], pairs[:, 1]).astype(np.int64) * n_rows
    keys += np.maximum(pairs[:, 0], pairs[:, 1])
    order = np.argsort(keys)
    keys = keys[order]
    new = np.concatenate([[True], keys[1:] != keys[:-1]])
    keys = keys[new]
    index: type[np.signedinteger[Any]] = np.int32 if max(n_rows, len(pairs)) < 2**31 else np.int64
    position = np.empty(len(pairs), index)
    position[order] = np.cumsum(new, dtype=index) - 1
    distinct = np.empty((len(keys), 2), index)
    distinct[:, 0], distinct[:, 1] = keys // n_rows, keys % n_rows
    same, different = (
        np.bincount(position[marks], minlength=len(keys)).astype(index)
        for marks in (similar, ~similar)
    )
    return Votes(distinct, same, different, position)


def mean_marks(pairs: Ints, similar: Bools, n_rows: int) -> tuple[Ints, Floats]:
    """Where each distinct pair of two rows first occurs, and its share of similar marks."""
    votes = merge_votes(pairs, similar, n_rows)
    first = np.unique(votes.position, return_index=True)[1]
    kept = pairs[first, 0] != pairs[first, 1]
    return first[kept], (votes.same / (votes.same + votes.different))[kept]
