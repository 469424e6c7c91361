"""Parquet files, workbooks and long texts, as people save them."""

import csv
import re
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from reading import read_dataset

import noisymetric as nm
from noisymetric.options import Options
from noisymetric.tasks.pairs.reading import read_pairs

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TABLE = pd.DataFrame({"x": [1.5, 0.5, 2.5, 4], "label": ["007", "7", "007", "7"]})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", [pa.decimal128(38, 0), pa.int64()])
def test_long_ids_stay_apart(kind):
    ids = [10**18, 10**18 + 1, None, 5]
    pq.write_table(pa.table(TABLE).append_column("key", pa.array(ids, kind)), "t.parquet")
    names = read_dataset("t.parquet", label="label", id="key").row_names()[1]
    assert names.tolist() == [str(10**18), str(10**18 + 1), "", "5"]


def test_decimals_dates_and_categories():
    days = pd.to_datetime(["2024-02-03", None, "2024-03-04", "2025-01-01"])
    price = [Decimal("1.234"), Decimal("2.500"), None, Decimal("3.125")]
    TABLE.assign(price=price, day=days, kind=pd.Categorical([*"abab"])).to_parquet("t.parquet")
    kinds = read_dataset("t.parquet", label="label").kinds
    assert kinds == {"x": "number", "price": "number", "day": "date", "kind": "category"}
    np.testing.assert_array_equal(nm.read_table("t.parquet")["price"], [1.234, 2.5, np.nan, 3.125])


def test_a_partitioned_folder(tmp_path):
    TABLE.to_parquet("parts", partition_cols=["label"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    data = read_dataset("parts", label="label")
    assert sorted(zip(data.X.ravel(), data.y, strict=True)) == sorted(map(tuple, TABLE.values))


def test_a_vector_of_integers_beside_a_column_named_like_an_entry():
    vectors = [[1, 2], [3, 5], [8, 0], [4, 4]]
    TABLE.assign(e=vectors, e_0=[9.5, 8, 7, 1]).to_parquet("t.parquet")
    assert read_dataset("t.parquet", label="label").X.shape == (4, 4)
    assert read_dataset("t.parquet", label="label", features=["e"]).X.tolist() == vectors


@pytest.mark.parametrize("index", [[40, 17, 5, 23], range(10, 14), [*"wxyz"]])
def test_a_named_index_names_the_rows(index):
    TABLE.set_axis(pd.Index(index, name="customer")).to_parquet("t.parquet")
    assert read_dataset("t.parquet", label="label").feature_names == ["x"]
    names = read_dataset("t.parquet", label="label", id="customer").row_names()[1]
    assert names.tolist() == [*map(str, index)]


def workbook(rows=200, **cells):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet, padded = book.add_worksheet(), book.add_format({"num_format": "000"})
        sheet.write_row("A1", ["code", "x", "label"])
        for row in range(1, rows + 1):
            sheet.write(row, 0, row if row > 1 else "first", padded)
            sheet.write_row(row, 1, [row % 7 / 2, "ab"[row % 2]])
        for name, text in cells.items():
            if text.startswith("#"):
                sheet.write_formula(name, "=1/0", None, text)
            else:
                sheet.write(name, text)
    return read_dataset("t.xlsx", label="label", id="code")


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    data = workbook(C3="#N/A")
    assert data.row_names()[1][[0, 6, 199]].tolist() == ["first", "007", "200"]
    assert data.y[:3].tolist() == ["b", "", "b"]
    with pytest.raises(ValueError, match="row 4, column 'x': '#DIV/0!' is not a number"):
        workbook(B4="#DIV/0!")


def test_ids_that_have_lost_their_zeros_are_still_found(tmp_path):
    data = workbook()
    (tmp_path / "p.csv").write_text("a,b,same\n7,008,1\n")
    assert read_pairs(tmp_path / "p.csv", data, Options(id="code")).pairs.tolist() == [[6, 7]]
    (tmp_path / "d.csv").write_text("code,given,suggested,decision\n7,b,a,change\n")
    nm.workflows.apply_file("t.xlsx", "d.csv", label="label", id="code", output="o.xlsx")
    assert openpyxl.load_workbook("o.xlsx").active["C8"].value == "a"


@pytest.mark.parametrize("cell", ["Z190", "CV999999", "XFD1048576"])
def test_a_stray_note_is_named(cell):
    with pytest.raises(ValueError, match=f"{cell}.* Clear"):
        workbook(**{cell: "note"})


@pytest.mark.parametrize("rows", [8, 200])
def test_a_note_that_stands_apart_is_neither_a_row_nor_a_column(rows):
    with pytest.warns(UserWarning, match="skipped 'Z1000', 'E1002'"):
        data = workbook(rows, Z1000="note", E1002="more")
    assert data.X.shape == (rows, 1) and list(data.sheet.columns) == ["code", "x", "label"]


def test_a_note_is_found_under_a_title_that_is_wider_than_the_table(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Title,,,,,date\nx,y,label,,,\n" + "1,2,a\n3,4,b\n" * 4 + ",,,,note"
    )
    with (
        pytest.warns(UserWarning, match="starts at row 2"),
        pytest.warns(UserWarning, match="'E11'"),
    ):
        data = read_dataset("t.csv", label="label")
    assert data.X.shape == (8, 2) and list(data.sheet.columns) == ["x", "y", "label"]


@pytest.mark.parametrize("rows", [4, 100])
def test_rows_that_were_pasted_too_far_right_are_no_notes(rows, tmp_path):
    (tmp_path / "t.csv").write_text("x,y,label\n" + "1,2,a\n3,4,b\n" * rows + ",,,5,6,a\n")
    with pytest.raises(ValueError, match=f"beyond the last column.*D{2 * rows + 2}"):
        read_dataset("t.csv", label="label")


def test_a_very_long_cell_is_read_and_an_open_quotation_mark_is_not(tmp_path):
    TABLE.assign(notes=["word " * 40_000, "", "", ""]).to_csv("t.csv", index=False)
    assert read_dataset("t.csv", label="label", ignore=["notes"]).X.shape == (4, 1)
    (tmp_path / "t.csv").write_text('text,label\nfine,a\n"open,b\nmore,a\nand more,b\n')
    with pytest.raises(ValueError, match="row 3 opens a quotation mark"):
        read_dataset("t.csv", label="label")


def test_pairs_may_name_an_archives_own_ids(tmp_path):
    np.savez("t.npz", X=np.eye(3), id=["u", "v", "w"])
    for text in ("a,b,mark\nw,u,match\n", "w,u,match\n", "2,0,1\n"):
        (tmp_path / "p.csv").write_text(text)
        found = read_pairs(tmp_path / "p.csv", read_dataset("t.npz"), Options())
        assert found.pairs.tolist() == [[2, 0]]


def test_numbers_that_may_be_ids_or_positions_get_a_notice(tmp_path):
    np.savez("t.npz", X=np.eye(3), id=[2, 0, 1])
    (tmp_path / "p.csv").write_text("a,b,mark\n2,0,match\n")
    with pytest.warns(UserWarning, match="as row positions.*--id id"):
        found = read_pairs(tmp_path / "p.csv", read_dataset("t.npz"), Options())
    assert found.pairs.tolist() == [[2, 0]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ids", [[2, 2, 0], ["a", "", "c"], ["2", "", "0"]])
def test_ids_that_are_not_used_need_not_be_fit_for_use(ids, tmp_path):
    np.savez("t.npz", X=np.eye(3), id=ids)
    (tmp_path / "p.csv").write_text("a,b,mark\n2,0,match\n")
    found = read_pairs(tmp_path / "p.csv", read_dataset("t.npz"), Options())
    assert found.pairs.tolist() == [[2, 0]]


def test_text_takes_the_room_of_a_column_that_is_left_out():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice([*"abcdefghijk"], 5)) for _ in range(300)]
    texts = [" ".join(rng.choice(words, 8)) for _ in range(400)]
    when = [f"{day:02}/{month:02}/2020" for day, month in rng.integers(1, 13, (400, 2))]
    pd.DataFrame({"text": texts, "when": when}).to_csv("t.csv", index=False)
    with pytest.warns(UserWarning, match="Left out 'when'"):
        X = read_dataset("t.csv").X
    np.testing.assert_array_equal(X, read_dataset("t.csv", ignore=["when"]).X)


def test_a_column_that_is_left_out_does_not_change_the_others():
    TABLE.assign(notes=["word " * 40_000, "a b", "c d", "e f"]).to_csv("t.csv", index=False)
    with pytest.warns(UserWarning, match="The column is left out"):
        data = read_dataset("t.csv", label="label")
    assert data.encoder is None and data.left_out == {"notes": "unreadable text"}
    np.testing.assert_array_equal(data.X, read_dataset("t.csv", label="label", ignore=["notes"]).X)


def test_parts_that_differ_in_columns_and_repeat_their_folders(tmp_path):
    for k, part in enumerate([{"x": [1], "note": [None]}, {"x": [2.5], "note": ["a"], "y": [3.5]}]):
        (folder := tmp_path / "parts" / f"k={k}" / "zip=0%2F1").mkdir(parents=True)
        pq.write_table(pa.table({**part, "k": [k]}), folder / "part.parquet")
    table = nm.read_table("parts")
    assert {name: [-1 if pd.isna(c) else c for c in table[name]] for name in table} == {
        "x": [1, 2.5],
        "note": [-1, "a"],
        "k": [0, 1],
        "zip": ["0/1", "0/1"],
        "y": [-1, 3.5],
    }


def test_a_tensor_is_a_vector_and_an_index_may_be_named_by_a_number():
    vectors = np.arange(8.0).reshape(4, 2) ** 0.5
    table = pa.table(TABLE[["label"]].set_axis(pd.RangeIndex(4, name=5)))
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(vectors)
    pq.write_table(table.append_column("e", tensors), "t.parquet")
    np.testing.assert_array_equal(read_dataset("t.parquet", label="label").X, vectors)


@pytest.mark.parametrize("other", ["x", "x "])
def test_two_columns_of_one_name_are_refused(other):
    pq.write_table(pa.table([[1], [2]], ["x", other]), "t.parquet")
    with pytest.raises(ValueError, match="two columns are called 'x'"):
        nm.read_table("t.parquet")


def test_a_workbook_as_other_programs_spell_it():
    workbook(C3="#N/A")
    with zipfile.ZipFile("t.xlsx") as old, zipfile.ZipFile("o.xlsx", "w") as new:
        for name in old.namelist():
            xml = old.read(name).decode()
            if name.endswith("sheet1.xml"):
                xml = re.sub(r'<c (r="\w+") ([^>]+)>', r"<c \2 \1>", xml)
                xml = re.sub("<(/?)(?=[a-z])", r"<\1x:", xml).replace("xmlns=", "xmlns:x=")
            new.writestr(name.replace("sheet1.xml", "Sheet1.xml"), xml)
    assert nm.read_table("o.xlsx").iloc[1].tolist() == ["002", 1, "#N/A"]


def test_a_quotation_mark_is_not_closed_by_a_later_one_amid_text(tmp_path):
    (tmp_path / "t.csv").write_text('text,label\n"open,b\nmore,a\nsay "hi",b\nend,a\n')
    with pytest.raises(ValueError, match="row 2 opens a quotation mark"):
        nm.read_table("t.csv")
    (tmp_path / "t.csv").write_text('text,label\n"two\n""lines""" ,b\nend,"a\nb"')
    assert nm.read_table("t.csv").values.tolist() == [['two\n"lines"', "b"], ["end", "a\nb"]]


def test_thousands_of_empty_columns_take_no_time(tmp_path):
    (tmp_path / "t.csv").write_text("".join(f"{row}{',' * 16_000}\n" for row in ("a,b", "1,true")))
    assert nm.read_table("t.csv").to_dict("list") == {"a": [1], "b": [True]}


def test_numbers_below_a_truth_value_stay_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("a,id\ntrue,'+1 555 123\n5,x\n")
    assert nm.read_table("t.csv").to_dict("list") == {"a": [1, 5], "id": ["+1 555 123", "x"]}


def test_long_cells_are_copied_and_the_csv_modules_limit_is_left_alone(tmp_path):
    TABLE.assign(notes=["word " * 40_000, "", "", ""]).to_csv("t.csv", index=False)
    (tmp_path / "d.csv").write_text("row,given,decision\n3,7,remove\n")
    nm.workflows.apply_file("t.csv", "d.csv", label="label", output="o.csv")
    assert len(nm.read_table("o.csv")) == 3 and csv.field_size_limit() == 131_072


def test_only_folders_inside_the_input_are_columns(tmp_path):
    TABLE.to_parquet(parts := tmp_path / "run=1", partition_cols=["label"])
    assert list(nm.read_table(parts)) == ["x", "label"]
    assert list(nm.read_table(next(parts.rglob("*.parquet")))) == ["x"]


def test_a_partition_without_a_value_is_a_gap():
    TABLE.assign(label=["a", None, "a", "b"]).to_parquet("parts", partition_cols=["label"])
    assert sorted(read_dataset("parts", label="label").y) == ["", "a", "a", "b"]


@pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.parquet", "t.xlsx"])
@pytest.mark.parametrize("content", [b"", b"PK\x03\x04junk", b"\x93NUMPY\x01\x00\x04\x00{'de"])
def test_a_damaged_file_is_named_with_the_cause(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=rf"(?s)^{name} .*\(.+\)\.$"):
        nm.read_table(name)
