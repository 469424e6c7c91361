"""Reading labelled rows, without the columns that give the label away, and in their groups."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from noisymetric.columns.frames import Table
from noisymetric.columns.giveaways import blocks_of, find_giveaways, warn_of_giveaways
from noisymetric.columns.informative import group_names, repeated_id, warn_of_group
from noisymetric.columns.kinds import ROW_ID, may_be_id
from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.io.dataset import Dataset, read_dataset
from noisymetric.io.features import expand_names
from noisymetric.options import Options

GIVEAWAY = "gives the label away"


def _read(table: Path, options: Options) -> Dataset:
    data = read_dataset(
        table,
        options,
        label=options.label,
        label_file=options.label_file,
        group=options.group,
        keep_case=options.keep_case,
    )
    if data.labels is None:
        raise ValueError(f"{table} needs a subfolder for each class, or --label-file.")
    return data


def _codes(data: Dataset) -> Ints:
    return np.where(data.has_label, pd.factorize(data.y)[0], -1)


def _without_giveaways(data: Dataset, table: Path, options: Options) -> Dataset:
    if not data.kinds:
        return data
    columns = data.encoder.columns_ if data.encoder else None
    blocks = blocks_of(columns, data.feature_names, data.X.shape[1])
    keep = [
        n
        for n in expand_names(data.sheet, options.keep_columns, "--keep-columns")
        if n in data.kinds
    ]
    if not (found := find_giveaways(data.X, _codes(data), blocks, keep)):
        return data
    warn_of_giveaways(found, "It is set aside; --keep-columns puts it back.")
    names = [block.name for block in found]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the first reading gave them
        data = _read(table, replace(options, ignore=(*options.ignore, *names)))
    return replace(data, left_out=data.left_out | dict.fromkeys(names, GIVEAWAY))


def _with_id_groups(data: Dataset) -> Dataset:
    unused = [name for name, why in data.left_out.items() if why == ROW_ID]
    names, cells = (
        [*filter(None, [data.id_name]), *unused],
        data.table.columns if data.table else {},
    )
    coded = [name for name in cells if may_be_id(name, data.kinds.get(name), cells[name])]
    ids = Table({name: np.array(data.sheet.text(name), object) for name in names + coded})
    found = None
    if ids.columns and data.groups is None:
        found = repeated_id(ids.take(data.rows), _codes(data))
    for name in set(names[:1]) - {found}:
        column = pd.Series(ids.columns[name])
        if repeats := int((column.duplicated() & (column != "")).sum()):
            warn(
                f"{data.sheet.path}: {repeats:,} rows repeat an earlier row's {name!r}. If they "
                "are several votes on one item, say who gave each with --annotator COLUMN."
            )
    if found is None:
        return data
    warn_of_group(found)
    return replace(data, groups=group_names(ids.columns[found]))


def read_labelled(table: Path, options: Options) -> Dataset:
    return _with_id_groups(_without_giveaways(_read(table, options), table, options))
