"""Cases as the pages' script takes them: each with its evidence, and the rows that they mention."""

from collections.abc import Callable, Mapping
from typing import Any

from noisymetric.columns.showing import SHOWN_CHARACTERS
from noisymetric.core.arrays import Ints
from noisymetric.decisions.file import Decision, column_names
from noisymetric.report.annotators import votes_on
from noisymetric.report.evidence import examples, label_evidence, pair_evidence
from noisymetric.report.findings import Findings
from noisymetric.report.source import Source

_NEIGHBOUR_CHARACTERS = 160

Picturer = Callable[[set[int], set[int]], Mapping[int, str]]
"""An address for each picture that can be shown, from the judged rows and the other ones."""


def settings(found: Findings, source: Source) -> dict[str, Any]:
    """What holds for every case."""
    return {
        "pairs": found.pairs is not None,
        "guessed": source.guessed,
        "idHeading": source.id_heading,
        "classes": found.names,
        "source": source.cases.source,
        "headings": source.cases.headings,
        "columns": column_names(source.cases.headings),
    }


def as_record(one: Decision) -> dict[str, Any]:
    fields = ("names", "row", "given", "suggested", "action", "corrected")
    return {name: getattr(one, name) for name in fields}


def cards(
    found: Findings, source: Source, listed: Ints, n_pictured: int, picturer: Picturer
) -> dict[str, Any]:
    """The cases ``listed``, of which the first ``n_pictured`` get pictures."""
    if found.pairs is None:
        items = label_evidence(found, listed)
    else:
        items = pair_evidence(found, found.pairs, listed)
    if found.audit.annotators is not None:
        for item, votes in zip(items, votes_on(found, listed), strict=True):
            item["voters"] = votes
    judged, named, large, small = set[int](), set[int](), set[int](), set[int]()
    for rank, (at, item) in enumerate(zip(listed.tolist(), items, strict=True)):
        given, suggested = int(found.given[at]), int(found.suggested[at])
        item.update(at=at, given=given, suggested=suggested, p=round(float(found.p_wrong[at]), 4))
        item.update(names=[str(n[at]) for n in source.cases.names], row=int(source.cases.rows[at]))
        own, around = item.get("ends", [at]), item.get("around", [])
        judged.update(own)
        named.update(own, (row for row, *_ in item.get("near", [])), *around)
        if source.lines is not None:
            item["line"] = int(source.lines[at])
        if source.pictures is not None and rank < n_pictured:
            item["like"] = around or [examples(found, at, label) for label in (given, suggested)]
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
