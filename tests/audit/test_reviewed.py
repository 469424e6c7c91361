"""Reviews, as a user of the library gives them."""

import pickle
import warnings

import internals
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import noisymetric as nm

RNG = np.random.default_rng(0)
TRUE = np.arange(900) % 3
X = RNG.normal(size=(900, 6)) + 4 * np.eye(6)[TRUE]
# A mistake that agrees with the features, which no audit can see by itself.
WRONG = (TRUE == 0) & (X[:, 1] > 0.2)
GIVEN = np.where(WRONG, 1, TRUE)


@pytest.fixture(scope="module")
def audit():
    return nm.audit_labels(X, GIVEN, random_state=0)


def only(rows, truth=TRUE):
    return np.where(np.isin(np.arange(len(truth)), rows), truth, np.nan)


def loop(audit, truth, rounds=3, size=30):
    rows = []
    for seed in range(rounds):
        more = audit.next_to_review(size, random_state=seed)
        assert len(more) == size and not set(more) & set(rows)
        rows += more.tolist()
        audit = audit.review(only(rows, truth))
    return audit, rows


def test_reviews_find_what_the_features_hide(audit):
    before, (after, rows) = audit.table.copy(), loop(audit, TRUE)
    assert f1_score(WRONG, after.table["suspect"]) > 0.9 > f1_score(WRONG, before["suspect"])
    low, high = after.noise_range
    assert low <= WRONG.mean() <= high < low + 0.15 and low <= after.noise_rate <= high
    assert after.model.score(X, TRUE) > audit.model.score(X, TRUE) + 0.02
    assert after.noise_matrix[0, 1] == pytest.approx(3 * WRONG.mean(), abs=0.08)
    checked = after.table.iloc[rows]
    assert after.table["reviewed"].sum() == 90 and checked["reviewed"].all()
    assert (checked["likeliest"] == TRUE[rows]).all() and (checked["confidence"] == 1).all()
    assert (checked["p_wrong"] == WRONG[rows]).all() and (checked["suspect"] == WRONG[rows]).all()
    pd.testing.assert_frame_equal(audit.table, before)
    pd.testing.assert_frame_equal(after.review([None] * 900).table, before)


def test_the_rival_account_earns_its_place(audit, monkeypatch):
    reviewed = only(audit.next_to_review(30, random_state=0))

    def score():
        table = nm.audit_labels(X, GIVEN, random_state=0, reviewed=reviewed).table
        return f1_score(WRONG, table["suspect"])

    with_rival = score()
    internals.replace(monkeypatch, classes_for_clusters=0)
    assert with_rival > score() + 0.02


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The reviews so far")
def test_without_the_prior_a_few_reviews_are_overfitted(monkeypatch):
    given = nm.noise.flip_labels(TRUE, 0.2, random_state=0)
    audit = nm.audit_labels(X - 2.5 * np.eye(6)[TRUE], given, random_state=0)

    def log_loss():
        draws = (audit.next_to_review(15, random_state=seed) for seed in range(3))
        p_wrong = np.array([audit.review(only(rows)).table["p_wrong"] for rows in draws])
        return -np.log(np.where(given != TRUE, p_wrong, 1 - p_wrong) + 1e-9).mean()

    with_prior = log_loss()
    internals.replace(monkeypatch, score_precision=0.01, label_precision=0.01, cell_precision=0.01)
    assert log_loss() > 1.5 * with_prior


def test_every_way_to_give_reviews_agrees(audit, tmp_path):
    reviewed = only(audit.next_to_review(60, random_state=0))
    after = pickle.loads(pickle.dumps(audit)).review(pd.Series(reviewed).astype("Int64"))
    at_once = nm.audit_labels(X, GIVEN, random_state=0, reviewed=reviewed)
    pd.testing.assert_frame_equal(after.table, at_once.table)
    nm.RobustMetricClassifier(random_state=0).fit(X, GIVEN, reviewed=reviewed).save(
        tmp_path / "m.npz"
    )
    model = nm.load(tmp_path / "m.npz")
    np.testing.assert_allclose(model.predict_proba(X), after.model.predict_proba(X), atol=1e-6)
    assert tuple(model.noise_range_) == after.noise_range


def test_the_range_narrows_to_the_truth(audit):
    order = audit.next_to_review(5000, random_state=0)
    ranges = [audit.review(only(order[:n])).noise_range for n in (20, 200, 900)]
    assert np.ptp(ranges[0]) > np.ptp(ranges[1]) > 0 and ranges[2] == (WRONG.mean(),) * 2
    assert not len(audit.review(TRUE).next_to_review())


def test_reviewing_only_the_top_is_pointed_out(audit):
    top = np.argsort(-audit.table["p_wrong"].to_numpy())[:60]
    with pytest.warns(UserWarning, match="only the top of the list"):
        after = audit.review(only(top))
    assert after.noise_range[1] >= audit.noise_range[1]
    with warnings.catch_warnings(action="error"):
        after.review(only([*top, *after.next_to_review(50, random_state=0)]))


def test_reviews_of_one_label_leave_the_others_alone(audit):
    truth = np.where((GIVEN == 2) & (np.arange(900) % 4 > 0), 0, TRUE)
    with pytest.warns(UserWarning, match="some of the labels"):
        after = audit.review(only(np.flatnonzero(GIVEN == 2)[:40], truth))
    before, now = (one.table["p_wrong"][GIVEN != 2] for one in (audit, after))
    np.testing.assert_allclose(now, before, atol=1e-4)
    assert after.table["p_wrong"][GIVEN == 2].mean() > 0.6


@pytest.mark.filterwarnings("ignore:The reviews add")
def test_rows_of_a_class_that_no_label_has_are_not_sent_to_another():
    after, _ = loop(nm.audit_labels(X, np.minimum(TRUE, 1), random_state=0), TRUE)
    assert np.mean(after.table["likeliest"][TRUE == 2] == 0) < 0.02
    assert after.table["p_wrong"][TRUE == 2].mean() > 0.4


def test_corrections_alone_do_not_condemn_the_other_labels(audit):
    hidden = np.flatnonzero(WRONG)[np.argsort(audit.table["p_wrong"].to_numpy()[WRONG])[:15]]
    with pytest.warns(UserWarning, match="mistakes alone"):
        after = audit.review(only(hidden))
    assert after.noise_rate == pytest.approx(audit.noise_rate + 15 / 900, abs=0.003)


@pytest.mark.filterwarnings("ignore:The reviews so far")
def test_new_classes_unlabelled_rows_and_copies():
    features = pd.DataFrame(np.vstack([X[:300], X[:300]]), index=np.arange(600) + 7).add_prefix("x")
    features.iloc[[4, 304, 5, 305]] += 30
    names = np.array(["b", "c", "d"], object)[np.tile(TRUE[:300], 2)]
    names[[1, 2]] = None
    reviewed = [None] * 600
    reviewed[0], reviewed[1], reviewed[4], reviewed[5] = "d", "c", "a new one", "a new one"
    with pytest.warns(UserWarning, match="add the class 'a new one'"):
        audit = nm.audit_labels(features, names, random_state=0, reviewed=reviewed)
    table = audit.table.reset_index(drop=True)
    assert audit.classes.tolist() == ["a new one", "b", "c", "d"] and audit.table.index[0] == 7
    assert table["suggested"][[0, 300, 1, 2, 4]].tolist() == ["d", "d", "c", "d", "a new one"]
    assert np.isnan(table["p_wrong"][1]) and not table["suspect"][1] and not table["reviewed"][300]
    assert audit.model.predict(features.iloc[[4]]) == "a new one"
    assert len(audit.model.metric_.transform(features)) == 600
    rest = audit.next_to_review(600)
    assert len(set(rest % 300)) == len(rest) and not {0, 300, 1, 2} & set(rest)


def test_without_telling_features_reviews_still_give_the_rate():
    with pytest.warns(UserWarning, match="say too little"):
        audit = nm.audit_labels(X[:, 3:], GIVEN, random_state=0)
    after, rows = loop(audit, TRUE, 2, 100)
    assert not after.reliable and after.noise_range[0] < WRONG.mean() < after.noise_range[1] < 0.25
    assert set(np.flatnonzero(after.table["suspect"])) == set(rows) & set(np.flatnonzero(WRONG))


def test_pairs():
    pairs = np.random.default_rng(1).integers(900, size=(1200, 2))
    pairs = np.vstack([pairs, pairs[:100, ::-1]])
    true = TRUE[pairs[:, 0]] == TRUE[pairs[:, 1]]
    wrong = np.random.default_rng(2).random(1300) < 0.2
    audit = nm.audit_pairs(X, pairs, true ^ wrong, random_state=0)
    after, rows = loop(audit, true, 2, 60)
    assert after.noise_range[0] <= wrong.mean() <= after.noise_range[1]
    assert np.ptp(after.noise_range) < np.ptp(audit.noise_range)
    assert (after.table["likeliest"][rows] == true[rows]).all()
    assert (after.table["likeliest"][:100].to_numpy() == after.table["likeliest"][1200:]).all()
    assert np.mean((after.model.predict_pair_proba(X, pairs) > 0.5) == true) > 0.9
    assert after.model.noise_rate_ == pytest.approx(after.noise_rate)
    again = nm.audit_pairs(X, pairs, true ^ wrong, random_state=0, reviewed=only(rows, true))
    pd.testing.assert_frame_equal(again.table, after.table)
    with pytest.raises(ValueError, match="mark of pair 3 is 'yes'"):
        audit.review([None] * 3 + ["yes"] + [None] * 1296)


@pytest.mark.parametrize(
    ("reviewed", "message"),
    [
        ([1, 2], "one entry for each of the 900 rows"),
        (pd.Series(TRUE)[::-1], "another order"),
        ({3: 1}, "one entry for each"),
        (["1"] + [None] * 899, "reviewed holds text"),
        ([0.5] + [None] * 899, "must hold classes"),
        (np.arange(900) < 5, "not a mask"),
    ],
)
def test_bad_reviews(audit, reviewed, message):
    with pytest.raises(ValueError, match=message):
        audit.review(reviewed)
