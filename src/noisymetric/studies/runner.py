"""The one runner of all studies: it skips what is done, runs the rest and records each outcome."""

import json
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

import noisymetric
from noisymetric.studies.methods import Entry
from noisymetric.studies.workers import Job, Outcome, run_here, run_on_cluster

JOURNAL = "journal.jsonl"
"""Finished trials, a line each, so that an interrupted study can go on."""


def fingerprint(*parts: Any) -> str:
    """A digest of arrays and plain settings, and of the version of this package."""
    return str(joblib.hash([noisymetric.__version__, *parts], "sha1", coerce_mmap=True))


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


def _read_journal(path: Path) -> dict[str, Outcome]:
    """The latest outcome under each key. A line that was cut off is passed over."""
    outcomes = {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(json.JSONDecodeError, UnicodeDecodeError):
            match json.loads(line):
                case {"key": str(key), "outcome": dict(outcome)}:
                    outcomes[key] = outcome
    return outcomes


def _append_to_journal(path: Path, outcomes: dict[str, Outcome]) -> None:
    """Add outcomes in one write. It starts on a new line, in case the last one was cut off."""
    lines = (json.dumps({"key": key, "outcome": outcome}) for key, outcome in outcomes.items())
    with path.open("ab", buffering=0) as file:
        file.write("".join(f"\n{line}" for line in lines).encode())


def _jobs(trials: dict[str, Trial]) -> list[tuple[Job, Any]]:
    """The trials as jobs, each with its data."""
    load = cache(lambda source: source.load())
    jobs: dict[Any, tuple[Job, Any]] = {}
    for key, trial in trials.items():
        together = (trial.source.digest, trial.setting) if trial.source.quick else key
        if together not in jobs:
            jobs[together] = Job(trial.prepare, trial.setting, {}), load(trial.source)
        jobs[together][0].entries[key] = trial.entry
    return list(jobs.values())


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
    earlier = {} if fresh else _read_journal(journal)
    done = {key: earlier[key] for key in keys if key in earlier and "error" not in earlier[key]}
    pending = {key: trial for key, trial in zip(keys, trials, strict=True) if key not in done}
    total, jobs = len(done) + len(pending), _jobs(pending)
    progress(len(done), total)
    if jobs:
        finished = run_on_cluster(jobs, scheduler) if scheduler else run_here(jobs, n_workers)
        with closing(finished):
            for outcomes in finished:
                _append_to_journal(journal, outcomes)
                done |= outcomes
                progress(len(done), total)
    return pd.DataFrame(
        {**trial.cell, "method": trial.entry.name, **done[key], "error": done[key].get("error", "")}
        for key, trial in zip(keys, trials, strict=True)
    )
