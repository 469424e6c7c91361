import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from page_data import data_of
from PIL import Image

import noisymetric as nm
from noisymetric.cli import main

NAMES = np.array(["NA", "007", "=1+1"], dtype=object)
TRUE = np.arange(150) % 3
WRONG = np.arange(0, 150, 13)
GIVEN = np.where(np.isin(np.arange(150), WRONG), (TRUE + 1) % 3, TRUE)
WRITTEN = np.array(["NA", "007", "'=1+1"])
FEATURES = list("abcdefghijkl")
COLUMNS = ["given", "suggested", "p_wrong", "suspect", "likeliest", "confidence"]
AUDIT = "audit t.csv --label kind --id name -o s.csv"
FIT = "fit t.csv --label kind -o m.npz"
METHODS = [
    *["latent-kissme", "robust-nca", "re-kissme", "kissme", "nca", "lmnn", "itml", "dml-eig"],
    *["xqda", "lfda", "klfda", "mfa", "pcca", "svmml"],
    *["gmens", "rca", "dca", "mmc", "sdml", "lsml", "scml"],
]


def make_table():
    """Three classes that differ in one column of twelve."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 12))
    X[:, 0] += 20 * TRUE
    table = pd.DataFrame(X, columns=FEATURES)
    return table.assign(name=[f"n{i}" for i in range(150)], kind=NAMES[GIVEN])


TABLE = make_table()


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


@pytest.fixture
def fails(capsys):
    def fails(command, message):
        assert main(command.split()) != 0
        out, err = capsys.readouterr()
        (error,) = [line for line in err.splitlines() if not line.startswith("Note: ")]
        assert not out and error.startswith("Error: ") and message in error

    return fails


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def write_pairs(names):
    rng = np.random.default_rng(0)
    pairs = np.column_stack(np.triu_indices(150, 1))[rng.choice(11175, 900, replace=False)]
    same, flipped = TRUE[pairs[:, 0]] == TRUE[pairs[:, 1]], np.arange(900) % 10 == 0
    marks = np.where(same ^ flipped, "same", "different")
    pd.DataFrame(names[pairs]).assign(mark=marks).to_csv("p.csv", index=False)
    return names[pairs], flipped


def test_fit_then_predict_and_transform(run):
    summary = run(FIT)
    assert (summary["rows"], summary["features"], summary["classes"]) == (150, 12, 3)
    assert (summary["method"], summary["left_out"]) == ("latent-kissme", {"name": "row id"})
    assert summary["noise_rate"] == pytest.approx(len(WRONG) / 150, abs=0.03)
    assert summary["held_out"]["verdict"] == "learning helped"
    assert summary["held_out"]["learned"] > 0.85 > summary["held_out"]["euclidean"]
    assert run(FIT) == summary

    TABLE[["name", *FEATURES[::-1]]].to_excel("new.xlsx", index=False)
    run("predict m.npz new.xlsx --id name -o p.csv")
    predicted = read("p.csv")
    assert list(predicted) == ["name", "predicted", "probability"]
    assert predicted["predicted"].tolist() == WRITTEN[TRUE].tolist()
    run("transform m.npz new.xlsx -o e.npy")
    expected = nm.load("m.npz").transform(TABLE[FEATURES])
    np.testing.assert_allclose(np.load("e.npy"), expected, atol=1e-8)


def test_a_method_that_is_unknown_gets_the_list_of_all(fails):
    fails(
        f"{FIT} --method ?", f"Choose from {', '.join(METHODS)}, adapter, triplets, matcher, mlkr"
    )


@pytest.mark.parametrize("method", METHODS)
def test_every_method_serves_search(run, method):
    TABLE[:45].to_csv("t.csv", index=False)
    run(f"{FIT} --method {method} --metric-only")
    TABLE[["name", *FEATURES[::-1]]][50:53].to_csv("q.csv", index=False)
    run("search m.npz t.csv q.csv -k 4 --id name -o s.csv")
    found, X = pd.read_csv("s.csv"), TABLE[FEATURES]
    D = nm.load("m.npz").pairwise_distances(X[50:53], X[:45])
    assert found["query"].tolist() == np.repeat(["n50", "n51", "n52"], 4).tolist()
    matches = found["match"].str[1:].astype(int).to_numpy().reshape(3, 4)
    for distances in (found["distance"], np.take_along_axis(D, matches, axis=1).ravel()):
        np.testing.assert_allclose(distances, np.sort(D)[:, :4].ravel(), atol=1e-5)


def test_models_that_cannot_answer_say_so(run, fails):
    assert run(f"{FIT} --method svmml")["serves"] == ["search"]
    fails("transform m.npz t.csv", "has no embedding")
    fails("predict m.npz t.csv", "has no embedding")
    run(f"{FIT} --metric-only")
    fails("predict m.npz t.csv", "without --metric-only")
    with np.load("m.npz") as archive:
        assert not any(150 in archive[name].shape for name in archive)


def test_gaps_take_the_medians_of_the_training_data(run):
    run(f"{FIT} --method kissme --metric-only")
    queries = TABLE.iloc[[0, 0, 0]].assign(a=[np.nan, TABLE["a"].median(), 500])
    queries.to_csv("q.csv", index=False)
    run("transform m.npz q.csv --missing median -o e.npz")
    with np.load("e.npz") as archive:
        np.testing.assert_allclose(archive["X"][0], archive["X"][1])


def test_audit_lists_every_row_most_suspect_first(run):
    table = TABLE.copy()
    table.loc[1, "kind"], table.loc[2, "a"] = "", np.nan
    table.to_csv("t.csv", index=False)
    summary = run("audit t.csv --label KIND --id name --missing drop -o s.csv --html r.html")
    listed = read("s.csv")
    assert list(listed)[:8] == ["name", *COLUMNS, "a"]
    assert set(listed["name"][: len(WRONG)]) == {f"n{i}" for i in WRONG}
    assert summary["suspects"] == (listed["suspect"] == "True").sum() == len(WRONG)
    rows = listed["name"][:-2].str[1:].astype(int)
    assert listed["given"][:-2].tolist() == WRITTEN[GIVEN[rows]].tolist()
    assert listed["suggested"][:-2].tolist() == WRITTEN[TRUE[rows]].tolist()
    assert listed.iloc[-2:, :6].to_numpy().tolist() == [
        ["n1", "", "007", "", "False", "007"],
        ["n2", "'=1+1", "", "", "False", ""],
    ]
    assert listed["confidence"][:-1].astype(float).min() > 0.5
    low, high = summary["noise_range"]
    assert summary["reliable"] and low < summary["noise_rate"] < high
    assert low < len(WRONG) / 148 < high
    assert (summary["copies"], summary["conflicting_copies"]) == (0, 0)
    lines = {
        item["names"][0]: int(item["place"].removeprefix("line "))
        for item in data_of("r.html")["items"]
    }
    assert lines == {f"n{i}": i + 2 for i in WRONG}


@pytest.mark.parametrize("command", [AUDIT, FIT])
def test_a_summary_leads_with_the_floor_and_says_what_it_rests_on(command, run, capsys):
    low, high = run(command)["noise_range"]
    assert high == 1 and main(command.split()) == 0
    printed, err = capsys.readouterr()
    out = " ".join(printed.split())
    assert out.startswith(f"Noise at least {int(100 * low)}% of the labels are wrong")
    assert "Only reviews give a ceiling" in out and "Copies" not in out
    if command == FIT:
        assert "150 rows, 12 features, 3 classes" in printed
        assert "against the given labels" in printed
        assert err.startswith("Note: t.csv: left out 'name' as a row id")


def test_a_distance_alone_says_what_looks_wrong(run, capsys):
    summary = run(f"{FIT} --metric-only")
    assert summary["noise_range"] is summary["reliable"] is summary["copies"] is None
    assert main([*FIT.split(), "--metric-only"]) == 0
    assert f"about {summary['noise_rate']:.1%} of the labels look wrong" in capsys.readouterr().out


@pytest.mark.parametrize("command", [f"{AUDIT} --html r.html", FIT])
def test_useless_features_are_named_first_and_once(command, run, capsys):
    command += " --ignore a"
    summary = run(command)
    assert summary["reliable"] is False and not summary.get("suspects")
    assert main(command.split()) == 0
    out, err = capsys.readouterr()
    assert out.startswith("No verdict  The features say too little") and "Noise" not in out
    assert (out + err).count("say too little") == 1


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("flag", ["", "--id name"])
def test_copies_are_counted_and_named(run, suffix, flag):
    twins = TABLE.iloc[[3, 4, 4]].assign(name=["c3", "c4", "d4"], kind=NAMES[[0, 1, 2]])
    table = pd.concat([TABLE, twins], ignore_index=True)
    table.loc[1, "kind"], table.loc[2, "a"] = "", np.nan
    table.to_csv("t.csv", index=False)
    summary = run(f"audit t.csv --label kind --missing drop -o s.{suffix} {flag}")
    assert (summary["copies"], summary["conflicting_copies"]) == (3, 1)
    excel = partial(pd.read_excel, engine="calamine")
    readers = {"csv": read, "xlsx": excel, "parquet": pd.read_parquet}
    listed = readers[suffix](f"s.{suffix}").convert_dtypes()
    assert list(listed)[1:9] == [*COLUMNS, "copy_of", "conflict"]
    named = listed[["name" if flag else "row", "copy_of", "conflict"]].astype("string").fillna("")
    cells = named.itertuples(index=False, name=None)
    names = table["name"] if flag else table.index.astype(str)
    sets = [(3, 3), (150, 3), (4, 4), (151, 4), (152, 4)]
    assert {row for row in cells if row[1:] != ("", "False")} == {
        (names[row], names[first], str(first == 4)) for row, first in sets
    }


@pytest.mark.parametrize("command", [AUDIT, f"{FIT} --id name"])
def test_a_summary_names_conflicting_copies(command, capsys):
    table = pd.concat([TABLE, TABLE[4:5].assign(name="twin", kind="NA")], ignore_index=True)
    table.loc[1, "kind"] = ""
    table.to_csv("t.csv", index=False)
    assert main(command.split()) == 0
    out = capsys.readouterr().out
    assert "1 row repeats an earlier row" in out and "n4 labelled '007'; twin labelled 'NA'" in out


def test_rows_of_one_group_do_not_vouch_for_each_other(run):
    rng, visit = np.random.default_rng(0), np.arange(320) % 40
    X = rng.normal(size=(40, 6))[visit] + 0.5 * rng.normal(size=(320, 6))
    table = pd.DataFrame(X, columns=FEATURES[:6]).assign(visit=visit, kind=NAMES[visit % 2])
    table.assign(name=range(320)).to_csv("t.csv", index=False)
    assert run(f"{AUDIT} --ignore visit")["reliable"]
    for command in (AUDIT, FIT):
        summary = run(f"{command} --group visit")
        assert (summary["reliable"], summary["features"], summary["groups"]) == (False, 6, 40)
    for flag in ("--metric-only", "--method svmml"):
        assert run(f"{FIT} --group visit {flag}")["held_out"]["euclidean"] < 0.65


def test_probabilities_judge_where_the_features_cannot(run):
    proba = pd.DataFrame(0.02 + 0.94 * np.eye(3)[TRUE], columns=NAMES).assign(name=TABLE["name"])
    proba[::-1].to_csv("p.csv", index=False)
    assert run(f"{AUDIT} --ignore a --proba p.csv")["suspects"] == len(WRONG)
    assert set(read("s.csv")["name"][: len(WRONG)]) == {f"n{i}" for i in WRONG}


def test_pairs_by_id(run):
    pairs, flipped = write_pairs(TABLE["name"].to_numpy())
    summary = run("fit t.csv --pairs p.csv --id name --ignore kind -o m.npz")
    assert (summary["method"], summary["held_out"]["verdict"]) == ("re-kissme", "learning helped")
    assert summary["noise_rate"] == pytest.approx(0.1, abs=0.03)
    run("audit t.csv --pairs p.csv --id name --ignore kind -o s.csv --html r.html")
    listed = pd.read_csv("s.csv")
    assert listed[["first", "second"]].to_numpy().tolist() == pairs[listed["row"]].tolist()
    assert flipped[listed["row"][:90]].mean() > 0.9
    assert (listed["given"] != listed["suggested"])[listed["suspect"]].all()
    assert list(listed) == [
        "row",
        "first",
        "second",
        *COLUMNS,
        "first_row",
        "second_row",
        "content",
    ]
    assert (listed["likeliest"] == listed["given"]).equals(listed["p_wrong"] < 0.5)


def test_pictures_from_an_archive(run):
    paths = [str(Path(f"{i}.png").resolve()) for i in range(150)]
    for i, path in enumerate(paths[1:]):
        Image.new("RGB", (8, 16), (i, 0, 0)).save(path)
    np.savez("f.npz", X=TABLE[FEATURES], id=paths, path=paths, person=GIVEN, camera=TRUE)
    summary = run("audit f.npz --label person -o s.csv --html r.html")
    assert read("s.csv")["id"][0] in paths
    assert Path("r.html").read_text(encoding="utf-8").count("data:image/jpeg") > len(WRONG)
    assert any("lacks 1 of" in notice for notice in summary["notices"])


def test_a_device_gives_the_same_answers(run, fails):
    pytest.importorskip("torch")
    np.save("x.npy", TABLE[FEATURES].to_numpy())
    for flag, name in (("", "host"), ("--device cpu", "device")):
        run(f"fit x.npy --label-file t.csv --label kind -o m.npz {flag}")
        run(f"predict m.npz x.npy -o {name}.csv {flag}")
        run(f"audit x.npy --label-file t.csv --label kind -o {name}.parquet {flag}")
        run(f"search m.npz x.npy x.npy -k 2 -o {name}.tsv {flag}")
    pd.testing.assert_frame_equal(pd.read_csv("host.csv"), pd.read_csv("device.csv"), atol=1e-3)
    host, device = (pd.read_table(f"{name}.tsv") for name in ("host", "device"))
    pd.testing.assert_frame_equal(host, device, atol=1e-3)
    host, device = (pd.read_parquet(f"{n}.parquet").sort_values("row") for n in ("host", "device"))
    np.testing.assert_allclose(host["p_wrong"], device["p_wrong"], atol=1e-3)
    fails(f"{FIT} --device cuda:99", "'cuda:99' is not available")
    fails(f"{FIT} --device cpu --method lfda", "does not use PyTorch")


def test_a_device_needs_torch(fails, monkeypatch):
    nm.LatentKISSME()  # imported first, because scikit-learn looks for torch on its way in
    monkeypatch.setitem(sys.modules, "torch", None)
    fails(f"{FIT} --device cpu", "needs PyTorch")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit t.csv -o m.npz", "--label COLUMN or --pairs FILE"),
        ("fit t.csv --label knid -o m.npz", "Did you mean 'kind'?"),
        ("fit t.csv --label [red]x[/] -o m.npz", "'[red]x[/]'"),
        ("fit t.csv --label name --ignore kind -o m.npz", "every label occurs once"),
        ("fit none.csv --label kind -o m.npz", "none.csv does not exist"),
        (f"{FIT} --method kisme", "Did you mean kissme?"),
        (f"{FIT} --pairs p.csv", "not both"),
        (f"{FIT} --seed -1", "--seed"),
        ("fit t.csv --pairs p.csv --method nca -o m.npz", "does not learn from pairs"),
        ("audit t.csv --label kind -o ./t.csv", "is also an input"),
        ("audit t.csv --label kind -o s.csv --html s.csv", "is also another output"),
        ("audit t.csv --label kind -o no/s.csv", "does not exist"),
        ("audit t.csv --label kind -o s.docx", "must end in .csv"),
        ("audit t.csv --pairs p.csv --group name -o s.csv", "not with --pairs"),
        ("fit t.csv --pairs p.csv --group name -o m.npz", "not with --pairs"),
        ("audit t.csv --pairs p.csv --proba q.csv -o s.csv", "needs labels"),
        (f"{AUDIT} --proba s.csv", "is also an input"),
        (f"{AUDIT} --proba none.npy", "none.npy does not exist"),
        ("predict t.csv t.csv", "not a noisymetric model file"),
        ("predict m.npz t.csv --json", "add -o FILE"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(fails, command, message):
    fails(command, message)
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_an_interrupted_audit_leaves_both_outputs_whole(monkeypatch, capsys):
    def interrupt(frame, file, **_):
        file.write("half")
        raise KeyboardInterrupt

    monkeypatch.setattr(pd.DataFrame, "to_csv", interrupt)
    for name in ("s.csv", "r.html"):
        Path(name).write_text("old")
    assert main(["audit", "t.csv", "--label", "kind", "-o", "s.csv", "--html", "r.html"]) == 130
    assert capsys.readouterr().err.endswith("Interrupted.\n")
    assert [path.read_text() for path in Path().iterdir() if path.name != "t.csv"] == ["old"] * 2


@pytest.mark.slow
def test_a_closed_pipe_is_quiet(run):
    run(f"{FIT} --method kissme --metric-only")
    command = [sys.executable, "-m", "noisymetric", "search", "m.npz", "t.csv", "t.csv", "-k150"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"query,rank,match,distance"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_help_imports_no_numerical_library():
    script = (
        "import sys; from noisymetric.cli import main\n"
        "for command in ['', 'fit', 'audit', 'transform', 'predict', 'search', 'lomo', 'bench']:\n"
        "    assert main([*command.split(), '--help']) == 0\n"
        "assert not {'numpy', 'pandas', 'sklearn'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"--metric-only" in done.stdout
