"""Inputs on which an audit could be confidently wrong."""

import numpy as np
import pytest
from reference.robust import planted
from sklearn.datasets import load_wine
from sklearn.metrics import f1_score

import noisymetric as nm
from noisymetric.noise import flip_labels, flip_marks, sample_pairs

pytestmark = pytest.mark.slow


def noisy_wine():
    X, true = load_wine(return_X_y=True)
    given = true.copy()
    given[::9] = (given[::9] + 1) % 3
    return X, true, given


def audit(X, y, **options):
    return nm.audit_labels(X, y, random_state=0, **options)


def test_every_row_twice_gives_the_verdicts_of_one_copy():
    X, true, given = noisy_wine()
    once, doubled = audit(X, given), audit(np.vstack([X, X]), np.tile(given, 2))
    assert once.table["suspect"][given != true].all() and once.copies.empty
    np.testing.assert_allclose(doubled.table["p_wrong"], np.tile(once.table["p_wrong"], 2))
    assert doubled.noise_range == pytest.approx(once.noise_range)
    assert doubled.copies["copy_of"].tolist() == [*range(178)] * 2
    assert not doubled.copies["conflict"].any()


@pytest.mark.parametrize(("jitter", "share", "times"), [(0.05, 1, 1), (0, 0.3, 1), (0.03, 0.3, 6)])
def test_near_and_partial_copies_do_not_vouch(jitter, share, times):
    X, true, given = noisy_wine()
    rng = np.random.default_rng(0)
    rows = np.r_[np.arange(178), np.repeat(rng.permutation(178)[: int(share * 178)], times)]
    X = X[rows] + jitter * X.std(axis=0) * rng.normal(size=(len(rows), 13))
    assert f1_score((given != true)[rows], audit(X, given[rows]).table["suspect"]) > 0.9


def test_copies_with_conflicting_labels_are_named_and_judged_apart():
    X, y = planted(gap=6.0)
    found = audit(np.vstack([X, X[:4]]), np.r_[y, y[:2], (y[2:4] + 1) % 3])
    assert found.copies.index.tolist() == [0, 1, 2, 3, 300, 301, 302, 303]
    assert found.copies["conflict"].tolist() == [False, False, True, True] * 2
    assert found.table.index[found.table["suspect"]].tolist() == [302, 303]


def test_equal_rows_of_a_discrete_table_are_evidence_for_each_other():
    X = np.random.default_rng(0).integers(2, size=(600, 3))
    true = X.sum(axis=1) % 2
    given = flip_labels(true, 0.2, random_state=0)
    found = audit(X, given)
    assert found.copies.empty and found.table["likeliest"].tolist() == true.tolist()


def test_a_discrete_table_that_was_appended_to_itself_gives_the_verdicts_of_one():
    X = np.random.default_rng(0).integers(2, size=(600, 10))
    given = flip_labels(X[:, :3].sum(axis=1) > 1, 0.15, random_state=0)
    once, thrice = audit(X, given), audit(np.tile(X, (3, 1)), np.tile(given, 3))
    assert len(thrice.copies) == 1800
    assert thrice.noise_rate == pytest.approx(once.noise_rate, abs=0.02)


def test_tight_classes_with_wrong_labels_are_no_copies():
    rng, true = np.random.default_rng(0), np.repeat(np.arange(100), 6)
    X = rng.normal(size=(100, 32))[true] + 0.15 * rng.normal(size=(600, 32))
    given = np.where(rng.random(600) < 0.2, rng.integers(100, size=600), true)
    found = audit(X, given)
    assert found.copies.empty and f1_score(given != true, found.table["suspect"]) > 0.95


def test_a_class_within_one_group_is_judged_by_its_own_rows_with_a_warning():
    X, y = planted(gap=6.0)
    with pytest.warns(UserWarning, match="Only one group has the class 0"):
        found = audit(X, y, groups=np.where(y == 0, -1, np.arange(300) // 5))
    assert not found.table["suspect"].any()
    with pytest.raises(ValueError, match="Each class lies within one group"):
        audit(X, y, groups=y)


def test_a_rare_class_that_overlaps_is_not_mostly_accused():
    rng = np.random.default_rng(2)
    y, X = rng.random(1000) < 0.1, rng.normal(size=(1000, 10))
    X[:, 0] += y
    assert audit(X, y).table["suspect"][y].mean() < 0.4


@pytest.mark.parametrize("n_groups", [90, 480])
def test_named_groups_do_not_vouch(n_groups):
    rng = np.random.default_rng(0)
    centres, true = planted(n_groups, d=20, gap=5.0)
    given, group = (
        flip_labels(true, 0.2, random_state=0),
        np.repeat(np.arange(n_groups), rng.integers(3, 10, n_groups)),
    )
    X = centres[group] + 0.45 * rng.normal(size=(len(group), 20))
    wrong, names = (given != true)[group], [f"patient {k}" for k in group]
    apart, together = audit(X, given[group], groups=names), audit(X, given[group])
    assert f1_score(wrong, apart.table["suspect"]) > 0.85
    assert together.noise_rate < 0.1 < 0.13 < apart.noise_rate


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n", "d", "c"), [(600, 5, 2), (500, 50, 10), (3000, 8, 3), (900, 8, 300)])
def test_useless_features_accuse_nobody(n, d, c, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    y = rng.random(n) < 0.2 if c == 2 else rng.integers(c, size=n)
    with pytest.warns(UserWarning, match="features say too little"):
        found = audit(X, y)
    table = found.table
    assert not found.reliable and "too little" in repr(found)
    assert not table["suspect"].any() and found.confusions.empty
    assert table["likeliest"].tolist() == table["suggested"].tolist() == y.tolist()
    assert np.isnan(found.noise_rate) and found.noise_range == (0, 1)
    commonest = np.unique(y, return_counts=True)[1].max() / n
    assert table["confidence"].max() < commonest + 0.15
    assert found.model.predict_proba(rng.normal(size=(500, d))).max(1).mean() < commonest + 0.15


def test_a_faint_signal_in_many_rows_is_still_too_little():
    rng = np.random.default_rng(0)
    y = rng.random(8000) < 0.2
    with pytest.warns(UserWarning, match="features say too little"):
        assert not audit(rng.normal(size=(8000, 2)) + 0.15 * y[:, None], y).reliable


def test_useless_features_accuse_no_pair():
    rng = np.random.default_rng(0)
    pairs, similar = rng.integers(400, size=(1500, 2)), rng.random(1500) < 0.2
    pairs[:, 1] = (pairs[:, 0] + rng.integers(1, 400, 1500)) % 400
    with pytest.warns(UserWarning, match="features say too little"):
        found = nm.audit_pairs(rng.normal(size=(400, 5)), pairs, similar, random_state=0)
    assert not found.reliable and not found.table["suspect"].any()


@pytest.mark.parametrize(("n", "m", "seed"), [(60, 200, 13), (300, 1000, 7), (300, 1000, 25)])
@pytest.mark.parametrize("crowd", [False, True])
def test_random_marks_do_not_vouch_for_themselves_through_their_neighbours(n, m, seed, crowd):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3)) + 3 * (np.arange(n)[:, None] % 2)
    pairs = rng.integers(n, size=(m, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    marks, who = rng.integers(2, size=len(pairs)), np.arange(len(pairs)) % 3 if crowd else None
    with pytest.warns(UserWarning, match="features say too little"):
        found = nm.audit_pairs(X, pairs, marks, annotators=who, random_state=0)
    assert not found.reliable and not found.table["suspect"].any()


def test_marks_that_agree_with_each_other_are_judged_without_useful_features():
    pairs, true = sample_pairs(np.arange(200) // 8, 700, random_state=0)
    X, marks = np.random.default_rng(0).normal(size=(200, 3)), flip_marks(true, 0.2, random_state=0)
    found = nm.audit_pairs(X, pairs, marks, random_state=0)
    assert found.reliable and f1_score(marks != true, found.table["suspect"]) > 0.9


@pytest.mark.parametrize("rate", [0.0, 0.1, 0.3])
@pytest.mark.parametrize("gap", [2.5, 5.0])
def test_the_floor_is_just_under_planted_noise(rate, gap):
    X, y = planted(600, gap=gap)
    found = audit(X, flip_labels(y, rate, random_state=0))
    low, high = found.noise_range
    assert rate - 0.06 < low <= min(rate, found.noise_rate) and high == 1


def test_slips_on_ambiguous_rows_lie_far_above_the_floor():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    true, given = X.argmax(axis=1), (X + 0.25 * rng.gumbel(size=X.shape)).argmax(axis=1)
    found, wrong = audit(X, given), given != true
    assert found.noise_rate < wrong.mean() / 3
    assert found.noise_range[1] == 1


def test_the_range_of_pairs():
    X, y = planted()
    pairs, similar = sample_pairs(y, 500, random_state=0)
    found = nm.audit_pairs(X, pairs, flip_marks(similar, 0.2, random_state=0), random_state=0)
    assert found.reliable and 0.15 < found.noise_range[0] <= 0.2 and found.noise_range[1] == 1
    assert np.mean(found.table["likeliest"] == similar) > 0.95


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_likeliest_corrects_labels_and_confidence_says_how_surely(rate):
    X, true = planted(1500, gap=2.0)
    given = flip_labels(true, rate, random_state=0)
    table = audit(X, given).table
    right = table["likeliest"] == true
    assert right.mean() >= np.mean(given == true)
    assert table["confidence"].mean() == pytest.approx(right.mean(), abs=0.03)
