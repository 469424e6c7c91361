"""Comparing models: what is recovered of planted accuracies, and how predictions are read."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import make_blobs

import noisymetric as nm
from noisymetric.engine.reviews import choosing, models
from noisymetric.noise import flip_labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, SEEN = make_blobs(1500, centers=[[0, 0], [7, 0], [0, 7]], random_state=0)
TRUE = flip_labels(SEEN, 0.15, random_state=1)
"""The features and the labels share these mistakes, so the audit cannot see them."""
GIVEN = flip_labels(SEEN, 0.1, random_state=2)
MODELS = {"echo": SEEN, "good": flip_labels(TRUE, 0.07, random_state=3)}
RIGHT = pd.Series({name: np.mean(predicted == TRUE) for name, predicted in MODELS.items()})


@pytest.fixture(scope="module")
def audit():
    return nm.audit_labels(X, GIVEN, random_state=0)


def answers(rows, **more):
    columns = {"item": rows, "reviewer": "ana", "label": TRUE[rows], "status": "final"}
    return pd.DataFrame(columns | more)


def after(audit, *tables):
    return replace(audit, findings=audit.judge.judge(pd.concat(tables))[1])


def drawn(audit, seed=0, n=200):
    return answers(audit.next_to_review(n, random_state=seed))


def chosen(audit, predictions=MODELS, n=200, **options):
    return answers(nm.rows_to_compare(audit, predictions, n, **options)["item"], drawn=False)


def holds(table, right=RIGHT):
    return (table["low"] <= right) & (right <= table["high"])


def test_without_reviews_only_the_agreement_is_claimed(audit):
    with pytest.warns(UserWarning, match="Without reviews"):
        table = nm.compare_models(audit, MODELS)
    assert list(table)[:3] == ["accuracy", "low", "high"] and list(table.index) == [*MODELS]
    assert np.allclose(table["accuracy"], [np.mean(one == GIVEN) for one in MODELS.values()])
    assert table[["low", "high", "verdict"]].values.tolist() == [[0, 1, "needs reviews"]] * 2
    assert table["gap_high"]["good"] == pytest.approx(np.mean(MODELS["good"] != SEEN))


def test_reviews_overturn_the_labels_and_the_audit(audit):
    table = nm.compare_models(audit.review(drawn(audit, n=400)), MODELS)
    assert table["agreement"].idxmax() == "echo" and list(table["verdict"]) == ["worse", "best"]
    assert np.allclose(table["accuracy"], RIGHT, atol=0.05)
    assert np.all(table["high"] - table["low"] < 0.11)


@pytest.mark.slow
@pytest.mark.parametrize("plan", ["drawn", "chosen"])
def test_the_intervals_hold(audit, plan, monkeypatch):
    held, gaps = [], []
    for seed in range(40, 80):  # not those that planted the mistakes
        monkeypatch.setattr(choosing, "QUEUE_SEED", seed)
        reviews = drawn(audit, seed) if plan == "drawn" else chosen(audit)
        held.append(holds(table := nm.compare_models(after(audit, reviews), MODELS)))
        gaps.append(table["gap_low"]["echo"] <= np.ptp(RIGHT) <= table["gap_high"]["echo"])
    assert np.mean(held) >= 0.8 and np.mean(gaps) >= 0.8


def test_chosen_rows_narrow_the_gap_even_if_some_are_skipped(audit):
    def width(reviews):
        echo = nm.compare_models(after(audit, reviews), MODELS).loc["echo"]
        return echo.gap_high - echo.gap_low

    listed = chosen(audit)
    assert width(listed[np.arange(200) % 10 > 0]) < 0.6 * width(drawn(audit))
    assert np.mean((MODELS["good"] != SEEN)[listed["item"]]) >= 0.75
    following = nm.rows_to_compare(after(audit, listed[:50]), MODELS, 150)
    assert list(following["item"]) == list(listed["item"][50:]) and not following["drawn"].any()


@pytest.mark.parametrize("picked_first", [True, False])
def test_rows_picked_for_a_models_mistakes_do_not_bias_it(audit, picked_first):
    picked = answers(np.flatnonzero(SEEN != TRUE)[:200], drawn=False)
    alone = nm.compare_models(after(audit, picked), MODELS)
    assert holds(alone).all() and np.all(alone["high"] - alone["low"] > 0.8)
    both = [picked, drawn(after(audit, picked))] if picked_first else [drawn(audit), picked]
    table = nm.compare_models(after(audit, *both), MODELS)
    assert np.allclose(table["accuracy"], RIGHT, atol=0.05)


def test_the_top_of_the_list_does_not_speak_for_the_rest(audit):
    top = answers(np.argsort(-audit.table["p_wrong"].to_numpy())[:200])
    with pytest.warns(UserWarning, match="Too few"):
        assert holds(nm.compare_models(after(audit, top), MODELS)).all()


@pytest.mark.parametrize("slips", [0, 0.05])
def test_a_good_model_shows_which_surprising_answers_are_slips(audit, slips):
    rows = audit.next_to_review(200, random_state=0)
    said = answers(rows, label=flip_labels(TRUE, slips, random_state=4)[rows], status="")
    table = nm.compare_models(after(audit, said), MODELS | {"true": TRUE})
    assert table["accuracy"]["true"] > 0.93
    assert np.allclose(table["accuracy"][:2], RIGHT, atol=0.06) and table["gap"].idxmax() == "echo"


def test_with_every_row_reviewed_the_accuracy_is_exact(audit):
    table = nm.compare_models(after(audit, answers(np.arange(len(X)))), MODELS)
    assert np.allclose(table[["accuracy", "low", "high"]].T, RIGHT)


def test_equal_models_are_too_close_to_call(audit):
    table = nm.compare_models(after(audit, drawn(audit)), {"a": SEEN, "b": SEEN, "c": 0 * SEEN})
    assert list(table["verdict"]) == ["too close to call"] * 2 + ["worse"]


def test_the_weights_are_drawn_from_their_posterior():
    rows, true = np.tile([3, 0, 1, 0, -1, -3], (12, 1)), np.repeat([0, 1], [9, 3])
    rng, (terms, start, _) = np.random.default_rng(0), models._design(rows[:1])
    prior = softmax(start.T + terms[0] @ rng.standard_normal((terms.shape[2], 100_000)), axis=0)
    likelihood = prior[true].prod(axis=0)
    slow = rng.choice(prior[1], 100_000, p=likelihood / likelihood.sum())
    weights = models._draw_weights(rows, np.eye(3)[true, :, None], rng)
    quick, levels = models._chances(terms, start, weights)[0, 1], [0.05, 0.5, 0.95]
    assert np.allclose(np.quantile(quick, levels), np.quantile(slow, levels), atol=0.04)


@pytest.mark.parametrize("share", [0.5, 0.9])
def test_the_draws_settle_where_the_audit_is_sure_and_wrong(share):
    rows, true = np.tile([0, 0, 0, 0, 1, -8], (1000, 1)), 2 * (np.arange(1000) < 1000 * share)
    rng = np.random.default_rng(0)
    weights = models._draw_weights(rows, np.eye(3)[true, :, None], rng)
    wrong = models._chances(*models._design(rows[:1])[:2], weights)[0, 2]
    assert wrong.mean() == pytest.approx(share, abs=0.01)
    assert wrong.std() == pytest.approx(np.sqrt(share * (1 - share) / 1000), rel=0.2)


def chances(rows, true):
    weights = models._draw_weights(rows, np.eye(3)[true, :, None], np.random.default_rng(0))
    return models._chances(*models._design(rows)[:2], weights)[np.arange(len(rows)), true]


def test_a_few_reviews_can_show_that_a_model_is_nearly_always_right(monkeypatch):
    rows, true = np.tile([0, 0, 1, -1, -1, -1], (10, 1)), np.ones(10, int)
    rows[:, 0] = np.arange(10) % choosing.STRATA
    assert chances(rows, true).mean() > 0.9
    monkeypatch.setattr(models, "OVERALL", 1)
    assert chances(rows, true).mean() < 0.9


def test_the_audit_counts_as_far_as_reviews_bear_it_out(monkeypatch):
    rows, true = np.tile([[0, 0, 1, 0, -4, -8], [0, 0, 1, -4, 0, -8]], (20, 1)), np.arange(40) % 2
    assert chances(rows, true).mean() > 0.9 and chances(rows, 1 - true).mean() > 0.9
    monkeypatch.setattr(models, "TRUST", 0)
    assert chances(rows, true).mean() < 0.6


def test_a_few_answers_at_the_start_of_a_queue_are_chance():
    place = np.arange(100)
    assert [choosing.reached(place < n) for n in (0, 9, 10, 100)] == [0, 0, 10, 100]
    assert choosing.reached((place > 1) & (place < 30) | (place == 90)) == 30


def test_gaps_and_splits_choose_the_rows(audit):
    split = np.array(["train", "dev", "test"])[np.arange(len(X)) % 3]
    parted = replace(audit, table=audit.table.assign(split=split))
    for asked, n in (None, 1000), ("test", 500), (["train", "dev"], 1000), ("*", 1500):
        assert nm.compare_models(parted, MODELS, split=asked)["rows"].max() == n
    reviews = chosen(parted, split="test")
    assert set(split[reviews["item"]]) == {"test"}
    gapped = {"echo": np.where(split == "test", SEEN, np.nan), "good": MODELS["good"]}
    with pytest.warns(UserWarning, match="Only some models predict 1,000"):
        table = nm.compare_models(after(audit, reviews), gapped)
    assert table.equals(nm.compare_models(after(parted, reviews), MODELS, split="test"))
    with pytest.raises(ValueError, match="no split 'tset', only 'train'"):
        nm.compare_models(parted, MODELS, split="tset")
    with pytest.raises(ValueError, match="no split to score on"):
        nm.compare_models(audit, MODELS, split="test")
    with pytest.raises(ValueError, match="outside the training split"):
        nm.compare_models(parted, {"a": np.where(split == "train", SEEN, None)})


def test_predictions_in_other_forms(audit):
    proba = np.eye(3)[SEEN]
    forms = [
        SEEN.astype(str),
        1.0 * SEEN,
        list(SEEN),
        SEEN[:, None],
        pd.Series(SEEN, dtype="Int64"),
    ]
    forms += [proba, pd.DataFrame(proba)[[2, 0, 1]], pd.Categorical(SEEN)]
    table = nm.compare_models(audit, dict(enumerate(forms)))
    assert np.allclose(table["agreement"], np.mean(SEEN == GIVEN))
    with pytest.warns(UserWarning, match="predicts '7'.*wrong in 500 rows"):
        table = nm.compare_models(after(audit, drawn(audit)), {"a": np.where(SEEN, SEEN, 7)})
    assert table["high"].item() <= 2 / 3


@pytest.mark.parametrize(
    ("predictions", "problem"),
    [
        (SEEN, "by its name"),
        ({}, "by its name"),
        ({"a": SEEN[1:]}, "each of the 1,500 rows"),
        ({"a": np.eye(4)[SEEN]}, "its 3 classes"),
        ({"a": pd.Series(SEEN)[::-1]}, "another order"),
        ({"a": SEEN / 3}, "not their probabilities"),
        ({"a": np.array(["x", "y", "z"])[SEEN]}, "as the labels do"),
        ({"a": [None] * len(X)}, "No row has"),
    ],
)
def test_bad_predictions_are_refused(audit, predictions, problem):
    with pytest.raises(ValueError, match=problem):
        nm.compare_models(audit, predictions)


def test_votes_and_pairs():
    rng = np.random.default_rng(0)
    votes = np.column_stack([flip_labels(TRUE, 0.3, random_state=rng) for _ in range(3)])
    pairs = rng.permutation(len(X))[:1200].reshape(-1, 2)
    same = TRUE[pairs[:, 0]] == TRUE[pairs[:, 1]]
    marks = np.where(SEEN[pairs[:, 0]] == SEEN[pairs[:, 1]], 1, -1)
    for audit, true, other in [
        (nm.audit_votes(None, pd.DataFrame(votes)), TRUE, SEEN),
        (nm.audit_pairs(X, pairs, same ^ (rng.random(600) < 0.1), random_state=0), same, marks),
    ]:
        both = {"true": true, "other": other}
        rows = nm.rows_to_compare(audit, both, 100)
        audit = audit.review(rows.assign(reviewer="ana", label=true[rows["item"]]))
        assert list(nm.compare_models(audit, both)["verdict"]) == ["best", "worse"]


def test_columns_in_another_order_get_a_warning(audit):
    with pytest.warns(UserWarning, match="read as '0', '1'.*another order"):
        nm.rows_to_compare(audit, {"a": np.eye(3)[SEEN][:, [1, 0, 2]]})
    with warnings.catch_warnings(action="error"):
        blind = np.random.default_rng(0).random((len(X), 3))
        nm.rows_to_compare(audit, {"a": np.eye(3)[SEEN], "blind": blind})


def test_strays_are_not_scored_unless_a_reviewer_gives_them_a_class():
    rng, stray = np.random.default_rng(0), np.arange(600) % 7 == 0
    true, junk = rng.integers(4, size=(2, 600))
    rows = rng.normal(size=(600, 6)) + 4 * np.eye(6)[true]
    rows[stray] = rng.normal(size=(stray.sum(), 6)) * [1, 1, 1, 1, 4, 4]
    audit = nm.audit_labels(rows, true, random_state=0)
    marked, both = audit.table["stray"].to_numpy(), {"a": true, "b": np.where(stray, junk, true)}
    with pytest.warns(UserWarning, match=f"scored on {marked.sum()} strays"):
        asked = nm.rows_to_compare(audit, both, 100)
    assert marked.sum() > 40 and not marked[asked["item"]].any()
    assert nm.compare_models(audit, both)["rows"].max() == np.sum(~marked)
    one = answers([marked.argmax()], drawn=False)
    assert nm.compare_models(after(audit, one), both)["rows"].max() == np.sum(~marked) + 1
