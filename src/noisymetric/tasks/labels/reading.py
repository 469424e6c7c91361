"""What is looked for in labelled rows: columns that give the label away, and groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from noisymetric.columns.frames import Table
from noisymetric.columns.giveaways import Finder, blocks_of, to_set_aside
from noisymetric.columns.informative import group_names, repeated_id
from noisymetric.columns.kinds import ROW_ID, may_be_id
from noisymetric.core.arrays import Bools, Ints
from noisymetric.core.warn import warn
from noisymetric.io.dataset import Dataset
from noisymetric.io.features import expand_names
from noisymetric.options import Options
from noisymetric.supervision.splits import in_training

GIVEAWAY = "gives the label away"


def learnable_rows(data: Dataset) -> Bools:
    return (
        np.ones(len(data.rows), bool)
        if data.splits is None
        else in_training(data.splits)[data.rows]
    )


def label_codes(data: Dataset) -> Ints:
    """Of the rows that may be learned from."""
    return np.where(data.has_label & learnable_rows(data), pd.factorize(data.y)[0], -1)


def giveaways_in(data: Dataset, options: Options, find: Finder) -> list[str]:
    """Among named columns. Those of a matrix cannot be left out, so the classifier sees to them."""
    if not data.kinds:
        return []
    columns = data.encoder.columns_ if data.encoder else None
    blocks = blocks_of(columns, data.feature_names, data.X.shape[1])
    named = expand_names(data.sheet, options.keep_columns, "--keep-columns")
    keep = [name for name in named if name in data.kinds]
    return [block.name for block in to_set_aside(find, data.X, blocks, keep)]


def id_columns(data: Dataset) -> list[str]:
    """Those that may hold ids, first the one that names the rows."""
    unused = [name for name, why in data.left_out.items() if why == ROW_ID]
    cells = data.table.columns if data.table else {}
    coded = [name for name in cells if may_be_id(name, data.kinds.get(name), cells[name])]
    return [*filter(None, [data.id_name]), *unused, *coded]


def with_id_groups(data: Dataset, codes: Ints, names: list[str]) -> Dataset:
    ids = Table({name: np.array(data.sheet.text(name), object) for name in names})
    found = None
    if ids.columns and data.groups is None:
        found = repeated_id(ids.take(data.rows), codes)
    for name in set(names[:1]) - {found, *data.kinds}:
        column = pd.Series(ids.columns[name])
        if repeats := int((column.duplicated() & (column != "")).sum()):
            rows = "1 row repeats" if repeats == 1 else f"{repeats:,} rows repeat"
            warn(
                f"{data.sheet.path}: {rows} an earlier row's {name!r}. If they are several votes "
                "on one item, say who gave each with --annotator COLUMN."
            )
    return data if found is None else replace(data, groups=group_names(ids.columns[found]))
