"""Multi-scale Retinex, which evens out lighting before colours are counted.

Liao et al. (2015) give the two scales, but ship this step only in compiled form, and their text
taken literally (a min-max stretch) matches people far worse than no Retinex at all. This version
imitates what their routine is seen to do: it restores colour and never darkens a pixel.
"""

from functools import cache

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats

SIGMAS = (5, 20)
_FLAT = 1e-5
"""A spread of reflectance below this is float32 rounding in a picture of one colour."""


@cache
def _blur_matrix(size: int, sigma: float) -> Floats:
    """``G`` for which ``G @ x`` is the Gaussian blur of ``x``, cut at 4σ, with edges repeated."""
    G = scipy.ndimage.gaussian_filter1d(np.eye(size), sigma, axis=0, mode="nearest")
    return np.asarray(G, np.float32)


def retinex(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Enhance pictures of shape (n, 3, height, width).

    With x = pixel + 1, the reflectance ``ln x − mean over σ of ln(G_σ ∗ x)`` is stretched so that
    two standard deviations either side of its mean span 0 to 255, then multiplied by each
    channel's ratio to the pixel's mean.
    """
    height, width = planes.shape[2:]
    x = planes + np.float32(1)
    near, far = (_blur_matrix(height, s) @ x @ _blur_matrix(width, s).T for s in SIGMAS)
    R = np.log(x * x / (near * far)) / 2
    R -= R.mean(axis=(1, 2, 3), keepdims=True)
    spread = np.sqrt(np.mean(R * R, axis=(1, 2, 3), keepdims=True))
    T = np.clip(R * (63.75 / np.maximum(spread, _FLAT)) + 127.5, 0, 255)
    T *= x
    T *= (spread > _FLAT) / x.mean(axis=1, keepdims=True)
    return np.asarray(np.maximum(planes, np.rint(np.minimum(T, 255)).astype(np.uint8)))
