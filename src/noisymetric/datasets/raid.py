"""RAiD (Das, Chakraborty and Roy-Chowdhury 2014), which is one MATLAB 7.3 file."""

import zlib
from io import BytesIO
from pathlib import Path
from zipfile import BadZipFile

import h5py
import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Ints
from noisymetric.datasets.listing import Stored


def read_raid(file: Stored) -> tuple[NDArray[np.uint8], Ints, Ints]:
    """Pictures of shape (n, height, width, 3), people and cameras, from the struct ``dataset``."""
    try:
        with h5py.File(file if isinstance(file, Path) else BytesIO(file.read_bytes())) as content:
            fields = content["dataset"]
            images = fields["images"][...]
            person, camera = (fields[key][...].ravel().astype(int) for key in ("personID", "cam"))
    except (OSError, LookupError, ValueError, TypeError, BadZipFile, zlib.error) as error:
        raise ValueError(
            f"{file} is not RAiD: a MATLAB 7.3 file whose struct dataset has the fields images, "
            f"personID and cam ({error})."
        ) from error
    if images.ndim != 4 or images.shape[:2] != (len(person), 3) or len(camera) != len(person):
        raise ValueError(
            f"{file} has images of shape {images.shape[::-1]}, {len(person)} people and "
            f"{len(camera)} cameras. Expected height × width × 3 × n, and n of each."
        )
    if images.dtype != np.uint8:
        if not 0 <= images.min() <= images.max() <= 255:
            raise ValueError(f"{file} has pixels outside 0 to 255.")
        images = np.rint(images * (255 if images.max() <= 1 else 1)).astype(np.uint8)
    # HDF5 shows MATLAB's axes in reverse.
    return images.transpose(0, 3, 2, 1), person, camera
