"""Tiny and degenerate data gives a finite model or a clear refusal, whatever the learner."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisymetric.learners.catalog import CLASSIFIER, LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

VARIANTS = [(method, {}) for method in (*LEARNERS.values(), CLASSIFIER)] + [
    (LEARNERS["re-kissme"], {"solver": "paper"}),
    (LEARNERS["robust-nca"], {"solver": "paper"}),
    (LEARNERS["kissme"], {"projection": "clip", "shrinkage": "auto"}),
]
REFUSALS = ("only one class", "Too few", "is constant", "There are only", "identical")


@pytest.mark.slow
@pytest.mark.parametrize(("method", "params"), VARIANTS, ids=lambda v: getattr(v, "name", str(v)))
@given(seed=st.integers(0, 10**6))
def test_tiny_data(method, params, seed):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(3, 14), rng.choice([1, 2, 5, 30])
    X = rng.integers(2, size=(n, d)) if rng.random() < 0.6 else rng.normal(size=(n, d))
    X = X.astype(rng.choice(["float32", "float64"]))
    model = method.build(0, **params)
    try:
        if method.pairs and rng.random() < 0.6:
            m = rng.integers(2, 25)
            model.fit_pairs(X, rng.integers(n, size=(m, 2)), rng.random(m) < 0.5)
        else:
            model.fit(X, rng.integers(rng.integers(2, 6), size=n))
    except ValueError as error:
        assert any(reason in str(error) for reason in REFUSALS), error
        return
    assert np.isfinite(model.pairwise_distances(X)).all()
    if method.robust:
        assert 0 <= model.noise_rate_ <= 1 or not model.reliable_
        np.testing.assert_allclose(model.noise_matrix_.sum(axis=1), 1)
    if method is CLASSIFIER:
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
