"""A corrected copy differs from the original only where a decision says so."""

import csv
import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import noisymetric as nm
from noisymetric.workflows import apply_file

pytestmark = pytest.mark.filterwarnings("ignore:The decisions add a class")

DECISIONS = "id,given,decision,corrected\na,cat,change,dog\nb,dog,remove,\nd,dog,change,émeu\n"
ROWS = [["id", "x", "y"], ["a", 1.5, "cat"], ["b", 2, "dog"], ["c", 3, "dog"], ["d", 4, "dog"]]
FIXED = {"id": ["a", "c", "d"], "x": [1.5, 3, 4], "y": ["dog", "dog", "émeu"]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("d.csv").write_text(DECISIONS, encoding="utf-8-sig")


def apply(name, **options):
    before, output = Path(name).read_bytes(), Path(f"fixed-{name}")
    apply_file(name, "d.csv", output=output, **{"label": "y", **options})
    assert Path(name).read_bytes() == before
    return output


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("codec", "flag", "mark"),
    [("utf-8", "utf-8", "\ufeff"), ("cp1252", "cp1252", ""), ("utf-16-be", "utf-16", "\ufeff")],
)
def test_csv_keeps_every_other_byte(end, codec, flag, mark):
    text = (
        f'{mark}Zoo\n\nid;x;"y";note\na;1,50;cat;"two\nlines; ""é"""\nb;2e0;dog;\n\n'
        'c; 003;dog;6" nail\nd;4;"dog";\nTotal;10;;'
    )
    fixed = text.replace(";cat;", ";dog;").replace("b;2e0;dog;\n", "").replace('"dog"', '"émeu"')
    Path("t.csv").write_bytes(text.replace("\n", end).encode(codec))
    with pytest.warns(UserWarning):
        assert apply("t.csv", encoding=flag).read_bytes() == fixed.replace("\n", end).encode(codec)
    log = pd.read_csv("fixed-t.changes.csv")
    assert log["decision"].tolist() == ["change", "remove", "change"]
    assert log["row"].tolist() == [0, 1, 3] and set(log["decided_by"]) == {"review"}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a,"\n é', max_size=6), min_size=4, max_size=4), st.sampled_from([0, 1]))
def test_csv_cells_are_found_whatever_stands_before_them(notes, quoting):
    def written(rows):
        csv.writer(buffer := io.StringIO(), quoting=quoting).writerows(rows)
        return buffer.getvalue().encode()

    rows = [[f"n{note}.", *row] for note, row in zip(["", *notes], ROWS, strict=True)]
    Path("t.csv.gz").write_bytes(gzip.compress(written(rows)))
    rows[1][3], rows[4][3] = "dog", "émeu"
    assert gzip.decompress(apply("t.csv.gz").read_bytes()) == written(rows[:2] + rows[3:])


def workbook(formulas):
    with xlsxwriter.Workbook("t.xlsx") as book:
        other, sheet = book.add_worksheet("notes"), book.add_worksheet("my data")
        other.write_formula("A1", "=1+1", None, 2)
        sheet.write("B1", "Zoo")
        for at, row in enumerate(ROWS):
            sheet.write_row(at + 2, 1, row, book.add_format({"bold": True, "num_format": "0.00"}))
        sheet.autofilter("B3:D7")
        sheet.data_validation("C4:C7", {"validate": "any", "input_title": "A size"})
        if formulas:
            other.write_formula("A2", "='my data'!C7", None, 4)


@pytest.mark.filterwarnings("ignore:t.xlsx. (read the largest|the table starts)")
@pytest.mark.filterwarnings("ignore:fixed-t.xlsx")
@pytest.mark.parametrize("formulas", [False, True])
def test_a_workbook_keeps_its_styles_formulas_and_other_sheets(formulas, recwarn):
    workbook(formulas)
    book = openpyxl.load_workbook(fixed := apply("t.xlsx"))
    assert nm.read_table(fixed)[["id", "x", "y"]].to_dict("list") == FIXED
    sheet, last = book["my data"], 6 + formulas
    assert sheet[f"D{last}"].value == "émeu" and sheet[f"D{last}"].font.bold
    assert sheet.auto_filter.ref == f"B3:D{last}" and sheet.max_row == last
    assert any("left empty" in str(w.message) for w in recwarn) == formulas
    with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile(fixed) as new:
        differ = {name for name in old.namelist() if old.read(name) != new.read(name)}
    assert differ <= {"xl/worksheets/sheet2.xml", "xl/workbook.xml"}


def test_numeric_labels_stay_numbers_and_an_empty_cell_can_be_filled():
    pd.DataFrame({"y": [1, None, 2], "x": [5, 6, 7]}).to_excel("t.xlsx", index=False)
    Path("d.csv").write_text("row,given,decision,corrected\n0,1,change,3\n1,,change,2\n")
    cells = openpyxl.load_workbook(apply("t.xlsx")).active["A"]
    assert [cell.value for cell in cells] == ["y", 3, 2, 2]


def test_parquet_keeps_its_types():
    old = pa.Table.from_pandas(pd.DataFrame(ROWS[1:], columns=ROWS[0]).assign(v=[[1.0, 2]] * 4))
    old = old.set_column(1, "x", old["x"].cast("float64").cast(pa.decimal128(4, 1)))
    pq.write_table(old.replace_schema_metadata(), "t.parquet")
    new = pq.read_table(apply("t.parquet"))
    assert new.schema.types == pq.read_schema("t.parquet").types
    assert new.to_pandas().astype({"x": float})[["id", "x", "y"]].to_dict("list") == FIXED


def test_parquet_keeps_what_pandas_put_in():
    table = pd.DataFrame(ROWS[1:], pd.RangeIndex(100, 104, name="n"), ROWS[0])
    kind = pd.CategoricalDtype(["émeu", "dog", "cat"], ordered=True)
    table = table.assign(X=pd.to_timedelta(table["x"], "s")).astype({"y": kind, "x": "float32"})
    table.to_parquet("t.parquet", compression="zstd")
    expected = table.drop(101).assign(y=pd.Categorical(FIXED["y"], dtype=kind))
    pd.testing.assert_frame_equal(pd.read_parquet(apply("t.parquet")), expected)


def test_merged_cells_that_tie_a_decided_row_to_another_are_refused():
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save("t.xlsx")
    with pytest.raises(ValueError, match="B3:B4"):
        apply("t.xlsx")


def test_an_archive_loses_the_row_in_every_array():
    X = np.arange(8, dtype=np.float16).reshape(4, 2)
    np.savez("t.npz", X=X, id=list("abcd"), y=["cat", "dog", "dog", "dog"], note=np.ones(2))
    with np.load(apply("t.npz")) as fixed:
        assert fixed["y"].tolist() == FIXED["y"] and fixed["note"].shape == (2,)
        np.testing.assert_array_equal(fixed["X"], X[[0, 2, 3]], strict=True)


def test_a_file_of_labels_is_corrected_but_keeps_its_length():
    np.save("X.npy", np.eye(4))
    Path("y.txt").write_text("1\n2\n1\n2\n")
    Path("d.csv").write_text("row,given,decision,corrected\n1,2,change,1\n")
    apply_file("X.npy", "d.csv", label_file="y.txt", output="z.txt")
    assert Path("z.txt").read_text() == "1\n1\n1\n2\n"
    Path("d.csv").write_text("row,given,decision\n1,2,remove\n")
    with pytest.raises(ValueError, match="no longer line up"):
        apply_file("X.npy", "d.csv", label_file="y.txt", output="z.txt")


@pytest.mark.parametrize("header", ["", "id1,id2,same\n"])
@pytest.mark.parametrize("alone", [False, True])
def test_one_vote_of_several_is_corrected(header, alone):
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_csv("t.csv", index=False)
    Path("p.csv").write_text(header + "c,d,no\na,b,yes\na,b,yes\na,c,no\n")
    Path("d.csv").write_text(
        "first,second,given,decision,corrected,row\na,b,same,change,different,2\n"
    )
    table, options = ("p.csv", {}) if alone else ("t.csv", {"pairs": "p.csv", "id": "id"})
    apply_file(table, "d.csv", output="q.csv", **options)
    assert Path("q.csv").read_text() == header + "c,d,no\na,b,yes\na,b,no\na,c,no\n"


@pytest.mark.filterwarnings("ignore:.*not named as a picture")
@pytest.mark.parametrize("source", ["pets", "pets.zip"])
def test_pictures_are_copied_under_their_true_class(source):
    names = ["cat/1.png", "cat/2.png", "cat/3.png", "dog/1.png", "readme.txt"]
    with zipfile.ZipFile("pets.zip", "w") as archive:
        for name in names:
            archive.writestr(name, name)
        archive.extractall("pets")
    lines = "cat/1.png,cat,change,DOG\ncat/2.png,cat,remove,\ncat/3.png,cat,change,owl\n"
    Path("d.csv").write_text("path,given,decision,corrected\n" + lines)
    apply_file(source, "d.csv", output="fixed")
    copied = {p.as_posix(): p.read_text() for p in Path("fixed").rglob("*.*")}
    assert copied == {
        "fixed/dog/1-2.png": "cat/1.png",
        "fixed/dog/1.png": "dog/1.png",
        "fixed/owl/3.png": "cat/3.png",
        "fixed/readme.txt": "readme.txt",
    }
    assert len(list(Path("pets").rglob("*.*"))) == 5
    with pytest.raises(ValueError, match="a new folder"):
        apply_file(source, "d.csv", output="fixed")
    Path("d.csv").write_text("path,given,decision,corrected\ncat/1.png,cat,change,../up\n")
    with pytest.raises(ValueError, match="cannot be the name of a folder"):
        apply_file(source, "d.csv", output="other")
    assert not list(Path().glob("*other*")) and not list(Path().glob(".*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output": "t.csv"}, "also an input"),
        ({"output": "d.csv"}, "also an input"),
        ({"output": "o.xlsx"}, "must end in .csv"),
        ({"output": "o.csv", "encoding": "ascii"}, "cannot be written in ascii"),
        ({"output": "o.csv", "accept": 90}, "--accept"),
    ],
)
def test_a_refusal_leaves_nothing_behind(options, message):
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_csv("t.csv", index=False)
    with pytest.raises(ValueError, match=message):
        apply_file("t.csv", "d.csv", label="y", **options)
    assert sorted(path.name for path in Path().iterdir()) == ["d.csv", "t.csv"]
