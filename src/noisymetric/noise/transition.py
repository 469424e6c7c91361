"""Label noise in compact form, so that thousands of classes need no n × c or c × c array."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints, smallest

DENSE_CLASSES = 512
POSTERIOR_CELLS = 500_000
MOST_KEPT = 64
PSEUDO_COUNTS_PER_CLASS = 5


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
    def from_dense(cls, proba: Floats, keep: int) -> Self:
        """The ``keep`` largest entries of each row of ``proba``, renormalised."""
        classes: Ints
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

    def sparse(self, n_classes: int) -> scipy.sparse.csr_array:
        n, k = self.classes.shape
        parts = self.proba.ravel(), self.classes.ravel(), np.arange(0, n * k + 1, k)
        return scipy.sparse.csr_array(parts, shape=(n, n_classes))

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
    noise. The pseudo-counts grow with the number of classes, so small classes stay near U. What a
    cell holds beyond chance is not diluted by them, so one confusion among many classes is seen.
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
        strength, cells = self._strength, self.counts.tocoo(copy=True)
        wrong, sizes = self.rate / (self.n_classes - 1), self.counts.sum(axis=1)[cells.row]
        chance = wrong * sizes + 3 * np.sqrt(wrong * sizes + 1)
        excess = np.where(cells.row == cells.col, 0, np.maximum(cells.data - chance, 0))
        cells.data = cells.data + excess * strength / np.maximum(sizes, 1)
        rest = cells + scipy.sparse.eye_array(self.n_classes) * strength * (1 - self.rate - wrong)
        total = rest.sum(axis=1) + strength * wrong * self.n_classes
        rest = rest.T @ scipy.sparse.diags_array(1 / total)
        return strength * wrong / total, scipy.sparse.csr_array(rest)

    @cached_property
    def matrix(self) -> Floats:
        """T as a dense array."""
        floor, rest = self._parts
        return np.asarray(rest.toarray().T + floor[:, None])

    def at_least(self, rate: float) -> "Transition":
        """This noise, mixed half and half with uniform noise if needed to reach ``rate``."""
        if self.rate >= rate:
            return self
        scale = self._strength * self.n_classes / max(self.counts.sum(), 1.0)
        return Transition(2 * rate - self.rate, self.counts * scale)

    def weigh(self, proba: Floats, given: Ints) -> Floats:
        """``proba[i, k] · T[k, given[i]]``."""
        if self.n_classes <= DENSE_CLASSES:
            return np.asarray(proba * self.matrix.T.astype(proba.dtype, order="C")[given])
        floor, rest = self._parts
        joint, cells = proba * floor.astype(proba.dtype), rest[given].tocoo()
        joint[cells.row, cells.col] += proba[cells.row, cells.col] * cells.data
        return np.asarray(joint)

    def columns(self, given: Ints) -> Floats:
        """``T[k, given[i]]`` at [i, k]."""
        return self.weigh(np.ones((len(given), self.n_classes), np.float32), given)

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
