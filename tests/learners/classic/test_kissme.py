import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st
from reference.robust import all_pairs, kissme_matrix, planted
from sklearn.datasets import load_iris

import noisymetric as nm


def test_clipping_is_the_papers_projection():
    X, y = load_iris(return_X_y=True)
    values, vectors = np.linalg.eigh(kissme_matrix(X, *all_pairs(y))[0])
    np.testing.assert_allclose(values, [-0.3300, -0.0332, 1.8138, 7.7405], atol=1e-4)
    found = nm.KISSME(projection="clip").fit(X, y).get_mahalanobis_matrix()
    np.testing.assert_allclose(found, vectors * np.maximum(values, 0) @ vectors.T, atol=2e-3)


def test_default_clips_after_whitening_the_similar_pairs():
    X, y = planted(60, d=5)
    M, similar = kissme_matrix(X, *all_pairs(y))
    root = scipy.linalg.sqrtm(similar).real
    values, vectors = np.linalg.eigh(root @ M @ root)
    found = root @ nm.KISSME().fit(X, y).get_mahalanobis_matrix() @ root
    np.testing.assert_allclose(found, vectors * np.maximum(values, 0) @ vectors.T, atol=1e-3)


@given(st.integers(0, 1000), st.sampled_from([None, "auto", 0.3]))
def test_units_do_not_matter(seed, shrinkage):
    X, y = planted(45, d=5, seed=seed)
    scaled = X * 10.0 ** np.random.default_rng(seed).integers(-6, 7, 5)
    first, second = (
        nm.KISSME(shrinkage=shrinkage).fit(A, y).pairwise_distances(A) for A in (X, scaled)
    )
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_labels_mean_all_pairs():
    X, y = planted(45)
    from_pairs = nm.KISSME().fit_pairs(X, *all_pairs(y))
    np.testing.assert_allclose(nm.KISSME().fit(X, y).components_, from_pairs.components_, atol=1e-8)


@pytest.mark.parametrize("projection", ["unit-free", "clip"])
def test_reversed_marks_still_give_a_direction(projection):
    X = np.arange(10.0)[:, None]
    model = nm.KISSME(projection=projection).fit_pairs(X, [[0, 9], [1, 8], [0, 1]], [1, 1, 0])
    assert model.pair_distance(X, [[0, 5]])[0] > 0


@pytest.mark.parametrize("params", [{"shrinkage": 2}, {"projection": "x"}, {"n_components": 0}])
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        nm.KISSME(**params).fit(*planted(30))
