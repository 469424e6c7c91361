"""Writing a file so that a failure is reported, and leaves the old one whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np


def check_writable(path: str | os.PathLike[str]) -> None:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device, not a file.")


def _put_in_place(temporary: Path, target: Path, path: str | os.PathLike[str]) -> None:
    if target.exists():
        shutil.copymode(target, temporary)
    try:
        temporary.replace(target)
    except PermissionError as error:
        kept = temporary.rename(target.with_stem(f"{target.stem}-{uuid.uuid4().hex[:6]}"))
        raise PermissionError(
            f"Cannot replace {path}. Is it open in another program? The result is in {kept}."
        ) from error


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix; it replaces ``path`` if the block succeeds."""
    check_writable(path)
    target = Path(path).resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex}.partial{target.suffix}")
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        _put_in_place(temporary, target, path)
    except OSError as error:
        if error.errno and str(error.filename or temporary) == str(temporary):
            raise type(error)(f"Cannot write {path}: {os.strerror(error.errno)}.") from error
        if str(temporary) in str(error):  # from an atomic write within this one
            raise type(error)(str(error).replace(str(temporary), str(path))) from error
        raise
    finally:
        temporary.unlink(missing_ok=True)


def save_array(file: IO[bytes], array: Any) -> None:
    """`numpy.save`. Given a real file, that writes through C and misses a failure at the end."""
    stream: Any = SimpleNamespace(write=file.write)
    np.save(stream, array)
