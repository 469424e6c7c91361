"""The one runner of all studies: it skips what is done, runs the rest and records each outcome."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from noisymetric.studies.journal import Outcome, append_to_journal, fingerprint, read_journal
from noisymetric.studies.methods import Entry
from noisymetric.studies.workers import Job, run_here, run_on_cluster

JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class Source:
    """Data that trials share. ``load`` is called once, and only if one of them has to run."""

    digest: str
    load: Callable[[], Any]
    quick: bool = False
    """Trials on it are short, so all methods of a setting go to a worker together."""


@dataclass(frozen=True)
class Trial:
    """One method on one setting, and the ``cell`` of the results that it fills.

    ``prepare(data, *setting)`` returns a function from an entry to its scores. The digest of the
    source, the setting and the entry must between them determine those scores.
    """

    cell: dict[str, Any]
    entry: Entry
    source: Source
    prepare: Callable[..., Callable[[Entry], Outcome]]
    setting: tuple[Any, ...]

    @property
    def key(self) -> str:
        return fingerprint(self.source.digest, self.setting, self.entry.name, self.entry.params)


def _group(trials: dict[str, Trial]) -> list[list[str]]:
    groups: dict[Any, list[str]] = {}
    for key, trial in trials.items():
        together = (trial.source.digest, trial.setting) if trial.source.quick else key
        groups.setdefault(together, []).append(key)
    return list(groups.values())


def run_trials(
    trials: Sequence[Trial],
    folder: Path,
    *,
    n_workers: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> pd.DataFrame:
    """A row for each trial, with its cell, ``method``, scores and ``error`` (empty if none).

    An outcome in the folder's journal is reused only by a trial with the same data, setting and
    method, and never if it is an error or ``fresh`` is set. Equal trials run once.
    ``progress`` gets the counts of finished and of all trials, first before any is run.
    """
    journal, keys = folder / JOURNAL, [trial.key for trial in trials]
    earlier = {} if fresh else read_journal(journal)
    done = {key: earlier[key] for key in keys if key in earlier and "error" not in earlier[key]}
    pending = {key: trial for key, trial in zip(keys, trials, strict=True) if key not in done}
    total = len(done) + len(pending)
    groups, load, jobs = _group(pending), cache(lambda source: source.load()), []
    for group in groups:
        first, entries = pending[group[0]], tuple(pending[key].entry for key in group)
        jobs.append((Job(first.prepare, first.setting, entries), load(first.source)))
    progress(len(done), total)
    if jobs:
        finished = run_on_cluster(jobs, scheduler) if scheduler else run_here(jobs, n_workers)
        with closing(finished):
            for position, outcomes in finished:
                new = dict(zip(groups[position], outcomes, strict=True))
                append_to_journal(journal, new)
                done |= new
                progress(len(done), total)
    return pd.DataFrame(
        {**trial.cell, "method": trial.entry.name, **done[key], "error": done[key].get("error", "")}
        for key, trial in zip(keys, trials, strict=True)
    )
