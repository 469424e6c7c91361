"""Each part and tuned constant of the classifier, and how to take it out.

The tests and benchmarks/ablation.py share this list. After it come measures of single steps, for
the parts whose effect a small audit does not show.
"""

from unittest.mock import patch

import numpy as np

from noisymetric.core.neighbors import nearest
from noisymetric.core.rows import spread_sample
from noisymetric.engine import flags, reliability
from noisymetric.engine.classes import confusions, learning, selection, verdicts, weighing
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.predict.scorers import gaussian, landmarks, ridge
from noisymetric.supervision.labels import Labels


def _scorer(name):
    lists = {
        key: [one for one in vars(selection)[key] if one.name != name]
        for key in ("PLAIN", "OTHERS", "FOR_TABLES")
    }
    return patch.multiple(selection, **lists)


def _uniform_start(labels, cleaned):
    return Transition.uniform(selection.START_RATE, labels.n_classes)


WITHOUT = {
    **{
        one.name: _scorer(one.name)
        for one in selection.PLAIN + selection.OTHERS + selection.FOR_TABLES
    },
    "Gaussians for small classes": patch.object(selection, "SMALL_CLASS", 0),
    "metric refits": patch.object(selection.ScorerPool, "fits", lambda self, one: 1),
    "the metric's noise as a start": patch.object(selection, "starting_noise", _uniform_start),
    "kernel offset": patch.multiple(
        ridge, OFFSET=0.0, kernel_matrix=lambda *a, f=ridge.kernel_matrix: f(*(*a, 0.0)[:5])
    ),
    "strong first penalty": patch.object(ridge, "PENALTY", ridge.CLEANED_PENALTY),
    "weak second penalty": patch.object(ridge, "CLEANED_PENALTY", ridge.PENALTY),
    "bent estimates": patch.object(ridge, "KNEE", 1e4),
    "landmarks for each class": patch.object(ridge, "LANDMARKS_PER_CLASS", 0),
    "cluster centres": patch.object(
        landmarks, "cluster_centres", lambda rows, count, *_: rows[spread_sample(len(rows), count)]
    ),
    "Gaussian shrinkage": patch.object(gaussian.GaussianScorer, "shrinkage", None),
    "Gaussian floor": patch.object(gaussian, "score_depth", lambda n_classes: 1e4),
    "prior on the weights": patch.multiple(
        weighing, EACH_PRECISION=0.0, SUM_PRECISION=0.0, SHARES_PRECISION=0.0
    ),
    "early stop": patch.object(weighing, "ROUNDS", 40),
    "late stop on falling noise": patch.object(weighing, "MOST_ROUNDS", 0),
    "shares before noise": patch.object(Transition, "true_shares", lambda self, seen: seen.shares),
    "pseudo-counts": patch.object(Transition, "_strength", 0.01),
    "second account": patch.object(confusions, "MARGIN", np.inf),
    "its margin": patch.object(confusions, "MARGIN", 0.0),
    "calibration": patch.object(learning, "calibrate", lambda *args: np.ones(2)),
    "odds for the given label": patch.object(verdicts, "GIVEN_ODDS", 1.0),
    "least gain": patch.object(reliability, "LEAST_GAIN", 0.0),
    "least share": patch.object(reliability, "LEAST_SHARE", 0.0),
    "groups as witnesses": patch.object(reliability, "rows_per_witness", lambda labels: 1.0),
    "hidden share": patch.object(flags, "HIDDEN_SHARE", 0.0),
    "least doubt": patch.object(flags, "LEAST_DOUBT", 0.0),
    "lowest threshold": patch.object(flags, "LOWEST_THRESHOLD", 0.0),
}


def ridge_log_likelihood(X, given):
    """Of the labels, by the held-out scores of a ridge that is as short of landmarks as on a large
    table."""
    n_classes = given.max() + 1
    labels = Labels.plain(np.arange(n_classes), given)
    with patch.object(ridge, "LANDMARKS", n_classes):
        scorer = ridge.RidgeScorer(X - X.mean(axis=0), labels, np.arange(len(X)) % 5)
        scores = scorer.train(Posterior.certain(given), cleaned=False).held_out
    start = Transition.uniform(0.2, n_classes)
    return weighing.weigh_scorers({"": scores}, labels, start).log_likelihood


def distance_to_landmarks(X, count):
    return nearest(landmarks.cluster_centres(X, count), 1, X)[0].mean()


def least_believed_gain(n, group_size):
    """In log-likelihood over guessing, on ``n`` labels of two equal classes. It is within 5%."""
    groups = np.arange(n) // group_size
    labels = Labels(np.arange(2), groups % 2, np.ones(n), groups)
    return next(
        gain
        for gain in 0.01 * 1.05 ** np.arange(400)
        if reliability.says_enough(n * np.log(0.5) + gain, labels, labels.shares)
    )


def flagged(p_wrong):
    return flags.flag_suspects(p_wrong, p_wrong)
