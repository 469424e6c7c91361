"""The records of one file or two, as a saved matcher takes them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import quote
from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.decisions.file import Decisions
from noisymetric.decisions.standing import standing_decisions, warn_of_disputes
from noisymetric.io.formats import check_readable, read_sheet
from noisymetric.io.records import RecordFiles, read_records
from noisymetric.io.sheet import unnamed
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.learners.matching.records import with_fields
from noisymetric.learners.persistence import load
from noisymetric.options import RecordOptions
from noisymetric.tasks.pairs.decided import decided_pairs


def load_matcher(path: str | os.PathLike[str], device: str | None) -> Matcher:
    check_readable(Path(path))
    if not isinstance(model := load(path), Matcher):
        raise ValueError(f"{path} holds no matcher. Fit one with --match.")
    if model.metric_ is not None and model.metric_.encoder_ is not None:
        model.metric_.encoder_.set_params(device=device)
    return model


@dataclass(frozen=True)
class ToMatch:
    files: RecordFiles
    table: Table
    rows: Ints
    """The position in the files of each record that is kept."""

    @classmethod
    def read(cls, files: RecordFiles, model: Matcher, options: RecordOptions) -> Self:
        sheet, wanted = files.sheet, {None, *files.wanted(options)}
        used = {name: kind for name, kind in model.kinds_.items() if sheet.match(name) in wanted}
        lone = [name for name in model.kinds_ if sheet.match(name) in files.unpaired]
        advice = f"Only one file has {quote(lone)}. --columns LEFT=RIGHT pairs two columns."
        if lone and not model.fields_.keys() & used.keys() and model.fields_.keys() & {*lone}:
            raise ValueError(f"The files share none of the model's texts. {advice}")
        if not used:
            raise ValueError("--ignore and --features leave none of the model's columns.")
        table, rows = read_records(sheet, used, model.coded_, options)
        whose, hint = f"The records of {sheet.title}", f" {advice}" * bool(lone)
        table = with_fields(replace(table, ids=files.ids(rows)), model.kinds_, whose, hint)
        return cls(files, table, rows)

    @property
    def sources(self) -> tuple[NDArray[Any] | None, list[str]]:
        """Also those that have duplicates."""
        return self.files.sources(self.rows), self.files.duplicates_in

    def _positions(self, rows: Ints) -> Ints:
        """−1 for an empty cell or a dropped record."""
        return np.where(np.isin(rows, self.rows), np.searchsorted(self.rows, rows), -1)

    def given_pairs(self, path: Path, options: RecordOptions) -> Ints:
        """The first two columns. With two files, they name a record of each."""
        ends = self.files.index.ends

        def is_data(row: list[str]) -> bool:
            return all(end.candidates(cell) for end, cell in zip(ends, row, strict=False))

        sheet = read_sheet(path, options.encoding, is_data=is_data)
        names = [name for name in sheet.columns if name != unnamed(0)]
        names = ["first", "second"] if {"first", "second"} <= set(names) else names
        if len(names) < 2:
            raise ValueError(f"{path} must have two columns that name records.")
        if len(names) > 2:
            warn(f"{path}: took {names[0]!r} and {names[1]!r} as the pair.")
        rows = self.files.index.require_pairs(sheet, names[:2], options.drop)
        if not (kept := ((pairs := self._positions(rows)) >= 0).all(axis=1)).all():
            warn(
                f"{path}: left out {np.sum(~kept):,} of {len(pairs):,} pairs, which have an empty "
                "cell or a dropped record."
            )
        return np.asarray(pairs[kept])

    def reviewed(self, decisions: Decisions) -> Ints:
        """As `Matcher.match` takes them."""
        found, decided = decided_pairs(decisions, self.files.index)
        warn_of_disputes(decided, "pair")
        marks = {
            at: one.corrected for at, one in standing_decisions(decided).items() if one.corrected
        }
        same = [mark == "same" for mark in marks.values()]
        table = np.c_[self._positions(found[[*marks]]), np.array(same, int)]
        return np.asarray(table[(table >= 0).all(axis=1)])
