"""Weighing held-out class scores, and fitting the noise, so as to explain the given labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.engine.loop import alternate
from noisymetric.noise.labels import ScorePrior, combine, refit_weights
from noisymetric.noise.transition import Transition
from noisymetric.predict.latent_classes import calibration_sample
from noisymetric.predict.scorers.base import HeldOut
from noisymetric.supervision.labels import Labels

ROUNDS, MOST_ROUNDS, SETTLED = 4, 20, 0.05
EACH_PRECISION, SUM_PRECISION, SHARES_PRECISION = 12.0, 15.0, 3.0
"""How firmly each weight is held near an equal share, their sum near one, and the weight of the
class shares near one. A hundred noisy labels cannot fix five weights."""


@dataclass(frozen=True)
class Weighed:
    """One account of the labels: what the features say of each true class, and the noise."""

    weights: dict[str, float]
    noise: Transition
    logits: HeldOut
    """The weighted scores, with the class shares."""
    sample: Ints
    """The rows that it was fitted on."""
    sample_logits: Floats
    log_likelihood: float
    """Of the labels in ``sample``."""


def weight_prior(n_scorers: int) -> ScorePrior:
    """Equal weights that add up to about one, and a last one for the class shares."""
    precision = EACH_PRECISION * np.eye(n_scorers + 1)
    precision[:-1, :-1] += SUM_PRECISION
    precision[-1, -1] = SHARES_PRECISION
    return ScorePrior(np.append(np.full(n_scorers, 1 / n_scorers), 1.0), precision)


def with_shares(scores: list[Floats], log_shares: Floats) -> Floats:
    return np.stack([*scores, np.broadcast_to(log_shares, scores[0].shape)], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class _Belief:
    """About a sample of the labels."""

    seen: Labels
    noise: Transition
    weights: Floats
    prior: Floats

    @cached_property
    def likelihood(self) -> Floats:
        return self.noise.columns(self.seen.codes)

    def refit_noise(self) -> Self:
        noise = self.noise.refit_to_prior(self.seen, self.prior, self.likelihood)
        return replace(self, noise=noise)


@dataclass(frozen=True)
class _FixedScores:
    """A predictor that fits only the weights of its scores. It renews the last, the shares."""

    scores: Floats
    labels: Labels

    def refit(self, belief: _Belief) -> _Belief:
        scores, labels = self.scores, self.labels
        scores[-1] = np.log(belief.noise.true_shares(labels) + 1 / len(labels))
        prior, counts = weight_prior(len(scores) - 1), belief.seen.weights.astype(scores.dtype)
        weights = refit_weights(scores, belief.likelihood, prior, belief.weights, counts)
        return replace(belief, weights=weights, prior=combine(weights, scores))

    def is_done(self, rounds: int, before: _Belief, after: _Belief) -> bool:
        """Where classes overlap, the likelihood is nearly flat along a ridge that trades steeper
        scores for more noise, and running to its end only follows chance. So it stops after
        `ROUNDS`, unless the noise still falls by more than the share `SETTLED`, as if clean."""
        falling = after.noise.rate <= (1 - SETTLED) * before.noise.rate
        return rounds >= ROUNDS and not (falling and rounds < MOST_ROUNDS)


def weigh_scorers(evidence: Mapping[str, HeldOut], labels: Labels, start: Transition) -> Weighed:
    """Fit the weights and the noise on a bounded sample, from the noise ``start``."""
    sample = calibration_sample(len(labels), labels.n_classes)
    scores = with_shares([source(sample) for source in evidence.values()], np.zeros(1))
    seen = labels[sample]
    # A few heavy rows would outweigh the priors, and random labels would seem to be explained.
    effective = replace(seen, weights=seen.weights / seen.unevenness)
    first = _Belief(effective, start, weight_prior(len(evidence)).mean, np.ones(1))
    belief = alternate(first, _FixedScores(scores, labels))
    weights, log_shares = belief.weights, scores[-1, 0].copy()

    def weighted(scores: Floats) -> Floats:
        return np.tensordot(weights.astype(np.float32), scores, axes=1)

    def of_any(at: Ints) -> Floats:
        return weighted(with_shares([source(at) for source in evidence.values()], log_shares))

    logits = weighted(scores)
    return Weighed(
        dict(zip(evidence, weights[:-1].tolist(), strict=True)),
        belief.noise,
        logits.__getitem__ if len(sample) == len(labels) else of_any,
        sample,
        logits,
        float(seen.weights @ np.log(np.sum(belief.prior * belief.likelihood, axis=1))),
    )
