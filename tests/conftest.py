import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets. Tests that ask for it are skipped without it."""
    folder = os.environ.get("NOISYMETRIC_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set NOISYMETRIC_DATA")
    return Path(folder)
