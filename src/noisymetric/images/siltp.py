"""Scale-invariant local ternary patterns (Liao et al. 2010): a texture code for each pixel."""

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats

N_CODES = 81
TAU = 0.3


def siltp(grey: Floats, radius: int) -> NDArray[np.uint8]:
    """Codes from 0 to 80 for grey pictures of shape (n, height, width).

    A neighbour at ``radius`` gives the digit 1 if it is below (1 − τ) times the pixel, 2 if above
    (1 + τ) times, and otherwise 0. The code is right + 3·up + 9·left + 27·down. Edges are repeated.
    """
    _, height, width = grey.shape
    padded = np.pad(grey, ((0, 0), (radius, radius), (radius, radius)), mode="edge")
    low, high = (1 - TAU) * grey, (1 + TAU) * grey
    codes = np.zeros(grey.shape, np.uint8)
    for top, left in ((2 * radius, radius), (radius, 0), (0, radius), (radius, 2 * radius)):
        neighbour = padded[:, top : top + height, left : left + width]
        codes *= 3
        codes += (neighbour < low).view(np.uint8)
        codes += 2 * (neighbour > high).view(np.uint8)
    return codes
