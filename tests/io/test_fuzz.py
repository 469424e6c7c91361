"""Random tables are read and patched exactly, and damaged files are refused by name."""

import csv
import gzip
import io
import json
import os
import random
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from noisymetric.io.formats import read_sheet
from noisymetric.io.formats.format import Edits
from noisymetric.io.write import write_copy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEEDS = range(int(os.environ.get("NOISYMETRIC_FUZZ_SEEDS", "60")))
PIECES = [*"aé ,;|\t\"'\\{}[]:\n\u2028", "\n", ", 2020, ", ";\n", '""', "7", "null"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "fsync", lambda _: None)


def prose(rng):
    return "w" + "".join(rng.choices(PIECES, k=rng.randrange(8))) + "w"


def drawn(rng):
    """Rows with a label ``y``, some edits, and the rows as they should then be."""
    names = rng.sample(["id", "note", "y", "size"], 4)
    classes = [prose(rng) + str(k) for k in range(3)]
    rows = []
    for at in range(rng.randint(2, 7)):
        label = rng.choice([*classes[:2], ""]) if at else classes[0]
        cells = {"id": f"r{at}", "note": prose(rng), "y": label, "size": str(rng.randrange(99))}
        rows.append({name: cells[name] for name in names})
    some = rng.sample(range(len(rows)), rng.randint(1, len(rows)))
    cut = rng.randrange(len(some))
    labels, removed = {at: rng.choice(classes) for at in some[cut:]}, sorted(some[:cut])
    like = {row["y"]: at for at, row in enumerate(rows) if row["y"] in labels.values()}
    after = [row | {"y": labels.get(at, row["y"])} for at, row in enumerate(rows)]
    kept = [row for at, row in enumerate(after) if at not in removed]
    return rows, Edits("y", labels, like, removed), kept


def cells_of(path, names, prefix=""):
    sheet = read_sheet(path)
    columns = [sheet.text(prefix * (name == "y") + name) for name in names]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def patched(path, edits):
    write_copy(read_sheet(path), edits, copy := Path(f"new-{path}"))
    return copy


def as_csv(rows, seed):
    """Under a title, beside empty columns and among empty rows, all as the ``seed`` has it."""
    rng, file = random.Random(seed), io.StringIO()
    end, quoting = rng.choice(["\n", "\r\n"]), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(file, delimiter=rng.choice(",;\t|"), lineterminator=end, quoting=quoting)
    left, right, above = ([""] * rng.randrange(3) for _ in range(3))
    writer.writerows([*([["A title"], []] * len(above)), [*left, *rows[0], *right]])
    writer.writerows([*left, *row.values(), *right] for row in rows)
    return (rng.choice(["", "\ufeff"]) + file.getvalue() + end * rng.randrange(3)).encode()


def test_csv_is_read_and_patched_exactly():
    for seed in SEEDS:
        rows, edits, after = drawn(random.Random(seed))
        (path := Path("t.csv")).write_bytes(as_csv(rows, seed))
        assert cells_of(path, rows[0]) == rows, seed
        copy = patched(path, edits)
        assert cells_of(copy, rows[0]) == after, seed
        # A new label is quoted if the old one was.
        assert copy.read_bytes().replace(b'"', b"") == as_csv(after, seed).replace(b'"', b""), seed


def as_json(rows, seed):
    rng = random.Random(seed)
    marks = rng.choice([(",", ":"), (", ", ": "), (" ,\t", " : ")])
    style = {"separators": marks, "ensure_ascii": rng.random() < 0.5}
    objects = []
    for row in rows:
        lacking = random.Random(row["id"] + str(seed)).choice([None, {}, {"y": None}])
        objects.append({**row, "y": {"y": row["y"]} if row["y"] else lacking, "v": [{"y": 1}]})
    if rng.random() < 0.5:
        return json.dumps(objects, indent=rng.choice([None, 1]), **style)
    return rng.choice(["\n", "\r\n", "\n\n"]).join(json.dumps(one, **style) for one in objects)


def parsed(text):
    lines = filter(str.strip, text.split("\n"))
    return json.loads(text) if text.startswith("[") else [*map(json.loads, lines)]


def test_json_is_read_and_patched_exactly():
    for seed in SEEDS:
        rows, edits, after = drawn(random.Random(seed))
        (path := Path("t.jsonl")).write_bytes(as_json(rows, seed).encode())
        assert cells_of(path, rows[0], "y.") == rows, seed
        copy = patched(path, Edits("y.y", edits.labels, edits.like, edits.removed))
        assert parsed(copy.read_text("utf-8")) == parsed(as_json(after, seed)), seed


def test_parquet_is_read_and_patched_exactly():
    kinds = [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int8(), pa.string())]
    for seed in SEEDS:
        rows, edits, after = drawn(rng := random.Random(seed))
        kind, prefix = rng.choice(kinds), rng.choice(["", "y."])
        y = pa.array([row["y"] or None for row in rows], kind)
        y = pa.StructArray.from_arrays([y], ["y"], mask=y.is_null()) if prefix else y
        table = pa.Table.from_pylist(rows).drop_columns("y").append_column("y", y)
        codec = rng.choice(["none", "snappy", "gzip", "zstd", "lz4"])
        pq.write_table(table, path := Path("t.pq"), rng.randint(1, 8), compression=codec)
        assert cells_of(path, rows[0], prefix) == rows, seed
        copy = patched(path, Edits(f"{prefix}y", edits.labels, edits.like, edits.removed))
        assert cells_of(copy, rows[0], prefix) == after, seed
        assert pq.read_schema(copy).equals(pq.read_schema(path), check_metadata=True), seed


def damaged(data, rng):
    at = rng.randrange(len(data))
    other = bytes([rng.choice([rng.randrange(256), *b'",\n{[]}:<>/09'])])
    head, tail = data[:at], data[at + 1 :]
    return rng.choice([head, head + tail, *[head + other + tail] * 4, head + other + data[at:]])


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def sample(name):
    table = pd.DataFrame({"x": [1.5, 2, 3], "note": ["a,b", 'c"\nd', "é"], "y": ["a", "b", "a"]})
    table.index, file = pd.RangeIndex(5, 8, name="n"), io.BytesIO()
    if name.endswith(".parquet"):
        return table.to_parquet(compression=None, write_statistics=False)
    if name.endswith((".json", ".jsonl")):
        return table.to_json(orient="records", lines=name.endswith("l")).encode()
    if name.endswith(".zip"):
        return zipped({"a/1.png": b"1" * 30, "b/2.png": b"2", "a/3.png": b"3"})
    if name.endswith(".xlsx"):
        table.to_excel(file, engine="xlsxwriter")
        return zipped({n: p for n, p in parts_of(file.getvalue()).items() if "docProps" not in n})
    if name.endswith(".npz"):
        np.savez(file, X=np.eye(3), y=np.array([b"a", b"b", b"a"]))
        return zipped(parts_of(file.getvalue()))
    data = table.to_csv().encode()
    return gzip.compress(data, mtime=0) if name.endswith(".gz") else data


@pytest.mark.parametrize(
    "name", ["t.csv", "t.csv.gz", "t.json", "t.jsonl", "t.parquet", "t.xlsx", "t.npz", "t.zip"]
)
def test_a_damaged_file_is_read_and_copied_or_else_refused_by_name(name):
    whole, path = sample(name), Path(name)
    for seed in SEEDS:
        rng = random.Random(seed)
        if seed % 2 and name.endswith((".xlsx", ".npz")):
            parts = parts_of(whole)
            part = rng.choice(sorted(parts))
            path.write_bytes(zipped(parts | {part: damaged(parts[part], rng)}))
        else:
            path.write_bytes(damaged(whole, rng))
        try:
            sheet = read_sheet(path)
            label = [*{one: sheet.text(one) for one in sheet.columns}][-1:]
            if label and sheet.n_rows > 1 and sheet.text(label[0])[0].isalpha():
                write_copy(sheet, Edits(label[0], {0: "new"}, {}, [1]), Path(f"{seed}-{name}"))
        except ValueError as error:
            assert name in str(error), seed
