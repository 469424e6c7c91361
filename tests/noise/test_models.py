import numpy as np
import pytest
from reference.robust import numerical_gradient
from scipy.special import expit, softmax

from noisymetric.noise import flip_labels, transition
from noisymetric.noise.labels import (
    ScorePrior,
    fit_weights_and_rate,
    label_log_likelihood,
)
from noisymetric.noise.marks import WeightPrior, fit_mark_model, mark_log_likelihood
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition


def test_mark_likelihood_and_gradient():
    rng = np.random.default_rng(0)
    evidence, (same, different) = rng.normal(size=(2, 9)), rng.integers(3, size=(2, 9))

    def eq13(parameters):
        delta, (r01, r10) = expit(parameters[:2] @ evidence), parameters[2:]
        if_similar, if_not = (1 - r10) ** same * r10**different, r01**same * (1 - r01) ** different
        return np.log(delta * if_similar + (1 - delta) * if_not).sum()

    at = np.array([0.3, -1.2, 0.1, 0.35])
    value, gradient = mark_log_likelihood(at, evidence, same, different)
    assert value == pytest.approx(eq13(at))
    np.testing.assert_allclose(gradient, numerical_gradient(eq13, at), rtol=1e-6)


def test_mark_model_recovers_unequal_rates():
    rng = np.random.default_rng(0)
    evidence = np.stack([np.ones(20_000), rng.normal(size=20_000)])
    true = rng.random(20_000) < expit(np.array([-1, 5]) @ evidence)
    same = (true ^ (rng.random(20_000) < np.where(true, 0.3, 0.1))).astype(int)
    found, _ = fit_mark_model(evidence, same, 1 - same, [WeightPrior(0, 0.01)] * 2, np.full(4, 0.2))
    np.testing.assert_allclose(found[2:], [0.1, 0.3], atol=0.02)
    np.testing.assert_allclose(found[:2], [-1, 5], rtol=0.2)


def test_label_likelihood_and_gradient():
    rng = np.random.default_rng(0)
    scores, offset, likelihood = rng.normal(size=(2, 7, 3)), rng.normal(size=3), rng.random((7, 3))

    def slow(a):
        proba = softmax(a[0] * scores[0] + a[1] * scores[1] + offset, axis=1)
        return np.log((proba * likelihood).sum(axis=1)).sum()

    at = np.array([0.4, 1.5])
    value, gradient, _ = label_log_likelihood(at, scores.mT, offset[:, None], likelihood.T)
    assert value == pytest.approx(slow(at))
    np.testing.assert_allclose(gradient, numerical_gradient(slow, at), rtol=1e-6)


@pytest.mark.parametrize("rate", [0.0, 0.3])
def test_overlap_goes_into_the_temperature_and_not_the_rate(rate):
    rng = np.random.default_rng(0)
    scores = 4 * rng.normal(size=(1, 10_000, 4))
    true = (0.5 * scores[0] + rng.gumbel(size=(10_000, 4))).argmax(axis=1)
    given, prior = flip_labels(true, rate, random_state=0), ScorePrior(np.ones(1), np.eye(1))
    found, _ = fit_weights_and_rate(scores, np.zeros(4), given, prior, np.array([1, 0.2]))
    np.testing.assert_allclose(found, [0.5, rate], atol=0.04)


def test_compact_noise_equals_dense_noise(monkeypatch):
    rng = np.random.default_rng(0)
    proba, given = rng.dirichlet(np.ones(5), 40), rng.integers(5, size=40)
    posterior = Posterior.from_dense(proba, 5)
    counts = proba.T @ np.eye(5)[given]
    noise = Transition(0.7, posterior.counts(given, 5))
    expected = counts + 25 * np.where(np.eye(5), 0.3, 0.7 / 4)
    np.testing.assert_allclose(noise.matrix, expected / expected.sum(axis=1, keepdims=True), 1e-3)
    monkeypatch.setattr(transition, "DENSE_CLASSES", 0)
    np.testing.assert_allclose(noise.weigh(proba, given), proba * noise.matrix.T[given])


def test_posterior_keeps_the_likeliest_classes():
    posterior = Posterior.from_dense(np.array([[0.1, 0.6, 0.2, 0.1]]), 2)
    np.testing.assert_allclose(posterior.dense(4), [[0, 0.75, 0.25, 0]])
    assert posterior.of(np.array([2])) == pytest.approx(0.25)
    assert posterior.against(np.array([0])) == pytest.approx(1)
