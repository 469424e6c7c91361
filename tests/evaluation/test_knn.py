import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.datasets import load_wine, make_blobs
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.random_projection import GaussianRandomProjection

from noisymetric import KISSME
from noisymetric.datasets import UCI_NAMES, load_uci
from noisymetric.evaluation import knn_accuracy
from noisymetric.evaluation.knn import noisy_folds

X, y = load_wine(return_X_y=True)


class OnlyDistances(BaseEstimator):
    def fit(self, X, y):
        return self

    def pairwise_distances(self, X, Y):
        return pairwise_distances(X, Y) - 5


def test_transformers_distances_and_classifiers_agree_with_scikit_learns_vote():
    options = {"noise": 0.3, "repeats": 2, "random_state": 0}
    plain = knn_accuracy(KNeighborsClassifier(), X, y, **options)
    assert_array_equal(knn_accuracy(None, X, y, **options), plain)
    assert_array_equal(knn_accuracy(OnlyDistances(), X, y, **options), plain)
    scaled = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
    assert_array_equal(
        knn_accuracy(StandardScaler(), X, y, k=3, **options), knn_accuracy(scaled, X, y, **options)
    )


@pytest.mark.parametrize("kind", ["uniform", "asymmetric", "boundary"])
def test_the_noise_is_what_was_asked_for(kind):
    clean = noisy_folds(X, y, 0.0, kind, None, [0, 0])
    for fold, same in zip(noisy_folds(X, y, 0.2, kind, None, [0, 0]), clean, strict=True):
        assert_array_equal(fold.test, same.test)
        assert np.mean(fold.labels != y[fold.train]) == pytest.approx(0.2, abs=0.025)
        assert len(fold.pairs) == 30 * 3 * 2
        truth, given = (np.equal(*labels[fold.pairs].T) for labels in (y[fold.train], fold.labels))
        if kind == "uniform":
            assert np.mean(truth != fold.similar) == pytest.approx(0.2)
        else:
            assert_array_equal(fold.similar, given)


def test_test_labels_stay_clean():
    always = DummyClassifier(strategy="constant", constant=1)
    assert_allclose(knn_accuracy(always, X, y, noise=0.4, random_state=0), np.mean(y == 1))


def test_a_pair_learner_gains_and_a_collapsed_metric_does_not():
    assert knn_accuracy(KISSME(), X, y, random_state=0) > 0.93
    points, labels = make_blobs(400, centers=4, shuffle=False, random_state=0)
    collapsed = knn_accuracy(FunctionTransformer(np.zeros_like), points, labels, random_state=0)
    assert collapsed == pytest.approx(0.25, abs=0.08)


def test_one_seed_also_fixes_the_estimator():
    model = make_pipeline(GaussianRandomProjection(2))
    assert_array_equal(*(knn_accuracy(model, X, y, repeats=2, random_state=3) for _ in "ab"))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="noise must be a number from 0 to 1"):
        knn_accuracy(None, X, y, noise=30)
    with pytest.raises(ValueError, match="Too few rows"):
        knn_accuracy(None, X[:6], [0, 0, 0, 1, 1, 1])
    with pytest.raises(TypeError, match="is not a classifier"):
        knn_accuracy(DummyRegressor(), X, y)
    with pytest.raises(ValueError, match="returned NaN"):
        knn_accuracy(FunctionTransformer(lambda X: X * np.nan), X, y)


@pytest.mark.parametrize(("noise", "published"), [(0.0, 75.32), (0.3, 64.56)])
def test_euclidean_distance_scores_as_in_the_paper(data_dir, noise, published):
    sets = map(load_uci, UCI_NAMES)
    scores = [knn_accuracy(None, *data, noise=noise, repeats=20, random_state=0) for data in sets]
    assert 100 * np.mean(scores) == pytest.approx(published, abs=2)
