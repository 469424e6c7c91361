"""Whether the features can be believed, and how many labels are wrong at least."""

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints
from noisymetric.supervision.labels import Labels

Z = 1.645
"""Standard errors for a one-sided bound at 95%."""
LEAST_GAIN, LEAST_SHARE = 1.5, 0.01
"""To be believed, the features must raise the labels' log-likelihood by more than chance would,
and by this share of what the class shares leave unexplained."""


def rows_per_witness(labels: Labels) -> float:
    """How many rows count as one, because a group's labels go together (Kish's design effect)."""
    shares, weights, groups = labels.shares, labels.weights, labels.groups
    cells = scipy.sparse.csr_array(
        (weights, (groups, labels.codes)), (groups.max() + 1, len(shares))
    )
    sizes, alike = cells.sum(axis=1), shares @ shares
    between = np.sum(cells.data**2) - 2 * sizes @ (cells @ shares) + alike * sizes @ sizes
    return max(float(between / max((1 - alike) * weights.sum(), 1e-12)), 1.0)


def _guessing(labels: Labels, shares: Floats) -> float:
    return float(labels.weights @ np.log(shares[labels.codes]))


def beats_guessing(gain: float, labels: Labels, shares: Floats) -> bool:
    """Whether a ``gain`` in held-out log-likelihood over the class ``shares`` can be believed."""
    chance = LEAST_GAIN * rows_per_witness(labels)
    return gain > max(chance, -LEAST_SHARE * _guessing(labels, shares))


def says_enough(log_likelihood: float, labels: Labels, shares: Floats) -> bool:
    """Whether a held-out ``log_likelihood`` of ``labels`` beats guessing by class ``shares``."""
    return beats_guessing(log_likelihood - _guessing(labels, shares), labels, shares)


def gains_enough(gains: Floats | Ints, least: float) -> bool:
    """Whether the groups' held-out ``gains`` add up to more than ``least``, and beyond chance."""
    return bool(gains.sum() > max(least, Z * np.linalg.norm(gains - gains.mean())))


def noise_floor(p_wrong: Floats, n: int) -> tuple[float, float]:
    """The range before reviews: from a lower bound on the mean of ``p_wrong``, in whole rows of
    ``n``, to one. A mistake that follows the features looks like a right label, so no setting
    could give a ceiling."""
    rate = float(p_wrong.mean())
    low = np.floor(n * rate - Z * (n * rate * (1 - rate)) ** 0.5) / n
    return max(float(low), 0.0), 1.0
