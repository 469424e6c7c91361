"""Which scorers a large audit pays for."""

import pickle

import numpy as np
import pytest
from reference import hard_cases as cases
from sklearn.metrics import f1_score

import noisymetric as nm
from noisymetric.core.rows import prepare
from noisymetric.engine.classes import selection, shortcut
from noisymetric.noise import flip_labels

N = 2100


def turned(X):
    """As in an embedding, every column holds a little of each direction."""
    rng = np.random.default_rng(1)
    return X @ rng.normal(size=(X.shape[1], 200)) + rng.normal(size=(len(X), 200))


def embedding(rng, n):
    y = rng.integers(4, size=n)
    X = turned(0.6 * rng.normal(size=(4, 50))[y] + rng.normal(size=(n, 50)))
    return X.astype(np.float32), y, flip_labels(y, 0.2, random_state=rng)


def stripes(rng, n):
    X, true, given = cases.stripes_among_useless_columns(rng, n)
    return turned(np.hstack([X, rng.normal(size=(n, 30))])), true, given


def audited(problem, **options):
    X, true, given = problem(np.random.default_rng(0), N + 500)
    return nm.audit_labels(X[:N], given[:N], random_state=0, **options), X[N:], true[N:]


def members(audit):
    return [one.name for one in audit.model.ensemble_.members]


def test_an_embedding_gets_one_scorer_and_its_metric_only_when_asked_for(monkeypatch):
    fits, fit = [], nm.LatentKISSME.fit
    monkeypatch.setattr(nm.LatentKISSME, "fit", lambda *given: fits.append(1) or fit(*given))
    audit, X, true = audited(embedding)
    assert not fits
    again = pickle.loads(pickle.dumps(audit))
    assert audit.model is audit.model and len(fits) == 1
    assert members(audit) == [selection.ALONE.name] and audit.model.score(X, true) > 0.9
    seen, _, given = embedding(np.random.default_rng(0), N + 500)
    direct = nm.RobustMetricClassifier(random_state=0).fit(seen[:N], given[:N])
    for model in audit.model, again.model:
        np.testing.assert_allclose(model.transform(X), direct.transform(X), atol=1e-4)
        np.testing.assert_allclose(model.predict_proba(X), direct.predict_proba(X), atol=1e-4)
    reviewed = audit.review(np.where(np.arange(N) < 300, given[:N], np.nan)).model
    assert reviewed.transform(X).shape == X.shape


def test_a_metric_that_would_pay_is_not_skipped(monkeypatch):
    monkeypatch.setattr(selection, "NEARLY_LINEAR", -np.inf)
    audit, X, true = audited(stripes)
    monkeypatch.setattr(selection, "promised_gain", lambda *_: 0.0)
    skipped = audited(stripes)[0]
    assert "metric-ridge" in members(audit) and members(skipped) == [selection.ALONE.name]
    assert audit.model.score(X, true) > skipped.model.score(X, true) + 0.05


def test_the_users_own_metric_is_always_tried():
    assert selection.ALONE.name not in members(audited(embedding, metric=nm.RCA())[0])


@pytest.mark.parametrize(
    "problem", [cases.directions, cases.skewed_and_wide, cases.scattered_class, cases.radius]
)
def test_spaces_differ_where_lengths_or_skew_matter(problem):
    X = problem(np.random.default_rng(0), N)[0]
    assert not shortcut.spaces_are_alike(X, prepare(X))


def test_one_confusion_among_many_classes_is_still_found():
    rng, true = np.random.default_rng(0), np.arange(N) % 30
    X = rng.normal(size=(30, 160))[true] + rng.normal(size=(N, 160))
    given = np.where((true == 28) & (np.arange(N) < N / 3), 29, true)
    audit = nm.audit_labels(X, given, random_state=0)
    assert members(audit) == [selection.ALONE.name]
    assert f1_score(given != true, audit.table["suspect"]) > 0.9


def test_a_table_pays_for_no_scorer_that_only_repeats_its_linear_ones():
    plain, others = selection.PLAIN[0], selection.OTHERS[::2]
    gains = {selection.FOR_TABLES[1]: 0.5, others[1]: 0.5}

    def likelihood(chosen):
        return max(gains.get(one, 0) for one in chosen) + 0.1 * (others[0] in chosen)

    sure = selection.FOR_TABLES
    chosen = selection.worth_running([plain, *others, *sure], sure, likelihood, lambda _: 1)
    assert chosen == [*sure, plain, others[0]]


def test_plain_numbers_are_not_given_the_scorers_of_a_table():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=6000)
    X = (rng.normal(size=(4, 12))[y] + rng.normal(size=(len(y), 12))) @ rng.normal(size=(12, 12))
    audit = nm.audit_labels(X, flip_labels(y, 0.2, random_state=0), random_state=0)
    assert members(audit) == ["metric-gaussian"]


def test_classes_of_many_clusters_get_every_landmark(monkeypatch):
    def clusters(rng, n):
        cluster = rng.integers(350, size=n)
        X = turned(rng.normal(size=(350, 60))[cluster] + 0.5 * rng.normal(size=(n, 60)))
        return X, cluster % 4, flip_labels(cluster % 4, 0.2, random_state=rng)

    assert selection.ALONE.name not in members(audited(clusters)[0])
    monkeypatch.setattr(selection, "NEARLY_LINEAR", -np.inf)
    assert members(audited(clusters)[0]) == [selection.ALONE.name]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_late_metric_depends_on_nothing_that_happens_meanwhile():
    X, _, given = embedding(np.random.default_rng(0), N)
    expected = nm.LatentKISSME(tol=0.02).fit(X, given).transform(X)
    audit = nm.audit_labels(changed := X.copy(), given, random_state=0)
    one_class = audit.review(np.zeros(N, int))
    changed[:] = X[::-1]
    for model in audit.model, one_class.model:
        np.testing.assert_allclose(model.transform(X), expected, atol=1e-4)


def test_a_tiny_weight_and_a_huge_value_spoil_nothing():
    X, true, given = embedding(np.random.default_rng(0), N)
    X, y, weights = X / np.float64(100), np.r_[np.nan, given[1:]], np.r_[np.ones(N - 1), 1e-100]
    X[0, 3] = 3.4e38
    table = nm.audit_labels(X, y, sample_weight=weights, random_state=0).table
    assert table["stray"][0] and f1_score((given != true)[1:], table["suspect"][1:]) > 0.9
