import openpyxl
import pandas as pd
import pytest

from noisymetric.io import write

CELLS = ["=1+1", "@a", "-2+3", "{=1}", "-1", "007", "é"]
FRAME = pd.DataFrame({"=h": CELLS, "n": -1.5})


def test_csv_defuses_formulas_but_not_numbers(tmp_path):
    write.write_table(FRAME, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text(encoding="utf-8").splitlines()
    assert lines[0] == "\ufeff'=h,n"
    assert lines[1:] == [f"{c},-1.5" for c in ["'=1+1", "'@a", "'-2+3", "{=1}", "-1", "007", "é"]]


def test_workbook_cells_are_text(tmp_path):
    write.write_table(FRAME, tmp_path / "t.xlsx")
    column = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in column] == [(text, "s") for text in ["=h", *CELLS]]


def test_a_failure_leaves_the_old_file(tmp_path, monkeypatch):
    (tmp_path / "t.xlsx").write_text("old")
    monkeypatch.setattr(write, "_EXCEL_ROWS", 2)
    with pytest.raises(ValueError, match="does not fit"):
        write.write_table(FRAME, tmp_path / "t.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
