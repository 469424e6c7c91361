"""Records without a file of pairs: a matcher proposes some, and the decisions are the marks."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.decisions.file import FINAL, MODEL, PAIR, Decision, Decisions
from noisymetric.decisions.fingerprints import Fingerprints, NotFoundError
from noisymetric.decisions.hashing import parts_of
from noisymetric.decisions.matching import lost, match
from noisymetric.decisions.standing import review_table, standing
from noisymetric.decisions.targets import Target
from noisymetric.engine.audit import Audit, build_audit
from noisymetric.io.dataset import Dataset
from noisymetric.io.formats import holds_pictures
from noisymetric.learners.catalog import MATCHER
from noisymetric.learners.devices import check_device
from noisymetric.learners.matching.matcher import measure_proposals
from noisymetric.options import Options
from noisymetric.tasks.base import NOTHING_TO_LEARN
from noisymetric.tasks.pairs.judge import RecordJudge
from noisymetric.tasks.pairs.reading import MarkedPairs, pair_cases
from noisymetric.tasks.pairs.records import asks_for_matcher, for_matcher, read_ends
from noisymetric.tasks.pairs.targets import lone_pair_target
from noisymetric.tasks.pairs.task import PairTask
from noisymetric.tasks.reviewable import FEATURES, READING, command
from noisymetric.tasks.view import View


def _ends(entries: list[Decision], data: Dataset) -> Ints:
    """The two rows of the file that each decision is about."""
    index, ends = data.index, []
    prints = Fingerprints(partial(parts_of, data.sheet, id=data.id_name), data.sheet.n_rows)
    for one in entries:
        named = [index.candidates(name) for name in one.names]
        if one.content:
            try:
                alike = [rows.tolist() for rows in prints.ends(one.content)]
            except NotFoundError as why:
                raise lost(one, why, data.sheet.path.name) from None
            # Exact copies are told apart by their names, as long as those still fit.
            if not all(len(n) == 1 and n[0] in rows for n, rows in zip(named, alike, strict=True)):
                named = [alike[0][:1], alike[1][-1:]]
        for name, rows in zip(one.names, named, strict=True):
            if len(rows) != 1:
                problem = f"names {len(rows)} rows" if rows else index.unknown("decisions")
                raise ValueError(f"{one.place}: {name!r} {problem}.")
        ends.append([*named[0], *named[1]])
    return np.array(ends, int).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class ProposalTask(PairTask):
    takes = ("source",)
    guessed = True

    proposer: RecordJudge | None = field(default=None, kw_only=True)

    @classmethod
    def claims(cls, table: Path, options: Options) -> bool:
        """Unless a matcher is asked for, a folder has labels of its own."""
        blank = set(options.evidence) <= set(cls.takes)
        return blank and (
            not holds_pictures(table) or asks_for_matcher(options) or bool(options.source)
        )

    @classmethod
    def check(cls, options: Options) -> None:
        """With another method than the matcher, it is labels that are missing. Reading says so."""
        check_device(options.device, MATCHER.build())

    @classmethod
    def check_audit(cls, options: Options) -> None:
        """As for `check`."""

    @classmethod
    def read(cls, table: Path, options: Options) -> Self:
        """For a first review: the likeliest pairs, each with the matcher's guess as its mark."""
        data, as_records = read_ends(table, options)
        if not as_records:
            raise ValueError(NOTHING_TO_LEARN)
        warn("There are no labels or marks, so pairs of records are proposed, each with a guess.")
        matcher, records, sources = for_matcher(data, options)
        measured = measure_proposals(matcher, records, sources)
        pairs, guesses = measured.scored.pairs[measured.scored.asked], measured.marks.given == 1
        rows, by_id = partial(parts_of, data.sheet, id=data.id_name), bool(data.id_name)
        prints = Fingerprints(lambda: [part.at(data.rows[pairs]) for part in rows()], len(pairs))
        every = np.arange(len(pairs))
        marked = MarkedPairs(pairs, guesses, every, table.name, None, by_id, None, prints)
        return cls(options, data, marked, True, proposer=RecordJudge(matcher, measured, None))

    @classmethod
    def open(cls, table: Path, options: Options, decisions: Decisions) -> Self:
        if not decisions.of_pairs:
            raise ValueError(NOTHING_TO_LEARN)
        if options.method is not None and not asks_for_matcher(options):
            raise ValueError("Decisions alone fit a matcher. Leave out --method.")
        data = read_ends(table, replace(options, method=MATCHER.name))[0]
        # A pair is known by its rows from here on, and people may differ on it.
        ends = _ends(decisions.entries, data)
        found, rows = np.unique(ends, axis=0, return_inverse=True)
        names = data.row_names()[1].astype(str).astype(object)[found.T]
        entries = [
            replace(one, names=(*names[:, at],), row=at, source="", content="")
            for one, at in zip(decisions.entries, rows.ravel().tolist(), strict=True)
        ]
        given = np.full(len(found), "same", object)
        cases = replace(pair_cases("", names, given, np.arange(len(found))), derived=True)
        decided, pairs = match(Decisions(PAIR, entries), cases), data.positions(found)
        # The mark is what stands, or else the newest answer.
        marks = {at: (standing(made) or made[-1]).corrected for at, made in decided.items()}
        kept = np.array([at for at in sorted(marks) if marks[at] and pairs[at].min() >= 0], int)
        same = np.array([marks[at] == "same" for at in kept], bool)
        marked = MarkedPairs(pairs[kept], same, kept, "", None, bool(data.id_name))
        reviews = review_table(dict(enumerate(decided[at] for at in kept)), cls.view_type.parse)
        # Where it stands, a review is the mark itself, and no second opinion on it.
        sure = np.array([standing(decided[at]) is not None for at in kept], bool)
        item = reviews["item"].to_numpy(int)
        agrees = sure[item] & (reviews["label"] == same[item]) & (reviews["status"] != MODEL)
        reviews.loc[agrees, "status"] = FINAL
        return cls(options, data, marked, True, decided=decided, reviewed=reviews)

    def audit(self) -> Audit:
        return super().audit() if self.proposer is None else build_audit(self.proposer, None)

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
        flags = self.options.as_flags(*READING, *FEATURES, *self.takes)
        files = [word for path in decisions for word in ("--decisions", path)]
        words = self.data.sheet.path, *flags, *files, "-o", "matcher.npz"
        return "To fit a matcher", command("fit", *words)
