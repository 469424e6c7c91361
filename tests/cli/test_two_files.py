"""From two files as they are, through a review, to a merged table."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.records import marks, products
from reviewing import choice, item_of, reviewing

import noisymetric as nm
from noisymetric.cli import main

RECORDS, _, ENTITY = products()
PAIRS, GIVEN, TRUTH = marks(RECORDS, ENTITY)
TABLE = RECORDS.assign(id=np.arange(300) % 150 + 1, zip=[f"0{2000 + e}" for e in ENTITY])
RIGHT = TABLE[150:].rename(columns={"name": "title", "id": "sku", "price": "Price"})
FILES = "l.csv r.csv --id id --columns name=title --columns id=sku"
OPTIONS = {"id": "id", "columns": ["name=title", "id=sku"]}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE[:150].to_csv("l.csv", index=False)
    RIGHT.iloc[:, ::-1].to_csv("r.csv", index=False, sep=";", decimal=",")
    pd.DataFrame(PAIRS % 150 + 1).assign(same=GIVEN).to_csv("m.csv", index=False, header=[*"abc"])

    def run(command, status=0):
        assert main([*shlex.split(command), "--json"]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        run.warned = printed.err
        return printed.err if status else json.loads(printed.out)

    return run


def true_mark(item):
    return "same" if np.equal(*ENTITY[item["ends"]]) else "different"


def decide(*lines):
    rows = "".join(f"{a},{b},same,change,{mark}\n" for a, b, mark in lines)
    Path("d.csv").write_text("first,second,given,decision,corrected\n" + rows)


def test_marks_name_the_ids_of_each_file(run):
    summary = run(f"fit {FILES} --match --pairs m.csv -o m.npz")
    assert summary["columns"] == {"name": "text", "price": "number", "zip": "postcode"}
    summary = run(f"match m.npz {FILES} -o out.csv")
    found = pd.read_csv("out.csv")
    assert (found["first"] - found["second"]).tolist() == [30] * 120
    assert summary["share"] == pytest.approx(0.8, abs=0.02)
    assert found["first_row"].str.contains("zip: 02").all()
    assert found["second_row"].str.contains(r"price: \d+,\d").all()
    assert "share none" in run("match m.npz l.csv r.csv -o out.csv", 1)
    run("match m.npz r.csv l.csv --id id --columns title=name,sku=id -o out.csv")
    assert np.ptp(pd.read_csv("out.csv").eval("first - second")) == 0


def test_marks_on_two_files_are_reviewed_and_corrected(run):
    with reviewing("l.csv", "r.csv", pairs="m.csv", **OPTIONS) as review:
        state = review.next(worst=True)
        review.choose(state, true_mark(item := item_of(state)))
    run(review.result.next_command.removeprefix("noisymetric "))
    changed = pd.read_csv("corrected-m.csv")["c"] != GIVEN
    assert np.flatnonzero(changed).tolist() == [item["row"]]
    run(f"fit {FILES} --pairs m.csv --decisions m.decisions.csv -o m.npz")
    assert run(f"match m.npz {FILES} -o out.csv")["reviewed"] == 1


def test_from_no_marks_to_a_merged_table(run):
    with reviewing("l.csv", "r.csv", **OPTIONS) as review:
        assert review.figures()["outcome"]["facts"]["precision"] is None
        for _ in range(35):
            review.choose(state := review.next(), true_mark(item_of(state)))
        said = review.figures()["outcome"]
    assert said["done"]
    assert said["facts"]["precision"][0] > 0.9
    for command in review.result.next_command.split(" && "):
        summary = run(command.removeprefix("noisymetric "))
    assert summary["matches"] == said["facts"]["matches"] == 120
    merged = pd.read_csv("merged.csv", dtype=str)
    assert len(merged) == 180
    assert merged.loc[30, ["records", "zip", "name_from"]].tolist() == [
        *("left:31; right:1", "02030", "left:31")
    ]


def test_decisions_bind_and_contradictions_are_shown(run):
    run(f"fit {FILES} --pairs m.csv -o m.npz")
    decide((31, 1, "different"), (1, 150, "same"))
    assert run(f"match m.npz {FILES} --decisions d.csv --entities -o out.csv")["reviewed"] == 2
    entity = pd.read_csv("out.csv").set_index(["file", "id"])["entity"]
    assert entity["l.csv", 31] != entity["r.csv", 1]
    assert entity["l.csv", 1] == entity["r.csv", 150]
    decide((1, 1, "same"), (2, 1, "same"), ("left:1", "left:2", "different"))
    run(f"match m.npz {FILES} --decisions d.csv -o out.csv")
    assert "left:1 = right:1 = left:2, but left:1 ≠ left:2" in run.warned


def test_the_page_names_decisions_that_contradict_each_other(run):
    TABLE.iloc[[0, 0, 0]].assign(price=[5, 7, 9], id=range(3)).to_csv("t.csv", index=False)
    with reviewing("t.csv", match=True, id="id") as review:
        for at, mark in enumerate(["same", "same", "different"]):
            review.decide(at, mark)
        ((text, cases),) = review.figures()["outcome"]["contradictions"]
    assert (text, len(cases)) == ("1 = 0 = 2, but 1 ≠ 2", 3)


@pytest.mark.parametrize("more", [{}, {"matcher": "m.npz"}])
def test_the_page_knows_every_decision_however_it_is_written(run, more):
    decide((1, 9, "same"), ("right:9", "left:2", "same"), ("left:1", "left:2", "different"))
    run(f"fit {FILES} --decisions d.csv -o m.npz")
    with reviewing("l.csv", "r.csv", decisions="d.csv", **OPTIONS, **more) as review:
        figures = review.figures()
        ((_, cases),) = figures["outcome"]["contradictions"]
        assert (figures["reviewed"], len(cases)) == (3, 3)
        review.put(cases[0], choice("same", "final"), None)
        assert not review.figures()["outcome"]["contradictions"]


def test_exact_copies_keep_their_decisions_after_a_sort(run):
    left = pd.concat([TABLE[:150], TABLE[30:31].assign(id=999)])
    left.to_csv("l.csv", index=False)
    decide((31, 1, "different"), (999, 1, "same"))
    run(f"fit {FILES} --decisions d.csv -o m.npz")
    left[::-1].to_csv("l.csv", index=False)
    run(f"match m.npz {FILES} -o out.csv")
    assert pd.read_csv("out.csv").query("second == 1")["first"].tolist() == [999]


def test_a_fitted_matcher_offers_its_doubts(run):
    run(f"fit {FILES} --pairs m.csv --ignore zip -o m.npz")
    result = nm.workflows.match_files("m.npz", "l.csv", "r.csv", threshold=0, **OPTIONS)
    assert "--matcher m.npz" in result.review_command
    with reviewing("l.csv", "r.csv", matcher="m.npz", **OPTIONS) as review:
        item = item_of(state := review.next(worst=True))
        review.choose(state, true_mark(item))
    doubt = 0.5 - (result.table["probability"] - 0.5).abs()
    assert item["p"] == pytest.approx(doubt.max(), abs=0.1)
    assert run(review.result.next_command.removeprefix("noisymetric "))["reviewed"] == 1


def test_files_with_nothing_in_common_need_no_decision_of_same(run):
    other = products(seed=5)[0][150:].assign(id=range(150))
    other.to_csv("o.csv", index=False)
    with reviewing("l.csv", "o.csv", id="id", ignore="zip") as review:
        for _ in range(40):
            review.choose(review.next(), "different")
    for command in review.result.next_command.split(" && "):
        summary = run(command.removeprefix("noisymetric "))
    assert summary["matches"] == 0


def test_duplicates_inside_a_file(run):
    run(f"fit {FILES} --pairs m.csv -o m.npz")
    pd.concat([TABLE[:150], TABLE[40:41].assign(id=999)]).to_csv("l.csv", index=False)
    run(f"match m.npz {FILES} --duplicates-in left -o out.csv")
    found = pd.read_csv("out.csv").query("first == 999 or second == 999")
    assert sorted(found["second_file"]) == ["l.csv", "r.csv"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("l.csv r.csv --id id", "r.csv has no column 'id'"),
        ("l.csv r.csv --columns name", "LEFT=RIGHT"),
        ("l.csv r.csv --columns name=titel", "Did you mean 'title'"),
        ("l.csv r.csv --columns name=title,name=zip", "'name' twice"),
        ("l.csv r.csv --ignore price,zip", "no column in common"),
        ("l.csv l.csv --id name --source zip", "two sources already"),
        ("l.csv r.csv --duplicates-in top", "left, right or both"),
        ("l.csv --columns a=b", "only one"),
        ("l.csv l.csv", "may be row positions"),
        ("l.csv l.csv --method kissme", "--other serves the matcher"),
    ],
)
def test_what_is_wrong_is_said_before_any_work(run, command, message):
    Path("m.csv").write_text("a,b,same\n1,2,1\n3,4,0\n")
    assert message in run(f"fit {command} --pairs m.csv -o m.npz", 1)


def test_one_table_whose_sources_share_ids_is_fitted_after_its_review(run):
    TABLE.assign(shop=np.arange(300) // 150).to_csv("t.csv", index=False)
    with reviewing("t.csv", id="id", source="shop") as review:
        for _ in range(35):
            review.choose(state := review.next(), true_mark(item_of(state)))
    for command in review.result.next_command.split(" && "):
        summary = run(command.removeprefix("noisymetric "))
    assert (summary["matches"], summary["reviewed"]) == (120, 35)


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "jsonl"])
def test_files_of_two_formats_are_merged_into_any(run, suffix):
    run(f"fit {FILES} --pairs m.csv -o m.npz")
    RIGHT.assign(stock=range(150)).to_parquet("r.parquet", index=False)
    run(f"match m.npz {FILES.replace('r.csv', 'r.parquet')} --merge -o out.{suffix}")
    merged = nm.read_table(f"out.{suffix}")
    assert merged["price"].astype(float).tolist()[149:151] == TABLE["price"][[149, 270]].tolist()
    assert len(merged) == 180
