"""The same kernels on other array libraries."""

import subprocess
import sys

import array_api_strict
import numpy as np
import pytest
from reference.robust import planted
from threadpoolctl import ThreadpoolController

import noisymetric as nm
from noisymetric.core import blocks
from noisymetric.engine.classes import selection
from noisymetric.learners.devices import on_device
from noisymetric.noise import flip_labels, flip_marks, sample_pairs
from noisymetric.predict.scorers import ridge

ON_DEVICE = [nm.KISSME, nm.ReKISSME, nm.LatentKISSME, nm.NCA, nm.RobustNCA]


@pytest.fixture(params=["strict", "torch"])
def convert(request):
    if request.param == "strict":
        return array_api_strict.asarray
    return pytest.importorskip("torch", reason="needs PyTorch").from_numpy


def seeded(cls):
    return cls() if cls is nm.KISSME else cls(random_state=0)


@pytest.mark.parametrize("cls", ON_DEVICE)
@pytest.mark.parametrize(("dtype", "d"), [("float64", 8), ("float32", 8), ("float64", 130)])
def test_results_match_numpy_and_stay_in_the_library(cls, dtype, d, convert):
    X, y = planted(120, d=d)
    X[:, -1] = 3
    X, y = X.astype(dtype), flip_labels(y, 0.1, random_state=0)
    foreign, expected = convert(X), seeded(cls).fit(X, y).pairwise_distances(X)
    model = seeded(cls).fit(foreign, convert(y))
    found = model.pairwise_distances(foreign)
    for out in (found, model.transform(foreign), model.pair_distance(foreign, [[0, 1]])):
        assert (type(out), out.dtype) == (type(foreign), foreign.dtype)
    tolerance = 1e-4 if dtype == "float64" else 0.1
    assert np.linalg.norm(np.asarray(found) - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize("solver", ["cross-fit", "paper"])
def test_pairs_and_marks_may_be_tensors(convert, solver):
    X, y = planted(120)
    pairs, similar = sample_pairs(y, 200, random_state=0)
    similar = flip_marks(similar, 0.2, random_state=0)
    first, second = (
        nm.ReKISSME(solver=solver, random_state=0).fit_pairs(*map(to, (X, pairs, similar)))
        for to in (np.asarray, convert)
    )
    found = second.predict_pair_proba(convert(X), convert(pairs))
    np.testing.assert_allclose(np.asarray(found), first.predict_pair_proba(X, pairs), atol=1e-3)


def test_nan_in_a_tensor_is_located(convert):
    X, y = planted(30)
    X[3, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 3, column 2"):
        nm.KISSME().fit(convert(X), y)


@pytest.mark.slow
def test_a_model_fitted_on_tensors_loads_without_pytorch(tmp_path):
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    X, y = planted(90)
    model = nm.RobustMetricClassifier(random_state=0).fit(torch.tensor(X, requires_grad=True), y)
    model.save(tmp_path / "model.npz")
    code = (
        "import sys, noisymetric as nm; "
        f"print(nm.load(sys.argv[1]).predict({X[:3].tolist()}), 'torch' in sys.modules)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code, tmp_path / "model.npz"], text=True
    )
    assert printed.strip() == "[0 1 2] False"


@pytest.mark.parametrize("cls", [*ON_DEVICE, nm.RobustMetricClassifier])
def test_bfloat16_autocast_and_mixed_libraries(cls):
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    X, y = planted(60)
    X = torch.tensor(X, dtype=torch.bfloat16)
    expected = seeded(cls).fit(X.float(), y).pairwise_distances(X.float())
    with torch.autocast("cpu"):
        model = seeded(cls).fit(X, torch.tensor(y))
        for A, B in [(X, X.float().numpy()), (X.float().numpy(), X)]:
            np.testing.assert_allclose(model.pairwise_distances(A, B), expected, atol=0.02)


@pytest.mark.parametrize(("exact", "held"), [(2000, 1 << 25), (100, 1 << 25), (100, 0)])
def test_an_audit_computes_its_kernels_in_the_library(monkeypatch, convert, exact, held):
    X, y = planted(300, d=6)
    X[:, -1], y = X[:, -1] > 0, flip_labels(y, 0.2, random_state=0)
    for module in ridge, selection:
        monkeypatch.setattr(module, "EXACT_ROWS", exact)
    monkeypatch.setattr(ridge, "HELD_KERNELS", held)
    options = {"groups": np.arange(300) // 2, "sample_weight": 1 + y, "random_state": 0}
    expected, kinds, kernel = nm.audit_labels(X, y, **options), [], ridge.kernel_matrix
    monkeypatch.setattr(
        ridge, "kernel_matrix", lambda A, B, *a: kinds.append(A is B or type(A)) or kernel(A, B, *a)
    )
    found = nm.audit_labels(foreign := convert(X), convert(y), **options)
    assert set(kinds) == {True, type(foreign)}
    np.testing.assert_allclose(found.table["p_wrong"], expected.table["p_wrong"], atol=0.02)
    assert found.review(np.where(np.arange(300) < 200, y, np.nan)).model.score(foreign, y) > 0.7


def test_tensors_that_numpy_cannot_see():
    """As on a GPU, where np.asarray fails."""
    torch = pytest.importorskip("torch", reason="needs PyTorch")

    class Remote(torch.Tensor):
        def __array__(self, *_, **__):
            raise TypeError("Use Tensor.cpu() first.")

        def cpu(self):
            return self.as_subclass(torch.Tensor)

    X, y = (torch.tensor(part).as_subclass(Remote) for part in planted(60))
    assert nm.RobustMetricClassifier(random_state=0).fit(X, y).score(X, y, y + 1) > 0.8


def test_a_device_without_float64_leaves_the_learners_on_the_host():
    torch = pytest.importorskip("torch", reason="needs PyTorch")

    class Apple(torch.Tensor):
        device = "mps:0"

    X, y = planted(30)
    assert on_device(X, "mps") is X
    tensor = torch.tensor(X).float().as_subclass(Apple)
    assert isinstance(nm.KISSME().fit(tensor, y).transform(tensor), np.ndarray)


@pytest.mark.parametrize("fit", [nm.KISSME().fit, nm.audit_numbers, nm.TableEncoder().fit])
def test_a_dask_frame_is_not_gathered(fit):
    frames, (X, y) = pytest.importorskip("dask.dataframe"), planted(30)
    with pytest.raises(TypeError, match="Dask DataFrame"):
        fit(frames.from_array(X), y)


def test_the_thread_limit_holds_where_blas_cannot_be_asked(monkeypatch):
    monkeypatch.setattr(blocks, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with blocks.blocks_own_the_cores() as threads:
        assert threads == 3
