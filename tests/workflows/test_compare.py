import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import noisymetric as nm
from noisymetric.workflows import compare


def test_auc_terms_give_the_auc_and_delongs_error():
    rng = np.random.default_rng(0)
    similar = rng.random(400) < 0.3
    distances = np.round(rng.normal(size=400) - similar, 1)
    terms = compare.auc_terms(distances, similar)
    assert terms.mean() == pytest.approx(roc_auc_score(similar, -distances))
    wins = (1 + np.sign(distances[~similar] - distances[similar][:, None])) / 2
    variance = wins.mean(axis=1).var() / len(wins) + wins.mean(axis=0).var() / wins.shape[1]
    assert terms.var() / 400 == pytest.approx(variance)


def test_labels_that_mean_nothing_show_no_gain():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 60)), rng.integers(2, size=200)
    result = compare.compare_on_labels(nm.KISSME(), X, y, 0, None)
    assert result.verdict == "no clear difference" and result.learned < 0.62


def test_a_sample_of_many_small_classes_keeps_them_whole(monkeypatch):
    monkeypatch.setattr(compare, "MAX_ROWS", 200)
    rng = np.random.default_rng(0)
    y = np.arange(4000) // 2
    X = np.hstack([rng.normal(size=(2000, 4))[y], np.zeros((4000, 4))])
    X += rng.normal(size=X.shape) * np.repeat([0.01, 1], 4)
    result = compare.compare_on_labels(nm.KISSME(), X, y, 0, None)
    assert result.measure == "rank-1 match in unseen classes"
    assert 150 < result.n_held_out <= 200 and result.learned > 0.95 > result.euclidean
