"""A folder or archive of pictures, with one subfolder for each class, as a table. Its copy is
a folder with each picture under its true class."""

import re
import shutil
from itertools import count, takewhile
from pathlib import Path, PurePosixPath

from noisymetric.columns.cells import quote
from noisymetric.columns.pictures import is_picture_name
from noisymetric.core.warn import warn
from noisymetric.datasets.listing import SUFFIXES, list_files
from noisymetric.io.formats.format import ZIP_DAMAGE, Edits, Format, Request, check_new_folder
from noisymetric.io.sheet import Sheet

PATH, LABEL = "path", "label"
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_NO_FOLDER = re.compile(
    r'^\.|[. ]$|[/\\:*?"<>|\0-\x1f]|^(con|prn|aux|nul|com[1-9]|lpt[1-9])(\.|$)', re.IGNORECASE
)
"""What some system refuses, or hides."""


def _class_depth(names: list[str]) -> int:
    """How many folders lie above the classes: an archive often wraps everything in one more."""
    levels = zip(*(name.split("/")[:-1] for name in names), strict=False)
    return len(list(takewhile(lambda level: len(set(level)) == 1, levels)))


def _read(path: Path, request: Request) -> Sheet:
    """The columns `PATH` and `LABEL`. A picture outside the subfolders has no label."""
    files = list_files(path, request.encoding)
    names = [name for name in files if is_picture_name(name)]
    if not names:
        raise ValueError(
            f"{path} is a folder or archive without pictures. To read a table, unpack it if need "
            f"be, and name its file. Pictures end in {', '.join(SUFFIXES)}."
        )
    if others := [name for name in files if not is_picture_name(name)]:
        warn(f"{path}: skipped {quote(others, 3)}, not named as a picture.")
    folders = [name.split("/")[:-1] for name in names]
    depth = _class_depth(names)
    labels = [folder[depth] if len(folder) > depth else "" for folder in folders]
    if any(len(folder) > depth + 1 for folder in folders):
        warn(
            f"{path}: the classes are the folders {quote(sorted(set(labels) - {''}), 4)}. The "
            "folders inside them are not told apart."
        )
    return Sheet(path, {PATH: names.copy, LABEL: labels.copy}, len(names), files=files)


def _destinations(sheet: Sheet, edits: Edits) -> dict[str, str]:
    """Where each file goes. A picture whose new name is taken gets a number."""
    assert sheet.files is not None
    names, folders = list(sheet.columns[PATH]()), edits.changed(sheet.columns[LABEL](), _new_folder)
    depth, places = _class_depth(names), {name: name for name in sheet.files}
    for row in (*edits.labels, *edits.removed):
        del places[names[row]]
    taken = {name.casefold() for name in places}
    for row in edits.labels:
        parts = names[row].split("/")
        path = PurePosixPath(*parts[:depth], folders[row], *parts[min(depth + 1, len(parts) - 1) :])
        tries = (path.with_stem(path.stem + f"-{n}" * (n > 1)) for n in count(1))
        places[names[row]] = free = next(str(p) for p in tries if str(p).casefold() not in taken)
        taken.add(free.casefold())
    return places


def _new_folder(label: str) -> str:
    if _NO_FOLDER.search(label):
        raise ValueError(f"The class {label!r} cannot be the name of a folder. Choose another.")
    return label


def _patch(sheet: Sheet, edits: Edits, output: Path) -> None:
    assert sheet.files is not None
    for name, place in _destinations(sheet, edits).items():
        target, stored = output / place.lstrip("/"), sheet.files[name]
        if not target.resolve().is_relative_to(output.resolve()):
            raise ValueError(f"{sheet.path} holds {name!r}, which leads out of the folder.")
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(stored, Path):
            shutil.copy2(stored, target)
        else:
            try:
                content = stored.read_bytes()
            except ZIP_DAMAGE as error:
                raise ValueError(f"{stored} cannot be unpacked ({error}).") from error
            target.write_bytes(content)


def _check_copy(source: Path, output: Path) -> None:
    if output.exists() or output.name.lower().endswith(_ARCHIVES):
        raise ValueError(f"Pictures are copied into a new folder, which {output} is not.")
    check_new_folder(source, output)


PICTURES = Format(_ARCHIVES, _read, _patch, _check_copy, claims_folder=Path.is_dir)
