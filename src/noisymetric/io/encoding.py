"""From the columns of a sheet to the matrix that learners take."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from noisymetric.columns.cells import Cells, quote
from noisymetric.columns.frames import Table
from noisymetric.columns.kinds import BOOLEAN, CATEGORY, NUMBER, PICTURE
from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.warn import warn
from noisymetric.io.features import Features, read_features
from noisymetric.io.gaps import close_gaps
from noisymetric.io.sheet import Sheet
from noisymetric.learners.table_encoder import (
    TableEncoder,
    encode_table,
    fit_table,
    numeric_sources,
    warn_of_unused_models,
)

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoded:
    X: NDArray[Any]
    """Finite features."""
    rows: Ints
    """The position in the file, from 0, of each row of ``X``."""
    kinds: dict[str, str] = field(default_factory=dict)
    """How each column was read; empty for a matrix without names."""
    table: Table | None = None
    """The cells that ``X`` was made of."""
    encoder: TableEncoder | None = None
    """None if the columns are plain numbers, which are ``X`` as they are."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Columns that are not features, with the reason."""


def feature_table(sheet: Sheet, found: Features, X: Floats, rows: Ints) -> Table:
    """The ``rows`` of the feature columns, of which ``X`` holds the numeric ones."""

    def cells(name: str) -> Cells:
        pictures = found.kinds[name] == PICTURE
        return np.fromiter(sheet.pictures(name), object) if pictures else sheet.columns[name]()

    numbers = dict(zip(found.numeric, X.T, strict=True))
    words = Table({n: cells(n) for n in found.kinds if n not in numbers}, {}, sheet.place).take(
        rows
    )
    return Table(
        {n: numbers.get(n, words.columns.get(n, [])) for n in found.kinds}, found.kinds, words.place
    )


def _encoded(
    sheet: Sheet, encoder: TableEncoder, table: Table, rows: Ints, training: Bools | None
) -> Encoded:
    """The ``training`` rows fit the encoder; without them, it is fitted already. Where pictures are
    all there is, a row whose picture cannot be read is dropped."""
    _log.info("Encoding the columns")
    fit = training is not None
    X, blank = fit_table(encoder, table, training) if fit else encode_table(encoder, table, False)
    if set(encoder.kinds_.values()) == {PICTURE} and blank.any():
        if blank.all():
            raise ValueError("None of the pictures can be read.")
        X, rows, table = X[~blank], rows[~blank], table.take(np.flatnonzero(~blank))
    elif blank.any():
        warn(
            f"{sheet.path}: {blank.sum():,} of {len(X):,} rows hold nothing but gaps or rare "
            f"categories. The first is {sheet.row_name(rows[blank][0])}."
        )
    return Encoded(X, rows, encoder.kinds_, table, encoder, encoder.left_out_ if fit else {})


def encode_sheet(
    sheet: Sheet,
    found: Features,
    missing: str | None,
    blank: TableEncoder | None,
    medians: Floats | None = None,
    training: Bools | None = None,
) -> Encoded:
    """With a copy of ``blank`` that is fitted on the ``training`` rows, unless all is plain
    numbers. Without one, ``medians`` fill gaps."""
    keep = blank is not None
    X, rows = close_gaps(sheet, found.X, found.numeric, missing, medians, keep_gaps=keep)
    table = feature_table(sheet, found, X, rows)
    if blank is None or not (found.worded or np.isnan(X).any()):
        if blank is not None:
            warn_of_unused_models(blank, found.kinds.values())
        return Encoded(X, rows, found.kinds, table)
    chosen = {name: kind for name, kind in (blank.kinds or {}).items() if name in found.kinds}
    training = np.ones(len(rows), bool) if training is None else training[rows]
    read = _encoded(sheet, clone(blank).set_params(kinds=chosen or None), table, rows, training)
    if set(found.worded) <= read.left_out.keys() and not np.isnan(X).any():
        plain = found.only_numbers()
        return Encoded(
            X, rows, plain.kinds, feature_table(sheet, plain, X, rows), None, read.left_out
        )
    return read


def read_as_known(
    sheet: Sheet,
    kinds: dict[str, str],
    known_as: dict[str, str],
    missing: str | None,
    decimal: str | None,
) -> tuple[Table, Ints]:
    """The columns ``kinds`` under a model's names for them, and the rows that are kept."""
    found = read_features(sheet, list(kinds), (), decimal, kinds)
    # The model fills gaps in its own way, so a word need only become one.
    unfilled = np.full(len(found.numeric), np.nan)
    X, rows = close_gaps(sheet, found.X, found.numeric, missing, unfilled, keep_gaps=True)
    read = feature_table(sheet, found, X, rows)
    return Table({known_as[n]: cells for n, cells in read.columns.items()}, {}, read.place), rows


def encode_for_model(
    sheet: Sheet, encoder: TableEncoder, missing: str | None, decimal: str | None
) -> Encoded:
    """With a fitted ``encoder``. Its columns are found whatever their case and underscores, and
    the result names them as the ``sheet`` does."""
    sheet = replace(sheet, columns={**sheet.columns, **sheet.structs})
    kinds: dict[str, str] = {}
    known_as: dict[str, str] = {}
    for column in encoder.columns_:
        for source in column.sources:
            name = sheet.find(source, "the model") if column.is_needed else sheet.match(source)
            if name is None and column.kind == PICTURE and sheet.files is not None:
                name = next(iter(sheet.columns))
            if name is not None:
                kinds[name], known_as[name] = NUMBER if column.is_needed else column.kind, source
                if column.kind == BOOLEAN and missing is None:
                    kinds[name] = CATEGORY  # as words, so that a third answer reaches the encoder
    if not kinds:
        sheet.find(encoder.columns_[0].sources[0], "the model")
    read = _encoded(sheet, encoder, *read_as_known(sheet, kinds, known_as, missing, decimal), None)
    assert read.table is not None
    own = {source: name for name, source in known_as.items()}
    table = replace(read.table, columns={own[n]: c for n, c in read.table.columns.items()})
    # Pictures are looked up by their column, which a file may lack.
    kinds = {own.get(n, n): kind for n, kind in read.kinds.items() if n in own or kind != PICTURE}
    return replace(read, kinds=kinds, table=table)


def matrix_as_sheet(X: NDArray[Any], sheet: Sheet, encoder: TableEncoder) -> Sheet:
    """A matrix without names as the numeric columns of ``encoder``, by position."""
    names = numeric_sources(encoder)
    if X.shape[1] != len(names):
        raise ValueError(
            f"{sheet.path} has {X.shape[1]:,} features without names, but the model takes a table "
            f"with {quote(encoder.kinds_)}."
        )
    warn(f"Columns are matched by position, since those of {sheet.path} have no names.")
    columns = {name: column.copy for name, column in zip(names, X.T, strict=True)}
    return Sheet(sheet.path, {**sheet.columns, **columns}, len(X))
