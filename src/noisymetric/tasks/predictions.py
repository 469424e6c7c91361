"""The predictions of a user's own models, from arrays and from files."""

import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.stats import binom

from noisymetric.columns.cells import cell_text, fold, is_gap, parse_number, quote
from noisymetric.columns.kinds import ROW_ID
from noisymetric.core.arrays import Ints, to_numpy
from noisymetric.core.warn import warn
from noisymetric.engine.audit import Audit
from noisymetric.engine.reviews.choosing import BY_CHANCE
from noisymetric.io.dataset import Dataset
from noisymetric.io.features import expand_names
from noisymetric.io.formats import WRITERS, read_sheet
from noisymetric.io.row_index import RowIndex, check_length
from noisymetric.io.sheet import INDEX_NAMES
from noisymetric.options import Options
from noisymetric.wording import count

UNSCORED = -1


def _misordered(column: Ints, given: Ints, c: int) -> bool:
    """Whether another order of the columns names more labels, beyond chance (a sign test)."""
    counts = np.bincount(column * c + given, minlength=c * c).reshape(c, c)
    other = linear_sum_assignment(counts, maximize=True)[1][column] == given
    gained, lost = np.sum(other & (column != given)), np.sum(~other & (column == given))
    return bool(binom.cdf(lost, gained + lost, 0.5) < BY_CHANCE / c)


def _one_a_row(name: str, values: Any, audit: Audit) -> NDArray[Any]:
    """Of probabilities, the likeliest class."""
    index, classes = audit.table.index, audit.judge.said.classes
    own = values.index if isinstance(values, pd.Series | pd.DataFrame) else index
    if not own.equals(index) and set(own) == set(index):
        raise ValueError(
            f"{name!r} has the rows of audit.table in another order. Pass "
            ".reindex(audit.table.index), or .to_numpy() to go by position."
        )
    values = values.tolist() if np.ma.isMaskedArray(values) else values
    cells = np.array(values, object) if isinstance(values, list | tuple) else to_numpy(values)
    if cells.shape[:1] != (len(index),) or cells.shape[1:] not in ((), (1,), (len(classes),)):
        raise ValueError(
            f"{name!r} must hold a class for each of the {len(index):,} rows of audit.table, or "
            f"the probabilities of its {len(classes):,} classes, but its shape is {cells.shape}. "
            "Give None or NaN where a row is not to be scored."
        )
    if cells.size == len(cells):
        return cells.ravel()
    heads, proba = np.array(getattr(values, "columns", ()), object), cells.astype(float)
    named = classes if np.array_equal(heads, range(len(heads))) else heads
    gap, best = np.isnan(proba).any(axis=1), proba.argmax(axis=1)
    given = pd.Index(classes).get_indexer(audit.table["given"])
    known = ~gap & (given >= 0)
    if named is classes and _misordered(best[known], given[known], len(classes)):
        warn(
            f"The columns of {name!r} were read as {quote(map(cell_text, named.tolist()), 5)}, but "
            "fit the labels better in another order. Name them, in a DataFrame."
        )
    return np.where(gap, np.array(None), named.astype(object)[best])


def _keys(value: Any) -> list[object]:
    """By which a prediction finds its class, the strictest first: 1, 1.0 and "1" are one."""
    text = cell_text(value)
    return [text, fold(text), *({parse_number(text, "point")} - {np.nan})]


def code_predictions(name: str, values: Any, audit: Audit) -> Ints:
    """Positions among the audit's classes, or `UNSCORED`. No class has the last position."""
    classes = audit.findings.classes
    spellings = [*enumerate(classes.tolist()), *enumerate(audit.judge.class_names(classes))]
    spellings += [(0, -1)] * (classes.dtype == bool)
    positions: list[dict[object, int]] = [{}, {}, {}]
    for code, spelling in spellings:
        for place, key in zip(positions, _keys(spelling), strict=False):
            place[key] = code

    def find(value: Any) -> int:
        found = [p[key] for p, key in zip(positions, _keys(value), strict=False) if key in p]
        return found[0] if found else UNSCORED if is_gap(cell_text(value)) else len(classes)

    which, distinct = pd.factorize(_one_a_row(name, values, audit))
    codes = np.array([*map(find, distinct.tolist()), UNSCORED])
    if others := [cell_text(value) for value in distinct[codes[:-1] == len(classes)].tolist()]:
        known = quote(map(cell_text, classes.tolist()), 5)
        problem = f"{name!r} predicts {quote(others, 3)}, but the classes are {known}."
        if any(parse_number(text, "point") % 1 > 0 for text in others):
            raise ValueError(f"{problem} Give classes, and not their probabilities or scores.")
        strange = np.sum(codes[which] == len(classes))
        if 2 * strange > np.sum(codes[which] != UNSCORED):
            raise ValueError(f"{problem} Name the classes as the labels do.")
        warn(f"{problem} That counts as wrong in {count(int(strange), 'row')}.")
    return np.asarray(codes[which])


def _from_file(path: Path, data: Dataset, encoding: str) -> NDArray[Any]:
    """For each row of the table."""
    sheet = read_sheet(path, encoding)
    has_ids, counted = data.id_name and sheet.match(data.id_name), sheet.match("row")
    ids = [name for name, why in data.left_out.items() if why == ROW_ID and not has_ids]
    shared = {own: name for name in ids if (own := sheet.match(name))}
    for own, name in shared.items():
        if sheet.text(own) != data.sheet.text(name):
            raise ValueError(
                f"{path} and {data.sheet.path} share ids. Join them with --id {shlex.quote(name)}."
            )
    others = [n for n in sheet.columns if n not in (has_ids, counted, *shared, *INDEX_NAMES)]
    if not (column := others[0] if len(others) == 1 else sheet.match("predicted")):
        raise ValueError(
            f"{path} must have one column of predictions, or one called 'predicted'. It has "
            f"{quote(sheet.columns)}."
        )
    cells = np.array([*sheet.text(column), ""], object)
    if has_ids or not counted:
        return np.asarray(cells[data.index.rows_in(sheet)])
    # A shorter file may count the rows of another table, such as the test split alone.
    check_length(data.sheet, sheet)
    placed = np.full(sheet.n_rows, "", object)
    placed[RowIndex(data.sheet, None).require(sheet, counted, "predictions", False)] = cells[:-1]
    return placed


@dataclass(frozen=True)
class Predictions:
    """What ``--predictions`` names."""

    columns: list[str]
    files: list[Path]

    @classmethod
    def named(cls, names: Any, table: Path, options: Options) -> Self:
        given = map(str, [names] if isinstance(names, str | os.PathLike) else names)
        parts = [
            part.strip()
            for one in given
            for part in ([one] if Path(one).is_file() else one.split(","))
        ]
        files = [one for one in parts if Path(one).is_file() or Path(one).suffix in WRITERS]
        if columns := [one for one in parts if one and one not in files]:
            sheet = read_sheet(table, options.encoding, options.sheet, options.features)
            columns = expand_names(sheet, columns, "--predictions")
        return cls(columns, [*map(Path, files)])

    def hidden_from(self, options: Options) -> Options:
        return replace(options, ignore=(*options.ignore, *self.columns))

    def read(self, data: Dataset, encoding: str) -> dict[str, NDArray[Any]]:
        """By the model's name, for each row of ``X``."""
        read = {name: np.array(data.sheet.text(name), object) for name in self.columns}
        stems = [*read, *(path.stem for path in self.files)]
        for path in self.files:
            name = path.stem if stems.count(path.stem) == 1 else str(path)
            read[name] = _from_file(path, data, encoding)
        numbers = data.sheet.class_numbers(data.label_name or "")
        named = {str(number): name for name, number in numbers.items()}
        return {
            name: np.array([named.get(cell, cell) for cell in cells[data.rows]], object)
            for name, cells in read.items()
        }
