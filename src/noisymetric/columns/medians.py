"""The medians that fill the gaps in a table of plain numbers."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Floats
from noisymetric.core.warn import warn

_MEDIAN_CELLS = 1 << 22


def column_medians(X: NDArray[Any]) -> Floats:
    """The median of each column's finite values; of evenly spaced rows if ``X`` is large."""
    step = max(1, min(X.size // _MEDIAN_CELLS, len(X) // 1000))
    medians = np.full(X.shape[1], np.nan)
    for j, column in enumerate(np.array(X[::step].T, order="C")):
        for values in (column, X[:, j]):
            if len(known := values[np.isfinite(values)]):
                medians[j] = np.median(known.astype(np.float64))
                break
    return medians


def with_medians(frame: Any, names: list[str], medians: Floats) -> Any:
    """``frame`` with its gaps filled. One that is not numbers under ``names`` is left as it is."""
    columns = Table.of(frame).columns
    if list(columns) != names or any(np.asarray(c).dtype == object for c in columns.values()):
        return frame
    filled = pd.DataFrame(columns, dtype=float)
    gappy = filled.isna().any(axis=1).sum()
    warn(f"Filled gaps in {gappy:,} of {len(filled):,} rows with the training data's medians.")
    return filled.fillna(dict(zip(names, medians, strict=True)))
