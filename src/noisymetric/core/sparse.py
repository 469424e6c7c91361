"""Sparse features as dense rows of a workable width."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.rows import MAX_REDUCED_WIDTH, spread_sample

SAMPLE_ROWS = 20_000
MOST_COLUMNS = 50_000
"""Limits on what the axes are found from, which bound the time and the size of a model file."""


@dataclass(frozen=True)
class Projection:
    """``X[:, columns] @ axes``, on the leading singular vectors. Nothing is centred, so sparse
    rows stay sparse until they are narrow."""

    columns: Ints
    axes: Floats

    @classmethod
    def of(cls, X: Any) -> Self:
        """From a CSR matrix, on the columns that most rows use."""
        sample = X[spread_sample(X.shape[0], SAMPLE_ROWS)]
        used, counts = np.unique(sample.indices[sample.data != 0], return_counts=True)
        if not len(used):
            raise TooLittleDataError(
                "Every column of X is constant, so there is no distance to learn."
            )
        columns = np.sort(used[np.argsort(-counts, kind="stable")[:MOST_COLUMNS]])
        width = min(MAX_REDUCED_WIDTH, len(columns), max(sample.shape[0] // 2, 1))
        sample = sample[:, columns].astype(np.float32)
        return cls(columns, randomized_svd(sample, width, n_iter=2, random_state=0)[2].T.copy())

    def __call__(self, X: Any) -> Floats:
        return np.asarray(X[:, self.columns].astype(np.float32) @ self.axes)
