"""Local Maximal Occurrence (LOMO) features (Liao, Hu, Zhu and Li 2015).

Each pixel gets a colour code and two texture codes. Codes are counted in 10 × 10 windows, 5 pixels
apart, and each row of windows keeps the largest count of each code, which withstands a change of
viewpoint. That is done at three scales, for 24 + 11 + 5 stripes.
"""

import logging
import os
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats, Ints, is_foreign, to_numpy
from noisymetric.core.blocks import map_blocks
from noisymetric.images import retinex as lighting
from noisymetric.images import siltp as texture
from noisymetric.images.decode import decode

N_COLOURS = 512
N_STRIPES = 40
RADII = (3, 5)
N_FEATURES = N_STRIPES * (N_COLOURS + len(RADII) * texture.N_CODES)

_CELL = 5
_BATCH = 4
"""Pictures whose temporary arrays fit the cache together."""
_GREY = np.array([0.298936, 0.587043, 0.114021])
_LOG_COUNTS = np.log1p(np.arange(4 * _CELL**2 + 1, dtype=np.float32))


def hsv_bins(planes: NDArray[np.uint8]) -> Ints:
    """Hue, saturation and value in eight bins each, for pictures of shape (n, 3, height, width)."""
    # Many pixels lie exactly on the edge of a bin. In double precision and in this order of
    # operations they fall on the same side as in the authors' code.
    red, green, blue = planes.transpose(1, 0, 2, 3) / 255
    value = np.maximum(np.maximum(red, green), blue)
    least = np.minimum(np.minimum(red, green), blue)
    is_red, is_green = value == red, value == green
    swing = np.where(is_red, green - blue, np.where(is_green, blue - red, red - green))
    hue = 1 / 6 * swing / np.maximum(value - least, 1e-9)
    hue += np.where(is_red, hue < 0, np.where(is_green, 1 / 3, 2 / 3))
    saturation = (value > 0) - least / np.maximum(value, 1e-9)
    return np.asarray(np.minimum((8 * np.stack([hue, saturation, value], 1)).astype(np.int16), 7))


def _cell_sums(x: NDArray[Any]) -> NDArray[Any]:
    """Sums over disjoint 2 × 2 cells of the last two axes."""
    rows = x[..., 0::2, :] + x[..., 1::2, :]
    return np.asarray(rows[..., 0::2] + rows[..., 1::2])


@cache
def _cell_offsets(n: int, rows: int, columns: int, n_codes: int) -> Ints:
    starts = n_codes * np.arange(n * rows * columns).reshape(n, rows, columns)
    return starts.repeat(_CELL, axis=1).repeat(_CELL, axis=2)


def stripe_maxima(codes: Ints, n_codes: int) -> NDArray[np.uint8]:
    """For each row of windows the largest count of each code, of shape (n, stripes · n_codes).

    A window is four cells of 5 × 5 pixels, so each pixel is counted only once.
    """
    n, rows, columns = len(codes), codes.shape[1] // _CELL, codes.shape[2] // _CELL
    bins = codes[:, : rows * _CELL, : columns * _CELL] + _cell_offsets(n, rows, columns, n_codes)
    cells = np.zeros((n, rows, columns, n_codes), np.uint8)
    np.add.at(cells.ravel(), bins.ravel(), np.uint8(1))
    tall = cells[:, :-1] + cells[:, 1:]
    return np.asarray((tall[:, :, :-1] + tall[:, :, 1:]).max(axis=2).reshape(n, -1))


def _unit_block(scales: list[Ints], n_codes: int) -> Floats:
    block = _LOG_COUNTS.take(np.hstack([stripe_maxima(codes, n_codes) for codes in scales]))
    return np.asarray(block / np.linalg.norm(block, axis=1, keepdims=True))


def colour_block(planes: NDArray[np.uint8]) -> Floats:
    """The HSV part. As in the authors' code, smaller scales pool the bins and not the picture."""
    scales = [hsv_bins(planes)]
    for _ in range(2):
        scales.append(_cell_sums(scales[-1]) // 4)
    return _unit_block([q[:, 0] + 8 * q[:, 1] + 64 * q[:, 2] for q in scales], N_COLOURS)


def texture_blocks(pixels: NDArray[np.uint8]) -> list[Floats]:
    """The SILTP part for each radius, from pictures of shape (n, height, width, 3)."""
    scales = [np.rint(pixels @ _GREY) / 255]
    for _ in range(2):
        scales.append(_cell_sums(scales[-1]) / 4)
    return [
        _unit_block([texture.siltp(grey, radius) for grey in scales], texture.N_CODES)
        for radius in RADII
    ]


def _describe(pixels: NDArray[np.uint8], retinex: bool) -> Floats:
    planes = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2))
    colour = colour_block(lighting.retinex(planes) if retinex else planes)
    return np.hstack([colour, *texture_blocks(pixels)])


def lomo_blocks(images: Any, retinex: bool = True) -> Iterator[tuple[slice, Floats]]:
    """Positions and descriptors of a sequence of pictures, a few dozen at a time and in order."""

    def work(block: slice) -> tuple[slice, Floats]:
        pixels = np.stack([decode(images[i], i) for i in range(block.start, block.stop)])
        batches = (pixels[start : start + _BATCH] for start in range(0, len(pixels), _BATCH))
        return block, np.vstack([_describe(batch, retinex) for batch in batches])

    logging.getLogger(__name__).info("Describing %d pictures", len(images))
    if len(images):
        yield from map_blocks(work, len(images), N_FEATURES, np.empty(0))


def lomo(images: Any, retinex: bool = True) -> Floats:
    """Describe pictures of people by their colours and textures, with LOMO features.

    LOMO (Local Maximal Occurrence) counts colours and textures in small windows, and keeps the
    largest count in each horizontal stripe. So it changes little when the person turns.

    Parameters
    ----------
    images : uint8 array of shape (n, height, width, 3), or a sequence of pictures
        A picture is a uint8 array (grey, RGB or RGBA), a Pillow image or the path of a file. Each
        is resized to 128 rows and 48 columns.
    retinex : bool
        Whether to even out the lighting before colours are counted.

    Returns
    -------
    float32 array of shape (n, 26960)
        For each picture, 20,480 colour values, then 3,240 texture values for a radius of 3 pixels
        and as many for a radius of 5. Each of the three parts has length one.

    References
    ----------
    Liao, Hu, Zhu and Li (2015).

    Examples
    --------
    >>> import numpy as np
    >>> from noisymetric.images import lomo
    >>> pictures = np.random.default_rng(0).integers(256, size=(2, 128, 48, 3), dtype=np.uint8)
    >>> lomo(pictures).shape
    (2, 26960)
    """
    if isinstance(images, str | os.PathLike):
        raise ValueError(
            f"images must be a sequence of pictures, but got the one path {images}. Put it in a "
            "list, or for a folder pass noisymetric.datasets.load_reid(folder).images."
        )
    if is_foreign(images) or hasattr(images, "iloc"):
        images = to_numpy(images)
    if not isinstance(images, np.ndarray):
        images = list(images)
    elif images.dtype.kind in "OU" and images.shape[1:] == (1,):
        images = images[:, 0]
    elif images.ndim == 3 and images.dtype.kind != "O" and images.shape[2] < 5:
        raise ValueError(f"images has the shape {images.shape} of one picture. Pass [picture].")
    X = np.empty((len(images), N_FEATURES), np.float32)
    for block, rows in lomo_blocks(images, retinex):
        X[block] = rows
    return X
