"""Ranking scores by trying every order of the tied items."""

from itertools import permutations

import numpy as np


def hit_lists(distances, good):
    """For each way of sorting the distances, which ranks hold a good item."""
    for order in permutations(range(len(distances))):
        ranked = [distances[i] for i in order]
        if ranked == sorted(ranked):
            yield [bool(good[i]) for i in order]


def cmc(distances, good):
    return np.mean([np.cumsum(hits) > 0 for hits in hit_lists(distances, good)], axis=0)


def average_precision(distances, good, at_r=False, trapezoid=False):
    values = []
    for hits in hit_lists(distances, good):
        precision = [1.0] + [sum(hits[:k]) / k for k in range(1, len(hits) + 1)]
        total = 0.0
        for k, hit in enumerate(hits, 1):
            if hit and (k <= sum(hits) or not at_r):
                total += (precision[k - 1] + precision[k]) / 2 if trapezoid else precision[k]
        values.append(total / sum(hits))
    return np.mean(values)
