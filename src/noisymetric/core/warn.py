"""Warnings that point at the user's own line."""

import inspect
import traceback
import warnings
from itertools import takewhile


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first caller outside this package."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    modules = (frame.f_globals.get("__name__", "") for frame in frames)
    ours = takewhile(lambda name: name.startswith(("noisymetric.", "contextlib")), modules)
    warnings.warn(message, category, stacklevel=len(list(ours)) + 1)
