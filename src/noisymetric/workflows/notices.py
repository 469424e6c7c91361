"""Keeping the warnings of a run for its report."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def recorded_notices() -> Iterator[list[str]]:
    """A list that gains the text of each distinct warning. They are still shown as before."""
    notices: list[str] = []
    show = warnings.showwarning

    def record(message: Warning | str, *where: Any, **more: Any) -> None:
        if str(message) not in notices:
            notices.append(str(message))
        show(message, *where, **more)

    with warnings.catch_warnings():
        warnings.showwarning = record
        yield notices
