"""Marginal Fisher analysis (Yan et al. 2007; kernel form of Xiong et al. 2014).

Fisher's criterion on two graphs: one joins each row to its nearest rows of the same class, the
other to its nearest rows of other classes.
"""

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints
from noisymetric.core.rows import Standardize
from noisymetric.core.scatter import distinct_pairs
from noisymetric.core.validation import check_number, check_size
from noisymetric.learners.classic.graphs import PairGraph, class_neighbors, neighbor_pairs
from noisymetric.learners.classic.kernels import Kernel, KernelLearner
from noisymetric.learners.classic.lfda import fisher_map
from noisymetric.supervision.labels import Labels

MAX_ROWS = 50_000


def neighbor_covariance(Z: Floats, codes: Ints, k: int, *, same: bool) -> Floats:
    """The mean of ``vvᵀ`` over pairs in which either row is among the other's ``k`` neighbours."""
    pairs, _ = distinct_pairs(neighbor_pairs(*class_neighbors(Z, codes, k, same=same)), len(Z))
    return Z.T @ PairGraph(pairs, len(Z)).laplacian(np.full(len(pairs), 1 / len(pairs)), Z)


class MFA(KernelLearner):
    """Marginal Fisher analysis: an embedding that widens the gaps between classes.

    It finds, in one step, the directions in which each row is close to its nearest rows of the same
    class and far from its nearest rows of other classes. It takes at most 50,000 rows, or 5,000
    with a non-linear kernel.

    Parameters
    ----------
    n_components : int, optional
        Output columns, strongest first. By default, all.
    kernel : {"linear", "rbf", "chi2", "rbf-chi2"}
        How rows are compared. With any but ``"linear"`` the map is non-linear, and the model and
        its file hold the training rows. The χ² kernels are for histograms, and refuse negative
        values.
    gamma : float
        How fast the RBF kernels fall off; more is more local. They are ``exp(−gamma · d / mean
        d)``, for squared Euclidean or χ² distances d.
    n_neighbors : int
        Neighbours of each row from its own class; in a smaller class, all.
    n_rivals : int
        Neighbours of each row from other classes.
    shrinkage : float from 0 to 1
        How far the spread within classes is moved toward being equal in all directions. More is
        steadier when rows are few.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit, as pixels or principal components do.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map, with the linear kernel only.
    landmarks_ : array of shape (n, d)
        With any other kernel: the training rows with which new rows are compared.

    References
    ----------
    Yan, Xu, Zhang, Zhang, Yang and Lin (2007). Graph embedding and extensions: a general framework
    for dimensionality reduction. IEEE Transactions on Pattern Analysis and Machine Intelligence 29.

    Xiong, Gou, Camps and Sznaier (2014). Person re-identification using kernel-based metric
    learning methods. ECCV.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import MFA
    >>> from noisymetric.evaluation import recall_at_k
    >>> X, y = load_wine(return_X_y=True)
    >>> model = MFA(n_components=2).fit(X[::2], y[::2])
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
        kernel: Kernel = "linear",
        gamma: float = 1.0,
        n_neighbors: int = 5,
        n_rivals: int = 12,
        shrinkage: float = 0.15,
        standardize: Standardize = "auto",
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.n_rivals = n_rivals
        self.shrinkage = shrinkage
        self.standardize = standardize

    def _check_params(self) -> None:
        super()._check_params()
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)
        check_number("n_rivals", self.n_rivals, 1, integer=True)
        check_number("shrinkage", self.shrinkage, 0, 1)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        check_size("MFA", len(X), MAX_ROWS, "rows", "XQDA or LatentKISSME")

        def solve(Z: Floats) -> Floats:
            within = neighbor_covariance(Z, labels.codes, self.n_neighbors, same=True)
            between = neighbor_covariance(Z, labels.codes, self.n_rivals, same=False)
            return fisher_map(within, between, self.shrinkage)

        self._fit_map(X, solve)
