"""EM for Gaussian classes whose labels are partly wrong (Lawrence and Schölkopf 2001)."""

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints
from noisymetric.core.blocks import blocks_own_the_cores
from noisymetric.core.passes import collect_over_rows
from noisymetric.core.rows import Rows, spread_sample
from noisymetric.core.scatter import total_scatter
from noisymetric.noise.labels import (
    START_RATE,
    ScorePrior,
    fit_weights_and_rate,
    refit_weights,
    softmax,
)
from noisymetric.noise.posterior import Posterior, kept_classes
from noisymetric.noise.transition import Transition
from noisymetric.predict.gaussians import Gaussians, fit_gaussians
from noisymetric.supervision.labels import Labels

logger = logging.getLogger(__name__)

MAX_ITER = 100
TOL = 5e-3
SAMPLE_ROWS = 10_000
SAMPLE_SCORES = 4_000_000
"""Limits on the sample to which the temperature is fitted: its rows, and its rows times classes."""
FULL_STEPS = 4
LIGHT_SHRINKAGE = 1e-4
LIGHT_ROWS_PER_FEATURE = 5
LIGHT_MARGIN = 8.0
"""Shrinkage hides a signal that lies in the small difference between correlated features. So with
enough rows next to none is tried too, and kept if its log-likelihood is better by this much."""
TEMPERATURE = ScorePrior(np.array([1.0]), np.array([[4.0]]))


@dataclass(frozen=True)
class LatentFit:
    """Gaussian classes, and the true labels and noise that go with them."""

    gaussians: Gaussians
    posterior: Posterior
    transition: Transition
    total: Floats
    n_iter: int
    converged: bool
    held_out: Floats
    """The last scores of the `calibration_sample`, at their temperature."""


def calibration_sample(n: int, n_classes: int) -> Ints:
    return spread_sample(n, int(np.clip(SAMPLE_SCORES // n_classes, 300, SAMPLE_ROWS)))


def _block_posterior(
    model: Gaussians,
    transition: Transition,
    temperature: float,
    inertia: float,
    keep: int,
    Z: Array,
    current: Posterior,
    given: Ints,
    known: Floats | None = None,
) -> tuple[Ints, Floats]:
    logits = temperature * (model.held_out_scores(Z, current) if known is None else known)
    logits += model.log_prior.astype(logits.dtype)
    joint = transition.weigh(softmax(logits), given)
    if inertia:
        old = inertia * joint.sum(axis=1, keepdims=True) * current.proba
        joint[np.arange(len(joint))[:, None], current.classes] += old
    posterior = Posterior.from_dense(joint, keep)
    return posterior.classes, posterior.proba


@blocks_own_the_cores()
def solve_latent_classes(
    rows: Rows, labels: Labels, max_iter: int = MAX_ITER, tol: float = TOL
) -> LatentFit:
    """EM from the given labels. A temperature on the scores absorbs what the Gaussians miss."""
    given, n, c = labels.codes, len(labels), labels.n_classes
    total = total_scatter(rows) / n
    sample, keep = calibration_sample(n, c), kept_classes(n, c)
    Z, posterior = rows.take(sample), Posterior.certain(given)

    def sample_scores(model: Gaussians) -> tuple[Floats, Floats]:
        scores: Floats = collect_over_rows(
            lambda *block: (model.held_out_scores(*block),), Z, posterior[sample], width=c
        )[0]
        scores -= scores.max(axis=1, keepdims=True)
        return scores[None], model.log_prior.astype(scores.dtype)

    def calibrate(model: Gaussians, start: Floats) -> tuple[tuple[Floats, Floats], Floats, float]:
        scores = sample_scores(model)
        return scores, *fit_weights_and_rate(*scores, given[sample], TEMPERATURE, start)

    model, shrinkage = fit_gaussians(rows, total, posterior, c), None
    scores, parameters, score = calibrate(model, np.array([1.0, START_RATE]))
    if n - c > LIGHT_ROWS_PER_FEATURE * rows.shape[1]:
        light = fit_gaussians(rows, total, posterior, c, LIGHT_SHRINKAGE)
        if (tried := calibrate(light, parameters))[2] > score + LIGHT_MARGIN:
            model, (scores, parameters, _), shrinkage = light, tried, LIGHT_SHRINKAGE
    temperature, transition = parameters[:1], Transition.uniform(parameters[1], c)
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        n_iter += 1
        logger.info("LatentKISSME: round %d", n_iter)
        if n_iter > 1:
            scores, parameters, _ = calibrate(model, parameters)
            transition = Transition(parameters[1], posterior.counts(given, c))
            likelihood = transition.columns(given[sample])
            temperature = refit_weights(
                scores[0], likelihood, TEMPERATURE, temperature, offset=scores[1]
            )
        # Rows that all move at once can swap classes for ever, so later steps are shorter.
        inertia = max(n_iter / FULL_STEPS - 1, 0)
        step = partial(_block_posterior, model, transition, float(temperature[0]), inertia, keep)
        previous = posterior
        if len(sample) == n:
            # The sample is all rows, so their scores are known.
            posterior = Posterior(*step(Z, previous, given, scores[0][0]))
        else:
            posterior = Posterior(*rows.collect(step, previous, given, width=c))
        converged = np.abs(posterior.of(given) - previous.of(given)).mean() < tol
        model = fit_gaussians(rows, total, posterior, c, shrinkage)
    transition = transition.refit(labels, posterior)
    held_out = np.float32(temperature[0]) * scores[0][0]
    return LatentFit(model, posterior, transition, total, n_iter, converged, held_out)
