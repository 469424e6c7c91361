"""Whether the features can be believed, and how sure the share of wrong labels is."""

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats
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


def noise_range(p_wrong: Floats, p_wrong_at_most: Floats, n: int) -> tuple[float, float]:
    """From a lower bound on the posterior's rate, in whole rows, to the rate without overlap.

    The upper end is at least two standard errors up. Those are Wilson's, so that finding nothing
    in ``n`` rows proves little, or Fisher's, which grow as the verdicts get vaguer.
    """
    rate = float(p_wrong.mean())
    variance = n * rate * (1 - rate)
    low = np.floor(n * rate - Z * variance**0.5) / n
    wilson = (n * rate + 2 + 2 * (variance + 1) ** 0.5) / (n + 4)
    fisher = rate + 2 * rate * (1 - rate) / (n * float(p_wrong.var()) + 1) ** 0.5
    return max(float(low), 0.0), min(max(float(p_wrong_at_most.mean()), wilson, fisher), 1.0)


def doubt_doubled(p_wrong: Floats) -> Floats:
    """Twice the doubt in a label that is probably right: a mistake that all annotators share
    leaves no trace in their votes."""
    return np.where(p_wrong < 0.5, 2 * p_wrong, p_wrong)
