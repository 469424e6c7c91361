"""Class scores from Gaussians with one shared covariance."""

from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints, like, take_rows, to_numpy
from noisymetric.core.linalg import add_ridge, shrink, shrinkage_intensity
from noisymetric.core.rows import as_rows
from noisymetric.core.scatter import class_sums, total_scatter
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.gaussians import MEAN_PRIOR, SHRINKAGE_SHARE
from noisymetric.predict.scorers.base import Trained, by_folds
from noisymetric.supervision.labels import Labels

SHRINKAGE = 0.8


def score_depth(n_classes: int) -> float:
    """Gaussian tails are too thin to be believed, so no class falls further below the best."""
    return 8 + 2 * max(float(np.log(n_classes / 10)), 0)


def floored(log_density: Floats, depth: float) -> Floats:
    return np.asarray(np.maximum(log_density - log_density.max(axis=1, keepdims=True), -depth))


@dataclass(frozen=True)
class FittedGaussian:
    """Linear scores, relative to the best class and at most ``depth`` below it."""

    weights: Floats
    bias: Floats
    depth: float

    def __call__(self, rows: Array) -> Floats:
        return floored(to_numpy(rows @ like(self.weights, rows)) + self.bias, self.depth)


class GaussianScorer:
    """The covariance is shrunk far toward its diagonal, so little is left to overfit."""

    shrinkage: float | None = SHRINKAGE

    def __init__(self, rows: Array, labels: Labels, folds: Ints) -> None:
        self.rows, self.labels, self.folds = rows, labels, folds
        self.members = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        self.scatters = np.array(
            [total_scatter(as_rows(take_rows(rows, at)), labels.weights[at]) for at in self.members]
        )

    def _fit(self, scatter: Floats, sums: Floats, sizes: Floats) -> FittedGaussian:
        freedom = max(sizes.sum() - np.minimum(sizes, 1).sum(), 1.0)
        within = (scatter - (sums.T / np.maximum(sizes, 1e-9)) @ sums) / freedom
        within, _ = add_ridge(within, self.scatters.sum(axis=0) / len(self.labels))
        intensity = self.shrinkage or SHRINKAGE_SHARE * shrinkage_intensity(within, freedom)
        means = sums / (sizes[:, None] + MEAN_PRIOR)
        weights = np.linalg.solve(shrink(within, intensity), means.T)
        # A mean of few rows seems farther from everything than it is.
        error = len(within) * sizes / (sizes + MEAN_PRIOR) ** 2
        bias = (error - np.sum(weights * means.T, axis=0)) / 2
        return FittedGaussian(weights, bias, score_depth(len(sizes)))

    def train(self, targets: Posterior, *, cleaned: bool) -> Trained:
        weighted, c = targets.scaled(self.labels.weights), self.labels.n_classes

        def moments(at: Ints | None) -> tuple[Floats, Floats]:
            part = weighted if at is None else weighted[at]
            rows = self.rows if at is None else take_rows(self.rows, at)
            sums = class_sums(as_rows(rows), part.classes, part.proba, c)
            return sums, part.class_sizes(c)

        scatter, (sums, sizes) = self.scatters.sum(axis=0), moments(None)

        def without(fold: int) -> FittedGaussian:
            own_sums, own_sizes = moments(self.members[fold])
            rest = np.maximum(sizes - own_sizes, 0)
            rest_sums = (sums - own_sums) * (rest > 1e-6)[:, None]
            return self._fit(scatter - self.scatters[fold], rest_sums, rest)

        return Trained(self._fit(scatter, sums, sizes), by_folds(self.rows, self.folds, without))


class CorrelatedGaussianScorer(GaussianScorer):
    """The covariance is shrunk only as far as its sampling error asks."""

    shrinkage = None
