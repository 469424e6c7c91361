"""Weighing held-out class scores, and fitting the noise, so as to explain the given labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.inference.latent_classes import calibration_sample
from noisymetric.inference.scorers.base import HeldOut
from noisymetric.noise.labels import ScorePrior, combine, refit_weights
from noisymetric.noise.model import NoiseModel
from noisymetric.noise.posterior import Posterior, kept_classes
from noisymetric.supervision.labels import Labels

Noise = TypeVar("Noise", bound=NoiseModel[Any])

ROUNDS, MOST_ROUNDS, SETTLED = 4, 20, 0.05
_EM_STEPS = 3
EACH_PRECISION, SUM_PRECISION, SHARES_PRECISION = 12.0, 15.0, 3.0
"""How firmly each weight is held near an equal share, their sum near one, and the weight of the
class shares near one. A hundred noisy labels cannot fix five weights."""


@dataclass(frozen=True)
class Weighed(Generic[Noise]):
    """One account of the labels: what the features say of each true class, and the noise."""

    weights: dict[str, float]
    noise: Noise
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


def weigh_scorers(evidence: Mapping[str, HeldOut], labels: Labels, start: Noise) -> Weighed[Noise]:
    """On a bounded sample, alternate the weights with EM steps on the noise, from ``start``.

    Where classes overlap, the likelihood is nearly flat along a ridge that trades steeper scores
    for more noise, and running to its end only follows chance. So it stops after `ROUNDS`, unless
    the noise is still falling by more than the share `SETTLED` a round, as on clean labels.
    """
    sample = calibration_sample(len(labels), labels.n_classes)
    seen, keep = labels[sample], kept_classes(len(sample), labels.n_classes)
    scores = with_shares([source(sample) for source in evidence.values()], np.zeros(1))
    zero, counts = np.zeros(1, scores.dtype), seen.weights.astype(scores.dtype)
    prior, noise = weight_prior(len(evidence)), start
    weights, likelihood = prior.mean, noise.likelihood(labels, sample)
    for done in range(1, max(ROUNDS, MOST_ROUNDS) + 1):
        before = noise.rate
        scores[-1] = log_shares = np.log(noise.true_shares(labels) + 1 / len(labels))
        weights = refit_weights(scores, zero, likelihood, prior, weights, counts)
        proba = combine(weights, scores)
        for _ in range(_EM_STEPS):
            noise = noise.refit(seen, Posterior.from_dense(proba * likelihood, keep))
            likelihood = noise.likelihood(labels, sample)
        if done >= ROUNDS and noise.rate > (1 - SETTLED) * before:
            break

    def weighted(scores: Floats) -> Floats:
        return np.tensordot(weights.astype(np.float32), scores, axes=1)

    def of_any(at: Ints) -> Floats:
        return weighted(with_shares([source(at) for source in evidence.values()], log_shares))

    logits = weighted(scores)
    return Weighed(
        dict(zip(evidence, weights[:-1].tolist(), strict=True)),
        noise,
        logits.__getitem__ if len(sample) == len(labels) else of_any,
        sample,
        logits,
        float(seen.weights @ np.log(np.sum(proba * likelihood, axis=1))),
    )
