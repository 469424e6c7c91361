"""A table, and a file of its rows in pairs that are marked same or different."""

import logging
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Ints
from noisymetric.decisions.cases import Cases
from noisymetric.decisions.file import PAIR, Decisions
from noisymetric.decisions.targets import Target
from noisymetric.decisions.typed import VERDICTS
from noisymetric.engine.audit import Audit, build_audit, reviewed_cases
from noisymetric.engine.findings import ClassFindings
from noisymetric.io.records import RecordFiles
from noisymetric.io.sheet import Sheet
from noisymetric.learners.catalog import MATCHER, Method
from noisymetric.learners.matching.fitting import measure_marked
from noisymetric.learners.matching.linking import warn_of_contradictions
from noisymetric.options import Options
from noisymetric.supervision.reviews import MARK_WORDS
from noisymetric.tasks.base import Fitted
from noisymetric.tasks.contents import Contents
from noisymetric.tasks.link_lessons import teach_pairs
from noisymetric.tasks.pairs.compare import compare_matcher, compare_on_pairs
from noisymetric.tasks.pairs.judge import PairJudge, RecordJudge, audit_pairs
from noisymetric.tasks.pairs.reading import MarkedPairs, pair_cases, read_pairs
from noisymetric.tasks.pairs.records import OF_RECORDS, Ends
from noisymetric.tasks.pairs.targets import pair_columns_target, pair_target
from noisymetric.tasks.pairs.view import PairView
from noisymetric.tasks.reviewable import (
    NEIGHBOUR_CHARACTERS,
    Reviewable,
    most_suspect_first,
)
from noisymetric.tasks.view import View
from noisymetric.tuning.lesson import Teach
from noisymetric.wording import Line

_log = logging.getLogger(__name__)

_NOT_BOTH = "Give labels or --pairs, not both. --ignore leaves a column of labels out."
_ONE_COLUMN = "Votes on pairs go in --pairs, with one column for --annotator."


@dataclass(frozen=True, eq=False)
class PairTask(Reviewable):
    words = PairJudge.words
    view_type = PairView
    takes: ClassVar[tuple[str, ...]] = ("label", "pairs", "annotator", *OF_RECORDS)
    refusals: ClassVar = {
        "label_file": _NOT_BOTH,
        "votes": _ONE_COLUMN,
        "matcher": "--matcher serves a review of its links, which takes no --pairs.",
        "group": "--group works with labels, not with --pairs. --ignore leaves a column out.",
    }
    default_method = "re-kissme"

    in_file: MarkedPairs
    ends: Ends
    removed: Ints | None = field(default=None, kw_only=True)

    @classmethod
    def claims(cls, table: Path, options: Options) -> bool:
        return options.pairs is not None

    @classmethod
    def check(cls, options: Options) -> None:
        if options.label is not None and not options.annotator:
            raise ValueError(_NOT_BOTH)
        if len(options.annotator) > 1:
            raise ValueError(_ONE_COLUMN)
        super().check(options)

    @classmethod
    def is_learned_by(cls, method: Method) -> bool:
        return method.pairs

    @classmethod
    def check_audit(cls, options: Options) -> None:
        if cls.named_method(options).name not in (cls.default_method, MATCHER.name):
            raise ValueError("Pairs are audited by re-kissme or matcher. Leave out --method.")

    @classmethod
    def corrected_file(cls, table: Path, options: Options) -> Path:
        return options.pairs or table

    @classmethod
    def read(cls, table: Path, options: Options) -> Self:
        assert options.pairs is not None
        ends = Ends.read(table, options)
        return cls(options, ends.data, read_pairs(options.pairs, ends.data, options), ends)

    @property
    def as_records(self) -> bool:
        """Whether the rows are for a matcher. The ``groups`` of ``data`` are then their sources."""
        return self.ends.files is not None

    @cached_property
    def marked(self) -> MarkedPairs:
        """Without those that decisions have removed."""
        return self.in_file[self.audited]

    @property
    def method(self) -> Method:
        return MATCHER if self.as_records else super().method

    @property
    def contents(self) -> Contents:
        m, same = len(self.marked.similar), int(self.marked.similar.sum())
        text = f"{m:,}, of which {same:,} are marked same and {m - same:,} different"
        line = Line("Pairs", text, {"pairs": m, "marked_same": same})
        read = replace(super().contents, judged=m, pairs=m, more=[line], group_noun="source")
        of_records = replace(
            read, recommended_text_model=None, other=self.options.other, answers_only=self.guessed
        )
        return of_records if self.as_records else read

    def audit(self) -> Audit:
        marks = self.marked.pairs, self.marked.similar
        annotators, seed = self.marked.annotators, self.options.seed
        if self.as_records:
            matcher, records, *sources = self.ends.for_matcher(self.options)
            measured = measure_marked(matcher, records, *marks, annotators, *sources)
            return build_audit(RecordJudge(matcher, measured, None), self.reviewed)
        _log.info("Auditing with %s", self.default_method)
        return audit_pairs(
            self.X, *marks, annotators=annotators, reviewed=self.reviewed, random_state=seed
        )

    def view(self, audit: Audit) -> View:
        return PairView(audit, self.data.X, self.marked.pairs)

    def listed(self, audit: Audit) -> pd.DataFrame:
        data, marked, view = self.data, self.marked, self.view(audit)
        first, second = data.row_names()[1][data.rows[marked.pairs]].T
        table = pd.DataFrame({"row": marked.rows, "first": first, "second": second})
        table[VERDICTS] = audit.table[VERDICTS]
        for key in ("given", "suggested", "likeliest"):
            table[key] = view.spell(table[key])
        if marked.annotators is not None:
            table["annotator"] = marked.annotators
        if (shown := self.shown(view)).columns:
            line = cache(partial(shown.line, length=NEIGHBOUR_CHARACTERS))
            for name, rows in zip(("first_row", "second_row"), marked.pairs.T, strict=True):
                table[name] = list(map(line, rows.tolist()))
        if self.reviewed is not None:
            table["reviewed"] = reviewed_cases(audit)
        table["content"] = [*map(self.cases().content, self.audited.tolist())]
        return most_suspect_first(table)

    def fit(self, metric_only: bool) -> Fitted:
        """Only the methods that audit learn from reviews and annotators. Another gets the
        corrected marks, or the annotators' consensus."""
        marked, seed, similar = self.marked, self.options.seed, self.corrected(self.marked.similar)
        marks = self.data.X, marked.pairs, similar, seed
        audits = self.method.name == self.default_method
        if self.as_records:
            audit = self.audit()
            assert isinstance(audit.judge, RecordJudge)
            assert isinstance(audit.findings, ClassFindings)
            names = self.row_names()[1]
            warn_of_contradictions(audit.judge.binding(audit.findings), len(names), names)
            return Fitted(audit.model, audit, partial(compare_matcher, audit.judge, *marks))
        compare = partial(compare_on_pairs, self.method.build(seed), *marks, self.options.device)
        model = self.method.build(seed)
        if marked.annotators is None and (self.reviewed is None or not audits):
            return Fitted(model.fit_pairs(self.X, marked.pairs, similar), None, compare)
        consensus = (audit := self.audit()).table["likeliest"].to_numpy()
        model = audit.model if audits else model.fit_pairs(self.X, marked.pairs, consensus)
        return Fitted(model, audit, compare)

    def teacher(self) -> Teach:
        marked = self.marked
        known: dict[str, Any] = {"annotators": marked.annotators, "reviewed": self.reviewed}
        return partial(teach_pairs, marked.pairs, marked.similar, **known)

    def record_in(self, model: Any) -> None:
        if not self.as_records:  # a matcher is fitted on the table itself
            super().record_in(model)

    def readable(self, cases: Ints) -> dict[str, list[str]]:
        columns = super().readable(self.marked.pairs[cases].ravel()).items()
        return {f"{end}_{n}": cells[at::2] for at, end in enumerate(PAIR) for n, cells in columns}

    def row_names(self) -> tuple[str, NDArray[Any]]:
        return super().row_names() if self.marked.by_id else ("row", self.data.rows)

    def cases(self, decisions: Decisions | None = None) -> Cases:
        marked, names = self.in_file, self.row_names()[1].astype(str).astype(object)
        given = np.array(MARK_WORDS, object)[marked.similar.astype(int)]
        cases = pair_cases(marked.source, names[marked.pairs.T], given, marked.rows)
        return replace(cases, fingerprints=marked.fingerprints, derived=self.guessed)

    @property
    def audited(self) -> Ints:
        every = np.arange(len(self.in_file.rows))
        return every if self.removed is None else np.delete(every, self.removed)

    @property
    def lines(self) -> Ints | None:
        return self.marked.lines

    def without(self, removed: Ints) -> Self:
        return replace(self, removed=removed)

    @classmethod
    def target(cls, table: Path, options: Options, decisions: Decisions) -> Target:
        assert options.pairs is not None
        return pair_target(RecordFiles.read(table, options), options.pairs, options)

    @classmethod
    def table_target(cls, sheet: Sheet, options: Options, decisions: Decisions) -> Target:
        return pair_columns_target(sheet, decisions)
