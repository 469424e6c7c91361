"""The spaces that scorers work in. Each maps checked rows, in the user's units, into itself."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.preprocessing import normalize

from noisymetric.core.arrays import Floats, Ints, to_numpy, working_dtype
from noisymetric.core.rows import (
    MAX_REDUCED_WIDTH,
    MAX_WIDTH,
    PCA_SAMPLE,
    Rows,
    reduce_rows,
    scale_rows,
    spread_sample,
)

RANK_KNOTS = 200
RANK_SAMPLE = 2000
STEPS = 256
"""About how many steps the columns with more than two values share."""


class Space(Protocol):
    def __call__(self, X: Floats) -> Floats: ...


@dataclass(frozen=True)
class StandardSpace:
    """``(X[:, columns] − mean) · factor``; of ``source`` projected on ``axes``, if there is one."""

    mean: Floats
    factor: Floats
    columns: Ints | None
    source: "StandardSpace | None"
    axes: Floats | None

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """The space that views other data as ``rows`` views its own."""
        source = None if rows.source is None else cls.of(rows.source)
        return cls(rows.mean, rows.factor, rows.columns, source, rows.axes)

    def view(self, X: Floats) -> Rows:
        if self.source is None or self.axes is None:
            return Rows(X, self.mean, self.factor, self.columns)
        source = self.source.view(X)
        data = source.project(self.axes)
        return Rows(data, self.mean, self.factor, self.columns, source, self.axes)

    def __call__(self, X: Floats) -> Floats:
        return to_numpy(self.view(X).dense())


@dataclass(frozen=True)
class RankSpace:
    """Each column of ``standard`` as its standardised rank, which tames skew and outliers.

    Column j is interpolated between the points ``(knots[j], levels[j])``.
    """

    standard: StandardSpace
    knots: Floats
    levels: Floats

    @classmethod
    def of(cls, rows: Rows) -> Self:
        sample = rows.take(spread_sample(rows.shape[0], RANK_SAMPLE))
        ordered = np.sort(sample.astype(np.float64), axis=0)
        levels = rankdata(ordered, axis=0)
        levels = (levels - levels.mean(axis=0)) / np.maximum(levels.std(axis=0), 1e-12)
        at = np.linspace(0, len(ordered) - 1, min(RANK_KNOTS, len(ordered))).round().astype(int)
        return cls(StandardSpace.of(rows), ordered[at].T.copy(), levels[at].T.copy())

    def rank(self, Z: Floats) -> Floats:
        """The ranks of rows that are standardised already."""
        return np.stack(list(map(np.interp, Z.T, self.knots, self.levels)), axis=1, dtype=Z.dtype)

    def __call__(self, X: Floats) -> Floats:
        return self.rank(self.standard(X))


@dataclass(frozen=True)
class StepSpace:
    """Whether ``X[:, columns]`` is above ``thresholds``, less the ``mean`` of that. A linear score
    here is a sum of one curve of any shape for each column."""

    columns: Ints
    thresholds: Floats
    mean: Floats

    @classmethod
    def of(cls, X: Floats) -> Self:
        """Steps at the quantiles of a column's rows, and of its distinct values, which reach the
        tail of a column that is mostly zero."""
        sample = np.asarray(X[spread_sample(len(X), RANK_SAMPLE)], np.float64)
        distinct = [np.unique(column) for column in sample.T]
        graded = sum(len(values) > 2 for values in distinct)
        levels = np.linspace(0, 1, min(max(STEPS // max(2 * graded, 1), 1), 9) + 2)[1:-1]
        steps = []
        for j, values in enumerate(distinct):
            lower = [np.quantile(a, levels, method="lower") for a in (sample[:, j], values)]
            # Halfway to the next value, so that rounding cannot move a row across.
            at = np.unique(np.searchsorted(values, lower))
            steps += [(j, values[k : k + 2].mean()) for k in at[at < len(values) - 1]]
        columns, thresholds = map(np.array, zip(*steps, strict=True))
        kept = spread_sample(len(steps), 2 * STEPS)
        columns, thresholds = columns[kept], thresholds[kept]
        return cls(columns, thresholds, np.mean(sample[:, columns] > thresholds, axis=0))

    def __call__(self, X: Floats) -> Floats:
        return np.asarray((X[:, self.columns] > self.thresholds) - self.mean, working_dtype(X))


def _directions(X: Floats) -> Floats:
    # Double precision, because a large offset leaves the directions little to differ in.
    return np.asarray(normalize(X.astype(np.float64), copy=False))


@dataclass(frozen=True)
class SphereSpace:
    """Each row scaled to length one, with the columns left in proportion: the cosine geometry
    that embeddings are made for."""

    centred: StandardSpace

    @classmethod
    def of(cls, X: Floats) -> Self | None:
        """None if all rows point the same way."""
        sample = _directions(X[spread_sample(len(X), PCA_SAMPLE)])
        if np.ptp(sample, axis=0).max() < 1e-12:
            return None
        rows = scale_rows(sample, standardize=False)
        wide = rows.shape[1] > MAX_WIDTH
        return cls(StandardSpace.of(reduce_rows(rows, MAX_REDUCED_WIDTH) if wide else rows))

    def __call__(self, X: Floats) -> Floats:
        return self.centred(_directions(X)).astype(working_dtype(X), copy=False)
