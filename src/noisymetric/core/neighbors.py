"""Euclidean distances and exact nearest neighbours, in blocks."""

from collections.abc import Callable

import numpy as np

from noisymetric.core.arrays import (
    Array,
    Floats,
    Ints,
    like,
    namespace,
    smallest,
    squared_norms,
    take_rows,
    to_numpy,
)
from noisymetric.core.blocks import join, map_blocks

_GALLERY_TILE = 16384
_BLOCK_DISTANCES = 1 << 24


def sq_distances(A: Array, B: Array) -> Array:
    """All squared distances between rows of ``A`` and rows of ``B``. Centre both first."""
    D = -2 * (A @ A.T) if A is B else (-2 * A) @ B.T  # a symmetric product costs half
    D += squared_norms(A)[:, None]
    D += squared_norms(B)[None, :]
    if isinstance(D, np.ndarray):
        return np.maximum(D, 0, out=D)
    return namespace(D).clip(D, min=0.0)


def _both(query_groups: Ints | None, gallery_groups: Ints | None) -> tuple[Ints, Ints] | None:
    if query_groups is not None and gallery_groups is not None:
        return query_groups, gallery_groups
    assert query_groups is gallery_groups, "Give the groups of both sides, or of neither."
    return None


def _leave_out(scores: Array, query_groups: Ints, gallery_groups: Ints) -> Array:
    """``scores``, with infinity wherever the query and the gallery row share a group."""
    shared = like(query_groups, scores)[:, None] == like(gallery_groups, scores)[None, :]
    return namespace(scores).where(shared, like(np.inf, scores), scores)


def nearest(
    gallery: Array,
    k: int,
    queries: Array = None,
    *,
    query_groups: Ints | None = None,
    gallery_groups: Ints | None = None,
) -> tuple[Floats, Ints]:
    """Squared distances to, and positions of, the ``k`` nearest gallery rows, nearest first.

    Groups are codes from 0, and a query's neighbours are never of its own group. Where too few
    rows remain, the distance is infinite and the position means nothing. Without ``queries`` each
    gallery row is a query, by default in a group of its own. ``k`` is cut to the number of rows
    that could be neighbours without groups.
    """
    n = gallery.shape[0]
    k = min(k, n - (queries is None))
    if queries is None:
        gallery_groups = np.arange(n) if gallery_groups is None else gallery_groups
        queries, query_groups = gallery, gallery_groups
    groups = _both(query_groups, gallery_groups)
    # A few spare neighbours, dropped afterwards, cost less than comparing every pair of groups.
    largest = 0 if groups is None else int(np.bincount(groups[1]).max())
    spare = largest if largest <= k else 0
    half_norms = squared_norms(gallery) / 2

    def search(block: slice) -> tuple[Floats, Ints]:
        Q = queries[block, :]
        found = []
        for start in range(0, n, _GALLERY_TILE):
            tile = slice(start, min(start + _GALLERY_TILE, n))
            scores = (-Q) @ gallery[tile, :].T
            scores += half_norms[tile]
            if groups is not None and not spare:
                scores = _leave_out(scores, groups[0][block], groups[1][tile])
            values, columns = smallest(scores, min(k + spare, tile.stop - start))
            found.append((values, columns + start))
        values, index = (np.hstack(part) for part in zip(*found, strict=True))
        if groups is not None:
            values[groups[1][index] == groups[0][block, None]] = np.inf
        best = np.argsort(values, axis=1, kind="stable")[:, :k]
        values, index = (np.take_along_axis(part, best, axis=1) for part in (values, index))
        # Measured again from differences, which is exact for rows that nearly coincide.
        exact = np.empty_like(values)
        for rank in range(k):
            exact[:, rank] = to_numpy(squared_norms(Q - take_rows(gallery, index[:, rank])))
        exact[values == np.inf] = np.inf
        order = np.lexsort((index, exact), axis=1)
        return np.take_along_axis(exact, order, axis=1), np.take_along_axis(index, order, axis=1)

    width = min(n, _GALLERY_TILE) // 4
    distances, index = join(map_blocks(search, queries.shape[0], width, gallery))
    return distances, index


def nearest_by(
    distances: Callable[[slice], Array],
    shape: tuple[int, int],
    k: int,
    *,
    query_groups: Ints | None = None,
    gallery_groups: Ints | None = None,
) -> tuple[Floats, Ints]:
    """`nearest`, where there is only a matrix of distances or scores, of queries by gallery rows.

    ``distances(block)`` gives its rows for a slice of the queries. It is called from one thread.
    """
    (n_queries, n), groups = shape, _both(query_groups, gallery_groups)

    def search(block: slice) -> tuple[Floats, Ints]:
        D = distances(block)
        D = D if groups is None else _leave_out(D, groups[0][block], groups[1])
        return smallest(D, min(k, n))

    step = max(1, _BLOCK_DISTANCES // n)
    blocks = (slice(start, min(start + step, n_queries)) for start in range(0, n_queries, step))
    values, index = join(map(search, blocks))
    return values, index
