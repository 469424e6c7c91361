"""Writing tables whole or not at all, with users' text kept as text."""

import os
from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.files import atomic_path, save_array
from noisymetric.io.formulas import defuse

_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_575, 16_384


def _defuse(cell: object) -> object:
    return defuse(cell) if isinstance(cell, str) else cell


def _text_columns(frame: pd.DataFrame) -> list[str]:
    return list(frame.select_dtypes(exclude=["number", "bool"]).columns)


def name_rows(frame: pd.DataFrame, heading: str, names: NDArray[Any]) -> pd.DataFrame:
    """``frame`` with ``names`` as its first column."""
    named = frame.copy(deep=False)
    named.insert(0, "id" if heading.casefold() in frame.columns else heading, names)
    return named


def write_embedding(X: NDArray[Any], beside: Mapping[str, Any], path: Path) -> None:
    """Write a ``.npy`` file, or a ``.npz`` archive with ``X`` and the arrays ``beside`` it."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        if path.suffix.lower() == ".npy":
            save_array(file, X)
        else:
            plain = {key: a.astype(str) if a.dtype == object else a for key, a in beside.items()}
            np.savez(file, X=X, **plain)


def write_csv(frame: pd.DataFrame, file: TextIO, separator: str = ",") -> None:
    """Write CSV that is safe to open in a spreadsheet to an open file."""
    safe = frame.copy(deep=False)
    for name in _text_columns(frame):
        safe[name] = frame[name].astype(object).map(_defuse)
    header = [_defuse(str(name)) for name in frame.columns]
    safe.to_csv(file, sep=separator, index=False, header=header, lineterminator="\n")


def _is_ascii(frame: pd.DataFrame) -> bool:
    columns = [frame.columns, *(frame[name] for name in _text_columns(frame))]
    return all(str(cell).isascii() for column in columns for cell in set(column.tolist()))


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    if len(frame) > _EXCEL_ROWS or frame.shape[1] > _EXCEL_COLUMNS:
        raise ValueError(
            f"A table of {len(frame):,} rows and {frame.shape[1]:,} columns does not fit in an "
            "Excel sheet. Write .csv or .parquet."
        )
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


def write_table(
    frame: pd.DataFrame, path: str | os.PathLike[str], always_mark: bool = False
) -> None:
    """Write ``frame`` without its index, as its suffix says; any unknown suffix gives CSV. That
    begins with a byte-order mark if it is not ASCII, or with ``always_mark``."""
    suffix = Path(path).suffix.lower()
    with atomic_path(path) as temporary:
        if suffix == ".xlsx":
            _write_workbook(frame, temporary)
        elif suffix == ".parquet":
            text = dict.fromkeys(_text_columns(frame), object)
            frame.astype(text).to_parquet(temporary, index=False)
        else:
            # Excel reads CSV as UTF-8 only after a byte-order mark.
            encoding = "utf-8" if not always_mark and _is_ascii(frame) else "utf-8-sig"
            with temporary.open("w", encoding=encoding, newline="") as file:
                write_csv(frame, file, "\t" if suffix == ".tsv" else ",")
