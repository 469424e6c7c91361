"""Unlabelled rows, weights, groups, sparse features and a user's own probabilities."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from reference.robust import planted
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV

import noisymetric as nm
from noisymetric.noise import flip_labels

X, TRUE = planted(150, gap=6.0)
GIVEN = flip_labels(TRUE, 0.2, random_state=0)
KNOWN = np.arange(150) % 5 > 0


def audit(X=X, y=GIVEN, **options):
    return nm.audit_labels(X, y, random_state=0, **options)


@pytest.fixture(scope="module")
def plain():
    return audit()


@pytest.fixture(scope="module")
def without():
    """Of the known rows alone."""
    return audit(X[KNOWN], GIVEN[KNOWN])


@pytest.mark.parametrize(
    ("names", "gap", "container"),
    [
        ([0, 1, 2], None, list),
        ([0, 1, 2], np.nan, np.array),
        ([-1, 0, 1], pd.NA, lambda y: pd.Series(y, dtype="Int64")),
        (["a", "b", "nan"], np.nan, list),
        (["a", "b", "c"], None, lambda y: pd.Series(y, dtype="category")),
    ],
)
def test_unlabelled_rows_get_a_suggestion_and_change_nothing(without, names, gap, container):
    y = container([names[k] if known else gap for k, known in zip(GIVEN, KNOWN, strict=True)])
    found = audit(y=y)
    np.testing.assert_allclose(found.table["p_wrong"][KNOWN], without.table["p_wrong"])
    assert found.classes.tolist() == names and found.noise_rate == without.noise_rate
    blank = found.table[~KNOWN]
    assert blank[["given", "p_wrong"]].isna().all(axis=None) and not blank["suspect"].any()
    assert (
        blank["suggested"].tolist()
        == blank["likeliest"].tolist()
        == [names[k] for k in TRUE[~KNOWN]]
    )
    np.testing.assert_allclose(
        found.model.label_proba_[~KNOWN], found.model.predict_proba(X[~KNOWN]), atol=1e-6
    )


def test_a_row_of_no_weight_is_judged_but_teaches_nothing(without):
    found = audit(sample_weight=KNOWN)
    np.testing.assert_allclose(found.model.predict_proba(X), without.model.predict_proba(X))
    assert found.table["likeliest"][~KNOWN].tolist() == TRUE[~KNOWN].tolist()


def test_weights_are_relative_and_decide_between_sources():
    X, true = planted(600, gap=6.0)
    trusted = np.arange(600) < 200
    given, weights = np.where(trusted, true, (true + 1) % 3), np.where(trusted, 30.0, 1.0)
    plain, weighted, scaled = (
        nm.RobustMetricClassifier(random_state=0).fit(X, given, sample_weight=w)
        for w in (None, weights, weights * 1024)
    )
    assert plain.score(X, true) < 0.1 and weighted.score(X, true) > 0.95
    np.testing.assert_allclose(scaled.predict_proba(X), weighted.predict_proba(X))


def test_a_row_without_a_group_is_alone(plain):
    gaps = audit(groups=[None, np.nan] * 74 + ["a", "b"])
    pd.testing.assert_frame_equal(gaps.table, plain.table)


def test_narrow_sparse_features_are_the_dense_ones(plain):
    found = audit(scipy.sparse.coo_array(X))
    pd.testing.assert_frame_equal(found.table, plain.table)
    assert found.model.score(scipy.sparse.csr_matrix(X), TRUE) > 0.97


def test_wide_sparse_features_stay_sparse_and_the_model_saves(tmp_path):
    rng, true = np.random.default_rng(0), np.arange(600) % 3
    words = np.where(rng.random((600, 30)) < 0.4, true[:, None] * 60, 180) + rng.integers(
        60, size=(600, 30)
    )
    cells = np.repeat(np.arange(600), 30), words.ravel() * 400_000
    counts = scipy.sparse.csr_array((np.ones(18_000), cells), shape=(600, 10**8))
    given = flip_labels(true[:450], 0.2, random_state=0)
    found = audit(counts[:450], given)
    assert f1_score(given != true[:450], found.table["suspect"]) > 0.95
    found.model.save(tmp_path / "model.npz")
    loaded = nm.load(tmp_path / "model.npz")
    assert loaded.score(counts[450:], true[450:]) > 0.97
    assert loaded.transform(counts[450:]).shape[0] == 150
    assert loaded.reliable_ and tuple(loaded.noise_range_) == found.noise_range


def test_a_users_probabilities_see_what_the_features_do_not():
    true = np.arange(450) % 3
    given, proba = flip_labels(true, 0.2, random_state=0), 0.1 + 0.7 * np.eye(3)[true]
    useless, names = np.random.default_rng(0).normal(size=(450, 4)), np.array(["a", "b", "c"])
    found = audit(useless, names[given], proba=proba)
    assert found.reliable and found.table["suggested"].tolist() == names[true].tolist()
    assert found.model.predict_proba(useless).max(axis=1).mean() < 0.5
    by_name = audit(useless, names[given], proba=pd.DataFrame(proba[:, ::-1], columns=names[::-1]))
    pd.testing.assert_frame_equal(by_name.table, found.table)
    polars = pl.DataFrame(proba[:, ::-1], schema=names[::-1].tolist(), orient="row")
    pd.testing.assert_frame_equal(audit(useless, names[given], proba=polars).table, found.table)


def test_useless_probabilities_do_no_harm():
    proba = np.random.default_rng(0).dirichlet(np.ones(3), 150)
    assert f1_score(GIVEN != TRUE, audit(proba=proba).table["suspect"]) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [None] * 150}, "No row has a label"),
        ({"y": np.r_[np.nan, GIVEN[1:-1], 0.5]}, "row 149 is 0.5"),
        ({"groups": [1, 2]}, "groups must hold one value for each of the 150 rows"),
        ({"groups": np.zeros(150)}, "All rows are in one group"),
        ({"sample_weight": np.ones((150, 2))}, "sample_weight must hold one value"),
        ({"sample_weight": np.r_[1, -1, np.ones(148)]}, "sample_weight is -1.0 at row 1"),
        ({"sample_weight": np.r_[np.nan, np.ones(149)]}, "sample_weight is nan at row 0"),
        ({"sample_weight": np.zeros(150)}, "Every sample_weight is zero"),
        ({"sample_weight": GIVEN == 0}, "only one class"),
        ({"proba": np.full((150, 2), 0.5)}, "a column for each of the 3 classes"),
        ({"proba": np.full((150, 3), 0.5)}, "Row 0 of proba"),
        ({"proba": np.full((150, 3), np.nan)}, "Row 0 of proba"),
        ({"proba": pd.DataFrame(np.eye(3)[TRUE], columns=["0", "1", "x"])}, "none for 2"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        audit(**options)


def test_a_grid_reaches_the_default_metric():
    grid = {"metric__n_components": [1, 2]}
    search = GridSearchCV(
        nm.RobustMetricClassifier(random_state=0), grid, cv=2, error_score="raise"
    )
    search.fit(X, GIVEN)
    assert search.transform(X).shape[1] == search.best_params_["metric__n_components"]
