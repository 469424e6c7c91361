"""Features in ``.npy`` and ``.npz`` files."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import quote
from noisymetric.io.formats import check_readable
from noisymetric.io.sheet import Sheet, check_limit
from noisymetric.io.workbook import unpacked_size

ARRAYS = (".npy", ".npz")
MAX_ARCHIVE_BYTES = 32_000_000_000


def load_array(path: Path, key: str | None = None) -> NDArray[Any]:
    """A ``.npy`` file mapped into memory, or the array ``key`` of an archive. Never unpickles."""
    check_readable(path)
    try:
        if key is None:
            return np.lib.format.open_memmap(path, mode="r")
        with np.load(path, allow_pickle=False) as archive:
            array: NDArray[Any] = archive[key]
            return array
    except MemoryError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy each fail in their own way
        what = path if key is None else f"{path}, array {key!r}"
        if "object" in str(error).lower():
            raise ValueError(
                f"{what} holds Python objects, which are not safe to load. Save it again after "
                ".astype(str) or .astype(float)."
            ) from error
        raise ValueError(f"{what} cannot be read as a NumPy array ({error}).") from error


def array_shapes(path: Path) -> dict[str, tuple[int, ...]]:
    """The shape of each array in an archive, from its header alone."""
    check_readable(path)
    shapes = {}
    npy: Any = np.lib.format
    try:
        size = unpacked_size(path)
        with np.load(path, allow_pickle=False) as archive:
            for name in archive.zip.namelist():
                with archive.zip.open(name) as member:
                    old = npy.read_magic(member) == (1, 0)
                    read = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                    shapes[name.removesuffix(".npy")] = read(member)[0]
    except Exception as error:
        raise ValueError(f"{path} is damaged, or is not an archive of NumPy arrays.") from error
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


def read_embeddings(path: Path, features: Sequence[str] = ()) -> tuple[NDArray[Any], Sheet]:
    """The feature matrix of a ``.npy`` or ``.npz`` file, and the columns stored beside it."""
    archive = path.suffix.lower() == ".npz"
    if features and not archive:
        raise ValueError(f"--features does not apply to {path}: its columns have no names.")
    X = load_array(path, _feature_key(path, array_shapes(path), features) if archive else None)
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise ValueError(
            f"{path} must hold real numbers with one row per item, but holds {X.dtype} of shape "
            f"{X.shape}."
        )
    return X, archive_columns(path, len(X)) if archive else Sheet(path, {}, len(X))
