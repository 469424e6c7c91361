"""Matching the records of one file or two, with a saved matcher."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.cells import fold
from noisymetric.columns.frames import Table
from noisymetric.columns.showing import Shown
from noisymetric.core.arrays import Ints
from noisymetric.core.validation import check_number
from noisymetric.io.dataset import open_table
from noisymetric.io.formats import check_readable, read_sheet
from noisymetric.io.layout import unnamed
from noisymetric.io.pairs import find_rows, row_finder
from noisymetric.io.records import read_records
from noisymetric.io.sheet import Sheet, notify
from noisymetric.io.write import name_rows, write_table
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.learners.matching.records import with_fields
from noisymetric.learners.persistence import load
from noisymetric.workflows.paths import TABLES, File, check_outputs, check_suffix
from noisymetric.workflows.reading import Decimal, Missing, Reading

_SHOWN_CHARACTERS = 200


@dataclass(frozen=True, eq=False)
class MatchResult:
    table: pd.DataFrame
    """What ``output`` holds: pairs with their ``probability``, or each record's ``entity``."""
    records: tuple[int, ...]
    """How many each file has."""
    matches: int
    """The pairs above the threshold, or the entities that have several records."""


@dataclass(frozen=True)
class _Side:
    sheet: Sheet
    id_name: str | None
    table: Table
    rows: Ints

    @classmethod
    def read(cls, path: File, kinds: Mapping[str, str], reading: Reading) -> Self:
        sheet = open_table(Path(path), (), reading.encoding, reading.sheet)[1]
        table, rows = read_records(sheet, kinds, reading.missing, reading.decimal)
        return cls(
            sheet, reading.id and sheet.find(reading.id, "--id"), with_fields(table, kinds), rows
        )

    @property
    def names(self) -> NDArray[Any]:
        return (
            np.array(self.sheet.text(self.id_name), object)[self.rows]
            if self.id_name
            else self.rows
        )

    def sources(self, column: str) -> list[str]:
        name = self.sheet.find(column, "--source")
        cells = np.array(self.sheet.text(name), object)[self.rows].tolist()
        if "" in cells:
            raise ValueError(f"{self.sheet.place(self.rows[cells.index('')], name)}: no source.")
        return [*map(fold, cells)]

    def find(self, pairs: Sheet, name: str) -> Ints:
        found = find_rows(pairs, name, self.sheet, self.id_name, "pairs", drop=False)
        if len(gone := np.flatnonzero(~np.isin(found, self.rows))):
            raise ValueError(f"{pairs.place(gone[0], name)}: that record was dropped.")
        return np.searchsorted(self.rows, found)


def _stacked(sides: list[_Side]) -> Table:
    def column(name: str) -> Any:
        parts = (side.table.columns[name] for side in sides)
        return np.concatenate([np.array(p, object) if isinstance(p, list) else p for p in parts])

    def place(row: int, name: str) -> str:
        side, first = (sides[0], 0) if row < len(sides[0].rows) else (sides[1], len(sides[0].rows))
        return side.table.place(row - first, name)

    return Table({name: column(name) for name in sides[0].table.columns}, {}, place)


def _given_pairs(path: Path, sides: list[_Side], encoding: str) -> Ints:
    """The first two columns. With two files, they name a record of each."""
    finders = [row_finder(side.sheet, side.id_name) for side in (sides[0], sides[-1])]

    def is_data(row: list[str]) -> bool:
        return all(find(cell) >= 0 for find, cell in zip(finders, row, strict=False))

    sheet = read_sheet(path, encoding, is_data=is_data)
    names = [name for name in sheet.columns if name != unnamed(0)]
    names = ["first", "second"] if {"first", "second"} <= set(names) else names
    if len(names) < 2:
        raise ValueError(f"{path} must have two columns that name records.")
    if len(names) > 2:
        notify(f"{path}: took {names[0]!r} and {names[1]!r} as the pair.")
    second = sides[-1].find(sheet, names[1]) + len(sides[0].rows) * (len(sides) - 1)
    return np.column_stack([sides[0].find(sheet, names[0]), second])


def _load_matcher(path: File, device: str | None) -> Matcher:
    check_readable(Path(path))
    if not isinstance(model := load(path), Matcher):
        raise ValueError(f"{path} holds no matcher. Fit one with --pairs FILE --method matcher.")
    if model.metric_ is not None and model.metric_.encoder_ is not None:
        model.metric_.encoder_.set_params(device=device)
    return model


def match_files(
    model: File,
    table: File,
    other: File | None = None,
    *,
    output: File | None = None,
    entities: bool = False,
    pairs: File | None = None,
    source: str | None = None,
    threshold: float = 0.5,
    device: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    features: Sequence[str] = (),
    missing: Missing = None,
    encoding: str = "utf-8",
    decimal: Decimal = None,
    sheet: str | None = None,
) -> MatchResult:
    """Find the records that are of the same thing, as ``noisymetric match`` does."""
    reading = Reading(id, ignore, features, missing, encoding, decimal, sheet)
    check_number("--threshold", threshold, 0, 1)
    if entities and (pairs is not None or threshold != 0.5):
        raise ValueError("--entities groups all records, so it takes no --pairs or --threshold.")
    if other is not None and source is not None:
        raise ValueError("Two files are two sources already. Leave out --source.")
    check_outputs([output], [model, table, other, pairs])
    check_suffix(output, TABLES)
    matcher = _load_matcher(model, device)
    sides = [
        _Side.read(path, matcher.kinds_, reading) for path in (table, other) if path is not None
    ]
    records, sizes = _stacked(sides), tuple(len(side.rows) for side in sides)
    names, side_of = np.concatenate([s.names for s in sides]), np.repeat(range(len(sides)), sizes)
    sources = side_of if other is not None else source and sides[0].sources(source)
    shown = Shown.of(records, matcher.kinds_, None)

    def contents(rows: Any) -> list[str]:
        return [shown.line(row, _SHOWN_CHARACTERS) for row in rows]

    if entities:
        entity = matcher.cluster(records, sources)
        frame = pd.DataFrame({"entity": entity, "size": np.bincount(entity)[entity]})
        if other is not None:
            frame["file"] = np.array([str(table), str(other)], object)[side_of]
        frame = name_rows(
            frame.assign(record=contents(range(len(entity)))), sides[0].id_name or "row", names
        )
        frame, count = frame.sort_values("entity", kind="stable"), np.sum(np.bincount(entity) > 1)
    else:
        if pairs is None:
            found = matcher.match(records, sources, threshold=threshold)
            ends, proba = found[["first", "second"]].to_numpy(), found["probability"].to_numpy()
        else:
            ends = _given_pairs(Path(pairs), sides, encoding)
            proba = matcher.predict_pair_proba(records, ends, sources)
        columns = {
            "first": names[ends[:, 0]],
            "second": names[ends[:, 1]],
            "probability": proba.round(6),
        }
        frame = pd.DataFrame(columns).assign(
            first_row=contents(ends[:, 0]), second_row=contents(ends[:, 1])
        )
        count = np.sum(proba > threshold)
    if output is not None:
        write_table(frame, output)
    return MatchResult(frame, sizes, int(count))
