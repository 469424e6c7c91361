"""Several reviewers, who can be wrong."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import f1_score

import noisymetric as nm
from noisymetric.engine.reviews import nearby, weighing
from noisymetric.noise import flip_labels

N = 1200
TRUE = np.arange(N) % 4
X = np.random.default_rng(0).normal(size=(N, 6)) + 2.5 * np.eye(6)[TRUE]
GIVEN = flip_labels(np.where((TRUE == 0) & (X[:, 5] > 0.3), 1, TRUE), 0.1, random_state=0)
WRONG = GIVEN != TRUE


@pytest.fixture(scope="module")
def audit():
    return nm.audit_labels(X, GIVEN, random_state=0)


def said(name, rows, labels=TRUE, **more):
    return pd.DataFrame({"item": rows, "reviewer": name, "label": labels[rows], **more})


@pytest.fixture(scope="module")
def ana(audit):
    return said("ana", audit.next_to_review(120, random_state=2))


def f1(audit):
    return f1_score(WRONG, audit.table["suspect"])


def test_each_reviewers_accuracy_is_recovered(audit, ana):
    sloppy = flip_labels(TRUE, 0.35, random_state=1)
    bo = said("bo", np.r_[ana["item"][:60], :200], sloppy).drop_duplicates()
    people = audit.review(pd.concat([ana, bo])).reviewers
    assert people.index.tolist() == ["ana", "bo"] and people["votes"].tolist() == [120, len(bo)]
    assert people.loc["ana", "accuracy"] > 0.95
    assert (
        people.loc["bo", "low"]
        < np.mean(bo["label"] == TRUE[bo["item"]])
        < people.loc["bo", "high"]
    )
    assert audit.reviewers is None and audit.review(TRUE).reviewers is None


def test_a_slip_is_asked_again_and_two_others_overrule_it(audit, ana):
    plain = np.setdiff1d(np.argsort(audit.table["p_wrong"].to_numpy())[:30], ana["item"])
    row = plain[TRUE[plain] == 2][:1]
    table = pd.concat([ana, said("ana", row, TRUE + 1)])
    after = audit.review(table)
    assert 0 < after.table["p_wrong"][row[0]] < 0.9
    assert row[0] in after.next_to_review(30, random_state=0)[:10]
    after = audit.review(pd.concat([table, said("bo", row), said("cy", row)]))
    assert after.table["p_wrong"][row[0]] < 0.01 and row[0] not in after.next_to_review(N)
    after = audit.review(
        pd.concat([table, said("bo", row), said("cy", row, TRUE + 1, status="final")])
    )
    assert after.table["p_wrong"][row[0]] == 1 and row[0] not in after.next_to_review(N)


def test_final_answers_are_a_vector_and_any_table_serves(audit, ana):
    vector = np.where(np.isin(np.arange(N), ana["item"]), TRUE, np.nan)
    final = audit.review(pl.DataFrame(ana.assign(status="final").to_dict("list")))
    pd.testing.assert_frame_equal(final.table, audit.review(vector).table, atol=1e-3)
    pd.testing.assert_frame_equal(audit.review(ana[:0]).table, audit.table)


@pytest.mark.parametrize("status", ["", "model"])
def test_many_poor_answers_help_and_leave_the_interval_alone(audit, ana, status):
    poor = said("llm", np.arange(N), flip_labels(TRUE, 0.3, random_state=2), status=status)
    before, after = audit.review(ana), audit.review(pd.concat([ana, poor]))
    assert f1(after) > f1(before) + 0.02
    assert after.noise_range == pytest.approx(before.noise_range, abs=0.02)
    assert after.table["reviewed"].sum() == (120 if status else N)


def test_answers_that_echo_the_labels_do_no_harm(audit, ana, monkeypatch):
    table = pd.concat([ana, said("lazy", np.arange(N), GIVEN)])
    after = audit.review(table)
    assert f1(after) > f1(audit.review(ana)) - 0.01
    assert after.noise_range[0] < WRONG.mean() < after.noise_range[1]
    monkeypatch.setattr(weighing, "NEARLY", 0)
    assert f1(audit.review(table)) < f1(after) - 0.1


def test_a_model_alone_gives_no_ceiling_and_its_rows_stay_open(audit):
    with pytest.warns(UserWarning, match="no ceiling"):
        after = audit.review(said("llm", np.arange(N), status="model"))
    assert after.noise_range[1] == 1 and not after.table["reviewed"].any()
    assert f1(after) > f1(audit) and after.table["confidence"].min() < 0.9
    assert len(after.next_to_review(N)) == N


def test_it_says_how_many_more_reviews_give_a_ceiling(audit, ana):
    with pytest.warns(UserWarning, match=r"About [2-6]0 more"):
        few = audit.review(ana[:3])
    assert few.noise_range[1] == 1
    assert audit.review(ana[: 3 + few.findings.reviews_needed]).noise_range[1] < 0.5


def test_rows_that_were_picked_do_not_bias_the_interval(audit, ana):
    picked = said("ana", np.setdiff1d(np.flatnonzero(WRONG), ana["item"])[::2], drawn=False)
    low, high = audit.review(pd.concat([ana, picked])).noise_range
    assert low <= WRONG.mean() <= high
    assert audit.review(pd.concat([ana, picked.assign(drawn=True)])).noise_range[0] > WRONG.mean()


def test_reviews_find_the_errors_in_their_own_corner(monkeypatch):
    corner = np.c_[X, 4 * np.eye(8)[np.arange(N) // 4 % 8]]
    given = np.where(np.arange(N) // 4 % 8 == 2 * TRUE, (TRUE + 1) % 4, TRUE)
    audit = nm.audit_labels(corner, given, random_state=0)
    table = said("ana", audit.next_to_review(120, random_state=0))

    def score():
        return f1_score(given != TRUE, audit.review(table).table["suspect"])

    assert (with_them := score()) > 0.9  # and not taken for slips, though the audit was sure
    monkeypatch.setattr(nearby, "SPREAD", 0)
    assert with_them > score() + 0.03


def test_a_slip_or_two_do_not_overturn_a_crowd():
    audit = nm.audit_votes(None, np.c_[GIVEN % 2, GIVEN % 2, TRUE % 2])
    rows = np.flatnonzero(~WRONG)
    for count, overturned in (2, False), (12, True):
        with pytest.warns(UserWarning, match="no ceiling"):
            after = audit.review(said("ana", rows[:count], 1 - TRUE % 2, status="final"))
        assert (np.mean(after.table["likeliest"] == TRUE % 2) < 0.5) == overturned


def test_many_people_with_few_answers_each_are_judged_as_a_team():
    given, rng = flip_labels(TRUE, 0.1, random_state=3), np.random.default_rng(0)
    easy, table = nm.audit_labels(X + 3 * np.eye(6)[TRUE], given, random_state=0), None
    for _ in range(3):
        rows, sloppy = (
            easy.next_to_review(200, random_state=rng),
            flip_labels(TRUE, 0.15, random_state=rng),
        )
        easy = easy.review(
            table := pd.concat([table, said(rng.integers(60, size=200), rows, sloppy)])
        )
    assert easy.noise_range[0] <= np.mean(given != TRUE) <= easy.noise_range[1] < 0.17


def test_picked_rows_give_a_ceiling_once_few_are_left(audit):
    after = audit.review(said("ana", np.arange(N - 12), drawn=False, status="final"))
    assert after.noise_range[0] <= WRONG.mean() <= after.noise_range[1] <= WRONG.mean() + 0.011


def test_a_model_adds_no_class(audit, ana):
    junk = said("llm", np.arange(5), TRUE + 7, status="model")
    with pytest.warns(UserWarning, match="Passed over 5 of a model's answers, such as 7"):
        assert len(audit.review(pd.concat([ana, junk])).classes) == 4


def test_votes_pairs_and_triplets_take_reviewers():
    rng = np.random.default_rng(0)
    votes = np.column_stack([flip_labels(TRUE, 0.3, random_state=seed) for seed in range(3)])
    pairs, same = nm.noise.sample_pairs(TRUE, 300, random_state=0)
    anchor, right = rng.integers(N - 9, size=400), rng.random(400) > 0.15
    triplets = anchor[:, None] + np.where(right[:, None], [0, 4, 1], [0, 1, 4])
    for audit, true in [
        (nm.audit_votes(None, votes), TRUE),
        (nm.audit_pairs(X, pairs, same ^ (rng.random(600) < 0.15), random_state=0), same),
        (nm.audit_triplets(X, triplets, random_state=0), right),
    ]:
        rows = audit.next_to_review(150, random_state=0)
        after = audit.review(pd.concat([said("ana", rows, true), said("bo", rows[:50], true)]))
        low, high = after.noise_range
        assert low <= np.mean(audit.table["given"] != true) <= high < low + 0.2
        assert np.mean(after.table["likeliest"][rows] == true[rows]) > 0.97
        assert (after.reviewers["accuracy"] > 0.93).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"item": N}, f"the item {N} is not the position of a row"),
        ({"item": "s17"}, "the item 's17' is not the position"),
        ({"item": 0.5}, "the item 0.5 is not"),
        ({"reviewer": None}, "the reviewer None is no name"),
        ({"status": "sure"}, "the status 'sure' is not 'final', 'model' or empty"),
        ({"drawn": "no"}, "the drawn 'no' is not True or False"),
        ({"label": "cat"}, "reviewed holds text"),
    ],
)
def test_bad_tables(audit, ana, change, message):
    with pytest.raises(ValueError, match=message):
        audit.review(ana.assign(**change))
    with pytest.raises(ValueError, match="no column 'reviewer'"):
        audit.review(ana.drop(columns="reviewer"))
