"""The label −1."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris, load_wine

import noisymetric as nm
from noisymetric.supervision.labels import encode_labels
from noisymetric.supervision.unlabelled import warn_if_unlabelled

every_set = pytest.mark.parametrize("load", [load_wine, load_iris, load_digits])


def hidden(y, share):
    return np.where(np.random.default_rng(0).random(len(y)) < share, -1, y)


@every_set
@pytest.mark.parametrize("share", [0.05, 0.3, 0.8])
@pytest.mark.parametrize("dtype", [int, float, str])
def test_scattered_rows_get_a_warning(load, share, dtype):
    X, y = load(return_X_y=True)
    with pytest.warns(UserWarning, match="labelled -1 lie scattered"):
        warn_if_unlabelled(X, encode_labels(hidden(y, share).astype(dtype)))


@pytest.mark.parametrize("learner", [nm.KISSME, nm.XQDA, nm.RobustMetricClassifier])
def test_it_stays_a_class(learner):
    X, y = load_wine(return_X_y=True)
    with pytest.warns(UserWarning, match="unlabelled") as caught:
        assert learner().fit(X, hidden(y, 0.3)).classes_[0] == -1
    assert [warning.filename for warning in caught] == [__file__]


@every_set
@pytest.mark.filterwarnings("error")
def test_real_classes_get_none(load):
    X, y = load(return_X_y=True)
    noise, halves = np.random.default_rng(0).normal(size=X.shape), hidden(np.ones_like(y), 0.5)
    cases = [(X, np.where(y == k, -1, y)) for k in np.unique(y)]
    for features, labels in [*cases, (X, halves), (noise, y - 1)]:
        warn_if_unlabelled(features, encode_labels(labels))
        noisy = nm.noise.flip_labels(labels, 0.2, random_state=0)
        warn_if_unlabelled(features, encode_labels(noisy))
