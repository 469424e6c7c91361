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

ROUNDS = 4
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


def fit_weights_and_noise(scores: Floats, labels: Labels, noise: Noise) -> tuple[Floats, Noise]:
    """Alternate the weights with EM steps on the noise. ``scores`` has shape (scorers + 1, n, c).

    The number of rounds is fixed. Where classes overlap, the likelihood is nearly flat along a
    ridge that trades steeper scores for more noise, and running to its end only follows chance.
    """
    keep, everyone = kept_classes(*scores.shape[1:]), slice(None)
    zero, counts = np.zeros(1, scores.dtype), labels.weights.astype(scores.dtype)
    prior = weight_prior(len(scores) - 1)
    weights = prior.mean
    for _ in range(ROUNDS):
        likelihood = noise.likelihood(labels, everyone)
        weights = refit_weights(scores, zero, likelihood, prior, weights, counts)
        proba = combine(weights, scores)
        for _ in range(_EM_STEPS):
            joint = proba * noise.likelihood(labels, everyone)
            noise = noise.refit(labels, Posterior.from_dense(joint, keep))
    return weights, noise


def weigh_scorers(
    evidence: Mapping[str, HeldOut], labels: Labels, start: Noise
) -> Weighed[Noise]:
    """Fit on a bounded sample, from the noise ``start``."""
    prior = np.log(labels.shares + 1 / len(labels))
    sources = list(evidence.values())

    def stacked(at: Ints) -> Floats:
        scores = [source(at) for source in sources]
        return np.stack([*scores, np.broadcast_to(prior, scores[0].shape)], dtype=np.float32)

    def weighted(scores: Floats) -> Floats:
        return np.tensordot(weights.astype(np.float32), scores, axes=1)

    sample = calibration_sample(len(labels), labels.n_classes)
    scores = stacked(sample)
    weights, noise = fit_weights_and_noise(scores, labels[sample], start)
    explained = np.sum(combine(weights, scores) * noise.likelihood(labels, sample), axis=1)
    logits = weighted(scores)
    return Weighed(
        dict(zip(evidence, weights[:-1].tolist(), strict=True)),
        noise,
        logits.__getitem__ if len(sample) == len(labels) else lambda at: weighted(stacked(at)),
        sample,
        logits,
        float(labels.weights[sample] @ np.log(explained)),
    )
