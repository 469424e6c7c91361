import numpy as np
import pytest
from reference.robust import identities, planted
from sklearn.datasets import load_wine

from noisymetric.supervision.copies import find_copies


def twice(X, y, jitter=0.0, seed=0):
    shaken = X + jitter * X.std(axis=0) * np.random.default_rng(seed).normal(size=X.shape)
    return np.vstack([X, shaken]), np.tile(y, 2)


def repeats(X, y):
    return np.mean(find_copies(X, y) != np.arange(len(X)))


@pytest.mark.parametrize("jitter", [0.0, 0.05])
def test_each_copy_points_to_its_original(jitter):
    found = find_copies(*twice(*load_wine(return_X_y=True), jitter))
    np.testing.assert_array_equal(found, np.tile(np.arange(178), 2))


def test_near_copies_are_found_across_the_parts_of_large_data():
    found = find_copies(*twice(*planted(4000, d=30), jitter=0.1))
    assert np.mean(found[4000:] == np.arange(4000)) > 0.99


def test_a_burst_of_near_copies_is_one_set():
    X, y = planted(300, d=20)
    burst = X[0] + 0.02 * np.random.default_rng(1).normal(size=(20, 20))
    found = find_copies(np.vstack([X, burst]), np.r_[y, np.zeros(20, int)])
    assert found.tolist() == [*range(300), *[0] * 20]


def test_a_few_copies_count_even_if_all_conflict():
    X, y = planted()
    found = find_copies(np.vstack([X, X[:5]]), np.r_[y, (y[:5] + 1) % 3])
    assert found[300:].tolist() == [0, 1, 2, 3, 4]


def test_signed_zeros_are_equal():
    X, y = planted(20)
    X[:2] = X[0]
    X[:2, 0] = 0.0, -0.0
    assert find_copies(X, y)[1] == 0


@pytest.mark.parametrize("d", [1, 2, 3, 10])
def test_rows_that_are_close_by_chance_are_no_copies(d):
    X = np.random.default_rng(0).normal(size=(1500, d))
    assert repeats(X, np.arange(1500) % 2) == 0


def test_outliers_that_lie_together_are_no_copies():
    X, y = planted()
    X[:2] += 100
    assert repeats(X, y) == 0


@pytest.mark.parametrize(("columns", "levels"), [(3, 2), (4, 3), (8, 3)])
def test_equal_rows_of_a_discrete_table_are_different_cases(columns, levels):
    X = np.random.default_rng(0).integers(levels, size=(600, columns)).astype(float)
    assert repeats(X, (X[:, 0] > 0).astype(int)) == 0


def test_correlated_discrete_columns_are_told_by_their_labels():
    rng = np.random.default_rng(0)
    cell = rng.integers(30, size=900)
    assert repeats(rng.normal(size=(30, 8))[cell], (cell % 2) ^ (rng.random(900) < 0.2)) == 0


def test_a_roomy_discrete_table_can_hold_copies():
    X = np.random.default_rng(0).integers(3, size=(600, 8)).astype(float)
    assert repeats(*twice(X, (X[:, 0] > 0).astype(int))) >= 0.5


def test_a_tight_class_is_no_set_of_copies():
    _, y = identities(60)
    rng = np.random.default_rng(0)
    assert repeats(rng.normal(size=(60, 12))[y] + 0.02 * rng.normal(size=(len(y), 12)), y) == 0


@pytest.mark.parametrize("numbers", [0, 2])
def test_rows_that_share_their_categories_are_no_copies(numbers):
    rng = np.random.default_rng(0)
    count, levels = (8, 3) if numbers else (4, 5)
    one_hot = [np.eye(levels)[rng.integers(levels, size=1000)] for _ in range(count)]
    X = np.hstack([*one_hot, rng.normal(size=(1000, numbers))])
    assert np.mean(find_copies(X, rng.integers(2, size=1000)) != np.arange(1000)) < 0.005
