"""From matching pairs to groups of records."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.learners.matching.binding import Binding
from noisymetric.learners.matching.candidates import NEIGHBOURS
from noisymetric.learners.matching.sources import Sources


@dataclass
class _Group:
    rows: list[int]
    distinct: int
    """How many are no exact copy."""
    sources: set[int]
    """Those without duplicates."""
    weakest: float = 1.0
    between: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    """The summed probabilities toward each other group; −∞ if a review keeps the two apart."""


class Entities:
    """It starts from what was reviewed. Where decisions conflict, "different" wins."""

    def __init__(self, sources: Sources, is_copy: Bools, binding: Binding) -> None:
        self._sources, self._is_copy = sources, is_copy
        self._entity, self._groups = np.arange(len(is_copy)), dict[int, _Group]()
        self._add(apart := binding.pairs[~binding.same], np.full(len(apart), -np.inf))
        for a, b in (self._entity[pair].tolist() for pair in binding.pairs[binding.same]):
            if a != b and self._group(a).between.get(b, 0) == 0:
                self._join(a, b, 1.0)
        self._bound = self._entity.copy()
        self._apart = self._keys(apart)

    def _keys(self, pairs: Ints) -> Ints:
        return np.asarray(np.sort(self._bound[pairs], axis=1) @ [len(self._bound), 1])

    def bind(self, pairs: Ints, proba: Floats) -> Floats:
        """``proba``, with 1 and 0 for the pairs that follow from the reviews."""
        apart = np.isin(self._keys(pairs), self._apart)
        return np.where(np.equal(*self._bound[pairs.T]), 1.0, np.where(apart, 0.0, proba))

    def _group(self, at: int) -> _Group:
        if at not in self._groups:
            source = int(self._sources.codes[at])
            own = {source} if self._sources.once[source] else set()
            self._groups[at] = _Group([at], int(not self._is_copy[at]), own)
        return self._groups[at]

    def _add(self, pairs: Ints, proba: Floats) -> None:
        for (a, b), p in zip(self._entity[pairs].tolist(), proba.tolist(), strict=True):
            if a != b:
                self._group(a).between[b] += p
                self._group(b).between[a] += p

    def _join(self, a: int, b: int, proba: float) -> None:
        a, b = sorted((a, b), key=lambda at: len(self._group(at).rows))
        small, large = self._groups.pop(a), self._groups[b]
        self._entity[small.rows] = b
        large.rows += small.rows
        large.distinct += small.distinct
        large.sources |= small.sources
        large.weakest = min(large.weakest, small.weakest, proba)
        for other, total in small.between.items():
            del self._groups[other].between[a]
            if other != b:
                large.between[other] += total
                self._groups[other].between[b] += total

    def group(self, pairs: Ints, proba: Floats, threshold: float = 0.5) -> tuple[Ints, Floats]:
        """Each record's entity, numbered in order of appearance, and that entity's confidence.

        The surest links come first. One joins two groups only if their records match on average,
        so a single bad link cannot chain them. A pair that was not scored counts as no match, as
        far as the search could have found it. The confidence is that of the least sure step: the
        weakest join, or the likeliest link that was left out. Call it once.
        """
        proba = self.bind(pairs, proba)
        links = np.flatnonzero(proba > threshold)
        touched = np.bincount(pairs[links].ravel(), minlength=len(self._entity)) > 0
        touched[[row for one in self._groups.values() for row in one.rows]] = True
        self._add(pairs[near := touched[pairs].all(axis=1) & (proba > 1e-3)], proba[near])
        for link in links[np.argsort(-proba[links], kind="stable")].tolist():
            a, b = self._entity[pairs[link]].tolist()
            one, other = self._group(a), self._group(b)
            fewer, more = sorted((one.distinct, other.distinct))
            average = one.between.get(b, 0) / max(fewer * min(more, NEIGHBOURS), 1)
            if a != b and average > threshold and one.sources.isdisjoint(other.sources):
                self._join(a, b, min(average, proba[link]))
        sure = np.ones(len(entity := self._entity))
        sure[[*self._groups]] = [one.weakest for one in self._groups.values()]
        cut = np.not_equal(*entity[pairs.T])
        np.minimum.at(sure, entity[pairs[cut]].ravel(), 1 - proba[cut].repeat(2))
        return np.asarray(pd.factorize(entity)[0]), sure[entity]
