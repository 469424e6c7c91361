"""Class scores from a vote of the nearest rows, in which nearer ones count for more."""

from dataclasses import dataclass, replace

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.neighbors import nearest
from noisymetric.core.rows import spread_sample
from noisymetric.inference.scorers.base import Trained
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels

GALLERY_ROWS = 10_000
NEIGHBORS, CLEANED_NEIGHBORS = 15, 8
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


class VoteScorer:
    def __init__(self, rows: Floats, labels: Labels, folds: Ints) -> None:
        self.rows, self.labels = rows, labels
        self.kept = spread_sample(len(rows), max(GALLERY_ROWS, 5 * labels.n_classes))
        self.gallery = rows[self.kept]

    def train(self, targets: Posterior, *, cleaned: bool) -> Trained:
        groups, c = self.labels.groups, self.labels.n_classes
        voters = targets.scaled(self.labels.weights)[self.kept]
        k = CLEANED_NEIGHBORS if cleaned else NEIGHBORS
        vote = FittedVote(self.gallery, voters.classes, voters.proba, c, k, 1.0, SMOOTHING)
        # A last voter with no vote stands in where a group leaves too few others.
        padded = replace(
            vote,
            classes=np.pad(voters.classes, ((0, 1), (0, 0))),
            proba=np.pad(voters.proba, ((0, 1), (0, 0))),
        )

        def held_out(at: Ints) -> Floats:
            apart = {"query_groups": groups[at], "gallery_groups": groups[self.kept]}
            distances, others = nearest(self.gallery, k, self.rows[at], **apart)
            return padded.tally(np.where(np.isfinite(distances), others, -1))

        return Trained(vote, held_out)
