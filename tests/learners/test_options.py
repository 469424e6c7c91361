"""Names and options in the forms that users reach them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from reference.robust import planted

import noisymetric as nm

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_public_packages_are_attributes_before_any_import():
    names = ["audit", "datasets", "evaluation", "images", "noise", "report", "workflows"]
    code = f"import noisymetric as nm; [getattr(nm, name).__all__ for name in {names}]"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert set(names) <= set(dir(nm))


@pytest.mark.parametrize(
    ("learner", "name", "value"),
    [
        *[(nm.LFDA, "standardize", value) for value in (True, False, "auto")],
        (nm.KISSME, "projection", "clip"),
        (nm.KISSME, "shrinkage", "auto"),
        (nm.ReKISSME, "solver", "paper"),
        (nm.RobustNCA, "solver", "paper"),
        (nm.MFA, "kernel", "rbf"),
    ],
)
def test_numpy_scalars_are_the_options_that_they_equal(learner, name, value, tmp_path):
    X, y = planted(60)
    X = X * np.arange(1, X.shape[1] + 1)
    seed = {"random_state": 0} if "random_state" in learner().get_params() else {}
    learner(**{name: np.array([value])[0]}, **seed).fit(X, y).save(tmp_path / "model.npz")
    loaded, plain = nm.load(tmp_path / "model.npz"), learner(**{name: value}, **seed).fit(X, y)
    assert loaded.get_params() == plain.get_params()
    np.testing.assert_array_equal(loaded.transform(X), plain.transform(X))


@pytest.mark.parametrize("value", [1, np.int64(0), np.str_("yes"), np.array([True, False])])
def test_lookalikes_are_still_refused(value):
    with pytest.raises(ValueError, match="standardize must be one of"):
        nm.LFDA(standardize=value).fit(*planted(60))


@pytest.mark.parametrize(
    ("blend", "widths"), [("auto", [60, 20]), (True, [60, 60]), (np.False_, [19, 20])]
)
def test_blend_sets_the_output_width(blend, widths):
    rng = np.random.default_rng(0)
    for classes, width in zip((20, 21), widths, strict=True):
        y = np.arange(420) % classes
        X = rng.normal(size=(420, 60)) + rng.normal(size=(classes, 60))[y]
        assert nm.LatentKISSME(blend=blend).fit_transform(X, y).shape[1] == width


def test_a_file_without_blend_loads_with_the_default():
    assert nm.load(Path(__file__).parent / "saved/v1/latent-kissme.npz").blend == "auto"
