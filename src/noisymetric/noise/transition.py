"""Label noise in compact form, so that thousands of classes need no c × c array."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels

DENSE_CLASSES = 512
MIN_RATE = 1e-3
PSEUDO_COUNTS_PER_CLASS = 5


def max_rate(n_classes: int) -> float:
    """A little short of the rate at which labels say nothing."""
    return 0.9 * (1 - 1 / n_classes)


@dataclass(frozen=True)
class Transition:
    """``T[true, given] = P(given | true)``: uniform noise at ``rate``, adjusted by sparse counts.

    Row k is ``(counts[k] + strength · U[k]) / (counts[k].sum() + strength)``, where U is uniform
    noise. The pseudo-counts grow with the number of classes, so small classes stay near U. What a
    cell holds beyond chance is not diluted by them, so one confusion among many classes is seen.
    """

    rate: float
    counts: scipy.sparse.csr_array
    pseudo_counts_per_class: int = PSEUDO_COUNTS_PER_CLASS

    @classmethod
    def uniform(cls, rate: float, n_classes: int) -> Self:
        return cls(rate, scipy.sparse.csr_array((n_classes, n_classes)))

    @property
    def n_classes(self) -> int:
        return int(self.counts.shape[0])

    @property
    def _strength(self) -> int:
        return self.pseudo_counts_per_class * self.n_classes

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

    def at_least(self, rate: float) -> Self:
        """This noise, mixed half and half with uniform noise if needed to reach ``rate``."""
        if self.rate >= rate:
            return self
        scale = self._strength * self.n_classes / max(self.counts.sum(), 1.0)
        return replace(self, rate=2 * rate - self.rate, counts=self.counts * scale)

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

    def likelihood(self, observed: Labels, items: Ints | slice) -> Floats:
        """P(given label | true class) for the rows ``items``."""
        return self.columns(observed.codes[items])

    def refit(self, observed: Labels, posterior: Posterior) -> Self:
        """The M-step."""
        given, c = observed.codes, observed.n_classes
        wrong = np.average(posterior.against(given), weights=observed.weights)
        counts = posterior.scaled(observed.weights).counts(given, c)
        return replace(self, rate=float(np.clip(wrong, MIN_RATE, max_rate(c))), counts=counts)
