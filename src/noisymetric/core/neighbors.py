"""Euclidean distances and exact nearest neighbours, in blocks."""

import numpy as np

from noisymetric.core.arrays import (
    Array,
    Floats,
    Ints,
    namespace,
    smallest,
    squared_norms,
    take_rows,
    to_numpy,
)
from noisymetric.core.blocks import join, map_blocks

_GALLERY_TILE = 16384


def sq_distances(A: Array, B: Array) -> Array:
    """All squared distances between rows of ``A`` and rows of ``B``. Centre both first."""
    D = (-2 * A) @ B.T
    D += squared_norms(A)[:, None]
    D += squared_norms(B)[None, :]
    if isinstance(D, np.ndarray):
        return np.maximum(D, 0, out=D)
    return namespace(D).clip(D, min=0.0)


def nearest(gallery: Array, k: int, queries: Array = None) -> tuple[Floats, Ints]:
    """Squared distances to, and positions of, the ``k`` nearest gallery rows, nearest first.

    Without ``queries`` each gallery row is a query, and is not its own neighbour. ``k`` is cut to
    the number of candidates.
    """
    own = queries is None
    queries = gallery if own else queries
    n = gallery.shape[0]
    k = min(k, n - own)
    wanted = k + own
    half_norms = squared_norms(gallery) / 2

    def search(block: slice) -> tuple[Floats, Ints]:
        Q = queries[block, :]
        found = []
        for start in range(0, n, _GALLERY_TILE):
            tile = slice(start, min(start + _GALLERY_TILE, n))
            scores = (-Q) @ gallery[tile, :].T
            scores += half_norms[tile]
            values, columns = smallest(scores, min(wanted, tile.stop - start))
            found.append((values, columns + start))
        values, index = (np.hstack(part) for part in zip(*found, strict=True))
        if own:
            values[index == np.arange(block.start, block.stop)[:, None]] = np.inf
        index = np.take_along_axis(index, np.argsort(values, axis=1, kind="stable")[:, :k], axis=1)
        # Measured again from differences, which is exact for rows that nearly coincide.
        exact = np.empty(index.shape, values.dtype)
        for rank in range(k):
            exact[:, rank] = to_numpy(squared_norms(Q - take_rows(gallery, index[:, rank])))
        order = np.lexsort((index, exact), axis=1)
        return np.take_along_axis(exact, order, axis=1), np.take_along_axis(index, order, axis=1)

    width = min(n, _GALLERY_TILE) // 4
    distances, index = join(map_blocks(search, queries.shape[0], width, gallery))
    return distances, index
