"""Each row's true class in compact form, so that thousands of classes need no n × c array."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints, smallest
from noisymetric.core.scatter import as_matrix

POSTERIOR_CELLS = 500_000
MOST_KEPT = 16
LEAST_COUNT = 1e-4


def kept_classes(n_rows: int, n_classes: int) -> int:
    """How many classes a `Posterior` keeps for each row: all of them, unless that is costly."""
    return min(n_classes, int(np.clip(POSTERIOR_CELLS // n_rows, 4, MOST_KEPT)))


@dataclass(frozen=True)
class Posterior:
    """The likeliest true classes of each row, with probabilities that sum to one."""

    classes: Ints
    proba: Floats

    @classmethod
    def certain(cls, codes: Ints) -> Self:
        return cls(codes[:, None], np.ones((len(codes), 1), np.float32))

    @classmethod
    def from_dense(cls, proba: Floats, keep: int, given: Ints | None = None) -> Self:
        """The ``keep`` largest entries of each row of ``proba``, renormalised. A ``given`` label
        takes the last place if it is none of them, or all such labels would be equally wrong."""
        classes: Ints
        if keep >= proba.shape[1]:
            classes = np.tile(np.arange(proba.shape[1], dtype=np.int32), (len(proba), 1))
        else:
            classes = smallest(-proba, keep)[1]
            if given is not None:
                absent = np.all(classes != given[:, None], axis=1) & (given >= 0)
                classes[absent, -1] = given[absent]
            proba = np.take_along_axis(proba, classes, axis=1)
        return cls(classes.astype(np.int32, copy=False), proba / proba.sum(axis=1, keepdims=True))

    def __getitem__(self, rows: Any) -> "Posterior":
        return Posterior(self.classes[rows], self.proba[rows])

    def narrowed(self, keep: int, given: Ints) -> "Posterior":
        """With as many classes as `from_dense` would ``keep``."""
        if keep >= self.proba.shape[1]:
            return self
        best = Posterior.from_dense(self.proba, keep, np.argmax(self.classes == given[:, None], 1))
        return Posterior(np.take_along_axis(self.classes, best.classes, axis=1), best.proba)

    def scaled(self, weights: Floats) -> "Posterior":
        """Each row's probabilities times its weight, for sums over rows."""
        return Posterior(self.classes, self.proba * weights[:, None].astype(self.proba.dtype))

    def trusting(self, given: Ints) -> "Posterior":
        """With every label taken as true. A row whose code is negative stays as it is."""
        # The other classes keep their order of merit, for a reviewer who rejects the label.
        merit = np.where(self.classes == given[:, None], np.inf, -self.proba)
        others = np.take_along_axis(self.classes, np.argsort(merit, kind="stable")[:, :-1], axis=1)
        known, first = (given >= 0)[:, None], np.arange(self.proba.shape[1]) == 0
        classes = np.where(known, np.column_stack([given, others]), self.classes)
        return Posterior(classes, np.where(known, first, self.proba))

    def dense(self, n_classes: int) -> Floats:
        out = np.zeros((len(self.proba), n_classes))
        np.put_along_axis(out, self.classes, self.proba, axis=1)
        return out

    def sparse(self, n_classes: int) -> scipy.sparse.csr_array:
        n, k = self.classes.shape
        parts = self.proba.ravel(), self.classes.ravel(), np.arange(0, n * k + 1, k)
        return scipy.sparse.csr_array(parts, shape=(n, n_classes))

    def mean_of(self, by_class: Floats) -> Floats:
        """Each row's expected row of ``by_class``."""
        Q = as_matrix(self.classes, self.proba, len(by_class))
        return np.asarray(Q @ by_class.astype(self.proba.dtype))

    def class_sizes(self, n_classes: int) -> Floats:
        """The expected number of rows in each class."""
        return np.bincount(self.classes.ravel(), self.proba.ravel(), n_classes).astype(np.float64)

    def of(self, codes: Ints) -> Floats:
        """The probability of the class ``codes[i]`` in each row i."""
        return np.asarray(np.sum(self.proba, axis=1, where=self.classes == codes[:, None]))

    def against(self, codes: Ints) -> Floats:
        """``1 − of(codes)``, without the rounding that would tie all confident rows."""
        others = np.sum(self.proba, axis=1, where=self.classes != codes[:, None], dtype=np.float64)
        return np.asarray(np.minimum(others, 1.0))

    def likeliest(self, other_than: Ints | None = None) -> Ints:
        """The likeliest class of each row, if need be among those ``other_than`` a given one."""
        barred = False if other_than is None else self.classes == other_than[:, None]
        best = np.where(barred, -1, self.proba).argmax(axis=1)
        return np.asarray(self.classes[np.arange(len(best)), best])

    def wrong_share(self, given: Ints) -> float:
        """The expected share of wrong labels."""
        return float(self.against(given).mean())

    def counts(self, given: Ints, n_classes: int) -> scipy.sparse.csr_array:
        """The expected number of rows in each cell [true, given]."""
        matters = self.proba > LEAST_COUNT
        cells = self.classes[matters], np.broadcast_to(given[:, None], matters.shape)[matters]
        weights = self.proba[matters].astype(np.float64)
        return scipy.sparse.csr_array((weights, cells), shape=(n_classes, n_classes))
