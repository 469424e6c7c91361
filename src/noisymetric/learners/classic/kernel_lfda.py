"""Kernel local Fisher discriminant analysis (Xiong et al. 2014): LFDA in a kernel's feature space.

The source shrinks the within-class scatter of the kernel matrix's rows. Here that of the feature
space is shrunk, so the linear kernel gives `LFDA` with the same parameters.
"""

from noisymetric.core.arrays import Array, Floats
from noisymetric.core.linalg import resize
from noisymetric.core.rows import Standardize
from noisymetric.core.validation import check_number, check_size
from noisymetric.learners.classic.kernels import MAX_LANDMARKS, Kernel, KernelLearner
from noisymetric.learners.classic.lfda import lfda
from noisymetric.supervision.labels import Labels


class KernelLFDA(KernelLearner):
    """A non-linear discriminant embedding in closed form. The model holds the training rows.

    Parameters
    ----------
    n_components : int, optional
        Output columns, strongest first. By default, all.
    kernel : {"rbf", "linear", "chi2", "rbf-chi2"}
        The χ² kernels are for histograms, and refuse negative values.
    gamma : float
        The RBF kernels are ``exp(−gamma · d / mean d)``, for squared Euclidean or χ² distances d.
    n_neighbors : int
        Which same-class neighbour sets a row's local scale; in a smaller class, the furthest.
    shrinkage : float from 0 to 1
        How far the within-class scatter moves toward a multiple of the identity.
    standardize : "auto" or bool
        Whether to give each column unit variance first. ``"auto"`` does, unless the columns
        evidently share a unit.
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: Kernel = "rbf",
        gamma: float = 1.0,
        n_neighbors: int = 7,
        shrinkage: float = 0.05,
        standardize: Standardize = "auto",
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage
        self.standardize = standardize

    def _check_params(self) -> None:
        super()._check_params()
        check_number("n_neighbors", self.n_neighbors, 1, integer=True)
        check_number("shrinkage", self.shrinkage, 0, 1)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        check_size("KernelLFDA", len(X), MAX_LANDMARKS, "rows", "LFDA, XQDA or a sample")

        def solve(Z: Floats) -> Floats:
            return resize(
                lfda(Z, labels.codes, self.n_neighbors, self.shrinkage), self.n_components
            )

        self._fit_map(X, solve)
