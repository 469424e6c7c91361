"""The file of decisions (see docs/review.md). Version 1 lacks ``row`` and ``source``."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from noisymetric.columns.cells import as_text, fold, quote
from noisymetric.io.formats import check_readable, format_of, read_sheet
from noisymetric.io.formats.formulas import restore
from noisymetric.io.formats.text import TEXT, text_rows
from noisymetric.io.sheet import Sheet
from noisymetric.io.write import write_table

KEEP, CHANGE, REMOVE = ACTIONS = ("keep", "change", "remove")
TWICE, FINAL, MODEL = "twice", "final", "model"
PAIR = ("first", "second")
COLUMNS = ("given", "suggested", "decision", "corrected", "row", "source")


@dataclass(frozen=True)
class Decision:
    names: tuple[str, ...]
    """The row's id, or the two ends of a pair; empty if the row has only a position."""
    row: int | None
    """The position in the table or the file of pairs, from 0."""
    given: str
    suggested: str
    action: str
    corrected: str
    """The true label; empty if the row is to be removed."""
    source: str = ""
    reviewer: str = ""
    """Without a name, the decision is trusted."""
    time: str = ""
    status: str = ""
    """Empty, `TWICE`, `FINAL` or `MODEL`."""
    drawn: bool = True
    """Whether the case was drawn at random, so that it speaks for others."""
    content: str = ""
    """A fingerprint of the row."""
    place: str = field(default="", compare=False)
    """Where it is written, for a message."""


@dataclass(frozen=True)
class Decisions:
    headings: tuple[str, ...]
    """Those of `Decision.names`."""
    entries: list[Decision]
    other_columns: tuple[str, ...] = ()

    @property
    def of_pairs(self) -> bool:
        return self.headings == PAIR


def id_heading(id_name: str) -> str:
    """The heading of the ids, which must not be taken for another column."""
    return "id" if fold(id_name) in (*COLUMNS, *PAIR) else id_name


def column_names(headings: Sequence[str]) -> list[str]:
    """Rows without ids are named by their position, which then comes first."""
    return list(dict.fromkeys([*(headings or ["row"]), *COLUMNS]))


def _decision(cells: dict[str, str], headings: Sequence[str], place: str) -> Decision:
    action, given, row = fold(cells["decision"]), cells["given"], cells.get("row", "")
    if action not in ACTIONS:
        raise ValueError(f"{place}: the decision {cells['decision']!r} is not {quote(ACTIONS)}.")
    if not (row.isdecimal() or (headings and not row)):
        raise ValueError(f"{place}: {row!r} is not a row's position, counting from 0.")
    suggested, written = cells.get("suggested", ""), cells.get("corrected", "")
    corrected = {KEEP: given, CHANGE: written or suggested, REMOVE: ""}[action]
    if action == CHANGE and not corrected:
        raise ValueError(f"{place}: the decision is 'change', but 'corrected' is empty.")
    if action == KEEP and written and fold(written) != fold(given):
        raise ValueError(f"{place}: it says to keep {given!r}, but corrects it to {written!r}.")
    names = tuple(cells[fold(heading)] for heading in headings)
    position, source = int(row) if row else None, cells.get("source", "")
    return Decision(names, position, given, suggested, action, corrected, source, place=place)


def _parse(where: str, header: list[str], rows: Iterable[tuple[str, list[str]]]) -> Decisions:
    """A row without a decision is passed over, so a list of suspects can be filled in."""
    keys = [fold(name) for name in header]
    if absent := [name for name in ("given", "decision") if name not in keys]:
        raise ValueError(f"{where} is not a file of decisions: it has no column {absent[0]!r}.")
    leading = header[: keys.index("given")] if "row" in keys else header
    before = [name for name in leading if name and fold(name) not in COLUMNS]
    headings = PAIR if set(PAIR) <= set(map(fold, before)) else tuple(before[:1])
    if not headings and "row" not in keys:
        raise ValueError(f"{where} does not say which rows are meant: it has no ids and no 'row'.")
    entries = []
    for place, row in rows:
        cells = dict.fromkeys(keys, "") | dict(zip(keys, row, strict=False))
        if cells["decision"]:
            entries.append(_decision(cells, headings, f"{where}, {place}"))
    known = {*COLUMNS, *map(fold, headings)}
    return Decisions(headings, entries, tuple(n for n in header if fold(n) not in known))


def read_decisions(path: Path, encoding: str = "utf-8") -> Decisions:
    """We write UTF-8. ``encoding`` serves a file that a spreadsheet has saved otherwise."""
    check_readable(path)
    if format_of(path) is not TEXT:
        return decisions_in(read_sheet(path))
    with path.open("rb") as file:
        ours = file.read(3) == "\ufeff".encode()
    with text_rows(path, "utf-8" if ours else encoding) as (lines, _):
        numbered = ((f"row {i}", as_text([*map(restore, r)])) for i, r in enumerate(lines, 1))
        rows = (row for row in numbered if any(row[1]))
        return _parse(str(path), next(rows, ("", []))[1], rows)


def decisions_in(sheet: Sheet) -> Decisions:
    cells = enumerate(zip(*map(sheet.text, sheet.columns), strict=True))
    rows = ((sheet.row_name(at), [*row]) for at, row in cells)
    return _parse(str(sheet.path), list(sheet.columns), rows)


def write_decisions(decisions: Decisions, path: Path) -> None:
    """Whole or not at all, and on the disk when it returns."""
    lines = [
        (*one.names, one.given, one.suggested, one.action, one.corrected, one.row, one.source)
        for one in decisions.entries
    ]
    frame = pd.DataFrame(lines, columns=[*decisions.headings, *COLUMNS], dtype=object)
    write_table(frame[column_names(decisions.headings)], path, always_mark=True)
