"""Mixed tables, texts and folders of pictures, from the command line."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reference.tables import mixed_table, picture_folder

import noisymetric as nm
from noisymetric.cli import main

TABLE, TRUE = mixed_table(150)
WRONG = np.arange(0, 150, 13)
NAMES = np.array(["billing", "post", "login"])
TABLE["topic"] = NAMES[np.where(np.isin(np.arange(150), WRONG), (TRUE + 1) % 3, TRUE)]
AUDIT, FIT = "audit t.csv --label topic -o s.csv", "fit t.csv --label topic -o m.npz"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)


@pytest.fixture
def run(capsys):
    def run(command):
        assert main([*command.split(), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return run


@pytest.fixture(scope="module")
def first_runs():
    return {}


@pytest.fixture
def run_once(run, first_runs):
    """For commands on the table as it is. A later call gets the first's summary and output file."""

    def run_once(command):
        words = command.split()
        output = Path(words[words.index("-o") + 1])
        if (key := tuple(words)) not in first_runs:
            first_runs[key] = run(command), output.read_bytes()
        summary, written = first_runs[key]
        output.write_bytes(written)
        return summary

    return run_once


def test_a_mixed_table_needs_no_option_and_its_rows_are_shown(run, capsys):
    assert main(AUDIT.split()) == 0
    out = capsys.readouterr().out
    assert "category: city" in out and "text (character n-grams): note" in out
    assert "customer_id (row id)" in out and "--text-model sentence-transformers" in out
    listed = pd.read_csv("s.csv")
    assert sorted(listed["row"][listed["suspect"]]) == WRONG.tolist()
    assert listed["note"].tolist() == TABLE["note"][listed["row"]].tolist()
    first = listed.iloc[0]
    row = int(first["neighbour_1"].partition("(row ")[2].partition(")")[0])
    assert first["neighbour_1"].startswith(
        f"{TABLE['topic'][row]} (row {row}): {TABLE['note'][row]}"
    )


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_other_spellings_and_formats_give_the_same_result(run, run_once, suffix):
    run_once(AUDIT)
    clean, odd = pd.read_csv("s.csv"), np.arange(150) % 2 == 1
    days = pd.to_datetime(TABLE["joined"])
    respelled = TABLE.assign(
        city=TABLE["city"].mask(odd, " " + TABLE["city"].str.upper().str.replace(" ", "  ")),
        member=TABLE["member"].mask(odd, TABLE["member"].str.title()),
        joined=days.dt.strftime("%d/%m/%Y") if suffix == "csv" else days,
        note=TABLE["note"].str.upper(),
        vector=TABLE["vector"].map(str),
    )
    write = {"csv": respelled.to_csv, "xlsx": respelled.to_excel, "parquet": respelled.to_parquet}
    write[suffix](f"u.{suffix}", index=False)
    run(AUDIT.replace("t.csv", f"u.{suffix}"))
    pd.testing.assert_frame_equal(pd.read_csv("s.csv").iloc[:, :7], clean.iloc[:, :7])


def test_python_gives_the_command_lines_result(run_once):
    run_once(AUDIT)
    table = nm.read_table("t.csv")
    audit = nm.audit_labels(
        table.drop(columns="topic"),
        table["topic"],
        metric=nm.LatentKISSME(random_state=0),
        random_state=0,
    )
    listed = pd.read_csv("s.csv").sort_values("row")
    np.testing.assert_allclose(audit.table["p_wrong"], listed["p_wrong"], atol=1e-5)


def test_as_overrides_a_kind(run, capsys):
    summary = run(f"{AUDIT} --as CITY=text --as age=category")
    assert (summary["columns"]["city"], summary["columns"]["age"]) == ("text", "category")
    for flag, message in [("city", "COLUMN=KIND"), ("city=x", "kinds are"), ("cty=text", "'city'")]:
        assert main(f"{AUDIT} --as {flag}".split()) == 1
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("options", ["", "--metric-only", "--method svmml"])
def test_a_model_takes_raw_rows(run, run_once, options):
    serves, (new, true) = run_once(f"{FIT} {options}")["serves"], mixed_table(30, seed=1)
    new.assign(city="Lima").rename(columns=str.upper).to_csv("new.csv", index=False)
    run("search m.npz t.csv new.csv -k 1 -o found.csv")
    assert np.mean(TRUE[pd.read_csv("found.csv")["match"]] == true) > 0.6
    if "transform" in serves:
        run("transform m.npz new.csv -o e.npy")
        in_python = nm.load("m.npz").transform(new.assign(city="Lima"))
        np.testing.assert_allclose(np.load("e.npy"), in_python, atol=1e-5)


def test_what_worked_without_the_other_columns_still_does(run, capsys):
    TABLE.drop(columns=["member", "vector"]).to_csv("t.csv", index=False)
    run(f"{FIT} --missing median")
    TABLE[["age"]].fillna(40).assign(other=1).to_csv("new.csv", index=False)
    np.save("new.npy", TABLE[["age"]].fillna(40).to_numpy())
    for name in ("new.csv", "new.npy"):
        notices = run(f"predict m.npz {name} -o {name}.csv")["notices"]
        assert "lacks the column 'city', 'joined', 'note', which counts as gaps" in notices[-1]
    assert Path("new.csv.csv").read_text() == Path("new.npy.csv").read_text()


def test_a_word_among_numbers_is_still_an_error(run, run_once, capsys):
    run_once(FIT)
    TABLE.assign(age=TABLE["age"].astype(object).mask(TABLE.index == 3, "old")).to_csv("t.csv")
    for command in (AUDIT, "predict m.npz t.csv -o p.csv"):
        assert main(command.split()) == 1
        assert "row 5, column 'age': 'old' is not a number" in capsys.readouterr().err
        assert run(f"{command} --missing median")["rows"] == 150


def test_a_column_that_gives_the_label_away_gets_a_notice(run):
    TABLE.assign(desk=TABLE["topic"].str[0]).to_csv("t.csv", index=False)
    for command in (AUDIT, FIT):
        assert any("'desk' gives the label away" in text for text in run(command)["notices"])


def test_embedded_texts_give_the_same_audit_and_can_show_their_text(run, toy_models):
    columns = "--label topic --features note --text-model toy"
    assert run(f"audit t.csv {columns} -o s.csv")["models"] == {"note": "toy"}
    assert run(f"embed t.csv {columns} -o v.npz")["dimensions"] == 26
    run("audit v.npz --label label --show text -o v.csv --html r.html")
    direct, embedded = pd.read_csv("s.csv"), pd.read_csv("v.csv")
    assert embedded["p_wrong"].tolist() == direct["p_wrong"].tolist()
    assert embedded["text"].tolist() == direct["note"].tolist()
    assert direct["note"][0] in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize("source", ["pets", "pets.zip", "pets.tar.gz"])
def test_a_folder_or_archive_is_a_table(run, toy_models, source):
    folder = picture_folder(Path("pets"), misplaced=[3, 20])
    (folder / "red" / "broken.png").write_bytes((folder / "red" / "0.png").read_bytes()[:60])
    (folder / "notes.txt").write_text("not a picture")
    for kind in ("zip", "gztar"):
        shutil.make_archive("pets", kind, base_dir="pets")
    summary = run(f"audit {source} -o s.csv --html r.html")
    assert (summary["rows"], summary["classes"], summary["dropped_rows"]) == (36, 3, 1)
    assert "broken.png" in summary["notices"][1]
    listed = pd.read_csv("s.csv")
    assert {Path(path).name for path in listed["path"][listed["suspect"]]} == {"3.png", "20.png"}
    assert "data:image/jpeg" in Path("r.html").read_text("utf-8")
    run(f"fit {source} -o m.npz")
    run("predict m.npz pets/blue -o p.csv")
    assert pd.read_csv("p.csv")["predicted"].tolist() == ["blue"] * 12


def test_picture_paths_lead_from_the_tables_folder(run, toy_models):
    folder = picture_folder(Path("data"), misplaced=[3])
    files = sorted(folder.glob("*/*.png"))
    columns = {
        "file": [f.relative_to(folder) for f in files],
        "kind": [f.parent.name for f in files],
    }
    pd.DataFrame(columns).to_csv(folder / "t.csv", index=False)
    for options in ("", "--id file"):
        assert run(f"audit data/t.csv --label kind -o s.csv {options}")["suspects"] == 1
        assert pd.read_csv("s.csv")["file"][0] == "red/3.png"
    run("fit data/t.csv --label kind -o m.npz")
    assert run("predict m.npz data/green -o p.csv")["rows"] == 12


def test_a_folder_without_classes_says_so(toy_models, capsys):
    picture_folder(Path("pets"))
    assert main(["audit", "pets/red", "-o", "s.csv"]) == 1
    assert "needs a subfolder for each class" in capsys.readouterr().err


def test_read_table_types_numbers_and_keeps_codes():
    Path("t.csv").write_text("a;b;c;d;e\n1,5;3;007;x;true\nn/a;4;12;;false\n")
    expected = {"a": [1.5, np.nan], "b": [3, 4], "c": ["007", "12"], "d": ["x", None]}
    pd.testing.assert_frame_equal(
        nm.read_table("t.csv"), pd.DataFrame(expected).assign(e=[True, False])
    )


def test_a_third_answer_at_prediction_counts_as_a_gap(run, run_once):
    run_once(f"{FIT} --metric-only")
    TABLE.assign(member="").to_csv("gap.csv", index=False)
    TABLE.assign(member="maybe").to_csv("new.csv", index=False)
    assert not run("transform m.npz gap.csv -o gap.npy")["notices"]
    assert "'maybe' in a column of yes" in run("transform m.npz new.csv -o new.npy")["notices"][0]
    np.testing.assert_array_equal(np.load("new.npy"), np.load("gap.npy"))


def test_embed_keeps_ids_whose_column_is_called_label(run):
    TABLE.rename(columns={"customer_id": "label"}).to_csv("t.csv", index=False)
    run("embed t.csv --label topic --id label -o v.csv")
    written = pd.read_csv("v.csv")
    assert (
        written[["id", "label"]].values.tolist() == TABLE[["customer_id", "topic"]].values.tolist()
    )


@pytest.mark.parametrize("kind", ["text", "picture"])
@pytest.mark.parametrize("features", ["city", "age --missing median"])
def test_a_model_that_no_column_uses_gets_a_notice(run, kind, features):
    summary = run(f"embed t.csv --features {features} --{kind}-model toy -o v.npy")
    assert f"No column is read as {kind}, so toy is not used." in summary["notices"]


def test_repeated_rows_do_not_make_every_measurement_give_the_label_away(run):
    pd.concat([TABLE, TABLE]).to_csv("t.csv", index=False)
    assert not [text for text in run(AUDIT)["notices"] if "gives the label away" in text]


@pytest.mark.parametrize("features", ["e_*", "note,more"])
def test_a_table_may_have_no_column_that_could_give_the_label_away(run, features):
    numbered = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 16))).add_prefix("e_")
    TABLE.join(numbered).assign(more=TABLE["note"]).to_csv("t.csv", index=False)
    assert run(f"{AUDIT} --features {features}")["rows"] == 150
