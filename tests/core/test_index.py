"""The approximate search, against the exact one."""

import numpy as np
import pytest

from noisymetric.core import index
from noisymetric.core.index import nearest_roughly
from noisymetric.core.neighbors import nearest


def recall(strong, weak, shift):
    """Of each query's nearest, among rows with so many strong and weak columns."""
    rng = np.random.default_rng(0)
    spread = np.r_[np.full(weak, 1e-3), np.ones(strong)]
    gallery = 1e4 + spread * rng.normal(size=(20_000, strong + weak))
    queries = gallery[:300] + shift * spread * rng.normal(size=(300, strong + weak))
    squared, found = nearest_roughly(gallery, 5, queries)
    assert all(len(set(row)) == 5 for row in found.tolist())
    true = np.sum((gallery[found] - queries[:, None]) ** 2, axis=2)
    np.testing.assert_allclose(squared, true, rtol=1e-2, atol=1e-7)
    return np.any(found == nearest(gallery - 1e4, 1, queries - 1e4)[1], axis=1).mean()


@pytest.mark.parametrize(
    ("case", "cells"), [((2, 35, 0.01), "NEAR_CELLS"), ((50, 0, 0.6), "FAR_CELLS")]
)
def test_it_finds_the_nearest_in_few_directions_and_in_many(monkeypatch, case, cells):
    assert (whole := recall(*case)) > 0.98
    monkeypatch.setattr(index, cells, 1)
    assert recall(*case) < whole - 0.01


def test_a_small_gallery_is_searched_whole():
    gallery = np.random.default_rng(0).normal(size=(1500, 8))
    np.testing.assert_allclose(*(find(gallery, 3, -gallery) for find in (nearest_roughly, nearest)))
