"""Pairwise constrained component analysis (Mignon and Jurie 2012) and rPCCA (Xiong et al. 2014).

With y = +1 for a similar pair and −1 for a dissimilar one, minimise over a low-rank ``L``

    Σ log(1 + exp(βy(‖Lv‖² − 1))) / β + α‖L‖².

The rows are scaled to a mean squared length of one first, as the source scales its kernel.
"""

from functools import partial

import numpy as np
from scipy.special import expit

from noisymetric.core.arrays import Array, Bools, Floats, Ints
from noisymetric.core.linalg import generalized_eigh
from noisymetric.core.optimize import Solution, minimize_in_basis
from noisymetric.core.rows import Standardize, scale_rows
from noisymetric.core.scatter import pair_sq_distances, paired_rows
from noisymetric.core.validation import Seed, check_number
from noisymetric.learners.base import PairLearner
from noisymetric.learners.classic.coordinates import strongest_first, toward_identity
from noisymetric.learners.classic.graphs import PairGraph, check_some_differ
from noisymetric.learners.classic.kernels import Kernel, KernelLearner

SHARPNESS = 3.0
"""β."""
DEFAULT_COMPONENTS = 40
_BASIS_SHRINKAGE = 0.5


def pcca_objective(
    L: Floats, Z: Floats, graph: PairGraph, similar: Bools, alpha: float
) -> tuple[float, Floats]:
    """The objective and its gradient."""
    E, y = Z @ L.T, np.where(similar, 1.0, -1.0)
    excess = SHARPNESS * y * (pair_sq_distances(E, graph.pairs) - 1)
    value = np.logaddexp(0, excess).sum() / SHARPNESS + alpha * np.sum(L * L)
    return value, graph.gradient(y * expit(excess), Z, E) + 2 * alpha * L


def solve_pcca(
    Z: Floats, graph: PairGraph, similar: Bools, k: int, alpha: float, max_iter: int, tol: float
) -> Solution:
    """Minimise over ``k`` rows, from the directions that best part the two kinds of pair."""
    same, different = (
        Z.T @ graph.laplacian(marks / marks.sum(), Z) for marks in (similar, ~similar)
    )
    _, W = generalized_eigh(different, toward_identity(same, _BASIS_SHRINKAGE))
    # Start with the mean squared distance on the threshold.
    W /= np.sqrt(max(pair_sq_distances(Z @ W[:k].T, graph.pairs).mean(), 1e-12))
    objective = partial(pcca_objective, Z=Z, graph=graph, similar=similar, alpha=alpha)
    return minimize_in_basis(objective, np.eye(len(W))[:k], W, max_iter, tol)


class PCCA(PairLearner, KernelLearner):
    """Pairwise constrained component analysis: a small embedding learned from marked pairs.

    It aims to put similar pairs closer than a distance of one, and dissimilar pairs further.

    Parameters
    ----------
    n_components : int, optional
        Output columns. By default 40, or fewer if the data has fewer.
    alpha : float
        How strongly the map is shrunk. Zero is PCCA; more is rPCCA (its authors use 0.01). Set it
        above zero with a non-linear kernel.
    kernel : {"linear", "rbf", "chi2", "rbf-chi2"}
        How rows are compared. With any but ``"linear"`` the map is non-linear, and the model and
        its file hold the paired rows, at most 5,000. The χ² kernels are for histograms, and refuse
        negative values.
    gamma : float
        How fast the RBF kernels fall off; more is more local. They are ``exp(−gamma · d / mean
        d)``, for squared Euclidean or χ² distances d.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit, as pixels or principal components do.
    max_iter : int
        The most steps that the solver takes. It warns if it needs more.
    tol : float
        Stop when a step improves the objective by less than this share.
    random_state : int or generator, optional
        Seeds the pairs that `fit` draws from labels.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map, with the linear kernel only.
    landmarks_ : array of shape (n, d)
        With any other kernel: the training rows with which new rows are compared.
    n_iter_ : int
        The steps that the solver took.
    converged_ : bool
        Whether it finished within ``max_iter``.

    References
    ----------
    Mignon and Jurie (2012). PCCA: a new approach for distance learning from sparse pairwise
    constraints. CVPR.

    Xiong, Gou, Camps and Sznaier (2014). Person re-identification using kernel-based metric
    learning methods. ECCV.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import PCCA
    >>> from noisymetric.evaluation import recall_at_k
    >>> from noisymetric.noise import sample_pairs
    >>> X, y = load_wine(return_X_y=True)
    >>> pairs, similar = sample_pairs(y[::2], 200, random_state=0)
    >>> model = PCCA().fit_pairs(X[::2], pairs, similar)
    >>> recall_at_k(model.transform(X[1::2]), y[1::2]) > recall_at_k(X[1::2], y[1::2])
    True
    """

    _max_pairs = 200_000

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 0.0,
        kernel: Kernel = "linear",
        gamma: float = 1.0,
        standardize: Standardize = "auto",
        max_iter: int = 500,
        tol: float = 1e-3,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.standardize = standardize
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_params(self) -> None:
        super()._check_params()
        check_number("alpha", self.alpha, 0)

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        check_some_differ(scale_rows(X, True), pairs, similar)
        used, pairs = paired_rows(pairs)
        graph, k = PairGraph(pairs, len(used)), self.n_components or DEFAULT_COMPONENTS

        def solve(Z: Floats) -> Floats:
            unit = np.sqrt(Z.shape[1])
            solution = solve_pcca(Z / unit, graph, similar, k, self.alpha, self.max_iter, self.tol)
            self._record_convergence(solution.n_iter, solution.converged)
            return strongest_first(solution.x / unit, Z)

        self._fit_map(X, solve, used)
