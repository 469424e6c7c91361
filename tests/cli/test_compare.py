"""compare, and the review that serves it, from the command line."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from reviewing import reviewing
from sklearn.datasets import make_blobs

from noisymetric.cli import main
from noisymetric.noise import flip_labels

X, CODES = make_blobs(300, centers=[[0, 0], [7, 0], [0, 7]], random_state=0)
NAMES = np.array(["ant", "bee", "cat"])
TRUE, GIVEN = NAMES[CODES], NAMES[flip_labels(CODES, 0.2, random_state=0)]
TABLE = pd.DataFrame(X, columns=["u", "v"]).assign(
    key=[f"k{row}" for row in range(300)], y=GIVEN, echo=GIVEN, good=TRUE
)
COMPARE = "compare t.csv --label y --id key"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("t.csv", index=False)

    def run(command, status=0):
        assert main([*command.split(), "--json"]) == status, capsys.readouterr().err
        printed = capsys.readouterr()
        return printed.err + printed.out if status else json.loads(printed.out)

    return run


def test_the_list_of_rows_comes_back_as_decisions(run):
    before = run(f"{COMPARE} --predictions echo,good -o rows.csv --count 60")
    assert list(before["columns"]) == ["u", "v"] and "Without reviews" in before["caution"]
    assert before["verdict"] == "It takes reviews to tell echo from good."
    rows = pd.read_csv("rows.csv")
    assert len(rows) == 60 and np.mean(rows["echo"] != rows["good"]) >= 0.75
    decision = np.where(rows["good"] == rows["given"], "keep", "change")
    rows.assign(decision=decision, corrected=rows["good"]).to_csv("rows.csv", index=False)
    after = run(f"{COMPARE} --predictions echo,good --decisions rows.csv --html r.html")
    assert after["verdict"].startswith("good is better: it beats echo by")
    assert after["verdict"] in Path("r.html").read_text("utf-8")
    assert after["scores"]["echo"]["accuracy"] == pytest.approx(np.mean(GIVEN == TRUE), abs=0.05)
    assert "holds decisions" in run(f"{COMPARE} --predictions echo,good -o rows.csv", 1)


def test_the_review_page_asks_where_the_models_differ(run):
    with reviewing("t.csv", label="y", id="key", predictions="echo,good") as review:
        review.answer(16, lambda case: TRUE[case["at"]])
    made = pd.read_csv("t.decisions.csv")
    assert set(made["drawn"]) == {"no"} and np.mean(made["decision"] == "change") >= 0.7
    models = run(f"{COMPARE} --predictions echo,good --decisions t.decisions.csv")["scores"]
    assert models["good"]["verdict"] == "best"


def test_files_of_predictions_are_joined_to_the_table(run):
    both = TABLE.assign(predicted=GIVEN, probability=0.5, row=TABLE.index)[::-1]
    both[["key", "predicted", "probability"]][:100].to_csv("by_id.csv", index=False)
    both[["row", "predicted"]].to_csv("by_row.csv", index=False)
    TABLE[["echo"]].to_csv("plain.csv", index=False)
    models = run(f"{COMPARE} --ignore echo,good --predictions by_id.csv,by_row.csv,plain.csv")
    found = {name: (one["agreement"], one["rows"]) for name, one in models["scores"].items()}
    assert found == dict.fromkeys(["by_id", "by_row", "plain"], (1, 100))
    TABLE[["echo"]].to_csv("indexed.csv")
    assert not run(f"{COMPARE} --ignore echo,good --predictions indexed.csv")["notices"]
    TABLE[["echo"]][::-1].to_csv("indexed.csv")
    notices = run(f"{COMPARE} --ignore echo,good --predictions indexed.csv")["notices"]
    assert "was shuffled or sorted" in notices[0]
    TABLE[["key", "echo"]].to_csv("same.csv", index=False)
    models = run("compare t.csv --label y --ignore echo,good --predictions same.csv")["scores"]
    assert models["same"]["agreement"] == 1
    TABLE[["echo", "good"]].to_csv("two.csv", index=False)
    assert "or one called 'predicted'" in run(f"{COMPARE} --predictions two.csv", 1)
    both[["row", "predicted"]][200:].to_csv("short.csv", index=False)
    assert "has 100 rows" in run(f"{COMPARE} --predictions short.csv", 1)
    assert "--id key" in run("compare t.csv --label y --predictions by_id.csv", 1)
    assert "also an input" in run(f"{COMPARE} --predictions plain.csv -o plain.csv", 1)
    assert "which --predictions names" in run(f"{COMPARE} --predictions eco", 1)


def test_the_training_split_is_scored_only_on_request(run):
    TABLE.assign(split=["train", "train", "test"] * 100).to_csv("t.csv", index=False)
    for flag, n in ("", 100), ("--score-on train", 200), ("--score-on train,test", 300):
        assert run(f"{COMPARE} --predictions echo,good {flag}")["scores"]["good"]["rows"] == n
