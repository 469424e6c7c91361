"""The formulas behind the verdicts, against slow versions."""

from dataclasses import replace

import numpy as np
import pytest

from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.reliability import noise_floor, rows_per_witness
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.supervision.labels import Labels


def test_the_design_effect_compares_the_groups_sums_with_single_rows():
    rng = np.random.default_rng(0)
    groups = rng.integers(12, size=200)
    codes = np.where(rng.random(200) < 0.7, groups % 3, rng.integers(3, size=200))
    residuals = np.eye(3)[codes] - np.bincount(codes) / 200
    sums = np.array([residuals[groups == group].sum(axis=0) for group in range(12)])
    labels = Labels(np.arange(3), codes, np.ones(200), groups)
    assert rows_per_witness(labels) == pytest.approx(np.sum(sums**2) / np.sum(residuals**2))


def test_the_floor_allows_for_chance():
    assert noise_floor(np.zeros(96), 96) == (0, 1)
    assert noise_floor(np.repeat([0.0, 1.0], [700, 300]), 1000) == (0.276, 1)


def test_true_shares_undo_uniform_noise():
    noise, true = Transition.uniform(0.3, 3), np.array([0.6, 0.3, 0.1])
    labels = Labels(np.arange(3), np.arange(3), 3 * true @ noise.matrix, np.arange(3))
    np.testing.assert_allclose(noise.true_shares(labels), true)


def test_the_mere_chance_of_strays_makes_no_suspect():
    given = np.arange(40) % 2
    found = ClassFindings(np.array(["a", "b"]), given, Posterior.certain(given), (0.0, 1.0))
    doubt = np.where(np.arange(40) < 10, 0.35, 0.0)
    assert not replace(found, p_stray=doubt).suspect.any()
    doubt[0] = 0.9
    np.testing.assert_array_equal(replace(found, p_stray=doubt).p_wrong, doubt)
