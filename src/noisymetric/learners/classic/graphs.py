"""Pairs of rows as the edges of a graph, for solvers that reweight the same pairs many times."""

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Array, Bools, Floats, Ints, to_float64
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.neighbors import nearest
from noisymetric.core.rows import Rows
from noisymetric.core.scatter import pair_sq_distances, paired_rows


class PairGraph:
    """Fixed pairs among ``n_rows`` rows.

    ``Σ w vvᵀ = ZᵀLap(w)Z`` costs O(md + nd²) for m pairs, where summing over the differences
    costs O(md²). The price is that the rows must be in memory.
    """

    def __init__(self, pairs: Ints, n_rows: int) -> None:
        self.pairs = pairs
        ends = pairs.ravel()
        order = np.argsort(ends, kind="stable")
        starts = np.r_[0, np.cumsum(np.bincount(ends, minlength=n_rows))]
        self._edge = order // 2
        self._adjacency = scipy.sparse.csr_array(
            (np.zeros(len(ends)), ends[order ^ 1], starts), (n_rows, n_rows)
        )

    def degrees(self, weights: Floats) -> Floats:
        """The total weight of each row's pairs."""
        totals = np.bincount(self.pairs.ravel(), np.repeat(weights, 2), self._adjacency.shape[0])
        return np.asarray(totals, np.float64)

    def laplacian(self, weights: Floats, E: Floats) -> Floats:
        """``Lap(w)E``: for each row i, ``Σ_j w_ij (e_i − e_j)``."""
        self._adjacency.data = weights[self._edge]
        return np.asarray(self.degrees(weights)[:, None] * E - self._adjacency @ E)

    def gradient(self, weights: Floats, Z: Floats, E: Floats) -> Floats:
        """The gradient in ``L`` of ``Σ w ‖Lv‖²``, given ``E = ZLᵀ``."""
        return 2 * self.laplacian(weights, E).T @ Z


def check_some_differ(rows: Rows | Array, pairs: Ints, similar: Bools) -> None:
    """Raise unless a dissimilar pair joins two rows that differ. The first few usually do."""
    dissimilar = pairs[~similar]
    if not any(pair_sq_distances(rows, some).any() for some in (dissimilar[:100], dissimilar)):
        raise TooLittleDataError(
            "Every dissimilar pair joins two identical rows, so none can be parted."
        )


def pair_problem(rows: Rows, pairs: Ints, similar: Bools) -> tuple[Floats, PairGraph, Bools]:
    """The paired rows in memory, their graph and the marks, less the pairs of identical rows.

    No linear map moves such a pair, and a dissimilar one would make a bound impossible to meet.
    """
    check_some_differ(rows, pairs, similar)
    apart = pair_sq_distances(rows, pairs) > 0
    used, pairs = paired_rows(pairs[apart])
    return to_float64(rows.take(used)), PairGraph(pairs, len(used)), similar[apart]


def class_neighbors(Z: Floats, codes: Ints, k: int, *, same: bool) -> tuple[Ints, Bools]:
    """Each row's ``k`` nearest rows of its own class, or of the others, and which of them exist."""
    k = min(k, len(Z) - 1)
    index: Ints
    if same:
        distances, index = np.full((len(Z), k), np.inf), np.zeros((len(Z), k), np.intp)
        ends = np.cumsum(np.bincount(codes))[:-1]
        for members in np.split(np.argsort(codes, kind="stable"), ends):
            if len(members) > 1:
                found, among = nearest(Z[members], k)
                cells = members, slice(found.shape[1])
                distances[cells], index[cells] = found, members[among]
    else:
        distances, index = nearest(Z, k, gallery_groups=codes)
    exists = np.isfinite(distances)
    some = exists.any(axis=0)
    return index[:, some], exists[:, some]


def neighbor_pairs(index: Ints, exists: Bools) -> Ints:
    """The result of `class_neighbors` as pairs (row, neighbour)."""
    return np.column_stack([np.nonzero(exists)[0], index[exists]])
