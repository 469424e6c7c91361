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
from scipy.special import logsumexp

from noisymetric.core.arrays import Bools, Floats, Ints, exp_floored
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


@dataclass(frozen=True, eq=False)
class Cells:
    """For each vote and each candidate of its item, where it is counted."""

    candidates: Ints
    chosen: Bools
    row: Ints
    """In the table [annotator, true], flattened."""
    shared: Ints
    """In the table [true, vote], flattened."""
    own: Ints
    """Among the cells [annotator, true, vote] that occur."""

    @classmethod
    def of(cls, crowd: Observations, candidates: Ints) -> Self:
        c, true = crowd.n_classes, candidates[crowd.item].astype(np.int32)
        row = c * crowd.source.astype(np.int32)[:, None] + true
        own = pd.factorize((c * row.astype(np.int64) + crowd.value[:, None]).ravel())[0]
        shared = c * true + crowd.value.astype(np.int32)[:, None]
        own = own.astype(np.int32).reshape(row.shape)
        return cls(candidates, crowd.chosen(candidates), row, shared, own)


def _counts(index: Ints, q: Floats, size: int = 0) -> Floats:
    return np.bincount(index.ravel(), q.ravel(), size).astype(np.float32)


def _toward(right: Floats, count: Floats, guess: Floats | float) -> Floats:
    return np.asarray((right + PSEUDO_VOTES * guess) / (count + PSEUDO_VOTES))


def _odds(share: Floats) -> Floats:
    share = np.clip(share, 1e-5, 1 - 1e-5)
    return np.asarray(share / (1 - share), np.float32)


def guess_rows(crowd: Observations, cells: Cells, q: Floats, by_true: Floats) -> Floats:
    """(votes, K): the probability of each vote under each candidate, from the annotator's ability
    and likings alone. ``q`` is the posterior of each vote's item, and ``by_true`` its sums."""
    c, who, vote = crowd.n_classes, crowd.source, crowd.value
    right, counted = np.sum(q, axis=1, where=cells.chosen), q.sum(axis=1)
    overall = _toward(right.sum(), counted.sum(), 1 - START_RATE)
    others_right, others = (crowd.per_source(v)[who] - v for v in (right, counted))
    ability = _odds(_toward(others_right, others, overall))

    shared = _counts(cells.shared, q, c * c).reshape(c, c)
    ease = _odds(_toward(shared.diagonal(), shared.sum(axis=1), overall)) / _odds(overall)
    mistakes = (shared + 1) * (1 - np.eye(c, dtype=np.float32))
    mistakes /= mistakes.sum(axis=1, keepdims=True)

    # A liking is how much more often than the crowd an annotator errs toward an answer.
    answers, size = who * c + vote, by_true.size
    hits, slips = (_counts(answers, v, size).reshape(-1, c) for v in (right, counted - right))
    expected = np.maximum(by_true - hits, 0) @ mistakes
    liking = _toward(np.maximum(slips[who, vote] - counted + right, 0), expected[who, vote], 1.0)
    totals = _toward(slips, expected, 1.0) @ mistakes.T

    odds = ability[:, None] * ease[cells.shared // c]
    wrong = mistakes.take(cells.shared) * liking[:, None] / totals.take(cells.row)
    return np.asarray(np.where(cells.chosen, odds, wrong) / (1 + odds))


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

    def __getitem__(self, votes: Ints | slice) -> "OwnRows":
        return OwnRows(self.guess[votes], self.same[votes], self.total[votes])

    def proba(self, trust: float) -> Floats:
        """With the guess counting for ``trust`` votes."""
        return np.asarray((self.same + trust * self.guess) / (self.total + trust))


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
    def refit(self, observed: Observations, posterior: Posterior) -> Self:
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

    def likelihood(self, observed: Observations, items: Ints | slice) -> Floats:
        """For all classes. One that is no candidate counts as the least likely that is."""
        known = self.of_candidates[items]
        dense = np.repeat(known.min(axis=1, keepdims=True), observed.n_classes, axis=1)
        np.put_along_axis(dense, self.cells.candidates[items], known, axis=1)
        return dense

    def shares_in(self, posterior: Posterior) -> Floats:
        sizes = posterior[self.crowd.sizes > 0].class_sizes(self.crowd.n_classes) + 1
        return np.asarray(sizes / sizes.sum())


@dataclass(frozen=True, eq=False)
class Annotators(VoteModel):
    rows: OwnRows
    urn: Urn
    trust: float = PSEUDO_VOTES

    @classmethod
    def alike(cls, crowd: Observations, candidates: Ints) -> Self:
        """All are independent and equally good, which makes the majority the likeliest class."""
        cells, c, none = (
            Cells.of(crowd, candidates),
            crowd.n_classes,
            np.zeros_like(crowd.value, "f4"),
        )
        guess = np.where(cells.chosen, 1 - START_RATE, START_RATE / (c - 1)).astype(np.float32)
        rows, shares = (
            OwnRows(guess, none[:, None], none[:, None]),
            crowd.tally.sum(axis=0) / len(none),
        )
        return cls(crowd, cells, shares, rows, Urn(none, none))

    @property
    def log_likelihood(self) -> Floats:
        each = self.urn.log_proba(self.rows.proba(self.trust), self.echo)
        return np.asarray(self.crowd.by_item @ each)

    def refit(self, observed: Observations, posterior: Posterior) -> Self:
        cells, c = self.cells, observed.n_classes
        q = posterior.proba.astype(np.float32, copy=False)[observed.item]
        by_true = _counts(cells.row, q, len(observed.sources) * c).reshape(-1, c)
        rows = OwnRows(
            guess_rows(observed, cells, q, by_true),
            np.maximum(_counts(cells.own, q).take(cells.own) - q, 0),
            by_true.take(cells.row) - q,
        )
        right, shares = np.sum(q, axis=1, where=cells.chosen), self.shares_in(posterior)
        urn = Urn.of(observed, skills(observed, right, shares))
        return replace(self, rows=rows, urn=urn, shares=shares)

    def tuned(self, prior: Floats) -> Self:
        """With the ``trust`` and the ``echo`` that best explain the votes on a sample of items.
        ``prior`` is what is known of each item's candidates besides its votes."""
        voted = np.flatnonzero(self.crowd.sizes)
        items = voted[spread_sample(len(voted), _SAMPLE)]
        votes, log_prior = self.crowd.by_item[items], np.log(prior[items] + 1e-30)
        rows, urn = self.rows[votes.indices], self.urn[votes.indices]

        def loss(alone: Floats, echo: float) -> float:
            each = np.add.reduceat(urn.log_proba(alone, echo), votes.indptr[:-1])
            value = logsumexp(each + log_prior, axis=1).sum(dtype=np.float64)
            return float(((echo - USUAL_ECHO) / ECHO_SPREAD) ** 2 / 2 - value)

        trust = exp(_best(lambda t: loss(rows.proba(exp(t)), self.echo), *np.log(TRUST_BOUNDS)))
        return replace(
            self, trust=trust, echo=_best(partial(loss, rows.proba(trust)), 0, MOST_ECHO)
        )
