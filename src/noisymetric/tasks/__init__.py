"""Everything that is particular to one kind of evidence. A new kind is a `Task`, listed here."""

from os import PathLike
from pathlib import Path
from typing import Any

from noisymetric.decisions.file import Decisions
from noisymetric.engine.audit import Audit
from noisymetric.io.parquet_parts import ParquetParts
from noisymetric.options import Options
from noisymetric.tasks.base import Task
from noisymetric.tasks.labels.in_parts import PartsTask, is_too_large, needs_whole
from noisymetric.tasks.labels.task import LabelTask
from noisymetric.tasks.numbers.task import NumberTask
from noisymetric.tasks.pairs.proposals import ProposalTask
from noisymetric.tasks.pairs.task import PairTask
from noisymetric.tasks.reviewable import Reviewable
from noisymetric.tasks.tags.task import TagTask
from noisymetric.tasks.triplets.task import TripletTask
from noisymetric.tasks.view import View
from noisymetric.tasks.votes.task import VoteTask

TASKS: list[type[Task]] = [
    TagTask,
    NumberTask,
    TripletTask,
    PairTask,
    VoteTask,
    ProposalTask,
    LabelTask,
]
"""The first that claims the options does the work."""


def table_path(table: str | PathLike[str] | None, options: Options) -> Path:
    """Without a table, the file of votes stands for it."""
    if (path := options.votes if table is None else table) is None:
        raise ValueError("Name a table to read, or a file of votes with --votes.")
    return Path(path)


def choose_task(table: Path, options: Options) -> type[Task]:
    task = next(task for task in TASKS if task.claims(table, options))
    task.check(options)
    return task


def task_to_audit(
    task: type[Task], table: Path, options: Options, on_cluster: bool, whole: str | None
) -> type[Task]:
    """Labels in Parquet are read in parts if they are many, unless a flag needs them ``whole``."""
    whole = whole or needs_whole(options)
    try:
        files = ParquetParts.of(table) if task is LabelTask and not whole else None
    except ValueError:
        if on_cluster:
            raise
        return task  # splits whose columns differ in type can still be read one by one
    if on_cluster and files is None:
        if not table.exists():
            raise FileNotFoundError(f"{table} does not exist.")
        raise ValueError(
            f"{whole} needs all rows in memory, and so does not go with --scheduler."
            if whole
            else "--scheduler serves the audit of --label in a Parquet file, or a folder of them."
        )
    return PartsTask if files is not None and (on_cluster or is_too_large(files)) else task


def reviewable(task: type[Task]) -> type[Reviewable]:
    if not issubclass(task, Reviewable):
        raise ValueError(
            f"{task.words.kind.title()} have no report and no decisions. Their audit's table has "
            "the verdicts."
        )
    return task


def task_to_correct(decisions: Decisions, asked: type[Task] = LabelTask) -> type[Reviewable]:
    """Decisions on pairs need no option: the file to correct is then that of the pairs."""
    if asked in (LabelTask, ProposalTask):
        return ProposalTask if decisions.of_pairs else LabelTask
    return reviewable(asked)


def view_of(audit: Audit, X: Any, pairs: Any) -> View:
    task = next(task for task in TASKS if task.words.kind == audit.kind)
    return reviewable(task).view_type(audit, X, pairs)
