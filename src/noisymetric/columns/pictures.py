"""Cells that stand for pictures: a path, or a file inside an archive."""

import io
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image, UnidentifiedImageError

from noisymetric.columns.cells import cell_text, is_gap
from noisymetric.datasets.listing import SUFFIXES, Member, Stored
from noisymetric.images.decode import bit_depth, upright_rgb

MAX_PIXELS = 80_000_000


class TooLargeError(ValueError):
    """A picture is past the limit."""


def is_file(path: str | Path) -> bool:
    """Unlike `Path.is_file`, it takes a name that is too long for a path."""
    return os.path.isfile(path)  # noqa: PTH113


def is_picture_name(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def as_picture(cell: Any) -> Stored | None:
    """None for a gap."""
    if isinstance(cell, Member | Path):
        return cell
    return None if is_gap(cell_text(cell)) else Path(str(cell).strip())


def picture_bytes(picture: Stored) -> bytes:
    """The stored bytes, once their header has shown a picture within the limit."""
    if isinstance(picture, Path) and not is_file(picture):
        raise FileNotFoundError("there is no such file")
    content = picture.read_bytes()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(io.BytesIO(content)) as image:
                fits = image.width * image.height <= MAX_PIXELS
    except Image.DecompressionBombError:
        fits = False
    except UnidentifiedImageError as error:
        raise ValueError("it is not a picture") from error
    if not fits:
        raise TooLargeError(f"{picture} has more than {MAX_PIXELS:,} pixels, the limit")
    return content


def deepest(pictures: Iterable[Stored]) -> int:
    """The `bit_depth` that holds all deep pictures, so that their brightness can be compared."""
    found = []
    for picture in pictures:
        # One that cannot be read is reported when it is used.
        with suppress(Exception), Image.open(io.BytesIO(picture_bytes(picture))) as image:
            found.append(bit_depth(image))
    return max(filter(None, found), default=16)


def open_picture(picture: Stored, least: int, **how: Any) -> Image.Image:
    """As `upright_rgb` makes it. A large one is shrunk, to at least ``least`` pixels a side."""
    with Image.open(io.BytesIO(picture_bytes(picture))) as image:
        image.draft(None, (least, least))
        whole = upright_rgb(image, **how)
    return whole.reduce(max(min(whole.size) // least, 1))
