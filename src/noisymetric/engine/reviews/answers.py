"""How reviewers' answers arise from the truth.

A reviewer either knows an item's class, or guesses: any class, the given label, or the class that
the features favour. Each reviewer has their own shares of these four ways (after Hovy et al. 2013).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.engine.reviews.evidence import Evidence
from noisymetric.supervision.reviews import UNREVIEWED, Reviews

CAREFUL, ANYONE = (19.0, 0.5, 0.25, 0.25), (1.0, 1.0, 1.0, 1.0)
"""Before any answer, as so many answers of each way. A careful person slips once in twenty."""
NO_CLASS = -2


@dataclass(frozen=True)
class Answers:
    """An item's slots are its candidates, and then the other classes that answers name."""

    items: Ints
    """Those that have any answer, rising."""
    classes: Ints
    """(items, slots), or `NO_CLASS`."""
    possible: Bools
    """(items, slots). A final answer leaves one."""
    n_candidates: int
    n_others: int
    """How many classes are no candidate of an item."""
    slot: Ints
    """From here on, for each answer that is not final: the flat position of what it names."""
    reviewer: Ints
    guesses: Floats
    """(answers, 3): its chance under each way of guessing."""
    prior: Floats
    """(reviewers, 4)"""

    @classmethod
    def of(cls, evidence: Evidence, reviews: Reviews, prior: tuple[float, ...] = CAREFUL) -> Self:
        items, row = np.unique(evidence.item[reviews.case], return_inverse=True)
        candidates, c = reviews.moved[evidence.candidates[items]], len(reviews.classes)
        K, named = candidates.shape[1], candidates[row] == reviews.value[:, None]
        slot, outside = named.argmax(axis=1), ~named.any(axis=1)
        cells, cell = np.unique((row * c + reviews.value)[outside], return_inverse=True)
        slot[outside] = K + (np.arange(len(cells)) - np.searchsorted(cells, cells // c * c))[cell]
        classes = np.full((len(items), max(slot.max(initial=0), K) + 1), NO_CLASS)
        classes[:, :K], classes[row, slot] = candidates, reviews.value
        truth = reviews.of_items(evidence.item, len(evidence.candidates))[items, None]
        possible = np.where(truth == UNREVIEWED, classes != NO_CLASS, classes == truth)

        scores, reviewer = evidence.scores[items], reviews.said.source
        given, favoured = scores[:, 0, 1] > 0, scores[:, :, 2].argmax(axis=1)
        guesses = np.c_[np.full(len(row), 1 / c), given[row] & (slot == 0), slot == favoured[row]]
        heard, priors = ~reviews.final, np.tile(prior, (len(reviews.said.sources), 1))
        each = (row * classes.shape[1] + slot)[heard], reviewer[heard], guesses[heard]
        return cls(items, classes, possible, K, max(c - K, 1), *each, priors)

    def as_one(self) -> "Answers":
        """As if one reviewer had given them all."""
        return replace(self, reviewer=0 * self.reviewer, prior=np.array([CAREFUL]))

    @property
    def row(self) -> Ints:
        """The position among ``items`` of each answer's item."""
        return np.asarray(self.slot // self.classes.shape[1])

    @cached_property
    def _by_slot(self) -> scipy.sparse.csr_array:
        n = len(self.slot)
        return scipy.sparse.csr_array((np.ones(n), (self.slot, range(n))), (self.classes.size, n))

    def guessed(self, ways: Floats) -> Floats:
        """(answers, 3): the chance of getting each answer by each guess, given the ``ways``."""
        return np.asarray(ways[self.reviewer, 1:] * self.guesses)

    def log_likelihood(self, knows: Floats, guessed: Floats) -> Floats:
        """(items, slots, chains), over that of mere guessing. The arguments are (answers, chains):
        the chance that its reviewer knows a class, and that of guessing this answer."""
        gains = self._by_slot @ np.log1p(knows / guessed)
        gains = gains.reshape(*self.classes.shape, knows.shape[1])
        return np.where(self.possible[:, :, None], gains, -np.inf)

    def spread(self, proba: Floats, outside: float) -> Floats:
        """The candidates' ``proba`` over the slots, if that share of errors has no candidate."""
        slots = np.zeros(self.classes.shape)
        slots[:, : self.n_candidates] = proba
        slots[:, self.n_candidates :] = proba[:, 1:].sum(axis=1, keepdims=True) / self.n_others
        slots[:, 1 : self.n_candidates] *= 1 - outside
        slots[:, self.n_candidates :] *= outside
        return np.maximum(slots, 1e-300)
