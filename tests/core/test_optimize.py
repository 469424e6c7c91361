"""NaN and infinity are never success."""

import numpy as np
import pytest
from reference.robust import planted
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import noisymetric as nm
from noisymetric.core.optimize import minimize
from noisymetric.learners.classic import dml_eig, kissme
from noisymetric.noise import sample_pairs
from noisymetric.predict.pairs.mark_inference import MarkInference


@pytest.mark.parametrize(
    ("value", "slope"), [(np.nan, 1.0), (np.nan, 0.0), (np.inf, 0.0), (-np.inf, 1.0), (-99, np.nan)]
)
@pytest.mark.parametrize("wall", [-np.inf, 2.5])
def test_a_stop_at_a_value_that_is_not_finite(value, slope, wall):
    def objective(x):
        return ((x[0] - 5) ** 2, 2 * (x - 5)) if x[0] < wall else (value, np.array([slope]))

    solution = minimize(objective, np.zeros(1), 50, 1e-9)
    assert not solution.converged
    assert 0 <= solution.x[0] <= max(wall, 0)


def test_the_warning_names_the_objective(monkeypatch):
    monkeypatch.setattr(dml_eig, "dml_eig_objective", lambda A, *_: (np.nan, A))
    with pytest.warns(ConvergenceWarning, match="objective became NaN") as caught:
        assert not nm.DMLEig(random_state=0).fit(*planted(60)).converged_
    assert caught[0].filename == __file__


def test_a_result_with_nan_is_an_error(monkeypatch):
    monkeypatch.setattr(kissme, "kiss_factor", lambda similar, _: similar * np.nan)
    (X, y), model = planted(60), nm.KISSME()
    with pytest.raises(ValueError, match="components_ holds NaN"):
        model.fit(X, y)
    with pytest.raises(ValueError, match="components_ holds NaN"):
        model.fit_pairs(X, *sample_pairs(y, 100, random_state=0))
    with pytest.raises(NotFittedError):
        model.transform(X)


def test_a_nan_likelihood_is_not_a_plateau(monkeypatch):
    update, scores = MarkInference.update, iter([0.0])
    monkeypatch.setattr(MarkInference, "update", lambda *a: (update(*a)[0], next(scores, np.nan)))
    with pytest.raises(ValueError, match="likelihood of the marks is NaN"):
        nm.ReKISSME(tol=0, random_state=0).fit(*planted(60))
