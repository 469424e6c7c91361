"""KISSME (Köstinger et al. 2012).

Differences of similar and of dissimilar pairs are taken as zero-mean Gaussians with covariances
Σ₁ and Σ₀. Their log-likelihood ratio is the quadratic form of ``M = Σ₁⁻¹ − Σ₀⁻¹``, which is made
positive semi-definite to give a distance.
"""

from typing import Literal

import numpy as np

from noisymetric.core.arrays import Array, Bools, Floats, Ints
from noisymetric.core.linalg import (
    add_ridge,
    kiss_factor,
    psd_factor,
    resize,
    shrink,
    shrinkage_intensity,
)
from noisymetric.core.rows import Rows, prepare
from noisymetric.core.scatter import PairCovariances, covariances_from_labels, pair_scatter
from noisymetric.core.validation import check_number, check_option
from noisymetric.learners.base import LinearLearner, PairLearner
from noisymetric.learners.classic.graphs import check_some_differ
from noisymetric.supervision.labels import Labels

Shrinkage = float | Literal["auto"] | None


def check_shrinkage(shrinkage: Shrinkage) -> None:
    if shrinkage != "auto":
        check_number('shrinkage, unless "auto",', shrinkage, 0, 1, optional=True)


def shrunk(S: Floats, n: float, shrinkage: Shrinkage) -> Floats:
    """A covariance of ``n`` samples, shrunk toward its diagonal."""
    return shrink(S, shrinkage_intensity(S, n) if shrinkage == "auto" else shrinkage or 0.0)


def clipped_factor(similar: Floats, dissimilar: Floats, factor: Floats) -> Floats:
    """``L`` for ``Σ₁⁻¹ − Σ₀⁻¹`` with its negative eigenvalues set to zero, as in the paper.

    That step depends on units, so it is taken in the user's: those before scaling by ``factor``.
    """
    similar, dissimilar = add_ridge(similar, dissimilar)
    M = np.linalg.inv(similar) - np.linalg.inv(dissimilar)
    return psd_factor(M * factor * factor[:, None]) / factor


class KISSME(PairLearner, LinearLearner):
    """A distance that compares how similar pairs differ with how dissimilar pairs differ.

    It is found in one step, from pairs or labels that are taken as true. From labels it uses all
    pairs, without forming them.

    Parameters
    ----------
    n_components : int, optional
        Output columns, strongest first. By default, all directions in which dissimilar pairs differ
        more than similar ones.
    projection : {"unit-free", "clip"}
        How directions of negative weight are dropped, to leave a true distance. ``"unit-free"``
        does not depend on the columns' units; ``"clip"`` is the paper's way, and does.
    shrinkage : None, "auto" or float from 0 to 1
        How far the correlations between columns are moved toward zero, which helps when pairs are
        few. ``"auto"`` chooses the amount from the data.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map: ``transform(X)`` is ``(X − mean_) @ components_.T``.
    mean_ : array of shape (d,)
        The column means of the training rows.

    References
    ----------
    Köstinger, Hirzer, Wohlhart, Roth and Bischof (2012). Large scale metric learning from
    equivalence constraints. CVPR.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import KISSME
    >>> from noisymetric.evaluation import recall_at_k
    >>> from noisymetric.noise import sample_pairs
    >>> X, y = load_wine(return_X_y=True)
    >>> pairs, similar = sample_pairs(y[::2], 200, random_state=0)
    >>> model = KISSME().fit_pairs(X[::2], pairs, similar)
    >>> recall_at_k(model.transform(X[1::2]), y[1::2]) > recall_at_k(X[1::2], y[1::2])
    True
    """

    _libraries = ("device", "dask")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        projection: Literal["unit-free", "clip"] = "unit-free",
        shrinkage: Shrinkage = None,
    ) -> None:
        self.n_components = n_components
        self.projection = projection
        self.shrinkage = shrinkage

    def _check_params(self) -> None:
        super()._check_params()
        check_option("projection", self.projection, ("unit-free", "clip"))
        check_shrinkage(self.shrinkage)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        rows = prepare(X, support=len(labels) - labels.n_classes)
        self._solve(rows, covariances_from_labels(rows, labels.codes))

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        rows = prepare(X, support=int(min(similar.sum(), (~similar).sum())))
        check_some_differ(rows, pairs, similar)
        sides = pairs[similar], pairs[~similar]
        # Eq. 5-6 of Zeng et al. (2019).
        same, different = (pair_scatter(rows, some) / len(some) for some in sides)
        self._solve(rows, PairCovariances(same, different, *map(len, sides)))

    def _solve(self, rows: Rows, covariances: PairCovariances) -> None:
        similar = shrunk(covariances.similar, covariances.n_similar, self.shrinkage)
        dissimilar = shrunk(covariances.dissimilar, covariances.n_dissimilar, self.shrinkage)
        if self.projection == "clip":
            L = clipped_factor(similar, dissimilar, rows.factor)
        else:
            L = kiss_factor(similar, dissimilar)
        self._set_metric(rows, resize(L, self.n_components))
