import numpy as np
import pytest
from reference.robust import neighbor_probabilities, numerical_gradient, planted
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning

import noisymetric as nm
from noisymetric.evaluation import recall_at_k
from noisymetric.learners.classic.nca import FLOOR
from noisymetric.learners.neighborhood import make_batches


@pytest.mark.parametrize("penalty", [0, 0.5])
def test_it_stops_at_a_maximum_of_the_slow_objective(penalty):
    X, y = planted(60, d=3, gap=1.0)
    X /= X.std(axis=0)

    def objective(L):
        return (
            np.log((neighbor_probabilities(X @ L.T) * (y[:, None] == y)).sum(axis=1) + FLOOR).mean()
            - penalty * 3 * np.sum(L**2) / 60
        )

    L = nm.NCA(1, tol=1e-13, penalty=penalty).fit(X, y).components_
    assert np.abs(numerical_gradient(objective, L)).max() < 1e-4
    assert objective(L) > max(objective(0.5 * L), objective(2 * L))


@pytest.mark.parametrize("batch_size", [None, 100])
def test_it_finds_rings_among_noise(batch_size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 10))
    y = np.hypot(X[:, 0], X[:, 1]) > 1.18
    model = nm.NCA(batch_size=batch_size, random_state=0).fit(X[:400], y[:400])
    assert recall_at_k(X[400:], y[400:]) < 0.72
    assert recall_at_k(model.transform(X[400:]), y[400:]) > 0.88


def test_the_penalty_keeps_it_from_fitting_accidents_and_from_vanishing():
    X, y = make_classification(3000, 20, n_informative=5, n_classes=3, random_state=0)
    fits = [nm.NCA(penalty=p).fit(X[:500], y[:500]).transform(X[500:]) for p in (0, 2)]
    assert recall_at_k(fits[1], y[500:]) > recall_at_k(fits[0], y[500:]) + 0.02
    spreads = np.linalg.svd(nm.NCA().fit_transform(X[:60], y[:60]), compute_uv=False)
    assert spreads[1] > 2


def test_batches_cover_the_rows_and_keep_small_classes_together():
    codes = np.random.default_rng(0).permutation(np.arange(1000) // 4)
    batches = make_batches(codes, 300, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(1000))
    assert max(map(len, batches)) <= 300
    assert sum(len(set(codes[batch])) for batch in batches) < 250 + len(batches)


def test_running_out_of_steps_warns_at_the_users_line():
    with pytest.warns(ConvergenceWarning, match="NCA did not converge in 1 ") as caught:
        assert not nm.NCA(max_iter=1, tol=0).fit(*planted(60, gap=1.0)).converged_
    assert caught[0].filename == __file__
