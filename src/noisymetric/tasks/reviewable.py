"""What a task adds in order to have a report, a review and a corrected copy."""

import shlex
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.cells import cell_text
from noisymetric.columns.excerpt import Excerpt
from noisymetric.columns.frames import Table
from noisymetric.columns.kinds import TEXT, VECTOR
from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.decisions.cases import Cases
from noisymetric.decisions.file import COLUMNS, FINAL, REMOVE, Decisions, column_names
from noisymetric.decisions.matching import match
from noisymetric.decisions.standing import review_table, standing_decisions, unprompted_removals
from noisymetric.decisions.targets import Target
from noisymetric.engine.audit import Audit
from noisymetric.io.features import column_kind, expand_names
from noisymetric.io.formats import holds_pictures
from noisymetric.io.sheet import Sheet
from noisymetric.io.write import free_heading
from noisymetric.options import Options
from noisymetric.tasks.base import Task
from noisymetric.tasks.view import View
from noisymetric.wording import many_removals

READING = ("id", "sheet", "encoding", "keep_case")
FEATURES = ("features", "ignore", "kinds", "text_model", "picture_model", "missing", "decimal")
"""The options that a next command needs in order to find the same rows, and the same features."""
_FOR_AUDITS = ("group", "source", "duplicates_in", "match", "proba", "order")
NEIGHBOUR_CHARACTERS = 200


def command(*words: object) -> str:
    return shlex.join(["noisymetric", *map(str, words)])


def most_suspect_first(table: pd.DataFrame, by: str = "p_wrong") -> pd.DataFrame:
    table = table.sort_values(["suspect", by], ascending=False)
    return table.round(dict.fromkeys(["p_wrong", "confidence", "needs_vote", "p_stray", by], 6))


@dataclass(frozen=True, eq=False)
class Reviewable(Task):
    view_type: ClassVar[type[View]]
    guessed: ClassVar[bool] = False
    """Whether the given values are only the model's own guesses."""
    read_by: ClassVar[tuple[str, ...]] = READING
    """The options without which its values would be read in another way."""

    @classmethod
    def open(cls, table: Path, options: Options, decisions: Decisions) -> Self:
        return cls.read(table, options).with_decisions(decisions)

    @classmethod
    def to_review(cls, table: Path, options: Options, earlier: Callable[[], Decisions]) -> Self:
        """It learns nothing from the ``earlier`` decisions, but has a case for each."""
        return cls.read(table, options)

    @classmethod
    def corrected_file(cls, table: Path, options: Options) -> Path:
        """The file that decisions are about."""
        return table

    def view(self, audit: Audit) -> View:
        return self.view_type(audit, self.data.X, None)

    def shown(self, view: View) -> Excerpt:
        """Of the features, after the columns that --show asks for."""
        data, sheet = self.data, self.data.sheet
        chosen = Excerpt.of(data.table or Table({}), data.kinds, view.classes_of_rows())
        asked = expand_names(sheet, self.options.show, "--show")
        texts = [name for name in asked if column_kind(sheet, name) == TEXT]
        # As the file writes them, and not as they were parsed.
        cells = {n: np.array(sheet.text(n), object)[data.rows] for n in [*asked, *chosen.columns]}
        return Excerpt(dict(cells), list(dict.fromkeys(texts + chosen.texts)))

    def readable(self, cases: Ints) -> dict[str, list[str]]:
        """What a model needs in order to judge some rows of the audit's table: the columns that
        --show asks for, and the features, uncut."""
        sheet, rows = self.data.sheet, self.data.rows[cases].tolist()
        names = expand_names(sheet, self.options.show, "--show")
        names += [name for name, kind in self.data.kinds.items() if kind != VECTOR]
        columns = ((name, sheet.columns[name]()) for name in names)
        return {name: [cell_text(cells[row]) for row in rows] for name, cells in columns}

    def blank_decisions(
        self, listed: Ints, cells: dict[str, list[str]], reviewer: str = "", status: str = ""
    ) -> pd.DataFrame:
        """To fill in, for some rows of the audit's table, with further ``cells`` beside them."""
        cases = self.cases()[self.audited]
        blank = (cases.decision(at, None, "", reviewer, status, drawn=False) for at in listed)
        lines = [dict(zip(cases.headings, one.names, strict=True)) | one.cells() for one in blank]
        frame = pd.DataFrame(lines, columns=column_names(cases.headings), dtype=object)
        frame = frame.drop(columns="suggested").assign(decision="")
        shown: dict[str, list[str]] = {}
        for name, column in cells.items():
            shown[free_heading(name, [*frame, *COLUMNS, *shown])] = column
        return frame.join(pd.DataFrame(shown, dtype=object))

    @abstractmethod
    def cases(self, decisions: Decisions | None = None) -> Cases:
        """As decisions name them. It may hold more than the audit judges: see `audited`."""

    @property
    @abstractmethod
    def audited(self) -> Ints:
        """The position among `cases` of each row of the audit's table, rising."""

    @property
    @abstractmethod
    def lines(self) -> Ints | None:
        """The number that a spreadsheet shows beside each row of the audit's table."""

    @abstractmethod
    def without(self, removed: Ints) -> Self:
        """With no more to learn from some of `cases`."""

    def row_names(self) -> tuple[str, NDArray[Any]]:
        """A heading, and what a page calls each row of `X`."""
        heading, names = self.data.row_names()
        return heading, names[self.data.rows]

    def with_decisions(self, decisions: Decisions) -> Self:
        if not decisions.entries:
            return self
        found = match(decisions, cases := self.cases(decisions))
        stands = standing_decisions(found)
        removed = np.array([at for at, one in stands.items() if one.action == REMOVE], int)
        # Only our own pages and lists, which have fingerprints, say what was suggested.
        ours = any(one.content for one in decisions.entries)
        doubtful = unprompted_removals(stands.values()) if ours else len(removed)
        if caution := many_removals(doubtful, len(stands)):
            warn(caution)
        table = review_table(found, self.view_type.parse)
        if (gold := self.reviewed) is not None:
            gold = gold.assign(item=self.audited[gold["item"]])
            table = pd.concat([gold, table]) if len(table) else gold
        task = self.without(removed)
        table = table[~table["item"].isin(removed) & table["item"].isin(task.audited)]
        table = table.assign(item=np.searchsorted(task.audited, table["item"].to_numpy(int)))
        decided = {int(cases.rows[at]): made for at, made in found.items()}
        return replace(task, reviewed=table.reset_index(drop=True), decided=decided)

    def corrected(self, given: NDArray[Any]) -> NDArray[Any]:
        """The values ``given`` in the audit's table, with gold and what people have decided."""
        if self.reviewed is None:
            return given
        values, final = given.copy(), self.reviewed[self.reviewed["status"] == FINAL]
        values[final["item"].to_numpy(int)] = final["label"].to_numpy()
        cases = self.cases()[self.audited]
        for row, one in standing_decisions(self.decided).items():
            for at in cases.placed(row) if one.corrected else ():
                values[at] = self.view_type.parse(one.corrected)
        return values

    @classmethod
    @abstractmethod
    def target(cls, table: Path, options: Options, decisions: Decisions) -> Target:
        """The file to correct, opened without its features."""

    @classmethod
    @abstractmethod
    def table_target(cls, sheet: Sheet, options: Options, decisions: Decisions) -> Target:
        """The same for a table in memory."""

    @classmethod
    def audit_target(
        cls, table: Path, options: Options, decisions: Decisions, target: Target
    ) -> tuple[View, Ints]:
        """An audit with the decisions, and the row of ``target`` that each of its cases is in."""
        task = cls.open(table, options, decisions)
        return task.view(task.audit()), task.cases().rows[task.audited]

    def next_step(self, *decisions: Path) -> tuple[str, str]:
        """What to do with the decisions: a purpose and a command."""
        table = self.data.sheet.path
        original = self.corrected_file(table, self.options)
        name = original.resolve().name
        output = "corrected-" + (name.partition(".")[0] if holds_pictures(original) else name)
        own = [name for name in self.takes if name not in _FOR_AUDITS]
        own += ["features"] * bool(self.data.sheet.main_matrix)  # it chooses the array
        words = table, *decisions, *self.options.as_flags(*own, *self.read_by), "-o", output
        return "To write a corrected copy", command("apply", *words)
