"""Votes and features together.

In each round the scorers learn the posterior, and their held-out scores become each item's prior.
So the features tell good annotators from bad ones, even with one vote an item, and better
annotators give the scorers better targets.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Array, Floats, Ints, smallest
from noisymetric.core.blocks import map_blocks
from noisymetric.engine.classes.selection import MANY_CLASSES, PLAIN, ScorerPool
from noisymetric.engine.classes.weighing import weight_prior, with_shares
from noisymetric.engine.crowds.candidates import choose_candidates
from noisymetric.engine.crowds.consensus import TOL, Consensus, as_prior, by_shares, moved
from noisymetric.engine.loop import alternate
from noisymetric.engine.reliability import beats_guessing
from noisymetric.noise.labels import combine, refit_weights
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.latent_classes import calibration_sample
from noisymetric.predict.scorers.base import HeldOut, Scorer
from noisymetric.predict.spaces import Space
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.observations import Observations
from noisymetric.supervision.training import Training, gather_training, labels_with_gaps

logger = logging.getLogger(__name__)

ROUNDS = 6
"""Further rounds only let the scorers and the posterior confirm each other."""


def first_training(X: Floats, crowd: Observations, codes: Ints, groups: Any) -> Training:
    """The items that have votes, labelled by ``codes``. Some classes may win no item."""
    winners = labels_with_gaps(pd.Categorical(np.where(crowd.sizes > 0, codes, np.nan)), len(X))
    training = gather_training(X, *winners, groups, None)
    labels = replace(training.labels, classes=crowd.classes, codes=codes[training.rows])
    return replace(training, labels=labels, given=crowd.majority)


@dataclass(frozen=True, eq=False)
class ItemScorers:
    """The scorers of a label audit, trained again on each new posterior."""

    training: Training
    spaces: dict[str, Space]
    scorers: dict[str, Scorer]
    fixed: dict[str, Floats]
    """The scores of those that would need the metric refitted for each fold in every round."""

    @classmethod
    def of(cls, pool: ScorerPool, training: Training, smooth: bool) -> Self:
        """Only a ``smooth`` scorer can doubt a rule. A sharp one learns where it fires."""
        chosen, rows = pool.choose(), np.arange(len(training.rows))
        if smooth and pool.labels.n_classes <= MANY_CLASSES:
            plain = next((one for one in chosen if one in PLAIN), PLAIN[0])
            return cls(training, pool.spaces, {plain.name: pool.scorer(plain)}, {})
        scorers = {one.name: pool.scorer(one) for one in chosen if pool.fits(one) == 1}
        fixed = {one.name: chosen[one](rows) for one in chosen if one.name not in scorers}
        return cls(training, pool.spaces, scorers, fixed)

    @property
    def names(self) -> list[str]:
        return [*self.scorers, *self.fixed]

    @property
    def groups(self) -> Ints:
        return np.asarray(self.training.labels.groups[self.training.place])

    def __call__(self, posterior: Posterior) -> dict[str, HeldOut]:
        targets, place = posterior[self.training.rows], self.training.place

        def by_item(by_row: HeldOut) -> HeldOut:
            return lambda items: by_row(place[items])

        trained = {k: s.train(targets, cleaned=False).held_out for k, s in self.scorers.items()}
        tables = {name: table.__getitem__ for name, table in self.fixed.items()}
        return {name: by_item(scores) for name, scores in {**trained, **tables}.items()}


def _voted_sample(crowd: Observations) -> Ints:
    voted = np.flatnonzero(crowd.sizes)
    return voted[calibration_sample(len(voted), crowd.n_classes)]


def _weighed(state: Consensus, scores: Mapping[str, HeldOut]) -> tuple[Floats, HeldOut]:
    """The weights that best explain the votes, and the class probabilities that they give."""
    crowd, log_shares, sample = state.crowd, np.log(state.noise.shares), _voted_sample(state.crowd)

    def stacked(items: Ints) -> Floats:
        return with_shares([source(items) for source in scores.values()], log_shares)

    gold, prior, seen = state.gold[sample, None], weight_prior(len(scores)), stacked(sample)
    exact = gold == np.arange(crowd.n_classes)
    likelihood = np.where(gold < 0, state.noise.likelihood(sample), exact)
    weights = refit_weights(seen, likelihood, prior, prior.mean)
    weights[:-1] /= max(weights[:-1].sum() / state.noise.most_from_features, 1)
    if len(sample) == np.count_nonzero(crowd.sizes):
        return weights, lambda items: combine(weights, seen[:, np.searchsorted(sample, items)])
    return weights, lambda items: combine(weights, stacked(items))


def _says_enough(state: Consensus, proba: HeldOut, groups: Ints) -> bool:
    crowd, shares, sample = state.crowd, state.noise.shares, _voted_sample(state.crowd)
    likelihood = state.noise.likelihood(sample)
    gain = np.log(np.sum(proba(sample) * likelihood, axis=1) / (likelihood @ shares)).sum()
    codes = state.posterior[sample].likeliest()
    labels = Labels(crowd.classes, codes, np.ones(len(sample)), groups[sample])
    return beats_guessing(float(gain), labels, shares)


def _over_voted(state: Consensus, values: Array, func: Callable[[Ints], Array]) -> Array:
    """``values``, with ``func`` of the items that have votes in their place."""
    voted, width = np.flatnonzero(state.crowd.sizes), max(state.crowd.n_classes, 64)
    result = values.copy()
    result[voted] = np.vstack(list(map_blocks(lambda b: func(voted[b]), len(voted), width, voted)))
    return result


def _with_proposals(state: Consensus, proba: HeldOut) -> Consensus:
    """Among many classes, those that the features favour join the candidates."""
    crowd, old = state.crowd, state.posterior
    if (K := old.classes.shape[1]) == crowd.n_classes:
        return state
    proposed = _over_voted(state, old.classes, lambda items: smallest(-proba(items), K)[1])
    new = choose_candidates(crowd, state.gold, proposed)
    kept = Posterior(new, np.column_stack([old.of(classes) for classes in new.T]))
    return replace(state, noise=state.noise.among(new).refit(kept))


class _Scores:
    """The predictor. Its first fit, to ``start``, also shows whether the features say enough."""

    def __init__(self, scorers: ItemScorers, start: Consensus) -> None:
        self.scorers = scorers
        self.weights, self.proba = _weighed(start, scorers(start.posterior))
        self.is_fresh = True

    def refit(self, belief: Consensus) -> Consensus:
        logger.info("Weighing votes and features")
        if not self.is_fresh:
            self.weights, self.proba = _weighed(belief, self.scorers(belief.posterior))
        self.is_fresh, classes = False, belief.noise.cells.candidates

        def at_candidates(items: Ints) -> Floats:
            return np.take_along_axis(self.proba(items), classes[items], axis=1)

        prior = as_prior(belief.noise, _over_voted(belief, by_shares(belief.noise), at_candidates))
        named = dict(zip(self.scorers.names, self.weights[:-1].tolist(), strict=True))
        return replace(belief, prior=prior, weights=named)

    def is_done(self, rounds: int, before: Consensus, after: Consensus) -> bool:
        return rounds >= ROUNDS or (rounds > 1 and moved(before.posterior, after.posterior) < TOL)


def with_features(state: Consensus, scorers: ItemScorers) -> Consensus:
    """Go on from the votes alone. ``state`` comes back as it is if the features say too little."""
    fresh = state.noise.afresh()
    start = state if fresh is None else replace(state, noise=fresh, prior=by_shares(fresh))
    scores = _Scores(scorers, start)
    if not _says_enough(start, scores.proba, scorers.groups):
        return state
    # A model that had to start afresh would drift back, so it gets one step a round.
    return alternate(_with_proposals(start, scores.proba), scores, lambda *_: fresh is not None)
