"""The noise model for votes: a matrix ``π[true, vote]`` for each annotator (Dawid and Skene 1979).

Most annotators give too few votes to fill a matrix. So each row is drawn toward a guess that needs
little of them: the crowd's own mistakes, at this annotator's ability and with their liking for
each answer. A vote is left out of the counts that judge it, or an annotator with three votes would
vouch for all three. Only each item's few candidate classes are scored, so no matrix is ever formed.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import exp
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import scipy.optimize

from noisymetric.core.arrays import Bools, Floats, Ints, exp_floored
from noisymetric.core.blocks import block_slices, map_blocks
from noisymetric.core.rows import spread_sample
from noisymetric.noise.echo import ECHO_SPREAD, MOST_ECHO, USUAL_ECHO, Urn
from noisymetric.noise.labels import START_RATE
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.observations import Observations

PSEUDO_VOTES = 4.0
"""How many votes the crowd's mean counts for in an annotator's ability, and in a liking."""
TRUST_BOUNDS = (2.0, 400.0)
"""The same for the guess in a row of their matrix. It is fitted, since crowds differ in it."""
_SAMPLE = 5000
_TEMPORARIES = 8
"""About how many arrays of (votes, K) are held at once for their rows."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells [annotator, true, vote] that occur, where the true class is a candidate."""

    candidates: Ints
    chosen: Bools
    own: Ints
    """(votes, K): the cell in which a vote is counted, for each candidate of its item."""
    row: Ints
    """For each cell, its place in the table [annotator, true], flattened."""
    shared: Ints
    """The same in the table [true, vote]."""

    @classmethod
    def of(cls, crowd: Observations, candidates: Ints) -> Self:
        """A cell lies within one annotator's votes for one class. So a few such answers are
        numbered at a time, which keeps the hash table in the cache."""
        c, answer = crowd.n_classes, crowd.source * crowd.n_classes + crowd.value
        order, own = np.argsort(answer), np.empty((len(answer), candidates.shape[1]), np.int32)
        firsts = answer[order[[block.start for block in block_slices(*own.shape)]]]
        rows, shared, count = [], [], 0
        for votes in np.split(order, np.searchsorted(answer[order], firsts[1:])):
            keys = c * answer[votes, None] + candidates[crowd.item[votes]]
            codes, cells = pd.factorize(keys.ravel())
            own[votes], count = count + codes.reshape(keys.shape), count + len(cells)
            who, vote, true = np.unravel_index(cells, (len(crowd.sources), c, c))
            rows.append((c * who + true).astype(np.int32))
            shared.append((c * true + vote).astype(np.int32))
        return cls(candidates, crowd.chosen(candidates), own, *map(np.concatenate, (rows, shared)))


def _counts(index: Ints, q: Floats, n_classes: int, height: int) -> Floats:
    """The sums of ``q`` in a table with a column for each class."""
    table = np.zeros(height * n_classes)
    np.add.at(table, index, q.astype(np.float64, copy=False))  # bincount would copy the index
    return table.astype(np.float32).reshape(height, n_classes)


def _toward(right: Floats, count: Floats, guess: Floats | float) -> Floats:
    return np.asarray((right + PSEUDO_VOTES * guess) / (count + PSEUDO_VOTES))


def _odds(share: Floats) -> Floats:
    share = np.clip(share, 1e-5, 1 - 1e-5)
    return np.asarray(share / (1 - share), np.float32)


@dataclass(frozen=True, eq=False)
class Guess:
    """The probability of a vote, from the annotator's ability and likings alone."""

    ability: Floats
    liking: Floats
    """Both for each vote. A liking is how much more often than the crowd its annotator errs toward
    that answer."""
    ease: Floats
    """Of each true class."""
    mistakes: Floats
    """[true, vote]"""
    totals: Floats
    """[annotator, true]: the sum of the mistakes, each times its liking."""

    @classmethod
    def of(
        cls, crowd: Observations, right: Floats, counted: Floats, by_true: Floats, shared: Floats
    ) -> Self:
        """Each vote is ``right`` with some of the weight with which it is ``counted``."""
        c, who, vote = crowd.n_classes, crowd.source, crowd.value
        overall = _toward(right.sum(), counted.sum(), 1 - START_RATE)
        others_right, others = (crowd.per_source(v)[who] - v for v in (right, counted))
        ability = _odds(_toward(others_right, others, overall))

        ease = _odds(_toward(shared.diagonal(), shared.sum(axis=1), overall)) / _odds(overall)
        mistakes = (shared + 1) * (1 - np.eye(c, dtype=np.float32))
        mistakes /= mistakes.sum(axis=1, keepdims=True)

        answer = who * c + vote
        hits, slips = (_counts(answer, v, c, len(by_true)) for v in (right, counted - right))
        expected = np.maximum(by_true - hits, 0) @ mistakes
        other_slips = np.maximum(slips.take(answer) - counted + right, 0)
        liking = _toward(other_slips, expected.take(answer), 1.0)
        return cls(ability, liking, ease, mistakes, _toward(slips, expected, 1.0) @ mistakes.T)


def skills(crowd: Observations, right: Floats, shares: Floats) -> Floats:
    """For each vote, the accuracy of its annotator's other votes: from 0 at what they would get by
    chance, to 1. With the vote itself, agreement would raise the skill, and look like echo."""
    who = crowd.source
    accuracy, chance = (
        _toward(crowd.per_source(v)[who] - v, crowd.per_source()[who] - 1, float(v.mean()))
        for v in (right, shares[crowd.value])
    )
    return np.asarray(np.clip((accuracy - chance) / np.maximum(1 - chance, 1e-9), 0, 1))


@dataclass(frozen=True)
class OwnRows:
    """(votes, K): the annotator's row for each candidate, at the class that they voted for."""

    guess: Floats
    same: Floats
    """Their other votes for that class, on items that truly have the candidate."""
    total: Floats
    """All their other votes on such items."""

    def proba(self, trust: float) -> Floats:
        """With the guess counting for ``trust`` votes."""
        return np.asarray((self.same + trust * self.guess) / (self.total + trust))


@dataclass(frozen=True, eq=False)
class Counts:
    """The votes, counted by a ``posterior`` of shape (items, K)."""

    posterior: Floats
    by_cell: Floats
    by_true: Floats
    """[annotator, true]"""
    guess: Guess


def _best(loss: Callable[[float], float], low: float, high: float) -> float:
    options = {"xatol": (high - low) / 200}
    return float(scipy.optimize.minimize_scalar(loss, bounds=(low, high), options=options).x)


@dataclass(frozen=True, eq=False)
class VoteModel(ABC):
    """How the votes on an item depend on its true class."""

    crowd: Observations
    cells: Cells
    shares: Floats
    echo: float = field(default=0.0, kw_only=True)

    most_from_features: ClassVar[float] = np.inf
    """The greatest total weight that the scorers get beside such votes."""
    smooth_scorers: ClassVar[bool] = False
    """Whether a sharp scorer would only learn where each source votes."""

    @classmethod
    @abstractmethod
    def alike(cls, crowd: Observations, candidates: Ints) -> Self:
        """Before any fit, with all sources equally good."""

    @abstractmethod
    def refit(self, posterior: Posterior) -> Self:
        """The M-step, for a ``posterior`` over the same candidates. A row of zeros is ignored."""

    @property
    @abstractmethod
    def log_likelihood(self) -> Floats:
        """(items, K): of the item's votes if the candidate is true, up to a constant."""

    def among(self, candidates: Ints) -> Self:
        """`alike`, for the same votes."""
        return self.alike(self.crowd, candidates)

    def afresh(self) -> "VoteModel | None":
        """A model to start from beside features, if this one will not do."""
        return None

    def unchecked(self, found: Posterior) -> Posterior:
        """What can be believed of ``found`` with neither features nor gold."""
        return found

    def tuned(self, prior: Floats) -> Self:
        """With its own settings fitted, if ``prior`` is known of each item besides its votes."""
        return self

    @cached_property
    def of_candidates(self) -> Floats:
        """(items, K): P(the item's votes | the candidate is true), relative to the largest."""
        total = self.log_likelihood
        return np.asarray(exp_floored(total - total.max(axis=1, keepdims=True), -40.0))

    def likelihood(self, items: Ints | slice) -> Floats:
        """For all classes. One that is no candidate counts as the least likely that is."""
        known = self.of_candidates[items]
        dense = np.repeat(known.min(axis=1, keepdims=True), self.crowd.n_classes, axis=1)
        np.put_along_axis(dense, self.cells.candidates[items], known, axis=1)
        return dense

    def shares_in(self, posterior: Posterior) -> Floats:
        sizes = posterior[self.crowd.sizes > 0].class_sizes(self.crowd.n_classes) + 1
        return np.asarray(sizes / sizes.sum())


@dataclass(frozen=True, eq=False)
class Annotators(VoteModel):
    urn: Urn
    counts: Counts | None = None
    trust: float = PSEUDO_VOTES

    @classmethod
    def alike(cls, crowd: Observations, candidates: Ints) -> Self:
        """All are independent and equally good, which makes the majority the likeliest class."""
        none = np.zeros_like(crowd.value, np.float32)
        shares = crowd.tally.sum(axis=0) / len(none)
        return cls(crowd, Cells.of(crowd, candidates), shares, Urn(none, none))

    def rows(self, votes: Ints | slice) -> OwnRows:
        """They are not kept, since those of all the votes would be most of an audit's memory."""
        crowd, c, chosen = self.crowd, self.crowd.n_classes, self.cells.chosen[votes]
        if (counts := self.counts) is None:
            usual = np.where(chosen, 1 - START_RATE, START_RATE / (c - 1)).astype(np.float32)
            return OwnRows(usual, np.zeros_like(usual), np.zeros_like(usual))
        item, guess = crowd.item[votes], counts.guess
        q, true = counts.posterior[item], self.cells.candidates[item].astype(np.intp)
        row, shared = c * crowd.source[votes, None] + true, c * true + crowd.value[votes, None]
        odds = guess.ability[votes, None] * guess.ease.take(true)
        wrong = guess.mistakes.take(shared) * guess.liking[votes, None] / guess.totals.take(row)
        return OwnRows(
            np.where(chosen, odds, wrong) / (1 + odds),
            np.maximum(counts.by_cell.take(self.cells.own[votes]) - q, 0),
            counts.by_true.take(row) - q,
        )

    @property
    def log_likelihood(self) -> Floats:
        each: Floats = np.empty(self.cells.own.shape, np.float32)

        def fill(votes: slice) -> None:
            each[votes] = self.urn[votes].log_proba(self.rows(votes).proba(self.trust), self.echo)

        list(map_blocks(fill, len(each), _TEMPORARIES * each.shape[1], each))
        return np.asarray(self.crowd.by_item @ each)

    def refit(self, posterior: Posterior) -> Self:
        crowd, cells, c, item = self.crowd, self.cells, self.crowd.n_classes, self.crowd.item
        proba = posterior.proba.astype(np.float32, copy=False)
        by_cell, right = np.zeros(len(cells.row)), np.empty(len(item), np.float32)
        for votes in block_slices(*cells.own.shape):
            q = proba[item[votes]]
            np.add.at(by_cell, cells.own[votes].ravel(), q.astype(np.float64).ravel())
            right[votes] = np.einsum("ij,ij->i", q, cells.chosen[votes])
        by_true = _counts(cells.row, by_cell, c, len(crowd.sources))
        shared = _counts(cells.shared, by_cell, c, c)
        guess = Guess.of(crowd, right, proba.sum(axis=1)[item], by_true, shared)
        counts = Counts(proba, by_cell.astype(np.float32), by_true, guess)
        shares = self.shares_in(posterior)
        urn = Urn.of(crowd, skills(crowd, right, shares))
        return replace(self, counts=counts, urn=urn, shares=shares)

    def tuned(self, prior: Floats) -> Self:
        """With the ``trust`` and the ``echo`` that best explain the votes on a sample of items.
        ``prior`` is what is known of each item's candidates besides its votes."""
        voted = np.flatnonzero(self.crowd.sizes)
        items = voted[spread_sample(len(voted), _SAMPLE)]
        votes, log_prior = self.crowd.by_item[items], np.log(prior[items] + 1e-30)
        rows, urn = self.rows(votes.indices), self.urn[votes.indices]
        by_item = votes[:, votes.indices]

        def loss(alone: Floats, echo: float) -> float:
            joint = np.ascontiguousarray((by_item @ urn.log_proba(alone, echo) + log_prior).T)
            top = joint.max(axis=0)
            value = np.sum(top + np.log(exp_floored(joint - top).sum(axis=0)), dtype=np.float64)
            return float(((echo - USUAL_ECHO) / ECHO_SPREAD) ** 2 / 2 - value)

        trust = exp(_best(lambda t: loss(rows.proba(exp(t)), self.echo), *np.log(TRUST_BOUNDS)))
        return replace(
            self, trust=trust, echo=_best(partial(loss, rows.proba(trust)), 0, MOST_ECHO)
        )
