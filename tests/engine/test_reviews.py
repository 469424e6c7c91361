"""The steps by which reviews correct an audit, each against a slow and obvious version."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given as for_all
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax

from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.reviews import choosing, clusters, correction, rejudging
from noisymetric.engine.reviews import evidence as evidence_module
from noisymetric.engine.reviews.evidence import choose_candidates, gather_evidence
from noisymetric.noise.labels import ScorePrior
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.reviews import Reviews


def made_up(n, c, seed=0):
    rng = np.random.default_rng(seed)
    given, proba = rng.integers(c, size=n), rng.dirichlet(np.ones(c), n)
    proba[np.arange(n), given] += 2
    chosen = choose_candidates(given, Posterior.from_dense(proba, c))
    return gather_evidence(np.arange(n), given, chosen, rng.random(chosen.proba.shape))


def rejudged(evidence, reviews):
    given = evidence.candidates[:, 0]
    first = ClassFindings(reviews.classes, given, Posterior.certain(given), (0, 1))
    return rejudging.rejudge(first, evidence, reviews)


def test_the_gradient_and_the_information_are_the_likelihoods_derivatives():
    evidence, rng = made_up(30, 3), np.random.default_rng(1)
    A = correction.design(evidence, np.arange(30))
    parameters, possible = (
        rng.normal(size=A.shape[1]) / 2,
        np.eye(3, dtype=bool)[rng.integers(3, size=30)],
    )

    def part(which):
        return lambda p: correction.review_log_likelihood(p, A, possible)[which]

    curvature = -approx_fprime(parameters, part(1))
    np.testing.assert_allclose(correction.information(parameters, A, 3), curvature, atol=1e-4)
    possible[:5] = [False, True, True]
    np.testing.assert_allclose(part(1)(parameters), approx_fprime(parameters, part(0)), atol=1e-4)
    slow = softmax((A @ parameters).reshape(30, 3), axis=1)
    assert part(0)(parameters) == pytest.approx(np.log((slow * possible).sum(axis=1)).sum())
    fitted = correction.Correction(parameters, A, possible, None)
    np.testing.assert_allclose(fitted.proba(evidence), slow, atol=1e-5)


def test_draws_follow_a_posterior_that_is_far_from_gaussian(monkeypatch):
    A, possible = (
        scipy.sparse.csr_array(np.tile([[12.0], [0]], (20, 1))),
        np.tile([True, False], (20, 1)),
    )
    fitted = correction.Correction(np.ones(1), A, possible, ScorePrior(np.ones(1), np.eye(1)))
    grid = np.linspace(-4, 6, 5001)
    density = expit(12 * grid) ** 20 * np.exp(-((grid - 1) ** 2) / 2)
    exact = np.interp([0.05, 0.5, 0.95], np.cumsum(density) / density.sum(), grid)

    def error():
        draws = fitted.draws(4000, np.random.default_rng(0))
        return np.abs(np.quantile(draws, [0.05, 0.5, 0.95]) - exact).max()

    assert error() < 0.08
    monkeypatch.setattr(correction, "METROPOLIS_STEPS", 0)
    assert error() > 0.5


def test_fitting_clusters_is_gaussian_em(monkeypatch):
    monkeypatch.setattr(clusters, "ROUNDS", 2)
    rng = np.random.default_rng(0)
    given = rng.integers(3, size=200)
    Z = rng.normal(size=(200, 5)) + np.eye(5)[given]
    Z, proba = Z - Z.mean(axis=0), np.eye(3)[given] * 0.7 + 0.1
    fast = clusters.fit_clusters(Z, given, Posterior.from_dense(proba, 3), 3)
    total = Z.T @ Z / 200
    for _ in range(2):
        sizes = proba.sum(axis=0) + 1
        means, shares = proba.T @ Z / sizes[:, None], sizes / sizes.sum()
        within = 0.7 * (total - means.T * shares @ means) + 0.3 * np.trace(total) / 5 * np.eye(5)
        weights = np.linalg.solve(within, means.T)
        bias = np.log(shares) - np.diag(means @ weights) / 2
        noise = (np.eye(3)[given].T @ proba + 1 / 3) / sizes
        proba = softmax(Z @ weights + bias + np.log(noise[given]), axis=1)
    np.testing.assert_allclose(np.vstack(fast), np.vstack([weights, bias]), atol=1e-4)


def test_cells_of_the_noise_matrix():
    rng = np.random.default_rng(0)
    labels = Labels.plain(np.arange(5), rng.integers(5, size=60))
    noise = Transition.uniform(0.2, 5).refit(labels, Posterior.from_dense(rng.random((60, 5)), 5))
    true = rng.integers(5, size=(60, 3))
    np.testing.assert_allclose(
        noise.at(true, labels.codes), noise.matrix[true, labels.codes[:, None]]
    )


def test_many_classes_get_a_bounded_model_and_a_truth_outside_it_still_teaches():
    evidence = made_up(2000, 60)
    assert evidence.cells.max() == evidence_module.MOST_CELLS
    truth = np.full(2000, -1)
    truth[:100] = [min(set(range(60)) - set(row)) for row in evidence.candidates[:100]]
    truth[0] = evidence.candidates[0, 0]
    result = rejudged(evidence, Reviews(np.arange(60), np.arange(60), truth))
    assert result.posterior.likeliest()[:100].tolist() == truth[:100].tolist()
    assert result.p_wrong[100:].mean() > 0.9


@pytest.mark.slow
def test_the_interval_holds_nine_times_in_ten_where_the_model_is_true():
    evidence, rng, held = made_up(600, 3), np.random.default_rng(0), []
    A = correction.design(evidence, np.arange(600))
    prior = correction.correction_prior(3, A.shape[1])
    for parameters in rng.multivariate_normal(prior.mean, np.linalg.inv(prior.precision), 100):
        place = ((A @ parameters).reshape(600, 3) + rng.gumbel(size=(600, 3))).argmax(axis=1)
        truth = np.where(rng.random(600) < 0.1, evidence.candidates[np.arange(600), place], -1)
        reviews = Reviews(np.arange(3), np.arange(3), truth)
        low, high = rejudged(evidence, reviews).noise_range
        held.append(low <= np.mean(place > 0) <= high)
    assert 0.83 <= np.mean(held) <= 0.97


@for_all(st.lists(st.floats(0, 1), max_size=60), st.integers(0, 80))
def test_choosing_never_repeats_and_takes_all_that_it_can(p_wrong, count):
    chosen = choosing.choose(np.array(p_wrong), count, np.random.default_rng(0))
    assert len(set(chosen)) == len(chosen) == min(count, len(p_wrong))


@pytest.mark.parametrize("seed", range(5))
def test_every_start_of_a_draw_is_a_fair_sample(seed):
    p_wrong = np.where(np.arange(10_000) % 10 == 0, 0.99, 0.0)
    chosen = choosing.choose(p_wrong, 100, np.random.default_rng(seed))
    assert np.abs(np.cumsum(p_wrong[chosen] > 0) - np.arange(1, 101) * 10 / 19).max() < 2.5
    assert choosing.covers_the_list(p_wrong, np.isin(np.arange(10_000), chosen[:10]))
