"""The file of decisions (see docs/decisions.md). Older ones lack the later columns."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Self

from noisymetric.columns.cells import as_text, fold, quote
from noisymetric.core.warn import warn
from noisymetric.io.formats import check_readable, format_of, read_sheet
from noisymetric.io.formats.formulas import restore
from noisymetric.io.formats.text import TEXT, text_rows
from noisymetric.io.sheet import Sheet
from noisymetric.supervision import reviews

KEEP, CHANGE, REMOVE = ACTIONS = ("keep", "change", "remove")
TWICE, FINAL, MODEL = STATUSES = ("twice", reviews.FINAL, reviews.MODEL)
PAIR = ("first", "second")
_OF_CASE = ("given", "suggested", "decision", "corrected", "row", "source")
_OF_RECORD = ("reviewer", "time", "status", "drawn", "content")
COLUMNS = (*_OF_CASE, *_OF_RECORD)
_POSITION = re.compile(r"\d{1,18}(\.0)?")
_DRAWN = {"yes": True, "true": True, "no": False, "false": False}


def timestamp(moment: datetime | None = None) -> str:
    """By default of now. Later ones sort last."""
    moment = moment or datetime.now(UTC)
    moment = moment.astimezone(UTC) if moment.tzinfo else moment
    return moment.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"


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

    def cells(self) -> dict[str, str]:
        """By their headings, without `names`."""
        own = vars(self) | {"decision": self.action, "drawn": "yes" if self.drawn else "no"}
        return {name: "" if own[name] is None else str(own[name]) for name in COLUMNS}


@dataclass(frozen=True)
class Decisions:
    headings: tuple[str, ...]
    """Those of `Decision.names`."""
    entries: list[Decision]

    @property
    def of_pairs(self) -> bool:
        return self.headings == PAIR


def id_heading(id_name: str) -> str:
    """The heading of the ids, which must not be taken for another column."""
    return "id" if fold(id_name) in (*COLUMNS, *PAIR) else id_name


def column_names(headings: Sequence[str]) -> list[str]:
    """Rows without ids are named by their position, which then comes first."""
    return list(dict.fromkeys([*(headings or ["row"]), *COLUMNS]))


@dataclass(frozen=True)
class Layout:
    """Where a file of decisions has its columns."""

    headings: tuple[str, ...]
    names: tuple[int, ...]
    places: dict[str, int]
    """Of those `COLUMNS` that it has."""
    of_suspects: bool

    @classmethod
    def of(cls, where: str, header: Sequence[str], id_name: str | None) -> Self:
        keys = [fold(name) for name in header]
        needed = ("given", "corrected" if {"status", "corrected"} <= {*keys} else "decision")
        if absent := [name for name in needed if name not in keys]:
            raise ValueError(f"{where} is not a file of decisions: it has no column {absent[0]!r}.")
        leading = keys[: keys.index("given")] if "row" in keys else keys
        # An older file may head its ids with a name that has a meaning now.
        old = keys[:1] if "reviewer" not in keys or keys[0] in keys[1:] else []
        before = [k for k in leading if k and k not in (_OF_CASE if k in old else COLUMNS)]
        if fold(id_name or "") == "row" == keys[0] and not before and "source" not in keys:
            before = ["row"]
        names = tuple(map(keys.index, PAIR if set(PAIR) <= set(before) else before[:1]))
        if not names and not {"row", "content"} & {*keys}:
            raise ValueError(
                f"{where} does not say which rows are meant: it has no ids and no 'row'."
            )
        # Likewise, an older list of suspects may show such a column of the table.
        shown = keys.index("neighbour_1") if "neighbour_1" in keys else 0
        shown *= "content" not in keys[shown:]
        places = {
            key: at
            for at, key in enumerate(keys)
            if at not in names and key in (_OF_CASE if at < shown else COLUMNS)
        }
        headings = PAIR if len(names) == 2 else tuple(header[at] for at in names)
        return cls(headings, names, places, "p_wrong" in keys)

    def cell(self, line: Sequence[str], name: str) -> str:
        return line[at] if (at := self.places.get(name, len(line))) < len(line) else ""

    def decision(self, line: Sequence[str], place: str) -> Decision | None:
        """None for a line without one, so that a list of suspects can be filled in."""
        cell = partial(self.cell, line)
        action, status, drawn = (fold(cell(name)) for name in ("decision", "status", "drawn"))
        given, suggested, written, row = map(cell, ("given", "suggested", "corrected", "row"))
        if not action and status == MODEL and written:
            action = CHANGE
        if not action:
            return None
        for name, word, words in (
            ("the decision", action, ACTIONS),
            ("the status", status or MODEL, STATUSES),
            ("'drawn' is yes or no, so", drawn or "no", _DRAWN),
        ):
            if word not in words:
                raise ValueError(f"{place}: {name} {word!r} is not {quote(words)}.")
        if not (_POSITION.fullmatch(row) or (not row and (self.names or cell("content")))):
            raise ValueError(f"{place}: {quote([row])} is not a row's position, counting from 0.")
        corrected = {KEEP: written or given, CHANGE: written or suggested, REMOVE: ""}[action]
        if action == CHANGE and not corrected:
            raise ValueError(f"{place}: the decision is 'change', but 'corrected' is empty.")
        if status == MODEL and not cell("reviewer"):
            raise ValueError(f"{place}: a model's answer needs the model's name in 'reviewer'.")
        time = ""
        with suppress(ValueError, OverflowError):
            time = timestamp(datetime.fromisoformat(cell("time")))
        return Decision(
            tuple(line[at] if at < len(line) else "" for at in self.names),
            int(row.removesuffix(".0")) if row else None,
            *(given, suggested, action, corrected, cell("source"), cell("reviewer"), time, status),
            drawn=_DRAWN.get(drawn, not self.of_suspects),
            content=cell("content"),
            place=place,
        )

    def decisions(
        self, where: str, lines: Iterable[tuple[str, Sequence[str]]]
    ) -> list[Decision | None]:
        """One for each line, which comes with its place in the file."""
        found, undecided = [], []
        for place, line in lines:
            found.append(one := self.decision(line, f"{where}, {place}"))
            if not one and self.cell(line, "corrected") not in ("", self.cell(line, "given")):
                undecided.append(place)
        if undecided:
            warn(
                f"{where}: lines that fill in 'corrected' but not 'decision' are passed over "
                f"({len(undecided):,}, the first in {undecided[0]}). Write 'change' there."
            )
        return found


def plain(line: Sequence[str]) -> list[str]:
    """The cells of a line of CSV as they are meant."""
    return as_text([*map(restore, line)])


def read_lines(path: Path, encoding: str) -> tuple[list[list[str]], str]:
    """The cells as typed, and their separator. We write UTF-8; ``encoding`` serves a file that a
    spreadsheet has saved otherwise."""
    with path.open("rb") as file:
        ours = file.read(3) == "\ufeff".encode()
    with text_rows(path, "utf-8" if ours else encoding) as (lines, separator):
        return list(lines), separator


def _parse(where: str, lines: Iterable[tuple[str, list[str]]], id_name: str | None) -> Decisions:
    filled = (line for line in lines if any(line[1]))
    layout = Layout.of(where, next(filled, ("", []))[1], id_name)
    return Decisions(layout.headings, [*filter(None, layout.decisions(where, filled))])


def read_decisions(path: Path, encoding: str = "utf-8", id_name: str | None = None) -> Decisions:
    """The first release heads the ids with their column's name, even if that is ``row``."""
    check_readable(path)
    if format_of(path) is not TEXT:
        return decisions_in(read_sheet(path), id_name)
    lines = enumerate(read_lines(path, encoding)[0], 1)
    return _parse(str(path), ((f"row {i}", plain(line)) for i, line in lines), id_name)


def decisions_in(sheet: Sheet, id_name: str | None = None) -> Decisions:
    cells = enumerate(zip(*map(sheet.text, sheet.columns), strict=True))
    lines = ((sheet.row_name(at), [*line]) for at, line in cells)
    return _parse(str(sheet.path), [("", list(sheet.columns)), *lines], id_name)


def together(files: Sequence[Decisions]) -> Decisions:
    """The decisions of several files. Some may name rows by id, and others by position."""
    filled = [one for one in files if one.entries] or files
    if len({one.of_pairs for one in filled}) > 1 and filled[0].entries:
        raise ValueError("Some of the files of decisions are about pairs, and others about labels.")
    headings = next((one.headings for one in filled if one.headings), ())
    return Decisions(headings, [entry for one in filled for entry in one.entries])
