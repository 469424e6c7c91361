"""A Parquet file, or a folder of them, as a `Sheet`."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from noisymetric.columns.cells import Cells
from noisymetric.io.sheet import MAX_COLUMNS, Sheet, check_limit, notify

PARQUET = (".parquet", ".pq")
MAX_CELLS = 1_000_000_000


def is_parquet(path: Path) -> bool:
    """A folder is, if it holds nothing else. Writers leave notes that begin with _ or a dot."""
    if not path.is_dir():
        return path.suffix.lower() in PARQUET
    files = (f for f in path.rglob("[!._]*") if f.is_file())
    kinds = (file.suffix.lower() in PARQUET for file in files)
    return next(kinds, False) and all(kinds)


def with_stored_index(table: Any) -> Any:
    """pandas notes an evenly spaced index by its ends alone. This makes it a column."""
    notes = table.schema.pandas_metadata or {}
    span = next((one for one in notes.get("index_columns", ()) if isinstance(one, dict)), None)
    if span is None or (span["name"], span["start"], span["step"]) == (None, 0, 1):
        return table
    if len(values := np.arange(span["start"], span["stop"], span["step"])) != len(table):
        return table
    field = span["name"] if span["name"] not in (None, *table.column_names) else "__index_level_0__"
    kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    notes["index_columns"] = [field if one is span else one for one in notes["index_columns"]]
    notes["columns"].append({"name": span["name"], "field_name": field, **kinds})
    table = table.append_column(field, [values])
    return table.replace_schema_metadata({**table.schema.metadata, b"pandas": json.dumps(notes)})


def _cells(column: Any) -> Cells:
    """Whole numbers never pass through floats, which would merge long ids."""
    from pyarrow import types

    if types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if types.is_floating(kind) or (types.is_decimal(kind) and kind.scale > 0):
        return np.asarray(column.cast("float64") if types.is_decimal(kind) else column)
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind):
        values = column.to_numpy()
        plain = values / np.timedelta64(1, "s") if types.is_duration(kind) else values.astype(str)
        return np.where(np.isnat(values), np.array(None), plain)
    if (types.is_integer(kind) or types.is_boolean(kind)) and not column.null_count:
        return np.asarray(column)
    return np.fromiter(column.to_pylist(), object)


def _is_vector(kind: Any) -> bool:
    from pyarrow import types

    listed = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    return bool(listed and (types.is_floating(inner := kind.value_type) or types.is_integer(inner)))


def _entries(path: Path, name: str, column: Any, taken: list[str]) -> dict[str, Any]:
    """A vector in each cell as a column for each entry, under names that are not ``taken``."""
    import pyarrow.compute as pc

    if len(widths := pc.list_value_length(column).drop_null().unique()) > 1:
        notify(f"{path}: left out {name!r}, whose lists differ in length.")
    if len(widths) != 1 or not (width := widths[0].as_py()):
        return {}
    matrix = np.full((len(column), width), np.nan)
    matrix[np.asarray(column.is_valid())] = np.asarray(pc.list_flatten(column)).reshape(-1, width)
    while not set(taken).isdisjoint(f"{name}_{j}" for j in range(width)):
        name += "_"
    return {f"{name}_{j}": entry.view for j, entry in enumerate(matrix.T)}


def _load(path: Path) -> Any:
    import pyarrow as pa
    import pyarrow.dataset as ds

    # Folders such as zip=01234 are columns too, and stay text.
    keys = (p.name.partition("=") for p in path.rglob("*=*") if p.is_dir()) if path.is_dir() else ()
    folders = pa.schema(sorted({(key, pa.string()) for key, _, _ in keys}))
    source = ds.dataset(path, partitioning=ds.partitioning(folders, flavor="hive"))
    check_limit(path, len(source.schema), MAX_COLUMNS, "columns")
    parts = (part.metadata for part in source.get_fragments())
    groups = [part.row_group(g) for part in parts for g in range(part.num_row_groups)]
    cells = sum(group.column(j).num_values for group in groups for j in range(group.num_columns))
    check_limit(path, cells, MAX_CELLS, "cells")
    return source.to_table()


def read_parquet(path: Path) -> Sheet:
    import pyarrow as pa

    try:
        table = _load(path)
    except (pa.ArrowException, OSError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(f"{path} cannot be read as Parquet ({reason}).") from error
    if not len(table):
        raise ValueError(f"{path} has a header but no rows.")
    stored = with_stored_index(table)
    table = table if stored.column_names[-1].startswith("__") else stored
    columns: dict[str, Any] = {}
    vectors = {}
    for name, column in zip(map(str.strip, table.column_names), table.columns, strict=True):
        if _is_vector(column.type):
            columns |= (entries := _entries(path, name, column, [*table.column_names, *columns]))
            vectors[name] = list(entries)
        else:
            columns[name] = partial(_cells, column)
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    named = [name for name in index if isinstance(name, str)]
    return Sheet(path, columns, len(table), vectors=vectors, index=named)
