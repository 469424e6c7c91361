"""Another account of the classes, in which their boundaries lie in the gaps between clusters.

Gaussian EM that is not stopped early finds it. On some data it is far nearer the truth than the
audit's own account, and on other data far worse. The given labels cannot tell which; reviews can.
"""

import numpy as np
import scipy.linalg

from noisymetric.core.arrays import Floats, Ints
from noisymetric.noise.labels import softmax
from noisymetric.noise.posterior import Posterior

ROUNDS, SHRINKAGE = 20, 0.3
SAMPLE = 10_000


def fit_clusters(Z: Floats, given: Ints, start: Posterior, n_classes: int) -> tuple[Floats, Floats]:
    """The weights and biases of linear class scores, for centred rows ``Z``.

    The shared covariance is that of all rows less that of the class means. The first is factored
    once, and the second has low rank, so a round solves only a c × c system (Woodbury).
    """
    (n, d), Z = Z.shape, Z.astype(np.float32, copy=False)
    total = (Z.T @ Z).astype(np.float64) / n
    spread = max(np.trace(total) / d, 1e-30)
    factor = scipy.linalg.cho_factor((1 - SHRINKAGE) * total + SHRINKAGE * spread * np.eye(d))
    proba, labelled = start.dense(n_classes).astype(np.float32), Posterior.certain(given)
    by_label = labelled.sparse(n_classes).T
    for _ in range(ROUNDS):
        sizes = proba.sum(axis=0, dtype=np.float64) + 1
        means, shares = proba.T @ Z / sizes[:, None], sizes / sizes.sum()
        solved = scipy.linalg.cho_solve(factor, means.T)
        between = (1 - SHRINKAGE) * shares[:, None] * (means @ solved)
        weights = solved @ np.linalg.inv(np.eye(n_classes) - between)
        bias = np.log(shares) - np.sum(weights * means.T, axis=0) / 2
        log_noise = np.log((by_label @ proba + 1 / n_classes) / sizes)
        proba = softmax(Z @ weights.astype(Z.dtype) + (bias + log_noise).astype(Z.dtype)[given])
    return weights, bias
