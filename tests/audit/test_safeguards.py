"""Inputs on which an audit could say more than it knows, or give away more than it should."""

import json
import os
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from reference import hard_cases
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine, make_blobs

import noisymetric as nm
from noisymetric import workflows
from noisymetric.cli import main
from noisymetric.columns.giveaways import find_giveaways
from noisymetric.learners.robust import classifier_fit
from noisymetric.noise import flip_labels
from noisymetric.predict.scorers.landmarks import choose_landmarks, cluster_centres
from noisymetric.wording import share_range


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blobs(sizes, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(y), 6)) + 5 * np.eye(6)[y], y


def write(X, y):
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)


def accepted(decisions=None):
    return workflows.apply_file("t.csv", decisions, label="y", accept=0.9, output="new.csv")


def found(audit, given, true):
    return audit.table["suspect"][given != true].mean()


def test_there_is_a_floor_until_reviews_give_a_ceiling(capsys):
    X, true = blobs([100] * 3)
    audit = nm.audit_labels(X, given := flip_labels(true, 0.2, random_state=0), random_state=0)
    assert 0.15 < audit.noise_range[0] <= 0.2 and audit.noise_range[1] == 1
    rows = np.isin(np.arange(300), audit.next_to_review(50, random_state=0))
    assert audit.review(np.where(rows, true, np.nan)).noise_range[1] < 0.35
    write(X, given)
    assert main(["audit", "t.csv", "--label", "y", "-o", "o.csv", "--html", "r.html"]) == 0
    for text in (capsys.readouterr().out, Path("r.html").read_text("utf-8")):
        text = " ".join(text.lower().split())
        assert "at least 1" in text and "only reviews give a ceiling" in text


def test_a_floor_is_never_worded_as_at_least_nothing():
    words = [share_range((floor, 1)) for floor in (0, 0.00037, 0.0059, 0.29)]
    assert words == ["possibly none", "at least 0.03%", "at least 0.5%", "at least 29%"]


@pytest.mark.parametrize("words", ["audit -o o.csv", "fit -o m.npz"])
def test_without_a_verdict_there_is_no_rate(words, capsys):
    rng = np.random.default_rng(0)
    write(rng.normal(size=(200, 3)), rng.integers(2, size=200))
    assert main([*words.split(), "t.csv", "--label", "y", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["reliable"], facts["noise_rate"], facts["noise_range"]) == (False, None, [0, 1])


@pytest.mark.parametrize("size", [1, 30])
def test_a_catch_all_class_is_spared_and_other_mistakes_are_not(size):
    X, true = blobs([100] * 3)
    given = true.copy()
    given[5 : 5 + 9 * size : 9], given[[0, 100]] = 3, [1, 2]
    with pytest.warns(UserWarning, match="what sets the class 3 apart"):
        audit = nm.audit_labels(X, given, random_state=0)
    assert audit.table.query("suspect").index.tolist() == [0, 100]
    assert (audit.table["likeliest"][given == 3] == 3).all() and audit.noise_range[0] <= 2 / 300


def test_a_class_that_only_holds_its_share_of_even_noise_is_not_spared():
    X, true = blobs([150, 150, 150, 6])
    X[true == 3, 3] -= 5
    given = flip_labels(true, 0.3, random_state=0)
    suspect = nm.audit_labels(X, given, random_state=0).table["suspect"]
    assert suspect[(given == 3) & (true != 3)].mean() > 0.9


def test_accept_mends_flips_but_does_not_swap_two_names_for_one_class():
    X, true = blobs([200, 100, 100, 100])
    write(X, flip_labels(true, 0.1, random_state=0))
    assert accepted().accepted >= 45 and (pd.read_csv("new.csv")["y"] != true).sum() <= 5
    write(X, np.where((true == 0) & (X[:, 5] + np.arange(500) % 3 > 1), 4, true))
    assert accepted().accepted == 0


def test_two_names_for_one_class_are_named_and_not_suspected_of_each_other():
    X, true = load_digits(n_class=5, return_X_y=True)
    given = np.where((true == 3) & (np.random.default_rng(0).random(len(X)) < 0.5), 5, true)
    wrong = np.flatnonzero(true == 0)[:4]
    given[wrong] = 3, 3, 5, 5
    with pytest.warns(UserWarning, match="do not tell these classes apart: 3 and 5"):
        audit = nm.audit_labels(X, given, random_state=0)
    suspect = audit.table["suspect"]
    assert suspect[wrong].all() and suspect[true == 3].sum() <= 2 and audit.noise_range[0] < 0.01


@pytest.mark.parametrize("rate", [0.2, 0.35])
def test_flips_both_ways_between_two_distinct_classes_are_found(rate):
    X, true = blobs([150] * 4)
    given = np.where((true > 1) & (np.random.default_rng(0).random(600) < rate), 5 - true, true)
    assert found(nm.audit_labels(X, given, random_state=0), given, true) > 0.8


def test_accept_holds_back_one_common_kind_of_mistake_until_it_is_reviewed():
    X, true = blobs([150] * 3)
    X[:, :3] -= 1.5 * np.eye(3)[true]
    write(X, np.where(np.arange(450) < 40, 1, true))
    first = accepted()
    assert first.held_back[0].count >= 10 and "1 → 0" in first.held_back[0].reason
    decide([0, 1, 2], [60, 200, 220, 400], true)
    assert not (second := accepted("d.csv")).held_back and second.accepted > first.accepted + 5


def decide(changed, kept, true):
    given = pd.read_csv("t.csv")["y"]
    rows = [(r, given[r], "change" if r in changed else "keep", true[r]) for r in changed + kept]
    pd.DataFrame(rows, columns=["row", "given", "decision", "corrected"]).to_csv(
        "d.csv", index=False
    )


def test_accept_does_not_gut_a_class_unless_reviews_agree(capsys):
    X, true = blobs([600, 30])
    given = flip_labels(true, 0.1, random_state=0)
    write(X, given)
    assert main(["apply", "t.csv", "--label", "y", "--accept", "0.9", "-o", "new.csv"]) == 0
    assert "1 would lose most of its rows" in capsys.readouterr().out
    assert (pd.read_csv("new.csv")["y"][given == 1] == 1).all()
    wrong, right = np.flatnonzero(given > true), np.flatnonzero(given == true)
    decide(wrong[:3].tolist(), right[::40].tolist(), true)
    assert accepted("d.csv").accepted >= 50


def giveaways(y, rng):
    n, words = len(y), ["the", "case", "was", "seen", "by", "a", "doctor", "today", "at", "home"]
    days = pd.to_timedelta(400 * y + rng.integers(300, size=n), "D")
    return {
        "amount": y * rng.uniform(1, 100, n),
        "copy with gaps": np.where(rng.random(n) < 0.05, np.nan, y),
        "score": y + rng.random(n),
        "gaps": np.where(y == 1, np.nan, rng.normal(size=n)),
        "category": np.array([["a", "b"], ["c", "d"]])[y, rng.integers(2, size=n)],
        "date": (pd.Timestamp("2020-01-01") + days).astype(str),
        "text": [" ".join([*rng.choice(words, 6), ["benign", "malignant"][k]]) for k in y],
        "order": 1.5 * np.argsort(np.argsort(y, kind="stable")),
    }


@pytest.fixture(scope="module")
def cancer():
    X, true = load_breast_cancer(return_X_y=True, as_frame=True)
    X, true = X.iloc[::2, 20:26].reset_index(drop=True), true.to_numpy()[::2]
    given = flip_labels(true, 0.1, random_state=0)
    return X, given, true, giveaways(given, np.random.default_rng(0))


@pytest.mark.parametrize("kind", giveaways(np.arange(2), np.random.default_rng(0)))
def test_a_giveaway_is_named_and_set_aside(cancer, kind):
    X, given, true, made = cancer
    with pytest.warns(UserWarning, match="'made' gives the label away.*It is set aside"):
        audit = nm.audit_labels(X.assign(made=made[kind]), given, random_state=0)
    assert audit.set_aside == ["made"] and found(audit, given, true) > 0.8


def test_a_giveaway_stays_out_of_the_saved_model_and_can_be_put_back(cancer):
    X, given, true, made = cancer
    A = np.column_stack([X, made["score"]])
    nm.audit_labels(A, given, random_state=0).model.save("m.npz")
    model, other = nm.load("m.npz"), np.column_stack([X, made["score"][::-1]])
    np.testing.assert_array_equal(model.predict_proba(A), model.predict_proba(other))
    kept = nm.audit_labels(A, given, keep_columns=[6], random_state=0)
    assert kept.set_aside == [] and found(kept, given, true) < 0.3
    with pytest.raises(ValueError, match="no feature '7' to keep"):
        nm.audit_labels(A, given, keep_columns=[7])


def test_two_measurements_of_the_label_are_set_aside_and_new_rows_need_neither(cancer):
    X, given, _, made = cancer
    table = X.assign(a=made["score"], b=made["order"])
    audit = nm.audit_labels(table, given, random_state=0)
    assert audit.set_aside == ["a", "b"]
    np.testing.assert_array_equal(audit.model.predict(X), audit.model.predict(table))


def test_the_classifier_sets_a_giveaway_aside_unless_it_is_kept(cancer):
    X, given, true, made = cancer
    table, model = X.assign(a=made["score"]), nm.RobustMetricClassifier(random_state=0)
    with pytest.warns(UserWarning, match="'a' gives the label away.*keep_columns="):
        assert model.fit(table, given).score(table, true) > 0.93
    model.set_params(keep_columns=pd.Index(["a"])).fit(table, given).save("m.npz")
    assert nm.load("m.npz").score(table, given) > 0.97


def test_a_matrix_is_looked_through_once_and_the_advice_can_be_typed(cancer, capsys):
    X, given, _, made = cancer
    np.savez("t.npz", X=np.column_stack([X, made["score"], made["order"]]), y=given)
    words, right = ["fit", "t.npz", "--label", "y", "-o", "m.npz", "--json"], []
    for more in ([], ["--keep-columns", "6,7"]):
        with patch.object(classifier_fit, "find_giveaways", wraps=find_giveaways) as find:
            assert main([*words, *more]) == 0
        out, err = capsys.readouterr()
        assert find.call_count == 1
        assert ("--keep-columns 6 puts it back" in " ".join(err.split())) == (not more)
        right.append(json.loads(out)["held_out"]["learned"])
    assert right[0] < 0.9 < right[1]


@pytest.fixture(scope="module")
def crowd(cancer):
    """Four annotators, so that some items are tied; and the items with columns of their votes."""
    X, _, true, _ = cancer
    votes = pd.DataFrame({f"v{k}": flip_labels(true, 0.3, random_state=k) for k in range(4)})
    majority = votes.mean(axis=1) + np.random.default_rng(0).normal(0, 0.01, len(X)) > 0.5
    votes["v1"] = votes["v1"].mask((votes.sum(axis=1) % 4 == 0) & (votes.index % 2 == 0))
    return X.assign(most=majority * 1, one=votes["v1"].map({0: "bad", 1: "good"})), votes, true


def test_columns_of_the_majority_and_of_one_annotator_are_set_aside(crowd):
    X, votes, true = crowd
    audit, kept = (nm.audit_votes(X, votes, random_state=0, keep_columns=k) for k in (None, "*"))
    assert (audit.set_aside, kept.set_aside) == (["one", "most"], [])
    right = [np.mean(one.table["likeliest"] == true) for one in (audit, kept)]
    assert right[0] > right[1] + 0.05
    assert nm.audit_votes(X[["one"]], votes).model is None
    X.join(votes).to_csv("t.csv", index=False)
    for keep, aside in [((), ["one", "most"]), ("most", ["one"])]:
        contents = workflows.audit_file("t.csv", annotator="v*", keep_columns=keep).contents
        assert contents.left_out == dict.fromkeys(aside, "gives the label away")
    with pytest.raises(ValueError, match="own columns, and no votes"):
        workflows.audit_file("t.csv", annotator="v*", show="v0")


def test_the_commands_leave_out_giveaways_that_vouch_for_each_other(cancer):
    X, given, _, made = cancer
    X.assign(a=made["category"], b=made["amount"], y=given).to_csv("t.csv", index=False)
    result = workflows.fit_file("t.csv", label="y")
    assert result.contents.left_out == dict.fromkeys("ab", "gives the label away")
    assert len(result.model.predict(X)) == len(X)
    assert not workflows.audit_file("t.csv", label="y", keep_columns="a,b").contents.left_out


@pytest.mark.parametrize("rate", [0, 0.1])
@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_honest_strong_features_stay(load, rate):
    X, true = load(return_X_y=True)
    assert nm.audit_labels(X, flip_labels(true, rate, random_state=0)).set_aside == []


@pytest.mark.parametrize(("seed", "d", "c"), [(8, 2, 5), (13, 3, 3), (29, 3, 5), (32, 2, 5)])
def test_a_measurement_stays_where_the_others_merely_overlap(seed, d, c):
    X, y = make_blobs(600, d, centers=c, cluster_std=1 + seed // 12 % 2, random_state=seed)
    assert nm.audit_labels(X, y, random_state=0).set_aside == []


def test_the_only_column_that_tells_stays_with_a_warning():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    with pytest.warns(UserWarning, match="the others say too little to check it"):
        audit = nm.audit_labels(np.column_stack([y, rng.normal(size=(200, 3))]), y, random_state=0)
    assert audit.set_aside == []


def visits():
    rng, (centres, true) = np.random.default_rng(0), blobs([30, 30])
    given, patient = flip_labels(true, 0.15, random_state=0), np.arange(60).repeat(5)
    X = 0.6 * centres[patient] + 0.5 * rng.normal(size=(300, 6))
    table = pd.DataFrame(X).add_prefix("x").assign(patient_id=[f"p{k}" for k in patient])
    return table, given[patient], true[patient]


def test_repeated_ids_that_share_labels_are_groups():
    table, given, _ = visits()
    named = nm.audit_labels(table, given, groups=table["patient_id"], random_state=0)
    with pytest.warns(UserWarning, match="same 'patient_id' mostly share a label"):
        pd.testing.assert_frame_equal(
            nm.audit_labels(table, given, random_state=0).table, named.table
        )
    table.assign(y=given).to_csv("t.csv", index=False)
    with pytest.warns(UserWarning, match="same 'patient_id' mostly share a label"):
        assert workflows.audit_file("t.csv", label="y").contents.groups == 60


def test_a_category_of_many_codes_is_an_id_too():
    table, given, _ = visits()
    table = table.rename(columns={"patient_id": "patient"})
    named = nm.audit_labels(table, given, groups=table["patient"], random_state=0)
    pd.testing.assert_frame_equal(nm.audit_labels(table, given, random_state=0).table, named.table)
    table.assign(y=given).to_csv("t.csv", index=False)
    assert workflows.audit_file("t.csv", label="y").contents.groups == 60


def test_repeated_ids_with_unrelated_labels_are_not():
    table, given, _ = visits()
    table["patient_id"] = np.random.default_rng(0).permutation(table["patient_id"])
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*mostly share a label")
        assert nm.audit_labels(table, given, random_state=0).reliable


@pytest.mark.parametrize("kind", ["jitter", "rescaling"])
def test_augmented_copies_do_not_vouch_for_each_other(kind):
    (X, true), rng = load_iris(return_X_y=True), np.random.default_rng(0)
    X = X + 0.2 * rng.normal(size=X.shape)
    given = np.tile(flip_labels(true, 0.15, random_state=0), 3)
    jittered = [X + 0.04 * X.std(axis=0) * rng.normal(size=X.shape) for _ in range(3)]
    copies = jittered if kind == "jitter" else [X, 1.03 * X, 0.97 * X]
    audit = nm.audit_labels(np.vstack(copies), given, random_state=0)
    assert len(audit.copies) > 400 and found(audit, given, np.tile(true, 3)) > 0.8


def test_lightly_edited_texts_do_not_vouch_for_each_other():
    texts, given, true = hard_cases.edited_texts(np.random.default_rng(0), copied=True)
    assert found(nm.audit_labels(texts, given, random_state=0), given, true) > 0.85


@pytest.mark.parametrize("n", [3, 4, 10, 90])
def test_centres_are_means_of_three_rows_or_more_and_share_none(n):
    # Each row has a column of its own, so a centre shows what it is the mean of.
    rows = np.column_stack([np.eye(n), np.random.default_rng(0).normal(size=(n, 2))])
    members = cluster_centres(rows, n // 2 + 1)[:, :n] > 0
    assert members.sum(axis=1).min() >= 3 and (members.sum(axis=0) == 1).all()


def test_a_model_file_holds_no_training_row():
    X, y = load_wine(return_X_y=True)
    nm.RobustMetricClassifier(random_state=0).fit(X, y).save("m.npz")
    seen = [space(X) for space in nm.load("m.npz").ensemble_.spaces.values()]
    with np.load("m.npz") as stored:
        tables = [stored[name] for name in stored.files if stored[name].ndim == 2]
    pairs = [(A, rows) for A in tables for rows in [X, *seen] if A.shape[1] == rows.shape[1]]
    assert len(pairs) > 3 and min(cdist(A, rows).min() for A, rows in pairs) > 1e-3


def test_a_column_that_is_no_feature_is_shown_only_if_asked_for():
    X, true = blobs([40, 40])
    notes = [f"write to person {k} at the secret address" for k in range(80)]
    table = pd.DataFrame(X).add_prefix("x").assign(y=flip_labels(true, 0.1, random_state=0))
    table.assign(note=notes).to_csv("t.csv", index=False)
    for show in ((), "note"):
        files = {"output": "o.csv", "html": "r.html"}
        workflows.audit_file("t.csv", label="y", features="x*", show=show, **files)
        assert all(("secret" in Path(f).read_text("utf-8")) == bool(show) for f in files.values())


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes")
@pytest.mark.parametrize(("mode", "expected"), [(0o400, 0o600), (0o640, 0o640), (0o666, 0o644)])
def test_outputs_are_no_more_open_than_their_input(mode, expected, request):
    old = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(old))
    write(*blobs([20, 20]))
    Path("t.csv").chmod(mode)
    Path("o.xlsx").touch()
    workflows.audit_file("t.csv", label="y", output="o.xlsx", html="r.html")
    workflows.fit_file("t.csv", label="y", output="m.npz")
    workflows.predict_file("m.npz", "t.csv", output="p.parquet")
    accepted()
    modes = {path.name: path.stat().st_mode & 0o777 for path in Path().iterdir()}
    assert modes == dict.fromkeys(modes, expected) | {"t.csv": mode} and len(modes) == 7


def test_triplets_with_one_anchor_are_fitted_without_a_comparison():
    write(*blobs([15, 15]))
    triplets = [(0, near, far) for near in range(1, 8) for far in range(15, 22)]
    pd.DataFrame(triplets, columns=["anchor", "nearer", "farther"]).to_csv("q.csv", index=False)
    assert "Too few anchors" in workflows.fit_file("t.csv", triplets="q.csv").not_compared


def test_decisions_on_pairs_are_not_audited_against_themselves():
    names = [f"{word} kettle number {k}" for k in range(20) for word in ("steel", "steal")]
    pd.DataFrame({"name": names}).to_csv("t.csv", index=False)
    rows = [(k, k + 1, "different" if k % 2 else "same", "keep") for k in range(39)]
    pd.DataFrame(rows, columns=["first", "second", "given", "decision"]).to_csv(
        "d.csv", index=False
    )
    assert workflows.fit_file("t.csv", decisions="d.csv").method == "matcher"
    with pytest.raises(ValueError, match="Say what to learn from"):
        workflows.audit_file("t.csv", decisions="d.csv")


def test_landmarks_do_not_give_away_the_one_row_with_a_rare_value():
    rows = np.c_[np.random.default_rng(1).normal(size=(300, 8)), np.arange(300) == 17]
    drawn = choose_landmarks(rows, 200)[len(cluster_centres(rows, 151)) :] - rows.mean(axis=0)
    for seed in range(3):
        guessed = np.random.default_rng(seed).standard_normal(drawn.shape, np.float32)
        root = np.linalg.lstsq(guessed, drawn)[0]
        for covariance in root.T @ root, drawn.T @ drawn:
            assert np.abs(covariance[8] / covariance[8, 8] - rows[17]).max() > 0.5


@pytest.mark.parametrize(
    ("flag", "columns"),
    [
        ("pairs", {"a": range(40), "b": range(10, 50), "same": ["yes", "no"] * 20}),
        ("triplets", {"anchor": range(40), "nearer": range(5, 45), "farther": range(10, 50)}),
        (
            "votes",
            {"item": [*range(60)] * 2, "annotator": [*"a" * 60, *"b" * 60], "label": [0, 1] * 60},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_numbers_that_may_be_ids_or_positions_are_not_guessed_at(flag, columns):
    ids = np.random.default_rng(0).permutation(60)
    pd.DataFrame(blobs([30, 30])[0]).add_prefix("x").assign(id=ids).to_csv("t.csv", index=False)
    pd.DataFrame(columns).to_csv("other.csv", index=False)
    with pytest.raises(ValueError, match="--id id for ids, or --ignore id for positions"):
        workflows.audit_file("t.csv", **{flag: "other.csv"})
    for how in "id", "ignore":
        assert len(workflows.audit_file("t.csv", **{flag: "other.csv", how: "id"}).table) >= 40
