"""A folder or archive of pictures, with one subfolder for each class, as a table."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from pathlib import Path

from noisymetric.columns.cells import Cells, quote
from noisymetric.columns.pictures import SUFFIXES, is_picture_name
from noisymetric.datasets.listing import list_files
from noisymetric.io.parquet import is_parquet
from noisymetric.io.sheet import Sheet, notify

PATH, LABEL = "path", "label"
_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def is_folder(path: Path) -> bool:
    """Of pictures."""
    return (path.is_dir() and not is_parquet(path)) or path.name.lower().endswith(_ARCHIVES)


def class_depth(names: list[str]) -> int:
    """How many folders lie above the classes: an archive often wraps everything in one more."""
    levels = zip(*(name.split("/")[:-1] for name in names), strict=False)
    return len(list(takewhile(lambda level: len(set(level)) == 1, levels)))


def read_folder(path: Path) -> Sheet:
    """The columns `PATH` and `LABEL`. A picture outside the subfolders has no label."""
    files = list_files(path)
    names = [name for name in files if is_picture_name(name)]
    if not names:
        raise ValueError(
            f"{path} is a folder or archive without pictures. To read a table, unpack it if need "
            f"be, and name its file. Pictures end in {', '.join(SUFFIXES)}."
        )
    if others := [name for name in files if not is_picture_name(name)]:
        notify(f"{path}: skipped {quote(others, 3)}, not named as a picture.")
    folders = [name.split("/")[:-1] for name in names]
    depth = class_depth(names)
    labels = [folder[depth] if len(folder) > depth else "" for folder in folders]
    if any(len(folder) > depth + 1 for folder in folders):
        notify(
            f"{path}: the classes are the folders {quote(sorted(set(labels) - {''}), 4)}. The "
            "folders inside them are not told apart."
        )
    columns: dict[str, Callable[[], Cells]] = {
        PATH: partial(list, names),
        LABEL: partial(list, labels),
    }
    return Sheet(path, columns, len(names), files=files)
