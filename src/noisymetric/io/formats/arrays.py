"""NumPy's ``.npy`` and ``.npz`` files. Nothing is ever unpickled."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import quote
from noisymetric.core.files import atomic_path, save_array
from noisymetric.io.formats.format import ZIP_DAMAGE, Edits, Format, Request, in_type_of
from noisymetric.io.sheet import Sheet, check_limit

MAX_ARCHIVE_BYTES = 32_000_000_000
_DAMAGE = ValueError, KeyError, SyntaxError, TokenError, *ZIP_DAMAGE


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def load_array(path: Path, key: str | None = None) -> NDArray[Any]:
    """A ``.npy`` file mapped into memory, or the array ``key`` of an archive."""
    try:
        if key is None:
            return np.lib.format.open_memmap(path, mode="r")
        with np.load(path, allow_pickle=False) as archive:
            array: NDArray[Any] = archive[key]
            return array
    except _DAMAGE as error:
        what = path if key is None else f"{path}, array {key!r}"
        if "object" in str(error).lower():
            raise ValueError(
                f"{what} holds Python objects, which are not safe to load. Save it again after "
                ".astype(str) or .astype(float)."
            ) from error
        raise ValueError(f"{what} cannot be read as a NumPy array ({error}).") from error


def array_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """The shape of each array in an archive, from its header alone."""
    shapes = {}
    npy: Any = np.lib.format
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            for name in archive.namelist():
                with archive.open(name) as member:
                    old = npy.read_magic(member) == (1, 0)
                    read = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                    shapes[name.removesuffix(".npy")] = read(member)[0]
    except _DAMAGE as error:
        raise ValueError(
            f"{path} is damaged, or is not an archive of NumPy arrays ({error})."
        ) from error
    check_limit(path, size, MAX_ARCHIVE_BYTES, "bytes when unpacked")
    return shapes


def _feature_key(path: Path, shapes: dict[str, tuple[int, ...]], chosen: Sequence[str]) -> str:
    matrices = [name for name, shape in shapes.items() if len(shape) == 2]
    if "header" in shapes and shapes["header"] == ():
        raise ValueError(f"{path} is a model file, but a table is expected in this place.")
    if not matrices:
        raise ValueError(f"{path} has no two-dimensional array to take as features.")
    if len(chosen) == 1 and chosen[0] in matrices:
        return chosen[0]
    wide = [name for name in matrices if shapes[name][1] > 1]
    if not chosen and ("X" in matrices or len(wide) == 1):
        return "X" if "X" in matrices else wide[0]
    raise ValueError(f"{path}: choose one of the arrays {quote(matrices)} with --features.")


def _load_column(path: Path, key: str) -> NDArray[Any]:
    return load_array(path, key).ravel()


def archive_columns(path: Path, n_rows: int) -> Sheet:
    """The arrays of an archive that hold one value for each of ``n_rows`` rows."""
    keys = [key for key, shape in array_shapes(path).items() if shape in ((n_rows,), (n_rows, 1))]
    return Sheet(path, {key: partial(_load_column, path, key) for key in keys}, n_rows)


def array_columns(path: Path, array: NDArray[Any], names: Sequence[str]) -> Sheet:
    """A vector or a matrix as a table with these ``names``."""
    columns = array.reshape(len(array), len(names)).T
    return Sheet(path, {n: c.view for n, c in zip(names, columns, strict=True)}, len(array))


def _main_matrix(path: Path, n_rows: int) -> NDArray[Any]:
    """Of an archive's matrices of numbers: ``X``, or else the widest."""
    if not is_archive(path):
        return load_array(path)
    shapes = {k: s for k, s in array_shapes(path).items() if len(s) == 2 and s[0] == n_rows}
    keys = sorted(shapes, key=lambda key: (key != "X", -shapes[key][1], key))
    return next(X for key in keys if (X := load_array(path, key)).dtype.kind in "biuf")


def _read(path: Path, options: Request) -> Sheet:
    """The matrix of features, and the columns stored beside it."""
    archive, features = is_archive(path), options.features
    if features and not archive:
        raise ValueError(f"--features does not apply to {path}: its columns have no names.")
    X = load_array(path, _feature_key(path, array_shapes(path), features) if archive else None)
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} must hold real numbers with one row per item, but holds {X.dtype} of shape "
            f"{X.shape}."
        )
    sheet = archive_columns(path, len(X)) if archive else Sheet(path, {}, len(X))
    return replace(sheet, matrix=X, main_matrix=partial(_main_matrix, path, len(X)))


def write_embedding(X: NDArray[Any], beside: Mapping[str, Any], path: Path) -> None:
    """Write a ``.npy`` file, or a ``.npz`` archive with ``X`` and the arrays ``beside`` it."""
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        if not is_archive(path):
            save_array(file, X)
        else:
            plain = {key: a.astype(str) if a.dtype == object else a for key, a in beside.items()}
            np.savez(file, X=X, **plain)


def _new_class(label: str, kind: np.dtype[Any]) -> NDArray[Any]:
    if kind.kind in "US":
        return np.array(label if kind.kind == "U" else label.encode())
    try:
        return np.array(np.min_scalar_type(int(label)).type(int(label)))
    except ValueError as error:
        if kind.kind in "bf":
            return np.array(in_type_of(np.ones(1, kind), label), kind)
        raise ValueError(f"The labels are numbers, so {label!r} cannot be one.") from error


def _changed(labels: NDArray[Any], edits: Edits, new: Mapping[int, Any]) -> NDArray[Any]:
    """The type grows only if a new value needs it."""
    cells = edits.changed(labels.ravel(), partial(_new_class, kind=labels.dtype))
    for row, cell in new.items():
        if isinstance(cell, float | bool):
            cells[row] = np.array(cell, np.result_type(labels.dtype, cell))
        else:
            cells[row] = _new_class(str(cell), labels.dtype)
    kind = np.result_type(labels.dtype, *{cells[row].dtype for row in [*edits.labels, *new]})
    return np.array(cells, kind).reshape(labels.shape)


def _patch(sheet: Sheet, edits: Edits, output: Path) -> None:
    """A removed row leaves every array that has one entry for each row."""
    changing = {edits.column: dict[int, Any]()} | edits.by_column
    if not is_archive(sheet.path):
        array = np.array(load_array(sheet.path))
        if len(sheet.columns) == 1:
            array = _changed(array, edits, changing[edits.column])
        else:
            at = list(sheet.columns).index(edits.column)
            array[:, at] = _changed(array[:, at], edits, changing[edits.column])
        with output.open("wb") as file:
            save_array(file, np.delete(array, edits.removed, axis=0))
        return
    with zipfile.ZipFile(output, "w") as archive:
        for key, shape in array_shapes(sheet.path).items():
            array = load_array(sheet.path, key)
            array = _changed(array, edits, changing[key]) if key in changing else array
            by_row = shape[:1] == (sheet.n_rows,)
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                np.save(file, np.delete(array, edits.removed, 0) if by_row else array)


ARRAYS = Format((".npy", ".npz"), _read, _patch, typed=True)
