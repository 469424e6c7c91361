"""A crowd with the features of its items: all that a consensus is made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisymetric.core.arrays import Ints
from noisymetric.inference.crowds.consensus import Consensus, from_votes
from noisymetric.inference.crowds.rounds import Scores, with_features
from noisymetric.supervision.crowd import Crowd
from noisymetric.supervision.reviews import UNREVIEWED, Reviews


def votes_alone(crowd: Crowd) -> Consensus:
    return from_votes(crowd, np.full(crowd.n_items, UNREVIEWED))


def gold_of(reviews: Reviews, item: Ints, n_items: int) -> Ints:
    """The reviewed class of each item, from rows that belong to ``item``. A class that nobody voted
    for pins nobody down."""
    own = np.full(len(reviews.classes), UNREVIEWED)
    own[reviews.moved] = np.arange(len(reviews.moved))
    rows, gold = np.flatnonzero(reviews.truth != UNREVIEWED)[::-1], np.full(n_items, UNREVIEWED)
    gold[item[rows]] = own[reviews.truth[rows]]
    return gold


@dataclass(frozen=True, eq=False)
class Panel:
    alone: Consensus
    """From the votes, without features or reviews."""
    scores: Scores | None

    @property
    def crowd(self) -> Crowd:
        return self.alone.crowd

    def _go_on(self, state: Consensus) -> Consensus:
        return state if self.scores is None else with_features(state, self.scores)

    @cached_property
    def unreviewed(self) -> Consensus:
        return self._go_on(self.alone)

    def reviewed(self, reviews: Reviews, item: Ints) -> Consensus:
        return self._go_on(from_votes(self.crowd, gold_of(reviews, item, self.crowd.n_items)))
