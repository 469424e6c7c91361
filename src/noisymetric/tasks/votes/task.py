"""Votes on the rows of a table. The majority takes the place of the given label."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from noisymetric.columns.giveaways import Finder
from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.decisions.cases import Cases
from noisymetric.decisions.file import MODEL, Decisions
from noisymetric.decisions.fingerprints import Fingerprints
from noisymetric.decisions.hashing import parts_of
from noisymetric.decisions.targets import Target
from noisymetric.engine.audit import Audit
from noisymetric.io.features import expand_names
from noisymetric.io.sheet import INDEX_NAMES, Sheet
from noisymetric.options import Options
from noisymetric.supervision.observations import Observations
from noisymetric.supervision.reviews import as_table
from noisymetric.supervision.vote_tables import check_balance
from noisymetric.tasks.base import Fitted
from noisymetric.tasks.contents import Contents
from noisymetric.tasks.labels.class_names import ClassNames
from noisymetric.tasks.labels.reading import learnable_rows
from noisymetric.tasks.labels.task import LabelTask
from noisymetric.tasks.labels.view import LabelView
from noisymetric.tasks.reviewable import FEATURES, READING, command
from noisymetric.tasks.votes.final import FinalLabels
from noisymetric.tasks.votes.giveaways import find_in_votes
from noisymetric.tasks.votes.judge import VoteJudge, audit_votes
from noisymetric.tasks.votes.reading import VoteReader
from noisymetric.tuning.lesson import Teach
from noisymetric.wording import Line, count

MAX_NEEDING_VOTES = 10


def _tallies(crowd: Observations) -> list[str]:
    """Such as "rock (3); pop (1)", for each item."""
    cells, names = crowd.tally.tocoo(), [*map(str, crowd.classes)]
    order = np.lexsort((-cells.data, cells.row))
    codes, votes = cells.col[order].tolist(), cells.data[order].tolist()
    parts = [f"{names[code]} ({n})" for code, n in zip(codes, votes, strict=True)]
    return ["; ".join(parts[start:end]) for start, end in pairwise(crowd.tally.indptr.tolist())]


class VoteView(LabelView):
    lacking = "without a vote"

    def python_step(self, has_ids: bool) -> list[tuple[str, str]]:
        return []

    def needing_votes(self) -> Ints:
        return self.audit.next_to_vote(MAX_NEEDING_VOTES)


@dataclass(frozen=True, eq=False)
class VoteTask(LabelTask):
    words = VoteJudge.words
    view_type = VoteView
    takes = ("label", "votes", "annotator", "gold", "group", "abstain", "class_balance")
    refusals: ClassVar = {"label_file": "Give a file of votes with --votes, not with --label-file."}

    crowd: Observations
    rejected: int
    bare: bool
    """Whether the items have nothing but their ids."""

    @classmethod
    def claims(cls, table: Path, options: Options) -> bool:
        return bool(options.votes or options.annotator)

    @classmethod
    def corrected_file(cls, table: Path, options: Options) -> Path:
        return options.votes or table

    @classmethod
    def _read(cls, table: Path, options: Options, opened: Sheet | None) -> Self:
        voted = VoteReader(options).read(table)
        assert voted.data.labels is not None
        try:
            expand_names(voted.data.sheet, options.show, "--show")
        except ValueError as error:
            raise ValueError(
                f"{error} --show takes the items' own columns, and no votes: those are listed "
                "anyway, as 'tally'."
            ) from error
        data, content = voted.data, voted.content
        if not learnable_rows(data).all():
            warn(f"Votes are learned from in every split. {data.split_name!r} is only left out.")
        gold = None if voted.gold is None else as_table(voted.gold, len(voted.gold))
        prints = Fingerprints(partial(parts_of, content, id=data.id_name), content.n_rows)
        others = set(content.columns) - {data.id_name, *INDEX_NAMES}
        bare = not (others or content.main_matrix or content.files)
        parts = voted.data.labels, prints, voted.crowd, voted.rejected, bare
        return cls(options, data, *parts, reviewed=gold)

    def _finder(self) -> Finder:
        return partial(find_in_votes, self.crowd)

    @property
    def contents(self) -> Contents:
        return replace(super().contents, classes=self.crowd.n_classes, label_noun="vote")

    def _class_names(self) -> ClassNames:
        return ClassNames.of(self.crowd.classes, self._answers)

    def _audit(self, names: ClassNames, metric: Any) -> Audit:
        crowd = self.crowd.recoded(*np.unique(names.typed(self.crowd.classes), return_inverse=True))
        X = self.X if self.data.X.shape[1] else None
        parts = [
            one.rpartition("=") for text in self.options.class_balance for one in text.split(",")
        ]
        given = {name.strip(): share for name, _, share in parts} or None
        if (balance := check_balance(given, self.crowd.classes)) is not None:
            balance = balance[np.argsort(names.typed(self.crowd.classes))]
        return audit_votes(X, crowd, class_balance=balance, **self._shared(names, metric))

    def _audit_for_distance(self, names: ClassNames) -> Audit:
        return self._audit(names, None)

    def fit(self, metric_only: bool) -> Fitted:
        if not self.data.X.shape[1]:
            raise ValueError(
                f"{self.data.sheet.path} has no column to learn from. audit needs none."
            )
        return super().fit(metric_only)

    def teacher(self) -> Teach:
        raise ValueError(
            "tune takes one label a text. Merge the votes with noisymetric apply, and tune on the "
            "labels that it writes."
        )

    def _verdicts(self, audit: Audit) -> pd.DataFrame:
        table, rows = super()._verdicts(audit), self.data.rows
        table["votes"] = pd.Series(self.crowd.sizes, rows).reindex(table.index, fill_value=0)
        table["tally"] = pd.Series(_tallies(self.crowd), rows)
        table[["needs_vote", "label_from"]] = audit.table[["needs_vote", "label_from"]].set_axis(
            rows
        )
        return table

    def remarks(self, audit: Audit) -> list[Line]:
        text = f"{count(self.rejected, 'assignment')}, whose votes are left out"
        lines = [Line("Rejected", text, {"rejected": self.rejected})] if self.rejected else []
        if not audit.reliable:
            return lines
        table = audit.table.dropna(subset="p_wrong")
        changed = int((table["likeliest"] != table["given"]).sum())
        facts = {"overruled": changed, "confidence": float(table["confidence"].mean())}
        lines.append(
            Line("Consensus", f"overrules the majority on {count(changed, 'item')}", facts)
        )
        if guessed := int(audit.table["label_from"].eq("features").sum()):
            text = f"{count(guessed, 'item')}, labelled from the features alone: see 'label_from'"
            lines.append(Line("No vote", text, {"from_features": guessed}))
        return lines

    def cases(self, decisions: Decisions | None = None) -> Cases:
        classes = [*self.crowd.classes, *self._answers]
        return replace(super().cases(decisions), derived=True, bare=self.bare, more_classes=classes)

    def without(self, removed: Ints) -> Self:
        """They are dropped, since an item without votes would get a label from its features."""
        data, stays = self.data, ~np.isin(self.data.rows, removed)
        if stays.all():
            return self
        crowd, table = self.crowd[stays[self.crowd.item]], data.table
        item = (np.cumsum(stays) - 1)[crowd.item]
        table = table and table.take(np.flatnonzero(stays))
        return replace(
            self,
            data=replace(data, X=data.X[stays], rows=data.rows[stays], table=table),
            crowd=replace(crowd, item=item, majority=self.crowd.majority[stays]),
        )

    def _consensus(self) -> pd.DataFrame:
        table = (audit := self.audit()).table
        label = self.view(audit).spell(table["likeliest"])
        basis = table["label_from"].to_numpy(object, True)
        if self.reviewed is not None:  # those that a person has decided are named later
            basis[self.reviewed["item"].to_numpy(int)] = "gold"
        columns = {
            "label": label,
            "label_from": basis,
            "confidence": table["confidence"].to_numpy(),
        }
        return pd.DataFrame(columns, self.data.rows)

    @classmethod
    def target(cls, table: Path, options: Options, decisions: Decisions) -> Target:
        """A model's answers play no part in the consensus."""
        people = [one for one in decisions.entries if one.status != MODEL]
        task = cls.open(table, options, replace(decisions, entries=people))
        cases = task.cases(decisions)
        return FinalLabels(
            task.data.sheet, "", cases, decided=task.decided, consensus=task._consensus
        )

    def next_step(self, *decisions: Path) -> tuple[str, str]:
        flags = self.options.as_flags(
            *self.takes, *READING, *FEATURES, "keep_columns", "method", "seed"
        )
        words = self.data.sheet.path, *decisions, *flags, "-o", "final-labels.csv"
        return "To write each item's final label", command("apply", *words)
