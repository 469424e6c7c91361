"""What the workflows that audit have in common."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisymetric.core.errors import NoVerdictWarning
from noisymetric.decisions.file import CHANGE, REMOVE, Decision, Decisions, read_decisions
from noisymetric.decisions.matching import names_by_id
from noisymetric.options import Options
from noisymetric.workflows.paths import File


@dataclass(frozen=True)
class Tally:
    reviewed: int
    """Labels or marks that were kept or changed."""
    changed: int
    removed: int


def tally(decisions: Iterable[Decision]) -> Tally | None:
    actions = [one.action for one in decisions]
    removed = actions.count(REMOVE)
    return Tally(len(actions) - removed, actions.count(CHANGE), removed) if actions else None


def optional_decisions(path: File | None, options: Options) -> Decisions:
    if path is None:
        return Decisions((), [])
    return names_by_id(read_decisions(Path(path), options.encoding), options.id)


@contextmanager
def recorded_notices() -> Iterator[list[str]]:
    """A list that gains the text of each distinct warning, for a report. They are still shown."""
    notices: list[str] = []
    show = warnings.showwarning

    def record(message: Warning | str, *where: Any, **more: Any) -> None:
        if str(message) not in notices and not isinstance(message, NoVerdictWarning):
            notices.append(str(message))
        show(message, *where, **more)

    with warnings.catch_warnings():
        warnings.showwarning = record
        yield notices
