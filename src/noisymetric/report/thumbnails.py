"""Pictures as a browser can show them, whatever their format and depth."""

import base64
import io
from collections.abc import Sequence
from typing import Any

from noisymetric.columns.pictures import as_picture, open_picture
from noisymetric.core.warn import warn

LARGE, SMALL = 480, 160
"""The longest side of a picture that is judged, and of one that it is compared with."""


def as_jpeg(cell: Any, side: int) -> bytes:
    """It raises OSError, with the cause, if there is no picture or it cannot be read."""
    if (stored := as_picture(cell)) is None:
        raise OSError("there is no picture")
    try:
        picture = open_picture(stored, side)
    except Exception as error:  # each decoder and archive format fails in its own way
        raise OSError(str(error)) from error
    picture.thumbnail((side, side))
    # A tiny picture is shown enlarged, and its compression would be too.
    picture.save(buffer := io.BytesIO(), "JPEG", quality=80 if max(picture.size) > 128 else 95)
    return buffer.getvalue()


def thumbnails(paths: Sequence[Any], large: set[int], small: set[int]) -> dict[int, str]:
    """A data URL for each picture that can be read, and one warning about the rest."""
    made, lost = {}, []
    for row in sorted(large | small):
        try:
            jpeg = as_jpeg(paths[row], LARGE if row in large else SMALL)
            made[row] = "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
        except OSError as error:
            lost.append(f"{paths[row]} ({error})")
    if lost:
        warn(
            f"The report lacks {len(lost):,} of {len(made) + len(lost):,} pictures, which are "
            f"missing or unreadable. The first: {lost[0]}"
        )
    return made
