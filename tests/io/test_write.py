from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from noisymetric.io import write
from noisymetric.io.formats import workbook
from noisymetric.io.formats.arrays import write_embedding
from noisymetric.workflows.paths import check_outputs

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
    monkeypatch.setattr(workbook, "_EXCEL_ROWS", 2)
    with pytest.raises(ValueError, match="does not fit"):
        write.write_table(FRAME, tmp_path / "t.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.csv", "t.xlsx", "t.parquet"])
def test_a_full_disk_is_reported_and_leaves_the_old_file(tmp_path, name):
    resource, path = pytest.importorskip("resource"), tmp_path / name
    path.write_text("old")
    X, before = np.random.default_rng(0).random((100, 3)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1024, before[1]))
    try:
        with pytest.raises(OSError, match=f"Cannot write .*{name}: File too large"):
            if ".np" in name:
                write_embedding(X, {}, path)
            else:
                write.write_table(pd.DataFrame(X, columns=[*"abc"]), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_locked_output_is_refused_early_and_never_costs_the_result(tmp_path, monkeypatch):
    def locked(*_):
        raise PermissionError(13, "in use")

    (path := tmp_path / "t.csv").write_text("old")
    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(PermissionError, match=r"Cannot replace .*t\.csv.* result is in .*t-"):
        write.write_table(FRAME, path)
    assert sorted(len(p.read_text().splitlines()) for p in tmp_path.iterdir()) == [1, 8]
    with monkeypatch.context() as patch, pytest.raises(PermissionError, match="another program"):
        patch.setattr(Path, "open", locked)
        check_outputs([path], [])
