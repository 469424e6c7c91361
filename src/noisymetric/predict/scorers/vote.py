"""Class scores from a vote of the nearest rows, in which nearer ones count for more."""

from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.neighbors import nearest

SMOOTHING = 0.3


def vote_scores(shares: Floats, smoothing: float = SMOOTHING) -> Floats:
    """Scores from each class's share of a vote, to which ``smoothing`` is added evenly."""
    return np.asarray(2 * np.log(shares + smoothing / shares.shape[1]))


@dataclass(frozen=True)
class FittedVote:
    """The ``k`` nearest rows of ``gallery`` vote, each with ``proba`` for its ``classes``.

    Only version 1 model files hold one.
    """

    gallery: Floats
    classes: Ints
    proba: Floats
    n_classes: int
    k: int
    signal: float
    smoothing: float

    def __call__(self, rows: Floats) -> Floats:
        neighbors = nearest(self.gallery.astype(rows.dtype, copy=False), self.k, rows)[1]
        (n, k), c = neighbors.shape, self.n_classes
        by_rank = 1 / np.sqrt(np.arange(2, k + 2))
        weights = self.proba[neighbors] * (self.signal * by_rank / by_rank.sum())[:, None]
        cells = self.classes[neighbors] + c * np.arange(n)[:, None, None]
        votes = np.bincount(cells.ravel(), weights.ravel(), n * c).reshape(n, c)
        return vote_scores(votes + (1 - self.signal) / c, self.smoothing)
