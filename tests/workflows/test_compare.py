"""The comparison with Euclidean distance that a fit reports."""

import internals
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import noisymetric as nm

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KISSME = {"method": "kissme", "metric_only": True}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fitted(X, y, groups=None, **options):
    named = {} if groups is None else {"source": groups}
    np.savez("t.npz", X=X, y=y, **named)
    return nm.workflows.fit_file("t.npz", label="y", group=next(iter(named), None), **options)


def test_auc_terms_give_the_auc_and_delongs_error():
    rng = np.random.default_rng(0)
    similar = rng.random(400) < 0.3
    distances = np.round(rng.normal(size=400) - similar, 1)
    terms = internals.get("auc_terms")(distances, similar)
    assert terms.mean() == pytest.approx(roc_auc_score(similar, -distances))
    wins = (1 + np.sign(distances[~similar] - distances[similar][:, None])) / 2
    variance = wins.mean(axis=1).var() / len(wins) + wins.mean(axis=0).var() / wins.shape[1]
    assert terms.var() / 400 == pytest.approx(variance)


def test_labels_that_mean_nothing_show_no_gain():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 60)), rng.integers(2, size=200)
    result = fitted(X, y, **KISSME).held_out
    assert result.verdict == "no clear difference" and result.learned < 0.62


def test_a_sample_of_many_small_classes_keeps_them_whole(monkeypatch):
    internals.replace(monkeypatch, rows_compared=200)
    rng = np.random.default_rng(0)
    y = np.arange(4000) // 2
    X = np.hstack([rng.normal(size=(2000, 4))[y], np.zeros((4000, 4))])
    X += rng.normal(size=X.shape) * np.repeat([0.01, 1], 4)
    result = fitted(X, y, **KISSME).held_out
    assert result.measure == "rank-1 match in unseen classes"
    assert 150 < result.n_held_out <= 200 and result.learned > 0.95 > result.euclidean


def repeated(times, jitter, n_classes=2, n=150):
    """Each row ``times`` over, with a label that means nothing."""
    rng = np.random.default_rng(0)
    source = np.tile(np.arange(n), times)
    X = rng.normal(size=(n, 10))[source] + jitter * rng.normal(size=(len(source), 10))
    return X, (rng.permutation(n) % n_classes)[source], source


@pytest.mark.parametrize(("times", "jitter"), [(2, 0), (4, 0), (4, 1e-3)])
def test_copies_with_meaningless_labels_score_near_chance(times, jitter):
    X, y, _ = repeated(times, jitter)
    result = fitted(X, y).held_out
    assert max(result.euclidean, result.learned, result.classifier) < 0.62


@pytest.mark.parametrize("limit", [8000, 700])
def test_named_groups_stay_on_one_side(monkeypatch, limit):
    internals.replace(monkeypatch, rows_compared=limit)
    X, y, source = repeated(8, 0.5)
    assert fitted(X, y, **KISSME).held_out.euclidean > 0.75
    assert fitted(X, y, source, **KISSME).held_out.euclidean < 0.6


def test_the_inner_classifier_gets_the_groups(monkeypatch):
    fit, sizes = nm.RobustMetricClassifier.fit, {}

    def spy(self, X, y, *, groups, **options):
        sizes.setdefault(len(X), set()).update(np.unique(groups, return_counts=True)[1])
        return fit(self, X, y, groups=groups, **options)

    monkeypatch.setattr(nm.RobustMetricClassifier, "fit", spy)
    X, y, source = repeated(3, 2, n=40)
    fitted(X, y, source)
    assert min(sizes) < len(X) and set().union(*sizes.values()) == {3}
    of_two = fitted(X, y, source % 2)
    assert of_two.held_out is None and "Too few groups" in of_two.not_compared


@pytest.mark.parametrize(("times", "jitter", "named"), [(4, 0, False), (2, 0.4, True)])
def test_in_unseen_classes_a_row_is_not_matched_to_its_own_group(times, jitter, named):
    X, y, source = repeated(times, jitter, n_classes=75)
    result = fitted(X, y, source if named else None, **KISSME).held_out
    assert result.measure == "rank-1 match in unseen classes"
    assert result.n_held_out == len(X) and max(result.euclidean, result.learned) < 0.2


def test_copies_do_not_narrow_the_margin():
    compare = internals.get("compare_scores")
    scores = np.random.default_rng(0).integers(2, size=(2, 100))
    once = compare("", scores)
    four_times = compare("", np.tile(scores, 4), np.tile(np.arange(100), 4))
    assert four_times.standard_error == pytest.approx(once.standard_error)


def test_no_trained_triplet_says_what_a_held_out_query_should_find(monkeypatch):
    rng, by_marks, checked = np.random.default_rng(0), internals.get("queries_by_marks"), []
    triplets = np.array([rng.choice(20, 3, replace=False) for _ in range(200)])

    def spy(rows, pairs, *more):
        first, second = np.isin(pairs, rows).T
        checked.append(not (second & ~first).any())
        return by_marks(rows, pairs, *more)

    internals.replace(monkeypatch, queries_by_marks=spy)
    np.save("x.npy", rng.normal(size=(20, 3)))
    pd.DataFrame(triplets, columns=["anchor", "near", "far"]).to_csv("three.csv", index=False)
    nm.workflows.fit_file("x.npy", triplets="three.csv")
    assert checked and all(checked)
