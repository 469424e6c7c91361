"""Learning tags of which some are missing, and some should not be there.

The regressors estimate each tag's chance from the features. One fit then finds how those estimates
turn into logits, how many tags a row likes to have, and the rates of mistakes. A second finds the
pairs of tags that go together, or exclude each other, beyond what the features explain.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.blocks import map_blocks
from noisymetric.core.optimize import minimize, warn_not_converged
from noisymetric.core.rows import spread_sample
from noisymetric.engine.reliability import LEAST_SHARE, gains_enough
from noisymetric.noise.tags import LIMIT, TagNoise, likeliest_sets, log_proba_of, weigh_sets
from noisymetric.predict.regressors import Blend, Pool

FIT_CELLS, PILOT_ROWS = 400_000, 8000
"""The parameters are fitted to so many rows times tags, and regressors chosen on so many rows."""
SIZES = 6
"""Rows with more tags than this are liked alike."""
CAUTION = np.array([[0.015], [0.1]])
"""What each expected miss, and each added tag, costs in log-likelihood. It ends rates that only
mimic weak features, as one of added tags does most readily."""
APART, BONUS = (0.8, 0.95), 0.4
"""Where a tag's estimates fall into two groups, mistakes and a soft curve explain the same data,
and only the first finds anything. So the cost turns into a gain, as the groups come to hold these
shares of the estimates' variance. A bell curve gives 0.64."""
MOST_RATE = 0.5
GIVEN_UP, WEAK = 0.4, 0.1
"""A tag that the features say little about cannot follow the steep curve of the others, and is then
taken for noise altogether. So one with this many mistakes for each mark (or for each absence, if
those are fewer) is fitted again, and borrows nothing. Nor has it a bonus, if the features explain
less than this share of its variance."""
OWN_SLOPE, OWN_RATE, LINK, LIKING = 0.15, 1.0, 2.0, 3.0
"""The priors' deviations: of a tag's slopes and the logits of its rates from those of all tags, of
a link between two tags, and of the liking for a number of tags."""
SLOPE, START_ODDS = 2.0, -3.0
"""The priors' means, of a slope and of the logit of a rate."""
_MAX_ITER = 500


def curves(estimates: Floats, shares: Floats) -> Floats:
    """(2, tags, rows), from (rows, tags). The first is near the logit of an estimate, which is
    softly kept between 0 and 1; and the second is straight."""
    e, s = estimates.T.astype(np.float32), shares.astype(np.float32)[:, None]
    knee = np.minimum(s, 1 - s) / 2
    ends = [np.log((d + np.sqrt(d**2 + knee**2)) / 2 + knee / 20) for d in (e, 1 - e)]
    return np.array([ends[0] - ends[1] - logit(s), 4 * (e - s)])


def caution_for(estimates: Floats, given: Bools) -> Floats:
    """(2, tags), from (rows, tags)."""

    def means(side: Bools) -> list[Floats]:
        return [
            np.sum(estimates * one, axis=0) / np.maximum(one.sum(0), 1) for one in (~side, side)
        ]

    upper = estimates > np.mean(means(given), axis=0)
    between = upper.var(axis=0) * np.subtract(*means(upper)) ** 2
    gain = np.interp(between / (estimates.var(axis=0) + 1e-12), APART, [0, BONUS])
    return np.asarray(CAUTION - gain)


@dataclass(frozen=True)
class TagModel:
    """From the features to the logits of `noise.tags`."""

    blend: Blend
    shares: Floats
    slopes: Floats
    """(curves, tags)"""
    bias: Floats
    liking: Floats

    def of_estimates(self, estimates: Floats) -> Floats:
        scores = np.einsum(
            "ct,ctn->tn", self.slopes.astype(np.float32), curves(estimates, self.shares)
        )
        return np.asarray(np.clip(scores + self.bias.astype(np.float32)[:, None], -LIMIT, LIMIT))

    def logits(self, X: Floats) -> Floats:
        return self.of_estimates(self.blend(X))


@dataclass(frozen=True)
class Problem:
    """``logits = offset + bias + slopes · curves + links · others``. Each slope and rate has a part
    that all tags share, in the first column, and each tag's own."""

    given: Bools
    shares: Floats
    offset: Floats | float
    curves: Floats
    sizes: int
    caution: Floats
    others: Floats | None = None
    linked: tuple[Ints, ...] = (np.empty(0, int),) * 2
    alone: Bools | bool = False
    """The tags that have no share in the first column."""

    def unpack(self, x: Floats) -> tuple[Floats, Floats, Floats, Floats, TagNoise]:
        """The bias, the slopes, the liking, the links and the noise."""
        T, c = len(self.given), len(self.curves)
        bias, each, liking, links = np.split(x, np.cumsum([T, (c + 2) * (T + 1), self.sizes]))
        each = each.reshape(c + 2, T + 1)
        each = np.where(self.alone, 0, each[:, :1]) + each[:, 1:]
        # A rare tag is seldom added, as a common one is seldom absent.
        odds = np.array([np.zeros(T), np.minimum(logit(self.shares), 0)])
        table = np.zeros((T, T) if len(links) else (0, 0), np.float32)
        table[self.linked] = links
        rates = MOST_RATE * expit(np.clip(each[c:] + odds, -LIMIT, LIMIT))
        return bias, each[:c], liking, table, TagNoise(*rates)

    def prior(self) -> tuple[Floats, Floats]:
        """Each parameter's mean and deviation."""
        T, c = len(self.given), len(self.curves)
        means, spreads = np.zeros((2, c + 2, T + 1))
        means[:, 0], spreads[:, 0] = [SLOPE] * c + [START_ODDS] * 2, 2
        spreads[:c, 1:], spreads[c:, 1:] = OWN_SLOPE, OWN_RATE
        means[:, 1:] = np.where(self.alone, [[0]] * c + [[START_ODDS]] * 2, 0)
        spreads[:, 1:] = np.where(self.alone, 2, spreads[:, 1:])
        rest = np.r_[[LIKING] * self.sizes, [LINK] * len(self.linked[0])]
        return np.r_[np.zeros(T), means.ravel(), 0 * rest], np.r_[[3] * T, spreads.ravel(), rest]

    def objective(self, x: Floats) -> tuple[float, Floats]:
        """The log-likelihood, less the `CAUTION`; and its gradient."""
        bias, slopes, liking, links, noise = self.unpack(x)
        logits = np.einsum("ct,ctn->tn", slopes.astype(self.curves.dtype), self.curves)
        logits += self.offset + bias.astype(logits.dtype)[:, None]
        if self.others is not None and links.size:
            logits += links @ self.others
        value, G, for_liking, for_rates = noise.log_likelihood(self.given, logits, liking)
        rates, there = np.array([noise.missed, noise.added]), self.given.sum(axis=1)
        cost = self.caution * rates * [there, self.given.shape[1] - there]
        for_rates = (for_rates / (1 - rates) - cost) * (1 - rates / MOST_RATE)
        each = np.vstack([np.einsum("ctn,tn->ct", self.curves, G), for_rates])
        for_links = np.empty(0) if self.others is None else (G @ self.others.T)[self.linked]
        each = np.column_stack([np.where(self.alone, 0, each).sum(axis=1), each]).ravel()
        return value - cost.sum(), np.r_[G.sum(axis=1), each, for_liking, for_links]

    def solve(self) -> tuple[Floats, Floats, Floats, Floats, TagNoise]:
        (mean, spread), n = self.prior(), self.given.shape[1]
        # In units of roughly the standard errors, the problem is well scaled.
        each = n * self.shares * (1 - self.shares)
        parts = [np.r_[each.sum(), each] * k for k in [1] * len(self.curves) + [0.02, 0.02]]
        rest = np.r_[[n / 20] * self.sizes, np.minimum(*each[[*self.linked]]) / 10]
        unit = (np.r_[each, *parts, rest] + spread**-2) ** -0.5

        def loss(step: Floats) -> tuple[float, Floats]:
            value, gradient = self.objective(mean + unit * step)
            pull = unit * step / spread**2
            return pull @ (unit * step) / 2 - value, unit * (pull - gradient)

        solution = minimize(loss, np.zeros(len(mean)), _MAX_ITER, 2e-6)
        if not solution.converged:
            warn_not_converged("The fit to the tags", solution.n_iter, _MAX_ITER)
        return self.unpack(mean + unit * solution.x)


@dataclass(frozen=True)
class Learned:
    model: TagModel
    noise: TagNoise
    caution: Floats
    alone: Bools
    logits: Floats
    """Of the training rows, held out."""
    reliable: bool


def learn_tags(X: Floats, given: Bools, folds: Ints, groups: Ints) -> Learned:
    """``given`` is (rows, tags)."""
    targets, rows = given.astype(np.float32), spread_sample(len(X), PILOT_ROWS)
    pool = Pool.of(X[rows], folds[rows])
    blend, parts = pool.train(targets[rows])
    if len(rows) < len(X):
        blend, parts = pool.on(X, folds).train(targets)
    estimates, shares = blend.join(parts), (given.sum(axis=0) + 0.5) / (len(X) + 1)
    rows = spread_sample(len(X), max(FIT_CELLS // len(shares), 2000))
    sizes = min(int(given.sum(axis=1).max()) + 1, SIZES, len(shares)) + 1
    offset = logit(shares).astype(np.float32)[:, None]
    caution, scores = caution_for(estimates[rows], given[rows]), curves(estimates[rows], shares)
    problem = Problem(given[rows].T.copy(), shares, offset, scores, sizes, caution)
    bias, slopes, liking, _, noise = problem.solve()
    true = np.clip((shares - noise.added) / (1 - noise.added - noise.missed + 1e-9), 0, 1)
    mistakes = true * noise.missed + (1 - true) * noise.added
    if (alone := mistakes > GIVEN_UP * np.minimum(shares, 1 - shares)).any():
        weak = np.square(targets - estimates).mean(axis=0) > (1 - WEAK) * targets.var(axis=0)
        caution = np.where(alone & weak, CAUTION, caution)
        bias, slopes, liking, _, noise = replace(problem, caution=caution, alone=alone).solve()
    model = TagModel(blend, shares, slopes, bias + offset[:, 0], liking)

    before = np.square(targets - shares.astype(np.float32)).sum(axis=1)
    gains = np.bincount(groups, before - np.square(targets - estimates).sum(axis=1))
    reliable = gains_enough(gains, LEAST_SHARE * before.sum())
    return Learned(model, noise, caution, alone, model.of_estimates(estimates), reliable)


def link_tags(given: Bools, logits: Floats, learned: Learned) -> tuple[Floats, TagNoise]:
    """The logits once each tag has heard of the others; and these rows' own rates of mistakes.

    Each tag is predicted from all the others, so nothing that it hears may depend on its own mark.
    """
    T, rows = len(given), spread_sample(given.shape[1], max(2 * FIT_CELLS // len(given), 2000))
    liking, noise = learned.model.liking, learned.noise
    others = expit(logits + noise.evidence(given))
    others -= others.mean(axis=1, keepdims=True)
    seen, heard = given[:, rows], others[:, rows]
    offset = logits[:, rows] + weigh_sets(logits[:, rows] + noise.evidence(seen), liking).lift
    chance = noise.added[:, None] + (1 - noise.missed - noise.added)[:, None] * expit(offset)
    # A score test for each pair, at a level that all of them together would pass by chance once.
    z = (seen - chance) @ heard.T / np.sqrt((chance * (1 - chance)) @ heard.T**2 + 1)
    np.fill_diagonal(z, 0)
    linked = np.nonzero(np.abs(z) > max(-ndtri(0.5 / T**2), 3))
    shares = (seen.sum(axis=1) + 0.5) / (len(rows) + 1)
    none = np.empty((0, *seen.shape), np.float32)
    problem = Problem(seen, shares, offset, none, 1, learned.caution, heard, linked, learned.alone)
    bias, _, _, links, noise = problem.solve()
    logits = logits + bias.astype(np.float32)[:, None] + (links @ others if links.size else 0)
    return np.clip(logits, -LIMIT, LIMIT), noise


def conclude(given: Bools, informed: Floats, liking: Floats) -> tuple[Any, ...]:
    """For each row: each tag's chance, ``p_wrong``, the likeliest set other than the given one, and
    that one's chance. ``informed`` are the logits with the evidence of the given tags."""

    def of_block(at: slice) -> tuple[Any, ...]:
        logits, own = informed[:, at].astype(float), given[:, at]
        sets = weigh_sets(logits, liking)
        proba, best = expit(logits + sets.lift), likeliest_sets(logits, liking)
        # Where the given set is the likeliest, its most doubtful tag is turned.
        same, forced = np.flatnonzero(np.all(best == own, axis=0)), logits.copy()
        doubtful = np.abs(proba - own)[:, same].argmax(axis=0)
        forced[doubtful, same] = np.where(own[doubtful, same], -1e6, 1e6)
        best = likeliest_sets(forced, liking)
        right, other = (log_proba_of(one, logits, liking, sets) for one in (own, best))
        return proba.T.astype(np.float32), -np.expm1(np.minimum(right, 0)), best.T, np.exp(other)

    blocks = map_blocks(of_block, given.shape[1], len(given), informed)
    return tuple(map(np.concatenate, zip(*blocks, strict=True)))
