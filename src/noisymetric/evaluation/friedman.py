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
    """Each method's mean rank over several data sets.

    On each data set the highest score has rank 1, and equal scores share their ranks.

    Parameters
    ----------
    scores : array of shape (data sets, methods)
        Each method's score on each data set. Higher is better.

    Returns
    -------
    array of shape (methods,)
        The mean ranks. Lower is better.

    Examples
    --------
    >>> from noisymetric.evaluation import mean_ranks
    >>> mean_ranks([[0.9, 0.8, 0.7], [0.6, 0.6, 0.5]]).tolist()
    [1.25, 1.75, 3.0]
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
    """Test whether methods differ at all, from their ranks on several data sets.

    This is Friedman's test with Iman and Davenport's correction. With N data sets, k methods and
    mean ranks R, ``χ² = 12N / (k(k + 1)) · (ΣR² − k(k + 1)² / 4)`` and ``F = (N − 1)χ² / (N(k − 1)
    − χ²)``.

    Parameters
    ----------
    scores : array of shape (data sets, methods)
        Each method's score on each data set. Higher is better.

    Returns
    -------
    statistic : float
        F. It is infinite if every data set gives the same order.
    p_value : float
        The chance of an F as large if all methods are alike. It is exact where F is infinite.

    References
    ----------
    Demšar (2006), as used in Eq. 32-34 of Zeng, Zhang, Zhang and Zheng (2019). Re-KISSME: A robust
    resampling scheme for distance metric learning in the presence of label noise. Neurocomputing.

    Examples
    --------
    >>> from noisymetric.evaluation import friedman_test
    >>> result = friedman_test([[90, 80, 70], [85, 80, 60], [70, 75, 60], [95, 90, 85]])
    >>> round(result.statistic, 1), round(result.p_value, 3)
    (13.0, 0.007)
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
    """The gap in mean rank beyond which a method differs from a chosen control method.

    This is the Bonferroni-Dunn test. Use it once `friedman_test` has found a difference.

    Parameters
    ----------
    n_methods : int
        The methods compared, the control included.
    n_datasets : int
        The data sets on which they were ranked.
    alpha : float
        The accepted chance of finding any difference that is not there.

    Returns
    -------
    float
        The gap, to compare with differences of `mean_ranks`.

    References
    ----------
    Demšar (2006), as used in Eq. 32-34 of Zeng, Zhang, Zhang and Zheng (2019). Re-KISSME: A robust
    resampling scheme for distance metric learning in the presence of label noise. Neurocomputing.

    Examples
    --------
    >>> from noisymetric.evaluation import critical_difference
    >>> round(critical_difference(7, 7), 3)
    3.046
    """
    check_number("n_methods", n_methods, 2, integer=True)
    check_number("n_datasets", n_datasets, 1, integer=True)
    check_number("alpha", alpha, 1e-12, 1)
    q = scipy.stats.norm.isf(alpha / (2 * (n_methods - 1)))
    return float(q * math.sqrt(n_methods * (n_methods + 1) / (6 * n_datasets)))
