"""A file whose columns name rows of a table, such as pairs or triplets."""

from collections.abc import Callable
from pathlib import Path

from noisymetric.columns.cells import cell_text
from noisymetric.core.warn import warn
from noisymetric.io.formats import check_readable, format_of, read_sheet
from noisymetric.io.formats.arrays import ARRAYS, array_columns, load_array
from noisymetric.io.row_index import RowIndex
from noisymetric.io.sheet import Sheet
from noisymetric.options import ReadOptions


def read_links(path: Path, encoding: str, is_data: Callable[[list[str]], bool]) -> Sheet:
    """A table, with a header unless its first row ``is_data``; or an array of three columns."""
    if format_of(path) is not ARRAYS:
        return read_sheet(path, encoding, is_data=is_data)
    check_readable(path)
    array = load_array(path)
    if array.ndim != 2 or array.shape[1] != 3 or not len(array):
        raise ValueError(f"{path} must have the shape (m, 3), but has {array.shape}.")
    return array_columns(path, array, ["column 1", "column 2", "column 3"])


def open_links(
    path: Path,
    index: RowIndex,
    options: ReadOptions,
    is_data: Callable[[list[str], Callable[[str], bool]], bool],
) -> tuple[Sheet, RowIndex]:
    """The file, and the index by which it names rows. Unless --id names them, an archive's own ids
    serve only where they cannot be taken for positions.

    ``is_data`` is given the first row, and a test of whether a cell may name a row.
    """
    by_id = options.id is not None or index.table.files is not None or bool(index.table.sides)
    positions = index if by_id else RowIndex(index.table, None)

    def names_row(cell: str) -> bool:
        return bool(index.candidates(cell) or positions.candidates(cell))

    sheet = read_links(path, options.encoding, lambda row: is_data(row, names_row))
    if by_id:
        return sheet, index
    ids, distinct = index.ids, set(index.ids) - {""}
    first = {cell_text(read()[0]) for read in sheet.columns.values()} & distinct
    if not all(map(positions.candidates, first)):
        return sheet, index
    if len(distinct) == len(ids) and any(ids[positions.candidates(c)[0]] != c for c in first):
        warn(
            f"{sheet.path}: took the numbers as row positions from 0. If they are the ids in "
            f"{index.table.path}, pass --id {index.id_name}."
        )
    return sheet, positions
