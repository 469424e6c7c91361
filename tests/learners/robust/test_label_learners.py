"""LatentKISSME, Robust NCA and the classifier, by what they recover from planted noise."""

from dataclasses import replace

import numpy as np
import pytest
from reference.robust import (
    identities,
    neighbor_probabilities,
    numerical_gradient,
    planted,
    thin_signal,
)
from sklearn.datasets import make_classification, make_moons
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

import noisymetric as nm
from noisymetric.core.rows import as_rows, prepare
from noisymetric.core.scatter import total_scatter
from noisymetric.engine.classes import selection
from noisymetric.evaluation import recall_at_k
from noisymetric.learners.robust import robust_nca_paper
from noisymetric.learners.robust.robust_nca import WEIGHT_PENALTY, Objective
from noisymetric.noise import flip_labels
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.predict.gaussians import MEAN_PRIOR, fit_gaussians
from noisymetric.predict.scorers import ridge as kernel_ridge

robust = pytest.mark.parametrize("cls", [nm.LatentKISSME, nm.RobustNCA, nm.RobustMetricClassifier])


@robust
def test_it_recovers_labels_and_an_asymmetric_matrix(cls):
    X, y = planted(900)
    T = np.array([[0.7, 0.3, 0.0], [0.0, 0.9, 0.1], [0.2, 0.0, 0.8]])
    given = flip_labels(y, matrix=T, random_state=0)
    model = cls(random_state=0).fit(X, np.array(["a", "b", "c"])[given])
    planted_matrix = np.eye(3)[y].T @ np.eye(3)[given] / 300
    np.testing.assert_allclose(model.noise_matrix_, planted_matrix, atol=0.03)
    np.testing.assert_allclose(model.noise_matrix_.sum(axis=1), 1)
    np.testing.assert_allclose(model.label_proba_.sum(axis=1), 1, atol=1e-6)
    assert model.noise_rate_ == pytest.approx(np.mean(given != y), abs=0.02)
    assert np.mean(model.label_proba_.argmax(axis=1) == y) > 0.98


@robust
def test_overlap_is_not_noise(cls):
    assert cls(random_state=0).fit(*planted(900, gap=1.8)).noise_rate_ < 0.04


@robust
def test_a_signal_between_correlated_columns_is_not_shrunk_away(cls):
    X, y = thin_signal()
    model = cls(random_state=0).fit(X, flip_labels(y, 0.1, random_state=0))
    assert np.mean(model.label_proba_.argmax(axis=1) == y) > 0.97


@pytest.mark.slow
@robust
def test_many_identities_need_no_dense_arrays(cls, monkeypatch, tmp_path):
    (X, y), (X_new, y_new) = identities(600), identities(100, seed=1)
    monkeypatch.setattr(Transition, "matrix", None)
    given = flip_labels(y, 0.25, random_state=0)
    model = cls(random_state=0).fit(X, given)
    model.save(tmp_path / "model.npz")
    assert model.posterior_.proba.shape[1] <= 64
    assert model.noise_rate_ == pytest.approx(0.25, abs=0.06)
    robust, plain, clean = (
        recall_at_k(m.transform(X_new), y_new)
        for m in (model, nm.KISSME().fit(X, given), nm.KISSME().fit(X, y))
    )
    assert robust > max(plain, 0.95 * clean)


@pytest.mark.parametrize("strip", [1, 3])
def test_gaussian_scores_leave_the_row_out_of_the_means(strip, monkeypatch):
    monkeypatch.setattr("noisymetric.core.linalg._STRIP", strip)
    X, y = planted(15, d=3)
    proba = np.random.default_rng(0).dirichlet(np.ones(3), 15) + 3 * np.eye(3)[y]
    posterior, Z = Posterior.from_dense(proba, 3), X - X.mean(axis=0)
    model = replace(fit_gaussians(as_rows(Z), Z.T @ Z / 15, posterior, 3), leverage=0.0)
    U, expected = Z @ model.whitener.T, np.empty((15, 3))
    for i, k in np.ndindex(15, 3):
        q = np.where(np.arange(15) == i, 0, posterior.proba[:, k])
        total = q.sum() + MEAN_PRIOR
        distance = np.sum((U[i] - q @ U / total) ** 2) - 3 * q.sum() / total**2
        expected[i, k] = (U[i] @ U[i] - distance) / 2
    np.testing.assert_allclose(model.held_out_scores(Z, posterior), expected, atol=1e-9)


def test_robust_nca_objective_and_gradient():
    rng = np.random.default_rng(0)
    X, given = planted(12, d=4, gap=1.0)
    Q, noise = rng.dirichlet(np.ones(3), 12), Transition.uniform(0.2, 3)
    start, x = 0.3 * rng.normal(size=(2, 4)), 0.2 * rng.normal(size=(3, 4))

    def slow(x):
        L = (start + x[1:] / np.sqrt(4**2 / 4)) * np.exp(x[0] / np.sqrt(WEIGHT_PENALTY))
        p_given = neighbor_probabilities(X @ L.T) @ Q @ noise.matrix
        return (np.sum(x**2) - np.log(p_given[np.arange(12), given]).sum()) / 12

    objective = Objective(
        as_rows(X), given, [np.arange(12)], start, Posterior.from_dense(Q, 3), noise
    )
    value, gradient = objective(x)
    assert value == pytest.approx(slow(x))
    np.testing.assert_allclose(gradient, numerical_gradient(slow, x), atol=1e-6)


def test_the_slides_objective_and_gradient():
    rng = np.random.default_rng(0)
    X, L = rng.normal(size=(10, 3)), rng.normal(size=(2, 3))
    votes, alpha = rng.dirichlet(np.ones(3), (2, 10))

    def slow(L):
        return -np.sum(alpha * np.log(neighbor_probabilities(X @ L.T) @ votes)) / 10

    value, gradient = robust_nca_paper.expected_loss(L, as_rows(X), [np.arange(10)], votes, alpha)
    assert value == pytest.approx(slow(L))
    np.testing.assert_allclose(gradient, numerical_gradient(slow, L), atol=1e-6)


def test_the_slides_solver_finds_the_separating_direction_and_doubts_the_wrong_labels():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 2)) + [5, 0] * y[:, None]
    given = flip_labels(y, 0.15, random_state=0)
    model = nm.RobustNCA(1, solver="paper").fit(X, given)
    assert abs(model.components_[0, 0]) > 2 * abs(model.components_[0, 1])
    assert roc_auc_score(given == y, model.label_proba_[np.arange(200), given]) > 0.85


@pytest.mark.parametrize("batch_size", [None, 300])
def test_robust_nca_wins_where_classes_have_several_modes(batch_size):
    X, y = make_classification(
        1500, 30, n_informative=5, n_redundant=0, n_classes=3, flip_y=0, class_sep=2, random_state=0
    )
    given = flip_labels(y[:900], 0.3, random_state=0)
    nca, latent = (
        recall_at_k(model.fit(X[:900], given).transform(X[900:]), y[900:])
        for model in (nm.RobustNCA(batch_size=batch_size, random_state=0), nm.LatentKISSME())
    )
    assert nca > latent + 0.02


@pytest.mark.parametrize("large", [False, True])
def test_classifier_on_curved_classes(large, monkeypatch):
    if large:
        monkeypatch.setattr(kernel_ridge, "LANDMARKS", 100)
        monkeypatch.setattr(selection, "REFIT_ROWS", 100)
        monkeypatch.setattr(selection, "EXACT_ROWS", 100)
        monkeypatch.setattr(kernel_ridge, "EXACT_ROWS", 100)
    X, y = make_moons(1600, noise=0.12, random_state=0)
    model = nm.RobustMetricClassifier(random_state=0)
    model.fit(X[:800], flip_labels(y[:800], 0.25, random_state=0))
    assert model.score(X[800:], y[800:]) > 0.96
    assert model.noise_rate_ == pytest.approx(0.25, abs=0.04)


def test_probabilities_are_those_of_the_true_class():
    X, y = planted(4000, gap=2.0)
    model = nm.RobustMetricClassifier(random_state=0)
    proba = model.fit(X[:1000], flip_labels(y[:1000], 0.3, random_state=0)).predict_proba(X[1000:])
    confidence, right = proba.max(axis=1), proba.argmax(axis=1) == y[1000:]
    for band in (confidence < 0.8, confidence >= 0.8):
        assert right[band].mean() == pytest.approx(confidence[band].mean(), abs=0.06)


@pytest.mark.parametrize("metric", [nm.RobustNCA(2), nm.KernelLFDA(2), nm.ReKISSME(2)])
def test_classifier_around_another_metric(metric, tmp_path):
    X, y = planted(150)
    model = nm.RobustMetricClassifier(metric, random_state=0).fit(
        X, flip_labels(y, 0.2, random_state=0)
    )
    model.save(tmp_path / "model.npz")
    loaded = nm.load(tmp_path / "model.npz")
    assert loaded.score(X, y) > 0.93
    assert np.mean(model.label_proba_.argmax(axis=1) == y) > 0.95
    np.testing.assert_array_equal(loaded.transform(X), model.metric_.transform(X))
    assert type(loaded.metric) is type(metric)


def test_a_metric_must_learn_from_what_its_model_does():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 4
    with pytest.raises(ValueError, match="metric must learn from classes"):
        nm.RobustMetricClassifier(nm.MLKR()).fit(X, y)
    for model in nm.RobustRegressor, nm.RobustTagger:
        with pytest.raises(ValueError, match="metric must learn from numbers"):
            model(nm.NCA()).fit(X, y)


@pytest.mark.parametrize("metric", [nm.SVMML(), StandardScaler(), "nca"])
def test_classifier_needs_an_embedding_learner(metric):
    with pytest.raises(ValueError, match="metric must be a noisymetric learner"):
        nm.RobustMetricClassifier(metric).fit(*planted(30))


def test_on_many_rows_the_usual_distance_gives_nearly_the_same_scores(monkeypatch):
    X, y = planted(3000, d=8)
    rows, posterior = prepare(X), Posterior.certain(flip_labels(y, 0.2, random_state=0))
    model, Z = fit_gaussians(rows, total_scatter(rows) / len(X), posterior, 3), rows.dense()
    quick = model.held_out_scores(Z, posterior)
    monkeypatch.setattr("noisymetric.predict.gaussians._TRIFLE", 0.0028)
    assert 0 < np.abs(model.held_out_scores(Z, posterior) - quick).max() < 0.03
