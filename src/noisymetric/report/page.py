"""The report: one HTML file that holds its own data, plots, style and script."""

import base64
import hashlib
import io
import logging
import os
import warnings
import zlib
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from noisymetric.columns.frames import Table, is_frame
from noisymetric.columns.kinds import NUMBER, PICTURE
from noisymetric.columns.showing import Shown
from noisymetric.core.files import atomic_path
from noisymetric.decisions.file import PAIR
from noisymetric.decisions.matching import Cases
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.report import wording
from noisymetric.report.annotators import crowd_section
from noisymetric.report.cards import as_record, cards, settings
from noisymetric.report.copies import Copies
from noisymetric.report.findings import Findings, class_codes, noun_of
from noisymetric.report.plots import (
    MAP_CLASSES,
    MAP_ROWS,
    plot_noise_matrix,
    plot_scores,
    plot_spaces,
)
from noisymetric.report.source import Source
from noisymetric.report.templates import fill
from noisymetric.report.thumbnails import thumbnails

_log = logging.getLogger(__name__)
MAX_LISTED, MAX_PICTURED, _CONFUSIONS = 5000, 300, 8
MAX_FINGERPRINTS = 500_000


def _svg(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def _plots(found: Findings) -> dict[str, str]:
    # Text is left to the browser, whose fonts cover the scripts that matplotlib's do not.
    style = {"svg.fonttype": "none", "svg.hashsalt": "noisymetric"}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        plots = {"matrix": plot_noise_matrix(found.audit), "scores": plot_scores(found.audit)}
        if found.has_space:
            plots |= {"before": plot_spaces(found, (False,)), "after": plot_spaces(found, (True,))}
        return {name: _svg(figure) for name, figure in plots.items()}


def _confusions(found: Findings) -> list[dict[str, Any]]:
    """The commonest pairs of given and suggested class among the listed suspects."""
    cells = np.column_stack([found.given, found.suggested])[found.most_suspect(MAX_LISTED)]
    cells, counts = np.unique(cells, axis=0, return_counts=True)
    top = np.argsort(-counts, kind="stable")[:_CONFUSIONS]
    return [
        {"given": given, "suggested": suggested, "count": count}
        for (given, suggested), count in zip(cells[top].tolist(), counts[top].tolist(), strict=True)
    ]


def _fingerprints(cases: Cases) -> str:
    """A checksum of each case's name and label, by which the page knows a decision that has gone
    stale. A name that is missing or shared is joined by the position."""
    if len(cases.rows) > MAX_FINGERPRINTS:
        return ""
    names = list(map("\n".join, zip(*cases.names, strict=True)))
    counts, keys = Counter(names), cases.rows.tolist()
    if cases.names:
        keys = [n if counts[n] == 1 else f"{n}\n{r}" for n, r in zip(names, keys, strict=True)]
    texts = (f"{key}\n{given}" for key, given in zip(keys, cases.given, strict=True))
    sums = [zlib.crc32(text.encode(errors="replace")) for text in texts]
    return base64.b64encode(np.array(sums, "<u4").tobytes()).decode()


def _page_data(found: Findings, source: Source) -> dict[str, Any] | None:
    """What the page's script needs; None if there is no suspect to list."""
    if not len(listed := found.most_suspect(MAX_LISTED)):
        return None
    return {
        **settings(found, source),
        **cards(found, source, listed, MAX_PICTURED, partial(thumbnails, source.pictures or [])),
        "scope": hashlib.sha256(source.scope.encode(errors="replace")).hexdigest()[:24],
        "fingerprints": _fingerprints(source.every_case or source.cases),
        "decided": [as_record(one) for one in source.decided],
    }


def render(audit: Any, X: Any, pairs: Any, source: Source) -> str:
    """The report as HTML."""
    return _render(Findings.of(audit, X, pairs), source)


def _render(found: Findings, source: Source) -> str:
    _log.info("Gathering evidence for the report")
    audit, data, to_check = found.audit, _page_data(found, source), found.suspect & ~found.reviewed
    _log.info("Drawing the report")
    reviews = int(found.reviewed.sum())
    return fill(
        "report",
        source=source,
        data=data,
        pairs=found.pairs is not None,
        classes=found.names,
        basis=wording.from_reviews(reviews, audit._one_sided) if reviews else None,
        noun=noun_of(audit),
        n=found.n_judged,
        shape=(
            len(found.X),
            source.n_features
            or (audit.model.n_features_in_ if found.has_space else found.X.shape[1]),
        ),
        reliable=audit.reliable,
        noise_range=audit.noise_range,
        copies=Copies.of(found.training, source.ids)
        if audit.model and found.pairs is None
        else None,
        crowd=crowd_section(found, source),
        notices=[
            text
            for text in source.notices
            if audit.reliable or not text.startswith(wording.NO_VERDICT)
        ],
        n_suspects=int(to_check.sum()),
        n_expected=round(float(found.p_wrong[to_check].sum())),
        confusions=_confusions(found),
        plots=_plots(found) if audit.reliable else None,
        limits={"classes": MAP_CLASSES, "rows": MAP_ROWS, "pictured": MAX_PICTURED},
    )


def _from_table(audit: Any, X: Any) -> tuple[Shown, list[Any] | None]:
    """What to show of each row of a table, and its pictures if it has any."""
    table, model = Table.of(X), audit.model
    reader = model if isinstance(model, Matcher | None) else model.encoder_
    kinds = reader.kinds_ if reader else dict.fromkeys(table.columns, NUMBER)
    judged = audit.kind != "pairs" and table.n_rows == len(audit.table)
    shown = Shown.of(table, kinds, class_codes(audit, audit.table["likeliest"]) if judged else None)
    name = next((name for name in table.columns if kinds.get(name) == PICTURE), None)
    return shown, None if name is None else list(table.columns[name])


def _cases(found: Findings, ids: Any) -> Cases:
    given, rows = np.array([*found.names, ""], object)[found.given], np.arange(len(found.given))
    names = np.array([str(one) for one in (range(len(found.X)) if ids is None else ids)], object)
    if found.pairs is not None:
        return Cases("", PAIR, tuple(names[end] for end in found.pairs.T), given, rows)
    if ids is None:
        return Cases("", (), (), given, rows)
    return Cases("", ("id",), (names,), given, rows)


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

    The page gives the estimated share of mistakes, and lists the suspects with the evidence against
    each. Decisions made on it can be downloaded for `apply_decisions`.

    Parameters
    ----------
    audit : Audit
        The result of `audit_labels`, `audit_pairs` or `audit_votes`.
    X : array, sparse matrix or DataFrame of shape (n, d)
        The features that the audit was given. A table's texts, pictures or most telling columns
        are shown. It is None for votes without features.
    path : path
        The file to write. An old one is replaced only once the new one is complete.
    pairs : array of shape (m, 2), optional
        The pairs that it was given, for an audit of pairs.
    ids : sequence of length n, optional
        A name for each row. By default, its position from 0.
    pictures : sequence of n paths, optional
        The picture behind each row, to show beside the suspects.

    Examples
    --------
    >>> from pathlib import Path
    >>> from sklearn.datasets import load_iris
    >>> from noisymetric import audit_labels
    >>> from noisymetric.report import write_report
    >>> X, y = load_iris(return_X_y=True)
    >>> y[:5] = 2
    >>> write_report(audit_labels(X, y), X, "report.html")
    >>> "Labels to check" in Path("report.html").read_text(encoding="utf-8")
    True
    """
    shown, own_pictures = _from_table(audit, X) if is_frame(X) else (None, None)
    found = Findings.of(audit, X, pairs)
    ids, pictures = (None if values is None else list(values) for values in (ids, pictures))
    for name, values in (("ids", ids), ("pictures", pictures)):
        if values is not None and len(values) != len(found.X):
            raise ValueError(f"X has {len(found.X):,} rows, but there are {len(values):,} {name}.")
    named = "" if pairs is not None else ", label=…" + ", id=…" * (ids is not None)
    call = f'noisymetric.apply_decisions(table, "decisions.csv"{named})'
    source = Source(
        title="",
        id_heading="row" if ids is None else "id",
        ids=range(len(found.X)) if ids is None else ids,
        cases=_cases(found, ids),
        scope=str(Path(path).resolve()),
        pictures=own_pictures if pictures is None else pictures,
        shown=shown,
        commands=[("To get a corrected table", call)] if audit.kind != "votes" else [],
    )
    html = _render(found, source)
    with atomic_path(path) as temporary:
        temporary.write_text(html, encoding="utf-8")
