"""Writing a file so that a failure leaves the old one whole, and no more people can read it than
could read what it was made from."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

_SOURCES: ContextVar[tuple[os.stat_result, ...]] = ContextVar("sources", default=())


@contextmanager
def made_from(inputs: Iterable[str | os.PathLike[str] | None]) -> Iterator[None]:
    """What `atomic_path` writes within the block is no more open than any of ``inputs``."""
    sources = [Path(path).stat() for path in inputs if path is not None and Path(path).exists()]
    token = _SOURCES.set((*_SOURCES.get(), *sources))
    try:
        yield
    finally:
        _SOURCES.reset(token)


def restrict(path: Path) -> None:
    """Take from its group and from others the rights that they lack on a source."""
    status = path.stat()
    mode = status.st_mode
    for source in _SOURCES.get():
        others = source.st_mode & 0o006
        group = source.st_mode & 0o060 if source.st_gid == status.st_gid else others << 3
        may_enter = ((group | others) & 0o044) >> 2
        mode &= ~0o077 | group | others | may_enter
    if mode != status.st_mode:
        path.chmod(mode)


def _in_a_folder(path: str | os.PathLike[str]) -> Path:
    if not (target := Path(path).resolve()).parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    return target


def check_writable(path: str | os.PathLike[str]) -> None:
    target = _in_a_folder(path)
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device, not a file.")


def _put_in_place(temporary: Path, target: Path, path: str | os.PathLike[str]) -> None:
    try:
        temporary.replace(target)
    except PermissionError as error:
        kept = temporary.rename(target.with_stem(f"{target.stem}-{uuid.uuid4().hex[:6]}"))
        raise PermissionError(
            f"Cannot replace {path}. Is it open in another program? The result is in {kept}."
        ) from error


@contextmanager
def atomic_path(path: str | os.PathLike[str], name: str | None = None) -> Iterator[Path]:
    """Yield a temporary path with the same suffix; it replaces ``path`` if the block succeeds.
    With a fixed ``name``, it also takes the place of one that a kill left behind."""
    check_writable(path)
    target = Path(path).resolve()
    temporary = target.with_name(f".{name or uuid.uuid4().hex}.partial{target.suffix}")
    try:
        temporary.touch()
        if target.exists():
            temporary.chmod(target.stat().st_mode | 0o600)
        restrict(temporary)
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


def check_new_folder(path: str | os.PathLike[str]) -> None:
    target = _in_a_folder(path)
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{path} is already there. Choose another name, or delete it.")
    if target == Path.cwd():
        raise FileExistsError(f"{path} is the current folder. Name a new one.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: permission denied.")


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary folder, which becomes the new or empty ``path`` if the block succeeds."""
    target = Path(path).resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        temporary.mkdir()
        if target.is_dir():
            temporary.chmod(target.stat().st_mode | 0o700)
        restrict(temporary)
        yield temporary
        check_new_folder(path)
        if target.exists():
            target.rmdir()
        temporary.rename(target)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)


def save_array(file: IO[bytes], array: Any) -> None:
    """`numpy.save`. Given a real file, that writes through C and misses a failure at the end."""
    stream: Any = SimpleNamespace(write=file.write)
    np.save(stream, array)
