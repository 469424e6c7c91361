"""The steps by which reviews correct an audit, each against a slow and obvious version."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.preprocessing import normalize

from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.reviews import choosing, clusters, correction, interval, nearby, rejudging
from noisymetric.engine.reviews import evidence as evidence_module
from noisymetric.engine.reviews.answers import Answers
from noisymetric.engine.reviews.evidence import choose_candidates, gather_evidence
from noisymetric.engine.reviews.weighing import Weighing
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.reviews import check_reviewed_labels


def made_up(n, c, seed=0):
    rng = np.random.default_rng(seed)
    given, proba = rng.integers(c, size=n), rng.dirichlet(np.ones(c), n)
    proba[np.arange(n), given] += 2
    chosen = choose_candidates(given, Posterior.from_dense(proba, c))
    return gather_evidence(np.arange(n), given, chosen, rng.random(chosen.proba.shape))


def judge_of(p_wrong):
    item = np.arange(len(p_wrong))
    return SimpleNamespace(item=item, first_doubt=p_wrong, strata=choosing.strata_of(p_wrong, item))


def doubt(evidence):
    return 1 - softmax(evidence.scores[:, :, 0], axis=1)[:, 0]


def rejudged(evidence, c, reviewed):
    given = evidence.candidates[:, 0]
    reviews = check_reviewed_labels(reviewed, np.arange(c), len(given))
    first = ClassFindings(reviews.classes, given, Posterior.certain(given), (0, 1))
    return rejudging.rejudge(first, Weighing(evidence, reviews), judge_of(doubt(evidence)).strata)


@pytest.mark.parametrize("c", [3, 9])
def test_the_likelihood_is_a_sum_over_classes_and_the_gradients_are_its_derivatives(c):
    evidence, rng = made_up(12, c), np.random.default_rng(1)
    table = pd.DataFrame({"item": np.arange(30) % 12, "label": rng.integers(c, size=30)})
    table = table.assign(reviewer=rng.integers(3, size=30), status=["final"] * 3 + [""] * 27)
    answers = Answers.of(evidence, check_reviewed_labels(table, np.arange(c), 12))
    A, heard = correction.design(evidence, answers.items), np.arange(12) != 5
    parameters = rng.normal(size=A.shape[1] + 13) / 2
    for function in (
        lambda p: correction.log_likelihood(p, A, answers, heard),
        lambda p: correction.log_prior(p, np.arange(1.0, A.shape[1] + 1), answers),
    ):
        slope = approx_fprime(parameters, lambda p, f=function: f(p)[0])
        np.testing.assert_allclose(function(parameters)[1], slope, atol=1e-3)

    fit, slow = correction.Correction.unpacked(parameters, A.shape[1]), 0.0
    for i in np.flatnonzero(heard):
        proba, own = fit.proba(evidence)[i], evidence.candidates[i]
        prior, named = np.zeros(c), list(table["label"][table["item"] == i])
        prior[named] = fit.outside * (1 - proba[0]) / max(c - 6, 1)
        prior[own] = proba * np.where(np.arange(len(own)), 1 - fit.outside, 1)
        favoured = own[evidence.scores[i, :, 2].argmax()]
        for one in table[table["item"] == i].itertuples():
            w, right = fit.ways[one.reviewer], np.arange(c) == one.label
            guess = w[1] / c + w[2] * (one.label == own[0]) + w[3] * (one.label == favoured)
            prior *= right if one.status else w[0] * right + guess
        slow += np.log(prior.sum())
    assert correction.log_likelihood(parameters, A, answers, heard)[0] == pytest.approx(slow, 1e-5)


def test_nearby_surprises_are_kernel_ridge_that_leaves_each_item_out():
    rng = np.random.default_rng(0)
    X, items, surprises = rng.normal(size=(30, 4)), np.arange(0, 30, 3), rng.normal(size=(10, 3))
    places = nearby.Places(X, lambda rows: rows, np.arange(30), np.zeros(4))
    fast = nearby.nearby_surprises(places, np.tile([2, 0], (30, 1)), items, surprises)
    K, slow = np.exp(3 * (normalize(X) @ normalize(X).T - 1)), []
    for row in range(30):
        at = items[items != row]
        weights = np.linalg.solve(K[np.ix_(at, at)] + np.eye(len(at)), surprises[items != row])
        slow.append((K[row, at] @ weights)[[2, 0]])
    np.testing.assert_allclose(fast, 0.6 * np.array(slow) / np.std(slow), atol=1e-6)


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
    truth = np.full(2000, np.nan)
    truth[:100] = [min(set(range(60)) - set(row)) for row in evidence.candidates[:100]]
    truth[0] = evidence.candidates[0, 0]
    result = rejudged(evidence, 60, truth)
    assert result.posterior.likeliest()[:100].tolist() == truth[:100].tolist()
    assert result.p_wrong[100:].mean() > 0.9


def share_held(rate, runs, slips=0.0, count=150):
    """Of the intervals, where the audit's doubt says nothing of which labels are wrong."""
    evidence, rng, held = made_up(1500, 4), np.random.default_rng(0), []
    wrong, judge = rng.random(1500) < rate, judge_of(doubt(evidence))
    true = evidence.candidates[np.arange(1500), 1 * wrong]
    for _ in range(runs):
        rows = choosing.draw(judge, np.zeros(1500, bool), count, rng)
        said = (true[rows] + (rng.random(count) < slips) * rng.integers(1, 4, count)) % 4
        table = pd.DataFrame({"item": rows, "reviewer": "ana", "label": said})
        found = rejudged(evidence, 4, table.assign(status="" if slips else "final"))
        held.append(found.noise_range[0] <= wrong.mean() <= found.noise_range[1] < 1)
    return np.mean(held)


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "slips"), [(0.3, 0), (0.02, 0), (0.2, 0.05)])
def test_the_interval_holds_however_wrong_the_audit_is(rate, slips):
    assert share_held(rate, 30, slips) >= 0.8


@pytest.mark.parametrize(("name", "value", "rate"), [("FAINT", 0.2, 0), ("PRIOR", 0.001, 0.025)])
def test_each_end_of_the_interval_needs_its_own_prior(monkeypatch, name, value, rate):
    held = share_held(rate, 10, count=50)
    monkeypatch.setattr(interval, name, value)
    assert share_held(rate, 10, count=50) < 0.85 < held


@for_all(st.lists(st.floats(0, 1), min_size=1, max_size=60), st.integers(0, 80))
def test_drawing_never_repeats_and_takes_all_that_it_can(p_wrong, count):
    closed = np.arange(len(p_wrong)) % 5 == 4
    chosen = choosing.draw(judge_of(np.array(p_wrong)), closed, count, np.random.default_rng(0))
    assert len(set(chosen)) == len(chosen) == min(count, np.sum(~closed))
    assert not closed[chosen].any()


def test_every_start_of_a_draw_is_a_fair_sample():
    judge = judge_of(np.where(np.arange(11_000) % 11 == 0, 0.99, 0.0))
    assert np.bincount(judge.strata).tolist() == [2000] * 5 + [200] * 5
    chosen = choosing.draw(judge, np.zeros(11_000, bool), 100, np.random.default_rng(0))
    assert (np.sort(judge.strata[chosen].reshape(10, 10)) == np.arange(10)).all()
