"""Gaussian classes with one shared covariance, fitted to soft labels, with leave-one-out scores."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from noisymetric.core.arrays import Array, Floats, like, squared_norms, to_numpy
from noisymetric.core.linalg import (
    Triangular,
    add_ridge,
    fix_signs,
    shrink,
    shrinkage_intensity,
    whitening,
)
from noisymetric.core.rows import Rows
from noisymetric.core.scatter import class_sums
from noisymetric.noise.posterior import Posterior

MEAN_PRIOR = 0.5
"""Rows' worth of pull on each class mean toward the overall mean."""
SHRINKAGE_SHARE = 0.5
"""The analytic intensity is best for a covariance, and too strong for its inverse."""
_MAX_LEVERAGE, _TRIFLE = 0.7, 0.01


@dataclass(frozen=True)
class Gaussians:
    """Class means in the space that ``whitener`` maps to, where the shared covariance is I."""

    whitener: Floats
    between: Floats
    """The covariance of the class means, in the rows' own space."""
    centres: Floats
    sizes: Floats
    leverage: float
    """One row's share in the covariance."""

    def discriminant(self) -> tuple["Gaussians", Floats]:
        """The same model, whitened along the directions in which the class means vary most; and
        their variance along each, in falling order."""
        separation, turn = np.linalg.eigh(self.whitener @ self.between @ self.whitener.T)
        whitener = turn.T[::-1] @ self.whitener
        signs = np.sign(np.sum(whitener * fix_signs(whitener), axis=1))
        centres = self.centres @ turn[:, ::-1] * signs
        turned = replace(self, whitener=whitener * signs[:, None], centres=centres)
        return turned, np.maximum(separation[::-1], 0)

    @property
    def log_prior(self) -> Floats:
        return np.asarray(np.log((self.sizes + 1) / (self.sizes + 1).sum()))

    @cached_property
    def bias(self) -> Floats:
        """The constant of each linear score, less the part that is sampling error in the mean."""
        error = self.centres.shape[1] * self.sizes / (self.sizes + MEAN_PRIOR) ** 2
        return np.asarray((error - squared_norms(self.centres)) / 2)

    @cached_property
    def _whiten(self) -> Triangular:
        return Triangular.of(self.whitener)

    def held_out_positions(self, Z: Array, posterior: Posterior) -> Array:
        """Whitened training rows, placed as if each had been left out of the covariance.

        That stretches a row's residual r by ``1 / (1 − leverage · ‖r‖²)`` (Sherman-Morrison).
        """
        U = self._whiten(Z)
        if self.leverage * U.shape[1] < _TRIFLE:
            return U
        residual = U - like(posterior.mean_of(self.centres), U)
        share = np.minimum(self.leverage * to_numpy(squared_norms(residual)), _MAX_LEVERAGE)
        residual *= like((share / (1 - share))[:, None], U)
        residual += U
        return residual

    def held_out_scores(self, Z: Array, posterior: Posterior) -> Floats:
        """Log densities of training rows, up to a constant per row, as if each had been left out.

        Leaving a row out of a mean that holds it with weight q, among a total of s, stretches
        their distance by ``s / (s − q)``.
        """
        d, sizes = self.centres.shape[1], self.sizes[posterior.classes]
        # Where one row hardly moves anything, its distance may be taken for the usual one.
        usual = max(self.leverage * d, d**0.5 / max(self.sizes.min(), 1)) < _TRIFLE
        U = Z if usual else self.held_out_positions(Z, posterior)
        centres = self.centres @ self.whitener if usual else self.centres
        scores: Floats = to_numpy(U @ like(centres.T, U))
        scores += self.bias.astype(scores.dtype)
        rest = np.maximum(sizes - posterior.proba, 0)
        error = d / 2 * sizes / (sizes + MEAN_PRIOR) ** 2
        own = np.take_along_axis(scores, posterior.classes, axis=1)
        half_norms = own - error + d / 2 if usual else to_numpy(squared_norms(U))[:, None] / 2
        half_distance = half_norms - own + error
        own = (
            half_norms
            + (d / 2 * rest - half_distance * (sizes + MEAN_PRIOR) ** 2) / (rest + MEAN_PRIOR) ** 2
        )
        np.put_along_axis(scores, posterior.classes, own, axis=1)
        return scores


def fit_gaussians(
    rows: Rows, total: Floats, posterior: Posterior, n_classes: int, shrinkage: float | None = None
) -> Gaussians:
    """The M-step. ``total`` is the covariance of all rows, which the labels do not change."""
    n = rows.shape[0]
    sizes = posterior.class_sizes(n_classes)
    sums = class_sums(rows, posterior.classes, posterior.proba, n_classes)
    between = (sums.T / np.maximum(sizes, 1e-9)) @ sums / n
    freedom = max(n - np.minimum(sizes, 1).sum(), 1.0)
    within, _ = add_ridge((total - between) * n / freedom, total)
    intensity = shrinkage or SHRINKAGE_SHARE * shrinkage_intensity(within, freedom)
    whitener = whitening(shrink(within, intensity))
    centres = sums / (sizes[:, None] + MEAN_PRIOR) @ whitener.T
    return Gaussians(whitener, between, centres, sizes, (1 - intensity) / freedom)
