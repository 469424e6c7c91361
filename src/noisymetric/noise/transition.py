"""Label noise in compact form, so that thousands of classes need no n × c or c × c array."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints, smallest

DENSE_CLASSES = 512
PSEUDO_COUNTS_PER_CLASS = 10


def kept_classes(n_rows: int, n_classes: int) -> int:
    """How many classes a `Posterior` keeps for each row: all of them, unless that is costly."""
    return min(n_classes, int(np.clip(500_000 // n_rows, 4, 64)))


@dataclass(frozen=True)
class Posterior:
    """The likeliest true classes of each row, with probabilities that sum to one."""

    classes: Ints
    proba: Floats

    @classmethod
    def certain(cls, codes: Ints) -> Self:
        return cls(codes[:, None], np.ones((len(codes), 1), np.float32))

    @classmethod
    def from_dense(cls, proba: Floats, keep: int) -> Self:
        """The ``keep`` largest entries of each row of ``proba``, renormalised."""
        if keep >= proba.shape[1]:
            classes = np.tile(np.arange(proba.shape[1]), (len(proba), 1))
        else:
            proba, classes = smallest(-proba, keep)
        return cls(classes.astype(np.int32), proba / proba.sum(axis=1, keepdims=True))

    def __getitem__(self, rows: Any) -> "Posterior":
        return Posterior(self.classes[rows], self.proba[rows])

    def dense(self, n_classes: int) -> Floats:
        out = np.zeros((len(self.proba), n_classes))
        np.put_along_axis(out, self.classes, self.proba, axis=1)
        return out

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

    def counts(self, given: Ints, n_classes: int) -> scipy.sparse.csr_array:
        """The expected number of rows in each cell [true, given]."""
        matters = self.proba > 1e-4
        cells = self.classes[matters], np.broadcast_to(given[:, None], matters.shape)[matters]
        weights = self.proba[matters].astype(np.float64)
        return scipy.sparse.csr_array((weights, cells), shape=(n_classes, n_classes))


@dataclass(frozen=True)
class Transition:
    """``T[true, given] = P(given | true)``: uniform noise at ``rate``, adjusted by sparse counts.

    Row k is ``(counts[k] + strength · U[k]) / (counts[k].sum() + strength)``, where U is uniform
    noise. The pseudo-counts grow with the number of classes, so small classes stay near U.
    """

    rate: float
    counts: scipy.sparse.csr_array

    @classmethod
    def uniform(cls, rate: float, n_classes: int) -> Self:
        return cls(rate, scipy.sparse.csr_array((n_classes, n_classes)))

    @property
    def n_classes(self) -> int:
        return int(self.counts.shape[0])

    @property
    def _strength(self) -> int:
        return PSEUDO_COUNTS_PER_CLASS * self.n_classes

    @cached_property
    def _parts(self) -> tuple[Floats, scipy.sparse.csr_array]:
        """A floor for each true class, and the sparse rest as [given, true]."""
        strength = self._strength
        total = self.counts.sum(axis=1) + strength
        wrong = self.rate / (self.n_classes - 1)
        right = scipy.sparse.eye_array(self.n_classes) * (strength * (1 - self.rate - wrong))
        rest = (self.counts + right).T @ scipy.sparse.diags_array(1 / total)
        return strength * wrong / total, scipy.sparse.csr_array(rest)

    @cached_property
    def matrix(self) -> Floats:
        """T as a dense array."""
        strength = self._strength
        wrong = self.rate / (self.n_classes - 1)
        T: Floats = self.counts.toarray() + strength * wrong
        T[np.diag_indices_from(T)] += strength * (1 - self.rate - wrong)
        return T / T.sum(axis=1, keepdims=True)

    def weigh(self, proba: Floats, given: Ints) -> Floats:
        """``proba[i, k] · T[k, given[i]]``."""
        if self.n_classes <= DENSE_CLASSES:
            return np.asarray(proba * self.matrix.T.astype(proba.dtype, order="C")[given])
        floor, rest = self._parts
        joint, cells = proba * floor.astype(proba.dtype), rest[given].tocoo()
        joint[cells.row, cells.col] += proba[cells.row, cells.col] * cells.data
        return np.asarray(joint)

    def to_state(self) -> dict[str, Any]:
        """Plain arrays, for a model file."""
        cells = self.counts.tocoo()
        return {
            "rate": float(self.rate),
            "n_classes": self.n_classes,
            "true": cells.row,
            "given": cells.col,
            "count": cells.data,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        cells, shape = (state["true"], state["given"]), (state["n_classes"],) * 2
        return cls(state["rate"], scipy.sparse.csr_array((state["count"], cells), shape=shape))
