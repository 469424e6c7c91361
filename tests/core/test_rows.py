import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from noisymetric.core.linalg import shrinkage_intensity
from noisymetric.core.rows import prepare, scale_rows
from noisymetric.core.validation import check_features, check_rng
from noisymetric.predict.spaces import StandardSpace
from noisymetric.supervision.labels import encode_labels


@pytest.mark.parametrize("shape", [(40, 6), (20, 50)])
def test_user_units_and_saved_views_give_the_same_rows(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * rng.uniform(1, 9, shape[1]) + 30
    X[:, 2] = 0.1
    rows = prepare(X, support=len(X))
    L = rng.normal(size=(2, rows.shape[1]))
    np.testing.assert_allclose((X - rows.origin) @ rows.to_user_units(L).T, rows.project(L))
    np.testing.assert_allclose(StandardSpace.of(rows)(X), rows.dense())
    assert rows.shape[1] == 5


def test_tables_are_standardised_but_principal_components_are_not():
    X = np.random.default_rng(0).normal(size=(200, 5)) * [16, 8, 4, 2, 1]
    np.testing.assert_allclose(prepare(X).dense().std(axis=0), 1)
    scores = PCA().fit_transform(X)
    assert np.ptp(prepare(scores).factor) == 0
    np.testing.assert_allclose(prepare(scores, True).dense().std(axis=0), 1)


def test_one_odd_unit_does_not_take_over_wide_data():
    X = np.random.default_rng(0).normal(size=(20, 50))
    X[:, 7] *= 1e6
    assert scale_rows(X).dense().std(axis=0).max() < 2


def test_values_too_large_to_square_are_named():
    X = np.ones((5, 3))
    X[2, 1] = 1e300
    with pytest.raises(ValueError, match="Column 1 of X holds values too large"):
        prepare(X)


def test_shrinkage_intensity():
    # Two off-diagonal correlations of 0.5: 2(1 + 0.25)/n over 2 · 0.25.
    assert shrinkage_intensity(np.array([[4.0, 1.0], [1.0, 1.0]]), 50) == pytest.approx(0.1)
    assert shrinkage_intensity(np.eye(3), 50) == 1


def test_data_frame_faults_name_the_column():
    with pytest.raises(ValueError, match="Column 'b' of X does not hold numbers"):
        check_features(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}))
    with pytest.raises(ValueError, match="NaN at row 1, column 'b'"):
        check_features(pd.DataFrame({"a": [1, 2], "b": pd.array([1, None], "Int64")}))


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_a_memory_map_is_not_copied(tmp_path, dtype):
    np.save(tmp_path / "x.npy", np.array([[200, 1], [3, 250], [7, 7]], dtype))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    rows = prepare(check_features(mapped))
    assert np.shares_memory(rows.data, mapped)
    np.testing.assert_allclose(
        rows.differences(np.array([[1, 0]])) / rows.factor, [[-197, 249]], 1e-6
    )


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, "a"], "mixes labels"), ([0.5, 1.0], "continuous"), (["a", None], "missing .* row 1")],
)
def test_labels_that_are_not_classes(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y)


@pytest.mark.parametrize("make", [int, np.random.default_rng, np.random.RandomState])
def test_every_kind_of_seed_repeats(make):
    assert check_rng(make(1)).random() == check_rng(make(1)).random()
