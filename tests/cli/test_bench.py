import json
import re
from functools import partialmethod

import internals
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_iris

from noisymetric.cli import main


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    """Run a bench command in an empty folder with no data sets; give status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOISYMETRIC_DATA", str(tmp_path))
    monkeypatch.setattr(Figure, "savefig", partialmethod(Figure.savefig, dpi=20))

    def run(words):
        return main(["bench", *words.split(), "--jobs", "1"]), *capsys.readouterr()

    return run


def test_uci_names_the_missing_sets_and_runs_the_rest(bench, tmp_path):
    status, out, err = bench("uci --quick --methods euclidean,kissme --json")
    result = json.loads(out)
    assert status == 0
    assert set(result["skipped"]) == {"breast_tissue", "heart", "parkinsons", "protein", "seeds"}
    assert "Protein is missing" in err
    scores = {(r["dataset"], r["level"], r["method"]): r["accuracy"] for r in result["summary"]}
    assert len(scores) == 8
    assert scores["Wine", 0, "kissme"] > scores["Wine", 0, "euclidean"] + 15
    assert "results/uci/critical-difference.png" in result["files"]
    assert all((tmp_path / name).stat().st_size for name in result["files"])


@pytest.mark.slow
def test_table_runs_every_method(bench, tmp_path):
    load_iris(as_frame=True).frame[::3].to_csv("my.csv", index=False)
    command = (
        "table my.csv --label target --quick --levels 20% --noise boundary --methods all -o out"
    )
    status, out, err = bench(command)
    assert (status, "Incomplete" in err) == (0, False)
    assert "Accuracy (%) on my.csv, by level of boundary noise" in out
    rows = pd.read_csv(tmp_path / "out" / "results.csv")
    offered = re.search("Choose from (.*), or a group", bench("uci --methods ?")[2])[1].split(", ")
    assert len(offered) >= 23 and rows.method.tolist() == 2 * offered
    assert (tmp_path / "out" / "critical-difference.png").exists()
    assert rows.accuracy.min() > 50


def test_reid_gives_the_same_from_pictures_and_from_their_features(bench, tmp_path, monkeypatch):
    internals.replace(monkeypatch, features_in_memory=10)
    rng = np.random.default_rng(0)
    for person in range(8):
        (folder := tmp_path / "people" / f"p{person}").mkdir(parents=True)
        clothes = rng.integers(30, 220, (4, 1, 3))
        for shot in range(3):
            pixels = (clothes + rng.integers(-20, 20, (4, 2, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(folder / f"{shot}.png")
    options = "--quick --methods euclidean xqda --noise identities --json -o out"
    first = json.loads(bench(f"reid people {options}")[1])
    assert first["summary"][0]["rank1"] > 50
    assert {"out/cmc.png", "out/cmc.csv", "out/degradation.png"} < set(first["files"])
    assert main(["lomo", "people", "-o", "f.npz"]) == 0
    out = bench(f"reid f.npz {options}")[1]
    assert json.loads(out[out.index("{") :])["reused"] == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("uci --levels 0.2", "whole percentages"),
        ("uci --methods kisme", "no method 'kisme'"),
        ("uci --noise marks", "--noise has no 'marks'"),
        ("uci --sets protein", "no official source"),
        ("uci --repeats 0", "--repeats"),
        ("table my.csv", "--label"),
        ("reid nowhere", "nowhere does not exist"),
    ],
)
def test_mistakes_get_a_line_and_leave_nothing(bench, tmp_path, words, message):
    status, out, err = bench(words)
    assert (status > 0, out) == (True, "")
    assert message in err.splitlines()[-1]
    assert not list(tmp_path.iterdir())
