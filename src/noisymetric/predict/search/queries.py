"""Held-out queries, what is relevant to each, and how early a ranking finds it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Bools, Floats, Ints, smallest
from noisymetric.core.rows import spread_sample

DEPTH = 40
MAX_QUERIES, MAX_GALLERY = 1000, 10_000
LEAST_QUERIES = 20
"""Fewer say too little even about their own spread."""
_PER_CLASS = 40


def sample_by_class(codes: Ints, limit: int, rng: np.random.Generator) -> Ints:
    """At most ``limit`` rows. With many classes they come from few, which so keep their size."""
    if len(codes) <= limit:
        return np.arange(len(codes))
    counts = np.bincount(codes)
    order = rng.permutation(len(counts))
    offered = np.cumsum(np.minimum(counts[order], _PER_CLASS))
    rows = np.flatnonzero(np.isin(codes, order[: np.searchsorted(offered, limit) + 1]))
    return np.sort(rng.permutation(rows)[:limit])


def match_graph(pairs: Ints, strength: Floats, n: int) -> scipy.sparse.csr_array:
    """Symmetric, with the ``strength`` of each pair."""
    graph = scipy.sparse.csr_array((strength.astype(np.float32), pairs.T), (n, n))
    return graph + graph.T


@dataclass(frozen=True)
class Queries:
    rows: Ints
    gallery: Ints
    relevance: Floats
    """(rows, gallery), from 0 to 1."""
    barred: Bools
    """The same: what a query may not find, such as itself."""

    @classmethod
    def by_class(cls, rows: Ints, gallery: Ints, codes: Ints, groups: Ints) -> Self:
        rows = rows[spread_sample(len(rows), MAX_QUERIES)]
        relevance = (codes[rows, None] == codes[gallery]).astype(np.float32)
        return cls(rows, gallery, relevance, groups[rows, None] == groups[gallery])

    @classmethod
    def by_marks(cls, rows: Ints, pairs: Ints, same: Floats, n: int) -> Self:
        """``same`` says from 0 to 1 whether each of the distinct ``pairs`` matches. The first row
        of a pair is a query, and is in the gallery only if it is also found second.

        Marks cover only what some earlier search found, so they would favour that search. An
        unmarked item therefore counts as relevant if chains of two or three matches lead to it
        more often than to the average item.
        """
        rows = rows[spread_sample(len(rows), MAX_QUERIES)]
        marked, value = (match_graph(pairs, w, n)[rows] for w in (np.ones(len(pairs)), same))
        links = match_graph(pairs, np.maximum(2 * same - 1, 0), n)
        walk = scipy.sparse.diags_array(1 / np.maximum(links.sum(axis=1), 1e-9)) @ links
        items = np.setdiff1d(np.arange(n), np.setdiff1d(pairs[:, 0], pairs[:, 1]))
        # Those near the queries first, then any others.
        two = walk[rows] @ walk
        nearness = (marked.sum(axis=0) + two.sum(axis=0))[items]
        order = np.lexsort((np.random.default_rng(0).random(len(items)), -nearness))
        gallery = np.sort(items[order[:MAX_GALLERY]])
        reach = (two[:, gallery] + two @ walk[:, gallery]).toarray() / 2
        marked, value = marked[:, gallery].toarray(), value[:, gallery].toarray()
        relevance = np.where(marked > 0, value / np.maximum(marked, 1), reach > 1.5 / len(items))
        return cls(rows, gallery, relevance.astype(np.float32), rows[:, None] == gallery)

    @property
    def answerable(self) -> Bools:
        return np.asarray(np.where(self.barred, 0, self.relevance).sum(axis=1) > 0.5)

    def quality(self, closeness: Floats) -> Floats:
        """The nDCG of each query that has anything to find: the relevance of the first `DEPTH` of
        the gallery as ``closeness`` ranks it, with early places counting most, over the best
        possible. Average precision would reward a gallery that has only memorised its labels."""
        relevance = np.where(self.barred, 0, self.relevance)
        depth, total = min(DEPTH, len(self.gallery)), relevance.sum(axis=1)
        found = smallest(np.where(self.barred, np.inf, -closeness), depth)[1]
        worth = 1 / np.log2(np.arange(depth) + 2)
        score = np.take_along_axis(relevance, found, axis=1) @ worth
        best = np.interp(total, np.arange(depth + 1), np.append(0, worth.cumsum()))
        return np.asarray(score[self.answerable] / best[self.answerable])


def gain_and_error(scores: Floats, baseline: Floats) -> tuple[float, float]:
    """The mean gain over the queries, and its standard error."""
    if len(gains := scores - baseline) < LEAST_QUERIES:
        return 0.0, np.inf
    return float(gains.mean()), float(gains.std(ddof=1) / len(gains) ** 0.5)
