import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reference import ranking as slow
from sklearn.metrics import average_precision_score

from noisymetric.evaluation import cmc, map_at_r, mean_average_precision, pur, recall_at_k
from noisymetric.evaluation.ranking import average_precisions, first_hit_counts

items = st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=6)


@settings(max_examples=120)
@given(items.filter(lambda row: any(good for _, good in row)))
def test_ties_score_as_the_mean_over_all_orders(row):
    distances, good = zip(*row, strict=True)
    block = np.array([distances], float), np.array([good])
    assert_allclose(first_hit_counts(*block).cumsum(), slow.cmc(distances, good))
    for options in ({}, {"at_r": True}, {"trapezoid": True}):
        expected = slow.average_precision(distances, good, **options)
        assert average_precisions(*block, **options)[0] == pytest.approx(expected)


def test_a_collapsed_metric_scores_as_chance():
    curve = cmc(np.zeros((20, 20)), np.arange(20), np.arange(20))
    assert_allclose(curve, np.arange(1, 21) / 20)
    assert pur(curve) == pytest.approx(0, abs=1e-12)
    collapsed, y = np.full((40, 3), 0.1), np.repeat([0, 1, 2, 3], 10)
    assert recall_at_k(collapsed, y) == pytest.approx(9 / 39)


def test_worked_examples():
    assert pur([0.5, 0.75, 1, 1]) == pytest.approx(0.25)
    case = [[1, 2, 3]], ["a"], ["a", "b", "a"]
    assert mean_average_precision(*case) == pytest.approx(0.8333, abs=1e-4)
    assert mean_average_precision(*case, trapezoid=True) == pytest.approx(0.7917, abs=1e-4)


def test_the_same_camera_rule_over_several_blocks():
    rng = np.random.default_rng(0)
    query, gallery = rng.integers(0, 2000, 300), np.arange(9000) % 3000
    own, seen_by = rng.integers(0, 2, 300), rng.integers(0, 2, 9000)
    D = rng.normal(size=(300, 9000)) - 3 * (query[:, None] == gallery)
    ranks, precisions = [], []
    for row, person, camera in zip(D, query, own, strict=True):
        kept = (gallery != person) | (seen_by != camera)
        if (good := gallery[kept] == person).any():
            ranks.append(good[np.argsort(row[kept])].argmax())
            precisions.append(average_precision_score(good, -row[kept]))
    assert len(ranks) < 300
    cameras = {"query_cameras": own, "gallery_cameras": seen_by}
    expected = np.bincount(ranks, minlength=9000).cumsum() / len(ranks)
    assert_allclose(cmc(D, query, gallery, **cameras), expected)
    assert_allclose(mean_average_precision(D, query, gallery, **cameras), np.mean(precisions))


def test_retrieval_scores_match_a_loop():
    rng = np.random.default_rng(0)
    y = np.r_[rng.integers(0, 4, 80), 9]
    E = rng.normal(size=(81, 3)) + y[:, None] + 1e6
    recalls, precisions = [], []
    for i in range(80):
        hits = y[np.argsort(np.linalg.norm(E - E[i], axis=1))[1:]] == y[i]
        recalls.append(hits[:3].any())
        precisions.append(np.mean((hits * hits.cumsum() / np.arange(1, 81))[: hits.sum()]))
    assert recall_at_k(E, y, 3) == pytest.approx(np.mean(recalls))
    assert map_at_r(E, y) == pytest.approx(np.mean(precisions))
    assert recall_at_k(E, y, 500) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cmc([[1, np.nan]], [0], [0, 1]), "query 0 to gallery item 1 is nan"),
        (lambda: cmc([[1, 2]], [7], [0, 1]), "query 0 is not in the gallery"),
        (lambda: cmc([[1, 2]], ["0"], [0, 1]), "not in the gallery"),
        (lambda: cmc([[1, 2]], [0, 1], [0]), "each of the 2 queries"),
        (lambda: cmc([[1, 2]], [0], [0, 1], query_cameras=[0]), "both"),
        (lambda: cmc([[1]], [0], [0], query_cameras=[0], gallery_cameras=[0]), "another camera"),
        (lambda: pur([0.5, 0.7]), "whole CMC curve"),
        (lambda: pur([50, 100]), "whole CMC curve"),
        (lambda: map_at_r(np.eye(3), [0, 1, 2]), "occurs once"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
