import json

import internals
import pytest

from noisymetric.cli import main


@pytest.fixture(autouse=True)
def two_splits(monkeypatch):
    internals.replace(monkeypatch, demo_splits=2)


def test_the_robust_methods_find_the_planted_noise(capsys):
    assert main(["demo", "--json"]) == 0
    rows = {(r["case"], r["method"]): r for r in json.loads(capsys.readouterr().out)["results"]}
    for case, method in [("pairs", "Re-KISSME"), ("labels", "Robust classifier")]:
        assert rows[case, method]["estimated_noise"] == pytest.approx(0.3, abs=0.05)
        assert rows[case, method]["accuracy"] >= rows[case, "KISSME"]["accuracy"]


def test_the_table_shows_both_cases_and_points_at_a_report(capsys, tmp_path):
    report = tmp_path / "report.html"
    assert main(["demo", "--noise", "20", "--html", str(report)]) == 0
    out = capsys.readouterr().out
    assert out.endswith(f"{report.as_uri()}\n") and "class_1" in report.read_text("utf-8")
    assert "20% flipped" in out
    assert "Class labels, 2" in out
    assert "nan" not in out
