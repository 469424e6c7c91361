"""Records without a file of pairs: a matcher proposes some, and the decisions are the marks."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.decisions.file import REMOVE, Decisions
from noisymetric.decisions.targets import Target
from noisymetric.engine.audit import Audit, build_audit
from noisymetric.io.formats import holds_pictures
from noisymetric.learners.catalog import MATCHER
from noisymetric.learners.devices import check_device
from noisymetric.learners.matching.matcher import measure_proposals
from noisymetric.options import Options
from noisymetric.tasks.base import NOTHING_TO_LEARN
from noisymetric.tasks.pairs.judge import RecordJudge
from noisymetric.tasks.pairs.reading import MarkedPairs, mark_word
from noisymetric.tasks.pairs.records import asks_for_matcher, for_matcher, read_ends
from noisymetric.tasks.pairs.targets import lone_pair_target
from noisymetric.tasks.pairs.task import PairTask
from noisymetric.tasks.reviewable import FEATURES, READING, command
from noisymetric.tasks.view import View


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
        marked = MarkedPairs(
            pairs, guesses, np.arange(len(pairs)), table.name, None, bool(data.id_name)
        )
        return cls(options, data, marked, True, proposer=RecordJudge(matcher, measured, None))

    @classmethod
    def open(cls, table: Path, options: Options, decisions: Decisions) -> Self:
        if not decisions.of_pairs:
            raise ValueError(NOTHING_TO_LEARN)
        if options.method is not None and not asks_for_matcher(options):
            raise ValueError("Decisions alone fit a matcher. Leave out --method.")
        data = read_ends(table, replace(options, method=MATCHER.name))[0]
        entries, index = decisions.entries, data.index
        for one in entries:
            for name in one.names:
                if len(rows := index.candidates(name)) != 1:
                    problem = f"names {len(rows)} rows" if rows else index.unknown("decisions")
                    raise ValueError(f"{one.place}: {name!r} {problem}.")
            if one.action != REMOVE and not mark_word(one.corrected):
                raise ValueError(f"{one.place}: {one.corrected!r} is not a mark.")
        ends = [index.candidates(name) for one in entries for name in one.names]
        pairs = data.positions(np.array(ends, int).reshape(-1, 2))
        same = np.array([mark_word(one.corrected) == "same" for one in entries], bool)
        stays = np.array([one.action != REMOVE for one in entries], bool)
        kept = np.flatnonzero(stays & (pairs >= 0).all(axis=1))
        marked = MarkedPairs(pairs[kept], same[kept], kept, "", None, bool(data.id_name))
        decided, reviewed = dict(enumerate(entries)), same[kept].astype(object)
        return cls(options, data, marked, True, decided=decided, reviewed=reviewed)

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

    def next_step(self, decisions: Path) -> tuple[str, str]:
        flags = self.options.as_flags(*READING, *FEATURES, *self.takes)
        words = self.data.sheet.path, *flags, "--decisions", decisions, "-o", "matcher.npz"
        return "To fit a matcher", command("fit", *words)
