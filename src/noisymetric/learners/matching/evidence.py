"""Everything that is measured of a pair of records, and the score that is made of it.

The first score is logistic in each similarity, and in each less the best that either record has
with any other. The second weighs that score against those of the competing pairs.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.scatter import distinct_pairs, pair_sq_distances
from noisymetric.learners.matching.candidates import by_distance, by_text, find_candidates
from noisymetric.learners.matching.competitors import best_competitors, usual_runner_up
from noisymetric.learners.matching.fields import TextField, Texts, equal_values
from noisymetric.learners.matching.records import Roles
from noisymetric.noise.marks import softplus

WHOLE, DISTANCE = "(whole record)", "(distance)"

Similarity = tuple[str, str, Floats]
"""A field, a view of it, and a value from 0 to 1 for each pair; NaN if a field is empty."""


@dataclass(frozen=True)
class Scale:
    """How one similarity becomes features. Both are measured on the candidates in training."""

    least_rival: float
    """The least that a competing pair counts as."""
    centres: Floats


@dataclass(frozen=True, eq=False)
class Scored:
    """Distinct pairs of ``n`` records: the candidates, and any others that were asked for."""

    pairs: Ints
    is_candidate: Bools
    asked: Ints
    """The place of each pair that was asked for."""
    n: int
    two_sources: bool

    def _with_margins(self, values: Floats, least: float) -> Floats:
        """(3, pairs): the values, and their lead over the better and the worse competitor."""
        others = best_competitors(self.pairs, values, self.is_candidate, self.n, least)
        return np.vstack([values, values - others], dtype=np.float32)

    def scale_of(self, values: Floats) -> Scale:
        found = self.is_candidate
        least = usual_runner_up(self.pairs[found], values[found], self.n, self.two_sources)
        known = self._with_margins(values, least)[:, found & ~np.isnan(values)]
        return Scale(least, known.sum(axis=1, dtype=np.float64) / max(known.shape[1], 1))

    def features(self, values: Floats, scale: Scale) -> Floats:
        """(4, pairs): `_with_margins` less their usual values; and whether a field is empty."""
        centres = scale.centres[:, None].astype(np.float32)
        centred = self._with_margins(values, scale.least_rival) - centres
        return np.vstack([np.nan_to_num(centred), np.isnan(values)])

    def against_competitors(self, z: Floats) -> Floats:
        """(pairs, 4): first scores ``z``, how sure the two competitors are, and a constant."""
        others = softplus(best_competitors(self.pairs, z, self.is_candidate, self.n, -30.0))
        return np.column_stack([z, *-others, np.ones(len(z))])


@dataclass(frozen=True, eq=False)
class Records:
    table: Table
    roles: Roles
    sources: Ints | None

    @cached_property
    def texts(self) -> dict[str, Texts]:
        found = {name: Texts.of(self.table.columns[name]) for name in self.roles.texts}
        return found | {WHOLE: Texts.joined([*found.values()])} if len(found) > 1 else found

    def scored(self, asked: Ints, embedding: Floats | None) -> Scored:
        n, texts = self.table.n_rows, [self.texts[name] for name in self.roles.texts]
        searches = [by_text(texts)] if texts else []
        if embedding is not None and (self.roles.embedded or not texts):
            searches.append(by_distance(embedding))
        found = find_candidates(searches, self.sources, n)
        pairs, place = distinct_pairs(np.vstack([asked, found]), n)
        is_candidate = np.bincount(place[len(asked) :], minlength=len(pairs)) > 0
        two_sources = self.sources is not None and int(self.sources.max()) == 1
        return Scored(pairs, is_candidate, place[: len(asked)], n, two_sources)

    def similarities(self, fields: Mapping[str, TextField], pairs: Ints) -> Iterator[Similarity]:
        """One at a time, since all together would not fit for millions of pairs."""
        for name, field in fields.items():
            for view, values in field.similarities(self.texts[name], pairs):
                yield name, view, values
        for name, kind in self.roles.values.items():
            yield name, "equal", equal_values(self.table.columns[name], kind, pairs)


def closeness(embedding: Floats, pairs: Ints) -> Floats:
    """For a distance whose square is about one over the marked pairs."""
    return np.asarray(np.exp(-np.sqrt(pair_sq_distances(embedding, pairs))))
