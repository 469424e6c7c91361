"""The kernel forms of LFDA, MFA and PCCA."""

import numpy as np
import pytest
from reference.comparison import classes, kernel_matrix
from sklearn.datasets import make_circles

import noisymetric as nm
from noisymetric.learners.classic import kernels

KERNELS = ["rbf", "chi2", "rbf-chi2"]
each = pytest.mark.parametrize("name", ["KernelLFDA", "MFA", "PCCA"])
Z, y = classes()
X = np.exp(Z)


@pytest.mark.parametrize("kernel", KERNELS)
def test_coordinates_have_the_kernels_distances(kernel):
    D = kernels.base_distances(kernel, X, X)
    K = kernels.kernel_values(kernel, D, D.mean())
    coordinates, to_coordinates = kernels.kernel_coordinates(K)
    np.testing.assert_allclose((K - K.mean(axis=0)) @ to_coordinates, coordinates, atol=1e-5)
    found, plain = np.sum((coordinates[:, None] - coordinates) ** 2, 2), kernel_matrix(kernel, X)
    expected = np.diag(plain)[:, None] + np.diag(plain) - 2 * plain
    np.testing.assert_allclose(found / found.mean(), expected / expected.mean(), atol=1e-5)


@each
@pytest.mark.parametrize("kernel", KERNELS)
def test_saved_kernel_model_is_the_same_model(name, kernel, tmp_path):
    padded = np.c_[X, np.zeros(len(X))].astype(np.float32)
    model = getattr(nm, name)(3, kernel=kernel).fit(padded[:30], y[:30])
    model.save(tmp_path / "model.npz")
    E = nm.load(tmp_path / "model.npz").transform(padded)
    np.testing.assert_array_equal(E, model.transform(padded))
    assert (E.shape, E.dtype) == ((45, 3), np.float32)
    assert np.isfinite(E).all()
    assert not hasattr(model, "get_mahalanobis_matrix")


@each
def test_rbf_parts_two_rings(name):
    rings, labels = make_circles(200, noise=0.05, factor=0.4, random_state=0)
    model = getattr(nm, name)(1, kernel="rbf").fit(rings[:100], labels[:100])
    assert abs(np.corrcoef(model.transform(rings[100:])[:, 0], labels[100:])[0, 1]) > 0.9


def test_linear_kernel_is_lfda():
    kernel, plain = nm.KernelLFDA(kernel="linear", shrinkage=0.1), nm.LFDA(shrinkage=0.1)
    np.testing.assert_allclose(kernel.fit_transform(X, y), plain.fit_transform(X, y))


@each
def test_kernel_input_is_checked(name, monkeypatch):
    learner = getattr(nm, name)
    with pytest.raises(ValueError, match="kernel must be one of"):
        learner(kernel="poly").fit(X, y)
    with pytest.raises(ValueError, match="negative at row"):
        learner(kernel="chi2").fit(Z, y)
    with pytest.raises(ValueError, match="negative at row"):
        learner(kernel="rbf-chi2").fit(X, y).transform(Z)
    monkeypatch.setattr(kernels, "MAX_LANDMARKS", 10)
    with pytest.raises(ValueError, match="at most 10 rows"):
        learner(kernel="rbf").fit(X, y)
