"""A Parquet file, with its columns' order and types."""

import glob
from pathlib import Path
from uuid import uuid4

import pandas as pd

from noisymetric.decisions.patch.edits import Edits
from noisymetric.io.formats import open_duckdb
from noisymetric.io.sheet import Sheet


def _quoted(text: str, mark: str) -> str:
    return mark + text.replace(mark, 2 * mark) + mark


def patch_parquet(sheet: Sheet, column: str, edits: Edits, output: Path) -> None:
    import duckdb

    text, source = sheet.text(column), glob.escape(str(sheet.path.resolve()))
    labels = [e and (e.label if e.like is None else text[e.like]) for e in edits.values()]
    position = f"row_{uuid4().hex}"
    frame = pd.DataFrame({"at": list(edits), "label": pd.Series(labels, dtype=object)})
    with open_duckdb() as database:
        table = database.read_parquet(source, hive_partitioning=False)
        table.create_view("source")
        database.register("edits", frame.astype({"at": "int64"}))
        at = [name.strip() for name in table.columns].index(column)
        name, kind = _quoted(table.columns[at], '"'), table.types[at]
        # pandas keeps its index and its types in the file's metadata.
        query = "SELECT decode(value) FROM parquet_kv_metadata(?) WHERE key = 'pandas'"
        notes = database.execute(query, [source]).fetchall()
        metadata = ", KV_METADATA {pandas: " + _quoted(notes[0][0], "'") + "}" if notes else ""
        # DuckDB would round a fraction.
        odd = [label for label in labels if label and not label.lstrip("-").isdecimal()]
        if odd and kind.id.endswith(("int", "integer")):
            raise ValueError(f"The labels are whole numbers, so {odd[0]!r} cannot be one.")
        try:
            database.execute(
                f"""COPY (
                    SELECT s.* EXCLUDE ({position})
                        REPLACE (coalesce(e.label::TEXT::{kind}, s.{name}) AS {name})
                    FROM (SELECT *, row_number() OVER () - 1 AS {position} FROM source) s
                    LEFT JOIN edits e ON e."at" = s.{position}
                    WHERE e."at" IS NULL OR e.label IS NOT NULL ORDER BY s.{position}
                ) TO {_quoted(str(output), "'")} (FORMAT parquet{metadata})"""
            )
        except duckdb.Error as error:
            reason = str(error).splitlines()[0]
            raise ValueError(f"The copy of {sheet.path} cannot be written ({reason}).") from error
