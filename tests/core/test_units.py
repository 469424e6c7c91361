"""Units and width where there are about as many columns as rows."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import noisymetric as nm
from noisymetric.core.rows import prepare, scale_rows
from noisymetric.learners.catalog import CLASSIFIER, LEARNERS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def table(n, d):
    """Three classes, shifted by 0.4 SD in each column, in units from 0.1 to 10."""
    rng, y = np.random.default_rng(0), np.arange(n) % 3
    shifts, units = 0.4 * rng.normal(size=(3, d)), 10 ** rng.uniform(-1, 1, d)
    return (rng.normal(size=(n, d)) + shifts[y]) * units, y


def columns(kind, n=100, d=100):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(n, d))
    match kind:
        case "alike":
            return noise * rng.uniform(0.8, 1.2, d)
        case "word counts":
            return rng.multinomial(200, (p := 1 / np.arange(1, 1001)) / p.sum(), n) * 1.0
        case "loadings":
            return noise + rng.normal(size=(n, 1)) * rng.uniform(0, 4, d)
        case "components of more rows":
            return PCA(d).fit_transform(rng.normal(size=(4 * n, d)) / np.arange(1, d + 1))[:n]
        case "units":
            return table(n, d)[0]
        case "falling units":
            X = table(n, d)[0]
            return X / X.std(axis=0) * np.logspace(1, -1, d)
        case "one-hot and an age":
            return np.c_[rng.random((n, d)) < rng.uniform(0.02, 0.5, d), 40 + 13 * noise[:, 0]]


@pytest.mark.parametrize("kind", ["alike", "word counts", "loadings", "components of more rows"])
def test_a_shared_unit_is_kept(kind):
    factor = scale_rows(columns(kind)).factor
    np.testing.assert_allclose(factor, factor[0])


@pytest.mark.parametrize("kind", ["units", "falling units", "one-hot and an age"])
def test_different_units_are_removed(kind):
    np.testing.assert_allclose(scale_rows(columns(kind)).dense().std(axis=0), 1)


def test_one_more_row_changes_little():
    X = columns("loadings", n=180, d=40)
    views = [prepare(X[:n], support=n) for n in range(30, 180)]
    widths = [view.shape[1] for view in views]
    assert (widths[0], widths[-1]) == (7, 40) and np.abs(np.diff(widths)).max() <= 1
    spreads = [np.log((view.source or view).dense().std(axis=0)).std() for view in views]
    assert spreads[-1] < 1e-9 < 0.3 < spreads[0] and np.abs(np.diff(spreads)).max() < 0.05


@pytest.mark.parametrize(
    ("shape", "support", "width"),
    [((400, 600), None, 600), ((100, 512), None, 512), ((100, 513), None, 25), ((99, 22), 30, 22)],
)
def test_columns_stay_while_they_are_affordable(shape, support, width):
    assert prepare(table(*shape)[0], support=support).shape[1] == width


NAMES = ["latent-kissme", "re-kissme", "kissme", "nca", "robust-nca", "lmnn", "itml", "dml-eig"]


@pytest.mark.parametrize("method", [CLASSIFIER, *map(LEARNERS.get, NAMES)], ids=lambda m: m.name)
def test_no_cliff_where_rows_equal_columns(method):
    X, y = table(700, 100)
    for n in (100, 101):
        model = method.build(0)
        if method is not CLASSIFIER:
            model = make_pipeline(model, KNeighborsClassifier())
        assert model.fit(X[:n], y[:n]).score(X[200:], y[200:]) > 0.88


def test_a_few_telling_columns_survive():
    X, y = np.random.default_rng(0).normal(size=(400, 100)), np.arange(400) % 3
    X[:, :3] += 4 * np.eye(3)[y]
    X *= np.logspace(-1, 1, 100)
    model = make_pipeline(nm.LatentKISSME(), KNeighborsClassifier()).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.93


def test_lomo_components_of_other_rows_keep_their_spreads(data_dir):
    rows = prepare(np.load(data_dir / "reid/ward_subset_lomo.npz")["X"][:315])
    assert rows.shape[1] == 78
    np.testing.assert_allclose(rows.source.factor, rows.source.factor[0])
