"""Several reviewers, a model among them, and what people typed."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.songs import NAMES, PAIRS, SONGS, TRUE, WRONG
from reviewing import item_of, reviewing

import noisymetric as nm
from noisymetric.cli import main
from noisymetric.workflows import apply_file, audit_file, export_cases

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLE = "t.csv --label genre --id clip"
TRUTH = dict(zip(SONGS["clip"], NAMES[TRUE], strict=True))


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    SONGS.to_csv("t.csv", index=False)

    def run(command, status=0):
        assert main([*command.split(), "--json"]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def write(name, answers, given=SONGS["genre"], **more):
    """``answers`` has a label, or None to remove it, for some rows."""
    rows, labels = list(answers), [label or "" for label in answers.values()]
    made = pd.DataFrame({"clip": SONGS["clip"][rows], "given": given[rows], "corrected": labels})
    kept = np.where(made["given"] == made["corrected"], "keep", "change")
    made["decision"] = np.where(made["corrected"] == "", "remove", kept)
    made.assign(**{"reviewer": name, **more}).to_csv(f"{name}.csv", index=False)


def test_what_stands_is_applied_and_a_dispute_is_left(run):
    write("ann", {0: "-ve", 1: "jazz", 10: "-ve", 20: None})
    write("bo", {0: "-ve", 10: NAMES[1], 20: "jazz"})
    write("llm", {3: "jazz", 0: "jazz"}, status="model")
    facts = run("apply t.csv ann.csv bo.csv llm.csv --label genre --accept 0.9 -o o.csv --id clip")
    log = nm.read_table(facts["log"]).set_index("row")
    assert facts["disputed"] == 2 and "noisymetric review" in str(facts["notices"])
    assert log["reviewer"].dropna().to_dict() == {0: "ann; bo", 1: "ann"}
    assert log["corrected"][1] == "jazz" and not {3, 10, 20} & {*log.index}

    write("cy", {10: NAMES[1]}, status="final")
    with pytest.warns(UserWarning, match="1 row unchanged"):
        fixed = nm.apply_decisions(SONGS, ["ann.csv", "bo.csv", "cy.csv"], label="genre")
    assert fixed["genre"][10] == NAMES[1] and len(fixed) == 240
    facts = run(f"audit {TABLE} --html r.html --decisions ann.csv --decisions bo.csv")
    assert facts["reviewers"].keys() == {"ann", "bo"} and Path("r.html").exists()
    assert run(f"fit {TABLE} -o m.npz --decisions ann.csv --decisions bo.csv")["disputed"] == 2
    assert "-o FILE" in run(f"audit {TABLE}", 1)


def test_of_one_reviewers_decisions_the_newest_counts():
    write("a", {0: "-ve"}, reviewer="ann", time="2026-01-01T12:00:00.000Z")
    write("b", {0: "jazz"}, reviewer="ann", time="2026-01-01T12:30:00+01:00")
    write("c", {0: "jazz"}, reviewer="ann")
    assert nm.apply_decisions(SONGS, ["a.csv", "b.csv"], label="genre")["genre"][0] == "-ve"
    with pytest.raises(ValueError, match="disagree"):
        nm.apply_decisions(SONGS, ["a.csv", "c.csv"], label="genre")


def test_a_model_answers_exported_cases(run):
    SONGS.assign(status="long " * 400).to_csv("t.csv", index=False)
    write("ann", {row: NAMES[TRUE[row]] for row in range(1, 9)})
    command = f"export {TABLE} --reviewer llm --count 30 --show status --decisions ann.csv"
    assert run(f"{command} -o c.csv")["classes"] == sorted(NAMES)
    cases = pd.read_csv("c.csv")
    clips = cases["clip"].str.lstrip("'")
    assert set(SONGS["clip"][WRONG]) <= set(clips) and clips.isin(SONGS["clip"][1:9]).sum() == 6
    assert cases["status_in_file"].str.len().min() == 1999 and {"a", "b", "c"} <= {*cases}
    answers = [*clips.map(TRUTH)[:-2], "It is hard to say.", ""]
    cases.assign(corrected=answers).to_csv("c.csv", index=False)

    result = run(f"audit {TABLE} -o s.csv --decisions c.csv")
    assert result["reviewers"]["llm"]["answers"] == 28 and not result["reviewed"]
    assert "'It is hard to say.'" in str(result["notices"])
    listed = nm.read_table("s.csv")
    assert set(listed["likeliest"]) == set(NAMES) and not listed["reviewed"].any()
    assert apply_file("t.csv", "c.csv", output="o.csv", label="genre").changes.empty
    assert "would be lost" in run(f"{command} -o c.csv", 1)
    run(f"{command} --decisions c.csv -o more.csv")
    assert set(pd.read_csv("more.csv")["clip"]).isdisjoint(cases["clip"][:-2])
    assert "is a person" in run(f"{command} -o x.csv".replace("llm", "ann"), 1)


def test_an_exported_pair_has_both_rows():
    PAIRS.to_csv("p.csv", index=False)
    options = {"pairs": "p.csv", "id": "clip", "ignore": "genre"}
    cases = export_cases("t.csv", reviewer="llm", count=5, **options).table
    assert np.allclose(
        cases["second_a"].astype(float), SONGS.set_index("clip")["a"][cases["second"]]
    )
    cases.assign(corrected=["yes", "No", "same", "maybe", ""]).to_csv("c.csv", index=False)
    assert audit_file("t.csv", decisions="c.csv", **options).audit.reviewers["votes"]["llm"] == 3


@pytest.mark.parametrize("name", ["s.csv", "s.xlsx", "cp1252.csv", "utf-16.csv"])
@pytest.mark.parametrize("column", ["decision", "my notes"])
def test_no_output_replaces_what_was_typed(run, name, column):
    listed = audit_file("t.csv", label="genre", id="clip", output=name).table
    listed[column] = ""

    def save():
        if name == "s.xlsx":
            return listed.to_excel(name, index=False)
        return listed.to_csv(name, index=False, sep=";", encoding=name[:-4].strip("s") or None)

    save()
    run(f"audit {TABLE} -o {name}")
    listed.iloc[-1, -1] = "gardé"
    save()
    typed = Path(name).read_bytes()
    apply = f"apply {TABLE} --accept 0.9"
    for command in f"audit {TABLE} -o", f"embed {TABLE[:5]} -o", f"{apply} -o o.csv --log":
        assert "would be lost" in run(f"{command} {name}", 1)
    assert Path(name).read_bytes() == typed


def test_a_review_resumes_on_a_sorted_longer_table_and_keeps_what_was_typed():
    table = SONGS.drop(columns="clip")
    table[:200].to_csv("t.csv", index=False)
    listed = audit_file("t.csv", label="genre").table[:3]
    typed = listed.assign(decision=["Change ", "", "keep"], note=["007", "ask; Bo", "=A1"])
    typed.to_csv("d.csv", index=False, sep=";")
    before = pd.read_csv("d.csv", sep=";", dtype=str)
    table[::-1].to_csv("t.csv", index=False)
    with reviewing("t.csv", label="genre", decisions="d.csv") as review:
        state = review.next()
        review.choose(state, item_of(state)["given"])
    after = pd.read_csv("d.csv", sep=";", dtype=str)
    assert after[:3][before.columns].equals(before) and after["drawn"].tolist()[3:] == ["yes"]
    assert review.result.tally.reviewed == 3 and not list(Path().glob(".*"))
    changes = apply_file("t.csv", "d.csv", label="genre", output="o.csv").changes
    assert changes["row"].tolist() == [239 - listed["row"].iloc[0]]


def test_a_hand_edit_that_contradicts_itself_stops(run):
    write("ann", {1: NAMES[1]}, suggested="jazz", decision="change")
    assert "says to change" in run("apply t.csv ann.csv --label genre -o o.csv", 1)
    assert "says to change" in run(f"review {TABLE} --decisions ann.csv --no-browser", 1)


def test_with_keep_case_a_change_of_case_is_a_change():
    table = pd.DataFrame({"y": list("abb"), "x": range(3)})
    made = pd.DataFrame(
        {"row": [1, 2], "given": "b", "decision": "change", "corrected": ["B", "A"]}
    )
    assert nm.apply_decisions(table, made, label="y", keep_case=True)["y"].tolist() == [*"aBA"]
    assert nm.apply_decisions(table, made, label="y")["y"].tolist() == [*"aba"]


def test_older_files_may_use_the_new_headings_for_their_own_columns():
    table = pd.DataFrame({"time": [5, 6], "content": ["x", "z"], "y": ["a", "b"]})
    line = {"time": 6, "given": "b", "p_wrong": 1, "content": "z", "neighbour_1": ""}
    made = pd.DataFrame([line | {"decision": "remove"}])
    assert nm.apply_decisions(table, made, label="y")["time"].tolist() == [5]


VOTES = SONGS.assign(r1=SONGS["genre"], r2=SONGS["genre"], r3=NAMES[TRUE]).drop(columns="genre")
VOTES["gold"] = np.where(np.arange(240) < 4, NAMES[TRUE], "")
CROWD = "--annotator r1,r2,r3 --gold gold --id clip"


def test_votes_end_in_one_label_an_item(run):
    VOTES.to_csv("t.csv", index=False)
    write("ann", {1: None, 5: "folk", 10: NAMES[1], 30: None, 40: "-ve"})
    write("bo", {40: NAMES[1]})
    write("llm", dict.fromkeys(range(50, 240), "jazz"), status="model")
    run(f"apply t.csv ann.csv bo.csv {CROWD} -o o.csv")
    run(f"apply t.csv ann.csv bo.csv llm.csv {CROWD} -o p.csv")
    final = nm.read_table("o.csv")
    assert final.equals(nm.read_table("p.csv"))
    assert list(final) == ["clip", "label", "label_from", "confidence"]
    final.index = final["clip"].str[2:].astype(int)
    assert final.index.tolist() == [row for row in range(240) if row not in (1, 30)]
    assert final["label"][[5, 10, 40]].tolist() == ["folk", NAMES[1], SONGS["genre"][40]]
    assert final["label_from"][[0, 5, 6, 40]].tolist() == ["gold", "review", "votes", "disputed"]
    run(f"apply t.csv ann.csv {CROWD} --accept 0.9 -o o.xlsx")

    result = audit_file("t.csv", annotator="r1,r2,r3", gold="gold", id="clip", decisions="ann.csv")
    removed = result.table.loc[[1, 30]]
    assert removed["likeliest"].isna().all() and not removed["reviewed"].any()
    assert len(result.audit.table) == 238 and result.audit.table["reviewed"].sum() == 6


@pytest.mark.parametrize("layout", ["wide", "no ids", "long", "long, no ids", "votes alone"])
def test_decisions_on_votes_follow_their_items(layout):
    table, options = VOTES.drop(columns="gold"), {"annotator": "r*"}
    if "long" in layout or "alone" in layout:
        table = table.melt(["clip", "a", "b", "c"], var_name="who", value_name="label")
        options = {"annotator": "who"} | ({"votes": "t.csv"} if "alone" in layout else {})
    if "no ids" in layout:
        table = table.drop(columns="clip")
    else:
        options["id"] = "clip"
    table.to_csv("t.csv", index=False)
    listed = audit_file("t.csv", features="a,b", **options).table.loc[[0, 7, 8, 9]]
    listed.assign(decision="change", corrected="new").to_csv("d.csv", index=False)
    table[::-1].to_csv("t.csv", index=False)
    apply_file("t.csv", "d.csv", output="o.csv", **options)
    assert np.flatnonzero(pd.read_csv("o.csv")["label"][::-1] == "new").tolist() == [0, 7, 8, 9]

    other = table.replace(dict(zip(NAMES, np.roll(NAMES, 1), strict=True)))
    other.assign(a=-other["a"]).to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match=r"another (table|data set)"):
        apply_file("t.csv", "d.csv", output="o.csv", **options)


def test_a_correction_without_a_decision_is_not_lost_in_silence():
    given = SONGS["genre"][0]
    other = next(name for name in NAMES if name != given)
    Path("d.csv").write_text(f"row,given,decision,corrected\n0,{given},,{other}\n")
    with pytest.warns(UserWarning, match="but not 'decision'.*first in row 2"):
        assert apply_file("t.csv", "d.csv", label="genre", output="o.csv").changes.empty
