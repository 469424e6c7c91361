"""A file of decisions, brought to bear on the data that a workflow has read."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.decisions.file import CHANGE, PAIR, REMOVE, Decision, Decisions, read_decisions
from noisymetric.decisions.matching import Cases, match, names_by_id
from noisymetric.decisions.targets import label_cases
from noisymetric.io.dataset import Dataset
from noisymetric.io.pairs import MarkedPairs
from noisymetric.report.wording import many_removals
from noisymetric.supervision.reviews import MARK_WORDS
from noisymetric.workflows.paths import File

NO_DECISIONS = Decisions((), [])


def optional_decisions(path: File | None, encoding: str, id: str | None) -> Decisions:
    return NO_DECISIONS if path is None else names_by_id(read_decisions(Path(path), encoding), id)


def _row_cases(data: Dataset, id_name: str | None) -> Cases:
    return replace(label_cases(data.sheet, id_name, data.labels), derived=data.crowd is not None)


def file_cases(data: Dataset, marked: MarkedPairs | None) -> Cases:
    """Every row of the table, dropped ones too; or every pair that is used."""
    if marked is None:
        return _row_cases(data, data.id_name)
    names = data.row_names()[1] if marked.by_id else np.arange(data.sheet.n_rows).astype(str)
    ends = tuple(names.astype(object)[data.rows[end]] for end in marked.pairs.T)
    given = np.array(MARK_WORDS, object)[marked.similar.astype(int)]
    return Cases(marked.source, PAIR, ends, given, marked.rows)


def decision_cases(data: Dataset, marked: MarkedPairs | None) -> Cases:
    """One for each row of the audit's table."""
    cases = file_cases(data, marked)
    return cases[data.rows] if marked is None else cases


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


@dataclass(frozen=True, eq=False)
class Decided:
    """The data as an audit sees it: a removed row has no label or vote; a removed pair is gone."""

    data: Dataset
    marked: MarkedPairs | None
    reviewed: NDArray[Any] | None
    """For each row of ``X``, or each pair: the checked label or mark, or None."""
    by_row: dict[int, Decision]
    """By position in the file."""

    @classmethod
    def of(cls, data: Dataset, marked: MarkedPairs | None, decisions: Decisions) -> Self:
        gold = None if data.gold is None else np.where(data.gold == "", np.array(None), data.gold)
        if not decisions.entries:
            return cls(data, marked, None if gold is None else gold[data.rows], {})
        cases = file_cases(data, marked)
        if marked is None and decisions.headings and not cases.headings:
            cases = _row_cases(data, data.sheet.match(decisions.headings[0]))
        found = match(decisions, cases)
        removed = [at for at, one in found.items() if one.action == REMOVE]
        if caution := many_removals(len(removed), len(found)):
            warn(caution)
        reviewed = np.full(len(cases.rows), None, object) if gold is None else gold
        for at, one in found.items():
            if one.action != REMOVE:
                reviewed[at] = one.corrected if marked is None else one.corrected == "same"
        by_row = {int(cases.rows[at]): one for at, one in found.items()}
        if marked is not None:
            kept: Ints = np.delete(np.arange(len(reviewed)), removed)
            return cls(data, marked[kept], reviewed[kept], by_row)
        labels = cases.given.copy()
        labels[removed] = ""
        crowd = data.crowd and data.crowd[~np.isin(data.rows[data.crowd.item], removed)]
        return cls(replace(data, labels=labels, crowd=crowd), None, reviewed[data.rows], by_row)

    @property
    def n_reviewed(self) -> int:
        return 0 if self.reviewed is None else int(pd.notna(self.reviewed).sum())

    def corrected(self) -> tuple[Dataset, MarkedPairs | None]:
        """With the checked labels or marks in the place of the given ones."""
        data, marked = self.data, self.marked
        if self.reviewed is None:
            return data, marked
        checked = np.flatnonzero(pd.notna(self.reviewed))
        if marked is not None:
            similar = marked.similar.copy()
            similar[checked] = self.reviewed[checked]
            return data, replace(marked, similar=similar)
        labels = np.array(data.labels)
        labels[data.rows[checked]] = self.reviewed[checked]
        return replace(data, labels=labels), None
