"""Rules as voters: sources that speak for one class, on rows of their choosing."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import noisymetric as nm
from noisymetric.cli import main
from noisymetric.noise import flip_labels
from noisymetric.noise.rules import novelty


def ruled(c=2, n=900, seed=0, each=4):
    """Features, Snorkel's L and the truth. The last rule is broad, and no better than chance."""
    rng = np.random.default_rng(seed)
    true = rng.integers(c, size=n)
    X = rng.normal(size=(n, c + 2)) + 2.5 * np.eye(c, c + 2)[true]
    fires = [rng.random(n) < np.where(true == k % c, 0.3, 0.03 / (c - 1)) for k in range(c * each)]
    L = [np.where(rows, k % c, -1) for k, rows in enumerate(fires)]
    return X, np.column_stack([*L, np.where(rng.random(n) < 0.5, 0, -1)]), true


def majority_accuracy(L, true):
    tally = np.column_stack([np.sum(k == L, axis=1) for k in range(true.max() + 1)])
    leads = tally == tally.max(axis=1, keepdims=True)
    return np.mean((leads[np.arange(len(L)), true] / leads.sum(axis=1))[tally.any(axis=1)])


@pytest.mark.parametrize("c", [2, 3, 14])
def test_rules_beat_their_majority_and_features_add_to_that(c):
    X, L, true = ruled(c)
    covered = np.any(L >= 0, axis=1)
    alone, both = (nm.audit_votes(A, L, abstain=-1, random_state=0) for A in (None, X))
    scores = [np.mean((a.table["likeliest"] == true)[covered]) for a in (alone, both)]
    assert majority_accuracy(L, true) < scores[0] < scores[1]
    assert both.annotators["accuracy"].idxmin() == L.shape[1] - 1
    assert both.table["label_from"].tolist() == np.where(covered, "votes", "features").tolist()
    assert set(alone.table["label_from"][~covered]) == {"class shares"}
    assert np.mean((both.table["likeliest"] == true)[~covered]) > 0.6


def test_the_columns_that_rules_read_stay_and_one_of_their_majority_does_not():
    X, _, _ = ruled()
    table = pd.DataFrame(X).add_prefix("x").assign(flag=X[:, 0] > 1.5, x4=X[:, 0] + X[:, 2])
    L = np.column_stack([np.where(table["flag"], 0, -1), np.where(X[:, 0] < 1, 1, -1)])
    assert nm.audit_votes(table, L, abstain=-1).set_aside == []
    assert nm.audit_votes(table.assign(made=L.max(axis=1)), L, abstain=-1).set_aside == ["made"]


def test_the_column_that_one_of_a_crowd_thresholds_stays():
    X, _, true = ruled()
    people = [flip_labels(true, 0.2, random_state=k) for k in range(2)]
    assert nm.audit_votes(X, np.column_stack([X[:, 1] > 1.25, *people])).set_aside == []


def test_the_table_of_rules_has_an_interval_only_from_reviews():
    _, L, true = ruled()
    rules = (audit := nm.audit_votes(None, L, abstain=-1)).annotators
    opposed = (L >= 0) & np.any((L[:, :, None] != L[:, None]) & (L[:, None] >= 0), axis=2)
    np.testing.assert_allclose(rules["coverage"], np.mean(L >= 0, axis=0))
    np.testing.assert_allclose(rules["conflicts"], opposed.sum(axis=0) / np.sum(L >= 0, axis=0))
    assert (rules["low"] == 0).all() and (rules["high"] == 1).all() and (rules["habit"] == "").all()
    broad = audit.review(np.where(np.arange(len(L)) < 200, true, np.nan)).annotators.iloc[-1]
    assert 0.35 < broad["low"] < 0.5 < broad["high"] < 0.65


def test_an_exception_overrules_the_rule_that_it_lies_within():
    rows = np.arange(600)
    L = np.column_stack(
        [np.where(rows < 400, 0, -1), np.where(rows < 60, 1, -1), np.where(rows >= 380, 1, -1)]
    )
    assert (nm.audit_votes(None, L, abstain=-1).table["likeliest"][:60] == 1).all()


def test_novelty_is_what_a_slow_count_gives():
    fires = np.random.default_rng(0).random((40, 5)) < [0.2, 0.3, 0.5, 0.6, 0.9]
    sizes, implied = fires.sum(axis=0), np.zeros(fires.shape)
    for a, b in permutations(range(5), 2):
        if (sizes[a], a) < (sizes[b], b):
            share = (np.sum(fires[:, a] & fires[:, b]) - 1) / sizes[a]
            implied[:, b] = np.maximum(implied[:, b], share * fires[:, a])
    np.testing.assert_allclose(novelty(*np.nonzero(fires)), 1 - implied[fires] ** 2)


def test_a_crowd_with_a_few_one_note_annotators_is_no_set_of_rules():
    rng = np.random.default_rng(0)
    votes = np.column_stack([np.tile(rng.integers(2, size=(200, 1)), 5), np.zeros((200, 2))])
    votes[rng.random(votes.shape) < 0.4] = np.nan
    assert "coverage" not in nm.audit_votes(None, votes).annotators


def test_a_known_balance_decides_what_the_votes_leave_open():
    _, L, _ = ruled()
    silent = np.all(L < 0, axis=1)
    for balance, common in [([9, 1], 0), ({1: 0.9, 0: 0.1}, 1)]:
        audit = nm.audit_votes(None, L, abstain=-1, class_balance=balance)
        assert set(audit.table["likeliest"][silent]) == {common}
    for bad in ([1], {0: 0.5, 2: 0.5}, [1, 0], ["a", "b"]):
        with pytest.raises(ValueError, match="a share above 0 for each class"):
            nm.audit_votes(None, L, abstain=-1, class_balance=bad)


def test_abstaining_is_a_gap_in_any_layout_and_is_offered():
    _, L, _ = ruled(n=200)
    long = pd.DataFrame(L).rename_axis(index="item", columns="annotator").stack().rename("label")
    expected = nm.audit_votes(None, np.where(L < 0, np.nan, L)).table
    for votes in (L, L.astype(float), long.reset_index()):
        with pytest.raises(ValueError, match="abstain=-1"):
            nm.audit_votes(None, votes)
        pd.testing.assert_frame_equal(nm.audit_votes(None, votes, abstain=-1).table, expected)


def test_an_abstention_is_no_review_and_its_case_does_not_matter():
    _, L, true = ruled(n=200)
    names = np.array(["ham", "spam", "ABSTAIN"])
    gold = names[np.where(np.arange(200) < 50, true, -1)]
    audit = nm.audit_votes(None, names[L], abstain="abstain", reviewed=gold)
    assert audit.classes.tolist() == ["ham", "spam"] and audit.table["reviewed"].sum() == 50


def test_a_typeset_minus_abstains_too():
    votes = np.array(["ham", "spam", "−1"])[ruled(n=100)[1]]
    assert nm.audit_votes(None, votes, abstain=-1).classes.tolist() == ["ham", "spam"]


def test_the_command_takes_columns_of_rules(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, L, true = ruled(n=300)
    pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(L).add_prefix("rule_")).to_csv("t.csv")
    words = "audit t.csv --votes rule_* --abstain -1 --class-balance 0=1,1=1 -o o.csv --json"
    assert main([*words.split(), "--html", "r.html"]) == 0
    facts, out = json.loads(capsys.readouterr().out), pd.read_csv("o.csv").sort_values("row")
    assert facts["from_features"] == np.all(L < 0, axis=1).sum() > 0
    assert np.mean(out["likeliest"].to_numpy() == true) > 0.9
    assert "Coverage" in (tmp_path / "r.html").read_text("utf-8")


def test_rejected_assignments_are_left_out_and_counted(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [
        (item, who, "ab"[(item + (who > 1)) % 2], "Rejected" if who > 1 else "Approved")
        for item in range(30)
        for who in range(5)
    ]
    columns = ["item", "worker", "label", "AssignmentStatus"]
    pd.DataFrame(rows, columns=columns).to_csv("v.csv", index=False)
    assert main(["audit", "--votes", "v.csv", "-o", "o.csv", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["rejected"], facts["votes"]) == (90, 60)
    assert pd.read_csv("o.csv").sort_values("item")["likeliest"].tolist() == ["a", "b"] * 15


@pytest.mark.parametrize(("name", "majority"), [("trec", 0.537), ("semeval", 0.799)])
def test_real_rules_without_features_beat_their_majority(data_dir, name, majority):
    table = pd.read_csv(data_dir / "rules" / f"{name}.csv.gz").query("split == 'train'")
    audit = nm.audit_votes(None, table.filter(like="rule_"))
    found = audit.table.query("votes > 0")
    assert np.mean(found["likeliest"] == table["truth"][found.index]) > majority
    assert audit.noise_range[0] < np.mean(found["given"] != table["truth"][found.index])
