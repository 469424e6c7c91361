"""From several held-out class scores to each training row's posterior."""

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.blocks import join, map_blocks
from noisymetric.learners.robust.latent_kissme import LatentFit, calibration_sample
from noisymetric.learners.robust.scorers import HeldOut
from noisymetric.noise.labels import (
    ScorePrior,
    combine,
    estimate_transition,
    fit_weights_and_transition,
    posterior_of,
)
from noisymetric.noise.transition import Posterior, Transition, kept_classes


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


def infer_labels(
    held_out: list[HeldOut], first: LatentFit, given: Ints, gains: list[float] | None = None
) -> tuple[Floats, Posterior, Transition]:
    """The scorers' weights, fitted on a sample, and then the posterior of every row."""
    log_prior = first.gaussians.log_prior
    n, c = len(given), len(log_prior)

    def stacked(at: Ints) -> Floats:
        frequencies = np.broadcast_to(log_prior, (len(at), c))
        return np.stack([*(scores(at) for scores in held_out), frequencies], dtype=np.float32)

    def block_posterior(block: slice) -> tuple[Ints, Floats]:
        proba = combine(weights, stacked(np.arange(block.start, block.stop)))
        posterior = posterior_of(proba, given[block], transition, kept_classes(n, c))
        return posterior.classes, posterior.proba

    sample = calibration_sample(n, c)
    prior = weight_prior(np.array(gains or [1.0] * len(held_out)))
    weights, transition = fit_weights_and_transition(
        stacked(sample), given[sample], prior, first.transition
    )
    posterior = Posterior(*join(map_blocks(block_posterior, n, max(c, 256), given)))
    return weights, posterior, estimate_transition(posterior, given, c)
