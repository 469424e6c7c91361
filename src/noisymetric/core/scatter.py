"""The weighted-pair kernel, and its closed form for all pairs of labelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Array, Floats, Ints, like, squared_norms, to_float64, to_numpy
from noisymetric.core.blocks import add_up, map_blocks
from noisymetric.core.rows import Rows, as_rows

_DENSE_GAIN = 16
"""A dense product is about so many times as fast for each entry."""


def distinct_pairs(pairs: Ints, n: int) -> tuple[Ints, Ints]:
    """Sorted, with the lower position first; and the place of each of ``pairs`` among them."""
    keys, place = np.unique(np.sort(pairs, axis=1).astype(np.int64) @ [n, 1], return_inverse=True)
    return np.column_stack(np.divmod(keys, n)), place


def paired_rows(pairs: Ints) -> tuple[Ints, Ints]:
    """The rows that occur in a pair, and the pairs as positions among those rows."""
    used, positions = np.unique(pairs, return_inverse=True)
    return used, positions.reshape(pairs.shape)


def pair_scatter(Z: Rows | Array, pairs: Ints, weights: Floats | None = None) -> Floats:
    """``Σ w vvᵀ`` over the differences ``v = z_i − z_j``. Weights may have either sign.

    Differences are formed a block at a time in the precision of ``Z``; blocks add up in float64.
    """
    rows = as_rows(Z)
    signed = weights is not None and bool(np.any(weights < 0))

    def scatter(block: slice) -> tuple[Floats]:
        V = rows.differences(pairs[block])
        if weights is not None and signed:
            return (to_float64(V.T @ (V * like(weights[block, None], V))),)
        if weights is not None:
            # VᵀV takes half the work of a general product. Tiny weights would make denormals.
            V *= like(np.sqrt(np.maximum(weights[block, None], 1e-20)), V)
        return (to_float64(V.T @ V),)

    total: Floats = add_up(map_blocks(scatter, len(pairs), _width(rows), rows.data))[0]
    return total


def pair_sq_distances(Z: Rows | Array, pairs: Ints, L: Floats | None = None) -> Floats:
    """``‖Lv‖²`` for each pair, or ``‖v‖²`` without ``L``."""
    rows = as_rows(Z)
    right = None if L is None else like(L.T, rows.data)

    def distances(block: slice) -> Floats:
        V = rows.differences(pairs[block])
        return to_numpy(squared_norms(V if right is None else V @ right))

    return np.concatenate(list(map_blocks(distances, len(pairs), _width(rows), rows.data)))


def _width(rows: Rows) -> int:
    # Past 512 columns a block keeps its height: each one costs a d × d addition.
    return min(rows.shape[1], 512)


def total_scatter(rows: Rows, weights: Floats | None = None) -> Floats:
    """``Σ w zzᵀ`` over rows, with weights that are not negative."""

    def scatter(Z: Array, *w: Floats) -> tuple[Floats]:
        if w:
            Z = Z * like(np.sqrt(w[0])[:, None], Z)
        return (to_float64(Z.T @ Z),)

    total: Floats = rows.sum(scatter, *(() if weights is None else (weights,)))[0]
    return total


def as_matrix(classes: Ints, weights: Floats, n_classes: int) -> Any:
    """Row i has ``weights[i]`` in the columns ``classes[i]``. It is dense where products
    with it are then quicker."""
    n, k = classes.shape
    if n_classes > _DENSE_GAIN * k:
        parts = weights.ravel(), classes.ravel(), np.arange(0, n * k + 1, k)
        return scipy.sparse.csr_array(parts, (n, n_classes))
    cells = classes + n_classes * np.arange(n)[:, None]
    Q = np.bincount(cells.ravel(), weights.ravel(), n * n_classes)
    return Q.reshape(n, n_classes).astype(weights.dtype, copy=False)


def class_sums(rows: Rows, classes: Ints, weights: Floats, n_classes: int) -> Floats:
    """``QᵀZ``, where row i of the sparse ``Q`` has ``weights[i]`` in the columns ``classes[i]``."""

    def sums(Z: Array, columns: Ints, w: Floats) -> tuple[Floats]:
        Q = as_matrix(columns, w, n_classes)
        if isinstance(Q, np.ndarray):
            return (to_float64(like(Q.T, Z) @ Z),)
        # On the host, since a device would need Q as a dense matrix of classes by rows.
        return (to_float64(Q.T.astype((host := to_numpy(Z)).dtype) @ host),)

    total: Floats = rows.sum(sums, classes, weights)[0]
    return total


@dataclass(frozen=True)
class PairCovariances:
    """The mean of ``vvᵀ`` over similar and over dissimilar pairs, and the evidence behind each."""

    similar: Floats
    dissimilar: Floats
    n_similar: float
    n_dissimilar: float


def covariances_from_labels(rows: Rows, codes: Ints) -> PairCovariances:
    """Over all n(n − 1)/2 pairs, in O(nd²) and without forming one.

    Over any set of m rows, ``Σ_{i<j} vvᵀ = m Σ zzᵀ − (Σz)(Σz)ᵀ``.
    """
    n, counts = len(codes), np.bincount(codes).astype(np.float64)
    sums = class_sums(rows, codes[:, None], np.ones((n, 1)), len(counts))
    same = total_scatter(rows, counts[codes]) - sums.T @ sums
    everything = n * total_scatter(rows) - np.outer(sums.sum(axis=0), sums.sum(axis=0))
    n_same = counts @ (counts - 1) / 2
    return PairCovariances(
        same / n_same, (everything - same) / (n * (n - 1) / 2 - n_same), n - len(counts), n - 1
    )
