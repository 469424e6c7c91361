import internals
import pytest


@pytest.fixture(autouse=True, scope="module")
def small_forests():
    """These tests are about files and messages, and a full forest takes a third of their time."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        internals.replace(monkeypatch, trees=20)
        yield
