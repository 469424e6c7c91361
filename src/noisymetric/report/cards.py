"""Cases as the pages' script takes them: each with its evidence, and the rows that they mention."""

from collections.abc import Callable, Mapping
from typing import Any

from noisymetric.columns.excerpt import SHOWN_CHARACTERS
from noisymetric.core.arrays import Ints
from noisymetric.decisions.file import Decision, column_names
from noisymetric.report.source import Source
from noisymetric.tasks.view import View

_NEIGHBOUR_CHARACTERS = 160

Picturer = Callable[[set[int], set[int]], Mapping[int, str]]
"""An address for each picture that can be shown, from the judged rows and the other ones."""


def settings(view: View, source: Source) -> dict[str, Any]:
    """What holds for every case."""
    return {
        "takesNewValues": view.takes_new_values,
        "givenWord": "Guess" if source.guessed else view.words.given,
        "idHeading": source.id_heading,
        "classes": view.names,
        "source": source.cases.source,
        "headings": source.cases.headings,
        "columns": column_names(source.cases.headings),
    }


def as_record(one: Decision) -> dict[str, Any]:
    fields = ("names", "row", "given", "suggested", "action", "corrected")
    return {name: getattr(one, name) for name in fields}


def cards(
    view: View, source: Source, listed: Ints, n_pictured: int, picturer: Picturer
) -> dict[str, Any]:
    """The cases ``listed``, of which the first ``n_pictured`` get pictures."""
    items, cases = view.evidence(listed, n_pictured if source.pictures else 0), source.cases
    judged, named, large, small = set[int](), set[int](), set[int](), set[int]()
    for at, item in zip(listed.tolist(), items, strict=True):
        row, line = int(cases.rows[at]), None if source.lines is None else int(source.lines[at])
        item.update(
            at=at,
            given=view.given[at],
            suggested=view.suggested[at],
            p=round(float(view.p_wrong[at]), 4),
            names=[str(names[at]) for names in cases.names],
            row=row,
            place=view.place(row, line, cases.source),
            voters=view.voters(at),
        )
        own = item.get("ends", [at])
        judged.update(own)
        named.update(own, (row for row, *_ in item.get("near", [])), *item.get("around", []))
        if "like" in item:
            large.update(own)
            small.update(*item["like"])
    lines = {}
    if source.shown and source.shown.columns:
        lines = {
            row: source.shown.line(
                row, SHOWN_CHARACTERS if row in judged else _NEIGHBOUR_CHARACTERS
            )
            for row in sorted(named)
        }
    return {
        "items": items,
        "ids": {row: str(source.ids[row]) for row in sorted(named | small)},
        "rows": lines,
        "pictures": picturer(large, small - large),
    }
