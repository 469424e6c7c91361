"""Warnings that point at the user's own line."""

import inspect
import traceback
import warnings
from itertools import takewhile


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first caller outside this package."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    ours = takewhile(lambda f: f.f_globals.get("__name__", "").startswith("noisymetric."), frames)
    warnings.warn(message, category, stacklevel=len(list(ours)) + 1)
