"""Which columns say most about the labels, each taken alone."""

import numpy as np
import pandas as pd

from noisymetric.columns.categories import category_names
from noisymetric.columns.cells import Cells, quote
from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Ints
from noisymetric.core.rows import spread_sample
from noisymetric.core.warn import warn

GIVES_AWAY = 0.98
"""The share of the errors of guessing the commonest class that one column must put right."""
_ROWS, _LEAST_ROWS, _BINS = 2000, 20, 10


def _levels(cells: Cells, binned: bool) -> Ints:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        values, ranks = np.unique(cells, return_inverse=True)
        many = binned and len(values) > _BINS
        return np.searchsorted(np.sort(cells), cells) * _BINS // len(cells) if many else ranks
    names, codes = category_names(cells)
    return np.asarray(pd.factorize(np.array(names, object))[0][codes])


def _agreement(levels: Ints, codes: Ints) -> float:
    """How often another row with the same value has the same class, beyond chance."""
    _, _, cell, counts = np.unique_all(levels * (codes.max() + 1) + codes)
    others, chance = np.bincount(levels)[levels] - 1, np.bincount(codes)[codes] / len(codes)
    alike = np.where(others > 0, (counts[cell] - 1) / np.maximum(others, 1), chance)
    return float((alike.mean() - chance.mean()) / max(1 - chance.mean(), 1e-9))


def agreements(table: Table, codes: Ints, binned: bool) -> dict[str, float]:
    """For each column: from about 0 if it says nothing of the classes, to 1 if it fixes them."""
    rows = spread_sample(len(codes), _ROWS)
    columns = table.take(rows).columns
    return {name: _agreement(_levels(columns[name], binned), codes[rows]) for name in columns}


def most_informative(table: Table, codes: Ints, count: int) -> list[str]:
    scores = agreements(table, codes, binned=True)
    return sorted(scores, key=lambda name: -scores[name])[:count]


def warn_of_giveaways(table: Table, codes: Ints) -> None:
    """Warn of a column whose value fixes the class, as a copy of the labels would."""
    if len(codes) < _LEAST_ROWS or not table.columns:
        return
    scores = agreements(table, codes, binned=False)
    sample = table.take(spread_sample(len(codes), _ROWS))
    # Where rows are repeated, any measurement fixes the class. A copy of the labels has few values.
    most = max(2 * len(np.unique(codes)), sample.n_rows / 10)
    fixing = (name for name in scores if scores[name] >= GIVES_AWAY)
    if names := [n for n in fixing if len(np.unique(_levels(sample.columns[n], False))) <= most]:
        warn(
            f"The column {quote(names)} gives the label away. If it was made from the labels, "
            "it hides their mistakes: leave it out."
        )
