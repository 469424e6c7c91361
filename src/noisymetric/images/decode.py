"""One picture, however it is stored, as 128 × 48 pixels of 8-bit RGB."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

HEIGHT, WIDTH = 128, 48
BACKGROUNDS = (255, 128, 0)
_FAINT, _MOSTLY_SEEN = 32, 0.25
"""A pixel this near to the background is lost in it. White will do unless it loses this share."""


def bit_depth(image: Image.Image) -> int | None:
    """The fewest usual bits that hold its brightest pixel, if it is deep grey. Cameras store 10, 12
    or 14 bits as 16, and do not say so."""
    if not image.mode.startswith("I"):
        return None
    brightest = np.asarray(image).max()
    return next((bits for bits in (8, 10, 12, 14) if brightest < 2**bits), 16)


def _background(image: Image.Image) -> int:
    """The first grey that leaves most of an RGBA picture visible, or else the best."""
    pixels = np.asarray(image.reduce(max(min(image.size) // 256, 1)), np.int16).reshape(-1, 4)
    lost = [
        pixels[np.abs(pixels[:, :3] - grey).max(axis=1) < _FAINT, 3].sum() for grey in BACKGROUNDS
    ]
    return BACKGROUNDS[int(np.argmin(np.maximum(lost, _MOSTLY_SEEN * pixels[:, 3].sum())))]


def upright_rgb(image: Image.Image, bits: int | None = None, on_white: bool = False) -> Image.Image:
    """Turned by its EXIF tag, in 8 bits, and on a background against which it shows if it is
    transparent. Deep grey is scaled from so many ``bits``, by default from its `bit_depth`."""
    image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers of unknown range")
    if own := bit_depth(image):  # Pillow would clip it to white
        values = np.clip(np.asarray(image), 0, 2 ** (bits or own) - 1) >> ((bits or own) - 8)
        image = Image.fromarray(values.astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        grey = 255 if on_white else _background(image)
        image = Image.alpha_composite(Image.new("RGBA", image.size, (grey,) * 3), image)
    return image.convert("RGB")


def _standard(image: Image.Image) -> NDArray[np.uint8]:
    return np.asarray(upright_rgb(image).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))


def _from_array(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.dtype != np.uint8:
        raise ValueError(
            f"its type is {pixels.dtype}; scale the pixels to 0-255 and convert them to uint8"
        )
    if pixels.shape == (HEIGHT, WIDTH, 3):
        return pixels
    if (
        pixels.ndim < 2
        or pixels.shape[2:] not in ((), (1,), (3,), (4,))
        or min(pixels.shape[:2]) < 5
    ):
        raise ValueError(
            f"its shape is {pixels.shape}, not (height, width) or (height, width, 3 or 4). "
            "To describe one picture, pass [picture]"
        )
    return _standard(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def decode(picture: Any, position: int) -> NDArray[np.uint8]:
    """The pixels of an array, a Pillow image, a path, or anything that has ``read_bytes``.

    It is made `upright_rgb`, and resized.
    """
    picture = Path(picture) if isinstance(picture, str | os.PathLike) else picture
    stored = hasattr(picture, "read_bytes")
    try:
        if stored:
            with Image.open(io.BytesIO(picture.read_bytes())) as image:
                return _standard(image)
        if isinstance(picture, Image.Image):
            return _standard(picture)
        return _from_array(np.asarray(picture))
    except MemoryError:
        raise
    except Exception as error:  # each decoder and archive format fails in its own way
        reason = "it is not an image" if isinstance(error, UnidentifiedImageError) else error
        name = picture if stored else f"picture {position}"
        raise ValueError(f"Cannot read {name}: {reason}.") from error
