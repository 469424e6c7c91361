"""From noisy labels to a verdict on each of them, and to an ensemble that predicts.

First each scorer scores every row without that row's group. Their weights and the noise are fitted
to the given labels, which gives each row's posterior. Then the scorers learn the posterior.
"""

import logging
from dataclasses import dataclass

import numpy as np
import scipy.optimize

from noisymetric.core.arrays import Floats
from noisymetric.engine.classes.concluding import Conclusion, conclude
from noisymetric.engine.classes.grades import fit_bell, with_bell
from noisymetric.engine.classes.selection import BY_NAME, Candidate, ScorerPool
from noisymetric.engine.classes.strays import usual_rows
from noisymetric.engine.classes.weighing import SHARES_PRECISION
from noisymetric.noise.labels import ScorePrior, refit_weights, softmax
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.predict.ensemble import Ensemble, Member
from noisymetric.predict.latent_classes import calibration_sample
from noisymetric.predict.scorers.ridge import EXACT_ROWS, scores_of_probabilities

logger = logging.getLogger(__name__)

_SHARPNESS = (0.05, 3.0)
_NEAR_ONE = ScorePrior(np.ones(2), SHARES_PRECISION * np.eye(2))


@dataclass(frozen=True)
class Learned(Conclusion):
    ensemble: Ensemble
    noise: Transition


def fit_sharpness(logits: Floats, accuracy: float) -> float:
    """The factor on held-out ``logits`` at which their mean confidence is nearest ``accuracy``.

    Scorers that learn inferred labels are too sure of themselves: those labels agree with them.
    """

    def gap(factor: float) -> float:
        return abs(float(softmax(factor * logits).max(axis=1).mean()) - accuracy)

    options = {"xatol": 0.005}
    return float(scipy.optimize.minimize_scalar(gap, bounds=_SHARPNESS, options=options).x)


def calibrate(scores: Floats, log_prior: Floats, likelihood: Floats, accuracy: float) -> Floats:
    """The factors on held-out ``scores`` and on ``log_prior``.

    Scores already favour large classes to some degree, so the given labels, through their
    ``likelihood``, say how much of the prior to add.
    """
    both = np.stack([scores, np.broadcast_to(log_prior, scores.shape)], dtype=np.float64)
    factors = refit_weights(both, likelihood, _NEAR_ONE, _NEAR_ONE.mean)
    return factors * fit_sharpness(np.tensordot(factors, both, axes=1), accuracy)


def train_ensemble(
    pool: ScorerPool,
    weights: dict[Candidate, float],
    posterior: Posterior,
    noise: Transition,
    accuracy: float,
    p_stray: Floats,
) -> Ensemble:
    """Scorers that have learned ``posterior``, scaled to be as sure as ``accuracy`` allows."""
    logger.info("Classifier: fitting to the inferred labels")
    labels, c = pool.labels, pool.labels.n_classes
    trained = {one: pool.scorer(one).train(posterior, cleaned=True) for one in weights}
    # From as few folds as will do, since each costs a fit.
    sample = calibration_sample(len(labels), c)
    few = sample[np.argsort(pool.folds[sample], kind="stable")[:EXACT_ROWS]]
    scores = np.sum([weights[one] * trained[one].held_out(few) for one in weights], axis=0)
    log_prior = np.log(posterior.scaled(labels.weights).class_sizes(c) + 1)
    likelihood, bell = noise.columns(labels.codes[few]), None
    sharpness, of_prior = calibrate(scores, log_prior, likelihood, accuracy)
    members = [
        Member(one.name, one.space, trained[one].fitted, float(sharpness * weights[one]))
        for one in weights
    ]
    spaces = {member.space: pool.spaces[member.space] for member in members}
    logits = sharpness * scores + of_prior * log_prior
    if labels.order is not None:
        bell = fit_bell(logits, labels.order.places(labels.classes), log_prior, likelihood)
        logits = (bell := bell.times(fit_sharpness(bell(logits), accuracy)))(logits)
    usual = p_stray[few] <= max(0.5, p_stray[few].min())
    like = usual_rows(pool.rows, labels, posterior, few[usual], logits[usual])
    return Ensemble(spaces, members, of_prior * log_prior, like, bell)


def learn(pool: ScorerPool, proba: Floats | None, own_metric: bool) -> Learned:
    """``proba`` is the user's own held-out probabilities, which judge but cannot predict. Nothing
    can stand in for their ``own_metric``."""
    labels = pool.labels
    if own_metric or (own := pool.plain_alone()) is None:
        own = pool.weigh({one.name: scores for one, scores in pool.choose().items()}, labels)
    account = own = with_bell(own, labels)
    if proba is not None:
        user = scores_of_probabilities(proba, labels.shares)
        account = pool.weigh({"own": own.logits, "user": user.__getitem__}, labels)
        account = with_bell(account, labels)
    found = conclude(account, labels, pool.X, pool.rows)
    posterior, sample = found.verdicts.posterior, own.sample
    noise = found.account.noise.refit(labels, posterior)

    predicted = (found.account if proba is None else own).sample_logits.argmax(axis=1)
    believed = posterior if found.reliable else posterior.trusting(labels.codes)
    accuracy = np.average(believed[sample].of(predicted), weights=labels.weights[sample])
    weights = {BY_NAME[name]: weight for name, weight in own.weights.items()}
    ensemble = train_ensemble(pool, weights, posterior, noise, float(accuracy), found.p_stray)
    return Learned(**vars(found), ensemble=ensemble, noise=noise)
