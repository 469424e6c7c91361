"""Local Fisher discriminant analysis (Sugiyama 2007).

Fisher's criterion, with each same-class pair weighted by its affinity
``A_ij = exp(−‖v‖² / σ_iσ_j)``, so that a class may keep several modes. ``σ_i`` is the distance from
row i to its k-th neighbour in its class.
"""

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints, to_float64
from noisymetric.core.blocks import join, map_blocks
from noisymetric.core.linalg import generalized_eigh, resize
from noisymetric.core.neighbors import nearest, sq_distances
from noisymetric.core.rows import Standardize
from noisymetric.core.validation import check_number, check_size
from noisymetric.learners.base import LinearLearner
from noisymetric.learners.classic.coordinates import span_rows, toward_identity
from noisymetric.supervision.labels import Labels

MAX_CLASS_SIZE = 30_000


def affinity_laplacian(C: Floats, n_neighbors: int) -> Floats:
    """``Lap(A)C`` for the centred rows ``C`` of one class. ``A_ij`` is 0 where ``σ_iσ_j`` is."""
    n = len(C)
    # Each row is the first of its own neighbours.
    sigma = np.sqrt(nearest(C, n_neighbors + 1, C)[0][:, -1])
    spread = sigma > 0
    inverse = np.divide(1, sigma, out=np.zeros(n), where=spread)

    def product(block: slice) -> tuple[Floats]:
        A = np.exp(-sq_distances(C[block], C) * inverse[block, None] * inverse)
        A *= spread[block, None] & spread
        return (A.sum(axis=1)[:, None] * C[block] - A @ C,)

    result: Floats = join(map_blocks(product, n, n, C))[0]
    return result


def local_scatters(Z: Floats, codes: Ints, n_neighbors: int) -> tuple[Floats, Floats]:
    """The local within-class and between-class scatter, at the cost of the same-class pairs alone.

    In a class of ``n_k`` rows a pair weighs ``A/n_k`` within and ``A(1/n − 1/n_k)`` between. A pair
    from two classes weighs 1/n between, and those are all pairs less the same-class ones.
    """
    n, counts = len(Z), np.bincount(codes)
    centred, pulls = np.empty_like(Z), np.empty_like(Z)
    for members in np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1]):
        centred[members] = C = Z[members] - Z[members].mean(axis=0)
        pulls[members] = affinity_laplacian(C, n_neighbors)
    sizes = counts[codes, None]
    within = centred.T @ (pulls / sizes)
    overall = Z - Z.mean(axis=0)
    return within, overall.T @ overall + centred.T @ (pulls - sizes * centred) / n - within


def fisher_map(within: Floats, between: Floats, shrinkage: float) -> Floats:
    """The solutions of ``S_b φ = λS_w φ`` with ``φᵀS_w φ = 1`` as rows, strongest first.

    Each is scaled by ``√(λ / (λ + mean λ))``. For weak directions that is Sugiyama's ``√λ``; it
    levels off for the strongest, whose λ is overestimated when classes are small.
    """
    values, directions = generalized_eigh(between, toward_identity(within, shrinkage))
    values = np.maximum(values, 1e-12)
    return np.asarray(np.sqrt(values / (values + values.mean()))[:, None] * directions)


def lfda(Z: Floats, codes: Ints, n_neighbors: int, shrinkage: float) -> Floats:
    """The map that LFDA learns from the rows ``Z``."""
    within, between = local_scatters(Z, codes, n_neighbors)
    return fisher_map(within / len(Z), between / len(Z), shrinkage)


class LFDA(LinearLearner):
    """Local Fisher discriminant analysis, for classes that may have several clusters.

    It finds, in one step, the directions that part the classes while near rows of one class stay
    together. It takes at most 30,000 rows in a class.

    Parameters
    ----------
    n_components : int, optional
        Output columns, strongest first. By default, all.
    n_neighbors : int
        Which neighbour in its own class sets a row's local scale; in a smaller class, the furthest.
    shrinkage : float from 0 to 1
        How far the spread within classes is moved toward being equal in all directions. More is
        steadier when rows are few.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit, as pixels or principal components do.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map: ``transform(X)`` is ``(X − mean_) @ components_.T``.
    mean_ : array of shape (d,)
        The column means of the training rows.

    References
    ----------
    Sugiyama (2007), who introduced the method.

    Pedagadi, Orwell, Velastin and Boghossian (2013). Local Fisher discriminant analysis for
    pedestrian re-identification. CVPR.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import LFDA
    >>> from noisymetric.evaluation import recall_at_k
    >>> X, y = load_wine(return_X_y=True)
    >>> model = LFDA(n_components=2).fit(X[::2], y[::2])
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
        n_neighbors: int = 7,
        shrinkage: float = 0.15,
        standardize: Standardize = "auto",
    ) -> None:
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage
        self.standardize = standardize

    def _check_params(self) -> None:
        super()._check_params()
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)
        check_number("shrinkage", self.shrinkage, 0, 1)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        largest = int(np.bincount(labels.codes).max())
        check_size("LFDA", largest, MAX_CLASS_SIZE, "rows in a class", "XQDA or LatentKISSME")
        rows = span_rows(X, self.standardize)
        L = lfda(to_float64(rows.dense()), labels.codes, self.n_neighbors, self.shrinkage)
        self._set_metric(rows, resize(L, self.n_components))
