"""Parquet files that are read a few rows at a time, and a column at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.arrow import fields_of
from noisymetric.columns.cells import Cells
from noisymetric.columns.roles import SPLIT, names_splits
from noisymetric.core.arrays import Ints
from noisymetric.core.parts import Parts
from noisymetric.io.formats import format_of
from noisymetric.io.formats.parquet import (
    PARQUET,
    count_cells,
    named_plainly,
    noted_index,
    open_dataset,
    reading,
    sheet_of,
)
from noisymetric.io.formats.splits import OWN_SPLIT, SPLITS, split_files
from noisymetric.io.sheet import INDEX_NAMES, Sheet

LEAST_WIDTH = 256
"""A row counts as at least so many cells, since texts and categories become many numbers."""
BLOCK_CELLS, PART_CELLS = 1 << 22, 1 << 25
"""What is held at a time, and what one task reads."""


def _blocks(path: Path, fragment: Any, schema: Any, size: int) -> Iterator[Any]:
    """Tables of about ``size`` rows, however large or small the row groups are."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    options = ds.ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False)
    scan = {"batch_readahead": 0, "use_threads": False, "fragment_scan_options": options}
    held: list[Any] = []
    with reading(path):
        for batch in fragment.to_batches(schema, batch_size=size, **scan):
            if sum(map(len, held := [*held, batch])) >= size:
                yield pa.Table.from_batches(held)
                held = []
    if held:
        yield pa.Table.from_batches(held)


@dataclass(frozen=True)
class Layout:
    """All that a worker needs in order to read a block as a `Sheet`."""

    path: Path
    schema: Any
    index: tuple[str, range] | None
    splits: NDArray[Any] | None
    ends: Ints
    """Both for each file."""

    def sheet(self, table: Any, rows: Ints) -> Sheet:
        sheet = sheet_of(named_plainly(table, self.schema, self.path), self.path)
        return self.with_splits(replace(sheet, lines=rows, row_word="position"), rows)

    def with_splits(self, sheet: Sheet, rows: Ints) -> Sheet:
        """And with the index that pandas only notes."""
        if self.index and self.index[0] not in INDEX_NAMES:
            name, steps = self.index
            index = {name: lambda: steps.start + steps.step * rows}
            sheet = replace(sheet, columns=sheet.columns | index, index=[*sheet.index, name])
        own, splits = sheet.match(SPLIT), self.splits
        if splits is None or (own and len(set(splits)) == 1):
            return sheet
        columns = {OWN_SPLIT if name == own else name: read for name, read in sheet.columns.items()}
        if own and names_splits(sheet.text(own)):
            del columns[OWN_SPLIT]
        columns[SPLIT] = lambda: splits[np.searchsorted(self.ends, rows, "right")]
        return replace(sheet, columns=columns, split=SPLIT)


@dataclass(frozen=True)
class ParquetParts:
    layout: Layout
    dataset: Any
    fragments: list[Any]

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """None unless it is Parquet: a file, or a folder of parts or of splits."""
        if not path.exists() or (kind := format_of(path)) not in (PARQUET, SPLITS):
            return None
        files = split_files(path) if kind is SPLITS else {}
        if any(format_of(file) is not PARQUET for file in files):
            return None
        with reading(path):
            dataset = open_dataset(path, list(files))
            fragments = list(dataset.get_fragments())
            ends = np.cumsum([one.metadata.num_rows for one in fragments])
            index = noted_index(dataset.schema, int(ends[-1]))
        if not ends[-1]:
            raise ValueError(f"{path} has a header but no rows.")
        splits = np.array([*files.values()], object) if files else None
        return cls(Layout(path, dataset.schema, index, splits, ends), dataset, fragments)

    @cached_property
    def width(self) -> int:
        with reading(self.layout.path):
            return max(sum(map(count_cells, self.fragments)) // len(self), LEAST_WIDTH)

    def __len__(self) -> int:
        return int(self.layout.ends[-1])

    @cached_property
    def parts(self) -> Parts:
        """Each block is finished as a `Sheet`."""
        import pyarrow as pa

        parts, sizes, layout = [], [], self.layout
        for fragment in self.fragments:
            rows = np.array([group.num_rows for group in fragment.row_groups], int)
            task = (np.cumsum(rows) - rows) * self.width // PART_CELLS
            for one in np.unique(task[rows > 0]):
                own = fragment.subset(row_group_ids=np.flatnonzero(task == one).tolist())
                size = max(BLOCK_CELLS // self.width, 1)
                parts.append(partial(_blocks, layout.path, own, layout.schema, size))
                sizes.append(int(rows[task == one].sum()))
        return Parts(parts, sizes, len(layout.schema), pa.concat_tables, layout.sheet)

    @cached_property
    def sheet(self) -> Sheet:
        """Of all rows. A column is read when it is asked for."""
        path, schema = self.layout.path, self.layout.schema
        head = named_plainly(next(self.parts.parts[0]()), schema, path)
        stored = dict(zip(head.column_names, schema.names, strict=True))
        source = {field.name: stored[field.keys[0]] for field in fields_of(head, path)}
        first = sheet_of(head, path)
        source |= {entry: source[name] for name, own in first.vectors.items() for entry in own}

        def column(name: str) -> Cells:
            with reading(path):
                table = self.dataset.to_table([source[name]])
            return sheet_of(named_plainly(table, schema, path), path).columns[name]()

        columns: dict[str, Any] = {name: partial(column, name) for name in first.columns}
        whole = replace(first, columns=columns, n_rows=len(self), structs={})
        return self.layout.with_splits(whole, np.arange(len(self)))
