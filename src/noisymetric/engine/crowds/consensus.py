"""Each item's true class from its votes, by EM on the annotators."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.warn import warn
from noisymetric.engine.crowds.candidates import any_classes, choose_candidates, spread_rest
from noisymetric.noise.annotators import Annotators, VoteModel
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.rules import RulesAlone, are_rules
from noisymetric.supervision.observations import Observations
from noisymetric.supervision.reviews import UNREVIEWED

logger = logging.getLogger(__name__)

MAX_STEPS, TOL = 100, 5e-3
FULL_STEPS = 4
"""Later steps are shorter. Among weak annotators the likelihood is nearly flat, and running to its
end only follows chance."""
UNSEEN_ECHO = 2.0
"""How far the echo discounts the odds: once for the votes, and again if scorers learned them."""
SLIP, ALL_WRONG = 0.05, 1e-4
"""The chance that a gold class is wrong, and that a majority is wrong throughout. So it takes
three gold items or more to overturn a crowd."""


@dataclass(frozen=True, eq=False)
class Consensus:
    noise: VoteModel
    prior: Floats
    """(items, K): the probabilities of the candidates before the item's own votes."""
    gold: Ints
    """Each item's known class; negative if it has none."""
    weights: Mapping[str, float]
    """Of the scorers. It is empty if the prior is only the shares of the classes."""
    balance: Floats | None = None
    """The shares of the classes, if they are known."""

    @classmethod
    def start(cls, crowd: Observations, gold: Ints, balance: Floats | None) -> Self:
        proposed = any_classes(crowd.n_items, crowd.n_classes)
        model = RulesAlone if are_rules(crowd) else Annotators
        noise = model.alike(crowd, choose_candidates(crowd, gold, proposed))
        return cls(noise, by_shares(noise), gold, {}, balance)

    @property
    def crowd(self) -> Observations:
        return self.noise.crowd

    @property
    def can_judge(self) -> bool:
        """Whether there is anything to compare a vote with."""
        return bool(self.weights or self.crowd.overlaps)

    @cached_property
    def held_out(self) -> Posterior:
        """Each item's posterior without its own gold class."""
        joint = self.prior * self.noise.of_candidates + 1e-30
        return Posterior(self.noise.cells.candidates, joint / joint.sum(axis=1, keepdims=True))

    def with_gold(self, values: Floats) -> Posterior:
        classes, gold = self.noise.cells.candidates, self.gold[:, None]
        return Posterior(classes, np.where(gold < 0, values, classes == gold))

    @cached_property
    def posterior(self) -> Posterior:
        return self.with_gold(self.held_out.proba)

    @cached_property
    def calibrated(self) -> Posterior:
        """`held_out`, with less faith in the likeliest class the more the annotators echo.

        A mistake that the whole crowd shares, and that the scorers have learned from it, leaves no
        trace in the votes. The echo that does show is taken as a sign of how many there are.
        """
        found = self.held_out
        if not self.weights and np.all(self.gold < 0):
            found = self.noise.unchecked(found)
        proba, top = found.proba.astype(np.float64), found.classes == found.likeliest()[:, None]
        rest = np.sum(proba, axis=1, where=~top, keepdims=True)
        discount = 1 + UNSEEN_ECHO * self.noise.echo * (2 if self.weights else 1)
        doubt = np.maximum(expit(logit(rest) / discount), rest)
        return Posterior(found.classes, np.where(top, 1 - doubt, proba * doubt / rest))

    def step(self, posterior: Posterior) -> Self:
        """The annotators, fitted to ``posterior``."""
        noise = self.noise.refit(posterior)
        noise = noise if self.balance is None else replace(noise, shares=self.balance)
        prior = self.prior if self.weights else by_shares(noise)
        return replace(self, noise=noise.tuned(self.with_gold(prior).proba), prior=prior)

    def refit_noise(self) -> Self:
        return self.step(self.posterior)


def as_prior(noise: VoteModel, proba: Floats) -> Floats:
    if proba.shape[1] == noise.crowd.n_classes:
        return proba.astype(np.float32)
    return spread_rest(proba, noise.crowd.by_item @ noise.cells.chosen)


def by_shares(noise: VoteModel) -> Floats:
    return as_prior(noise, noise.shares[noise.cells.candidates])


def moved(before: Posterior, after: Posterior) -> float:
    """The share of the probability that has changed class."""
    return float(np.abs(after.proba - before.proba).sum(axis=1).mean() / 2)


def settle(state: Consensus) -> Consensus:
    """EM on the votes alone."""
    posterior = state.posterior
    for done in range(1, MAX_STEPS + 1):
        logger.info("Comparing the annotators: round %d", done)
        state = state.step(posterior)
        change = (state.posterior.proba - posterior.proba) * min(FULL_STEPS / done, 1)
        posterior, before = Posterior(posterior.classes, posterior.proba + change), posterior
        if moved(before, posterior) < TOL:
            return state
    warn(f"The annotators' estimates did not settle in {MAX_STEPS} rounds.", ConvergenceWarning)
    return state


def from_votes(
    crowd: Observations, gold: Ints | None = None, balance: Floats | None = None
) -> Consensus:
    """EM starts from the majority. That may be wrong throughout, so it also starts from the gold
    items alone, and the account that is likelier given those is kept."""
    gold = np.full(crowd.n_items, UNREVIEWED) if gold is None else gold
    start = Consensus.start(crowd, gold, balance)
    if not len(known := np.flatnonzero((gold >= 0) & (crowd.sizes > 0))):
        return settle(start)
    taught = start.noise.refit(start.with_gold(np.zeros_like(start.prior)))
    accounts = settle(start), settle(replace(start, noise=taught))
    usual, other = (
        np.log(one.calibrated[known].of(gold[known]) + SLIP / crowd.n_classes).sum()
        for one in accounts
    )
    return accounts[bool(other + np.log(ALL_WRONG) > usual)]
