"""The report: one HTML file that holds its own data, plots, style and script."""

import base64
import hashlib
import io
import logging
import os
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from noisymetric.columns.frames import Table, is_frame
from noisymetric.columns.kinds import NUMBER, PICTURE
from noisymetric.columns.showing import SHOWN_CHARACTERS, Shown
from noisymetric.core.arrays import Ints
from noisymetric.core.files import atomic_path
from noisymetric.report import wording
from noisymetric.report.copies import Copies
from noisymetric.report.evidence import examples, label_evidence, pair_evidence
from noisymetric.report.findings import Findings, noun_of
from noisymetric.report.plots import (
    MAP_CLASSES,
    MAP_ROWS,
    plot_noise_matrix,
    plot_scores,
    plot_spaces,
)
from noisymetric.report.thumbnails import thumbnails

_log = logging.getLogger(__name__)
MAX_LISTED, MAX_PICTURED, _CONFUSIONS = 5000, 300, 8
_NEIGHBOUR_CHARACTERS = 160


@dataclass(frozen=True)
class Source:
    """Where the rows came from. Each sequence has one entry for each row of ``X``."""

    title: str
    id_heading: str
    ids: Any
    lines: Ints | None = None
    """The number that a spreadsheet shows beside each row."""
    pictures: Sequence[Any] | None = None
    full_list: str | None = None
    """The name of the file that lists every row."""
    notices: Sequence[str] = ()
    shown: Shown | None = None
    n_features: int = 0
    """The columns that were encoded as ``X``, if any were."""


def _svg(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _plots(found: Findings) -> dict[str, str]:
    # Text is left to the browser, whose fonts cover the scripts that matplotlib's do not.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "noisymetric"}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return {
            "matrix": _svg(plot_noise_matrix(found.audit)),
            "scores": _svg(plot_scores(found.audit)),
            "before": _svg(plot_spaces(found, (False,))),
            "after": _svg(plot_spaces(found, (True,))),
        }


def _confusions(found: Findings) -> list[dict[str, Any]]:
    """The commonest pairs of given and suggested class among the listed suspects."""
    cells = np.column_stack([found.given, found.suggested])[found.most_suspect(MAX_LISTED)]
    cells, counts = np.unique(cells, axis=0, return_counts=True)
    top = np.argsort(-counts, kind="stable")[:_CONFUSIONS]
    return [
        {"given": given, "suggested": suggested, "count": count}
        for (given, suggested), count in zip(cells[top].tolist(), counts[top].tolist(), strict=True)
    ]


def _page_data(found: Findings, source: Source) -> dict[str, Any]:
    """What the page's script needs: the listed suspects, and the rows that they mention."""
    listed = found.most_suspect(MAX_LISTED)
    if found.pairs is None:
        items = label_evidence(found, listed)
    else:
        items = pair_evidence(found, found.pairs, listed)
    named: set[int] = set()
    pictured: set[int] = set()
    for rank, (at, item) in enumerate(zip(listed.tolist(), items, strict=True)):
        given, suggested = int(found.given[at]), int(found.suggested[at])
        item.update(at=at, given=given, suggested=suggested, p=round(float(found.p_wrong[at]), 4))
        shown = item.get("ends", [at])
        named.update(shown, (row for row, *_ in item.get("near", [])), *item.get("around", []))
        if source.lines is not None:
            item["line"] = int(source.lines[at])
        if source.pictures is not None and rank < MAX_PICTURED:
            item["like"] = []
            if found.pairs is None:
                item["like"] = [examples(found, at, label) for label in (given, suggested)]
            pictured.update(shown, *item["like"])
    pictures, lines = source.pictures or [], {}
    if source.shown and source.shown.columns:
        judged = {row for item in items for row in item.get("ends", [item["at"]])}
        lengths = dict.fromkeys(named, _NEIGHBOUR_CHARACTERS) | dict.fromkeys(
            judged, SHOWN_CHARACTERS
        )
        lines = {row: source.shown.line(row, lengths[row]) for row in sorted(lengths)}
    return {
        "pairs": found.pairs is not None,
        "idHeading": source.id_heading,
        "classes": found.names,
        "ids": {row: str(source.ids[row]) for row in sorted(named | pictured)},
        "items": items,
        "rows": lines,
        "pictures": thumbnails({row: pictures[row] for row in sorted(pictured)}),
    }


def render(audit: Any, X: Any, pairs: Any, source: Source) -> str:
    """The report as HTML."""
    _log.info("Gathering evidence for the report")
    found = Findings.of(audit, X, pairs)
    for name, values in (("ids", source.ids), ("pictures", source.pictures)):
        if values is not None and len(values) != len(found.X):
            raise ValueError(f"X has {len(found.X):,} rows, but there are {len(values):,} {name}.")
    data = _page_data(found, source)
    _log.info("Drawing the report")
    folder = files(__package__)
    template, style, script = (
        (folder / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["grouped"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(template).render(
        source=source,
        data=data,
        # Decisions kept in the browser belong to one list of suspects.
        key=hashlib.sha256(
            repr([data[k] for k in ("classes", "ids", "items")]).encode()
        ).hexdigest(),
        wording=wording,
        noun=noun_of(audit),
        n=found.n_judged,
        shape=(len(found.X), source.n_features or audit.model.n_features_in_),
        reliable=audit.reliable,
        noise_range=audit.noise_range,
        copies=None if data["pairs"] else Copies.of(found.training, source.ids),
        notices=[text for text in source.notices if not text.startswith(wording.TOO_LITTLE)],
        n_suspects=int(found.suspect.sum()),
        n_expected=round(float(found.p_wrong[found.suspect].sum())),
        confusions=_confusions(found),
        plots=_plots(found) if audit.reliable else None,
        limits={"classes": MAP_CLASSES, "rows": MAP_ROWS, "pictured": MAX_PICTURED},
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _from_table(audit: Any, X: Any) -> tuple[Shown, list[Any] | None]:
    """What to show of each row of a table, and its pictures if it has any."""
    table, encoder = Table.of(X), audit.model.encoder_
    kinds = encoder.kinds_ if encoder else dict.fromkeys(table.columns, NUMBER)
    judged = audit.kind == "labels" and table.n_rows == len(audit.table)
    shown = Shown.of(table, kinds, audit.model.posterior_.likeliest() if judged else None)
    name = next((name for name in table.columns if kinds.get(name) == PICTURE), None)
    return shown, None if name is None else list(table.columns[name])


def write_report(
    audit: Any,
    X: Any,
    path: str | os.PathLike[str],
    *,
    pairs: Any = None,
    ids: Any = None,
    pictures: Any = None,
) -> None:
    """Write an audit as one self-contained HTML file.

    Parameters
    ----------
    audit : Audit
    X : array, sparse matrix or DataFrame of shape (n, d)
        The features that the audit was given. A table's texts, pictures or most telling columns
        are shown.
    path : path
    pairs : array of shape (m, 2), optional
        The pairs that it was given, for an audit of pairs.
    ids : sequence of length n, optional
        A name for each row. By default, its position from 0.
    pictures : sequence of n paths, optional
        The picture behind each row, to show beside the suspects.
    """
    shown, own_pictures = _from_table(audit, X) if is_frame(X) else (None, None)
    source = Source(
        title="",
        id_heading="row" if ids is None else "id",
        ids=range(np.shape(X)[0]) if ids is None else list(ids),
        pictures=own_pictures if pictures is None else list(pictures),
        shown=shown,
    )
    html = render(audit, X, pairs, source)
    with atomic_path(path) as temporary:
        temporary.write_text(html, encoding="utf-8")
