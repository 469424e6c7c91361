import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

from noisymetric.evaluation import critical_difference, friedman_test, mean_ranks

# Zeng et al. (2019), Table 2: Euclidean, LMNN, ITML, DML-eig, RNCA, KISSME, Re-KISSME.
TABLE_2 = [
    [51.60, 57.46, 55.28, 54.64, 51.60, 62.37, 62.98],
    [66.52, 65.20, 76.72, 67.59, 66.24, 77.07, 77.72],
    [96.56, 96.69, 96.79, 96.42, 96.35, 96.99, 97.02],
    [85.05, 82.82, 84.46, 83.59, 85.05, 84.92, 87.54],
    [69.42, 71.36, 71.41, 71.43, 68.90, 71.79, 71.66],
    [88.71, 90.21, 95.33, 90.00, 91.76, 95.60, 95.74],
    [69.40, 90.75, 92.46, 76.14, 69.60, 96.77, 97.06],
]


def test_the_papers_table_gives_its_ranks_and_critical_difference():
    assert_allclose(mean_ranks(TABLE_2), [5.5714, 5, 3.5714, 5, 5.5714, 2.1429, 1.1429], atol=5e-5)
    assert critical_difference(7, 7) == pytest.approx(3.046, abs=1e-3)
    assert friedman_test(TABLE_2).p_value < 0.05


def test_the_corrected_statistic_follows_from_scipys():
    scores = np.random.default_rng(0).random((9, 4))
    chi2 = scipy.stats.friedmanchisquare(*scores.T).statistic
    statistic, p_value = friedman_test(scores)
    assert statistic == pytest.approx(8 * chi2 / (27 - chi2))
    assert p_value == pytest.approx(scipy.stats.f.sf(statistic, 3, 24))


def test_full_agreement_and_full_ties():
    assert friedman_test([[3, 2, 1], [6, 5, 4]]) == (np.inf, pytest.approx(1 / 6))
    assert friedman_test(np.ones((3, 4))) == (0, 1)


def test_bad_scores_are_refused():
    with pytest.raises(ValueError, match="method 1 on data set 0 is nan"):
        mean_ranks([[1, np.nan]])
    with pytest.raises(ValueError, match="two data sets"):
        friedman_test([[1, 2, 3]])
