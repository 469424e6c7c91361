"""Descriptors, people and cameras for the re-identification study, and each set's protocol."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.validation import check_features, check_option
from noisymetric.datasets.layouts import recognise
from noisymetric.datasets.reid import load_reid
from noisymetric.images.descriptor import N_FEATURES, lomo, lomo_blocks
from noisymetric.io.formats import read_sheet
from noisymetric.io.formats.arrays import load_array
from noisymetric.studies.runner import JOURNAL
from noisymetric.supervision.labels import encode_labels

_IN_MEMORY = 5000
"""Pictures whose descriptors are held in memory. More go to a temporary file."""


@dataclass(frozen=True)
class Protocol:
    """How a set is split, reduced and searched."""

    title: str
    components: int
    gallery: Literal["single-shot", "cross-camera", "fixed"] = "single-shot"
    n_test: int | None = None
    cameras: tuple[int, ...] | None = None
    repeats: int = 10


PRESETS = {
    "viper": Protocol("VIPeR", 100, "cross-camera"),
    "ward": Protocol("WARD", 45),
    "ilids": Protocol("iLIDS", 45, n_test=59),
    "raid": Protocol("RAiD", 100, n_test=21, cameras=(2, 4)),
    "market": Protocol("Market-1501", 200, "fixed", repeats=1),
    "folders": Protocol("", 45),
}


@dataclass(frozen=True)
class People:
    """A descriptor, a person code and perhaps a camera and a subset for each picture."""

    X: Floats
    person: Ints
    camera: Ints | None
    subset: NDArray[Any] | None
    protocol: Protocol


def _from_features(path: Path, layout: str | None) -> tuple[Any, dict[str, Any], str]:
    sheet = read_sheet(path)
    X: Any = sheet.matrix
    keys = ("person", "camera", "subset", "id", "filename")
    columns = {key: load_array(path, key).ravel() for key in keys if key in sheet.columns}
    names = columns.get("id", columns.get("filename"))
    if layout is None and names is not None:
        paths = names.astype(str).tolist()
        layout = "raid" if ".mat#" in paths[0] else recognise(paths)
    return X, columns, "folders" if layout in (None, "none") else str(layout)


def _describe(images: list[Any], retinex: bool, scratch: Path) -> Floats:
    if len(images) <= _IN_MEMORY:
        return lomo(images, retinex)
    with tempfile.TemporaryFile(dir=scratch) as file:
        X = np.memmap(file, np.float32, "w+", shape=(len(images), N_FEATURES))
    for block, rows in lomo_blocks(images, retinex):
        X[block] = rows
    return X


def _check_columns(path: Path, columns: dict[str, Any], protocol: Protocol) -> None:
    if columns.get("person") is None:
        raise ValueError(
            f"{path} does not say who is in each picture. Use one folder per person, the layout of "
            "a known set, or a .npz file with the arrays X and person."
        )
    if columns.get("camera") is None and (protocol.cameras or protocol.gallery != "single-shot"):
        raise ValueError(f"The {protocol.title} protocol needs cameras, and {path} gives none.")
    subset = columns.get("subset")
    subsets = set() if subset is None else set(subset)
    if protocol.gallery == "fixed" and subsets != {"train", "query", "gallery"}:
        raise ValueError(
            f"The {protocol.title} protocol needs the folders bounding_box_train, query and "
            f"bounding_box_test, and {path} does not give all three. --preset folders splits the "
            "people at random."
        )


def _check_no_results(path: Path, names: NDArray[Any]) -> None:
    """Refuse a folder in which the figures of a study would pass for pictures of people."""
    for folder in sorted({(path / name).parent for name in names if name.endswith(".png")}):
        # The journal alone may be that of this study, which has drawn nothing yet.
        if path.is_dir() and all((folder / name).is_file() for name in (JOURNAL, "report.md")):
            raise ValueError(
                f"{folder} holds the results of a study, whose figures would be read as pictures "
                f"of people. Move them out of {path.resolve()}, and give their place with -o."
            )


def load_people(path: Path, preset: str | None, retinex: bool, scratch: Path) -> People:
    """Read a features file, or describe the pictures of a folder or archive.

    ``preset`` names the protocol; by default it follows the layout. ``scratch`` is a folder.
    """
    check_option("preset", preset, (None, *PRESETS))
    if described := path.suffix.lower() == ".npz":
        if not retinex:
            raise ValueError(f"--no-retinex applies to pictures, but {path} holds features.")
        items, columns, layout = _from_features(path, preset)
    else:
        data = load_reid(path)
        _check_no_results(path, data.id)
        if data.person is None and preset is not None:
            data = load_reid(path, layout=preset)
        items, layout = data.images, "folders" if data.person is None else data.layout
        columns = {"person": data.person, "camera": data.camera, "subset": data.subset}
    protocol = PRESETS[preset or layout]
    protocol = replace(protocol, title=protocol.title or path.resolve().stem)
    _check_columns(path, columns, protocol)
    person, camera, subset = (columns.get(key) for key in ("person", "camera", "subset"))
    if protocol.cameras:
        keep = np.flatnonzero(np.isin(np.asarray(camera), protocol.cameras))
        if not len(keep):
            raise ValueError(f"{path} has no picture from the cameras {protocol.cameras}.")
        items = items[keep] if described else [items[i] for i in keep]
        person, camera, subset = np.asarray(person)[keep], np.asarray(camera)[keep], None
    return People(
        check_features(items) if described else _describe(items, retinex, scratch),
        encode_labels(person, name="person").codes,
        None if camera is None else encode_labels(camera, name="camera").codes,
        subset,
        protocol,
    )
