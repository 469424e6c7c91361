"""What the workflows that audit have in common."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisymetric.core.errors import NoVerdictWarning
from noisymetric.decisions.file import CHANGE, REMOVE, Decisions, read_decisions, together
from noisymetric.decisions.standing import Decided, is_disputed, standing_decisions
from noisymetric.options import ReadOptions
from noisymetric.workflows.paths import File


@dataclass(frozen=True)
class Tally:
    reviewed: int
    """Labels or marks that were kept or changed."""
    changed: int
    removed: int
    disputed: int = 0
    """Those on which people disagree. They are not among the others."""


def tally(decided: Decided) -> Tally | None:
    """Of what people have decided."""
    actions = [one.action for one in standing_decisions(decided).values()]
    removed, disputed = actions.count(REMOVE), sum(map(is_disputed, decided.values()))
    counts = Tally(len(actions) - removed, actions.count(CHANGE), removed, disputed)
    return counts if actions or disputed else None


def as_paths(files: File | Sequence[File] | None) -> list[Path]:
    return [*map(Path, [files] if isinstance(files, str | os.PathLike) else files or ())]


def read_all(files: Sequence[Path], options: ReadOptions) -> Decisions:
    return together([read_decisions(path, options.encoding, options.id) for path in files])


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
