"""A table of records, with the role that each column has in matching."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from noisymetric.columns.cells import quote
from noisymetric.columns.frames import Table, is_frame, needs_encoding
from noisymetric.columns.kinds import (
    CATEGORY,
    KINDS,
    NUMBER,
    PICTURE,
    TEXT,
    VECTOR,
    find_kind,
    find_kinds,
    holds_codes,
    numbered_runs,
)
from noisymetric.core.arrays import Ints, to_numpy
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.warn import warn


def field_kinds(table: Table, chosen: Mapping[str, str]) -> dict[str, str]:
    """The kind of each column that is compared. Codes such as part numbers are text here."""
    kinds = {
        name: kind if kind in KINDS else TEXT
        for name, kind in find_kinds(table, chosen).items()
        if kind in KINDS or holds_codes(name, table.columns[name])
    }
    if not kinds:
        raise TooLittleDataError(
            f"The records have no column to compare, among {quote(table.columns)}."
        )
    return kinds


def has_text(X: Any) -> bool:
    if not (is_frame(X) and needs_encoding(X)):
        return False
    table = Table.of(X)
    free = (name for name in table.columns if name not in table.kinds)
    return any(find_kind(name, table.columns[name], False) == TEXT for name in free)


@dataclass(frozen=True)
class Roles:
    texts: list[str]
    """Compared as text."""
    values: dict[str, str]
    """Numbers, booleans and dates, which are equal or not; each with its kind."""
    measured: list[str]
    """What the learned distance takes."""
    embedded: bool
    """Whether that includes vectors, by which candidates are then searched for too."""

    @classmethod
    def of(cls, kinds: Mapping[str, str], embeds_text: bool) -> Self:
        entries = {n for run in numbered_runs(n for n in kinds if kinds[n] == NUMBER) for n in run}
        texts = [name for name, kind in kinds.items() if kind in (TEXT, CATEGORY)]
        wide = (VECTOR, PICTURE, TEXT) if embeds_text else (VECTOR, PICTURE)
        vectors = entries | {name for name, kind in kinds.items() if kind in wide}
        values = {n: kind for n, kind in kinds.items() if n not in vectors and n not in texts}
        return cls(texts, values, [n for n in kinds if n in vectors or n in values], bool(vectors))


def with_fields(table: Table, kinds: Mapping[str, str], whose: str = "The records") -> Table:
    """The columns that ``kinds`` names. One that is absent is empty."""
    absent = [name for name in kinds if name not in table.columns]
    if len(absent) == len(kinds):
        raise ValueError(f"{whose} have none of the model's columns: {quote(kinds)}.")
    if absent:
        warn(f"{whose} lack the column {quote(absent)}, which counts as empty.")
    empty = np.full(table.n_rows, None)
    return Table({name: table.columns.get(name, empty) for name in kinds}, {}, table.place)


def check_sources(sources: Any, n_rows: int) -> Ints | None:
    """A code from 0 for each row."""
    if sources is None:
        return None
    values = np.array(sources, object) if isinstance(sources, list | tuple) else to_numpy(sources)
    if values.shape != (n_rows,):
        raise ValueError(
            f"sources must hold one value for each of the {n_rows} records, but its shape is "
            f"{values.shape}."
        )
    codes = pd.factorize(values)[0]
    if (codes < 0).any():
        raise ValueError(f"Record {codes.argmin()} (counting from 0) has no source.")
    if not codes.any():
        raise ValueError("All records have one source, so none could match. Leave the sources out.")
    return np.asarray(codes)
