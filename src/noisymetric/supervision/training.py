"""From what a user says about each row to the labels that are learned from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints, to_numpy
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.warn import warn
from noisymetric.supervision.copies import connect, find_copies, find_edits, first_alike
from noisymetric.supervision.labels import UNLABELLED, Labels, check_labels
from noisymetric.supervision.not_classes import refuse_other_kinds
from noisymetric.supervision.observations import Observations
from noisymetric.supervision.order import Order
from noisymetric.supervision.splits import in_training


@dataclass(frozen=True)
class Training:
    """The rows that are learned from, and how every row of the input relates to them."""

    labels: Labels
    rows: Ints
    """The position in the input of each of ``labels``."""
    given: Ints
    """For each input row, its class code or `UNLABELLED`."""
    original: Ints
    """For each input row, the first row that it is a copy of, or itself."""
    place: Ints
    """For each input row, the one of ``labels`` that stands for it; −1 if none does."""
    split: NDArray[Any] | None = None
    """The name of each input row's split."""

    def on_scale(self, order: Order | None) -> "Training":
        """With the classes as grades, if they have an ``order``."""
        return replace(self, labels=replace(self.labels, order=order))

    @cached_property
    def learnable(self) -> Bools:
        """Which input rows are in the training split."""
        return np.ones(len(self.given), bool) if self.split is None else in_training(self.split)

    @cached_property
    def item(self) -> Ints:
        """The item of each input row. One that is not learned from shares it only with copies."""
        item, alone = self.place.copy(), np.flatnonzero(self.place < 0)
        copies = self.original[alone] * (self.given.max() + 2) + self.given[alone]
        item[alone] = len(self.rows) + pd.factorize(copies)[0]
        return item

    @cached_property
    def said(self) -> Observations:
        """The labels, as what one source said of the items."""
        label = self.given[np.unique(self.item, return_index=True)[1]]
        items = np.flatnonzero(label != UNLABELLED)
        source = np.zeros_like(items)
        return Observations(source[:1], self.labels.classes, items, source, label[items], label)


def _per_row(values: Any, n_rows: int, name: str) -> Any:
    array = to_numpy(values)
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} must hold one value for each of the {n_rows} rows, but its shape is "
            f"{array.shape}."
        )
    return array


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights: Floats = _per_row(sample_weight, n_rows, "sample_weight").astype(np.float64)
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} at row {bad[0]} (counting from 0). A weight is a "
            "number of at least 0."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to learn from.")
    return weights


def check_groups(groups: Any, n_rows: int) -> Ints:
    """For each row, the first row of its group. A row without a group is alone."""
    if groups is None:
        return np.arange(n_rows)
    # A list that mixes text with NaN would become all text.
    values = np.array(groups, object) if isinstance(groups, list | tuple) else groups
    codes = pd.factorize(_per_row(values, n_rows, "groups"))[0]
    return np.where(codes < 0, np.arange(n_rows), first_alike(codes))


def labels_with_gaps(y: Any, n_rows: int) -> tuple[NDArray[Any], Ints]:
    """The classes, and each row's code: `UNLABELLED` for None or NaN."""
    if not isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        refuse_other_kinds(*(found := _with_gaps(y, n_rows)))
        return found
    return _with_gaps(y.astype(object) if y.isna().any() else y, n_rows)


def _with_gaps(y: Any, n_rows: int) -> tuple[NDArray[Any], Ints]:
    plain = np.array(y, object) if isinstance(y, list | tuple) else to_numpy(y)
    if plain.shape not in ((n_rows,), (n_rows, 1)) or not pd.isna(plain).any():
        labels = check_labels(y, n_rows)
        return labels.classes, labels.codes
    known = ~pd.isna(plain).ravel()
    if not known.any():
        raise ValueError("No row has a label: y holds only NaN or None.")
    # Gaps borrow a label for the check, so that its errors name the user's own rows.
    filled = plain.ravel()[np.where(known, np.arange(n_rows), known.argmax())]
    whole = check_labels(filled.tolist() if filled.dtype == object else filled, n_rows)
    return whole.classes, np.where(known, whole.codes, UNLABELLED)


def joint_groups(*firsts: Ints) -> Ints:
    """Groups that keep together whatever any of ``firsts`` does."""
    n = len(firsts[0])
    return connect(n, np.tile(np.arange(n), len(firsts)), np.concatenate(firsts))


def _without_whole_classes(named: Ints, labels: Labels) -> Ints:
    """``named``, with the rows of a class that only one group has each on its own."""
    codes, n = labels.codes, len(labels)
    holders = np.bincount(np.unique(codes * n + named) // n)
    confined = (holders == 1) & (np.bincount(codes) > 1)
    if confined.all():
        raise TooLittleDataError(
            "Each class lies within one group, so no other can judge it. Leave the groups out."
        )
    if confined.any():
        names = " or ".join(map(repr, labels.classes[confined][:5].tolist()))
        warn(f"Only one group has the class {names}, so its rows do vouch for each other.")
    return first_alike(np.where(confined[codes], n + np.arange(n), named))


def gather_training(
    X: Floats,
    classes: NDArray[Any],
    given: Ints,
    groups: Any,
    sample_weight: Any,
    split: NDArray[Any] | None = None,
    bands: Ints | None = None,
) -> Training:
    """Leave out rows without a label or a weight, and those outside the training split. Count each
    set of copies as one row. Where the values are no classes, and seldom repeat, their ``bands``
    show which rows are copies."""
    n = len(X)
    named, weights = check_groups(groups, n), check_weights(sample_weight, n)
    learnable = True if split is None else in_training(split)
    used = np.flatnonzero((given != UNLABELLED) & (weights > 0) & learnable)
    if split is not None and not len(used):
        raise TooLittleDataError("No row of the training split has a label to learn from.")
    if bands is None:
        check_labels(classes[given[used]])

    if bands is None and len(np.unique(named[used])) > 1:
        apart = _without_whole_classes(first_alike(named[used]), Labels.plain(classes, given[used]))
        named = np.arange(n)
        named[used] = used[apart]
    original, coarse = np.arange(n), given if bands is None else bands
    original[used] = used[find_copies(X if len(used) == n else X[used], coarse[used])]
    # One row stands for all the copies that share a label, with their share of the set's weight.
    stands_for = used[first_alike(original[used] * len(classes) + given[used])]
    rows, inverse = np.unique(stands_for, return_inverse=True)
    place = np.full(n, -1)
    place[used] = inverse
    share = np.bincount(inverse, weights[used]) / np.bincount(original[used])[original[rows]]
    together = first_alike(joint_groups(named, original)[rows])
    codes = np.unique(
        joint_groups(together, find_edits(X, rows, coarse[rows])), return_inverse=True
    )[1]
    if not codes.any():
        raise TooLittleDataError("All rows are in one group, so none can be judged by the others.")
    labels = Labels(classes, given[rows], share / share.mean(), codes)
    return Training(labels, rows, given, original, place, split)
