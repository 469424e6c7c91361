"""Cross-view quadratic discriminant analysis (Liao et al. 2015).

KISSME with its subspace learned too. ``Σ_I`` and ``Σ_E`` are the covariances of the same-class and
different-class differences between views. The subspace is spanned by the solutions of
``Σ_E w = λΣ_I w`` with λ > 1, and on it ``Σ_I⁻¹ − Σ_E⁻¹`` is ``diag(1 − 1/λ)``. The authors' code
takes an SVD of ``Σ_I⁻¹Σ_E``; the symmetric problem always gives a true distance.
"""

from typing import Any, Self

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.linalg import kiss_factor, resize
from noisymetric.core.rows import Rows, Standardize
from noisymetric.core.scatter import class_sums, total_scatter
from noisymetric.core.validation import check_number
from noisymetric.learners.base import LinearLearner
from noisymetric.learners.classic.coordinates import span_rows
from noisymetric.supervision.labels import Labels, check_labels, encode_labels
from noisymetric.supervision.unlabelled import warn_if_unlabelled


def cross_view_scatter(rows: Rows, groups: Ints, views: Ints | None) -> tuple[Floats, float]:
    """``Σ vvᵀ`` over the pairs within a group that are not within a view, and their number.

    Over any m rows ``Σ_{i<j} vvᵀ = m Σ zzᵀ − (Σz)(Σz)ᵀ``; that of each group's views is taken off.
    """

    def sizes_and_outer_sums(codes: Ints) -> tuple[Floats, Floats]:
        counts = np.bincount(codes).astype(np.float64)
        sums = class_sums(rows, codes[:, None], np.ones((len(codes), 1)), len(counts))
        return counts[codes], sums.T @ sums

    partners, outer = sizes_and_outer_sums(groups)
    if views is None:
        return total_scatter(rows, partners) - outer, float(np.sum(partners - 1)) / 2
    cells = np.unique(groups * (views.max() + 1) + views, return_inverse=True)[1]
    in_view, outer_in_view = sizes_and_outer_sums(cells)
    partners = partners - in_view
    return total_scatter(rows, partners) - outer + outer_in_view, float(partners.sum()) / 2


def cross_view_covariances(rows: Rows, codes: Ints, views: Ints | None) -> tuple[Floats, Floats]:
    """``Σ_I`` and ``Σ_E``, without forming a pair."""
    same, n_same = cross_view_scatter(rows, codes, views)
    everything, n_all = cross_view_scatter(rows, np.zeros_like(codes), views)
    if not n_same:
        raise TooLittleDataError(
            "No class occurs in two views, so there is no similar pair across views. "
            "Leave out views to use all pairs."
        )
    return same / n_same, (everything - same) / (n_all - n_same)


class XQDA(LinearLearner):
    """Cross-view quadratic discriminant analysis: KISSME on the directions that part the classes.

    It is found in one step, and suits very wide features. Give `fit` each row's view (its camera,
    say) to learn from pairs across views only.

    Parameters
    ----------
    n_components : int, optional
        Output columns, strongest first. By default, all directions in which rows of different
        classes differ more than rows of one class.
    alpha : float
        The variance added to every direction within classes, as a share of the features' total
        variance. More is steadier when rows are few.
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
    Liao, Hu, Zhu and Li (2015). Person re-identification by local maximal occurrence representation
    and metric learning. CVPR.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import XQDA
    >>> from noisymetric.evaluation import recall_at_k
    >>> X, y = load_wine(return_X_y=True)
    >>> model = XQDA(n_components=2).fit(X[::2], y[::2])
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
        alpha: float = 1e-3,
        standardize: Standardize = "auto",
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.standardize = standardize

    def _check_params(self) -> None:
        super()._check_params()
        check_number("alpha", self.alpha, 0)

    def fit(self, X: Any, y: Any, views: Any = None) -> Self:
        """Learn from features, class labels and, optionally, each row's view (its camera, say).

        With ``views``, of which there may be any number, only pairs from different views count.

        Parameters
        ----------
        X : array of shape (n, d)
            The features.
        y : array of shape (n,)
            One class label per row.
        views : array of shape (n,), optional
            One view label per row.
        """
        X = self._start_fit(X)
        labels = check_labels(y, len(X))
        seen_from = None if views is None else encode_labels(views, len(X), "views").codes
        warn_if_unlabelled(X, labels)
        self._fit_labels(X, labels, seen_from)
        self._check_result()
        self.classes_ = labels.classes
        return self

    def _fit_labels(self, X: Array, labels: Labels, views: Ints | None = None) -> None:
        rows = span_rows(X, self.standardize)
        similar, dissimilar = cross_view_covariances(rows, labels.codes, views)
        # The columns of scaled rows have a mean variance of one.
        ridge = self.alpha * len(similar) * np.eye(len(similar))
        self._set_metric(rows, resize(kiss_factor(similar + ridge, dissimilar), self.n_components))
