"""Votes and features together.

In each round the scorers learn the posterior, and their held-out scores become each item's prior.
So the features tell good annotators from bad ones, even with one vote an item, and better
annotators give the scorers better targets.
"""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints, smallest
from noisymetric.core.blocks import map_blocks
from noisymetric.inference.crowds.candidates import choose_candidates
from noisymetric.inference.crowds.consensus import TOL, Consensus, as_prior, by_shares, moved
from noisymetric.inference.latent_classes import calibration_sample
from noisymetric.inference.scorers.base import HeldOut
from noisymetric.inference.verdicts import beats_guessing
from noisymetric.inference.weighing import weight_prior, with_shares
from noisymetric.noise.annotators import Annotators
from noisymetric.noise.labels import combine, refit_weights
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels

logger = logging.getLogger(__name__)

ROUNDS, STEPS_A_ROUND = 6, 3
"""Further rounds only let the scorers and the posterior confirm each other."""


class Scores(Protocol):
    @property
    def groups(self) -> Ints:
        """A code for each item, which it shares with those that cannot vouch for it."""

    def __call__(self, posterior: Posterior) -> Mapping[str, HeldOut]:
        """Each scorer's held-out scores for the items that have votes, once it has learned from
        the ``posterior`` of all items."""


def _weighed(state: Consensus, scores: Mapping[str, HeldOut]) -> tuple[Floats, HeldOut]:
    """The weights that best explain the votes, and the class probabilities that they give."""
    crowd, log_shares = state.crowd, np.log(state.noise.shares)
    voted = np.flatnonzero(crowd.sizes)
    sample = voted[calibration_sample(len(voted), crowd.n_classes)]

    def stacked(items: Ints) -> Floats:
        return with_shares([source(items) for source in scores.values()], log_shares)

    gold, prior, seen = state.gold[sample, None], weight_prior(len(scores)), stacked(sample)
    exact = gold == np.arange(crowd.n_classes)
    likelihood = np.where(gold < 0, state.noise.likelihood(crowd, sample), exact)
    weights = refit_weights(seen, np.zeros(1, seen.dtype), likelihood, prior, prior.mean)
    if len(sample) == len(voted):
        return weights, lambda items: combine(weights, seen[:, np.searchsorted(sample, items)])
    return weights, lambda items: combine(weights, stacked(items))


def _says_enough(state: Consensus, proba: HeldOut, groups: Ints) -> bool:
    crowd, shares, voted = state.crowd, state.noise.shares, np.flatnonzero(state.crowd.sizes)
    sample = voted[calibration_sample(len(voted), crowd.n_classes)]
    likelihood = state.noise.likelihood(crowd, sample)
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
    return replace(state, noise=Annotators.alike(crowd, new).refit(crowd, kept))


def with_features(state: Consensus, scores: Scores) -> Consensus:
    """Go on from the votes alone. ``state`` comes back as it is if the features say too little."""
    for done in range(ROUNDS):
        logger.info("Weighing votes and features: round %d", done + 1)
        before, sources = state.posterior, scores(state.posterior)
        weights, proba = _weighed(state, sources)
        if not done:
            if not _says_enough(state, proba, scores.groups):
                return state
            state = _with_proposals(state, proba)
        classes = state.noise.cells.candidates

        def at_candidates(items: Ints, proba: HeldOut = proba, classes: Ints = classes) -> Floats:
            return np.take_along_axis(proba(items), classes[items], axis=1)

        prior = as_prior(state.noise, _over_voted(state, by_shares(state.noise), at_candidates))
        named = dict(zip(sources, weights[:-1].tolist(), strict=True))
        state = replace(state, prior=prior, weights=named)
        for _ in range(STEPS_A_ROUND):
            state = state.step(state.posterior)
        if done and moved(before, state.posterior) < TOL:
            break
    return state
