import internals
import pytest


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    """These tests are about files and messages, and a full forest takes a third of their time."""
    internals.replace(monkeypatch, trees=20)
