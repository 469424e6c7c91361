"""Comparing methods over several data sets (Demšar 2006; Eq. 32-34 of Zeng et al. 2019)."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.stats

from noisymetric.core.arrays import Floats
from noisymetric.core.validation import check_number


class FriedmanResult(NamedTuple):
    """The corrected statistic F_F, and the chance of one as large if all methods are alike."""

    statistic: float
    p_value: float


def mean_ranks(scores: Any) -> Floats:
    """Each method's mean rank, from ``scores[data set, method]``.

    The highest score has rank 1, and equal scores share their ranks.
    """
    table = np.asarray(scores, np.float64)
    if table.ndim != 2 or not table.size:
        raise ValueError(
            f"scores must have a row per data set and a column per method; got shape {table.shape}."
        )
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0]
        raise ValueError(f"The score of method {column} on data set {row} is {table[row, column]}.")
    return np.asarray(scipy.stats.rankdata(-table, axis=1).mean(axis=0))


def friedman_test(scores: Any) -> FriedmanResult:
    """Friedman's test with Iman and Davenport's correction, on ``scores[data set, method]``.

    With N data sets, k methods and mean ranks R, ``χ² = 12N / (k(k + 1)) · (ΣR² − k(k + 1)² / 4)``
    and ``F = (N − 1)χ² / (N(k − 1) − χ²)``. If every data set gives the same order, F is infinite
    and the p-value is the exact chance of that.
    """
    ranks = mean_ranks(scores)
    n, k = np.shape(scores)
    if min(n, k) < 2:
        raise ValueError(f"The test needs two data sets and two methods, but got {n} and {k}.")
    chi2 = 12 * n / (k * (k + 1)) * float(np.sum((ranks - (k + 1) / 2) ** 2))
    if math.isclose(chi2, n * (k - 1)):
        return FriedmanResult(math.inf, math.exp((1 - n) * math.lgamma(k + 1)))
    statistic = (n - 1) * chi2 / (n * (k - 1) - chi2)
    return FriedmanResult(statistic, float(scipy.stats.f.sf(statistic, k - 1, (k - 1) * (n - 1))))


def critical_difference(n_methods: int, n_datasets: int, alpha: float = 0.05) -> float:
    """The gap in mean rank from a control method that is significant by Bonferroni-Dunn."""
    check_number("n_methods", n_methods, 2, integer=True)
    check_number("n_datasets", n_datasets, 1, integer=True)
    check_number("alpha", alpha, 1e-12, 1)
    q = scipy.stats.norm.isf(alpha / (2 * (n_methods - 1)))
    return float(q * math.sqrt(n_methods * (n_methods + 1) / (6 * n_datasets)))
