"""A table with one value a row, in its own columns or in a file beside it."""

import logging
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.giveaways import Finder, find_giveaways
from noisymetric.core.arrays import Bools, Ints
from noisymetric.decisions.cases import Cases
from noisymetric.decisions.file import REMOVE, Decisions
from noisymetric.decisions.fingerprints import Fingerprints
from noisymetric.decisions.standing import binding, standing_decisions
from noisymetric.decisions.targets import Target
from noisymetric.engine.audit import Audit, reviewed_cases
from noisymetric.io.dataset import read_dataset
from noisymetric.io.features import expand_names
from noisymetric.io.formats import holds_pictures, read_sheet
from noisymetric.io.labels import class_reader
from noisymetric.io.sheet import Sheet
from noisymetric.io.values import Reader
from noisymetric.options import Options
from noisymetric.tasks.base import NOTHING_TO_LEARN
from noisymetric.tasks.labels.reading import (
    GIVEAWAY,
    giveaways_in,
    id_columns,
    label_codes,
    with_id_groups,
)
from noisymetric.tasks.labels.suspects import data_set_columns, verdict_table, with_rows
from noisymetric.tasks.labels.targets import (
    label_cases,
    label_file_target,
    label_target,
    row_fingerprints,
)
from noisymetric.tasks.reviewable import Reviewable, most_suspect_first
from noisymetric.tasks.row_view import RowView
from noisymetric.tasks.view import View

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class RowTask(Reviewable):
    view_type: ClassVar[type[RowView]]

    labels: NDArray[Any]
    """As text, and as the file has them. In ``data``, a removed row has none."""
    fingerprints: Fingerprints

    @classmethod
    def reader(cls, options: Options) -> Reader:
        return class_reader(options.keep_case)

    @classmethod
    def corrected_file(cls, table: Path, options: Options) -> Path:
        return options.label_file or table

    @classmethod
    def _read(cls, table: Path, options: Options, opened: Sheet | None) -> Self:
        if not (options.judged or options.label_file or holds_pictures(table)):
            raise ValueError(NOTHING_TO_LEARN)
        data = read_dataset(
            table,
            options,
            label=options.judged,
            label_file=options.label_file,
            group=options.group,
            split=options.split,
            reader=cls.reader(options),
            opened=opened,
        )
        if data.labels is None:
            raise ValueError(f"{table} needs a subfolder for each class, or --label-file.")
        prints = row_fingerprints(data.sheet, data.label_columns, data.id_name, data.labels)
        return cls(options, data, data.labels, prints)

    def _codes(self) -> Ints:
        """Rows that may be learned from share one if their values are alike."""
        return label_codes(self.data)

    def _finder(self) -> Finder:
        return partial(find_giveaways, self._codes())

    @classmethod
    def read(cls, table: Path, options: Options) -> Self:
        task = cls.read_columns(table, options, None)
        expand_names(task.data.sheet, options.show, "--show")  # before the work
        return replace(task, data=with_id_groups(task.data, task._codes(), id_columns(task.data)))

    @classmethod
    def read_columns(cls, table: Path, options: Options, opened: Sheet | None) -> Self:
        """A file with giveaways is read again without them, so that no model asks for them."""
        task = cls._read(table, options, opened)
        if names := giveaways_in(task.data, options, task._finder()):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # the first reading gave them
                task = cls._read(table, replace(options, ignore=(*options.ignore, *names)), opened)
        data = replace(task.data, left_out=task.data.left_out | dict.fromkeys(names, GIVEAWAY))
        return replace(task, options=options, data=data)

    def _model_keywords(self, metric: Any) -> dict[str, Any]:
        _log.info("Auditing with %s", self.method.name)
        keep = [one.strip() for given in self.options.keep_columns for one in given.split(",")]
        return {
            "metric": metric,
            # Named columns were looked through on reading.
            "keep_columns": "*" if self.data.kinds else keep,
            "random_state": self.options.seed,
        }

    @property
    def _split(self) -> NDArray[Any] | None:
        return None if self.data.splits is None else self.data.splits[self.data.rows]

    @property
    def _kept(self) -> Bools:
        stands = standing_decisions(self.decided)
        return ~np.isin(self.data.rows, [row for row in stands if stands[row].action == REMOVE])

    def listed(self, audit: Audit) -> pd.DataFrame:
        view, data = self.view_type(audit, self.data.X, None), self.data
        table = with_rows(self._verdicts(audit), data, view, self.shown(view))
        if self.reviewed is not None:
            decided = [row for row, made in self.decided.items() if binding(made)]
            looked_at = table.index.isin([*decided, *data.rows[reviewed_cases(audit)]])
            table["reviewed"] = looked_at & table.index.isin(data.rows)
        table = table.join(data_set_columns(data, audit))
        table["content"] = [*map(self.fingerprints.text, table.index.tolist())]
        return most_suspect_first(table, "off_by" if "off_by" in audit.table else "p_wrong")

    def _verdicts(self, audit: Audit) -> pd.DataFrame:
        return verdict_table(self.data, self.labels, audit)

    def cases(self, decisions: Decisions | None = None) -> Cases:
        """Every row of the table, dropped ones too. Ids may be known only from the decisions."""
        sheet, id_name = self.data.sheet, self.data.id_name
        if id_name is None and decisions is not None and decisions.headings:
            id_name = sheet.match(decisions.headings[0])
        given = self.data.given
        return label_cases(sheet, id_name, self.labels, self.fingerprints, self.options, given)

    @property
    def audited(self) -> Ints:
        return self.data.rows

    @property
    def lines(self) -> Ints | None:
        return None if (lines := self.data.sheet.lines) is None else lines[self.data.rows]

    def without(self, removed: Ints) -> Self:
        labels = self.labels.copy()
        labels[removed] = ""
        return replace(self, data=replace(self.data, labels=labels))

    @classmethod
    def target(cls, table: Path, options: Options, decisions: Decisions) -> Target:
        sheet = read_sheet(table, options.encoding, options.sheet, options.features)
        if options.label_file is None:
            return label_target(sheet, options, decisions, cls.reader(options))
        return label_file_target(sheet, options.label_file, options, decisions, cls.reader(options))

    @classmethod
    def table_target(cls, sheet: Sheet, options: Options, decisions: Decisions) -> Target:
        if options.judged is None:
            raise ValueError("Say which column holds the labels, with label=, tags= or number=.")
        return label_target(sheet, options, decisions, cls.reader(options))

    @classmethod
    def audit_target(
        cls, table: Path, options: Options, decisions: Decisions, target: Target
    ) -> tuple[View, Ints]:
        if options.label_file and options.id is None and len(decisions.headings) == 1:
            options = replace(options, id=decisions.headings[0])
        task = cls.open(table, options, decisions)
        rows = task.data.rows
        if options.label_file:  # it may be in another order than the table
            rows = task.data.index.rows_in(target.sheet)[rows]
        return task.view(task.audit()), rows
