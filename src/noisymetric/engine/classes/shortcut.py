"""Quick signs that no other scorer would add to plain kernel ridge, as is usual for embeddings.

They save the pilot, and the metric until somebody asks for it.
"""

from dataclasses import replace

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.rows import Rows, spread_sample
from noisymetric.engine.classes.weighing import EACH_PRECISION, Weighed
from noisymetric.noise.labels import ScorePrior, combine, refit_weights
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.scorers.gaussian import floored, score_depth
from noisymetric.predict.scorers.ridge import PENALTY, on_landmarks
from noisymetric.predict.spaces import RankSpace, SphereSpace
from noisymetric.supervision.labels import Labels

ALIKE = 0.98
"""Two spaces give one kernel if the rows' inner products in them correlate so much."""
NEARLY_LINEAR = 0.9
"""The least `linear_share`. Classes of many clusters need every landmark."""
ROUNDS = 2
"""Of the Gaussians that stand in for the metric: one to clean the labels, and one to learn them."""
_COMPARED_ROWS, _LANDMARKS = 300, 150


def spaces_are_alike(X: Floats, rows: Rows) -> bool:
    """Whether ranks and the sphere see ``X`` as its standardised ``rows`` do."""
    at = spread_sample(len(X), _COMPARED_ROWS)
    Z, few = rows.take(at), replace(rows, data=rows.data[at])
    if (sphere := SphereSpace.of(X[at])) is None:
        return False
    centred = (one - one.mean(axis=0) for one in (Z, RankSpace.of(few).rank(Z), sphere(X[at])))
    return bool(np.corrcoef([(one @ one.T).ravel() for one in centred])[0].min() >= ALIKE)


def _reached(plain: Weighed, labels: Labels, *scores: Floats) -> float:
    """The log-likelihood under the noise of ``plain``, of the first ``scores`` and any others that
    help."""
    every, likelihood = np.stack(scores, dtype=np.float32), plain.noise.columns(labels.codes)
    prior = ScorePrior(np.eye(len(scores))[0], EACH_PRECISION * np.eye(len(scores)))
    weights = refit_weights(every, likelihood, prior, prior.mean, labels.weights.astype(np.float32))
    return float(labels.weights @ np.log(np.sum(combine(weights, every) * likelihood, axis=1)))


def linear_share(plain: Weighed, scores: Floats, labels: Labels) -> float:
    """How much of what ``plain`` gains over guessing the Gaussians' held-out ``scores`` do too."""
    log_shares = np.log(labels.shares + 1e-9)
    guessing, linear = labels.weights @ log_shares[labels.codes], _as_scorer(scores)
    reached = _reached(plain, labels, linear, np.broadcast_to(log_shares, linear.shape))
    return float((reached - guessing) / max(plain.log_likelihood - guessing, 1e-9))


def promised_gain(plain: Weighed, scores: Floats, labels: Labels, folds: Ints) -> float:
    """The log-likelihood a row that the scorers under a metric might add to ``plain``.

    The Gaussians' held-out ``scores`` stand in for one. They are also coordinates along the
    metric's directions, so a small ridge on them stands in for the other.
    """
    contrasts = scores - scores.mean(axis=1, keepdims=True)
    ridge = on_landmarks(contrasts - contrasts.mean(axis=0), labels, folds, _LANDMARKS)
    curved = ridge.train(Posterior.certain(labels.codes), PENALTY).held_out(np.arange(len(labels)))
    reached = _reached(plain, labels, plain.sample_logits, _as_scorer(scores), curved)
    return (reached - plain.log_likelihood) / len(labels)


def _as_scorer(scores: Floats) -> Floats:
    return floored(scores, score_depth(scores.shape[1]))
