"""Label noise in compact form, so that thousands of classes need no c × c array."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints
from noisymetric.noise.posterior import LEAST_COUNT, Posterior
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
    def _cells(self) -> tuple[Floats, Floats, tuple[Ints, Ints]]:
        """A floor for each true class, and the rest as values at [true, given], which add up."""
        c, strength, counts = self.n_classes, self._strength, self.counts.data
        true, given = np.repeat(np.arange(c), np.diff(self.counts.indptr)), self.counts.indices
        wrong, sizes = self.rate / (c - 1), np.bincount(true, counts, c)[true]
        chance = wrong * sizes + 3 * np.sqrt(wrong * sizes + 1)
        excess = np.where(true == given, 0, np.maximum(counts - chance, 0))
        right = np.full(c, strength * (1 - self.rate - wrong))
        rest = np.append(counts + excess * strength / np.maximum(sizes, 1), right)
        true, given = np.append(true, np.arange(c)), np.append(given, np.arange(c))
        total = np.bincount(true, rest) + strength * wrong * c
        return strength * wrong / total, rest / total[true], (true, given)

    @cached_property
    def _by_given(self) -> scipy.sparse.csr_array:
        _, rest, (true, given) = self._cells
        return scipy.sparse.csr_array((rest, (given, true)), shape=self.counts.shape)

    @cached_property
    def matrix(self) -> Floats:
        """T as a dense array."""
        floor, rest, at = self._cells
        T = np.repeat(floor[:, None], self.n_classes, axis=1)
        np.add.at(T, at, rest)
        return T

    @property
    def margin(self) -> float:
        """By how much a class gets its own label more often than its commonest wrong one."""
        own = np.diag(self.matrix)
        return float(np.mean(own - (self.matrix - np.diag(own)).max(axis=1)))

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
        joint, cells = proba * self._cells[0].astype(proba.dtype), self._by_given[given].tocoo()
        joint[cells.row, cells.col] += proba[cells.row, cells.col] * cells.data
        return np.asarray(joint)

    def columns(self, given: Ints) -> Floats:
        """``T[k, given[i]]`` at [i, k]."""
        return self.weigh(np.ones((len(given), self.n_classes), np.float32), given)

    def at(self, true: Ints, given: Ints) -> Floats:
        """``T[true[i, k], given[i]]`` at [i, k]."""
        cells = np.repeat(given, true.shape[1]), true.ravel()
        return np.asarray(self._cells[0][true] + self._by_given[cells].reshape(true.shape))

    def true_shares(self, observed: Labels) -> Floats:
        """The classes' shares before uniform noise at this rate evened them out."""
        shares, wrong = observed.shares, self.rate / (self.n_classes - 1)
        return np.clip((shares - wrong) / (1 - self.rate - wrong), 0, None)

    def refit(self, observed: Labels, posterior: Posterior) -> Self:
        """The M-step."""
        counts = posterior.scaled(observed.weights).counts(observed.codes, observed.n_classes)
        return self.with_counts(counts, float(observed.weights.sum()))

    def refit_to_prior(self, observed: Labels, prior: Floats, likelihood: Floats) -> Self:
        """The E-step too, from each row's P(true class | features) and its `columns`."""
        n, shares = len(prior), observed.weights / np.einsum("ik,ik->i", prior, likelihood)
        parts = shares.astype(prior.dtype), observed.codes, np.arange(n + 1)
        by_label = scipy.sparse.csc_array(parts, (self.n_classes, n)) @ (prior * likelihood)
        counts = scipy.sparse.csr_array(np.where(by_label > LEAST_COUNT, by_label, 0.0).T)
        return self.with_counts(counts.astype(np.float64), float(observed.weights.sum()))

    def with_counts(self, counts: scipy.sparse.csr_array, total: float) -> Self:
        wrong = np.clip(1 - counts.trace() / total, MIN_RATE, max_rate(self.n_classes))
        return replace(self, rate=float(wrong), counts=counts)
