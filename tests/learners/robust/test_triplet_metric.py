import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.triplets import flipped, nearer_first, planted_triplets
from scipy.optimize import approx_fprime
from scipy.special import expit

import noisymetric as nm
from noisymetric.core import blocks
from noisymetric.engine.crowds.yes_or_no import noisy_log_likelihood
from noisymetric.learners.robust.triplet_metric import Questions
from noisymetric.supervision.triplets import draw_triplets, merge_triplets

X, TRUE = planted_triplets()
WRONG = np.random.default_rng(1).random(len(TRUE)) < 0.2
GIVEN = flipped(TRUE, WRONG)


def test_the_likelihood_is_that_of_a_flipped_answer():
    z, rate = np.linspace(-4, 4, 9), 0.2
    slow = np.log((1 - rate) * expit(z) + rate * expit(-z)) - np.log(rate)
    assert noisy_log_likelihood(z, np.full(9, np.log(4)))[0] == pytest.approx(slow.sum())


@pytest.mark.parametrize("outside", [0, 3])
def test_scores_and_gradient(outside, monkeypatch):
    monkeypatch.setattr(blocks, "CPU_BLOCK", 1)
    monkeypatch.setattr(blocks, "MIN_BLOCK_ROWS", 16)
    rng, some, k = np.random.default_rng(0), TRUE[:40], 8 - outside
    questions = Questions(X[:, :k], X[:, k:] if outside else None, some)
    x, odds, weights = rng.normal(0, 0.3, 1 + k * k), rng.normal(size=40), rng.random(40)
    L = x[0] * np.eye(8) + np.pad(x[1:].reshape(k, k), (0, outside))
    near, far = (np.sum(((X[some[:, 0]] - X[some[:, j]]) @ L) ** 2, axis=1) for j in (1, 2))
    np.testing.assert_allclose(questions.scores(x), far - near, atol=1e-9)
    numeric = approx_fprime(x, lambda x: questions.log_likelihood(x, odds, weights)[0], 1e-7)
    np.testing.assert_allclose(questions.log_likelihood(x, odds, weights)[1], numeric, atol=1e-3)


def test_it_recovers_the_distance_and_the_flips():
    audit, (X_new, unseen) = nm.audit_triplets(X, GIVEN, random_state=0), planted_triplets(seed=2)
    assert nearer_first(X_new, unseen).mean() < 0.7
    assert nearer_first(audit.model.transform(X_new), unseen).mean() > 0.93
    assert audit.noise_range[0] - 0.03 < WRONG.mean() < audit.noise_range[1]
    assert np.mean(audit.table["likeliest"] == ~WRONG) > 0.92
    alone = nm.TripletMetric(random_state=0).fit_triplets(X, GIVEN)
    np.testing.assert_allclose(alone.triplet_proba_, 1 - audit.table["p_wrong"], atol=1e-6)


@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_factor_common_to_all_columns_does_not_hide_the_distance(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(500, 20)) + 5 * rng.normal(size=(500, 1))
    asked = np.array([rng.choice(500, 3, replace=False) for _ in range(7000)])
    true = flipped(asked, ~nearer_first(X[:, :3] - X[:, 3:6], asked))
    given = flipped(true[:5000], rng.random(5000) < 0.1)
    model = nm.TripletMetric(random_state=0).fit_triplets(X, given)
    assert nearer_first(model.transform(X), true[5000:]).mean() > 0.85


def test_random_triplets_accuse_none_though_a_few_are_asked_twice():
    noise = flipped(TRUE, np.random.default_rng(1).random(len(TRUE)) < 0.5)
    with pytest.warns(UserWarning, match="say too little"):
        audit = nm.audit_triplets(X, noise, random_state=0)
    assert not audit.reliable
    assert not audit.table["suspect"].any()


@pytest.mark.filterwarnings("ignore:An annotator repeats")
def test_each_annotator_has_a_rate_and_a_review_is_final():
    who = np.arange(len(TRUE)) % 3
    wrong = np.random.default_rng(1).random(len(TRUE)) < np.array([0.02, 0.2, 0.5])[who]
    audit = nm.audit_triplets(X, flipped(TRUE, wrong), annotators=who, random_state=0)
    people = audit.annotators.sort_index()
    np.testing.assert_allclose(people["accuracy"], [0.98, 0.8, 0.5], atol=0.05)
    rows = audit.next_to_review(40)
    reviewed = audit.review(np.where(np.isin(range(len(wrong)), rows), ~wrong, None))
    assert reviewed.table["p_wrong"][rows].tolist() == wrong[rows].tolist()


@pytest.mark.parametrize(
    ("triplets", "message"),
    [
        ([[0, 1, 2], [4, 5, 4]], r"Triplet 1 .* twice: \[4, 5, 4\]"),
        ([[0, 1, 150]], "150"),
        ([[0, 1]], r"shape \(m, 3\)"),
        (np.empty((0, 3), int), r"shape \(m, 3\)"),
    ],
)
@pytest.mark.parametrize("model", [nm.TripletMetric, nm.EmbeddingAdapter])
def test_bad_triplets_are_named(model, triplets, message):
    with pytest.raises(ValueError, match=message):
        model().fit_triplets(X, triplets)


def test_the_order_of_the_rows_tells_nothing():
    rows = np.random.default_rng(0).normal(size=(200, 3)) + 6 * (np.arange(200) >= 100)[:, None]
    true = np.array([(i, (i + step) % 100, i + 100) for step in (1, 2, 3) for i in range(100)])
    wrong = np.arange(300) % 10 == 0
    audit = nm.audit_triplets(rows, flipped(true, wrong), random_state=0)
    assert audit.table["suspect"].tolist() == wrong.tolist()


def test_one_triplet_gives_a_finite_distance():
    assert np.isfinite(nm.TripletMetric().fit_triplets(X, TRUE[:1]).transform(X)).all()


@given(st.integers(0, 10_000))
def test_merging_and_drawing_keep_the_meaning(seed):
    rng = np.random.default_rng(seed)
    codes = np.r_[0, 0, 1, 2, rng.integers(3, size=5)]
    drawn = draw_triplets(codes, 5, rng)
    anchor, near, far = codes[drawn.T]
    assert ((anchor == near) & (anchor != far) & (drawn[:, 0] != drawn[:, 1])).all()
    triplets = flipped(drawn, rng.random(len(drawn)) < 0.5)
    questions, place, says = merge_triplets(triplets, 9)
    np.testing.assert_array_equal(flipped(questions[place], says == 0), triplets)
    assert len(np.unique(questions, axis=0)) == len(questions)


@given(st.integers(0, 10_000))
def test_grades_become_triplets_of_a_better_and_a_worse_item(seed):
    grades = np.random.default_rng(seed).integers(3, size=(3, 25))
    query, item = np.indices(grades.shape).reshape(2, -1)
    found = nm.triplets_from_grades(100 + query, item, grades.ravel())
    asked = found[:, 0] - 100
    assert (grades[asked, found[:, 1]] > grades[asked, found[:, 2]]).all()
    worse = np.sum(grades[:, :, None] > grades[:, None], axis=2)
    assert len(np.unique(found, axis=0)) == len(found) == np.minimum(worse, 10).sum()


def test_grades_that_compare_nothing_are_refused():
    with pytest.raises(ValueError, match="two different grades"):
        nm.triplets_from_grades([0, 0], [1, 2], [1, 1])
    with pytest.raises(ValueError, match="Row 1"):
        nm.triplets_from_grades([0, 0], [1, 2], [1, None])
