"""One picture, however it is stored, as 128 × 48 pixels of 8-bit RGB."""

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

HEIGHT, WIDTH = 128, 48


def upright_rgb(image: Image.Image) -> Image.Image:
    """Turned by its EXIF tag, in 8 bits, and laid on white if it is transparent."""
    image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        raise ValueError("its pixels are floating-point numbers of unknown range")
    if image.mode.startswith("I"):
        # Pillow would clip it to white. Cameras store 10, 12 or 14 bits as 16, and do not say so.
        values = np.clip(np.asarray(image), 0, 65535)
        bits = next(bits for bits in (8, 10, 12, 14, 16) if values.max() < 2**bits)
        image = Image.fromarray((values >> (bits - 8)).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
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
        pixels.shape[2:] not in ((), (1,), (3,), (4,))
        or min(pixels.shape[:2]) < 5
        or pixels.ndim < 2
    ):
        raise ValueError(
            f"its shape is {pixels.shape}, not (height, width) or (height, width, 3 or 4). "
            "To describe one picture, pass [picture]"
        )
    return _standard(Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels))


def decode(picture: Any, position: int) -> NDArray[np.uint8]:
    """The pixels of an array, a Pillow image, a path, or anything that has ``read_bytes``.

    The picture is turned upright by its EXIF tag, laid on white if it is transparent, and resized.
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
