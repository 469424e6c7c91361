"""Linear ridge regression on class targets, for tables with yes-or-no columns.

Standardising makes a rare category look like a strong signal. Here such a column is penalised by
its whole step instead, so it counts only once enough rows have it.
"""

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints, to_numpy
from noisymetric.core.rows import spread_sample
from noisymetric.predict.scorers.gaussian import FittedGaussian, GaussianScorer
from noisymetric.supervision.labels import Labels

PENALTY = 100.0
"""In rows: a category that fewer have gets less than half of its apparent effect."""
_SCALE, _SAMPLE = 10.0, 2000


def column_units(rows: Floats) -> Floats:
    """The step of a column that holds only yes, no and a filled-in gap; otherwise one."""
    sample = np.sort(rows[spread_sample(len(rows), _SAMPLE)], axis=0)
    values = 1 + np.count_nonzero(np.diff(sample, axis=0), axis=0)
    return np.where(values <= 3, np.maximum(np.ptp(rows, axis=0), 1), 1).astype(np.float64)


class LinearScorer(GaussianScorer):
    """It needs the same sums as Gaussians do, and its scores have the same form."""

    def __init__(self, rows: Array, labels: Labels, folds: Ints) -> None:
        super().__init__(rows, labels, folds)
        self.penalty = PENALTY * np.diag(column_units(to_numpy(rows)) ** 2)

    def _fit(self, scatter: Floats, sums: Floats, sizes: Floats) -> FittedGaussian:
        n = max(sizes.sum(), 1e-9)
        mean = sums.sum(axis=0) / n
        system = scatter - n * np.outer(mean, mean) + self.penalty
        weights = _SCALE * np.linalg.solve(system, sums.T - np.outer(mean, sizes))
        return FittedGaussian(weights, -mean @ weights, 2 * _SCALE)
