"""The files in a folder or an archive, by name, without unpacking anything to disk."""

import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from hashlib import blake2b
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import TypeAlias

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
"""Of the pictures that are read."""

_DAMAGE = zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, KeyError, NotImplementedError


@dataclass(frozen=True)
class Member:
    """A file inside an archive."""

    archive: Path
    name: str
    read_bytes: Callable[[], bytes] = field(repr=False)

    def __str__(self) -> str:
        return f"{self.name} in {self.archive}"


class Embedded(Member):
    """A picture inside a table. Its text is the same wherever the table is kept."""

    @cached_property
    def _digest(self) -> str:
        return blake2b(self.read_bytes(), digest_size=6).hexdigest()

    def __str__(self) -> str:
        return f"{self.name or 'picture'} #{self._digest}"


Stored: TypeAlias = Path | Member


def _is_hidden(name: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in PurePosixPath(name).parts)


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Every file that is not hidden, following links except those that lead in a circle."""
    if (real := folder.resolve()) not in above:
        for path in folder.iterdir():
            if not _is_hidden(path.name):
                yield from walk(path, (*above, real)) if path.is_dir() else [path]


def _zip_members(path: Path, encoding: str) -> Iterator[Member]:
    source: Path | BytesIO = path
    if path.suffix == ".001":
        parts = [p for p in path.parent.iterdir() if p.stem == path.stem and p.suffix[1:].isdigit()]
        source = BytesIO(b"".join(part.read_bytes() for part in sorted(parts)))
    archive = zipfile.ZipFile(source, metadata_encoding=encoding)
    for info in archive.infolist():
        if not info.is_dir():
            yield Member(path, info.filename.replace("\\", "/"), partial(archive.read, info))


def _tar_members(path: Path, encoding: str) -> Iterator[Member]:
    # A compressed tar file can only be read in order, so its files are held in memory.
    with tarfile.open(path, encoding=encoding, errors="strict") as archive:
        for info in archive:
            if file := archive.extractfile(info):
                yield Member(path, info.name, partial(bytes, file.read()))


def list_files(path: Path, encoding: str = "utf-8") -> dict[str, Stored]:
    """Files by their path within a folder, a zip file or a tar file, sorted. Hidden ones aside.
    ``encoding`` is that of the names in an archive that does not state one."""
    found: dict[str, Stored]
    if path.is_dir():
        root = Path(os.path.normpath(path.absolute()))
        found = {file.relative_to(root).as_posix(): file for file in walk(root)}
    elif not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    else:
        read = _zip_members if path.suffix.lower() in (".zip", ".001") else _tar_members
        try:
            found = {str(PurePosixPath(member.name)): member for member in read(path, encoding)}
        except UnicodeError as error:
            raise ValueError(
                f"The names in {path} are not {encoding} text. Name their encoding, as in "
                "--encoding cp850 for a zip file from Windows in western Europe."
            ) from error
        except _DAMAGE as error:
            raise ValueError(f"{path} is not a folder, nor a whole zip or tar archive.") from error
    return {name: found[name] for name in sorted(found) if not _is_hidden(name)}
