"""Nearest neighbours in a time that grows with the rows, and not with their square."""

from collections.abc import Callable

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.neighbors import nearest

CELL_ROWS = 250
NEAR_CELLS, FAR_CELLS = 4, 64
"""The cells around a query whose rows are all measured, and those whose rows are ranked by short
codes first. Rows that vary in few directions need the first, and in many the second."""
_LEAST_CODES, _COLUMNS_A_CODE = 32, 4
_MEASURED = 4
"""For each neighbour, among those that the codes rank first."""


def _dealing(gallery: Floats, codes: int) -> Callable[[Floats], Floats]:
    """A map to centred columns, in an order that gives each code some strong ones."""
    d, mean = gallery.shape[1], gallery.mean(axis=0)
    width, places = codes * -(-d // codes), np.empty(d, int)
    places[np.argsort(-gallery.var(axis=0))] = np.arange(width).reshape(codes, -1).T.ravel()[:d]

    def dealt(rows: Floats) -> Floats:
        wide = np.zeros((len(rows), width), np.float32)
        wide[:, places] = rows - mean
        return wide

    return dealt


def _best_of(distances: Floats, found: Ints, k: int) -> tuple[Floats, Ints]:
    """Of each query's rows, which may repeat. faiss gives −1 for none."""
    order = np.argsort(found, axis=1)
    distances, found = np.take_along_axis(distances, order, 1), np.take_along_axis(found, order, 1)
    distances[(found < 0) | (np.diff(found, prepend=-1) == 0)] = np.inf
    best = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, best, 1), np.take_along_axis(found.clip(0), best, 1)


def nearest_roughly(gallery: Floats, k: int, queries: Floats) -> tuple[Floats, Ints]:
    """`nearest`, through faiss's cells. A gallery that those would cover is searched whole."""
    n, d = gallery.shape
    if n <= CELL_ROWS * FAR_CELLS:
        return nearest(gallery, k, queries)
    import faiss

    dealt = _dealing(gallery, codes := max(min(d, _LEAST_CODES), -(-d // _COLUMNS_A_CODE)))
    rows, asked, shape = dealt(gallery), dealt(queries), (dealt(gallery[:1]).size, n // CELL_ROWS)
    near = faiss.IndexIVFFlat(centres := faiss.IndexFlatL2(shape[0]), *shape)
    coded = faiss.IndexIVFPQFastScan(centres, *shape, codes, 4)
    far = faiss.IndexRefineFlat(coded)
    near.cp.niter, near.cp.max_points_per_centroid = 5, 64
    near.nprobe, coded.nprobe, far.k_factor = NEAR_CELLS, FAR_CELLS, _MEASURED
    for index in near, far:
        index.train(rows)
        index.add(rows)
    distances, found = map(np.hstack, zip(near.search(asked, k), far.search(asked, k), strict=True))
    return _best_of(distances, found, k)
