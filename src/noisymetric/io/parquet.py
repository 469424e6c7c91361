"""A Parquet file, or a folder of them, as a `Sheet`."""

import json
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from noisymetric.columns.cells import Cells
from noisymetric.io.sheet import MAX_COLUMNS, Sheet, check_limit, column_names, notify

PARQUET = (".parquet", ".pq")
MAX_CELLS = 1_000_000_000
_UNNAMED_INDEX, _NO_VALUE = "__index_level_0__", "__HIVE_DEFAULT_PARTITION__"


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
    is_free = span["name"] is not None and str(span["name"]) not in table.column_names
    field = str(span["name"]) if is_free else _UNNAMED_INDEX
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
    if types.is_duration(kind):
        return _cells(column.cast("int64"))
    if types.is_timestamp(kind) or types.is_date(kind):
        values = column.to_numpy()
        return np.where(np.isnat(values), np.array(None), values.astype(str))
    if (types.is_integer(kind) or types.is_boolean(kind)) and not column.null_count:
        return np.asarray(column)
    return np.fromiter(column.to_pylist(), object)


def _as_vectors(column: Any) -> Any:
    """None unless each cell is a list of numbers, which may be wrapped as a tensor."""
    import pyarrow as pa

    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    if pa.types.is_nested(column.type) and (inner := getattr(column.type, "value_type", None)):
        return column if pa.types.is_floating(inner) or pa.types.is_integer(inner) else None
    return None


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


def _read_part(file: Path, folders: tuple[str, ...]) -> Any:
    """Folders such as zip=01234 are columns of text, unless the file has those columns itself."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetFile(file) as part:
        table = part.read()
    names = column_names(str(file), [name.strip() for name in table.column_names])
    table = table.rename_columns(names).replace_schema_metadata(table.schema.metadata)
    for key, sign, value in (unquote(folder).partition("=") for folder in folders):
        if sign and key not in table.column_names:
            cell = None if value == _NO_VALUE else value
            table = table.append_column(key, pa.repeat(pa.scalar(cell, pa.string()), len(table)))
    return table


def _load(path: Path) -> Any:
    import pyarrow as pa
    import pyarrow.parquet as pq

    inside = (f.relative_to(path) for f in sorted(path.rglob("*"), key=str) if f.is_file())
    names = [f for f in inside if not any(p[0] in "._" for p in f.parts)] or [Path()]
    cells = 0
    for notes in (pq.read_metadata(path / name) for name in names):
        check_limit(path, notes.num_columns, MAX_COLUMNS, "columns")
        groups = map(notes.row_group, range(notes.num_row_groups))
        cells += sum(one.column(j).num_values for one in groups for j in range(one.num_columns))
    check_limit(path, cells, MAX_CELLS, "cells")
    parts = [_read_part(path / name, name.parts[:-1]) for name in names]
    return pa.concat_tables(parts, promote_options="permissive")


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
    table = table if stored.column_names[-1] == _UNNAMED_INDEX else stored
    columns: dict[str, Any] = {}
    vectors = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if (lists := _as_vectors(column)) is not None:
            columns |= (entries := _entries(path, name, lists, [*table.column_names, *columns]))
            vectors[name] = list(entries)
        else:
            columns[name] = partial(_cells, column)
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    named = [name.strip() for name in index if isinstance(name, str)]
    return Sheet(path, columns, len(table), vectors=vectors, index=named)
