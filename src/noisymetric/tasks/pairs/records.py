"""The table whose rows are paired, which may hold records for a matcher."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from noisymetric.columns.frames import Table
from noisymetric.io.dataset import Dataset, read_dataset
from noisymetric.io.features import expand_kinds, expand_names
from noisymetric.io.formats import read_sheet
from noisymetric.io.records import record_kinds
from noisymetric.learners.catalog import MATCHER, find_method
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.options import Options


def asks_for_matcher(options: Options) -> bool:
    return options.method is not None and find_method(options.method) is MATCHER


def read_ends(table: Path, options: Options) -> tuple[Dataset, bool]:
    """Also whether the rows are records. Unless the options say, they are if they have text."""
    sheet = read_sheet(table, options.encoding, options.sheet, options.features)
    source, texts = options.source and sheet.find(options.source, "--source"), {}
    sure = asks_for_matcher(options) or source is not None
    barred = options.method is not None and not asks_for_matcher(options)
    if sheet.matrix is not None and sure:
        raise ValueError(f"A matcher compares named columns, which {table} lacks.")
    if sure and barred:
        raise ValueError("--source serves the matcher. Leave out --method.")
    if sheet.matrix is None and not barred:
        chosen = expand_kinds(sheet, options.chosen_kinds)
        unused = [*expand_names(sheet, options.ignore, "--ignore"), source]
        unused += [options.id and sheet.match(options.id)]
        names = expand_names(sheet, options.features, "--features") or sheet.columns
        texts = record_kinds(sheet, [n for n in names if n not in unused], chosen, sure)
        options = replace(
            options, kinds=(*(f"{name}={kind}" for name, kind in (texts | chosen).items()),)
        )
    data = read_dataset(table, options, opened=sheet, group=source)
    return replace(data, labels=None), sure or bool(texts)


def for_matcher(data: Dataset, options: Options) -> tuple[Matcher, Table, Any]:
    """A matcher to fit, the records, and their sources."""
    assert data.table is not None
    sources = data.groups_at(slice(None))
    if sources is not None and None in sources:
        row = data.rows[sources.tolist().index(None)]
        raise ValueError(f"{data.sheet.path}, {data.sheet.row_name(row)} has no source.")
    left_out = [name for name in data.table.columns if name in data.left_out]
    columns = {name: cells for name, cells in data.table.columns.items() if name not in left_out}
    models = options.text_model, options.picture_model
    matcher = Matcher(*models, device=options.device, random_state=options.seed)
    return matcher, Table(columns, data.table.kinds, data.table.place), sources
