"""Records, triplets and the adapter, from the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.records import f1, marks, products
from reference.triplets import embeddings, flipped, planted_triplets, top
from reviewing import item_of, reviewing, reviewing_by_command

import noisymetric as nm
from noisymetric.cli import main

RECORDS, SHOPS, ENTITY = products()
PAIRS, GIVEN, TRUTH = marks(RECORDS, ENTITY)
TABLE = RECORDS.assign(sku=[f"p{row}" for row in range(300)], shop=SHOPS)
MARKS = pd.DataFrame(TABLE["sku"].to_numpy()[PAIRS], columns=["a", "b"]).assign(
    mark=np.where(GIVEN, "match", "no match")
)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, table in {"t": TABLE, "m": MARKS, "west": TABLE[:150], "east": TABLE[150:]}.items():
        table.to_csv(f"{name}.csv", index=False)

    def run(command, status=0):
        assert main([*command.split(), "--json"]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out[printed.out.index("{") :])

    return run


def found_pairs():
    return pd.read_csv("out.csv")[["first", "second"]].map(lambda sku: int(sku[1:]))


def test_records_with_text_get_a_matcher(run):
    summary = run("fit t.csv --pairs m.csv --id sku --source shop -o model.npz")
    assert (summary["method"], summary["serves"][0]) == ("matcher", "match")
    for inputs in ("west.csv east.csv", "t.csv --source shop", "t.csv"):
        assert run(f"match model.npz {inputs} --id sku -o out.csv")["matches"] == len(found_pairs())
        assert f1(found_pairs(), ENTITY) > 0.94

    run("match model.npz west.csv east.csv --id sku --pairs m.csv -o out.csv")
    np.testing.assert_array_equal(found_pairs(), PAIRS)
    assert np.mean((pd.read_csv("out.csv")["probability"] > 0.5) == TRUTH) > 0.97

    run("match model.npz west.csv east.csv --id sku --entities -o out.csv")
    groups = pd.read_csv("out.csv").assign(row=lambda t: t["sku"].str[1:].astype(int))
    both = groups.query("size == 2").groupby("entity")["row"].agg(list)
    assert len(groups) == 300
    assert f1([*both], ENTITY) > 0.94

    assert "--entities" in run("match model.npz t.csv --entities --pairs m.csv -o out.csv", 1)
    assert "match" in run("predict model.npz t.csv -o out.csv", 1)
    Path("bad.csv").write_text("a,b\np1,p151\np2,p300\n")
    assert "row 3" in run("match model.npz west.csv east.csv --id sku --pairs bad.csv -o o.csv", 1)


def test_the_audit_of_records_finds_the_flips(run):
    run("audit t.csv --pairs m.csv --id sku --source shop -o out.csv --html report.html")
    listed = pd.read_csv("out.csv").sort_values("row")
    assert np.mean(listed["suspect"] == (GIVEN != TRUTH)) > 0.97


def test_a_record_is_shown_with_its_likeliest_partners(run):
    with reviewing("t.csv", pairs="m.csv", id="sku", source="shop") as review:
        # Undoing brings up any case that is asked for.
        shown = [item_of(review.undo(at)) for at in np.flatnonzero(TRUTH).tolist()]
    assert [one["ends"] for one in shown] == PAIRS[TRUTH].tolist()
    assert np.mean([one["around"][0][0] == one["ends"][1] for one in shown]) > 0.95


def test_other_models_do_not_match(run):
    run("fit t.csv --pairs m.csv --id sku --method kissme -o model.npz")
    assert "holds no matcher" in run("match model.npz t.csv -o out.csv", 1)


def test_a_user_without_marks_reviews_proposals_and_fits_on_those(run):
    def true_mark(item):
        return "same" if np.equal(*ENTITY[item["ends"]]) else "different"

    with reviewing_by_command(["review", "t.csv", "--id", "sku", "--source", "shop"]) as review:
        review.answer(40, true_mark)
    assert review.result == 0
    run("fit t.csv --id sku --source shop --decisions t.decisions.csv -o model.npz")
    run("match model.npz west.csv east.csv --id sku -o out.csv")
    assert f1(found_pairs(), ENTITY) > 0.9


def test_triplets(run):
    X, true = planted_triplets(m=1500)
    wrong = np.arange(1500) % 5 == 0
    pd.DataFrame(X).add_prefix("x").to_csv("x.csv", index=False)
    table = pd.DataFrame(flipped(true, wrong), columns=["anchor", "positive", "negative"])
    table.assign(who=np.arange(1500) % 2).iloc[:, ::-1].to_csv("three.csv", index=False)
    assert run("audit x.csv --triplets three.csv --annotator who -o out.csv")["annotators"] == 2
    listed = pd.read_csv("out.csv")
    assert wrong[listed["row"][:150]].mean() > 0.9
    held_out = run("fit x.csv --triplets three.csv -o model.npz")["held_out"]
    assert held_out["learned"] > held_out["euclidean"] + 0.08
    assert isinstance(nm.load("model.npz"), nm.TripletMetric)
    Path("bad.csv").write_text("anchor,near,far\n0,1,2\n3,4,3\n")
    assert "row 3 names an item twice" in run("fit x.csv --triplets bad.csv -o model.npz", 1)


def test_clicks_adapt_embeddings_and_the_summary_reports_search(run):
    X, y = embeddings()
    shown = np.column_stack([np.arange(300, 600).repeat(6), top(X[300:], X[:300], 6).ravel()])
    np.save("x.npy", X)
    clicks = pd.DataFrame(shown, columns=["query", "item"]).assign(clicked=np.equal(*y[shown.T]))
    clicks.to_csv("clicks.csv", index=False)
    summary = run("fit x.npy --triplets clicks.csv --method adapter -o model.npz")
    search = summary["held_out"]["search"]
    assert summary["helped"]
    assert search["learned"] > search["raw"]
    run("transform model.npz x.npy -o unit.npy")
    np.testing.assert_allclose(np.linalg.norm(np.load("unit.npy"), axis=1), 1, atol=1e-5)


def test_match_leaves_out_what_it_is_told_to(run):
    run("fit t.csv --pairs m.csv --id sku --source shop -o model.npz")
    TABLE.assign(price="call us").to_csv("odd.csv", index=False)
    for flag in ("--ignore price", "--features name"):
        run(f"match model.npz odd.csv --id sku --source shop {flag} -o out.csv")
        assert f1(found_pairs(), ENTITY) > 0.9
    Path("gap.csv").write_text("a,b\np1,\np40,p160\n")
    run("match model.npz west.csv east.csv --id sku --pairs gap.csv --missing drop -o out.csv")
    assert found_pairs().to_numpy().tolist() == [[40, 160]]


def test_a_review_of_short_repeated_values_can_ask_for_the_matcher(run):
    TABLE.assign(name=TABLE["name"].str[:4].str.lower())[["name"]].to_csv("short.csv", index=False)
    assert main(["review", "short.csv", "--no-browser"]) == 1
    with reviewing_by_command(["review", "short.csv", "--method", "matcher"]) as review:
        assert len(item_of(review.next())["ends"]) == 2
    assert review.result == 0
    assert "--pairs" in run("fit short.csv --method matcher -o model.npz", 1)


def test_the_columns_of_triplets_and_grades_are_not_mistaken(run):
    np.save("x.npy", np.random.default_rng(0).normal(size=(30, 3)))

    def listed(text, more=""):
        Path("in.csv").write_text(text)
        run(f"audit x.npy --triplets in.csv {more} -o out.csv")
        return pd.read_csv("out.csv")[["anchor", "nearer", "farther"]].to_numpy().tolist()

    assert listed("anchor,farther,similar\n1,2,3\n") == [[1, 3, 2]]
    assert listed("query,item,grade\n1,2,0\n1,3,1\n1,4,\n", "--missing drop") == [[1, 3, 2]]
    Path("in.csv").write_text("q,d,label\n" + "".join(f"5,{i},{i % 2}\n" for i in range(10, 20)))
    assert "seems to hold grades" in run("audit x.npy --triplets in.csv -o out.csv", 1)
