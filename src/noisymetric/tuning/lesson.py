"""What an encoder is to learn, and the held-out queries that will judge it.

A task makes a `Lesson` of its evidence, once it has audited that with the raw model's vectors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.engine.audit import Audit
from noisymetric.learners.robust.adapter import EmbeddingAdapter
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.search.queries import LEAST_QUERIES, MAX_QUERIES, Queries

TOGETHER = 4
"""Rows of a class are held out so many at a time, so that each has matches."""
FEW_CLASSES = 200
"""Of which the loss's memory holds ten rows each."""
ENOUGH_HELD_OUT = 250


class Drill(Protocol):
    """How batches are drawn and scored."""

    def epoch(self, texts_a_step: int, rng: np.random.Generator) -> list[Ints]: ...

    def loss(self) -> Any: ...

    def score(self, loss: Any, batch: Ints, embed: Callable[[Ints], Any]) -> Any: ...


@dataclass(frozen=True)
class Lesson:
    drill: Drill
    queries: Queries
    could_ask: int
    """From how many rows the queries were held out."""
    audit: Audit
    """Of what is learned from. No held-out answer has informed it."""
    doubted: float
    """The share of the user's answers, among those learned from, that the audit takes for wrong."""
    fit_adapter: Callable[[EmbeddingAdapter], Any]
    said: tuple[Any, ...]
    """What tells this lesson from another on the same texts, on any machine."""
    groups: Ints | None = None
    """Of each text. Queries that share one are not independent."""


Teach = Callable[[Floats, Bools, np.random.Generator], Lesson]
"""From the raw vectors, and which rows have a text."""


def hold_out(turn: Ints, usable: Bools) -> Bools:
    """The ``usable`` rows whose ``turn`` comes first: a tenth, or more of a small set."""
    n = int(usable.sum())
    wanted = min(max(n // 10, ENOUGH_HELD_OUT), n // 4, MAX_QUERIES)
    return usable & (turn < np.sort(turn[usable])[wanted]) if n else usable


def check_enough(queries: Queries) -> None:
    if (n := int(queries.answerable.sum())) < LEAST_QUERIES:
        raise TooLittleDataError(
            f"Only {n} queries with a match can be held out, and it takes {LEAST_QUERIES} to tell "
            "whether tuning helps. That needs about 100 different queries or labelled texts; and "
            "if they are in groups, eight or more of like size."
        )


def turns_by_class(codes: Ints, rng: np.random.Generator, together: int = TOGETHER) -> Ints:
    """A random turn for each row, which it shares with others of its class."""
    order = np.lexsort((rng.random(len(codes)), codes))
    rank = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    run = np.cumsum(rank % together == 0) - 1
    return np.asarray(rng.permutation(len(codes))[run][np.argsort(order)])


def _batches(order: Ints, size: int) -> list[Ints]:
    return np.array_split(order, max(round(len(order) / size), 1))


@dataclass(frozen=True)
class ClassDrill:
    """Rows, with what the audit believes of their classes."""

    rows: Ints
    posterior: Posterior
    n_classes: int

    def epoch(self, texts_a_step: int, rng: np.random.Generator) -> list[Ints]:
        """Random batches teach most, as long as a row finds classmates in the loss's memory."""
        together = min(-(-self.n_classes // FEW_CLASSES), TOGETHER)
        turn = turns_by_class(self.posterior.likeliest(), rng, together)
        return _batches(np.argsort(turn, kind="stable"), texts_a_step)

    def loss(self) -> Any:
        from noisymetric.losses import RobustNCALoss

        return RobustNCALoss()

    def score(self, loss: Any, batch: Ints, embed: Callable[[Ints], Any]) -> Any:
        return loss(embed(self.rows[batch]), self.posterior[batch].dense(self.n_classes))


@dataclass(frozen=True)
class MatchDrill:
    """Queries, each with a row that matches it and perhaps one that does not."""

    triplets: Ints
    """Where there is no row that does not match, the match stands twice."""
    right: Floats
    """The probability, by the audit, that each is to be learned."""
    matches: scipy.sparse.csr_array
    """Rows that must not be pushed apart."""

    def epoch(self, texts_a_step: int, rng: np.random.Generator) -> list[Ints]:
        """A query with many matches counts for no more than one with a few."""
        anchors, believed = self.triplets[:, 0], self.right > 0
        share = np.minimum(TOGETHER / np.maximum(np.bincount(anchors, believed)[anchors], 1), 1)
        n, reach = round(float(share @ believed)), np.cumsum(share * self.right)
        # At even steps, so that each comes as often as it is due, to within one.
        drawn = np.searchsorted(reach, (np.arange(n) + rng.random()) * reach[-1] / max(n, 1))
        return _batches(rng.permutation(drawn), texts_a_step // 2)

    def loss(self) -> Any:
        from noisymetric.losses import RobustRankingLoss

        return RobustRankingLoss()

    def score(self, loss: Any, batch: Ints, embed: Callable[[Ints], Any]) -> Any:
        anchors, ends = self.triplets[batch, 0], self.triplets[batch, 1:]
        items, place = np.unique(ends, return_inverse=True)
        place, at = place.reshape(ends.shape), np.arange(len(batch))
        differs = (self.matches[anchors][:, items].toarray() == 0) & (anchors[:, None] != items)
        differs[at, place[:, 1]] = True
        differs[at, place[:, 0]] = False
        vectors = embed(np.append(anchors, items))
        pairs = (at, place[:, 0], *np.nonzero(differs))
        return loss(vectors[: len(at)], None, pairs, vectors[len(at) :])
