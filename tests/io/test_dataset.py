import gzip
import weakref

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import read_dataset

from noisymetric.io.formats import grid
from noisymetric.io.formats import text as text_format
from noisymetric.io.write import write_table
from noisymetric.learners.base import Columns

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CLEAN = "a,b,label\n1.5,-20,NA\n2.25,1300,007\n0.5,7,yes\n4,8,NA\n"
X = [[1.5, -20], [2.25, 1300], [0.5, 7], [4, 8]]
Y = ["NA", "007", "yes", "NA"]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def columns(names, medians=None):
    return Columns(len(names), names, medians, None)


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", saved_as="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return read_dataset(tmp_path / name, **{"label": "label", **options})

    return read


SAME_CONTENT = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "grouped thousands": SEMICOLONS.replace("1300", "1.300"),
    "quoted thousands": CLEAN.replace("1300", '"1,300"'),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and commas": SEMICOLONS.replace(";", "\t"),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "title": "My data\nExported, today\n\n" + CLEAN,
    "padded title": "My data;;\n;;\n" + SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty rows": CLEAN.replace("007\n", "007\n\n,,\n  \n") + "\n\n",
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "index": ",a,b,label\n" + "".join(f"{i},{s}\n" for i, s in enumerate(CLEAN.split()[1:])),
    "label in capitals": CLEAN.replace("label", "LABEL"),
    "minus sign": CLEAN.replace("-", "−"),
    "exponent": CLEAN.replace("1300", "1.3E+03"),
    "total": CLEAN + "Total,1295,\n",
}


@pytest.mark.parametrize("form", SAME_CONTENT)
def test_ordinary_forms_give_the_clean_result(read, form):
    data = read(SAME_CONTENT[form])
    assert (data.X.tolist(), data.y.tolist(), data.feature_names) == (X, Y, ["a", "b"])


BROKEN = {
    "short row": (CLEAN.replace("0.5,7,yes", "0.5,7"), "row 4, column 'label'.*--missing"),
    "short first row": (CLEAN.replace("1.5,-20,NA", "1.5"), "row 2, column 'b'.*--missing"),
    "long row": (CLEAN.replace("yes", "yes,9"), "row 4 has a cell beyond"),
    "word": (CLEAN.replace("1300", "many"), "row 3, column 'b': 'many'.*--missing drop"),
    "underscore": (CLEAN.replace("1300", "1_3"), "row 3, column 'b': '1_3'"),
    "infinity": (CLEAN.replace("1300", "inf"), "row 3, column 'b': 'inf'"),
    "word below a title": ("T\n\n" + CLEAN.replace("1300", "x"), "row 5, column 'b'.*--missing"),
    "open quote": (CLEAN.replace("007", '"007'), "row 3 opens a quotation mark"),
    "no header": (CLEAN.partition("\n")[2], "row 1 holds numbers"),
    "twin columns": (CLEAN.replace("a,b", "a,a"), "two columns are called 'a'"),
    "mistyped": (CLEAN.replace("label", "lables"), "Did you mean 'lables'"),
    "header only": ("a,b,label\n", "no rows"),
    "empty": ("\n", "is empty"),
    "only ids": ("id,label\nx,y\nz,w\n", "no column to learn from"),
    "sums": ("a,b,label\n" + "1,2,x\n" * 10 + "10,20,Summe\n", "row 12 holds the sums"),
    "sums of a mixed table": (
        "a,b,c,label\n" + "1,2,yes,x\n1,,no,y\n" * 5 + "10,10,,Summe\n",
        "row 12 holds the sums",
    ),
}


@pytest.mark.parametrize("fault", BROKEN)
def test_faults_are_named(read, fault):
    text, message = BROKEN[fault]
    with pytest.raises(ValueError, match=rf"t\.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_the_flag(read, encoding):
    text = CLEAN.replace("yes", "café")
    place = "row 4, column 3" if encoding == "cp1252" else "row 1, column 1"
    with pytest.raises(ValueError, match=f"{place}.*--encoding"):
        read(text, saved_as=encoding)
    assert read(text, saved_as=encoding, encoding=encoding).y[2] == "café"


@pytest.mark.parametrize(("mark", "other"), [(",", "point"), (".", "comma")])
def test_a_doubtful_mark_is_not_guessed(read, mark, other):
    text = f"a;label\n1{mark}234;x\n56;y\n"
    with pytest.raises(ValueError, match=r"row 2, column 'a'.*--decimal"):
        read(text)
    assert read(text, decimal=other).X[0, 0] == 1234
    assert read(text, decimal="comma" if other == "point" else "point").X[0, 0] == 1.234


def test_spellings_of_a_label_are_one_class(read):
    with pytest.warns(UserWarning, match="differ only in case or spaces"):
        data = read("a,label\n1,Rock \n5,rock\n3,rock\n9,cafe\u0301\n2,café\n7,\n")
    assert data.y.tolist() == ["rock"] * 3 + ["café"] * 2 + [""]
    assert data.labelled()[0].ravel().tolist() == [1, 5, 3, 9, 2]


def test_a_class_called_total_is_kept(read):
    assert read("label,a\ntotal,1\npart,5\ntotal,3\n").y.tolist() == ["total", "part", "total"]


def test_ids_are_left_out_unless_asked_for(read):
    rows = (f"{i + 5},{i * 7 % 12},n{i},{i * i},{i % 2 == 0},c{i % 2}\n" for i in range(12))
    text = "count,user_id,note,f_1,f_2,label\n" + "".join(rows)
    with pytest.warns(UserWarning, match="'count', 'user_id', 'note' as a row id"):
        data = read(text)
    assert data.left_out == {"count": "row id", "user_id": "row id", "note": "row id"}
    assert data.X[:3].tolist() == [[0, 1], [1, 0], [4, 1]]
    assert read(text, features=["count,F_*"]).feature_names == ["count", "f_1", "f_2"]
    assert read(text, ignore=["f_1"]).feature_names == ["f_2"]
    heading, names = read(text, id="NOTE").row_names()
    assert (heading, names[3]) == ("note", "n3")
    assert read(text, kinds={"USER_ID": "category"}).kinds["user_id"] == "category"
    with pytest.raises(ValueError, match="'n0' is not a number"):
        read(text, kinds={"note": "number"})


def test_missing_values_are_dropped_or_filled(read):
    text = CLEAN.replace("1300", "n/a")
    dropped = read(text, missing="drop")
    assert (dropped.rows.tolist(), dropped.y.tolist()) == ([0, 2, 3], ["NA", "yes", "NA"])
    assert read(text, missing="median").X[1].tolist() == [2.25, 7]
    for missing in ("median", None):
        filled = read(text, missing=missing, model=columns(["a", "b"], np.array([0, 99.0])))
        assert filled.X[1].tolist() == [2.25, 99]


def test_a_gap_needs_no_option(read):
    data = read(CLEAN.replace("1300", "n/a"))
    assert data.encoder.get_feature_names_out().tolist() == ["a", "b", "b_gap"]
    assert data.X[:, 2].tolist() == [0, 1, 0, 0] and data.X[1, 1] == data.X[2, 1]


def test_gzip(tmp_path):
    packed = gzip.compress(CLEAN.encode())
    (tmp_path / "t.csv.gz").write_bytes(packed)
    assert read_dataset(tmp_path / "t.csv.gz", label="label").X.tolist() == X
    (tmp_path / "t.csv.gz").write_bytes(packed[:-12])
    with pytest.raises(ValueError, match="not a whole gzip file"):
        read_dataset(tmp_path / "t.csv.gz", label="label")


@pytest.mark.parametrize("suffix", ["bz2", "xz", "zip"])
def test_another_packing_is_not_blamed_on_the_encoding(tmp_path, suffix):
    pd.DataFrame({"x": [1, 2], "label": ["a", "b"]}).to_csv(path := tmp_path / f"t.csv.{suffix}")
    with pytest.raises(ValueError, match=r"[Uu]npack it"):
        read_dataset(path, label="label")


def test_columns_follow_the_model(read):
    assert read(CLEAN, model=columns(["B", "a"])).X.tolist() == [row[::-1] for row in X]
    with pytest.raises(ValueError, match="no column 'c', which the model names"):
        read(CLEAN, model=columns(["a", "c"]))
    with pytest.raises(ValueError, match="2 features, but the model takes 3"):
        read(CLEAN, model=Columns(3, None, None, None))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    rows = [
        ["Title"],
        [],
        [None, "a", "b", "label"],
        [None, "1,5", -20, 1],
        [None, 1.234, 3, "007"],
    ]
    table = book.create_sheet("Data")
    for row in rows:
        table.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.warns(UserWarning, match="largest sheet, 'Data'"):
        data = read_dataset(tmp_path / "t.xlsx", label="label")
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5, -20], [1.234, 3]], ["1", "007"])
    assert data.sheet.lines.tolist() == [4, 5]
    with pytest.raises(ValueError, match="no sheet 'Other'"):
        read_dataset(tmp_path / "t.xlsx", sheet="Other")


def test_parquet_with_vectors_and_nulls(tmp_path):
    path = tmp_path / "t[1].parquet"
    gaps = {"n": pd.array([3, None]), "label": pd.array([7, None])}
    pd.DataFrame({"v": [[1.5, 2], [4, 5]], **gaps}).to_parquet(path)
    assert read_dataset(path, label="label").X[:, -1].tolist() == [0, 1]
    data = read_dataset(path, label="label", missing="median")
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5, 2, 3], [4, 5, 3]], ["7", ""])


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz", ".npy"])
def test_damaged_files_are_named(read, suffix):
    with pytest.raises(ValueError, match=rf"t\{suffix} (cannot be read|is damaged)"):
        read("not what the name says", name="t" + suffix)


def test_sizes_past_a_limit_are_refused(read, monkeypatch):
    monkeypatch.setattr(grid, "MAX_COLUMNS", 2)
    with pytest.raises(ValueError, match="3 columns, and the limit is 2"):
        read(CLEAN)
    monkeypatch.setattr(text_format, "MAX_TEXT_BYTES", 10)
    with pytest.raises(ValueError, match="bytes, and the limit is 10"):
        read(CLEAN)


def test_rows_are_let_go_as_they_are_read(tmp_path):
    class Row(list):
        pass

    held, counts = weakref.WeakValueDictionary(), []

    def rows():
        yield ["a", "b"]
        for at in range(20_000):
            counts.append(len(held))
            yield held.setdefault(at, Row([str(at), "1"]))

    assert grid.sheet_from_rows(tmp_path, rows(), ",").n_rows == 20_000
    assert max(counts) < 5000


def test_rows_in_several_blocks(read, monkeypatch):
    monkeypatch.setattr(grid, "_BLOCK_CELLS", 1)
    data = read("a,label\n" + "".join(f"{i}.5,c{i % 3}\n" for i in range(300)))
    assert data.X.ravel().tolist() == [i + 0.5 for i in range(300)]


@given(
    values=st.lists(st.floats(-(2.0**40), 2.0**40, width=32), min_size=3, max_size=3),
    label=st.text('ab,;\t"<é7', min_size=1).map(lambda text: f"x{text}x"),
    suffix=st.sampled_from([".csv", ".tsv", ".xlsx", ".parquet"]),
)
def test_what_is_written_is_read_back(tmp_path_factory, values, label, suffix):
    path = tmp_path_factory.mktemp("trip") / f"t{suffix}"
    write_table(pd.DataFrame({"a": values, "label": [label, "NA", "007"]}), path)
    data = read_dataset(path, label="label")
    np.testing.assert_allclose(data.X.ravel(), values, rtol=1e-14)
    assert data.y.tolist() == [label, "NA", "007"]


def test_a_stray_leading_space_gets_a_notice(read):
    with pytest.warns(UserWarning, match="'rock', ' rock' differ only"):
        assert set(read("a,label\n1,rock\n5,rock\n3, rock\n").y) == {"rock"}


def test_prose_over_several_lines_is_one_cell(read):
    data = read('a,note,label\n1,"Dear all,\nthis, that, and more",x\n5, "b, c",y\n')
    assert data.sheet.text("note") == ["Dear all,\nthis, that, and more", "b, c"]
    assert data.y.tolist() == ["x", "y"]


@pytest.mark.parametrize("ids", [[3 * i for i in range(20)], [7 * i % 20 for i in range(20)]])
def test_ids_of_a_filtered_or_shuffled_table_are_left_out(read, ids):
    text = "sample,a,label\n" + "".join(f"{i},{i % 4},x\n" for i in ids)
    assert read(text).left_out == {"sample": "row id"}


def test_spaces_may_stand_for_underscores_in_a_name(read):
    assert read(CLEAN.replace("a,b", "a,Top Speed"), model=columns(["top_speed"])).X[0] == [-20]


@pytest.mark.parametrize(("first", "taken"), [("a", "Top Speed"), ("top_gear", "top_gear")])
def test_a_pattern_takes_spaces_for_underscores_if_nothing_else_fits(read, first, taken):
    data = read(CLEAN.replace("a,b", f"{first},Top Speed"), features=["top_*"])
    assert data.feature_names == [taken]
