"""A Parquet file, or a folder of them. A copy keeps the schema and metadata."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from noisymetric.columns.arrow import Field, fields_of
from noisymetric.columns.cells import cell_text
from noisymetric.io.formats.format import Edits, Format, Request, check_same_suffix, class_number
from noisymetric.io.formats.text import text_columns
from noisymetric.io.sheet import (
    INDEX_NAMES,
    MAX_COLUMNS,
    Sheet,
    check_limit,
    column_names,
    entry_names,
    note_lacking,
)

MAX_CELLS = 1_000_000_000
_SUFFIXES = (".parquet", ".pq")
_INT96_UNIT = "us"
"""Spark's times, which in nanoseconds would wrap round after the year 2262."""
_UNNAMED_INDEX = INDEX_NAMES[1]


def _holds_only_parquet(folder: Path) -> bool:
    """Writers leave notes that begin with _ or a dot."""
    kinds = (f.suffix.lower() in _SUFFIXES for f in folder.rglob("[!._]*") if f.is_file())
    return next(kinds, False) and all(kinds)


def noted_index(schema: Any, n_rows: int) -> tuple[str, range] | None:
    """pandas notes an evenly spaced index by its ends alone. This gives its name and values."""
    for span in (schema.pandas_metadata or {}).get("index_columns", ()):
        match span:
            case {"name": name, "start": int(start), "stop": int(stop), "step": int(step)} if step:
                values = range(start, stop, step)
                if (name, start, step) != (None, 0, 1) and len(values) == n_rows:
                    is_free = name is not None and str(name) not in schema.names
                    return str(name) if is_free else _UNNAMED_INDEX, values
    return None


def _with_stored_index(table: Any) -> Any:
    """With the `noted_index` as a column."""
    if (found := noted_index(table.schema, len(table))) is None:
        return table
    field, values, notes = found[0], np.array(found[1]), table.schema.pandas_metadata
    span = next(one for one in notes["index_columns"] if isinstance(one, dict))
    kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    notes["index_columns"] = [field if one is span else one for one in notes["index_columns"]]
    notes.setdefault("columns", []).append({"name": span["name"], "field_name": field, **kinds})
    table = table.append_column(field, [values])
    return table.replace_schema_metadata({**table.schema.metadata, b"pandas": json.dumps(notes)})


def _entries(name: str, column: Any, taken: list[str]) -> dict[str, Any] | None:
    """A vector in each cell as a column for each entry, under names that are not ``taken``."""
    import pyarrow.compute as pc

    if len(widths := pc.list_value_length(column).drop_null().unique()) > 1:
        return None
    if len(widths) != 1 or not (width := widths[0].as_py()):
        return {}
    matrix = np.full((len(column), width), np.nan)
    matrix[np.asarray(column.is_valid())] = np.asarray(pc.list_flatten(column)).reshape(-1, width)
    names = entry_names(name, width, taken)
    return {name: entry.view for name, entry in zip(names, matrix.T, strict=True)}


def count_cells(part: Any) -> int:
    """Of one file. Each entry of a list is a cell, and lists count as long as in the first row
    group."""
    import pyarrow.parquet as pq

    footer = part.metadata
    lists = [j for j, column in enumerate(footer.schema) if column.max_repetition_level]
    count: int = footer.num_rows * (footer.num_columns - len(lists))
    if lists and (first := next((one for one in part.row_groups if one.num_rows), None)):
        # On a damaged entry in the footer, reading raises an error, but `column` ends the process.
        with pq.ParquetFile(part.path, buffer_size=1 << 16, pre_buffer=False) as file:
            next(file.reader.iter_batches(1, [first.id], lists, use_threads=False), None)
        entries = sum(footer.row_group(first.id).column(j).num_values for j in lists)
        count += entries * footer.num_rows // first.num_rows
    return count


@contextmanager
def reading(path: Path) -> Iterator[None]:
    import pyarrow as pa

    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"{path} cannot be read as Parquet ({reason}).") from error


def open_dataset(path: Path, files: Sequence[Path] = ()) -> Any:
    """Folders such as zip=01234 are columns of text, unless the files have those columns. Left to
    itself, pyarrow would make numbers of them, and take the columns of the first file only."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    # Absolute, since a worker may be in another folder.
    source = [str(file.absolute()) for file in files] or str(path.absolute())
    kind = ds.ParquetFileFormat(read_options={"coerce_int96_timestamp_unit": _INT96_UNIT})
    parts = list(ds.dataset(source, pa.schema([]), kind).get_fragments())
    for part in parts:
        check_limit(path, part.metadata.num_columns, MAX_COLUMNS, "columns")
        column_names(str(path), part.physical_schema.names)
    schemas = [part.physical_schema for part in parts]
    folders = (name for part in parts for name in Path(os.path.relpath(part.path, path)).parts[:-1])
    keys = dict.fromkeys(unquote(name.partition("=")[0]) for name in folders if "=" in name)
    by = pa.schema((key, pa.string()) for key in keys if any(key not in s.names for s in schemas))
    schema = pa.unify_schemas([*schemas, by], promote_options="permissive")
    filled = {Path(os.path.relpath(p.path, path)): p for p in parts if p.metadata.num_rows}
    note_lacking(path, {file: p.physical_schema.names + by.names for file, p in filled.items()})
    return ds.dataset(source, schema, kind, partitioning=ds.HivePartitioning(by))


def named_plainly(table: Any, schema: Any, path: Path) -> Any:
    """With the notes of the whole ``schema``, of which it may have only some columns."""
    names = column_names(str(path), [name.strip() for name in table.column_names])
    return table.rename_columns(names).replace_schema_metadata(schema.metadata)


def _read(path: Path, _: Request) -> Sheet:
    with reading(path):
        dataset = open_dataset(path)
        check_limit(path, sum(map(count_cells, dataset.get_fragments())), MAX_CELLS, "cells")
        table = named_plainly(dataset.to_table(), dataset.schema, path)
        if not len(table):
            raise ValueError(f"{path} has a header but no rows.")
        stored = _with_stored_index(table)
        return sheet_of(table if stored.column_names[-1] == _UNNAMED_INDEX else stored, path)


def sheet_of(table: Any, path: Path) -> Sheet:
    columns: dict[str, Any] = {}
    vectors, ragged, fields = {}, {}, fields_of(table, path)
    names = column_names(str(path), [field.name for field in fields])
    for name, field in zip(names, fields, strict=True):
        if (lists := field.vectors) is not None:
            if (entries := _entries(name, lists, [*names, *columns])) is None:
                entries, ragged[name] = {}, field.cells
            columns |= entries
            vectors[name] = list(entries)
        else:
            columns[name] = cache(field.cells) if field.holds_pictures else field.cells
    index = (table.schema.pandas_metadata or {}).get("index_columns", ())
    named = [name.strip() for name in index if isinstance(name, str)]
    classes = {field.name: known for field in fields if (known := field.class_names)}
    listed = {field.name: known for field in fields if (known := field.listed_names)}
    opened = {field.keys[0] for field in fields if field.keys[1:]}
    whole = (Field((n,), table[n], None, path) for n in table.column_names if n in opened)
    structs = {field.name: field.cells for field in whole}
    sheet = Sheet(path, columns, len(table), vectors=vectors, index=named)
    return replace(sheet, class_names=classes, listed_names=listed, ragged=ragged, structs=structs)


def _write(frame: pd.DataFrame, path: Path) -> None:
    frame.astype(dict.fromkeys(text_columns(frame), object)).to_parquet(path, index=False)


def _changed(field: Field, edits: Edits, cells: Mapping[int, Any]) -> Any:
    import pyarrow as pa

    column = field.values
    coded = pa.types.is_dictionary(column.type)
    kind = column.type.value_type if coded else column.type

    def new_class(label: str) -> Any:
        if field.class_names:
            return class_number(field.class_names, field.name, label)
        try:
            return pa.scalar(label).cast(kind).as_py()
        except pa.ArrowException as error:
            raise ValueError(f"The labels are {kind}, so {label!r} cannot be one.") from error

    def stored(cell: Any) -> Any:
        if not pa.types.is_nested(kind):
            return cell if isinstance(cell, bool) else new_class(cell_text(cell))
        items, names = json.loads(cell) if isinstance(cell, str) else cell, field.listed_names
        return [class_number(names, field.name, one) for one in items] if names else items

    values = edits.changed(column.to_pylist(), new_class)
    for row, cell in cells.items():
        values[row] = stored(cell)
    if not coded:
        return pa.array(values, kind)
    # Categories keep their order, and the unused ones.
    known = column.combine_chunks().dictionary.to_pylist()
    codes = {v: k for k, v in enumerate(dict.fromkeys(v for v in known + values if v is not None))}
    indices = pa.array([codes.get(value) for value in values], column.type.index_type)
    return pa.DictionaryArray.from_arrays(
        indices, pa.array(list(codes), kind), ordered=column.type.ordered
    )


def _with_member(column: Any, keys: tuple[str, ...], values: Any) -> Any:
    """A struct that was missing stays so, unless it gains a value."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not keys:
        return values
    members, at = column.flatten(), column.type.get_field_index(keys[0])
    members[at] = _with_member(members[at], keys[1:], values)
    missing = pc.and_(column.is_null(), members[at].is_null())
    return pa.StructArray.from_arrays(members, fields=list(column.type), mask=missing)


def with_labels(table: Any, edits: Edits, path: Path) -> Any:
    """An Arrow table with the new labels, under the same schema."""
    fields = {one.name: one for one in fields_of(table, path)}
    for name, cells in ({edits.column: {}} if edits.labels else edits.by_column).items():
        if (field := fields.get(name)) is None:
            raise ValueError(f"{name!r} is no column of {path} that can be corrected.")
        at = [one.strip() for one in table.column_names].index(field.keys[0])
        values = _changed(field, edits, cells)
        column = _with_member(table.column(at).combine_chunks(), field.keys[1:], values)
        table = table.set_column(at, table.field(at), column)
    return table


def _with_exact_times(table: Any, file: Any, int96: list[int], path: Path) -> Any:
    """Spark's times have a longer range and finer steps than any one unit of Arrow. ``table`` is
    the ``file`` in microseconds, and ``int96`` are the places of the times among its leaves."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as finer:
        rounded, exact = (one.reader.read_all(int96) for one in (file, finer))
        for name, kind in zip(exact.column_names, exact.schema.types, strict=True):
            if rounded[name].cast(kind, safe=False).equals(exact[name]):
                continue
            try:
                rounded[name].cast(kind)
            except pa.ArrowInvalid:
                raise ValueError(
                    f"{path} cannot be copied whole: the times in {name!r} have nanoseconds, and "
                    "some lie outside the years 1678 to 2261. Round them to microseconds."
                ) from None
            whole = finer.read([name])
            table = table.set_column(table.column_names.index(name), whole.field(name), whole[name])
    return table


def _patch(sheet: Sheet, edits: Edits, output: Path) -> None:
    """By row groups and slices, since one array cannot hold over 2 GB of pictures, and pyarrow
    cannot filter every type."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetFile(sheet.path, coerce_int96_timestamp_unit=_INT96_UNIT) as file:
        int96 = [j for j, column in enumerate(file.schema) if column.physical_type == "INT96"]
        groups = [*map(file.read_row_group, range(file.num_row_groups))]
        table, codec = pa.concat_tables(groups), file.metadata.row_group(0).column(0).compression
        if int96:
            table = _with_exact_times(table, file, int96, sheet.path)
    table = with_labels(table, edits, sheet.path)
    if edits.removed:
        table, ends = _with_stored_index(table), [-1, *edits.removed, len(table)]
        table = pa.concat_tables(table[gone + 1 : end] for gone, end in pairwise(ends))
    codec = {"UNCOMPRESSED": "NONE"}.get(codec, codec)
    options = {"compression": codec, "use_deprecated_int96_timestamps": bool(int96)}
    pq.write_table(table, output, row_group_size=max(map(len, groups)), **options)


def _check_copy(source: Path, output: Path) -> None:
    if source.is_dir():
        raise ValueError(f"A folder of Parquet files cannot be copied. Save {source} as one file.")
    check_same_suffix(source, output)


PARQUET = Format(
    _SUFFIXES, _read, _patch, _check_copy, {".parquet": _write}, _holds_only_parquet, typed=True
)
