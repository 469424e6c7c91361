"""The model file: a ``.npz`` of plain arrays and one JSON header (see docs/model-files.md)."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from noisymetric.core.files import atomic_path

FORMAT = "noisymetric"
VERSION = 2


def _encode(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        kind = "objects" if value.dtype.kind == "O" else "text"
        return {kind: [_encode(item, arrays) for item in value.tolist()]}
    if isinstance(value, np.ndarray):
        # An array that several parts share is stored once.
        name = next((key for key in arrays if arrays[key] is value), f"array_{len(arrays)}")
        arrays[name] = value
        return {"array": name}
    if isinstance(value, scipy.sparse.csr_array):
        return {"sparse": _encode([value.shape, value.data, value.indices, value.indptr], arrays)}
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    raise ValueError(
        f"A model file cannot hold {value!r}, of type {type(value).__name__}. "
        "Labels and parameters must be numbers or text."
    )


def _decode(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    match value:
        case list():
            return [_decode(item, arrays) for item in value]
        case {"objects": items}:
            return np.array(items, dtype=object)
        case {"text": items}:
            return np.array(items, dtype=str)
        case {"array": name}:
            return arrays[name]
        case {"sparse": items}:
            shape, *parts = _decode(items, arrays)
            return scipy.sparse.csr_array(tuple(parts), shape=tuple(shape))
        case {"dict": items}:
            return {key: _decode(item, arrays) for key, item in items.items()}
    return value


def _checksum(content: Any, arrays: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def write_archive(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    """Write nested dicts, lists, scalars and arrays to exactly ``path``, atomically."""
    arrays: dict[str, NDArray[Any]] = {}
    encoded = _encode(content, arrays)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "sha256": _checksum(encoded, arrays),
        "content": encoded,
    }
    members: dict[str, Any] = {"header": np.array(json.dumps(header).encode()), **arrays}
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        np.savez(file, **members)


def read_archive(path: str | os.PathLike[str]) -> tuple[int, dict[str, Any]]:
    """The format version and the content. A damaged, foreign or newer file is a ``ValueError``."""
    foreign = ValueError(f"{path} is not a noisymetric model file.")
    damaged = f"{path} is damaged ({{}}). Restore it from a copy, or fit the model again."
    with Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise foreign
        file.seek(0)
        try:
            with np.load(file, allow_pickle=False) as archive:
                header = json.loads(archive["header"].item()) if "header" in archive else None
                ours = isinstance(header, dict) and header.get("format") == FORMAT
                names = [name for name in archive.files if ours and name != "header"]
                arrays = {name: archive[name] for name in names}
        except Exception as error:  # zipfile, zlib, NumPy and json each fail in their own way
            raise ValueError(damaged.format(error)) from error
    if not ours or header is None:
        raise foreign
    version = header.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ValueError(
            f"{path} was saved by a newer noisymetric (format version {version}; this one reads "
            f"up to {VERSION}). Upgrade noisymetric to open it."
        )
    known = version in range(1, VERSION + 1)
    if not known or header.get("sha256") != _checksum(header.get("content"), arrays):
        raise ValueError(damaged.format("its checksum does not match"))
    return version, _decode(header["content"], arrays)
