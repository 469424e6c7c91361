"""A table of records, with the role that each column has in matching."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.cells import Cells, cell_text, quote
from noisymetric.columns.frames import Table, is_frame, needs_encoding
from noisymetric.columns.kinds import (
    CATEGORY,
    DATE,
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
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.warn import warn
from noisymetric.learners.matching.codes import CODES, Codes, code_kind, date_kind
from noisymetric.learners.matching.fields import TextField, Texts, equal_values, values_of
from noisymetric.learners.matching.sources import Sources
from noisymetric.supervision.copies import first_alike

WHOLE = "(whole record)"

Similarity = tuple[str, str, Floats]
"""A field, a view of it, and a value from 0 to 1 for each pair; NaN if a field is empty."""


def field_kinds(table: Table, chosen: Mapping[str, str]) -> dict[str, str]:
    """The kind of each column that is compared. Part numbers and the like are text here."""
    found = find_kinds(table, {n: TEXT if kind in CODES else kind for n, kind in chosen.items()})
    kinds = {}
    for name, cells in table.columns.items():
        kind = chosen.get(name) or table.kinds.get(name) or code_kind(name, cells) or found[name]
        if kind in CODES:
            kinds[name] = date_kind(cells, kind)
        elif kind in KINDS or holds_codes(name, cells):
            kinds[name] = kind if kind in KINDS else TEXT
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
    """Numbers and booleans, which are equal or not; each with its kind."""
    codes: dict[str, str]
    """Dates, postcodes and phone numbers, likewise."""
    measured: list[str]
    """What the learned distance takes."""
    embedded: bool
    """Whether that includes vectors, by which candidates are then searched for too."""

    @classmethod
    def of(cls, kinds: Mapping[str, str], coded: Collection[str], embeds_text: bool) -> Self:
        entries = {n for run in numbered_runs(n for n in kinds if kinds[n] == NUMBER) for n in run}
        texts = [name for name, kind in kinds.items() if kind in (TEXT, CATEGORY)]
        wide = (VECTOR, PICTURE, TEXT) if embeds_text else (VECTOR, PICTURE)
        vectors = entries | {name for name, kind in kinds.items() if kind in wide}
        codes = {name: kinds[name] for name in coded}
        values = {n: kind for n, kind in kinds.items() if n not in {*vectors, *texts, *codes}}
        measured = [n for n in kinds if n in vectors or n in values or kinds[n].startswith(DATE)]
        return cls(texts, values, codes, measured, bool(vectors))


def with_fields(
    table: Table, kinds: Mapping[str, str], whose: str = "The records", hint: str = ""
) -> Table:
    """The columns that ``kinds`` names. One that is absent is empty."""
    absent = [name for name in kinds if name not in table.columns]
    if len(absent) == len(kinds):
        raise ValueError(f"{whose} have none of the model's columns: {quote(kinds)}.")
    if absent:
        warn(f"{whose} lack the column {quote(absent)}, which counts as empty.{hint}")
    empty = np.full(table.n_rows, None)
    return Table(
        {name: table.columns.get(name, empty) for name in kinds}, {}, table.place, table.ids
    )


def _hashes(cells: Cells) -> NDArray[np.uint64]:
    """Of numbers, or else of vectors and pictures as they are given."""

    def text(cell: Any) -> str:
        is_vector = isinstance(cell, list | tuple | np.ndarray)
        return np.asarray(cell, np.float32).tobytes().hex() if is_vector else cell_text(cell)

    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        values = np.nan_to_num(cells.astype(float), nan=-np.pi) + 0.0
        values = np.where(values % 1, values.astype(np.float32), values)  # as any program has them
    elif pd.api.types.infer_dtype(cells, skipna=False) == "string":
        values = np.asarray(cells, object)
    else:
        values = np.array([*map(text, cells)], object)
    return np.asarray(pd.util.hash_array(values))


@dataclass(frozen=True, eq=False)
class Records:
    typed: Table
    roles: Roles
    sources: Sources

    @cached_property
    def codes(self) -> dict[str, Codes]:
        columns, kinds = self.typed.columns, self.roles.codes.items()
        return {name: Codes.of(columns[name], kind, self.sources.codes) for name, kind in kinds}

    @cached_property
    def table(self) -> Table:
        """With all dates in one spelling."""
        dates = {name: one.dates for name, one in self.codes.items() if one.dates is not None}
        return replace(self.typed, columns=self.typed.columns | dates)

    @cached_property
    def texts(self) -> dict[str, Texts]:
        found = {name: Texts.of(self.typed.columns[name]) for name in self.roles.texts}
        return found | {WHOLE: Texts.joined([*found.values()])} if len(found) > 1 else found

    @cached_property
    def _contents(self) -> NDArray[np.uint64]:
        """Equal for records that are equal in all that is compared. Model files hold these."""
        total = np.zeros(self.typed.n_rows, np.uint64)
        for name, cells in self.typed.columns.items():
            if name in self.roles.texts:
                cells = np.array(self.texts[name].distinct, object)[self.texts[name].codes]
            elif name in self.codes:
                cells = self.codes[name].spelled
            elif name in self.roles.values:
                cells = values_of(cells, self.roles.values[name])
            total = pd.util.hash_array(total + _hashes(cells))
        return total

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """(n, 3): hashes of each record's content, of its source, and of its id or else of how many
        exact copies come before it there."""
        before = pd.Series(0, self.first_copy).groupby(level=0).cumcount().to_numpy()
        own = _hashes(before if self.typed.ids is None else self.typed.ids)
        source = _hashes(np.array(self.sources.names, object))[self.sources.codes]
        return np.column_stack([self._contents, source, own])

    @cached_property
    def first_copy(self) -> Ints:
        """For each record, the first of its source that is equal to it."""
        return first_alike(self._contents + self.sources.codes.astype(np.uint64))

    def similarities(self, fields: Mapping[str, TextField], pairs: Ints) -> Iterator[Similarity]:
        """One at a time, since all together would not fit for millions of pairs."""
        for name, field in fields.items():
            for view, values in field.similarities(self.texts[name], pairs):
                yield name, view, values
        for name, kind in self.roles.values.items():
            yield name, "equal", equal_values(self.typed.columns[name], kind, pairs)
        for name, codes in self.codes.items():
            yield from ((name, view, values) for view, values in codes.similarities(pairs))
