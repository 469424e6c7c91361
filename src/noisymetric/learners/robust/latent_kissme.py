"""LatentKISSME: KISSME with a latent true class for each row.

One wrong label spoils all of a row's pairs at once, so the latent variable belongs on the row, as
in Lawrence and Schölkopf (2001). Given soft labels, KISSME's two covariances are twice the
within-class and twice the total covariance, so each round of EM is in closed form and costs
O(nd² + ndc), with no pair formed.
"""

import logging
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import softmax as softmax_1d

from noisymetric.core.arrays import Array, Floats, Ints, to_float64
from noisymetric.core.blocks import blocks_own_the_cores
from noisymetric.core.linalg import (
    blend_with_euclidean,
    resize,
)
from noisymetric.core.neighbors import nearest_by, sq_distances
from noisymetric.core.rows import Rows, prepare, spread_sample
from noisymetric.core.scatter import total_scatter
from noisymetric.core.validation import Seed, check_rng
from noisymetric.learners.base import LinearLearner
from noisymetric.learners.robust.gaussians import Gaussians, fit_gaussians
from noisymetric.learners.robust.label_base import LabelNoiseMixin
from noisymetric.noise.labels import (
    START_RATE,
    ScorePrior,
    estimate_transition,
    fit_weights_and_rate,
    refit_weights,
    softmax,
)
from noisymetric.noise.transition import Posterior, Transition, kept_classes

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
MAX_BLENDED_CLASSES = 20
BLENDS = np.array([0.0, 0.1, 0.25, 0.5, 0.75, 0.9])
_BLEND_ROWS = 1000
_BLEND_NEIGHBORS = 8
_BLEND_TEMPER = 0.3
TEMPERATURE = ScorePrior(np.array([1.0]), np.array([[4.0]]))


@dataclass(frozen=True)
class LatentFit:
    """Gaussian classes, and the true labels and noise that go with them."""

    gaussians: Gaussians
    posterior: Posterior
    transition: Transition
    total: Floats
    shrinkage: float | None
    n_iter: int
    converged: bool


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
) -> tuple[Ints, Floats]:
    logits = model.held_out_scores(Z, current)
    logits *= temperature
    logits += model.log_prior.astype(logits.dtype)
    joint = transition.weigh(softmax(logits), given)
    if inertia:
        old = inertia * joint.sum(axis=1, keepdims=True) * current.proba
        joint[np.arange(len(joint))[:, None], current.classes] += old
    posterior = Posterior.from_dense(joint, keep)
    return posterior.classes, posterior.proba


@blocks_own_the_cores()
def solve_latent_classes(
    rows: Rows,
    given: Ints,
    max_iter: int = MAX_ITER,
    tol: float = TOL,
    shrinkage: float | None = None,
) -> LatentFit:
    """EM from the given labels. A temperature on the scores absorbs what the Gaussians miss."""
    n, c = len(given), int(given.max()) + 1
    total = total_scatter(rows) / n
    sample, keep = calibration_sample(n, c), kept_classes(n, c)
    Z, posterior = rows.take(sample), Posterior.certain(given)

    def sample_scores(model: Gaussians) -> tuple[Floats, Floats]:
        scores = model.held_out_scores(Z, posterior[sample])
        scores -= scores.max(axis=1, keepdims=True)
        return scores[None], model.log_prior.astype(scores.dtype)

    def calibrate(model: Gaussians, start: Floats) -> tuple[Floats, float]:
        return fit_weights_and_rate(*sample_scores(model), given[sample], TEMPERATURE, start)

    model = fit_gaussians(rows, total, posterior, c, shrinkage)
    parameters, score = calibrate(model, np.array([1.0, START_RATE]))
    if shrinkage is None and n - c > LIGHT_ROWS_PER_FEATURE * rows.shape[1]:
        light = fit_gaussians(rows, total, posterior, c, LIGHT_SHRINKAGE)
        light_parameters, light_score = calibrate(light, parameters)
        if light_score > score + LIGHT_MARGIN:
            model, parameters, shrinkage = light, light_parameters, LIGHT_SHRINKAGE
    temperature, transition = parameters[:1], Transition.uniform(parameters[1], c)
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        n_iter += 1
        logger.info("LatentKISSME: round %d", n_iter)
        if n_iter > 1:
            scores = sample_scores(model)
            parameters, _ = fit_weights_and_rate(*scores, given[sample], TEMPERATURE, parameters)
            transition = Transition(parameters[1], posterior.counts(given, c))
            likelihood = transition.columns(given[sample])
            temperature = refit_weights(*scores, likelihood, TEMPERATURE, temperature)
        # Rows that all move at once can swap classes for ever, so later steps are shorter.
        inertia = max(n_iter / FULL_STEPS - 1, 0)
        step = partial(_block_posterior, model, transition, float(temperature[0]), inertia, keep)
        previous, posterior = posterior, Posterior(*rows.collect(step, posterior, given, width=c))
        converged = np.abs(posterior.of(given) - previous.of(given)).mean() < tol
        model = fit_gaussians(rows, total, posterior, c, shrinkage)
    transition = estimate_transition(posterior, given, c)
    return LatentFit(model, posterior, transition, total, shrinkage, n_iter, converged)


def kiss_weights(model: Gaussians) -> Floats:
    """``√(1 − 1/λ)`` for each discriminant direction that separates, with λ = 1 + separation."""
    separation = model.separation[: len(model.sizes) - 1]
    separation = separation[: max(np.count_nonzero(separation > 1e-9), 1)] + 1e-12
    return np.asarray(np.sqrt(separation / (1 + separation)))


def choose_blend(rows: Rows, fit: LatentFit, given: Ints, weights: Floats, scale: float) -> float:
    """The share of Euclidean distance: a mean of `BLENDS`, weighted by how well the nearest
    neighbours under each predict the given labels of a bounded sample."""
    sample = spread_sample(len(given), _BLEND_ROWS)
    Z, posterior, model = rows.take(sample), fit.posterior[sample], fit.gaussians
    queries = to_float64(model.held_out_positions(Z, posterior))[:, : len(weights)] * weights
    Z = to_float64(Z)
    learned = sq_distances(queries, Z @ model.whitener[: len(weights)].T * weights) / scale
    euclidean = sq_distances(Z, Z) / np.trace(fit.total)
    agreement = (posterior.dense(len(model.sizes)) @ fit.transition.matrix)[:, given[sample]].T
    k, own = min(_BLEND_NEIGHBORS, len(sample) - 1), np.arange(len(sample))
    scores = []
    for blend in BLENDS:
        D = (1 - blend) * learned + blend * euclidean
        _, neighbors = nearest_by(D.__getitem__, D.shape, k, query_groups=own, gallery_groups=own)
        votes = np.take_along_axis(agreement, neighbors, axis=1).mean(axis=1)
        scores.append(np.log(votes + 0.1 / len(model.sizes)).sum())
    return float(softmax_1d(_BLEND_TEMPER * np.array(scores)) @ BLENDS)


def latent_metric(rows: Rows, fit: LatentFit, given: Ints) -> Floats:
    """KISSME's metric for the posterior labels.

    It has rank below c, so with few classes some Euclidean distance is blended in. Many classes
    are taken for identities: the metric must then serve new ones, which the neighbours of the
    training rows cannot judge.
    """
    weights = kiss_weights(fit.gaussians)
    L = weights[:, None] * fit.gaussians.whitener[: len(weights)]
    if len(fit.gaussians.sizes) > MAX_BLENDED_CLASSES:
        return L
    scale = float(np.sum(L @ fit.total * L))
    blend = choose_blend(rows, fit, given, weights, scale)
    return blend_with_euclidean(L, fit.total, max(blend, 1e-9))


class LatentKISSME(LabelNoiseMixin, LinearLearner):
    """A Mahalanobis distance from class labels that are partly wrong, in closed form each round.

    It serves a few large classes as well as thousands of identities with a few rows each.

    Parameters
    ----------
    n_components : int, optional
        Output columns, strongest first. By default all are kept.
    max_iter : int
        The most rounds.
    tol : float
        Stop when a round moves the given labels' probabilities by less than this, on average.
    random_state : int or generator, optional
        Accepted like every robust learner's. The fit is the same for every seed.

    Attributes
    ----------
    label_proba_ : array of shape (n, c)
        P(true class | features, given label), with columns as in ``classes_``. It is not saved.
    noise_matrix_ : array of shape (c, c)
        ``[true, given]`` is P(given | true).
    noise_rate_ : float
        The expected share of wrong labels.
    n_iter_ : int
    converged_ : bool
    """

    _libraries = ("device", "dask")
    _not_saved = ("posterior_", "latent_")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _fit_labels(self, X: Array, codes: Ints) -> None:
        check_rng(self.random_state)
        rows = prepare(X)
        self.latent_ = fit = solve_latent_classes(rows, codes, self.max_iter, self.tol)
        self._set_metric(rows, resize(latent_metric(rows, fit, codes), self.n_components))
        self._set_noise(fit.posterior, fit.transition, codes)
        self._record_convergence(fit.n_iter, fit.converged)
