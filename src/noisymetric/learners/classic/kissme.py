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
from noisymetric.core.scatter import (
    PairCovariances,
    covariances_from_labels,
    covariances_from_pairs,
)
from noisymetric.core.validation import check_number, check_option
from noisymetric.learners.base import LinearLearner, PairLearner
from noisymetric.supervision.labels import Labels

Shrinkage = float | Literal["auto"] | None


def shrunk(covariances: PairCovariances, shrinkage: Shrinkage) -> tuple[Floats, Floats]:
    """Σ₁ and Σ₀, each shrunk toward its diagonal."""

    def one(S: Floats, n: float) -> Floats:
        return shrink(S, shrinkage_intensity(S, n) if shrinkage == "auto" else shrinkage or 0.0)

    return (
        one(covariances.similar, covariances.n_similar),
        one(covariances.dissimilar, covariances.n_dissimilar),
    )


def clipped_factor(similar: Floats, dissimilar: Floats, factor: Floats) -> Floats:
    """``L`` for ``Σ₁⁻¹ − Σ₀⁻¹`` with its negative eigenvalues set to zero, as in the paper.

    That step depends on units, so it is taken in the user's: those before scaling by ``factor``.
    """
    similar, dissimilar = add_ridge(similar, dissimilar)
    M = np.linalg.inv(similar) - np.linalg.inv(dissimilar)
    return psd_factor(M * factor * factor[:, None]) / factor


class KISSME(PairLearner, LinearLearner):
    """A Mahalanobis distance in closed form, from pairs or labels that are taken as true.

    From labels it uses all pairs, without forming them.

    Parameters
    ----------
    n_components : int, optional
        Output columns, strongest first. By default, all directions with positive weight.
    projection : {"unit-free", "clip"}
        How ``M`` is made positive semi-definite: in the generalised eigenbasis of the two
        covariances, which does not depend on units, or by the paper's eigenvalue clipping.
    shrinkage : None, "auto" or float from 0 to 1
        Shrink both covariances toward their diagonals. ``None`` adds only the small ridge that
        singular data needs; ``"auto"`` chooses the amount from the data.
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
        if self.shrinkage != "auto":
            check_number('shrinkage, unless "auto",', self.shrinkage, 0, 1, optional=True)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        rows = prepare(X, support=len(labels) - labels.n_classes)
        self._solve(rows, covariances_from_labels(rows, labels.codes))

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        rows = prepare(X, support=int(min(similar.sum(), (~similar).sum())))
        self._solve(rows, covariances_from_pairs(rows, pairs, similar))

    def _solve(self, rows: Rows, covariances: PairCovariances) -> None:
        similar, dissimilar = shrunk(covariances, self.shrinkage)
        if self.projection == "clip":
            L = clipped_factor(similar, dissimilar, rows.factor)
        else:
            L = kiss_factor(similar, dissimilar)
        self._set_metric(rows, resize(L, self.n_components))
