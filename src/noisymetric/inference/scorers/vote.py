"""Class scores from a vote of the nearest rows, in which nearer ones count for more."""

from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.neighbors import nearest
from noisymetric.core.rows import spread_sample
from noisymetric.inference.scorers.base import HeldOut
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels

GALLERY_ROWS = 10_000
SMOOTHING = 0.3


def vote_scores(shares: Floats, smoothing: float = SMOOTHING) -> Floats:
    """Scores from each class's share of a vote, to which ``smoothing`` is added evenly."""
    return np.asarray(2 * np.log(shares + smoothing / shares.shape[1]))


@dataclass(frozen=True)
class FittedVote:
    """The ``k`` nearest rows of ``gallery`` vote, each with ``proba`` for its ``classes``."""

    gallery: Floats
    classes: Ints
    proba: Floats
    n_classes: int
    k: int
    signal: float
    smoothing: float

    def tally(self, neighbors: Ints) -> Floats:
        """Scores from positions in the gallery, nearest first."""
        (n, k), c = neighbors.shape, self.n_classes
        by_rank = 1 / np.sqrt(np.arange(2, k + 2))
        weights = self.proba[neighbors] * (self.signal * by_rank / by_rank.sum())[:, None]
        cells = self.classes[neighbors] + c * np.arange(n)[:, None, None]
        votes = np.bincount(cells.ravel(), weights.ravel(), n * c).reshape(n, c)
        return vote_scores(votes + (1 - self.signal) / c, self.smoothing)

    def __call__(self, rows: Floats) -> Floats:
        return self.tally(nearest(self.gallery.astype(rows.dtype, copy=False), self.k, rows)[1])


def _gallery(n: int, n_classes: int) -> Ints:
    return spread_sample(n, max(GALLERY_ROWS, 5 * n_classes))


@dataclass(frozen=True)
class VoteScorer:
    k: int

    def held_out(self, rows: Floats, labels: Labels) -> HeldOut:
        vote = self.fit(rows, Posterior.certain(labels.codes), labels.n_classes)
        kept, own = _gallery(len(rows), labels.n_classes), np.arange(len(rows))
        k = min(self.k, len(kept) - 1)
        _, others = nearest(vote.gallery, k, rows, query_groups=own, gallery_groups=kept)
        return lambda at: vote.tally(others[at])

    def fit(
        self, rows: Floats, targets: Posterior, n_classes: int, signal: float = 1.0
    ) -> FittedVote:
        kept = _gallery(len(rows), n_classes)
        classes, proba = targets.classes[kept], targets.proba[kept]
        return FittedVote(rows[kept], classes, proba, n_classes, self.k, signal, SMOOTHING)
