"""A folder or archive of pictures, copied into a folder with each picture under its true class."""

import shutil
from itertools import count
from pathlib import Path, PurePosixPath
from uuid import uuid4

from noisymetric.decisions.patch.edits import Edits
from noisymetric.io.folders import PATH, class_depth
from noisymetric.io.sheet import Sheet


def _check_folder_name(label: str) -> None:
    if label.startswith(".") or any(c in label for c in '/\\:*?"<>|\0'):
        raise ValueError(f"The class {label!r} cannot be the name of a folder. Choose another.")


def _destinations(sheet: Sheet, edits: Edits) -> dict[str, str]:
    """Where each file goes. A picture whose new name is taken gets a number."""
    assert sheet.files is not None
    names = list(sheet.columns[PATH]())
    depth, places = class_depth(names), {name: name for name in sheet.files}
    for row in edits:
        del places[names[row]]
    taken = {name.casefold() for name in places}
    for row, edit in edits.items():
        if edit is not None:
            if edit.like is None:
                _check_folder_name(edit.label)
            folder = edit.label if edit.like is None else names[edit.like].split("/")[depth]
            parts = names[row].split("/")
            path = PurePosixPath(*parts[:depth], folder, *parts[min(depth + 1, len(parts) - 1) :])
            tries = (path.with_stem(path.stem + f"-{n}" * (n > 1)) for n in count(1))
            places[names[row]] = free = next(
                str(p) for p in tries if str(p).casefold() not in taken
            )
            taken.add(free.casefold())
    return places


def patch_folder(sheet: Sheet, edits: Edits, output: Path) -> None:
    assert sheet.files is not None
    temporary = output.with_name(f".{uuid4().hex}.partial")
    try:
        temporary.mkdir()
        for name, place in _destinations(sheet, edits).items():
            target, stored = temporary / place.lstrip("/"), sheet.files[name]
            if not target.resolve().is_relative_to(temporary.resolve()):
                raise ValueError(f"{sheet.path} holds {name!r}, which leads out of the folder.")
            target.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(stored, Path):
                shutil.copy2(stored, target)
            else:
                target.write_bytes(stored.read_bytes())
        temporary.rename(output)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
