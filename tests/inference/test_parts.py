"""Each scorer and tuned constant of the classifier, on a problem that goes worse without it."""

from functools import partial

import numpy as np
import pytest
from reference import hard_cases as cases
from reference.ablations import WITHOUT
from sklearn.metrics import f1_score

import noisymetric as nm
from noisymetric.audit.flags import flag_suspects
from noisymetric.core.neighbors import nearest
from noisymetric.inference import verdicts
from noisymetric.inference.scorers import ridge
from noisymetric.inference.weighing import weigh_scorers
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.supervision.labels import Labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def blobs(**options):
    return partial(cases.blobs, **options)


NEEDED = {
    # part: problem, rows, measure, and the points that it must earn
    "standard-ridge": (cases.radius, 300, "f1", 3),
    "sphere-ridge": (cases.directions, 200, "accuracy", 5),
    "ranks-ridge": (cases.skewed_checkerboard, 300, "accuracy", 10),
    "ranks-gaussian": (cases.skewed_and_wide, 80, "accuracy", 2),
    "metric-ridge": (cases.stripes_among_useless_columns, 400, "accuracy", 2),
    "metric-gaussian": (cases.correlated, 400, "accuracy", 2),
    "standard-forest": (cases.rules, 600, "accuracy", 2),
    "steps-linear": (cases.wavy_columns, 800, "f1", 1),
    "standard-linear": (cases.many_rare_categories, 600, "accuracy", 0.5),
    "Gaussians for small classes": (cases.identities, 400, "f1", 15),
    "metric refits": (blobs(d=60, gap=4), 150, "accuracy", 2),
    "the metric's noise as a start": (cases.one_confusion_among_many, 1200, "f1", 3),
    "kernel offset": (cases.scattered_class, 200, "accuracy", 5),
    "strong first penalty": (cases.radius, 200, "f1", 3),
    "weak second penalty": (partial(cases.digits, rate=0), 150, "accuracy", 0.5),
    "Gaussian shrinkage": (cases.skewed_and_wide, 80, "accuracy", 1),
    "Gaussian floor": (cases.two_views, 400, "f1", 3),
    "prior on the weights": (blobs(), 90, "modesty", 4),
    "early stop": (cases.slips, 600, "f1", 1),
    "late stop on falling noise": (
        blobs(c=2, gap=1, rate=0, shares=[0.9, 0.1]),
        1000,
        "unflagged",
        1,
    ),
    "shares before noise": (blobs(c=2, gap=2.5, shares=[0.85, 0.15]), 200, "accuracy", 1),
    "pseudo-counts": (blobs(c=6, rate=0), 100, "unflagged", 2),
    "second account": (cases.to_the_next_class, 600, "f1", 5),
    "its margin": (blobs(d=4), 100, "modesty", 2),
    "calibration": (blobs(c=6, d=15, gap=2.5), 150, "modesty", 5),
    "odds for the given label": (blobs(gap=2, rate=0), 300, "narrowness", 3),
    "hidden share": (cases.slips, 600, "f1", 10),
    "least doubt": (blobs(c=20, d=20, gap=2.5, rate=0), 300, "unflagged", 3),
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
        "narrowness": -np.ptp(audit.noise_range),
    }


@pytest.mark.parametrize("part", NEEDED)
@pytest.mark.slow
def test_it_goes_worse_without(part):
    problem, n, measure, points = NEEDED[part]

    def score():
        return np.mean([measured(problem, n, seed)[measure] for seed in range(4 if n < 400 else 2)])

    whole = score()
    with WITHOUT[part]:
        assert 100 * (whole - score()) > points


@pytest.mark.parametrize(
    ("part", "n"), [("bent estimates", 1200), ("landmarks for each class", 2400)]
)
def test_ridge_explains_the_labels_of_many_classes_worse_without(part, n, monkeypatch):
    monkeypatch.setattr(ridge, "LANDMARKS", 40)
    X, _, given = cases.blobs(np.random.default_rng(0), n, d=40, c=40, gap=5, rate=0.1)
    labels = Labels.plain(np.arange(40), given)

    def explained():
        scorer = ridge.RidgeScorer(X - X.mean(axis=0), labels, np.arange(n) % 5)
        scores = scorer.train(Posterior.certain(given), cleaned=False).held_out
        return weigh_scorers({"": scores}, labels, Transition.uniform(0.2, 40)).log_likelihood

    whole = explained()
    with WITHOUT[part]:
        assert whole > explained() + 5


def test_cluster_centres_lie_nearer_to_the_rows_than_a_sample():
    X = cases.digits(np.random.default_rng(0), 1000)[0]

    def error():
        return nearest(ridge.cluster_centres(X, 50), 1, X)[0].mean()

    whole = error()
    with WITHOUT["cluster centres"]:
        assert whole < 0.7 * error()


@pytest.mark.parametrize(
    ("part", "n", "group_size", "gain"),
    [("least gain", 60, 1, 1), ("least share", 8000, 1, 20), ("groups as witnesses", 400, 20, 10)],
)
def test_a_gain_that_chance_or_a_faint_signal_gives_is_not_enough(part, n, group_size, gain):
    groups = np.arange(n) // group_size
    labels = Labels(np.arange(2), groups % 2, np.ones(n), groups)
    arguments = n * np.log(0.5) + gain, labels, labels.shares
    assert not verdicts.says_enough(*arguments)
    with WITHOUT[part]:
        assert verdicts.says_enough(*arguments)


def test_marks_that_are_all_a_little_doubtful_are_not_flagged():
    p_wrong = np.linspace(0, 0.25, 100)
    assert not flag_suspects(p_wrong).any()
    with WITHOUT["lowest threshold"]:
        assert flag_suspects(p_wrong).any()


def test_every_part_has_a_case():
    others = {
        "bent estimates",
        "landmarks for each class",
        "cluster centres",
        "lowest threshold",
        "least gain",
        "least share",
        "groups as witnesses",
    }
    assert set(WITHOUT) == {*NEEDED, *others}
