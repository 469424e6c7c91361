"""Cases as the pages' script takes them: each with its evidence, and the rows that they mention."""

import json
import sys
from collections.abc import Callable, Mapping
from typing import Any

from noisymetric.columns.excerpt import SHOWN_CHARACTERS, clipped
from noisymetric.core.arrays import Ints
from noisymetric.decisions.file import Decision, column_names
from noisymetric.report.source import Source
from noisymetric.tasks.view import View

_NEIGHBOUR_CHARACTERS = 160

Room = tuple[int, int]
"""For whole rows: the bytes in all, and the characters of one cell."""
Picturer = Callable[[set[int], set[int]], Mapping[int, str]]
"""An address for each picture that can be shown, from the judged rows and the other ones."""


def settings(view: View, source: Source) -> dict[str, Any]:
    """What holds for every case."""
    return {
        "takesNewValues": view.takes_new_values,
        "value": view.words.value,
        "givenWord": view.words.given,
        "guessed": source.guessed,
        "shown": list(source.shown.columns) if source.shown else [],
        "idHeading": source.id_heading,
        "classes": view.choices,
        "naming": source.naming.for_script(),
        "fields": list(source.fields.columns) if source.fields else [],
        "source": source.cases.source,
        "headings": source.cases.headings,
        "columns": column_names(source.cases.headings),
    }


def as_record(one: Decision) -> dict[str, Any]:
    return {name: value for name, value in vars(one).items() if name not in ("source", "place")}


def _whole_rows(
    items: list[dict[str, Any]], source: Source, lines: Mapping[int, str], room: Room | None
) -> dict[int, list[str]]:
    """Every field of the judged rows. An item whose line leaves something out gets ``whole``, which
    says whether there was ``room`` for it all."""
    if not (source.fields and source.shown):
        return {}
    left, longest = room or (sys.maxsize, sys.maxsize)
    has_more, whole = len(source.fields.columns) > len(source.shown.columns), dict[int, list[str]]()
    for item in items:
        rows = item.get("ends", [item["at"]])
        if not (has_more or len(rows) > 1 or "…" in lines.get(rows[0], "")):
            continue
        item["whole"] = left > 0
        for row in rows if left > 0 else ():
            cells = source.fields.of(row)
            whole[row] = [clipped(cell, longest) for cell in cells]
            item["whole"] &= whole[row] == cells
            left -= len(json.dumps(whole[row]))
    return whole


def cards(
    view: View,
    source: Source,
    listed: Ints,
    n_pictured: int,
    picturer: Picturer,
    room: Room | None = None,
) -> dict[str, Any]:
    """The cases ``listed``, of which the first ``n_pictured`` get pictures."""
    items, cases = view.evidence(listed, n_pictured if source.pictures else 0), source.cases
    judged, named, large, small = set[int](), set[int](), set[int](), set[int]()
    labelled = set[int]()
    for at, item in zip(listed.tolist(), items, strict=True):
        row, line = int(cases.rows[at]), None if source.lines is None else int(source.lines[at])
        item.update(
            at=at,
            given=view.given[at],
            suggested=view.suggested[at],
            p=round(float(view.p_wrong[at]), 4),
            names=[str(names[at]) for names in cases.names],
            row=row,
            content=cases.content(at),
            place=view.place(row, line, cases.source),
            voters=view.voters(at),
        )
        if view.off_by is not None:
            item["offBy"] = round(float(view.off_by[at]), 1)
        if view.stray[at]:
            item["stray"] = True
        own = item.get("ends", [at])
        judged.update(own)
        if "near" in item:  # then rows are cases, whose labels a decision may change
            labelled.update((row for row, *_ in item["near"]), *item.get("like", []))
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
        "fileRows": {at: int(cases.rows[at]) for at in sorted(labelled)},
        "ids": {row: str(source.ids[row]) for row in sorted(named | small)},
        "rows": lines,
        "whole": _whole_rows(items, source, lines, room),
        "pictures": picturer(large, small - large),
    }
