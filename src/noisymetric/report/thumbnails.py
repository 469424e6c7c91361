"""Small pictures to embed in the page."""

import base64
import io
import warnings
from collections.abc import Mapping
from typing import Any

from noisymetric.columns.pictures import as_picture, open_picture

_SIDE = 128


def _thumbnail(cell: Any) -> str | None:
    if (stored := as_picture(cell)) is None:
        return None
    try:
        picture = open_picture(stored, _SIDE)
    except Exception:  # each decoder and archive format fails in its own way
        return None
    picture.thumbnail((_SIDE, _SIDE))
    picture.save(buffer := io.BytesIO(), "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def thumbnails(paths: Mapping[int, Any]) -> dict[int, str]:
    """A data URL for each picture that can be read, and one warning about the rest."""
    made = {row: _thumbnail(path) for row, path in paths.items()}
    if lost := [paths[row] for row, url in made.items() if url is None]:
        warnings.warn(
            f"The report lacks {len(lost):,} of {len(made):,} pictures, which are missing or "
            f"unreadable. The first: {lost[0]}",
            stacklevel=2,
        )
    return {row: url for row, url in made.items() if url is not None}
