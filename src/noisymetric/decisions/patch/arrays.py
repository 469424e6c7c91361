"""NumPy files: labels, pairs, or an archive with features and labels."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.files import save_array
from noisymetric.decisions.patch.edits import Edits
from noisymetric.io.embeddings import array_shapes, load_array
from noisymetric.io.sheet import Sheet


def _value(label: str, like: NDArray[Any]) -> NDArray[Any]:
    """A new class in the kind of ``like``."""
    if like.dtype.kind in "US":
        return np.array(label if like.dtype.kind == "U" else label.encode())
    try:
        return np.array(np.min_scalar_type(int(label)).type(int(label)))
    except ValueError:
        raise ValueError(f"The labels are numbers, so {label!r} cannot be one.") from None


def changed(labels: NDArray[Any], edits: Edits) -> NDArray[Any]:
    """The type grows only if a new class needs it."""
    values = {
        row: _value(edit.label, labels) if edit.like is None else labels[edit.like]
        for row, edit in edits.items()
        if edit is not None
    }
    result = labels.astype(np.result_type(labels.dtype, *{v.dtype for v in values.values()}))
    for row, value in values.items():
        result[row] = value
    return result


def patch_arrays(sheet: Sheet, column: str, edits: Edits, output: Path) -> None:
    """A removed row leaves every array that has one entry for each row."""
    removed = [row for row, edit in edits.items() if edit is None]
    if sheet.path.suffix.lower() == ".npy":
        array = np.array(load_array(sheet.path))
        if len(sheet.columns) == 1:
            array = changed(array, edits)
        else:
            at = list(sheet.columns).index(column)
            array[:, at] = changed(array[:, at], edits)
        with output.open("wb") as file:
            save_array(file, np.delete(array, removed, axis=0))
        return
    with zipfile.ZipFile(output, "w") as archive:
        for key, shape in array_shapes(sheet.path).items():
            array = load_array(sheet.path, key)
            array = changed(array, edits) if key == column else array
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                np.save(
                    file, np.delete(array, removed, 0) if shape[:1] == (sheet.n_rows,) else array
                )
