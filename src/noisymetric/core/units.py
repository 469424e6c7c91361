"""Whether columns share a unit, judged from their values.

A unit is arbitrary, so it tells nothing about a column's shape. Where a column's spread does follow
from its shape, the spread is information, and standardising would discard it.
"""

import numpy as np
from scipy.stats import rankdata

from noisymetric.core.arrays import Floats

ODD_UNIT = 300.0
"""Beyond this factor from the median spread, a column has a unit of its own whatever the others
share. LOMO's bins and its principal components lie within it."""
ALIKE = 0.25
"""The most deviation of the log spreads that class differences and sampling explain."""
TOWERING = 20.0
"""The most by which a shared unit's largest spread exceeds the upper quartile. Word counts stay
below it; an age or a price among one-hot columns does not."""
STANDARD_ERRORS = 3.0
WEAK_CORRELATION = 0.3
"""Among very many columns, less is significant but explains under a tenth of their order."""
FALLING = -0.9
"""Principal components fall in variance only roughly on rows that they were not found from."""


def odd_units(std: Floats) -> Floats:
    """The factor by which each column is out of line; 1 for all but those beyond `ODD_UNIT`."""
    ratio = std / np.median(std)
    return np.where((ratio > ODD_UNIT) | (ratio < 1 / ODD_UNIT), ratio, 1.0)


def are_alike(std: Floats) -> bool:
    """Whether the spreads are too close to stem from different units."""
    return bool(np.log(std).std() < ALIKE)


def _rank_correlation(a: Floats, b: Floats) -> float:
    a, b = (rankdata(values) - (len(values) + 1) / 2 for values in (a, b))
    return float(a @ b) / max(float(np.linalg.norm(a) * np.linalg.norm(b)), 1e-30)


def spread_follows_shape(Z: Floats, std: Floats) -> bool:
    """Whether the spreads ``std`` can be told from the standardised columns ``Z``.

    In histograms, pixels and embeddings the small columns are the rarely used or the less
    correlated ones. Principal components fall in variance, and correlate no more than by chance.
    """
    n, d = Z.shape
    if d < 3:
        return False
    Z = Z - Z.mean(axis=0)
    Z /= np.maximum(Z.std(axis=0), 1e-12)
    kurtosis = np.mean((Z * Z) ** 2, axis=0)
    # Each column's mean squared correlation with the others, as a multiple of chance.
    linked = (np.sum((Z.T @ Z / n) ** 2, axis=0) - 1) * (n - 1) / (d - 1)
    # The mean over half of the columns has a standard error of about 2.5 / d.
    unlinked = linked[d // 2 :].mean() < 1 + STANDARD_ERRORS * 2.5 / d
    if unlinked and _rank_correlation(std, np.arange(float(d))) < FALLING:
        return True
    if std.max() > TOWERING * np.quantile(std, 0.75):
        return False
    strongest = max(_rank_correlation(std, -kurtosis), _rank_correlation(std, linked))
    return bool(strongest > max(STANDARD_ERRORS / np.sqrt(d), WEAK_CORRELATION))
