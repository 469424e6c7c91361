"""Scores for any estimator or distance, and tests for comparing methods."""

from noisymetric.evaluation.friedman import critical_difference, friedman_test, mean_ranks
from noisymetric.evaluation.knn import knn_accuracy
from noisymetric.evaluation.matching_curve import cmc, mean_average_precision, pur
from noisymetric.evaluation.retrieval import map_at_r, recall_at_k
from noisymetric.evaluation.splits import single_shot, split_people

__all__ = [
    "cmc",
    "critical_difference",
    "friedman_test",
    "knn_accuracy",
    "map_at_r",
    "mean_average_precision",
    "mean_ranks",
    "pur",
    "recall_at_k",
    "single_shot",
    "split_people",
]
