"""Large-margin nearest neighbours (Weinberger and Saul 2009).

Each row i has fixed target neighbours j in its class. With squared distances ``d``, minimise

    (1 − μ) Σ_ij d_ij + μ Σ_ijl hinge(1 + d_ij − d_il)

over rows l of other classes. We round the hinge's corner and run L-BFGS on ``L``, where the paper
takes sub-gradient steps. Every evaluation sees all triplets, so no impostor is ever missed.
"""

import logging
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Array, Bools, Floats, Ints, squared_norms, to_float64
from noisymetric.core.blocks import map_blocks
from noisymetric.core.linalg import generalized_eigh, resize
from noisymetric.core.optimize import Solution, minimize_in_basis
from noisymetric.core.rows import Standardize, as_rows, prepare
from noisymetric.core.scatter import covariances_from_labels, pair_scatter, pair_sq_distances
from noisymetric.core.validation import check_number, check_size
from noisymetric.learners.base import LinearLearner
from noisymetric.learners.classic.coordinates import strongest_first, toward_identity
from noisymetric.learners.classic.graphs import PairGraph, class_neighbors, neighbor_pairs
from noisymetric.supervision.labels import Labels

MAX_ROWS = 20_000
ROUNDING = 0.1
"""The hinge is a parabola from 0 to this share of the margin, and straight beyond."""
_SPARSE_SHARE = 0.1
_BASIS_SHRINKAGE = 0.15


def rounded_hinge(excess: Floats) -> tuple[float, Floats]:
    """The sum of the rounded hinge over ``excess``, and its slope at each entry."""
    slopes = np.clip(excess, 0, ROUNDING)
    value = float(np.vdot(slopes, excess)) - float(np.vdot(slopes, slopes)) / 2
    slopes *= 1 / ROUNDING
    return value / ROUNDING, slopes


def push_block(
    E: Floats, block: slice, gaps: Floats, reach: Floats
) -> tuple[float, Floats, Floats, Floats]:
    """The hinge terms of a block of rows i.

    ``gaps[i, l]`` is ``d_il``, or very large within a class, and ``reach[j, i]`` is ``1 + d_ij``.
    Returns the loss, its slope in each ``d_ij``, and for the impostors' summed slopes ``W_il``
    the two halves of ``Lap(W)E``: that of the block's rows and that of all rows.
    """
    inside = gaps < reach.max(axis=0)[:, None]
    if np.count_nonzero(inside) < _SPARSE_SHARE * inside.size:
        # Right labels leave few impostors, and wrong ones leave most rows inside some margin.
        places = np.flatnonzero(inside)
        row, column = np.divmod(places, len(E))
        value, slopes = rounded_hinge(reach[:, row] - gaps.ravel()[places])
        starts = np.searchsorted(row, np.arange(len(gaps) + 1))
        W = scipy.sparse.csr_array((slopes.sum(axis=0), column, starts), gaps.shape)
        by_target = np.array([np.bincount(row, slope, len(gaps)) for slope in slopes], E.dtype)
        by_impostor = np.bincount(column, W.data, len(E)).astype(E.dtype)
    else:
        value, slopes = rounded_hinge(reach[:, :, None] - gaps)
        W, by_target = slopes.sum(axis=0), slopes.sum(axis=2)
        by_impostor = W.sum(axis=0)
    own = by_target.sum(axis=0)[:, None] * E[block] - W @ E
    return value, by_target, own, by_impostor[:, None] * E - W.T @ E[block]


@dataclass(frozen=True)
class Triplets:
    """Rows sorted by class, and their target neighbours as `class_neighbors` found them."""

    Z: Floats
    codes: Ints
    targets: PairGraph
    exists: Bools

    def objective(self, L: Floats, push: float, dtype: type = np.float64) -> tuple[float, Floats]:
        """The objective and its gradient. The n² distances are taken in ``dtype``."""
        full = self.Z @ L.T
        near = pair_sq_distances(full, self.targets.pairs)
        E: Floats = full.astype(dtype)
        reach: Floats = np.full(self.exists.shape, -1, dtype)
        reach[self.exists] = 1 + near
        norms, ones = squared_norms(E), np.ones(len(E), E.dtype)
        left, right = np.column_stack([-2 * E, norms, ones]), np.column_stack([E, ones, norms])
        beyond = reach.max() + 1

        def run(block: slice) -> tuple[slice, tuple[float, Floats, Floats, Floats]]:
            gaps, codes = left[block] @ right.T, self.codes[block]
            band = slice(*np.searchsorted(self.codes, [codes[0], codes[-1] + 1]))
            np.copyto(gaps[:, band], beyond, where=codes[:, None] == self.codes[band])
            return block, push_block(E, block, gaps, np.ascontiguousarray(reach[block].T))

        hinges, slopes, pushes = 0.0, np.empty(reach.shape), np.zeros(E.shape)
        for block, (value, by_target, own, others) in map_blocks(run, len(E), len(E), E):
            hinges += value
            slopes[block] = by_target.T
            pushes += others
            pushes[block] += own
        pulls = self.targets.laplacian(1 - push + push * slopes[self.exists], full)
        return (1 - push) * near.sum() + push * hinges, 2 * (pulls - push * pushes).T @ self.Z


def find_triplets(Z: Floats, codes: Ints, n_neighbors: int) -> Triplets:
    """Choose the target neighbours by Euclidean distance."""
    order = np.argsort(codes, kind="stable")
    Z, codes = Z[order], codes[order]
    index, exists = class_neighbors(Z, codes, n_neighbors, same=True)
    return Triplets(Z, codes, PairGraph(neighbor_pairs(index, exists), len(Z)), exists)


def solve_lmnn(
    triplets: Triplets, k: int | None, push: float, max_iter: int, tol: float
) -> Solution:
    """Minimise over ``k`` rows, in a basis that whitens the target neighbours' differences.

    The basis is ordered by how well it parts the classes, and its first ``k`` rows are the start.
    """
    Z, pairs = triplets.Z, triplets.targets.pairs
    near = pair_scatter(Z, pairs) / len(pairs)
    apart = covariances_from_labels(as_rows(Z), triplets.codes).dissimilar
    _, W = generalized_eigh(apart, toward_identity(near + 1e-3 * apart, _BASIS_SHRINKAGE))
    start = np.eye(len(W))[:k]
    W /= np.sqrt(len(start))

    def objective(L: Floats) -> tuple[float, Floats]:
        value, gradient = triplets.objective(L, push, np.float32)
        logging.getLogger(__name__).info("LMNN: objective %.6g", value)
        return value, gradient

    return minimize_in_basis(objective, start, W, max_iter, tol)


class LMNN(LinearLearner):
    """Large-margin nearest neighbours: a distance that clears other classes away from each row.

    It pulls each row toward a few neighbours of its own class, and pushes rows of other classes
    beyond them. It takes at most 20,000 rows.

    Parameters
    ----------
    n_components : int, optional
        Output columns. By default, all.
    n_neighbors : int
        The neighbours of its own class that each row is pulled toward; in a smaller class, all.
    push : float from 0.001 to 1
        The weight of pushing other classes out, against that of pulling the neighbours in.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit, as pixels or principal components do.
    max_iter : int
        The most steps that the solver takes. It warns if it needs more.
    tol : float
        Stop when a step improves the objective by less than this share.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map: ``transform(X)`` is ``(X − mean_) @ components_.T``.
    mean_ : array of shape (d,)
        The column means of the training rows.
    n_iter_ : int
        The steps that the solver took.
    converged_ : bool
        Whether it finished within ``max_iter``.

    References
    ----------
    Weinberger and Saul (2009). Distance metric learning for large margin nearest neighbor
    classification. Journal of Machine Learning Research 10.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import LMNN
    >>> from noisymetric.evaluation import recall_at_k
    >>> X, y = load_wine(return_X_y=True)
    >>> model = LMNN(n_components=2).fit(X[::2], y[::2])
    >>> embedding = model.transform(X[1::2])
    >>> embedding.shape
    (89, 2)
    >>> recall_at_k(embedding, y[1::2]) > recall_at_k(X[1::2], y[1::2])
    True
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_neighbors: int = 3,
        push: float = 0.5,
        standardize: Standardize = "auto",
        max_iter: int = 500,
        tol: float = 1e-4,
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.push = push
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol

    def _check_params(self) -> None:
        super()._check_params()
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)
        check_number("push", self.push, 0.001, 1)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        check_size("LMNN", len(X), MAX_ROWS, "rows", "NCA or LatentKISSME")
        rows = prepare(X, self.standardize, support=len(X))
        triplets = find_triplets(to_float64(rows.dense()), labels.codes, self.n_neighbors)
        solution = solve_lmnn(triplets, self.n_components, self.push, self.max_iter, self.tol)
        self._set_metric(rows, resize(strongest_first(solution.x, triplets.Z), self.n_components))
        self._record_convergence(solution.n_iter, solution.converged)
