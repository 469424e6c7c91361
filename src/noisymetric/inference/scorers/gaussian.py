"""Class scores from Gaussians with one shared covariance."""

from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Floats
from noisymetric.core.rows import Rows
from noisymetric.inference.gaussians import fit_gaussians
from noisymetric.inference.latent_classes import LatentFit
from noisymetric.inference.scorers.base import HeldOut
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels


def _depth(n_classes: int) -> float:
    """Gaussian tails are too thin to be believed, so no class falls further below the best."""
    return 8 + 2 * max(float(np.log(n_classes / 10)), 0)


def _floored(log_density: Floats, depth: float) -> Floats:
    return np.asarray(np.maximum(log_density - log_density.max(axis=1, keepdims=True), -depth))


@dataclass(frozen=True)
class FittedGaussian:
    """Linear scores, relative to the best class and at most ``depth`` below it."""

    weights: Floats
    bias: Floats
    depth: float

    def __call__(self, rows: Floats) -> Floats:
        return _floored(rows @ self.weights.astype(rows.dtype) + self.bias, self.depth)


@dataclass(frozen=True)
class GaussianScorer:
    """``latent`` is the result of EM on the same rows and labels."""

    latent: LatentFit

    def held_out(self, rows: Rows, labels: Labels) -> HeldOut:
        model, posterior = self.latent.gaussians, self.latent.posterior
        depth = _depth(labels.n_classes)
        return lambda at: _floored(model.held_out_scores(rows.take(at), posterior[at]), depth)

    def fit(
        self, rows: Rows, targets: Posterior, n_classes: int, signal: float = 1.0
    ) -> FittedGaussian:
        """EM has taken the noise out of the held-out scores too, so ``signal`` plays no part."""
        model = fit_gaussians(rows, self.latent.total, targets, n_classes, self.latent.shrinkage)
        return FittedGaussian(model.whitener.T @ model.centres.T, model.bias, _depth(n_classes))
