"""Excel and OpenDocument workbooks."""

from io import BytesIO
from pathlib import Path

import pandas as pd

from noisymetric.io.formats.format import Format, check_same_suffix
from noisymetric.io.formats.workbook.patch import patch_workbook
from noisymetric.io.formats.workbook.read import IN_XML, read_workbook

_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_575, 16_384


def check_fits_sheet(rows: int, columns: int) -> None:
    if rows > _EXCEL_ROWS or columns > _EXCEL_COLUMNS:
        raise ValueError(
            f"A table of {rows:,} rows and {columns:,} columns does not fit in an Excel sheet. "
            "Write .csv or .parquet."
        )


def _write(frame: pd.DataFrame, path: Path) -> None:
    check_fits_sheet(*frame.shape)
    # In memory, because xlsxwriter turns a failed write into an error of its own.
    options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
    with pd.ExcelWriter(
        packed := BytesIO(), engine="xlsxwriter", engine_kwargs={"options": options}
    ) as book:
        sheet = book.book.add_worksheet("Sheet1")
        # Without this, text such as {=1+1} would still become an array formula.
        sheet.add_write_handler(str, lambda to, *cell: to.write_string(*cell) if cell[2] else 0)
        frame.to_excel(book, sheet_name="Sheet1", index=False, freeze_panes=(1, 0))
    path.write_bytes(packed.getbuffer())


def _check_copy(source: Path, output: Path) -> None:
    if (suffix := source.suffix.lower()) not in IN_XML:
        raise ValueError(f"A {suffix} workbook cannot be written. Save {source} as .xlsx first.")
    check_same_suffix(source, output)


_SUFFIXES = (*IN_XML, ".xlsb", ".xls", ".ods")
WORKBOOK = Format(_SUFFIXES, read_workbook, patch_workbook, _check_copy, {".xlsx": _write})
