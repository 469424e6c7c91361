"""Warnings that point at the user's own line."""

import inspect
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile

_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first caller outside this package."""
    if (held := _held.get()) is not None:
        held.append(message)
        return
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    modules = (frame.f_globals.get("__name__", "") for frame in frames)
    ours = takewhile(lambda name: name.startswith(("noisymetric.", "contextlib")), modules)
    warnings.warn(message, category, stacklevel=len(list(ours)) + 1)


@contextmanager
def held_back() -> Iterator[list[str]]:
    """A list that gains this thread's warnings, which nobody would see on a worker."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)
