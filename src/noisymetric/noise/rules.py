"""The noise model for rules: sources that speak for one class, on rows that they choose.

A matrix of confusions makes a rule look perfect, since its votes never contradict each other. So a
rule has one number, its precision. A source that votes for several classes counts as one rule for
each.

Rules are seldom independent: one is a copy of another, or its exception. So a vote counts only as
far as no narrower rule on the same item already implies it.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import scipy.sparse
from scipy.special import logit

from noisymetric.core.arrays import Floats, Ints
from noisymetric.noise.annotators import Cells, VoteModel
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.observations import Observations

USUAL_PRECISION = 0.7
"""Where a rule's precision starts. From an even chance, votes on two classes would say nothing."""
PSEUDO_VOTES = 5.0
"""How many votes that counts for, so that a rule which seldom fires does not vouch for itself."""
MOST_FIRING = 0.9
"""No rule is taken to find more of its class, or its silence would rule the class out."""
BY_CHANCE = 0.01
"""A person with few votes may well keep to one class. That tells only below this chance."""


def are_rules(crowd: Observations) -> bool:
    """Whether most sources that have enough votes to tell keep to one class, and to some items."""
    votes = crowd.per_source()
    telling = votes * np.log(np.bincount(crowd.value).max() / len(crowd.value)) < np.log(BY_CHANCE)
    narrow = (crowd.answers_per_source() == 1) & (votes < crowd.n_items)
    return bool(np.sum(telling & narrow) >= max(2, telling.sum() / 2))


def novelty(item: Ints, rule: Ints) -> Floats:
    """For each vote, ``1 − P(its rule fires | a narrower one does)²``, by the narrower rule on its
    item that implies it most. The square leaves rules alone that only overlap in part."""
    fires = scipy.sparse.csr_array((np.ones(len(item)), (item, rule)))
    together, sizes = (fires.T @ fires).tocsr(), np.bincount(rule)
    order, implied = np.lexsort((rule, sizes[rule], item)), np.zeros(len(item))
    later = np.arange(len(item))
    for gap in range(1, np.bincount(item).max()):
        later = later[later >= gap]
        later = later[item[order[later - gap]] == item[order[later]]]
        narrow, vote = rule[order[later - gap]], order[later]
        elsewhere = (together[narrow, rule[vote]] - 1) / sizes[narrow]
        implied[vote] = np.maximum(implied[vote], elsewhere)
    return 1 - implied**2


@dataclass(frozen=True, eq=False)
class Rules(VoteModel):
    rule: Ints
    novelty: Floats
    """Both for each vote."""
    precision: Floats | None = None
    """Of each rule, once it is fitted."""

    most_from_features: ClassVar = 0.6
    """Features predict where a rule fires, right or wrong, so its votes flatter them."""
    smooth_scorers: ClassVar = True

    @classmethod
    def alike(cls, crowd: Observations, candidates: Ints) -> Self:
        rule = np.unique(crowd.source * crowd.n_classes + crowd.value, return_inverse=True)[1]
        shares = np.full(crowd.n_classes, 1 / crowd.n_classes)
        return cls(crowd, Cells.of(crowd, candidates), shares, rule, novelty(crowd.item, rule))

    def among(self, candidates: Ints) -> Self:
        return replace(self, cells=Cells.of(self.crowd, candidates), precision=None)

    def afresh(self) -> "Rules":
        """Left to itself a rule confirms its own votes."""
        shares = np.full_like(self.shares, 1 / len(self.shares))
        return Rules(self.crowd, self.cells, shares, self.rule, self.novelty)

    def unchecked(self, found: Posterior) -> Posterior:
        """No class is likelier than the best of those with the most votes. Rules alone cannot show
        which of them is right, so their estimated precisions may only break ties."""
        tally = self.crowd.by_item @ self.cells.chosen
        leads = tally == tally.max(axis=1, keepdims=True)
        best = np.max(found.proba, axis=1, where=leads, initial=0, keepdims=True)
        proba = np.where(leads, found.proba, np.minimum(found.proba, 0.99 * best))
        return Posterior(found.classes, proba / proba.sum(axis=1, keepdims=True))

    @property
    def log_likelihood(self) -> Floats:
        """A vote raises the odds of its class from the class's share to the rule's precision."""
        precision = USUAL_PRECISION if self.precision is None else self.precision[self.rule]
        worth = np.maximum(logit(precision) - logit(self.shares[self.crowd.value]), 0)
        votes = self.cells.chosen * (worth * self.novelty)[:, None]
        return np.asarray(self.crowd.by_item @ votes, np.float32)

    def refit(self, posterior: Posterior) -> Self:
        q = posterior.proba[self.crowd.item]
        right, counted = (
            np.bincount(self.rule, np.sum(q, axis=1, where=part))
            for part in (self.cells.chosen, np.True_)
        )
        precision = (right + PSEUDO_VOTES * USUAL_PRECISION) / (counted + PSEUDO_VOTES)
        return replace(self, precision=precision, shares=self.shares_in(posterior))


class RulesAlone(Rules):
    """Without features, a rule's silence counts too. Beside them it would count twice, and a broad
    rule would come to define its class."""

    @property
    def log_likelihood(self) -> Floats:
        crowd, sizes = self.crowd, np.bincount(self.rule)
        if self.precision is None:
            return super().log_likelihood
        speaks_for = np.empty(len(sizes), int)
        speaks_for[self.rule] = crowd.value
        share, coverage = self.shares[speaks_for], sizes / np.count_nonzero(crowd.sizes)
        # How often each rule fires on the items of its own class, and on the others.
        on_own = np.minimum(coverage * self.precision / share, MOST_FIRING)
        on_others = np.minimum(coverage * (1 - self.precision) / (1 - share), on_own)
        worth = (logit(on_own) - logit(on_others))[self.rule] * self.novelty
        each = (np.log1p(-on_own) - np.log1p(-on_others)) * np.bincount(self.rule, self.novelty)
        silence = np.bincount(speaks_for, each / sizes, crowd.n_classes)[self.cells.candidates]
        votes = crowd.by_item @ (self.cells.chosen * worth[:, None])
        return np.asarray(votes + silence * (crowd.sizes > 0)[:, None], np.float32)
