"""Writing descriptors to a ``.npz`` file as they are computed, so that memory stays small."""

import os
import zipfile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.files import atomic_path
from noisymetric.images.descriptor import N_FEATURES, lomo_blocks


def write_features(
    path: str | os.PathLike[str], images: Any, columns: dict[str, NDArray[Any]], retinex: bool
) -> None:
    """Write the LOMO of ``images`` as the array ``X``, and ``columns`` beside it, atomically."""
    npy: Any = np.lib.format
    header = {"descr": "<f4", "fortran_order": False, "shape": (len(images), N_FEATURES)}
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        with archive.open("X.npy", "w", force_zip64=True) as member:
            npy.write_array_header_1_0(member, header)
            for _, rows in lomo_blocks(images, retinex):
                member.write(rows.astype("<f4", copy=False).tobytes())
        for name, values in columns.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, values, allow_pickle=False)
