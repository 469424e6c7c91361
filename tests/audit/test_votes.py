"""audit_votes, and annotators of pairs, by what they recover from planted crowds."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from reference.crowds import annotator, features, vote
from scipy.stats import spearmanr

import noisymetric as nm
from noisymetric.noise import sample_pairs

TRUE = np.arange(400) % 4
X = features(TRUE, 2.5)
SWAPPER = annotator(0.9, 4)[[1, 0, 2, 3]]
CONSTANT = np.tile(np.eye(4)[2], (4, 1))
PEOPLE = [annotator(0.25, 4), CONSTANT, SWAPPER, *(annotator(a / 100, 4) for a in range(65, 96, 6))]
VOTES = vote(TRUE, PEOPLE, 3)
WIDE = VOTES.pivot(index="item", columns="annotator", values="label")


def accuracy(audit, column="likeliest", true=TRUE):
    return np.mean(audit.table[column] == true)


@pytest.fixture(scope="module")
def audit():
    return nm.audit_votes(X, VOTES, random_state=0)


@pytest.fixture(scope="module")
def alone():
    return nm.audit_votes(None, VOTES)


def test_annotators_beat_the_majority_and_features_add_more(audit, alone):
    assert accuracy(alone) > accuracy(alone, "given") + 0.01
    assert accuracy(audit) > accuracy(alone) + 0.03
    for found in (audit, alone):
        assert found.kind == "votes" and found.reliable
        assert found.table["confidence"].mean() == pytest.approx(accuracy(found), abs=0.05)
        assert found.noise_range[0] < 1 - accuracy(found, "given") < found.noise_range[1]
        assert np.allclose(found.noise_matrix.sum(axis=1), 1)
    assert alone.model is None


def test_each_annotator_is_recognised(audit, alone):
    real = (VOTES["label"] == TRUE[VOTES["item"]]).groupby(VOTES["annotator"]).mean()
    for people in (audit.annotators, alone.annotators):
        assert people["habit"].tolist() == ["guesses", "always says 2", "swaps 0 and 1"] + [""] * 6
        assert people["votes"].tolist() == VOTES["annotator"].value_counts().sort_index().tolist()
        assert spearmanr(people["accuracy"], real)[0] > 0.9
        assert real.between(people["low"], people["high"]).all()
        assert (people["high"] - people["low"]).max() < 0.3
        assert people["confusions"][2][:5] in ("0 → 1", "1 → 0")


def test_with_two_classes_a_guesser_does_not_swap_them():
    people = [annotator(a, 2) for a in (0.5, 0.1, 0.85, 0.85, 0.9, 0.9)]
    habits = nm.audit_votes(None, vote(TRUE % 2, people, 5)).annotators["habit"]
    assert habits.tolist() == ["guesses", "swaps 0 and 1", "", "", "", ""]


def test_a_rare_class_does_not_make_fair_annotators_guessers():
    true, always = (np.arange(2000) % 20 == 0).astype(int), np.array([[1, 0], [1, 0]])
    votes = vote(true, [always, *(annotator(a, 2) for a in (0.75, 0.8, 0.9, 0.95, 0.95))], 5)
    assert nm.audit_votes(None, votes).annotators["habit"].tolist() == ["always says 0"] + [""] * 5


def test_a_few_votes_give_a_wide_interval_and_no_habit():
    votes = vote(TRUE, [annotator(a, 4) for a in np.linspace(0.6, 0.95, 400)], 3)
    people = nm.audit_votes(None, votes).annotators
    real = (votes["label"] == TRUE[votes["item"]]).groupby(votes["annotator"]).mean()
    assert real.between(people["low"], people["high"]).mean() > 0.9 and not people["habit"].any()


def test_annotators_who_never_err_get_a_narrow_interval():
    people = nm.audit_votes(None, vote(TRUE, [annotator(1, 4)] * 5, 3)).annotators
    assert people["low"].min() > 0.95


def test_the_classifier_learns_the_consensus_and_is_saved(audit, tmp_path):
    audit.model.save(tmp_path / "model.npz")
    model, new = nm.load(tmp_path / "model.npz"), features(TRUE, 2.5, seed=1)
    assert np.mean(model.predict(new) == TRUE) > np.mean(new.argmax(axis=1) == TRUE) - 0.03
    assert pickle.loads(pickle.dumps(audit)).table.equals(audit.table)


@pytest.mark.parametrize(
    "votes",
    [
        WIDE,
        WIDE.to_numpy(),
        WIDE.astype("Int64"),
        pl.DataFrame(VOTES.to_dict("list")),
        VOTES.sample(frac=1, random_state=0).assign(seconds=3),
        VOTES.rename(columns={"item": "task", "annotator": "worker"}),
    ],
)
def test_every_form_of_the_votes_gives_the_same(alone, votes):
    found = nm.audit_votes(None, votes)
    assert found.table["likeliest"].tolist() == alone.table["likeliest"].tolist()
    assert found.table["given"].tolist() == alone.table["given"].tolist()
    assert np.allclose(found.annotators["accuracy"], alone.annotators["accuracy"], atol=1e-3)


def test_features_judge_one_vote_an_item_and_label_items_with_none():
    votes = vote(TRUE[:360], PEOPLE, 1)
    found = nm.audit_votes(X, votes, random_state=0)
    assert accuracy(found) > np.mean(votes["label"] == TRUE[:360]) + 0.2
    assert found.annotators["accuracy"][:3].max() < found.annotators["accuracy"][4:].min()
    blank = found.table[360:]
    assert (
        blank["given"].isna().all() and blank["p_wrong"].isna().all() and not blank["votes"].any()
    )
    assert np.mean(blank["likeliest"] == TRUE[360:]) > 0.8


def test_with_nothing_to_compare_nobody_is_judged():
    with pytest.warns(UserWarning, match="Too few items have two votes"):
        found = nm.audit_votes(None, vote(TRUE, PEOPLE, 1))
    assert not found.reliable and found.noise_range == (0, 1) and not found.table["suspect"].any()
    assert found.table["likeliest"].equals(found.table["given"])
    assert found.table["confidence"].max() < 0.95
    assert (found.annotators["high"] - found.annotators["low"]).min() == 1


def test_useless_features_leave_the_votes_to_themselves(alone):
    with pytest.warns(UserWarning, match="features say too little"):
        found = nm.audit_votes(features(TRUE, 0), VOTES, random_state=0)
    assert found.reliable and not found.model.reliable_
    assert found.table.equals(alone.table)


def test_many_classes_and_many_annotators():
    true, people = np.arange(900) % 60, [annotator(0.55, 60)] * 300
    rows = 1.2 * np.random.default_rng(0).normal(size=(60, 12))[true]
    rows += np.random.default_rng(1).normal(size=rows.shape)
    found = nm.audit_votes(rows, vote(true, people, 2), random_state=0)
    assert accuracy(found, true=true) > 0.85 > 0.6 > accuracy(found, "given", true)


def test_gold_items_expose_a_majority_that_is_wrong():
    true = TRUE % 2
    votes = vote(true, [annotator(a, 2) for a in (0.15, 0.15, 0.15, 0.85, 0.85)], 5)
    before, gold = nm.audit_votes(None, votes), np.where(np.arange(400) < 15, true, np.nan)
    after = before.review(gold)
    assert accuracy(before, true=true) < 0.1 and accuracy(after, true=true) > 0.9
    assert (after.annotators["accuracy"] > 0.5).tolist() == [False] * 3 + [True] * 2
    assert after.table["reviewed"].sum() == 15 and (after.table["confidence"][:15] == 1).all()
    assert after.table.equals(nm.audit_votes(None, votes, reviewed=gold).table)
    assert after.next_to_vote(400).min() == 15


def test_a_review_may_name_a_new_class(audit):
    reviewed = np.full(400, np.nan)
    rows = audit.next_to_review(40, random_state=0)
    reviewed[rows] = np.append(TRUE[rows[:-1]], -5)
    with pytest.warns(UserWarning, match="add the class -5"):
        after = audit.review(reviewed)
    assert after.table["likeliest"][rows[-1]] == -5 and after.model.classes_[0] == -5
    assert after.table["given"].tolist() == audit.table["given"].tolist()
    assert after.annotators["habit"][1:].equals(audit.annotators["habit"][1:])


def test_the_queue_holds_the_items_whose_consensus_is_wrong(audit):
    wrong = (audit.table["likeliest"] != TRUE).to_numpy()
    assert wrong[audit.next_to_vote(40)].mean() > 4 * wrong.mean()


def plus(item, who, label):
    return pd.concat([VOTES, pd.DataFrame({"item": [item], "annotator": who, "label": label})])


@pytest.mark.parametrize(
    ("votes", "message", "count"),
    [
        (plus(3, 0, None), r"empty vote is left out: votes, row 1200 ", 1200),
        (plus(*VOTES.iloc[4]), r"repeats a vote, which counts once: votes, row 1200 ", 1200),
        (plus(*VOTES.iloc[4, :2], 9), r"different votes.*row 1200 .* against votes, row 4 ", 1201),
        (WIDE.fillna(-1), "-1 counts as a class", 3600),
    ],
)
def test_an_odd_vote_is_reported_with_its_place(votes, message, count):
    with pytest.warns(UserWarning, match=message):
        assert nm.audit_votes(None, votes).annotators["votes"].sum() == count


@pytest.mark.parametrize(
    ("votes", "message"),
    [
        *(
            (plus(item, 0, 1), f"row 1200 .*item {item!r} is unknown")
            for item in (400, -1, "x", 0.5)
        ),
        (plus(3, None, 1), "row 1200 .*has no annotator"),
        (plus(3, "", 1), "row 1200 .*has no annotator"),
        (np.c_[np.zeros((400, 3), int), TRUE == 0], "give every item the class 0"),
        (VOTES.drop(columns="annotator"), "no column 'annotator'"),
        (VOTES.to_numpy(), "X has 400 rows, but votes has 1,200"),
        (VOTES.assign(label="a"), "Every vote is for 'a'"),
        (VOTES[:0], "holds no vote"),
        (WIDE * np.nan, "holds no vote"),
        (TRUE, r"Its shape is \(400,\)"),
        (np.arange(2400).reshape(400, 6), "at most 2,000 classes"),
    ],
)
def test_bad_votes_are_refused(votes, message):
    with pytest.raises(ValueError, match=message):
        nm.audit_votes(X, votes)


@pytest.mark.parametrize("votes", [WIDE.reset_index(names="clip"), VOTES.to_numpy()])
def test_ids_among_the_annotators_are_pointed_out(votes):
    with pytest.warns(UserWarning, match="column ('clip'|0) of votes counts as an annotator"):
        nm.audit_votes(None, votes)


def test_an_index_in_another_order_is_pointed_out():
    with pytest.warns(UserWarning, match="same index in different orders"):
        nm.audit_votes(pd.DataFrame(X[:80], range(79, -1, -1)), WIDE[:80], random_state=0)


def test_annotators_of_pairs():
    pairs, same = sample_pairs(TRUE, 300, 300, random_state=0)
    votes = vote(same.astype(int), [annotator(a, 2) for a in (0.5, 0.5, 0.15, 0.8, 0.9, 0.95)], 3)
    weak, true = features(TRUE, 1.5), same[votes["item"]]
    given = weak, pairs[votes["item"]], votes["label"]
    with pytest.warns(UserWarning, match="features say too little"):
        pooled = nm.audit_pairs(*given, random_state=0)
    found = nm.audit_pairs(*given, annotators=votes["annotator"], random_state=0)
    assert pooled.annotators is None and found.kind == "pairs"
    assert accuracy(found, true=true) > accuracy(pooled, true=true) + 0.1
    assert found.annotators["habit"][:3].tolist() == ["guesses"] * 2 + ["swaps different and same"]
    assert np.mean((found.model.pair_proba_ > 0.5) == true) == accuracy(found, true=true)
    after = found.review(np.where(votes["item"] % 10 == 0, true, None))
    assert after.noise_range[0] < np.mean(votes["label"] != true) < after.noise_range[1]
    with pytest.raises(ValueError, match="one name for each of the 1800 pairs"):
        nm.audit_pairs(*given, annotators=[1, 2])
