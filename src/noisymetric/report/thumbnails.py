"""Pictures as a browser can show them, whatever their format and depth."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any

from noisymetric.columns.pictures import as_picture, open_picture

LARGE, SMALL = 480, 160
"""The longest side of a picture that is judged, and of one that it is compared with."""


def as_jpeg(cell: Any, side: int) -> bytes | None:
    """None if there is no picture, or it cannot be read."""
    if (stored := as_picture(cell)) is None:
        return None
    try:
        picture = open_picture(stored, side)
    except Exception:  # each decoder and archive format fails in its own way
        return None
    picture.thumbnail((side, side))
    # A tiny picture is shown enlarged, and its compression would be too.
    picture.save(buffer := io.BytesIO(), "JPEG", quality=80 if max(picture.size) > 128 else 95)
    return buffer.getvalue()


def thumbnails(paths: Sequence[Any], large: set[int], small: set[int]) -> dict[int, str]:
    """A data URL for each picture that can be read, and one warning about the rest."""
    made = {
        row: as_jpeg(paths[row], LARGE if row in large else SMALL) for row in sorted(large | small)
    }
    if lost := [paths[row] for row, content in made.items() if content is None]:
        warnings.warn(
            f"The report lacks {len(lost):,} of {len(made):,} pictures, which are missing or "
            f"unreadable. The first: {lost[0]}",
            stacklevel=2,
        )
    start = "data:image/jpeg;base64,"
    return {row: start + base64.b64encode(jpeg).decode() for row, jpeg in made.items() if jpeg}
