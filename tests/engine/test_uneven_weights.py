"""Labels of which a few hold most of the weight."""

import numpy as np
import pytest
from reference import hard_cases as cases

import noisymetric as nm
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.scorers.ridge import RidgeScorer
from noisymetric.supervision.labels import Labels

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def is_reliable(gap, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(200, 5)), rng.integers(3, size=200)
    model, weights = nm.RobustMetricClassifier(random_state=0), np.exp(2 * rng.normal(size=200))
    return model.fit(X + gap * np.eye(5)[y], y, sample_weight=weights).reliable_


def test_random_labels_seldom_get_a_verdict():
    """If heavy rows count as many, six of these do."""
    assert sum(is_reliable(0, seed) for seed in range(14)) <= 3


def test_real_classes_get_one():
    assert all(is_reliable(3, seed) for seed in range(3))


@pytest.mark.parametrize("tiny", [1e-9, 1e-100])
def test_rows_of_next_to_no_weight_leave_ridge_as_it_is_without_them(tiny):
    X, _, given = cases.blobs(np.random.default_rng(0), 200)

    def scores(n):
        at = np.arange(n)
        labels = Labels(np.arange(3), given[:n], np.where(at < 195, 1, tiny), at)
        scorer = RidgeScorer(X[:n].astype(np.float32), labels, at % 5)
        return scorer.train(Posterior.certain(labels.codes), cleaned=False).held_out(at[:195])

    np.testing.assert_allclose(scores(200), scores(195), atol=0.1)
