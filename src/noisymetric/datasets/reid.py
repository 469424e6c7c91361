"""Re-identification sets, from a folder or an archive that the user holds."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Ints
from noisymetric.core.validation import check_option
from noisymetric.core.warn import warn
from noisymetric.datasets.layouts import LAYOUTS, in_subsets, read_tags, recognise
from noisymetric.datasets.listing import SUFFIXES, Stored, list_files
from noisymetric.datasets.raid import read_raid

_OTHER_PICTURES = {".avif", ".heic", ".heif", ".jfif", ".jp2", ".jxl", ".svg"}


@dataclass(frozen=True)
class ReidData:
    """Pictures of people, sorted by path, with who is in each: what `load_reid` returns.

    Attributes
    ----------
    images : list
        The pictures, as files not yet read or as arrays. `noisymetric.images.lomo` takes the list.
    id : array of text
        Each picture's path within the folder or archive.
    person : array of text, or None
        Who is in each picture. None if the paths do not say.
    camera : integer array, or None
        The camera that took each picture. None if the paths do not say.
    subset : array of text, or None
        For Market-1501: `"train"`, `"query"` or `"gallery"`.
    layout : str
        The naming scheme by which the paths were read, such as `"viper"`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> from noisymetric.datasets import load_reid
    >>> for camera in ("cam_a", "cam_b"):
    ...     Path("viper", camera).mkdir(parents=True)
    ...     Image.new("RGB", (48, 128)).save(f"viper/{camera}/000_45.bmp")
    >>> data = load_reid("viper")
    >>> data.layout, data.id.tolist()
    ('viper', ['cam_a/000_45.bmp', 'cam_b/000_45.bmp'])
    """

    images: list[Any]
    id: NDArray[np.str_]
    person: NDArray[np.str_] | None
    camera: Ints | None
    subset: NDArray[np.str_] | None
    layout: str

    def __repr__(self) -> str:
        return f"ReidData({len(self.images)} pictures, layout={self.layout!r})"


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _column(values: list[Any]) -> NDArray[Any] | None:
    return None if None in values else np.array(values)


def _load_raid(path: Path, files: dict[str, Stored]) -> ReidData:
    matlab = [name for name in files if _suffix(name) == ".mat"]
    parts = [file for name, file in files.items() if name.endswith(".zip.001")]
    if not matlab and len(parts) == 1 and isinstance(parts[0], Path):
        return load_reid(parts[0], layout="raid")
    if len(matlab) != 1:
        raise ValueError(f"{path} has no pictures, nor the one MATLAB file of RAiD.")
    images, person, camera = read_raid(files[matlab[0]])
    ids = np.array([f"{matlab[0]}#{number}" for number in range(1, len(images) + 1)])
    return ReidData(list(images), ids, np.char.mod("%02d", person), camera, None, "raid")


def load_reid(path: str | os.PathLike[str], *, layout: str | None = None) -> ReidData:
    """List pictures of people, and read from their paths who is in each.

    Nothing is downloaded. Hidden files, and files that are not pictures, are passed over.
    `docs/re-identification.md` describes the layouts, and credits the data sets.

    Parameters
    ----------
    path : str or path
        A folder, a zip or tar archive, or the MATLAB file of the RAiD data set.
    layout : str, optional
        How paths give the person and camera: `"viper"`, `"ward"`, `"ilids"`, `"market"` or `"raid"`
        as in those data sets, `"folders"` for one folder per person, or `"none"` to read no people.
        By default it is recognised from the paths.

    Returns
    -------
    ReidData
        The pictures, with the person and camera of each.

    Examples
    --------
    >>> from pathlib import Path
    >>> from PIL import Image
    >>> from noisymetric.datasets import load_reid
    >>> for person in ("ann", "bob"):
    ...     Path("people", person).mkdir(parents=True)
    ...     Image.new("RGB", (48, 128)).save(f"people/{person}/front.png")
    >>> load_reid("people").person.tolist()
    ['ann', 'bob']
    """
    check_option("layout", layout, (None, *LAYOUTS))
    path = Path(path)
    is_matlab = path.is_file() and _suffix(path.name) == ".mat"
    files: dict[str, Stored] = {path.name: path} if is_matlab else list_files(path)
    if skipped := [name for name in files if _suffix(name) in _OTHER_PICTURES]:
        warn(
            f"{path}: passed over {len(skipped)} picture(s) in a format that is not read, such as "
            f"{skipped[0]}. Convert them to JPEG or PNG."
        )
    names = [name for name in files if _suffix(name) in SUFFIXES]
    if layout == "raid" or (layout is None and not names):
        return _load_raid(path, files)
    if not names:
        raise ValueError(f"{path} has no pictures.")
    # With its own name in front, a folder such as cam_a or query is read as it is in the whole set.
    top = f"{Path(os.path.normpath(path.absolute())).name}/" if path.is_dir() else ""
    paths = [top + name for name in names]
    if layout in (None, "market") and len(inside := in_subsets(paths)) < len(paths):
        other = len(paths) - len(inside)
        warn(f"{path}: passed over {other} picture(s) outside the subsets.")
        paths = inside
    layout = layout or recognise(paths)
    if layout == "none":
        return ReidData([files[name] for name in names], np.array(names), None, None, None, layout)
    tags = read_tags(paths, layout)
    names = [name for name in names if top + name in tags]
    if not names:
        raise ValueError(f"{path} has only pictures that Market-1501 does not score.")
    return ReidData(
        [files[name] for name in names],
        np.array(names),
        np.array([tag.person for tag in tags.values()]),
        _column([tag.camera for tag in tags.values()]),
        _column([tag.subset for tag in tags.values()]),
        layout,
    )
