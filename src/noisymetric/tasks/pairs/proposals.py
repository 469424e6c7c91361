"""Records without a file of pairs: a matcher proposes some, and the decisions are the marks."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.warn import warn
from noisymetric.decisions.cases import Cases
from noisymetric.decisions.file import FINAL, MODEL, PAIR, Decision, Decisions
from noisymetric.decisions.fingerprints import Fingerprints
from noisymetric.decisions.hashing import parts_of
from noisymetric.decisions.standing import review_table, standing
from noisymetric.decisions.targets import Target
from noisymetric.engine.audit import Audit, build_audit
from noisymetric.io.formats import holds_pictures
from noisymetric.learners.catalog import MATCHER
from noisymetric.learners.devices import check_device
from noisymetric.learners.matching.binding import Binding
from noisymetric.learners.matching.fitting import measure, measure_decided, start_fit
from noisymetric.learners.matching.linking import measure_again, records_for
from noisymetric.options import Options
from noisymetric.tasks.base import NOTHING_TO_LEARN, Fitted
from noisymetric.tasks.compare import Comparison
from noisymetric.tasks.pairs.decided import PairFinder, decided_pairs
from noisymetric.tasks.pairs.judge import RecordJudge
from noisymetric.tasks.pairs.matching import ToMatch, load_matcher
from noisymetric.tasks.pairs.proposing import ProposalJudge, ProposalView
from noisymetric.tasks.pairs.reading import MarkedPairs
from noisymetric.tasks.pairs.records import OF_RECORDS, Ends, asks_for_matcher
from noisymetric.tasks.pairs.targets import lone_pair_target
from noisymetric.tasks.pairs.task import PairTask
from noisymetric.tasks.reviewable import FEATURES, READING, command
from noisymetric.tasks.view import View

_TO_MATCH = ("id", "sheet", "encoding", "missing", "decimal", "source", "columns", "duplicates_in")


def _proposer(ends: Ends, options: Options, decided: Ints) -> ProposalJudge:
    if options.matcher is None:
        matcher, *records = ends.for_matcher(options)
        measured = measure(matcher, start_fit(matcher, *records), decided, None)
        return ProposalJudge(matcher, measured, decided, Binding.of(None, 0))
    assert ends.files is not None
    if options.text_model or options.picture_model:
        raise ValueError("A matcher has its own pretrained models. Name none with --matcher.")
    matcher = load_matcher(options.matcher, options.device).set_params(random_state=options.seed)
    read = ToMatch.read(ends.files, matcher, options)
    if not np.array_equal(read.rows, ends.data.rows):
        raise ValueError("--missing drop leaves other rows for the matcher. Pass --features too.")
    measured, earlier = measure_again(
        matcher, records_for(matcher, read.table, *read.sources), decided
    )
    return ProposalJudge(matcher, measured, np.vstack([decided, earlier.pairs]), earlier)


@dataclass(frozen=True, eq=False)
class ProposalTask(PairTask):
    takes = (*OF_RECORDS, "matcher")
    guessed = True

    proposer: ProposalJudge | None = field(default=None, kw_only=True)

    @classmethod
    def claims(cls, table: Path, options: Options) -> bool:
        """Unless a matcher is asked for, a folder has labels of its own."""
        blank = set(options.evidence) <= set(cls.takes)
        return blank and (not holds_pictures(table) or asks_for_matcher(options))

    @classmethod
    def check(cls, options: Options) -> None:
        """With another method than the matcher, it is labels that are missing. Reading says so."""
        check_device(options.device, MATCHER.build())

    @classmethod
    def check_audit(cls, options: Options) -> None:
        """As for `check`."""

    @classmethod
    def read(cls, table: Path, options: Options) -> Self:
        return cls.to_review(table, options, partial(Decisions, PAIR, []))

    @classmethod
    def to_review(cls, table: Path, options: Options, earlier: Callable[[], Decisions]) -> Self:
        """The likeliest pairs and the decided ones, each with the matcher's guess as its mark."""
        data = (ends := Ends.read(table, options)).data
        if ends.files is None:
            raise ValueError(NOTHING_TO_LEARN)
        if not asks_for_matcher(options):
            warn("There are no labels or marks, so pairs of records are proposed, as with --match.")
        decided = data.positions(decided_pairs(earlier(), data.index)[0])
        judge = _proposer(ends, options, decided[(decided >= 0).all(axis=1)])
        pairs, guesses = judge.pairs, judge.given == 1
        rows, by_id = partial(parts_of, data.sheet, id=data.id_name), bool(data.id_name)
        prints = Fingerprints(lambda: [part.at(data.rows[pairs]) for part in rows()], len(pairs))
        every = np.arange(len(pairs))
        marked = MarkedPairs(pairs, guesses, every, data.sheet.title, None, by_id, None, prints)
        return cls(options, data, marked, ends, proposer=judge)

    @classmethod
    def open(cls, table: Path, options: Options, decisions: Decisions) -> Self:
        if options.matcher is not None:
            raise ValueError("--matcher serves a review. Give the decisions to match.")
        if not decisions.of_pairs:
            raise ValueError(NOTHING_TO_LEARN)
        if options.method is not None and not asks_for_matcher(options):
            raise ValueError("Decisions alone fit a matcher. Leave out --method.")
        data = (ends := Ends.read(table, replace(options, match=True))).data
        found, decided = decided_pairs(decisions, data.index)
        pairs = data.positions(found)
        # The mark is what stands, or else the newest answer.
        marks = {at: (standing(made) or made[-1]).corrected for at, made in decided.items()}
        kept = np.array([at for at in sorted(marks) if marks[at] and pairs[at].min() >= 0], int)
        if not len(kept):
            raise ValueError("No decision says of two records whether they are the same.")
        same = np.array([marks[at] == "same" for at in kept], bool)
        marked = MarkedPairs(pairs[kept], same, kept, "", None, bool(data.id_name))
        reviews = review_table(dict(enumerate(decided[at] for at in kept)), cls.view_type.parse)
        # Where it stands, a review is the mark itself, and no second opinion on it.
        sure = np.array([standing(decided[at]) is not None for at in kept], bool)
        item = reviews["item"].to_numpy(int)
        agrees = sure[item] & (reviews["label"] == same[item]) & (reviews["status"] != MODEL)
        reviews.loc[agrees, "status"] = FINAL
        return cls(options, data, marked, ends, decided=decided, reviewed=reviews)

    def audit(self) -> Audit:
        if self.proposer is not None:
            return build_audit(self.proposer, None)
        matcher, *records = self.ends.for_matcher(self.options)
        marks = self.marked.pairs, self.marked.similar
        measured = measure_decided(matcher, start_fit(matcher, *records), *marks)
        return build_audit(RecordJudge(matcher, measured, None), self.reviewed)

    def view(self, audit: Audit) -> View:
        if self.proposer is None:
            return super().view(audit)
        return ProposalView(audit, self.data.X, self.marked.pairs, self.row_names()[1])

    def cases(self, decisions: Decisions | None = None) -> Cases:
        find = PairFinder(self.data.index)
        ends = np.asfortranarray(self.data.rows[self.in_file.pairs])

        def finder(one: Decision) -> list[int]:
            first, second = find(one)
            start, end = np.searchsorted(ends[:, 0], [first, first + 1])
            return [*map(int, start + np.flatnonzero(ends[start:end, 1] == second))]

        return replace(super().cases(), finder=finder)

    def fit(self, metric_only: bool) -> Fitted:
        def compare() -> Comparison:
            raise TooLittleDataError("The reviewed pairs are the doubtful ones, and no fair test.")

        return replace(super().fit(metric_only), compare=compare)

    def listed(self, audit: Audit) -> pd.DataFrame:
        """Decisions alone serve a fit. An audit would judge them against themselves."""
        raise ValueError(NOTHING_TO_LEARN)

    @classmethod
    def target(cls, table: Path, options: Options, decisions: Decisions) -> Target:
        """``table`` is then the file of pairs itself."""
        return lone_pair_target(table, options.encoding, decisions)

    @classmethod
    def audit_target(
        cls, table: Path, options: Options, decisions: Decisions, target: Target
    ) -> tuple[View, Ints]:
        raise ValueError("--accept needs the features: give their table, and the pairs by --pairs.")

    def next_step(self, *decisions: Path) -> tuple[str, str]:
        options = self.options
        tables = [path for path in (self.data.sheet.path, options.other) if path is not None]
        files = [word for path in decisions for word in ("--decisions", path)]
        flags = options.as_flags(*_TO_MATCH)
        merging = "--merge", "-o", "merged.csv"
        if options.matcher is not None:
            words = *tables, *flags, *options.as_flags("features", "ignore"), *files, *merging
            return "To merge the records", command("match", options.matcher, *words)
        more = options.as_flags(*(n for n in (*READING, *FEATURES, "seed") if n not in _TO_MATCH))
        fit = command("fit", *tables, "--match", *flags, *more, *files, "-o", "matcher.npz")
        match = command("match", "matcher.npz", *tables, *flags, *files, *merging)
        return "To fit a matcher and merge the records", f"{fit} && {match}"
