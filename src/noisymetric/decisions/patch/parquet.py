"""A Parquet file, with its schema and metadata."""

from pathlib import Path
from typing import Any

import numpy as np

from noisymetric.decisions.patch.edits import Edits
from noisymetric.io.parquet import with_stored_index
from noisymetric.io.sheet import Sheet


def _changed(column: Any, edits: Edits) -> Any:
    import pyarrow as pa

    coded = pa.types.is_dictionary(column.type)
    kind, old = column.type.value_type if coded else column.type, column.to_pylist()
    values = list(old)
    for row, edit in edits.items():
        if edit is None:
            continue
        try:
            new = edit.like is None
            values[row] = pa.scalar(edit.label).cast(kind).as_py() if new else old[edit.like]
        except pa.ArrowException:
            raise ValueError(f"The labels are {kind}, so {edit.label!r} cannot be one.") from None
    if not coded:
        return pa.array(values, kind)
    # Categories keep their order, and the unused ones.
    known = column.combine_chunks().dictionary.to_pylist()
    codes = {v: k for k, v in enumerate(dict.fromkeys(v for v in known + values if v is not None))}
    indices = pa.array([codes.get(value) for value in values], column.type.index_type)
    return pa.DictionaryArray.from_arrays(
        indices, pa.array(list(codes), kind), ordered=column.type.ordered
    )


def patch_parquet(sheet: Sheet, column: str, edits: Edits, output: Path) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetFile(sheet.path) as file:
        table, codec = file.read(), file.metadata.row_group(0).column(0).compression
    at = [name.strip() for name in table.column_names].index(column)
    table = table.set_column(at, table.field(at), _changed(table.column(at), edits))
    if removed := [row for row, edit in edits.items() if edit is None]:
        table = with_stored_index(table).take(np.delete(np.arange(len(table)), removed))
    pq.write_table(table, output, compression={"UNCOMPRESSED": "NONE"}.get(codec, codec))
