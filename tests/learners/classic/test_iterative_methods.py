"""LMNN, ITML, DML-eig, PCCA and SVMML against slow formulas and optimality conditions."""

import numpy as np
import pytest
from reference.comparison import (
    assert_gradient,
    classes,
    itml_projections,
    lmnn_loss,
    mean_outer,
)
from sklearn.exceptions import ConvergenceWarning

import noisymetric as nm
from noisymetric.learners.classic import lmnn
from noisymetric.learners.classic.dml_eig import dml_eig_objective, soft_minimum
from noisymetric.learners.classic.graphs import PairGraph
from noisymetric.learners.classic.itml import itml_objective
from noisymetric.learners.classic.pcca import pcca_objective
from noisymetric.learners.classic.svmml import pair_scores, svmml_objective
from noisymetric.noise import sample_pairs

Z, y = classes()
pairs, similar = sample_pairs(y, 30, random_state=0)
V = Z[pairs[:, 0]] - Z[pairs[:, 1]]
graph = PairGraph(pairs, len(Z))
L = np.eye(4) + 0.3 * np.random.default_rng(2).normal(size=(4, 4))


@pytest.mark.parametrize("sparse_share", [0, 2], ids=["dense", "sparse"])
def test_lmnn_objective_with_small_classes_and_several_blocks(sparse_share, monkeypatch):
    monkeypatch.setattr(lmnn, "_SPARSE_SHARE", sparse_share)
    monkeypatch.setattr("noisymetric.core.blocks.CPU_BLOCK", 1)
    X, codes = classes(150)
    codes[:3] = 3, 4, 4
    triplets = lmnn.find_triplets(X, codes, 3)
    expected = lmnn_loss(L[:3], X, codes, 3, 0.3, lmnn.ROUNDING)
    assert triplets.objective(L[:3], 0.3)[0] == pytest.approx(expected)
    assert triplets.objective(L[:3], 0.3, np.float32)[0] == pytest.approx(expected, rel=1e-4)
    assert_gradient(lambda A: triplets.objective(A, 0.3), L[:3])


def test_lmnn_ends_at_a_minimum():
    best = nm.LMNN(tol=1e-9).fit(Z, y).components_
    steps = 0.02 * np.random.default_rng(0).normal(size=(10, 4, 4))
    loss, *nearby = (lmnn_loss(A, Z, y, 3, 0.5, lmnn.ROUNDING) for A in [best, *(best + steps)])
    assert loss < min(nearby)


@pytest.mark.parametrize("gamma", [0.1, 1.0])
def test_itml_reaches_the_matrix_of_the_cyclic_projections(gamma):
    model = nm.ITML(gamma=gamma, tol=1e-13).fit_pairs(Z, pairs, similar)
    expected = itml_projections(Z, pairs, similar, model.bounds_, gamma, 300)
    np.testing.assert_allclose(model.get_mahalanobis_matrix(), expected, atol=1e-4)


def test_gradients():
    bounds = np.where(similar, 2.0, 9.0)
    assert_gradient(lambda A: itml_objective(A, Z, graph, similar, bounds, 0.7), L)
    assert_gradient(lambda A: dml_eig_objective(A, Z, graph, 0.3, np.abs(V[:, 0])), L)
    assert_gradient(lambda A: pcca_objective(A, Z, graph, similar, 0.2), L[:2] / 2)
    theta, direction = (np.r_[np.ravel([A + A.T, A @ A.T]), 0.5, -1] for A in (L / 3, L @ L))
    assert_gradient(lambda t: svmml_objective(t, Z, graph, similar, 0.2), theta, direction)


def test_dml_eig_leaves_no_frank_wolfe_step():
    model = nm.DMLEig(floor=0, shrinkage=0, smoothing=0.05, tol=1e-13).fit_pairs(Z, pairs, similar)
    M, S, far = model.get_mahalanobis_matrix(), mean_outer(Z, pairs[similar]), V[~similar]
    assert np.trace(M @ S) == pytest.approx(1, rel=1e-4)
    mu = 0.05 * np.trace(np.linalg.solve(S, far.T @ far)) / far.size
    q = np.sum(far @ M * far, axis=1)
    weights = soft_minimum(q, mu)[1]
    top = np.linalg.eigvals(np.linalg.solve(S, far.T @ (weights[:, None] * far))).real.max()
    assert weights @ q == pytest.approx(top, rel=1e-3)


def test_rpcca_is_stationary_for_the_stated_loss():
    # Rows of mean squared length one.
    A = 2 * nm.PCCA(alpha=0.5, tol=1e-14).fit_pairs(Z, pairs, similar).components_
    value, gradient = pcca_objective(A, Z / 2, graph, similar, 0.5)
    excess = np.where(similar, 3, -3) * (np.sum((V / 2 @ A.T) ** 2, axis=1) - 1)
    assert value == pytest.approx(np.log1p(np.exp(excess)).sum() / 3 + 0.5 * np.sum(A**2))
    np.testing.assert_allclose(gradient, 0, atol=1e-4)


def test_svmml_score():
    A, B = L @ L.T, L + L.T
    expected = [x @ A @ x / 2 + z @ A @ z / 2 - x @ B @ z + 0.3 for x, z in Z[pairs]]
    np.testing.assert_allclose(pair_scores(Z, pairs, A, B, 0.3), expected)


def test_svmml_learns_a_threshold_that_varies_with_place():
    rng = np.random.default_rng(0)
    X, links = rng.normal(size=(300, 2)), rng.integers(300, size=(4000, 2))
    X -= X.mean(axis=0)  # The score is quadratic about the mean.
    x, z = X[links.T]
    marks = np.sum((x - z) ** 2, axis=1) < 1.5 * (x[:, 0] ** 2 + z[:, 0] ** 2)
    model = nm.SVMML(alpha=0.01).fit_pairs(X, links[:3000], marks[:3000])
    assert np.mean((model.pair_distance(X, links[3000:]) < 0) == marks[3000:]) > 0.95


@pytest.mark.parametrize("name", ["LMNN", "ITML", "DMLEig", "PCCA", "SVMML"])
def test_running_out_of_steps_warns(name):
    with pytest.warns(ConvergenceWarning, match=f"{name} did not converge"):
        assert not getattr(nm, name)(max_iter=1, tol=0).fit(Z, y).converged_


@pytest.mark.parametrize("name", ["ITML", "DMLEig"])
def test_dissimilar_pairs_of_identical_rows(name):
    X, learner = np.vstack([Z, Z[0]]), getattr(nm, name)
    with_twin = learner().fit_pairs(X, np.vstack([pairs, [0, len(Z)]]), np.r_[similar, False])
    without = learner().fit_pairs(X, pairs, similar)
    np.testing.assert_allclose(with_twin.pair_distance(X, pairs), without.pair_distance(X, pairs))


@pytest.mark.parametrize("name", ["KISSME", "ITML", "DMLEig", "PCCA", "SVMML"])
def test_some_dissimilar_pair_must_differ(name):
    X, learner = np.vstack([Z, Z[0]]), getattr(nm, name)
    with pytest.raises(ValueError, match="identical rows"):
        learner().fit_pairs(X, [[0, len(Z)], [1, 4]], [False, True])
    learner(**{} if name == "KISSME" else {"tol": 0.1}).fit_pairs(
        X, [*[[0, len(Z)]] * 100, [0, 1], [1, 4]], [False] * 101 + [True]
    )
