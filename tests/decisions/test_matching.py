"""Which row a decision is about, through `apply_decisions`."""

import io
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisymetric as nm
from noisymetric.io.formats.formulas import defuse, restore
from noisymetric.io.write import write_table

SAVED = Path(__file__).parent / "saved"
TABLE = pd.DataFrame(
    {
        "clip": ["@u1", "007", "c2", "c3"],
        "genre": ["-ve", "rock", "pop, old", "rock"],
        "x": range(4),
    }
)


def decisions(text):
    return pd.read_csv(io.StringIO(text.replace(" ", "\n")), dtype=str)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_saved_files_apply_to_a_table_in_any_order(version):
    table = TABLE.iloc[::-1].astype({"genre": "category"})
    fixed = nm.apply_decisions(table, SAVED / f"version{version}.csv", label="genre")
    assert fixed["genre"].to_dict() == {2: "pop, old", 1: "rock", 0: "pop, old"}
    assert fixed.dtypes.equals(table.dtypes) and table["genre"][0] == "-ve"


@pytest.mark.parametrize("marks", [[1, 0, 0], [True, False, False], ["Yes", "No", "No"]])
def test_saved_pairs_keep_the_files_own_marks(marks):
    pairs = pd.DataFrame({"a": [0, 2, 4], "b": [1, 3, 5], "match": marks})
    fixed = nm.apply_decisions(pairs, SAVED / "version1-pairs.csv")
    assert fixed.to_dict("list") == {"a": [0, 4], "b": [1, 5], "match": [marks[1]] * 2}


@pytest.mark.parametrize("library", [pd, pl])
def test_types_survive_and_new_classes_fit_in(library):
    table = library.DataFrame({"y": [1, 2, 2, 1], "x": [0.5, 1, 2, 3]})
    made = decisions("row,given,decision,corrected 0,1,change,2 1,2,change,7 3,1,remove,")
    fixed = nm.apply_decisions(table, made, label="y")
    assert type(fixed) is type(table) and list(fixed["y"]) == [2, 7, 2]
    assert fixed["y"].dtype == table["y"].dtype
    with pytest.raises(ValueError, match="'cat' cannot be one"):
        nm.apply_decisions(
            table, decisions("row,given,decision,corrected 0,1,change,cat"), label="y"
        )


def test_a_filled_in_list_of_suspects_serves_and_spellings_are_the_tables():
    made = decisions("clip,given,suggested,p_wrong,decision 007,ROCK,-VE,0.9,Change c3,rock,x,0.1,")
    assert nm.apply_decisions(TABLE, made, label="genre")["genre"][1::2].tolist() == ["-ve", "rock"]


def test_rows_with_one_id_are_told_apart_by_position():
    table, header = TABLE.assign(clip="a"), "clip,given,decision,row "
    assert (
        nm.apply_decisions(table, decisions(header + "a,rock,remove,3"), label="genre").index.max()
        == 2
    )
    with pytest.raises(ValueError, match="'a' occurs 4 times"):
        nm.apply_decisions(table, decisions(header + "a,rock,remove,"), label="genre")
    moved = TABLE.assign(clip=list("baca"))
    with pytest.raises(ValueError, match="if no row has moved"):
        nm.apply_decisions(moved, decisions(header + "a,rock,remove,3 b,-ve,keep,2"), label="genre")


def test_a_new_class_gets_a_notice_but_a_lost_zero_makes_none():
    made = decisions("row,given,decision,corrected 0,1,change,2 1,2,change,dgo")
    with pytest.warns(UserWarning, match="no row has: 'dgo'.$"):
        fixed = nm.apply_decisions(pd.DataFrame({"y": ["01", "02"]}), made, label="y")
    assert fixed["y"].tolist() == ["02", "dgo"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clip,given,decision c9,rock,keep", "the id 'c9' is not in"),
        ("row,given,decision 4,rock,keep", r"row 4 \(counting from 0\) is not in"),
        ("row,given,decision -1,rock,keep", "not a row's position"),
        ("clip,given,decision c2,rock,keep", "was labelled 'rock', but .* now 'pop, old'"),
        ("clip,given,decision,corrected c3,jazz,change,rock", "now 'rock'"),
        ("clip,given,decision c3,rock,keep c3,rock,remove", "disagree"),
        ("clip,given,decision c3,rock,maybe", "'maybe' is not"),
        ("clip,given,decision c3,rock,change", "'corrected' is empty"),
        ("clip,given,decision,corrected c3,rock,keep,jazz", "says to keep"),
        ("name,given,decision c3,rock,keep", "named by ids"),
        ("given,decision rock,keep", "which rows are meant"),
        ("clip,given c3,rock", "no column 'decision'"),
    ],
)
def test_a_decision_that_does_not_fit_stops_it(text, message):
    with pytest.raises(ValueError, match=message):
        nm.apply_decisions(TABLE, decisions(text), label="genre")


@given(st.text("'-=@+1.a", max_size=5))
def test_reading_undoes_the_apostrophe_that_writing_adds(text):
    assert restore(defuse(text)) == text


def test_our_own_csv_reads_back_the_same(tmp_path):
    table = pd.DataFrame({"=id": ["@u83", "'@x", "'tis"], "y": ["-ve", "+ve", "-"]})
    write_table(table, tmp_path / "t.csv")
    assert nm.read_table(tmp_path / "t.csv").to_dict("list") == table.to_dict("list")
