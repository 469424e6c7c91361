"""Small pictures to embed in the page."""

import base64
import io
import os
import warnings
from collections.abc import Mapping
from pathlib import Path

from PIL import Image, ImageOps

_SIZE = (128, 128)


def _thumbnail(path: Path) -> str | None:
    if not path.is_file():
        return None
    buffer = io.BytesIO()
    try:
        with Image.open(path) as picture:
            picture.thumbnail(_SIZE)
            ImageOps.exif_transpose(picture).convert("RGB").save(buffer, "JPEG", quality=80)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def thumbnails(paths: Mapping[int, str | os.PathLike[str]]) -> dict[int, str]:
    """A data URL for each picture that can be read, and one warning about the rest."""
    made = {row: _thumbnail(Path(path)) for row, path in paths.items()}
    if lost := [paths[row] for row, url in made.items() if url is None]:
        warnings.warn(
            f"The report lacks {len(lost):,} of {len(made):,} pictures, which are missing or "
            f"unreadable. The first: {lost[0]}",
            stacklevel=2,
        )
    return {row: url for row, url in made.items() if url is not None}
