"""Kernel local Fisher discriminant analysis (Xiong et al. 2014): LFDA in a kernel's feature space.

The source shrinks the within-class scatter of the kernel matrix's rows. Here that of the feature
space is shrunk, so the linear kernel gives `LFDA` with the same parameters.
"""

from noisymetric.core.arrays import Array
from noisymetric.core.rows import Standardize
from noisymetric.core.validation import check_number, check_size
from noisymetric.learners.classic.kernels import MAX_LANDMARKS, Kernel, KernelLearner
from noisymetric.learners.classic.lfda import lfda
from noisymetric.supervision.labels import Labels


class KernelLFDA(KernelLearner):
    """Kernel local Fisher discriminant analysis: the non-linear form of `LFDA`.

    It describes each row by how alike it is to every training row, and takes at most 5,000 of
    those.

    Parameters
    ----------
    n_components : int, optional
        Output columns, strongest first. By default, all.
    kernel : {"rbf", "linear", "chi2", "rbf-chi2"}
        How rows are compared. With any but ``"linear"`` the map is non-linear, and the model and
        its file hold the training rows. The χ² kernels are for histograms, and refuse negative
        values.
    gamma : float
        How fast the RBF kernels fall off; more is more local. They are ``exp(−gamma · d / mean
        d)``, for squared Euclidean or χ² distances d.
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
        The learned map, with the linear kernel only.
    landmarks_ : array of shape (n, d)
        With any other kernel: the training rows with which new rows are compared.

    References
    ----------
    Xiong, Gou, Camps and Sznaier (2014). Person re-identification using kernel-based metric
    learning methods. ECCV.

    Examples
    --------
    One ring inside another, which no linear map can part:

    >>> from sklearn.datasets import make_circles
    >>> from noisymetric import KernelLFDA
    >>> from noisymetric.evaluation import recall_at_k
    >>> X, y = make_circles(120, noise=0.03, factor=0.4, random_state=0)
    >>> model = KernelLFDA(n_components=1).fit(X[:60], y[:60])
    >>> recall_at_k(model.transform(X[60:]), y[60:])
    1.0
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
        self._fit_map(X, lambda Z: lfda(Z, labels.codes, self.n_neighbors, self.shrinkage))
