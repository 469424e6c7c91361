from itertools import product

import numpy as np
import pandas as pd
import pytest

from noisymetric.studies import tables
from noisymetric.studies.markup import TextTable, latex, markdown
from noisymetric.studies.methods import KNN_GROUPS
from noisymetric.studies.outputs import claim_folder, write_outputs
from noisymetric.studies.summary import comparisons, summarise


def trials(methods=("euclidean", "kissme", "re-kissme"), sets="abcdef"):
    """Each method is ten points better than the one before, and repeats differ by two."""
    return pd.DataFrame(
        {
            "dataset": name,
            "noise": "uniform",
            "level": 30,
            "repeat": repeat,
            "method": method,
            "accuracy": 10.0 * place + 2 * repeat,
            "seconds": 0.1,
            "unconverged": 0.0,
            "error": "",
        }
        for name, repeat, (place, method) in product(sets, (0, 1), enumerate(methods, 1))
    )


def test_means_ranks_and_significance():
    tests = comparisons(trials())
    (table,) = tables.accuracies(summarise(trials()), tests)
    assert table.rows[3] == ["Re-KISSME", *["31.00 ± 1.41"] * 6, "31.00", "1.00"]
    assert table.bold == {(3, column) for column in range(1, 9)}
    (gaps,) = tables.rank_tests(tests)
    assert [row[1] for row in gaps.rows[1:5]] == ["+2.00 †", "+1.00", "control", "1.294"]


def test_the_papers_methods_are_also_ranked_among_themselves():
    everyone, paper = comparisons(trials((*KNN_GROUPS["paper"], "re-kissme"), "abcdefg"))
    assert (everyone.control, paper.control) == ("re-kissme", "re-kissme-paper")
    assert paper.critical_difference == pytest.approx(3.046, abs=1e-3)


def test_one_failure_is_shown_and_never_averaged_away(tmp_path):
    rows = trials(sets=["=1+1", r"$\b|_$"])
    rows.loc[1, ["accuracy", "seconds", "error"]] = np.nan, np.nan, "ValueError: no"
    (tmp_path / "cmc.png").touch()
    written = write_outputs(rows, tmp_path, {}, {"protein": "It is missing."})
    assert written.overviews[0].rows[2] == ["KISSME", "failed"]
    assert list(written.document["comparisons"][0]["mean_ranks"]) == ["euclidean", "re-kissme"]
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "KISSME failed in 1 of 4 trials, on =1+1. ValueError: no" in report
    assert "Skipped protein" in report
    assert pd.read_csv(tmp_path / "results.csv").dataset[0] == "'=1+1"
    assert not (tmp_path / "cmc.png").exists()
    with pytest.raises(ValueError, match=r"Every trial failed.*oops"):
        write_outputs(rows.assign(error="oops"), tmp_path, {}, {})


def test_pur_is_that_of_the_mean_curve():
    rows = trials(["kissme"], "a").drop(columns="accuracy").assign(cmc=[[1.0, 1.0], [0.0, 1.0]])
    (cell,) = summarise(rows).itertuples()
    assert (cell.rank1, cell.rank20, cell.pur) == (50, 100, 0)


def test_text_stays_text():
    table = TextTable("50% of <b>", [["a|b", "x_1"], ["\\input{f}", "1 ± 2"]], {(1, 1)})
    lines = [" ".join(line.split()) for line in markdown(table).splitlines()]
    assert lines[::2] == [r"## 50% of \<b\>", r"| a\|b | x\_1 |", r"| \\input{f} | **1 ± 2** |"]
    assert r"\textbackslash{}input\{f\} & \textbf{1 $\pm$ 2} \\" in latex(table)
    assert r"\caption{50\% of \textless{}b\textgreater{}}" in latex(table)


def test_other_peoples_files_are_not_overwritten(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match=r"results\.csv"):
        claim_folder(tmp_path)
