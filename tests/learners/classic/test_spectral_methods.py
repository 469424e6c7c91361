"""XQDA, LFDA and MFA against slow formulas, and what all comparison methods recover."""

from itertools import combinations

import numpy as np
import pytest
from reference.comparison import classes, lfda_scatters, mean_outer, neighbors
from sklearn.decomposition import PCA

import noisymetric as nm
from noisymetric.core.rows import as_rows
from noisymetric.learners.classic.lfda import local_scatters
from noisymetric.learners.classic.mfa import neighbor_covariance
from noisymetric.learners.classic.xqda import cross_view_covariances

Z, y = classes()
y[:3] = 3, 4, 4


@pytest.mark.parametrize("n_views", [None, 2, 4])
def test_xqda_covariances(n_views):
    views = n_views and np.random.default_rng(0).integers(n_views, size=len(Z))
    pairs = [
        (i, j) for i, j in combinations(range(len(Z)), 2) if not n_views or views[i] != views[j]
    ]
    expected = [mean_outer(Z, [p for p in pairs if (y[p[0]] == y[p[1]]) == s]) for s in (1, 0)]
    np.testing.assert_allclose(cross_view_covariances(as_rows(Z), y, views), expected)


def test_xqda_explains_unusable_views():
    with pytest.raises(ValueError, match="No class occurs in two views"):
        nm.XQDA().fit(Z, y, views=y)
    with pytest.raises(ValueError, match="views has 2 labels"):
        nm.XQDA().fit(Z, y, views=["a", "b"])


def test_lfda_scatters():
    X = Z.copy()
    X[2] = X[1]
    np.testing.assert_allclose(local_scatters(X, y, 7), lfda_scatters(X, y, 7))


def test_lfda_keeps_a_class_with_two_modes():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    X = rng.normal(size=(200, 4))
    X[:, 2] += 8 * labels * rng.choice([-1, 1], 200)
    direction = nm.LFDA(1).fit(X, labels).components_[0] * X.std(axis=0)
    assert abs(direction[2]) > 0.98 * np.linalg.norm(direction)


@pytest.mark.parametrize("same", [True, False])
def test_mfa_graphs(same):
    edges = {(min(i, j), max(i, j)) for i in range(len(Z)) for j in neighbors(Z, y, i, 5, same)}
    np.testing.assert_allclose(neighbor_covariance(Z, y, 5, same=same), mean_outer(Z, edges))


@pytest.mark.parametrize("name", ["LMNN", "ITML", "DMLEig", "XQDA", "LFDA", "MFA", "PCCA"])
def test_planted_direction_comes_first(name):
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    X = rng.normal(size=(300, 6))
    X[:, 0] += 6 * labels
    X[:, 1] *= 8  # The widest direction says nothing, so keeping it is not enough.
    X = X @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    assert abs(np.corrcoef(PCA(1).fit_transform(X / X.std(axis=0))[:, 0], labels)[0, 1]) < 0.5
    model = getattr(nm, name)(1)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    assert abs(np.corrcoef(model.fit(X, labels).transform(X)[:, 0], labels)[0, 1]) > 0.92


@pytest.mark.parametrize("name", ["LMNN", "LFDA", "KernelLFDA", "MFA"])
def test_quadratic_methods_refuse_what_they_cannot_hold(name):
    with pytest.raises(ValueError, match=f"{name} takes at most .* Use "):
        getattr(nm, name)().fit(np.arange(70_000.0)[:, None], np.arange(70_000) % 2)


def test_xqda_matches_people_across_cameras(data_dir):
    viper = np.load(data_dir / "reid" / "viper_lomo.npz")
    X, (train, test) = viper["X"], viper["splits"][0].reshape(2, -1)
    rows = np.r_[train, train + 632]
    model = nm.XQDA().fit(X[rows], viper["person"][rows], views=viper["camera"][rows])
    best = model.pairwise_distances(X[test + 632], X[test]).argmin(axis=1)
    assert np.mean(best == np.arange(316)) > 0.36
