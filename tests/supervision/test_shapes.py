"""Supervision of a shape that is not modelled."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import noisymetric as nm
from noisymetric.learners.catalog import LEARNERS
from noisymetric.noise import sample_pairs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

Y = np.arange(30) % 3
X = np.random.default_rng(0).normal(size=(30, 4)) + Y[:, None]
PAIRS, MARKS = sample_pairs(Y, 20, random_state=0)
HOT = np.eye(3)[Y]


@pytest.mark.parametrize("method", [m for m in LEARNERS.values() if m.pairs], ids=lambda m: m.name)
def test_pairs_given_to_fit_point_to_fit_pairs(method):
    with pytest.raises(ValueError, match="fit_pairs"):
        method.build(0).fit(X[PAIRS], MARKS)
    with pytest.warns(UserWarning, match="fit_pairs"):
        assert method.build(0).fit(PAIRS, np.where(MARKS, 1, -1)).n_features_in_ == 2


@pytest.mark.parametrize("form", [np.ndarray.tolist, pd.DataFrame])
def test_index_pairs_in_other_forms(form):
    with pytest.warns(UserWarning, match="fit_pairs"):
        nm.KISSME().fit(form(PAIRS), MARKS.tolist())


@pytest.mark.filterwarnings("error::UserWarning")
def test_tables_that_cannot_be_pairs_get_no_warning():
    for features, y in [(PAIRS * 1.0, MARKS), (PAIRS - 9, MARKS), (PAIRS, MARKS + 1)]:
        nm.KISSME().fit(features, y)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (HOT, "one-hot"),
        (pd.get_dummies(Y), "one-hot"),
        (HOT.tolist(), "one-hot"),
        (HOT + np.roll(HOT, 1, axis=1), "Multi-label"),
        (0.7 * HOT + 0.1, "Soft labels"),
        (Y / 4, "Soft labels"),
        (np.c_[Y, Y], "Several targets"),
        (scipy.sparse.csr_array(HOT), "sparse"),
        ([[0], [0, 1], [2]] * 10, "list at row 0"),
        (pd.Series([["a"], ["a", "b"], ["c"]] * 10), "list at row 0"),
        ([{0}, {0, 1}, {2}] * 10, "set at row 0"),
        (pd.Series([(0,), (0, 1), (2,)] * 10), "tuple at row 0"),
    ],
)
def test_labels(y, cause):
    with pytest.raises(ValueError, match=cause):
        nm.LatentKISSME().fit(X, y)


def test_tuples_of_one_length_are_compound_labels():
    assert len(nm.KISSME().fit(X, pd.Series([("a", k) for k in Y])).classes_) == 3


@pytest.mark.parametrize(
    ("pairs", "marks", "cause"),
    [
        (PAIRS[:, [0, 1, 1]], MARKS, "Triplets"),
        (X[PAIRS[:, [0, 1, 1]]], MARKS, "Triplets"),
        (np.c_[PAIRS, PAIRS], MARKS, "Quadruplets"),
        (X[PAIRS], MARKS, "row positions"),
        (scipy.sparse.eye_array(30), MARKS, "sparse"),
        (PAIRS, 0.8 * MARKS, "Graded"),
        (PAIRS, np.arange(40) % 5, "Graded"),
        (PAIRS, np.c_[MARKS, MARKS], "repeat the pair"),
        (PAIRS, scipy.sparse.csr_array(MARKS[:, None]), "sparse"),
    ],
)
def test_pairs(pairs, marks, cause):
    with pytest.raises(ValueError, match=cause):
        nm.KISSME().fit_pairs(X, pairs, marks)
