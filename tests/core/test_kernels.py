import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import robust as slow
from threadpoolctl import threadpool_info, threadpool_limits

from noisymetric.core import blocks
from noisymetric.core.arrays import smallest
from noisymetric.core.neighbors import nearest, nearest_by
from noisymetric.core.rows import as_rows
from noisymetric.core.scatter import covariances_from_labels, pair_scatter, pair_sq_distances
from noisymetric.core.softmax import neighbor_log_likelihood, neighbor_votes
from noisymetric.core.triangles import find_triangles
from noisymetric.supervision.drawing import count_pairs, draw_pairs
from noisymetric.supervision.pairs import merge_votes

seeds = st.integers(0, 10_000)


@pytest.fixture(autouse=True, scope="module")
def tiny_blocks_on_two_threads():
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(2):
        patch.setattr(blocks, "CPU_BLOCK", 1)
        patch.setattr(blocks, "MIN_BLOCK_ROWS", 7)
        yield


@given(seeds, st.sampled_from([0.0, -1.0]))
def test_pair_kernel(seed, lowest_weight):
    rng = np.random.default_rng(seed)
    X, L, pairs = rng.normal(size=(12, 4)), rng.normal(size=(2, 4)), rng.integers(12, size=(30, 2))
    weights = rng.uniform(lowest_weight, 1, 30)
    expected = slow.pair_scatter(X, pairs, weights)
    np.testing.assert_allclose(pair_scatter(X, pairs, weights), expected, atol=1e-10)
    distances = [np.sum((L @ (X[i] - X[j])) ** 2) for i, j in pairs]
    np.testing.assert_allclose(pair_sq_distances(X, pairs, L), distances)


def test_pair_kernel_keeps_float32():
    X, pairs = np.ones((4, 2), np.float32), np.array([[0, 1]])
    assert as_rows(X).differences(pairs).dtype == np.float32
    assert pair_sq_distances(X, pairs, np.eye(2)).dtype == np.float32


@given(seeds)
def test_closed_form_equals_all_pairs(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(20, 3)) + 5, rng.permutation([0] * 11 + [1] * 8 + [2])
    pairs, similar = slow.all_pairs(y)
    found = covariances_from_labels(as_rows(X), y)
    for S, mask in [(found.similar, similar), (found.dissimilar, ~similar)]:
        np.testing.assert_allclose(S, slow.pair_scatter(X, pairs, mask) / mask.sum(), atol=1e-10)


def test_neighbour_softmax_and_its_gradient():
    rng = np.random.default_rng(0)
    E, A, values = rng.normal(size=(17, 3)), rng.uniform(0.1, 1, (17, 17)), rng.normal(size=(17, 2))

    def objective(E):
        return np.log((slow.neighbor_probabilities(E) * A).sum(axis=1)).sum()

    value, gradient = neighbor_log_likelihood(E, lambda block: A[block].copy())
    assert value == pytest.approx(objective(E))
    np.testing.assert_allclose(gradient, slow.numerical_gradient(objective, E), atol=1e-6)
    np.testing.assert_allclose(neighbor_votes(E, values), slow.neighbor_probabilities(E) @ values)


def test_neighbour_softmax_does_not_saturate():
    E = np.array([[0.0], [100.0], [300.0]], np.float32)
    np.testing.assert_allclose(neighbor_votes(E, np.eye(3)), np.eye(3)[[1, 0, 1]], atol=1e-12)


@given(seeds, st.sampled_from([5, 70, 700, 3001]), st.sampled_from([1, 3, 5, 12]))
def test_smallest(seed, width, k):
    x, k = np.random.default_rng(seed).normal(size=(4, width)), min(k, width)
    values, columns = smallest(x, k)
    np.testing.assert_array_equal(columns, np.argsort(x, axis=1)[:, :k])
    np.testing.assert_array_equal(values, np.sort(x, axis=1)[:, :k])


def test_nearest_leaves_out_the_row_but_not_its_twin(monkeypatch):
    monkeypatch.setattr("noisymetric.core.neighbors._GALLERY_TILE", 9)
    X = np.random.default_rng(0).normal(size=(30, 3))
    X[20] = X[4]
    D = ((X[:, None] - X) ** 2).sum(axis=2) + np.diag(np.full(30, np.inf))
    distances, index = nearest(X, 4)
    np.testing.assert_allclose(distances, np.sort(D, axis=1)[:, :4])
    assert (index[4, 0], index[20, 0]) == (20, 4)


@pytest.mark.parametrize("n_groups", [1, 2, 5, 25])
@pytest.mark.parametrize("k", [3, 20])
def test_both_searches_leave_out_the_querys_group(n_groups, k, monkeypatch):
    monkeypatch.setattr("noisymetric.core.neighbors._GALLERY_TILE", 9)
    monkeypatch.setattr("noisymetric.core.neighbors._BLOCK_DISTANCES", 100)
    rng = np.random.default_rng(0)
    Q, G = rng.normal(size=(11, 3)), rng.normal(size=(30, 3))
    ours, theirs = rng.integers(n_groups, size=11), rng.integers(n_groups, size=30)
    D = ((Q[:, None] - G) ** 2).sum(axis=2)
    allowed = np.where(ours[:, None] == theirs, np.inf, D)
    groups = {"query_groups": ours, "gallery_groups": theirs}
    for distances, index in (
        nearest(G, k, Q, **groups),
        nearest_by(D.__getitem__, D.shape, k, **groups),
    ):
        np.testing.assert_allclose(distances, np.sort(allowed, axis=1)[:, :k])
        exists = np.isfinite(distances)
        np.testing.assert_array_equal(index[exists], np.argsort(allowed, axis=1)[:, :k][exists])


@given(seeds)
def test_asking_for_every_pair_gives_each_once(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation([0] * 5 + [1] * 3 + [2])
    pairs, similar = draw_pairs(y, *count_pairs(y), rng)
    assert sorted(map(sorted, pairs.tolist())) == slow.all_pairs(y)[0].tolist()
    np.testing.assert_array_equal(similar, y[pairs[:, 0]] == y[pairs[:, 1]])


def test_votes_merge_in_either_order():
    votes = merge_votes(np.array([[3, 1], [0, 2], [1, 3], [1, 3]]), np.array([1, 0, 1, 0], bool), 4)
    assert votes.pairs.tolist() == [[0, 2], [1, 3]]
    assert (votes.same.tolist(), votes.different.tolist()) == ([0, 2], [1, 1])
    assert votes.position.tolist() == [1, 0, 1, 1]


@given(seeds)
def test_triangles(seed):
    rng = np.random.default_rng(seed)
    pairs = np.argwhere(np.triu(rng.random((10, 10)) < 0.7, 1))
    present = set(map(tuple, pairs.tolist()))
    expected = [
        t
        for t in itertools.combinations(range(10), 3)
        if present >= set(itertools.combinations(t, 2))
    ]
    found = [tuple(np.unique(pairs[sides])) for sides in find_triangles(pairs, 10, rng).T]
    assert sorted(found) == expected


def test_a_failing_block_restores_the_thread_limit():
    before = [library["num_threads"] for library in threadpool_info()]
    with pytest.raises(ZeroDivisionError):
        list(blocks.map_blocks(lambda block: 1 / block.start, 50, 1, np.zeros(1)))
    assert [library["num_threads"] for library in threadpool_info()] == before
