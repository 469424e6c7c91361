"""Each scorer against a slow version, and what its held-out scores may depend on."""

import numpy as np
import pytest
from reference.robust import planted
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.tree import DecisionTreeRegressor

from noisymetric.noise.posterior import Posterior
from noisymetric.predict.gaussians import MEAN_PRIOR
from noisymetric.predict.scorers import forest, gaussian, linear, ridge
from noisymetric.predict.scorers.gaussian import GaussianScorer
from noisymetric.predict.scorers.ridge import RidgeScorer
from noisymetric.predict.spaces import StepSpace
from noisymetric.supervision.labels import Labels

X, Y = planted(60, d=4, gap=2.0)
X -= X.mean(axis=0)
GROUPS = np.random.default_rng(0).integers(25, size=60)
LABELS = Labels(np.arange(3), Y, np.random.default_rng(0).uniform(0.2, 2, 60), GROUPS)
FOLDS, ALL = GROUPS % 4, np.arange(60)
TARGETS = np.eye(3)[Y] - LABELS.shares


def scores(estimates):
    def curve(p):
        return np.log(1 + p / (ridge.KNEE / 3)) / np.log(1 + 1 / (ridge.KNEE / 3))

    return 10 * (curve(estimates + LABELS.shares) - curve(LABELS.shares))


def train(cls, labels=LABELS):
    return cls(X, labels, FOLDS).train(Posterior.certain(labels.codes), cleaned=False)


def test_exact_ridge_is_weighted_kernel_ridge_without_the_group():
    t = euclidean_distances(X) / np.sqrt(2 * X.var(axis=0).sum())
    K = np.exp(-2 * t**2) + ridge.OFFSET

    def slow(rows):
        peer = KernelRidge(alpha=ridge.PENALTY, kernel="precomputed")
        peer.fit(K[np.ix_(rows, rows)], TARGETS[rows], LABELS.weights[rows])
        return scores(peer.predict(K[:, rows]))

    trained = train(RidgeScorer)
    np.testing.assert_allclose(trained.fitted(X), slow(ALL), atol=1e-5)
    expected = [slow(ALL[GROUPS[i] != GROUPS])[i] for i in ALL]
    np.testing.assert_allclose(trained.held_out(ALL), expected, atol=1e-5)


@pytest.mark.parametrize(("held", "left_out"), [(0, FOLDS), (ridge.HELD_KERNELS, GROUPS)])
def test_ridge_on_landmarks_is_least_squares_without_the_fold_or_group(monkeypatch, held, left_out):
    monkeypatch.setattr(ridge, "HELD_KERNELS", held)
    monkeypatch.setattr(ridge, "LANDMARKS", 12)
    monkeypatch.setattr(ridge, "LANDMARKS_PER_CLASS", 0)
    monkeypatch.setattr(ridge, "EXACT_ROWS", 12)
    trained = train(RidgeScorer)
    marks, width, offset = trained.fitted.landmarks, trained.fitted.width, trained.fitted.offset
    K, prior = (np.exp(-2 * euclidean_distances(A, marks) ** 2 / width) for A in (X, marks))

    def slow(rows):
        weighted = (K + offset)[rows].T * LABELS.weights[rows]
        system = weighted @ (K + offset)[rows] + ridge.PENALTY * prior
        return scores((K + offset) @ np.linalg.solve(system, weighted @ TARGETS[rows]))

    np.testing.assert_allclose(trained.fitted(X), slow(ALL), atol=0.01)
    expected = [slow(ALL[left_out[i] != left_out])[i] for i in ALL]
    np.testing.assert_allclose(trained.held_out(ALL[:5]), expected[:5], atol=0.01)
    np.testing.assert_allclose(trained.held_out(ALL[::-1])[::-1], expected, atol=0.01)


def test_a_diagonal_is_raised_no_further_than_rounding_needs():
    rows = np.exp(3 * np.random.default_rng(0).normal(size=(3000, 2))).astype(np.float32)
    K = ridge.kernel_matrix(rows, rows[:300], "gauss", rows.var(), 0.0)
    singular, sound = K.T @ K, np.diag(np.float32([1e7, 1]))
    lower = ridge._cholesky(singular.copy())
    np.testing.assert_allclose(lower @ lower.T, singular, atol=2e-3 * singular.max())
    assert ridge._cholesky(sound)[1, 1] ** 2 < 1.5


def test_gaussians_are_weighted_and_leave_out_the_fold():
    rest = FOLDS != 0
    Q = (np.eye(3)[Y] * LABELS.weights[:, None])[rest]
    sizes = Q.sum(axis=0)
    residuals = X[rest] - (Q.T @ X[rest] / sizes[:, None])[Y[rest]]
    S = (residuals.T * LABELS.weights[rest]) @ residuals / (sizes.sum() - 3)
    S = (1 - gaussian.SHRINKAGE) * S + gaussian.SHRINKAGE * np.diag(np.diag(S))
    gaps = X[~rest, None] - Q.T @ X[rest] / (sizes[:, None] + MEAN_PRIOR)
    distances = np.einsum("ikd,de,ike->ik", gaps, np.linalg.inv(S), gaps)
    expected = (4 * sizes / (sizes + MEAN_PRIOR) ** 2 - distances) / 2
    expected = np.maximum(expected - expected.max(axis=1, keepdims=True), -8)
    np.testing.assert_allclose(train(GaussianScorer).held_out(ALL[~rest]), expected, atol=1e-4)


def test_linear_scores_are_ridge_with_a_category_counted_in_whole_steps():
    rows, rest = np.column_stack([X, ALL % 9 == 0]), FOLDS != 0
    peer = Ridge(linear.PENALTY).fit(rows[rest], np.eye(3)[Y][rest], LABELS.weights[rest])
    expected = 10 * (
        peer.predict(rows[~rest]) - np.average(np.eye(3)[Y][rest], 0, LABELS.weights[rest])
    )
    scorer = linear.LinearScorer(rows * [1, 1, 1, 1, 3], LABELS, FOLDS)
    found = scorer.train(Posterior.certain(Y), cleaned=False).held_out(ALL[~rest])
    np.testing.assert_allclose(found, expected - expected.max(axis=1, keepdims=True), atol=1e-4)


def test_a_forest_of_plain_arrays_answers_as_its_trees_do():
    edges = forest._edges(X)

    def cut(rows):
        return np.sum(rows[:, :, None] > edges, axis=2)

    trees = [DecisionTreeRegressor(max_depth=depth).fit(cut(X), TARGETS) for depth in (1, 3, 6)]
    nodes = [tree.tree_ for tree in trees]
    arrays = forest._as_arrays(nodes, [one.value[:, :, 0] for one in nodes], edges)
    new = np.random.default_rng(1).normal(size=(200, 4))
    np.testing.assert_allclose(arrays(new), np.mean([t.predict(cut(new)) for t in trees], axis=0))


def test_a_forests_cuts_reach_the_tail_of_a_column_that_is_mostly_zero():
    edges = forest._edges(np.column_stack([np.arange(1000) % 2, np.maximum(range(-970, 30), 0)]))
    assert edges[0, :2].tolist() == [0.5, np.inf]
    assert edges[1, :30].tolist() == [*np.arange(29) + 0.5, np.inf]


def test_a_forests_held_out_scores_do_not_depend_on_the_groups_own_labels(monkeypatch):
    monkeypatch.setattr(forest, "LEAF_ROWS", 1)
    own = GROUPS[0] == GROUPS
    changed = Labels(np.arange(3), np.where(own, (Y + 1) % 3, Y), LABELS.weights, GROUPS)
    before, after = (train(forest.ForestScorer, one).held_out(ALL) for one in (LABELS, changed))
    np.testing.assert_array_equal(before[own], after[own])
    assert not np.allclose(before[~own], after[~own])


def test_steps_reach_the_tail_of_a_column_that_is_mostly_zero():
    table = np.column_stack([np.arange(1000) % 2, np.maximum(np.arange(1000) - 950, 0)])
    space = StepSpace.of(table)
    assert space.thresholds[space.columns == 0].tolist() == [0.5]
    assert np.sum(space.thresholds[space.columns == 1] > 1) == 9
