"""Several class scorers as one: weighing them against the given labels, and the fitted result."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.blocks import join, map_blocks
from noisymetric.inference.latent_classes import calibration_sample
from noisymetric.inference.scorers.base import FittedScorer, HeldOut
from noisymetric.inference.spaces import Space
from noisymetric.noise.labels import ScorePrior, combine, refit_weights
from noisymetric.noise.model import NoiseModel
from noisymetric.noise.posterior import Posterior, kept_classes
from noisymetric.supervision.labels import Labels

Noise = TypeVar("Noise", bound=NoiseModel[Any])

_ROUNDS = 4
_EM_STEPS = 3


@dataclass(frozen=True)
class Member:
    """A fitted scorer, the name of the space that it works in, and its weight."""

    name: str
    space: str
    scorer: FittedScorer
    weight: float


@dataclass(frozen=True)
class Ensemble:
    """``P(true class | x) = softmax(Σ weight · scorer(space(x)) + log_prior)``."""

    spaces: dict[str, Space]
    members: list[Member]
    log_prior: Floats

    def __call__(self, X: Floats) -> Floats:
        """P(true class | features) for a block of checked rows."""
        rows = {name: space(X) for name, space in self.spaces.items()}
        scores = [member.scorer(rows[member.space]) for member in self.members]
        scores.append(np.broadcast_to(self.log_prior, (len(X), len(self.log_prior))))
        weights = np.array([*(member.weight for member in self.members), 1.0])
        return combine(weights, np.stack(scores, dtype=np.float64))


@dataclass(frozen=True)
class Evidence:
    """A scorer's held-out scores, and the unit in which its weight is counted."""

    scores: HeldOut
    gain: float = 1.0


@dataclass(frozen=True)
class Inferred(Generic[Noise]):
    """Each scorer's weight by name, each row's true class, and the noise."""

    weights: dict[str, float]
    posterior: Posterior
    noise: Noise


def weight_prior(gains: Floats) -> ScorePrior:
    """Equal weights that add up to about one, and a last, looser one for the class frequencies.

    A scorer's weight is counted in units of its gain.
    """
    n_scorers, unit = len(gains), np.append(gains, 1.0)
    precision = 12.0 * np.eye(n_scorers + 1)
    precision[:-1, :-1] += 15.0
    precision[-1, -1] = 3.0
    mean = np.append(np.full(n_scorers, 1 / n_scorers), 1.0)
    return ScorePrior(mean * unit, precision / np.outer(unit, unit))


def fit_weights_and_noise(
    scores: Floats, labels: Labels, prior: ScorePrior, noise: Noise
) -> tuple[Floats, Noise]:
    """Alternate the weights with EM steps on the noise. ``scores`` has shape (scorers, n, c).

    The number of rounds is fixed. Where classes overlap, the likelihood is nearly flat along a
    ridge that trades steeper scores for more noise, and running to its end only follows chance.
    """
    weights, keep, everyone = prior.mean, kept_classes(*scores.shape[1:]), slice(None)
    for _ in range(_ROUNDS):
        likelihood = noise.likelihood(labels, everyone)
        weights = refit_weights(scores, np.zeros(1, scores.dtype), likelihood, prior, weights)
        proba = combine(weights, scores)
        for _ in range(_EM_STEPS):
            joint = proba * noise.likelihood(labels, everyone)
            noise = noise.refit(labels, Posterior.from_dense(joint, keep))
    return weights, noise


def infer_labels(
    evidence: dict[str, Evidence], log_prior: Floats, labels: Labels, start: Noise
) -> Inferred[Noise]:
    """The scorers' weights and the noise, fitted on a sample, and then every row's posterior."""
    n, c = len(labels), labels.n_classes

    def stacked(at: Ints) -> Floats:
        scores = [source.scores(at) for source in evidence.values()]
        return np.stack([*scores, np.broadcast_to(log_prior, (len(at), c))], dtype=np.float32)

    def block_posterior(block: slice) -> tuple[Ints, Floats]:
        proba = combine(weights, stacked(np.arange(block.start, block.stop)))
        joint = proba * noise.likelihood(labels, block)
        posterior = Posterior.from_dense(joint, kept_classes(n, c))
        return posterior.classes, posterior.proba

    sample = calibration_sample(n, c)
    prior = weight_prior(np.array([source.gain for source in evidence.values()]))
    weights, noise = fit_weights_and_noise(stacked(sample), labels[sample], prior, start)
    posterior = Posterior(*join(map_blocks(block_posterior, n, max(c, 256), labels.codes)))
    by_name = dict(zip(evidence, weights[:-1].tolist(), strict=True))
    return Inferred(by_name, posterior, noise.refit(labels, posterior))
