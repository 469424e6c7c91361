"""What the workflows that audit have in common."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from noisymetric.core.errors import NoVerdictWarning
from noisymetric.core.files import atomic_path
from noisymetric.decisions.file import CHANGE, REMOVE, Decisions, read_decisions, together
from noisymetric.decisions.standing import Decided, is_disputed, standing_decisions
from noisymetric.io.write import write_table
from noisymetric.options import ReadOptions
from noisymetric.workflows.paths import File, check_outputs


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


def write_list(
    table: pd.DataFrame, output: File | None, others: Mapping[File, pd.DataFrame | str]
) -> None:
    """The ``others`` are tables or pages, which take their places only once the list has."""
    check_outputs([output], [])  # somebody may have typed into the old list meanwhile
    with ExitStack() as pending:
        for path, content in others.items():
            temporary = pending.enter_context(atomic_path(path))
            if isinstance(content, str):
                temporary.write_text(content, encoding="utf-8")
            else:
                write_table(content, temporary)
        if output is not None:
            write_table(table, output)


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
