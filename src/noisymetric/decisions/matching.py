"""Finding the row that each decision is about, or saying why that cannot be done."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import fold, without_zeros
from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.decisions.file import CHANGE, KEEP, PAIR, REMOVE, Decision, Decisions
from noisymetric.io.row_index import rows_by_id


@dataclass(frozen=True)
class Cases:
    """The rows of a table, or the pairs of a file, as decisions name them. All is text."""

    source: str
    headings: tuple[str, ...]
    names: tuple[NDArray[Any], ...]
    """An array for each heading."""
    given: NDArray[Any]
    rows: Ints
    """The position of each in its file, rising."""
    derived: bool = False
    """``given`` is not in the file: it is a majority, which further votes may change."""
    choices: Mapping[str, str] | None = None
    """If there can be no new value: the value that each spelling in small letters stands for."""

    def __getitem__(self, at: Ints) -> "Cases":
        names = tuple(column[at] for column in self.names)
        return replace(self, names=names, given=self.given[at], rows=self.rows[at])

    @cached_property
    def _spellings(self) -> dict[str, str]:
        labels = set(self.given)
        return without_zeros(labels) | {
            key(label): label for key in (fold, str) for label in sorted(labels)
        }

    def spelled(self, label: str) -> str:
        """A label as the file spells it. A new class is left as it is."""
        if self.choices is not None:
            return self.choices.get(label.casefold(), label)
        return self._spellings.get(label) or self._spellings.get(fold(label), label)

    def decision(self, at: int, corrected: str | None, suggested: str = "") -> Decision:
        """That case ``at`` has the label ``corrected``, or with None is to be removed."""
        given, label = self.given[at], self.spelled(corrected or "")
        action = REMOVE if corrected is None else KEEP if label == given else CHANGE
        names = tuple(column[at] for column in self.names)
        return Decision(names, int(self.rows[at]), given, suggested, action, label, self.source)


def _described(one: Decision) -> str:
    if len(one.names) == 2:
        return f"the pair of {one.names[0]!r} and {one.names[1]!r}"
    return f"the id {one.names[0]!r}" if one.names else f"row {one.row} (counting from 0)"


def _by_name(cases: Cases, entries: list[Decision]) -> dict[tuple[str, ...], list[int]]:
    """The cases that have each decision's names. Both ends of pairs are ids of one table."""
    rows, n = rows_by_id(chain(*cases.names)), len(cases.rows)

    def having(end: int, name: str) -> set[int]:
        return {at % n for at in rows.get(name, ()) if at // n == end}

    found = {o.names: set.intersection(*starmap(having, enumerate(o.names))) for o in entries}
    return {names: sorted(fitting) for names, fitting in found.items() if fitting}


def _at_position(cases: Cases, row: int | None) -> list[int]:
    if row is None or not len(cases.rows) or row > cases.rows[-1]:
        return []
    at = int(np.searchsorted(cases.rows, row))
    return [at] if cases.rows[at] == row else []


def _narrowed(cases: Cases, one: Decision, fitting: list[int], moved: bool) -> list[int]:
    """Rows with one id are told apart by position, unless rows have ``moved``. Votes on one pair
    are also told apart by their mark."""
    if not moved and (exact := [at for at in _at_position(cases, one.row) if at in fitting]):
        return exact
    marked = [at for at in fitting if cases.given[at] == cases.spelled(one.given)]
    return marked if len(one.names) > 1 and len(marked) == 1 else fitting


def _check_kind(decisions: Decisions, cases: Cases) -> None:
    first = decisions.entries[0].place
    if decisions.of_pairs != (cases.headings == PAIR):
        kinds = ("pairs", "labels")[:: 1 if decisions.of_pairs else -1]
        raise ValueError(f"{first}: these decisions are about {kinds[0]}, not {kinds[1]}.")
    if decisions.headings and not cases.headings:
        raise ValueError(
            f"{first}: the rows are named by {decisions.headings[0]!r}. Say which column of "
            f"{cases.source or 'the table'} holds those ids, with --id or id=."
        )
    others = {one.source for one in decisions.entries} - {"", cases.source}
    if others and cases.source:
        risk = (
            "" if decisions.headings else " They name rows by position, so no row may have moved."
        )
        warn(f"The decisions were made on {min(others)}, and are used on {cases.source}.{risk}")


def match(decisions: Decisions, cases: Cases) -> dict[int, Decision]:
    """The decision on each case that has one, in the file's order and the table's spelling."""
    if not decisions.entries:
        return {}
    _check_kind(decisions, cases)
    named = _by_name(cases, decisions.entries) if decisions.headings else None
    placed = [
        one for one in decisions.entries if one.row is not None and one.names in (named or ())
    ]
    moved = named is not None and any(
        set(named[o.names]).isdisjoint(_at_position(cases, o.row)) for o in placed
    )
    table, found = cases.source or "the table", dict[int, Decision]()
    for one in decisions.entries:
        fitting = _at_position(cases, one.row) if named is None else named.get(one.names, [])
        fitting, corrected = _narrowed(cases, one, fitting, moved), cases.spelled(one.corrected)
        if not fitting:
            raise ValueError(f"{one.place}: {_described(one)} is not in {table}.")
        if len(fitting) > 1:
            raise ValueError(
                f"{one.place}: {_described(one)} occurs {len(fitting)} times in {table}. A column "
                "'row' can say which is meant, by its position from 0, if no row has moved."
            )
        at, now = fitting[0], cases.given[fitting[0]]
        if now != cases.spelled(one.given) and not cases.derived:
            raise ValueError(
                f"{one.place}: {_described(one)} was labelled {one.given!r}, but in {table} it is "
                f"now {now!r}. Use the file that was reviewed and not a corrected copy, or delete "
                "that decision."
            )
        if one.action != REMOVE and not corrected:
            continue  # an empty label was kept, which says nothing
        if corrected and cases.choices is not None and corrected not in cases.choices:
            allowed = " or ".join(dict.fromkeys(cases.choices.values()))
            raise ValueError(f"{one.place}: {corrected!r} is not a mark. Use {allowed}.")
        made = cases.decision(at, corrected or None, one.suggested)
        if found.setdefault(at, replace(made, place=one.place)).corrected != made.corrected:
            raise ValueError(f"{one.place} and {found[at].place} disagree on {_described(one)}.")
    return _with_one_spelling(found, set(cases.given))


def _with_one_spelling(found: dict[int, Decision], known: set[str]) -> dict[int, Decision]:
    """A new class keeps the spelling that it is first given."""
    first: dict[str, str] = {}
    return {
        at: one
        if one.corrected in known
        else replace(one, corrected=first.setdefault(fold(one.corrected), one.corrected))
        for at, one in found.items()
    }


def names_by_id(decisions: Decisions, id_name: str | None) -> Decisions:
    """Version 1 heads the ids with their column's name, even if that is ``row``."""
    if (
        decisions.headings
        or fold(id_name or "") != "row"
        or any(o.source for o in decisions.entries)
    ):
        return decisions
    entries = [replace(one, names=(str(one.row),), row=None) for one in decisions.entries]
    return Decisions(("id",), entries)
