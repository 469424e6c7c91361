"""The constants that only save time: each does less work, and is as accurate."""

import numpy as np
import pytest
from reference import hard_cases as cases

import noisymetric as nm
from noisymetric.core.neighbors import nearest
from noisymetric.learners.robust import classifier_fit
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.latent_classes import TOL
from noisymetric.predict.scorers import forest, landmarks, ridge
from noisymetric.supervision.labels import Labels

NEW = 2000


def trained(scorer, problem, n):
    """The fitted scorer, and its accuracy on new rows."""
    X, true, given = problem(np.random.default_rng(0), n + NEW)
    labels = Labels.plain(np.unique(given), given[:n])
    found = scorer(X[:n], labels, np.arange(n) % 5)
    fitted = found.train(Posterior.certain(labels.codes), cleaned=False).fitted
    return fitted, np.mean(fitted(X[n:]).argmax(axis=1) == true[n:])


def test_the_metric_of_many_rows_takes_fewer_rounds(monkeypatch):
    n = ridge.EXACT_ROWS + 100
    X, true, given = cases.blobs(np.random.default_rng(0), n + NEW, c=6, gap=2.5, rate=0.4)
    rough = nm.RobustMetricClassifier(random_state=0).fit(X[:n], given[:n])
    monkeypatch.setattr(classifier_fit, "ROUGH_TOL", TOL)
    fine = nm.RobustMetricClassifier(random_state=0).fit(X[:n], given[:n])
    assert rough.metric_.n_iter_ < fine.metric_.n_iter_
    assert rough.score(X[n:], true[n:]) > fine.score(X[n:], true[n:]) - 0.01


def test_a_forest_of_many_rows_has_fewer_trees(monkeypatch):
    few, accuracy = trained(forest.ForestScorer, cases.rules, 10_000)
    monkeypatch.setattr(forest, "FOREST_ROWS", 10**9)
    many, best = trained(forest.ForestScorer, cases.rules, 10_000)
    assert len(few.roots) <= len(many.roots) / 2 and accuracy > best - 0.01


def test_wide_rows_are_clustered_on_few_axes(monkeypatch):
    rng, widths, clusters_of = np.random.default_rng(0), [], landmarks.clusters_of
    X = rng.normal(size=(1500, 400)) / np.sqrt(np.arange(1, 401))

    def counting(rows, count):
        widths.append(rows.shape[1])
        return clusters_of(rows, count)

    def distance():
        return nearest(landmarks.choose_landmarks(X, 100), 1, X)[0].mean()

    monkeypatch.setattr(landmarks, "clusters_of", counting)
    sketched = distance()
    monkeypatch.setattr(landmarks, "SKETCH", X.shape[1])
    assert sketched == pytest.approx(distance(), rel=0.01) and widths[0] < widths[1] / 2


def test_linear_classes_need_fewer_landmarks():
    def problem(rng, n):
        return cases.blobs(rng, n, d=100)

    few, accuracy = trained(ridge.SmallRidgeScorer, problem, ridge.EXACT_ROWS + 100)
    many, best = trained(ridge.RidgeScorer, problem, ridge.EXACT_ROWS + 100)
    assert len(few.landmarks) < 0.8 * len(many.landmarks) and accuracy > best - 0.01
