"""Files that other programs write in ways that are easy to misread."""

import datetime
import gzip
import json
import signal
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import noisymetric as nm
from noisymetric import workflows
from noisymetric.images.decode import upright_rgb
from noisymetric.io.formats import read_sheet, text
from noisymetric.io.labels import merge_spellings, read_annotators, read_labels
from noisymetric.io.parquet_parts import ParquetParts
from noisymetric.io.row_index import RowIndex
from noisymetric.io.write import write_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def zipped(encoding):
    """As macOS and Windows write it: without the flag that says UTF-8."""
    name = "café/1.png".encode(encoding)
    with zipfile.ZipFile("p.zip", "w") as archive:
        archive.writestr("x" * len(name), b"")
        archive.writestr("tea/2.png", b"")
    (path := Path("p.zip")).write_bytes(path.read_bytes().replace(b"x" * len(name), name))
    return path


def test_names_in_a_zip_file_without_the_flag():
    assert read_sheet(zipped("utf-8")).text("label") == ["café", "tea"]
    with pytest.raises(ValueError, match=r"names in p\.zip are not utf-8 text.*--encoding cp850"):
        read_sheet(zipped("cp850"))
    assert read_sheet(zipped("cp850"), "cp850").text("label") == ["café", "tea"]


@pytest.mark.parametrize("name", ["con", "LPT1.old", "late."])
def test_a_class_that_windows_could_not_hold_gets_no_folder(name):
    Path("d.csv").write_text(f"path,given,decision,corrected\ntea/2.png,tea,change,{name}\n")
    with pytest.raises(ValueError, match="cannot be the name of a folder"):
        workflows.apply_file(zipped("utf-8"), "d.csv", output="sorted")
    assert {path.name for path in Path().iterdir()} == {"p.zip", "d.csv"}


def test_deep_pictures_share_one_scale_which_the_model_keeps(toy_models):
    for value in (200, 1000, 4000, 60_000):
        Image.fromarray(np.full((9, 9), value, np.uint16)).save(f"{value}.png")
    table = pd.DataFrame({"photo": ["200.png", "1000.png", "4000.png", "60000.png"]})
    nm.TableEncoder(kinds={"photo": "picture"}).fit(table[:3]).save("e.npz")
    assert nm.load("e.npz").transform(table)[:, 0].tolist() == [12, 62, 250, 255]


@pytest.mark.parametrize("greys", [[0], [128], [255], [0, 255], [128, 255]])
def test_a_transparent_picture_keeps_its_content(greys):
    pixels = np.zeros((8, 8, 4), np.uint8)
    for row, grey in enumerate(greys):
        pixels[row] = grey, grey, grey, 255
    shown = np.asarray(upright_rgb(Image.fromarray(pixels)), int)[:, 0, 0]
    assert shown[: len(greys)].tolist() == greys
    assert np.abs(shown[-1] - np.array(greys)).min() > 100
    assert shown[-1] == 255 or 255 in greys


def test_sparks_last_day_is_read_and_copied():
    days = [datetime.datetime(9999, 12, 31), datetime.datetime(2024, 1, 31)]
    table = pa.table({"until": days, "y": ["a", "b"]})
    pq.write_table(table, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    Path("d.csv").write_text("row,given,decision,corrected\n0,a,change,b\n")
    workflows.apply_file("t.parquet", "d.csv", label="y", output="new.parquet")
    for name in "t.parquet", "new.parquet":
        assert [day[:10] for day in read_sheet(Path(name)).text("until")] == [
            "9999-12-31",
            "2024-01-31",
        ]
    assert pq.ParquetFile("new.parquet").schema[0].physical_type == "INT96"
    assert np.isfinite(nm.TableEncoder().fit_transform(nm.read_table("t.parquet"))).all()


def test_sparks_nanoseconds_are_copied_or_refused():
    times = pa.array([1_700_000_000_123_456_789, 1_001], pa.timestamp("ns"))
    last = [datetime.datetime(9999, 12, 31)] * 2
    log = pa.StructArray.from_arrays([times], ["at"])
    offer = [{"price": np.nan, "until": day} for day in last]
    table = pa.table({"at": times, "log": log, "until": last, "offer": offer, "y": ["a", "b"]})
    spark = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_table(table, "t.parquet", compression="none", use_dictionary=False, **spark)
    Path("d.csv").write_text("row,given,decision,corrected\n0,a,change,b\n")
    workflows.apply_file("t.parquet", "d.csv", label="y", output="new.parquet")
    assert pq.read_table("new.parquet", columns=["at", "log"]).equals(table.select(["at", "log"]))
    assert read_sheet(Path("new.parquet")).text("until")[0].startswith("9999-12-31")

    # A time is stored as its nanoseconds within the day, and its Julian day.
    midnight, later = (struct.pack("<qi", nanoseconds, 5_373_484) for nanoseconds in (0, 7))
    Path("t.parquet").write_bytes(Path("t.parquet").read_bytes().replace(midnight, later))
    with pytest.raises(ValueError, match="the times in 'until' have nanoseconds"):
        workflows.apply_file("t.parquet", "d.csv", label="y", output="other.parquet")
    assert not Path("other.parquet").exists()


DAMAGE = """
import pathlib
from noisymetric.io.formats import read_sheet
from noisymetric.io.parquet_parts import ParquetParts

path = pathlib.Path("t.parquet")
good = path.read_bytes()
for at in range(len(good) - 8 - int.from_bytes(good[-8:-4], "little"), len(good) - 8):
    for flip in 0x02, 0x10:
        path.write_bytes(good[:at] + bytes([good[at] ^ flip]) + good[at + 1 :])
        for read in read_sheet, lambda path: (parts := ParquetParts.of(path)).width and parts.sheet:
            try:
                read(path)
            except ValueError as error:
                assert "t.parquet" in str(error), (at, error)
"""


def test_any_damage_to_a_parquet_footer_names_the_file():
    """In a process of its own, since pyarrow can end one."""
    index = {"kind": "range", "name": "n", "start": 1, "stop": 3, "step": 1}
    table = pa.table({"x": [1.0, None], "v": [[1.0, 2.0]] * 2})
    notes = json.dumps({"index_columns": [index], "columns": []})
    pq.write_table(table.replace_schema_metadata({"pandas": notes}), "t.parquet")
    run = subprocess.run([sys.executable, "-c", DAMAGE], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("names", [("a.parquet", "b.parquet"), ("train.csv", "test.csv")])
def test_a_file_that_lacks_a_column_of_its_folder_is_named(names):
    Path("t").mkdir()
    table = pd.DataFrame({"kg": [1.0, 2.0], "cm": [3.0, 4.0]})
    write_table(table, Path("t", names[0]))
    write_table(table[["kg"]], Path("t", names[1]))
    for read in [read_sheet, ParquetParts.of][: 1 + names[0].endswith("parquet")]:
        with pytest.warns(UserWarning, match=f"not every file has 'cm'.* in '{names[1]}' counts"):
            read(Path("t"))


@pytest.mark.filterwarnings("error")
def test_an_index_or_an_empty_file_lacks_nothing():
    Path("t").mkdir()
    table = pd.DataFrame({"kg": [1.0, 2.0, 3.0, 4.0]})
    table.to_parquet("t/a.parquet")
    table.iloc[[2, 0, 3]].to_parquet("t/b.parquet")
    pq.write_table(pa.table({}), "t/c.parquet")
    assert read_sheet(Path("t")).n_rows == 7


@pytest.mark.parametrize(
    ("own", "other", "notice"),
    [
        (None, [0, 1, 2], False),
        (None, [1, 4, 10], False),
        (None, [4, 1, 8], True),
        ([4, 1, 8], None, False),
        ([4, 1, 8], [4, 1, 8], False),
        ([4, 1, 8], [1, 4, 8], True),
        ([4, 1, 8], [0, 1, 2], False),
        ([*"abc"], [*"cab"], True),
    ],
)
def test_an_index_in_another_order_is_noticed(own, other, notice, recwarn):
    pd.DataFrame({"kg": [1.0] * 3}, own).to_parquet("t.parquet")
    pd.DataFrame({"y": ["a"] * 3}, other).to_csv("y.csv", index=bool(other))
    index = RowIndex(read_sheet(Path("t.parquet")), None)
    assert index.rows_in(read_sheet(Path("y.csv"))).tolist() == [0, 1, 2]
    assert any("was shuffled or sorted" in str(one.message) for one in recwarn) == notice


def test_a_row_of_nothing_but_gaps_is_named():
    table = pd.DataFrame({"kg": np.arange(20) / 3, "shop": [*"ns"] * 10, "y": [*"aabb"] * 5})
    table.to_csv("t.csv", index=False)
    workflows.fit_file("t.csv", label="y", output="m.npz")
    Path("new.csv").write_text("kg,shop\n-,\n-,n\n1.5,\n")
    with pytest.warns(UserWarning, match="1 of 3 rows hold nothing but gaps.*first is row 2"):
        workflows.transform_file("m.npz", "new.csv")


@pytest.mark.parametrize("odd", ["spam.", "ｓｐａｍ", "Spam。"])
def test_names_that_look_alike_stay_apart_with_a_notice(odd):
    Path("t.csv").write_text(f"y\nspam\nspam\n{odd}\n", encoding="utf-8")
    sheet = read_sheet(Path("t.csv"))
    for read, noun in (read_labels, "class"), (read_annotators, "annotator"):
        with pytest.warns(UserWarning, match=f"'spam', '{odd}' look alike.* own {noun}"):
            found = read(sheet, "y", np.arange(3) if noun == "annotator" else False)
        assert [*found] == ["spam", "spam", odd]


@pytest.mark.filterwarnings("error")
def test_names_that_differ_in_a_sign_or_a_kept_capital_do_not_look_alike():
    names = ["A", "a", "A-", "C", "C++", "", "."]
    assert merge_spellings(Path("t.csv"), names, keep_case=True) == names


@pytest.mark.parametrize(
    "note", ["Hello\nOn May 5, 2020, I ordered it", "int a;\nint b;\nint c;\nint d;\nreturn a;"]
)
def test_lines_within_a_quoted_cell_are_no_rows(note):
    pd.DataFrame({"y": "a", "text": [note] * 30}).to_csv("t.csv", index=False)
    assert nm.read_table("t.csv").to_dict("list") == {"text": [note] * 30, "y": ["a"] * 30}


def test_rows_between_two_stray_quotation_marks_are_not_lost():
    Path("t.csv").write_text('part,n,y\nnut,1,a\n"bolt,2,b\npin,3,a\nnail 6",4,b\n')
    with pytest.raises(ValueError, match="row 3 opens a quotation mark"):
        nm.read_table("t.csv")


def test_a_codec_that_is_not_for_text_is_no_encoding():
    Path("t.csv").write_text("x,y\n1,a\n")
    with pytest.raises(ValueError, match="--encoding hex is not known"):
        nm.read_table("t.csv", encoding="hex")


@pytest.mark.parametrize("value", ["[" * 50_000 + "]" * 50_000, f"[{10**400}]"], ids=len)
def test_json_past_pythons_limits_is_refused_by_name(value):
    Path("t.json").write_text(f'[{{"v": {value}}}, {{"v": [1]}}]')
    with pytest.raises(ValueError, match=r"t\.json holds a value that is too deep or large"):
        nm.read_table("t.json")


@pytest.mark.filterwarnings("ignore:The decisions add a class")
@pytest.mark.parametrize(("old", "new"), [(1.5, 2.5), (True, False)])
def test_an_archives_fractions_and_truth_values_take_a_new_class(old, new):
    np.savez("t.npz", X=np.eye(2), y=[old, old])
    Path("d.csv").write_text(f"row,given,decision,corrected\n0,{old},change,{new}\n")
    workflows.apply_file("t.npz", "d.csv", label="y", output="new.npz")
    with np.load("new.npz") as copy:
        assert copy["y"].tolist() == [new, old] and copy["y"].dtype == type(old)


def test_rows_are_removed_beside_a_column_of_string_views():
    try:
        notes = pa.array(["p", "q", "r"], pa.string_view())
        pq.write_table(pa.table({"note": notes, "y": ["a", "b", "a"]}), "t.parquet")
    except (AttributeError, NotImplementedError):
        pytest.skip("this pyarrow does not write them")
    Path("d.csv").write_text("row,given,decision,corrected\n1,b,remove,\n")
    workflows.apply_file("t.parquet", "d.csv", label="y", output="new.parquet")
    assert pq.read_table("new.parquet").to_pydict() == {"note": ["p", "r"], "y": ["a", "a"]}


def batch(names):
    """Two plain classes, and a first row with the wrong one."""
    sizes = np.arange(40) % 2 * 9 + np.arange(40) / 50
    cells = sizes, ["red", "red", "blue", "blue"] * 10, ["b", "b", *["a", "b"] * 19]
    return pd.DataFrame(dict(zip(names, cells, strict=True)))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_batch_may_spell_its_columns_otherwise_than_the_model():
    batch(["top_speed", "coat", "y"]).to_csv("t.csv", index=False)
    batch(["Top Speed", "COAT", "y"]).to_csv("new.csv", index=False)
    workflows.fit_file("t.csv", label="y", output="m.npz")
    workflows.check_file("m.npz", "new.csv", label="y", output="s.csv", html="r.html")
    first = pd.read_csv("s.csv").iloc[0]
    assert first[["row", "suggested", "Top Speed"]].tolist() == [0, "a", 0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("source", ["new.csv", "photos", "none.csv"])
def test_a_batch_may_hold_its_pictures_otherwise_than_the_model(toy_models, source):
    table = batch(["size", "coat", "y"]).drop(columns="coat")
    for row, (size, label) in enumerate(table.to_numpy()):
        (path := Path("photos", label, f"{row}.png")).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (9, 9), int(size * 25)).save(path)
    table["photo"] = [f"photos/{label}/{row}.png" for row, label in enumerate(table["y"])]
    table.to_csv("t.csv", index=False)
    table.to_csv("new.csv", index=False, header=["size", "label", "Photo"])
    table[["size", "y"]].to_csv("none.csv", index=False, header=["size", "label"])
    ignore = ["size"] * (source != "none.csv")
    workflows.fit_file("t.csv", label="y", ignore=ignore, output="m.npz")
    workflows.check_file("m.npz", source, label="label", output="s.csv", html="r.html")
    found = pd.read_csv("s.csv")
    assert len(found) == 40
    if ignore:
        assert found.loc[0, ["given", "suggested"]].tolist() == ["b", "a"]


def test_a_packed_file_past_the_limit_is_refused_before_a_row_is_read(monkeypatch):
    monkeypatch.setattr(text, "MAX_TEXT_BYTES", 5_000_000)
    Path("t.csv.gz").write_bytes(gzip.compress(b"\xff,y\n" + b"1,a\n" * 2_000_000))
    with pytest.raises(ValueError, match="bytes or more when unpacked, and the limit is 5,000,000"):
        read_sheet(Path("t.csv.gz"))


@pytest.mark.filterwarnings("ignore::noisymetric.core.errors.NoVerdictWarning")
@pytest.mark.parametrize(
    ("gap", "abstain", "classes", "notice"),
    [
        ("", None, ["AS", "EU", "NA"], "read as a class"),
        ("EU", None, ["AS", "EU"], "read as no vote"),
        ("EU", "", ["AS", "EU", "NA"], None),
        ("", "NA", ["AS", "EU"], None),
    ],
)
def test_na_in_votes_is_a_class_where_gaps_are_written_otherwise(
    gap, abstain, classes, notice, recwarn
):
    votes = ["EU", "NA", "AS"] * 10
    table = {"item": range(30), "ann": votes, "bob": votes, "cy": [gap, "EU", *votes[2:]]}
    pd.DataFrame(table).to_csv("v.csv", index=False)
    assert workflows.audit_file(votes="v.csv", abstain=abstain).audit.classes.tolist() == classes
    said = [str(one.message) for one in recwarn if "NA is" in str(one.message)]
    assert [notice in text for text in said] == [True] * bool(notice)


@pytest.mark.slow
def test_a_command_that_is_told_to_end_leaves_no_half_written_file():
    pd.DataFrame({"x": np.arange(40) % 7 + np.arange(40) % 2 * 9, "y": np.arange(40) % 2}).to_csv(
        "t.csv"
    )
    code = (
        "import os, signal, sys; from noisymetric.cli import script; "
        "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM); sys.exit(script())"
    )
    words = ["audit", "t.csv", "--label", "y", "-o", "s.csv"]
    done = subprocess.run([sys.executable, "-c", code, *words], capture_output=True)
    assert done.returncode == 128 + signal.SIGTERM
    assert [path.name for path in Path().iterdir()] == ["t.csv"]
