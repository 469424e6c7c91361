"""The audit of labels in Parquet files whose features are never held whole."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from noisymetric.columns.excerpt import SHOWN_CHARACTERS, clipped
from noisymetric.columns.kinds import NUMBER, is_counter, may_count_rows
from noisymetric.columns.medians import column_medians
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.parts import Finish
from noisymetric.core.validation import check_rng
from noisymetric.core.warn import held_back, warn
from noisymetric.engine.audit import Audit
from noisymetric.io.dataset import read_dataset
from noisymetric.io.features import expand_kinds, expand_names
from noisymetric.io.labels import class_reader
from noisymetric.io.parquet_parts import ParquetParts
from noisymetric.io.roles import labels_and_groups, splits_in
from noisymetric.io.sheet import Sheet
from noisymetric.io.write import free_heading
from noisymetric.learners.base import Columns
from noisymetric.options import Options
from noisymetric.supervision.sampling import draw_sample
from noisymetric.supervision.splits import in_training
from noisymetric.tasks.base import NOTHING_TO_LEARN, Fitted, Task
from noisymetric.tasks.labels.reading import id_columns, label_codes, with_id_groups
from noisymetric.tasks.labels.suspects import data_set_columns, verdict_table
from noisymetric.tasks.labels.task import LabelTask
from noisymetric.tasks.reviewable import most_suspect_first
from noisymetric.wording import Line

_log = logging.getLogger(__name__)

HELD_CELLS = 1 << 26
"""An audit of so many takes about 3 GB. More are read in parts."""


def needs_whole(options: Options) -> str | None:
    """The flag, if there is one, that needs all rows in memory."""
    flags = {
        "--label-file": options.label_file,
        "--proba": options.proba,
        "--device": options.device,
        "--missing drop": options.drop,
    }
    return next((flag for flag, given in flags.items() if given), None)


def is_too_large(files: ParquetParts) -> bool:
    return len(files) * files.width > HELD_CELLS


def _read_sample(whole: Sheet, sample: Sheet, options: Options) -> LabelTask:
    """A column that counts the rows shows only in the ``whole``."""
    with held_back() as notices:
        task = LabelTask.read_columns(whole.path, options, sample)
    chosen = [
        *expand_kinds(sample, options.chosen_kinds),
        *expand_names(sample, options.features, ""),
    ]
    numbers = [n for n, kind in task.data.kinds.items() if kind == NUMBER and n not in chosen]
    numbers = [name for name in numbers if may_count_rows(sample.as_typed(name))]
    if counters := [name for name in numbers if is_counter(name, whole.as_typed(name))]:
        return _read_sample(whole, replace(sample, index=[*sample.index, *counters]), options)
    # A count of the sample's rows would be taken for one of the file's.
    for text in (text for text in notices if f"of {sample.n_rows:,} rows" not in text):
        warn(text)
    return task


def _with_vectors(sheet: Sheet, vectors: Mapping[str, list[str]]) -> Sheet:
    """With the entries that the sample had, even if no row here has a vector."""
    columns = dict(sheet.columns)
    for name, entries in vectors.items():
        if name in sheet.ragged or len(sheet.vectors[name]) not in (0, len(entries)):
            raise ValueError(
                f"{sheet.path}: the lists in {name!r} have {len(entries):,} entries, but some from "
                f"{sheet.row_name(0)} on do not. Mend them, or --ignore the column."
            )
        gaps = partial(np.full, sheet.n_rows, np.nan)
        columns |= {entry: columns.get(entry, gaps) for entry in entries}
    return replace(sheet, columns=columns)


def _features(
    as_sheet: Finish,
    options: Options,
    known: Columns,
    vectors: Mapping[str, list[str]],
    block: Any,
    rows: Ints,
) -> Floats:
    sheet = _with_vectors(as_sheet(block, rows), vectors)
    X = read_dataset(sheet.path, options, model=known, opened=sheet).X
    if len(X) < len(rows):
        raise ValueError(f"{sheet.path}: a picture after {sheet.row_name(0)} cannot be read.")
    return X


@dataclass(frozen=True, eq=False)
class PartsTask(Task):
    """Its ``data`` has the labels of all rows, and `Parts` in the place of their features."""

    words, takes, default_method = LabelTask.words, LabelTask.takes, LabelTask.default_method

    sample: LabelTask
    """The rows that showed how the columns are read."""

    @classmethod
    def claims(cls, table: Path, options: Options) -> bool:
        return False  # `task_to_audit` chooses it

    @classmethod
    def check_audit(cls, options: Options) -> None:
        LabelTask.check_audit(options)

    @classmethod
    def read(cls, table: Path, options: Options) -> Self:
        if options.label is None:
            raise ValueError(NOTHING_TO_LEARN)
        _log.info("Reading %s in parts", table.name)
        files, reader = ParquetParts.of(table), class_reader(options.keep_case)
        assert files is not None
        sheet, _, y, groups, given = labels_and_groups(
            files.sheet, options.label, None, options.group, options.id, options.encoding, reader
        )
        assert y is not None and given is not None
        expand_names(sheet, options.show, "--show")  # before the work
        splits, rows = splits_in(sheet, options, options.split, given.name)[1], np.arange(len(y))
        used = (y != "") & (splits is None or in_training(splits))
        drawn = draw_sample(used, pd.factorize(y)[0], rows, check_rng(options.seed))[0]
        sample = _read_sample(sheet, files.parts[drawn], options)
        if unlabelled := int(np.sum(y == "")):
            share = f"{unlabelled:,} of {len(y):,}"
            warn(f"{table}: {share} rows {given.lacking} and are not learned from.")

        few, encoder = sample.data, sample.data.encoder
        medians = None if encoder else column_medians(few.X)
        known = Columns(few.X.shape[1], few.feature_names, medians, encoder)
        sources = {n for one in encoder.columns_ for n in one.sources} if encoder else few.kinds
        vectors = {n: own for n, own in few.sheet.vectors.items() if own and own[0] in sources}
        finish = partial(_features, files.parts.finish, options, known, vectors)
        X: Any = replace(files.parts, finish=finish, width=known.count)
        whole = replace(few, X=X, rows=rows, table=None, sheet=sheet, given=None)
        whole = replace(whole, labels=y, groups=groups, splits=splits)
        return cls(options, with_id_groups(whole, label_codes(whole), id_columns(few)), sample)

    def audit(self) -> Audit:
        return replace(self.sample, data=self.data).audit()

    def listed(self, audit: Audit) -> pd.DataFrame:
        data, sheet = self.data, self.data.sheet
        table, last = verdict_table(data, data.y, audit), data_set_columns(data, audit)
        for name in expand_names(sheet, self.options.show, "--show"):
            cells = [clipped(cell, SHOWN_CHARACTERS) for cell in sheet.text(name)]
            table[free_heading(name, [*table, *last])] = cells
        return most_suspect_first(table.join(last), "off_by" if "off_by" in table else "p_wrong")

    def remarks(self, audit: Audit) -> list[Line]:
        assert audit.judge.training is not None
        n = len(audit.judge.training.rows)
        text = f"the model learned from {n:,} rows, and judged the others a part at a time"
        return [*self.sample.remarks(audit), Line("In parts", text, {"learned_rows": n})]

    def record_in(self, model: Any) -> None:
        self.sample.record_in(model)

    def fit(self, metric_only: bool) -> Fitted:
        raise ValueError("Only an audit reads a table in parts.")
