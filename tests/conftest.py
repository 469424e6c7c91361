import os
import string
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import browsers
import internals
import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "driver", "data_dir"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NOISYMETRIC_CACHE", str(tmp_path_factory.getbasetemp() / uuid4().hex))


@pytest.fixture
def toy_models(monkeypatch):
    """Stand-ins for pretrained models: letter counts, and mean colours. Lists what they saw."""
    seen = []

    def network(describe):
        def run(items):
            seen.extend(items)
            return np.array([describe(item) for item in items], np.float32)

        return lambda *_: run

    letters = network(lambda text: [text.count(letter) for letter in string.ascii_lowercase])
    internals.replace(
        monkeypatch,
        find_revision=lambda name: f"{name}-1",
        text_network=letters,
        picture_network=network(lambda picture: np.mean(picture, axis=(0, 1))),
    )
    return seen


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets. Tests that ask for it are skipped without it."""
    folder = os.environ.get("NOISYMETRIC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set NOISYMETRIC_DATA")
    return Path(folder)


@pytest.fixture(scope="module")
def browser():
    """Chromium through Playwright, which can also play a phone and watch the network."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = browsers.program("chromium", "chromium-browser")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=browsers.OFFLINE)


@pytest.fixture(scope="session", params=browsers.BROWSERS)
def driver(request):
    with browsers.launched(request.param) as driver:
        yield driver


@pytest.fixture
def open_tab(driver):
    """Opens an address in each browser in turn. An error in the page's script fails the test."""
    with ExitStack() as stack:

        def open_tab(address):
            stack.callback((tab := browsers.Tab(driver, address)).close)
            return tab

        yield open_tab
