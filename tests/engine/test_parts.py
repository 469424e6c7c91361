"""Each scorer and tuned constant of the classifier, on a problem that goes worse without it.

No test holds a score. Each runs the same rows with the part and without it, and asks for a small
share of the gain that the part gives, so that tuning the others leaves it green. How much a part
earns is for benchmarks/ablation.py to say.
"""

from functools import partial

import numpy as np
import pytest
from reference import ablations
from reference import hard_cases as cases
from reference.ablations import WITHOUT
from sklearn.metrics import f1_score

import noisymetric as nm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def blobs(**options):
    return partial(cases.blobs, **options)


CLEAR, SLIGHT = 0.015, 0.003
"""The margins. Without its part a case gains exactly nothing, so they only have to rule out
chance. Give a part a case on which it gains at least three times its margin."""

NEEDED = {
    # part: problem, rows, draws, measure and margin
    "standard-ridge": (cases.radius, 300, 4, "f1", CLEAR),
    "sphere-ridge": (cases.directions, 200, 2, "accuracy", CLEAR),
    "ranks-ridge": (cases.skewed_checkerboard, 300, 1, "accuracy", CLEAR),
    "ranks-gaussian": (cases.skewed_and_wide, 80, 4, "accuracy", CLEAR),
    "metric-ridge": (cases.stripes_among_useless_columns, 400, 2, "accuracy", CLEAR),
    "metric-gaussian": (cases.correlated, 400, 2, "accuracy", CLEAR),
    "standard-forest": (cases.rules, 600, 1, "accuracy", CLEAR),
    "steps-linear": (cases.wavy_columns, 800, 2, "f1", CLEAR),
    "standard-linear": (cases.many_rare_categories, 600, 4, "accuracy", SLIGHT),
    "Gaussians for small classes": (cases.identities, 400, 1, "f1", CLEAR),
    "metric refits": (blobs(d=60, gap=4), 150, 4, "accuracy", CLEAR),
    "the metric's noise as a start": (cases.one_confusion_among_many, 1200, 2, "f1", CLEAR),
    "kernel offset": (cases.scattered_class, 200, 2, "accuracy", CLEAR),
    "strong first penalty": (cases.radius, 200, 4, "f1", CLEAR),
    "weak second penalty": (partial(cases.digits, rate=0), 150, 4, "accuracy", SLIGHT),
    "Gaussian shrinkage": (partial(cases.skewed_and_wide, d=100, spread=0.35), 80, 4, "f1", CLEAR),
    "Gaussian floor": (cases.two_views, 400, 2, "f1", CLEAR),
    "prior on the weights": (blobs(), 90, 4, "modesty", CLEAR),
    "early stop": (partial(cases.slips, blur=0.5, rate=0.1), 300, 4, "rate", SLIGHT),
    "late stop on falling noise": (
        blobs(c=2, gap=1.5, rate=0, shares=[0.7, 0.3]),
        1000,
        2,
        "unflagged",
        CLEAR,
    ),
    "shares before noise": (blobs(c=2, gap=2.5, shares=[0.85, 0.15]), 200, 4, "accuracy", SLIGHT),
    "pseudo-counts": (blobs(c=6, rate=0), 100, 4, "unflagged", CLEAR),
    "second account": (cases.to_the_next_class, 600, 2, "f1", CLEAR),
    "its margin": (blobs(d=4), 100, 4, "modesty", SLIGHT),
    "calibration": (blobs(c=6, d=15, gap=2.5), 150, 2, "modesty", CLEAR),
    "odds for the given label": (blobs(c=2, gap=1, rate=0), 600, 2, "unflagged", SLIGHT),
    "hidden share": (cases.slips, 600, 2, "f1", CLEAR),
    "least doubt": (blobs(c=20, d=20, gap=2.5, rate=0), 300, 2, "unflagged", CLEAR),
}


def measured(problem, n, seed):
    """Higher is better in each."""
    X, true, given = problem(np.random.default_rng(seed), n + 500)
    audit = nm.audit_labels(X[:n], given[:n], random_state=0)
    proba, flags = audit.model.predict_proba(X[n:]), audit.table["suspect"]
    accuracy = np.mean(audit.classes[proba.argmax(axis=1)] == true[n:])
    return {
        "accuracy": accuracy,
        "f1": f1_score((given != true)[:n], flags, zero_division=0),
        "modesty": accuracy - proba.max(axis=1).mean(),
        "unflagged": 1 - flags.mean(),
        "rate": -abs(audit.noise_rate - np.mean((given != true)[:n])),
    }


def with_and_without(part, measure):
    whole = measure()
    with WITHOUT[part]:
        return whole, measure()


@pytest.mark.parametrize("part", NEEDED)
@pytest.mark.slow
def test_it_goes_worse_without(part):
    problem, n, draws, measure, margin = NEEDED[part]

    def score():
        return np.mean([measured(problem, n, seed)[measure] for seed in range(draws)])

    whole, without = with_and_without(part, score)
    assert whole > without + margin


MANY_CLASSES = {"bent estimates": 1200, "landmarks for each class": 2400}


@pytest.mark.parametrize(("part", "n"), MANY_CLASSES.items())
def test_ridge_explains_the_labels_of_many_classes_worse_without(part, n):
    X, _, given = cases.blobs(np.random.default_rng(0), n, d=40, c=40, gap=5, rate=0.1)
    whole, without = with_and_without(part, lambda: ablations.ridge_log_likelihood(X, given))
    assert whole > without + 5


def test_cluster_centres_lie_nearer_to_the_rows_than_a_sample():
    X = cases.digits(np.random.default_rng(0), 1000)[0]
    distance = partial(ablations.distance_to_landmarks, X, 50)
    whole, without = with_and_without("cluster centres", distance)
    assert whole < 0.8 * without


# part: the rows, and the size of their groups
WITNESSES = {"least gain": (20, 1), "least share": (50_000, 1), "groups as witnesses": (400, 20)}


@pytest.mark.parametrize("part", WITNESSES)
def test_a_gain_that_chance_or_a_faint_signal_gives_is_not_enough(part):
    needed = partial(ablations.least_believed_gain, *WITNESSES[part])
    whole, without = with_and_without(part, needed)
    assert whole > 2 * without


def test_marks_that_are_all_a_little_doubtful_are_not_flagged():
    p_wrong = np.linspace(0, 0.15, 100)
    whole, without = with_and_without("lowest threshold", lambda: ablations.flagged(p_wrong))
    assert not whole.any() and without.any()


def test_every_part_has_a_case():
    others = {*MANY_CLASSES, *WITNESSES, "cluster centres", "lowest threshold"}
    assert set(WITHOUT) == {*NEEDED, *others}
