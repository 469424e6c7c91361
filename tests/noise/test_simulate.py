import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisymetric.noise import flip_labels, flip_marks, sample_pairs

Y = np.repeat(["a", "b", "c"], [100, 200, 300])


@given(st.integers(0, 1000), st.integers(0, 100), st.sampled_from(["uniform", "asymmetric"]))
def test_each_class_loses_exactly_its_share(seed, percent, kind):
    noisy = flip_labels(Y, percent / 100, kind=kind, random_state=seed)
    assert [np.sum(noisy[k == Y] != k) for k in "abc"] == [percent, 2 * percent, 3 * percent]


def test_tiny_classes_get_the_rate_on_average():
    y = np.arange(4000) // 2
    assert np.mean(flip_labels(y, 0.2, random_state=0) != y) == pytest.approx(0.2, abs=0.02)


def test_asymmetric_noise_goes_one_way():
    noisy = flip_labels(Y, 0.3, kind="asymmetric", random_state=0)
    assert {a + b for a, b in zip(Y, noisy, strict=True) if a != b} == {"ab", "bc", "ca"}
    assert set(flip_labels(Y[:300], 0.3, kind="asymmetric", random_state=0)[100:]) == {"b"}


def test_boundary_noise_takes_the_rows_next_to_the_other_class():
    X, y = np.arange(20.0)[:, None], np.arange(20) // 10
    assert np.flatnonzero(flip_labels(y, 0.2, kind="boundary", X=X) != y).tolist() == [8, 9, 10, 11]


def test_noise_by_matrix():
    T = np.array([[1, 0, 0], [0.5, 0.5, 0], [0.1, 0.2, 0.7]])
    y = np.arange(30_000) % 3
    noisy = flip_labels(y, matrix=T, random_state=0)
    np.testing.assert_allclose(
        [np.bincount(noisy[y == k], minlength=3) / 1e4 for k in range(3)], T, atol=0.02
    )
    with pytest.raises(ValueError, match="Row 0 of matrix is not a distribution"):
        flip_labels(y, matrix=T.T)


def test_each_kind_of_mark_has_its_own_rate():
    _, similar = sample_pairs(Y, 100, 1000, random_state=0)
    flipped = flip_marks(np.where(similar, 1, -1), (0.1, 0.4), random_state=0) != similar
    assert (flipped[~similar].sum(), flipped[similar].sum()) == (100, 40)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rate": 30}, "from 0 to 1"),
        ({}, "either rate"),
        ({"rate": 0.1, "kind": "boundary"}, "pass X"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        flip_labels(Y, **arguments)
