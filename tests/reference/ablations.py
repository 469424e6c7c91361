"""Each part and tuned constant of the classifier, and how to take it out.

The tests and benchmarks/ablation.py share this list.
"""

from unittest.mock import patch

import numpy as np

from noisymetric.audit import flags
from noisymetric.core.rows import spread_sample
from noisymetric.inference import candidates, confusions, learning, verdicts, weighing
from noisymetric.inference.scorers import gaussian, ridge
from noisymetric.noise.transition import Transition


def _scorer(name):
    lists = {
        key: [one for one in vars(candidates)[key] if one.name != name]
        for key in ("PLAIN", "OTHERS", "FOR_TABLES")
    }
    return patch.multiple(candidates, **lists)


def _uniform_start(labels, cleaned):
    return Transition.uniform(candidates.START_RATE, labels.n_classes)


WITHOUT = {
    **{
        one.name: _scorer(one.name)
        for one in candidates.PLAIN + candidates.OTHERS + candidates.FOR_TABLES
    },
    "Gaussians for small classes": patch.object(candidates, "SMALL_CLASS", 0),
    "metric refits": patch.object(candidates.Trials, "fits", lambda self, one: 1),
    "the metric's noise as a start": patch.object(candidates, "starting_noise", _uniform_start),
    "kernel offset": patch.multiple(
        ridge, OFFSET=0.0, kernel_matrix=lambda *a, f=ridge.kernel_matrix: f(*(*a, 0.0)[:5])
    ),
    "strong first penalty": patch.object(ridge, "PENALTY", ridge.CLEANED_PENALTY),
    "weak second penalty": patch.object(ridge, "CLEANED_PENALTY", ridge.PENALTY),
    "bent estimates": patch.object(ridge, "KNEE", 1e4),
    "landmarks for each class": patch.object(ridge, "LANDMARKS_PER_CLASS", 0),
    "cluster centres": patch.object(
        ridge, "cluster_centres", lambda rows, count: rows[spread_sample(len(rows), count)]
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
    "least gain": patch.object(verdicts, "LEAST_GAIN", 0.0),
    "least share": patch.object(verdicts, "LEAST_SHARE", 0.0),
    "groups as witnesses": patch.object(verdicts, "rows_per_witness", lambda labels: 1.0),
    "hidden share": patch.object(flags, "HIDDEN_SHARE", 0.0),
    "least doubt": patch.object(flags, "LEAST_DOUBT", 0.0),
    "lowest threshold": patch.object(flags, "LOWEST_THRESHOLD", 0.0),
}
