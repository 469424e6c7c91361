"""The pairs of records that are scored, and what is measured of them.

A pair's score is linear in each similarity, and in each less the best that either record has with
any other.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.scatter import distinct_pairs, pair_sq_distances
from noisymetric.learners.matching.candidates import by_distance, by_text, find_candidates
from noisymetric.learners.matching.competitors import best_competitors, usual_runner_up
from noisymetric.learners.matching.fields import Texts
from noisymetric.learners.matching.partners import CERTAIN, Partners
from noisymetric.learners.matching.records import Records
from noisymetric.learners.matching.sources import Sources

DISTANCE = "(distance)"


@dataclass(frozen=True)
class Scale:
    """How one similarity becomes features. Both are measured on the candidates in training."""

    least_rival: float
    """The least that a competing pair counts as."""
    centres: Floats
    by_source: bool = False
    """Whether a record's pairs compete within each other source. Earlier releases pooled them."""


@dataclass(frozen=True, eq=False)
class Scored:
    """Distinct pairs of records: the candidates, and any others that were asked for.

    Exact copies within a source that may have duplicates are scored as one, their original, so that
    they crowd out no other record. Its pair with itself says whether they are the same thing.
    """

    pairs: Ints
    is_candidate: Bools
    asked: Ints
    """The place of each pair that was asked for."""
    sources: Sources
    original: Ints
    is_original: Bools
    keys: NDArray[np.uint64]
    """As `Records` has them."""

    @classmethod
    def of(cls, records: Records, asked: Ints, embedding: Floats | None) -> Self:
        sources, every = records.sources, np.arange(n := records.table.n_rows)
        texts = [records.texts[name] for name in records.roles.texts]
        by_vectors = embedding is not None and (records.roles.embedded or not texts)
        texts += [Texts.of(one.spelled) for one in records.codes.values()]
        searches = [by_text(texts)] if texts else []
        searches += [by_distance(embedding)] if embedding is not None and by_vectors else []
        original = np.where(sources.once[sources.codes], every, records.first_copy)
        found = find_candidates(searches, sources, every[is_original := original == every])
        copied = np.unique(original[~is_original]).repeat(2).reshape(-1, 2)
        pairs, place = distinct_pairs(np.vstack([original[asked], found, copied]), n)
        is_candidate = np.bincount(place[len(asked) :], minlength=len(pairs)) > 0
        place = place[: len(asked)]
        return cls(pairs, is_candidate, place, sources, original, is_original, records.keys)

    @property
    def n(self) -> int:
        return len(self.original)

    @cached_property
    def competes(self) -> Bools:
        return np.asarray(self.is_candidate & np.not_equal(*self.pairs.T))

    @cached_property
    def barred(self) -> Bools:
        """Both records are of one source that has no duplicates."""
        first, second = self.sources.codes[self.pairs.T]
        return np.asarray((first == second) & self.sources.once[first])

    @cached_property
    def within(self) -> Bools:
        """Both are of one among several sources. Those share a style, and so look more alike."""
        same = np.equal(*self.sources.codes[self.pairs.T]) & np.not_equal(*self.pairs.T)
        return np.asarray(same & (len(self.sources.once) > 1))

    @cached_property
    def partners(self) -> Partners:
        return Partners(self.pairs, self.sources, self.is_original)

    @cached_property
    def sizes(self) -> Ints:
        """How many pairs of records each stands for."""
        first, second = np.bincount(self.original, minlength=self.n)[self.pairs.T]
        within = first * (first - 1) // 2
        return np.asarray(np.where(np.equal(*self.pairs.T), within, first * second))

    def log_odds(self, scores: Floats, leads: Bools | None = None) -> Floats:
        return self.partners.log_odds(np.where(self.barred, -CERTAIN, scores), leads)

    def spread(self, of_asked: Floats) -> Floats:
        """Evidence on the pairs that were asked for, as evidence on all. What is said of two exact
        copies does not hold for the others."""
        total = np.bincount(self.asked, of_asked, len(self.pairs))
        return np.where(np.equal(*self.pairs.T), 0.0, total)

    def _with_margins(self, values: Floats, least: float, by_source: bool = True) -> Floats:
        """(3, pairs): the values, and their lead over the better and the worse competitor."""
        if by_source:
            ends, single = self.partners.places.T, self.partners.single
            others = best_competitors(ends, values, self.competes, len(single), least, ~single)
        else:
            others = best_competitors(self.pairs, values, self.competes, self.n, least)
        others[:, np.equal(*self.pairs.T)] = least
        return np.vstack([values, values - others], dtype=np.float32)

    def scale_of(self, values: Floats) -> Scale:
        found, ends, n = self.competes, self.partners.places.T, len(self.partners.single)
        least = usual_runner_up(ends[found], values[found], n, self.sources.one_to_one)
        known = self._with_margins(values, least)[:, found & ~np.isnan(values)]
        return Scale(least, known.sum(axis=1, dtype=np.float64) / max(known.shape[1], 1), True)

    def features(self, values: Floats, scale: Scale) -> Floats:
        """(4, pairs): `_with_margins` less their usual values; and whether a field is empty."""
        centres = scale.centres[:, None].astype(np.float32)
        centred = self._with_margins(values, scale.least_rival, scale.by_source) - centres
        return np.vstack([np.nan_to_num(centred), np.isnan(values)])


@dataclass(frozen=True, eq=False)
class Measured:
    scored: Scored
    features: Floats
    """(features, pairs). The last two are `Scored.within` and a constant."""
    fields: list[str]
    """Of each similarity, like ``scales``."""
    scales: list[Scale]

    @classmethod
    def of(
        cls, scored: Scored, values: list[Floats], fields: list[str], scales: list[Scale]
    ) -> Self:
        features = np.ones((4 * len(values) + 2, len(scored.pairs)), np.float32)
        features[-2] = scored.within
        for at, (one, scale) in enumerate(zip(values, scales, strict=True)):
            features[4 * at : 4 * at + 4] = scored.features(one, scale)
        return cls(scored, features, fields, scales)

    def scores(self, weights: Floats) -> Floats:
        return np.asarray(weights.astype(np.float32) @ self.features)

    def values(self, similarity: int, pairs: Bools | int) -> Floats:
        own, *_, gap = self.features[4 * similarity : 4 * similarity + 4, pairs]
        return np.where(gap, np.nan, own + self.scales[similarity].centres[0])

    def among(self, stays: Bools, known: Bools) -> "Measured":
        """The ``known`` candidates, as if only the records that ``stays`` marks were there."""
        at = known & self.scored.competes & stays[self.scored.pairs].all(axis=1)
        pairs, found = self.scored.pairs[at], np.ones(at.sum(), bool)
        scored = replace(self.scored, pairs=pairs, is_candidate=found, is_original=stays)
        values = [self.values(k, at) for k in range(len(self.fields))]
        return self.of(scored, values, self.fields, self.scales)


def closeness(embedding: Floats, pairs: Ints) -> Floats:
    """For a distance whose square is about one over the marked pairs."""
    return np.asarray(np.exp(-np.sqrt(pair_sq_distances(embedding, pairs))))
