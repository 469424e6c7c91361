import pytest

from noisymetric.inference.scorers import forest


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    """These tests are about files and messages, and a full forest takes a third of their time."""
    monkeypatch.setattr(forest, "TREES", 20)
