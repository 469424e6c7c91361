"""Files of votes, from the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.crowds import annotator, vote
from reference.songs import NAMES, PAIRS, SONGS, TRUE

import noisymetric as nm
from noisymetric.cli import main

ITEMS = SONGS[:90].drop(columns="genre")
CODED = vote(TRUE[:90], [annotator(a, 3) for a in (0.33, 0.7, 0.8, 0.9, 0.9)], 3)
VOTES = pd.DataFrame(
    {
        "clip": ITEMS["clip"].to_numpy()[CODED["item"]],
        "worker": "<b>w" + CODED["annotator"].astype(str),
        "answer": NAMES[CODED["label"]],
        "seconds": np.arange(270) % 7,
    }
)
WIDE = VOTES.pivot(index="clip", columns="worker", values="answer").loc[ITEMS["clip"]].reset_index()
LONG = VOTES.merge(ITEMS)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, table in {"t": ITEMS, "v": VOTES, "w": WIDE, "long": LONG}.items():
        table.to_csv(f"{name}.csv", index=False)

    def run(command, status=0):
        assert main([*command.split(), "--json"]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


@pytest.fixture(scope="module")
def expected():
    votes = VOTES.assign(item=CODED["item"]).rename(columns={"answer": "label"})
    options = {"metric": nm.LatentKISSME(random_state=0), "random_state": 0}
    return [nm.audit_votes(X, votes, **options) for X in (None, ITEMS.drop(columns="clip"))]


def check(audit, name="clip"):
    listed = nm.read_table("o.csv").set_index(name)
    listed = listed.loc[ITEMS["clip"]] if name == "clip" else listed.sort_index()
    assert listed["likeliest"].tolist() == audit.table["likeliest"].tolist()
    assert np.allclose(listed["confidence"], audit.table["confidence"], atol=1e-3)
    people = nm.read_table("o.annotators.csv").set_index("annotator").sort_index()
    assert np.allclose(people["accuracy"], audit.annotators["accuracy"], atol=1e-3)
    return listed


@pytest.mark.parametrize(
    "files",
    [
        "t.csv --votes v.csv",
        "t.csv --votes w.csv --id clip",
        "long.csv --annotator worker --label answer --id clip",
        "both.csv --annotator <b>* --id clip",
    ],
)
def test_long_and_wide_files_give_what_python_does(run, expected, files):
    ITEMS.merge(WIDE).to_csv("both.csv", index=False)
    summary = run(f"audit {files} -o o.csv")
    assert (summary["votes"], summary["annotators"], summary["features"]) == (270, 5, 3)
    assert summary["habits"] == {"<b>w0": "guesses"}
    assert check(expected[1])["tally"].str.count(r"\(\d\)").between(1, 3).all()


@pytest.mark.parametrize("votes", ["v.csv", "w.csv", "shouted.csv"])
def test_votes_need_no_table(run, expected, votes):
    shouted = VOTES.copy()
    shouted.loc[:9, ["worker", "answer"]] = VOTES[["worker", "answer"]][:10].map(str.upper)
    shouted.to_csv("shouted.csv", index=False, sep=";")
    assert run(f"audit --votes {votes} -o o.csv")["features"] == 0
    check(expected[0])


def test_items_may_be_row_positions(run, expected):
    np.save("X.npy", ITEMS[["a", "b", "c"]].to_numpy())
    VOTES.assign(clip=CODED["item"]).to_csv("v.csv", index=False)
    run("audit X.npy --votes v.csv -o o.csv")
    check(expected[1], "row")


@pytest.mark.parametrize(
    ("votes", "index"),
    [
        (VOTES.assign(id=range(270))[["id", *VOTES]], False),
        (VOTES.assign(hint=NAMES[TRUE[CODED["item"]]]), False),
        (WIDE.set_index("clip").rename_axis(None)[::-1], True),
        (WIDE[::-1], True),
    ],
)
def test_the_items_are_found_and_other_columns_passed_over(run, expected, votes, index):
    votes.to_csv("v.csv", index=index)
    ITEMS[["clip"]].to_csv("t.csv", index=False)
    assert run("audit --votes v.csv -o o.csv")["features"] == 0
    listed = nm.read_table("o.csv")
    listed = listed.set_index(listed.columns[0]).loc[ITEMS["clip"]]
    assert listed["likeliest"].tolist() == expected[0].table["likeliest"].tolist()
    run("audit t.csv --votes v.csv --id clip -o o.csv")
    check(expected[0])


def test_a_short_wide_file_is_matched_by_the_ids_of_the_table(run):
    ITEMS[["clip"]][:8].to_csv("t.csv", index=False)
    WIDE[:8][::-1].to_csv("w.csv", index=False)
    assert run("audit t.csv --votes w.csv -o o.csv")["votes"] == 24


def test_a_few_remarks_in_a_wide_file_are_pointed_out(run):
    WIDE.assign(remark=["hard"] * 3 + [""] * 87).to_csv("w.csv", index=False)
    assert "'remark' does not look like" in run("audit --votes w.csv -o o.csv")["notices"][0]


@pytest.mark.parametrize(
    "files", ["t.csv --votes v.csv", "clips.csv --votes g.csv", "--votes g.csv", "--votes w.csv"]
)
def test_gold_is_read_from_either_file_as_the_votes_are(run, files):
    gold = [f"{code:.1f}" for code in TRUE[:12]] + ["?", "NA"] + [""] * 76
    items, votes = ITEMS[["clip"]].assign(gold=gold), VOTES.assign(answer=CODED["label"])
    files_of = {"t": items, "clips": items[["clip"]], "v": votes}
    files_of["g"] = votes.merge(items).assign(gold=lambda t: t["gold"].mask(t["clip"].duplicated()))
    files_of["w"] = items.join(votes.pivot(index="clip", columns="worker", values="answer"), "clip")
    for name, table in files_of.items():
        table.to_csv(f"{name}.csv", index=False)
    run(f"audit {files} --gold gold -o o.csv")
    listed = nm.read_table("o.csv").astype({"likeliest": str}).set_index("clip").loc[ITEMS["clip"]]
    assert set(listed["likeliest"]) == {"0", "1", "2"} and listed["reviewed"].sum() == 12
    assert listed["likeliest"][:12].tolist() == TRUE[:12].astype(str).tolist()


@pytest.mark.parametrize(
    ("gold", "status", "message"),
    [
        (True, 1, "--gold must name true labels, but 'gold' holds 'True'"),
        (VOTES["answer"], 1, "which is a vote on the same item"),
        ("", 0, "there are no gold items"),
    ],
)
def test_gold_that_cannot_serve_is_reported(run, gold, status, message):
    VOTES.assign(gold=gold).to_csv("v.csv", index=False)
    found = run("audit --votes v.csv --gold gold -o o.csv", status)
    assert message in (found if status else found["notices"][0])


def test_the_exports_of_three_platforms(run, expected):
    n, inputs, gold = len(LONG), LONG[["a", "b", "c"]], np.where(CODED["item"] < 9, "jazz", "")
    studio = {"annotation_id": range(n), "annotator": LONG["worker"], "created_at": "2024-01-31"}
    studio |= {"genre": LONG["answer"], "id": CODED["item"], "lead_time": LONG["seconds"]}
    inputs.assign(**studio).to_csv("studio.csv", index=False)
    run("audit studio.csv --id id --annotator annotator --label genre --features a,b,c -o o.csv")
    check(expected[1], "id")

    turk = {"HITId": CODED["item"], "Title": "Listen", "WorkerId": LONG["worker"]}
    turk = inputs.add_prefix("Input.").assign(**turk, **{"Answer.genre.label": LONG["answer"]})
    Path("turk.csv").write_text(turk.to_csv(index=False).replace("\n", ",Approve,Reject\n", 1))
    run("audit turk.csv --annotator WorkerId --features Input.* -o o.csv")
    check(expected[1], "HITId")

    toloka = {"OUTPUT:genre": LONG["answer"], "GOLDEN:genre": gold}
    toloka |= {
        "ASSIGNMENT:assignment_id": np.arange(n) // 5,
        "ASSIGNMENT:worker_id": LONG["worker"],
    }
    inputs.add_prefix("INPUT:").assign(**toloka).to_csv("toloka.tsv", index=False, sep="\t")
    command = "audit toloka.tsv --annotator ASSIGNMENT:worker_id --features INPUT:* -o o.csv"
    assert "equal rows are taken as one item, which makes 90" in run(command)["notices"][0]
    check(expected[1], "first_row")
    run(f"{command} --gold GOLDEN:genre")
    assert set(nm.read_table("o.csv").query("reviewed")["likeliest"]) == {"jazz"}
    alone = run(command.replace("--features INPUT:*", "--ignore *") + " --gold GOLDEN:genre")
    assert (alone["rows"], alone["features"]) == (90, 0)


def test_rows_that_only_look_alike_stay_apart(run):
    LONG[["worker", "answer"]].assign(big=LONG["a"] > 4).to_csv("few.csv", index=False)
    summary = run("audit few.csv --annotator worker --label answer -o o.csv")
    assert summary["rows"] == 270 and "each row is taken as an item" in summary["notices"][0]


@pytest.mark.parametrize(
    ("line", "options", "status", "message"),
    [
        ("x9,<b>w1,jazz,1", "", 1, "v.csv, row 272, column 'clip': the item 'x9' is not in"),
        ("x9,<b>w1,jazz,1", "--missing drop", 0, "unknown item is left out: v.csv, row 272"),
        ("@u1,new,,1", "", 0, "empty vote is left out: v.csv, row 272, column 'answer'"),
        ("@u1,new,jazz.,1", "", 0, "may be misspelt: 'jazz.' in v.csv, row 272"),
        ("@u1,,jazz,1", "", 1, "v.csv, row 272, column 'worker': the vote has no annotator"),
        ("@u1,new,jazz,1\n@u1,new,-ve,1", "", 0, "row 273, column 'answer' against v.csv, row 272"),
    ],
)
def test_an_odd_vote_is_reported_with_its_place(run, line, options, status, message):
    ITEMS[["clip"]].to_csv("t.csv", index=False)
    Path("v.csv").write_text(Path("v.csv").read_text() + line + "\n")
    found = run(f"audit t.csv --votes v.csv -o o.csv {options}", status)
    assert message in (found if status else found["notices"][-1])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("audit t.csv --votes odd.csv", "name the column of annotators with --annotator"),
        ("audit t.csv --votes both.csv", "does not look like votes"),
        ("audit long.csv --annotator worker --id clip --features a,seconds", "row 3, column 'sec"),
        ("audit t.csv --label a --gold b", "--gold goes with votes"),
        ("audit", "Name a table"),
    ],
)
def test_what_cannot_be_read_says_what_to_do(run, command, message):
    VOTES.set_axis(["clip", "person", "kind", "seconds"], axis=1).to_csv("odd.csv", index=False)
    ITEMS.merge(WIDE).to_csv("both.csv", index=False)
    assert message in run(f"{command} -o o.csv", 1)


def test_repeated_ids_point_to_annotators(run):
    notices = run("audit long.csv --label answer --id clip --features a,b,c -o o.csv")["notices"]
    assert "180 rows repeat an earlier row's 'clip'" in notices[0] and "--annotator" in notices[0]


def test_decisions_are_final_and_a_removed_item_loses_its_votes(run, expected):
    made = ITEMS[:30].assign(given=expected[0].table["given"], corrected=NAMES[TRUE[:30]])
    made["decision"] = [
        "remove",
        *np.where(made["given"] == made["corrected"], "keep", "change")[1:],
    ]
    made[["clip", "given", "decision", "corrected"]].to_csv("d.csv", index=False)
    assert run("audit --votes v.csv --decisions d.csv -o o.csv")["votes"] == 267
    listed = nm.read_table("o.csv").set_index("clip").loc[made["clip"][1:]]
    assert listed["likeliest"].tolist() == made["corrected"][1:].tolist()


@pytest.mark.parametrize("options", ["", "--metric-only"])
def test_fit_keeps_the_type_of_the_classes(run, options):
    VOTES.assign(answer=np.array([10, 2, 33])[CODED["label"]]).to_csv("v.csv", index=False)
    assert run(f"fit t.csv --votes v.csv -o m.npz {options}")["annotators"] == 5
    assert nm.load("m.npz").classes_.tolist() == [2, 10, 33]
    if not options:
        run("predict m.npz t.csv -o o.csv")
        assert np.mean(pd.read_csv("o.csv")["predicted"] == np.array([10, 2, 33])[TRUE[:90]]) > 0.97


def test_annotators_of_pairs_reach_audit_fit_and_apply(run):
    marks = np.where(np.arange(800) % 4, PAIRS["match"], 1)
    PAIRS.assign(who=np.arange(800) % 4, match=marks, spare=0).to_csv("p.csv", index=False)
    SONGS.drop(columns="genre").to_csv("t.csv", index=False)
    files = "t.csv --id clip --pairs p.csv --annotator who --label match"
    assert run(f"audit {files} -o o.csv")["habits"] == {"0": "always says same"}
    assert run(f"fit {files} --method kissme -o m.npz")["annotators"] == 4
    assert run(f"apply {files} --accept 0.9 -o q.csv")["accepted"] > 100


def test_the_report_shows_annotators_and_votes_as_text(run, browser):
    run("audit --votes v.csv -o o.csv --html r.html")
    page, problems = browser.new_page(), []
    page.on("pageerror", problems.append)
    page.goto(Path("r.html").resolve().as_uri())
    assert page.locator("#people tbody tr").count() == 5
    assert page.locator("#people td").first.inner_text() == "<b>w0"
    assert page.locator("#needy tbody tr").count() == 10
    assert page.locator(".card .voters").first.inner_text().count("<b>w") == 3
    assert not problems and page.evaluate("window.hacked") is None


def test_a_decision_outlives_votes_that_change_the_majority(run):
    clip, other = ITEMS["clip"][0], NAMES[(TRUE[0] + 1) % 3]
    decision = {"clip": clip, "given": other, "decision": "keep"}
    pd.DataFrame([decision]).iloc[:, ::-1].to_csv("d.csv", index=False)
    run("audit --votes v.csv --id clip --decisions d.csv -o out.csv")
    row = nm.read_table("out.csv").set_index("clip").loc[clip]
    assert (row["given"], row["likeliest"]) == (NAMES[TRUE[0]], other)


@pytest.mark.parametrize(
    ("gap", "classes", "notice"), [("", 3, "NA is read as a class"), ("EU", 2, "as no vote")]
)
def test_na_is_not_dropped_in_silence_beside_another_abstention(run, gap, classes, notice):
    votes = ["EU", "NA", "AS"] * 10
    table = {"item": range(30), "ann": votes, "bob": votes, "cy": [gap, "skip", *votes[2:]]}
    pd.DataFrame(table).to_csv("regions.csv", index=False)
    found = run("audit --votes regions.csv --abstain skip -o o.csv")
    assert found["classes"] == classes and notice in found["notices"][0]


def test_gold_among_the_inputs_does_not_tell_items_apart(run):
    gold = np.where(CODED["item"] < 9, "jazz", "")
    inputs = LONG[["a", "b", "c"]].assign(gold=gold).add_prefix("Input.")
    inputs.assign(worker=LONG["worker"], answer=LONG["answer"]).to_csv("i.csv", index=False)
    found = run("audit i.csv --annotator worker --ignore * --gold Input.gold -o o.csv")
    assert found["rows"] == 90
