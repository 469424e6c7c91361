"""Labels or marks that a person has checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Ints, to_numpy
from noisymetric.supervision.kinds import check_comparable
from noisymetric.supervision.labels import encode_labels
from noisymetric.supervision.pairs import decode_marks

UNREVIEWED = -1
MARKS = np.array([False, True])
MARK_WORDS = ["different", "same"]


@dataclass(frozen=True)
class Reviews:
    classes: NDArray[Any]
    """The labels' classes and any that only a review names, sorted."""
    moved: Ints
    """The position among ``classes`` of each of the labels' own classes."""
    truth: Ints
    """For each case, the position among ``classes`` of its checked label, or `UNREVIEWED`."""

    def recode(self, codes: Ints) -> Ints:
        """Codes of the labels' own classes as positions among ``classes``. Negative ones stay."""
        return np.where(codes < 0, codes, self.moved[codes])

    def of_items(self, item: Ints, n_items: int) -> Ints:
        """The checked class of each item: that of its first reviewed case."""
        cases, truth = np.flatnonzero(self.truth != UNREVIEWED)[::-1], np.full(n_items, UNREVIEWED)
        truth[item[cases]] = self.truth[cases]
        return truth


def gold_of(reviews: Reviews | None, item: Ints, n_items: int) -> Ints:
    """Each item's checked class among the labels' own. One that no source gave pins none down."""
    if reviews is None:
        return np.full(n_items, UNREVIEWED)
    own = np.full(len(reviews.classes) + 1, UNREVIEWED)
    own[reviews.moved] = np.arange(len(reviews.moved))
    return own[reviews.of_items(item, n_items)]


def _entries(reviewed: Any, n: int, item: str) -> tuple[Ints, NDArray[Any]]:
    """Where ``reviewed`` has an entry, and the entries."""
    if reviewed is None:
        return np.empty(0, int), np.empty(0)
    reviewed = reviewed.tolist() if np.ma.isMaskedArray(reviewed) else reviewed
    plain = np.array(reviewed, object) if isinstance(reviewed, list | tuple) else to_numpy(reviewed)
    if plain.shape != (n,):
        raise ValueError(
            f"reviewed must hold one entry for each of the {n} {item}s, but its shape is "
            f"{plain.shape}. Give None or NaN where a {item} has not been reviewed."
        )
    at = np.flatnonzero(~pd.isna(plain))
    at = at[plain[at].astype(object) != ""]
    return at, pd.Series(plain[at].tolist()).to_numpy()


def check_reviewed_labels(reviewed: Any, classes: NDArray[Any], n_rows: int) -> Reviews | None:
    """None if no row is reviewed."""
    at, entries = _entries(reviewed, n_rows, "row")
    if not len(at):
        return None
    if entries.dtype == bool and classes.dtype != bool:
        raise ValueError(
            "reviewed must hold the checked labels themselves, not a mask of the rows."
        )
    named = encode_labels(entries, name="reviewed")
    check_comparable(named.classes, classes, "reviewed")
    known = set(classes.tolist())
    new = [name for name in named.classes.tolist() if name not in known]
    kind = np.int64 if new and classes.dtype.kind in "biu" else classes.dtype
    every = np.union1d(classes, np.array(new, None if new and classes.dtype.kind == "U" else kind))
    position = {name: code for code, name in enumerate(every.tolist())}
    moved, codes = (np.array([position[k] for k in a.tolist()]) for a in (classes, named.classes))
    truth = np.full(n_rows, UNREVIEWED)
    truth[at] = codes[named.codes]
    return Reviews(every, moved, truth)


def check_reviewed_marks(reviewed: Any, n_pairs: int, what: str = "pair") -> Reviews | None:
    """None if no pair is reviewed."""
    at, entries = _entries(reviewed, n_pairs, what)
    if not len(at):
        return None
    # Gaps get a mark for the check, so that its errors name the user's own pairs.
    filled = np.ones(n_pairs, entries.dtype)
    filled[at] = entries
    truth = np.full(n_pairs, UNREVIEWED)
    truth[at] = decode_marks(filled)[at]
    return Reviews(MARKS, np.arange(2), truth)
