"""Features in ``.npy`` and ``.npz`` files."""

from pathlib import Path
from typing import Any

from noisymetric.io.formats import read_sheet
from noisymetric.io.formats.arrays import load_array as load_array
from noisymetric.io.sheet import Sheet


def read_embeddings(path: Path) -> tuple[Any, Sheet]:
    """The matrix, and the columns stored beside it."""
    return (sheet := read_sheet(path)).matrix, sheet
