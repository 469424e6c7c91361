"""Which columns say most about the labels, each taken alone."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.categories import category_names
from noisymetric.columns.cells import Cells
from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Ints
from noisymetric.core.rows import spread_sample
from noisymetric.core.warn import warn

TOGETHER, GROUPS_A_CLASS = 0.5, 3
"""Rows with one id are a group if their labels agree this far beyond chance, and if there are
enough groups to judge each other."""
_ROWS, _BINS = 2000, 10
_QUICK_ROWS = 100_000
"""More ids that all differ are not searched for other spellings of one."""


def _levels(cells: Cells) -> Ints:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        values, ranks = np.unique(cells, return_inverse=True)
        many = len(values) > _BINS
        return np.searchsorted(np.sort(cells), cells) * _BINS // len(cells) if many else ranks
    names, codes = category_names(cells)
    return np.asarray(pd.factorize(np.array(names, object))[0][codes])


def _agreement(levels: Ints, codes: Ints) -> float:
    """How often another row with the same value has the same class, beyond chance."""
    _, _, cell, counts = np.unique_all(levels * (codes.max() + 1) + codes)
    others, chance = np.bincount(levels)[levels] - 1, np.bincount(codes)[codes] / len(codes)
    alike = np.where(others > 0, (counts[cell] - 1) / np.maximum(others, 1), chance)
    return float((alike.mean() - chance.mean()) / max(1 - chance.mean(), 1e-9))


def most_informative(table: Table, codes: Ints, count: int) -> list[str]:
    rows = spread_sample(len(codes), _ROWS)
    columns = table.take(rows).columns
    return sorted(columns, key=lambda name: -_agreement(_levels(columns[name]), codes[rows]))[
        :count
    ]


def repeated_id(ids: Table, codes: Ints) -> str | None:
    """Of some columns of ``ids``, the one whose rows go together as a patient's visits do: many
    groups for each class, whose labels mostly agree. It gives a notice. A code below 0 is no
    label."""
    ids, codes = ids.take(np.flatnonzero(codes >= 0)), codes[codes >= 0]
    best, found = 0.0, None
    for name, cells in ids.columns.items():
        if len(pd.unique(np.asarray(cells, object))) == len(cells) > _QUICK_ROWS:
            continue
        levels = pd.factorize(group_names(cells))[0]
        shared = (levels >= 0) & (np.bincount(levels + 1)[levels + 1] > 1)
        if len(np.unique(levels[shared])) >= GROUPS_A_CLASS * len(np.unique(codes)):
            agreement = _agreement(levels[shared], codes[shared])
            if agreement >= TOGETHER and agreement * shared.mean() > best:
                best, found = agreement * shared.mean(), name
    if found is not None:
        warn(
            f"Rows with the same {found!r} mostly share a label, so they count as a group, and do "
            "not vouch for each other. To group the rows in another way, pass groups= or --group. "
            "If they are several votes on one item, see audit_votes or --annotator."
        )
    return found


def group_names(cells: Cells) -> NDArray[Any]:
    """None for a gap."""
    names, codes = category_names(cells)
    return np.array([name or None for name in names], object)[codes]
