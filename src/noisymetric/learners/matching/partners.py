"""From the scores of pairs to probabilities that are right for these records.

A set of links has the weight ``Π exp(score + prior)``, as long as no record has two partners in a
source without duplicates. Each link's probability comes from belief propagation (Williams and Lau
2014). The prior follows from the share of records that have a partner, as in Bayesian record
linkage (Sadinle 2017), and EM finds that share in the records themselves.
"""

import numpy as np
from scipy.special import expit

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.warn import warn
from noisymetric.learners.matching.sources import Sources

CERTAIN = 100.0
"""Log odds that no score outweighs."""
_TOL, _MAX_ITER = 2e-5, 2000


class Partners:
    """A place is a record with a source in which it may have partners. Each pair fills two.

    Only the ``present`` records count toward the shares. A pair of a record with itself stands for
    its exact copies, which say nothing of how many others have a partner.
    """

    def __init__(self, pairs: Ints, sources: Sources, present: Bools) -> None:
        of, k = sources.codes, len(sources.once)
        ends = np.where(of[pairs[:, 0]] > of[pairs[:, 1]], pairs.T[::-1], pairs.T)
        keys, places = np.unique(ends * k + of[ends[::-1]], return_inverse=True)
        self.places, self._real = places.reshape(ends.shape), ends[0] != ends[1]
        own, other = of[keys // k], keys % k
        self.single = sources.once[other]
        ways, self._ways = np.unique(own * k + other, return_inverse=True)
        self._sizes = np.bincount(of, present)[ways // k]

    def leads(self, scores: Floats) -> Bools:
        """(2, pairs): whether each end would be its place's first partner."""
        best = np.full(len(self._ways), -np.inf)
        np.maximum.at(best, self.places.ravel(), np.tile(np.where(self._real, scores, -np.inf), 2))
        return np.asarray(self.single[self.places] | (scores >= best[self.places]))

    def prior(self, proba: Floats, leads: Bools) -> Floats:
        """The log prior weight of each pair, if these are the probabilities. An end that ``leads``
        brings the odds of having a partner, and another the rate of further ones. That is divided
        by the mean number of partners."""
        partners = np.bincount(self.places.ravel(), np.tile(proba * self._real, 2), len(self._ways))
        one, more = (
            (np.bincount(self._ways, part) + 0.5) / (self._sizes + 1)
            for part in (np.minimum(partners, 1), np.maximum(partners - 1, 0))
        )
        each = np.log([more / one, one / (1 - one)]) - np.log(one + more) / 2
        return np.asarray(each[1 * leads, self._ways[self.places]].sum(axis=0) * self._real)

    def _crowding(self, end: int, claims: Floats) -> Floats:
        """One, plus the claims of the other pairs on this end's place."""
        places = self.places[end]
        others = np.maximum((np.bincount(places, claims))[places] - claims, 0)
        return np.asarray(1 + others * self.single[places])

    def log_odds(self, scores: Floats, leads: Bools | None = None) -> Floats:
        """Of each pair. With ``leads`` it finds the prior; else the ``scores`` include that."""
        scores, n = scores.astype(np.float64), len(scores)
        prior, proba, crowded = np.array([[0.0], [0.0], [1.0]]).repeat(n, axis=1)
        for _ in range(_MAX_ITER):
            weight = np.exp(np.clip(scores + prior, -3 * CERTAIN, 3 * CERTAIN))
            first = self._crowding(0, weight / crowded)
            crowded = self._crowding(1, weight / first)
            odds = np.log(weight / first / crowded)
            before, proba = proba, expit(odds)
            if np.abs(proba - before).sum() <= _TOL * (proba.sum() + 1):
                break
            if leads is not None:  # half of the way, or it can swing between two values
                prior = (prior + self.prior(proba, leads)) / 2
        else:
            warn("Sharing out the partners did not converge, so some probabilities may be off.")
        return np.asarray(odds)
