"""Auditing the labels or pairs of a file."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from noisymetric.audit import Audit, audit_labels, audit_pairs
from noisymetric.columns.showing import Shown
from noisymetric.core.files import atomic_path
from noisymetric.io.dataset import Dataset
from noisymetric.io.pairs import MarkedPairs
from noisymetric.io.proba import read_proba
from noisymetric.io.write import write_table
from noisymetric.report.copies import Copies
from noisymetric.workflows.inputs import Contents, Decimal, Encoding, Missing, Reading, Supervision
from noisymetric.workflows.methods import check_device, choose_method, on_device
from noisymetric.workflows.notices import recorded_notices
from noisymetric.workflows.paths import TABLES, File, check_outputs, check_suffix, optional_path
from noisymetric.workflows.suspects import list_suspects, shown_columns

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class AuditResult:
    table: pd.DataFrame
    """What ``output`` holds: every row or pair, most suspect first."""
    audit: Audit
    """Of the rows that were not dropped, or of the pairs, in the file's order."""
    method: str
    contents: Contents
    copies: Copies | None
    """None for pairs."""


def _render(
    data: Dataset,
    marked: MarkedPairs | None,
    result: Audit,
    shown: Shown,
    output: File | None,
    notices: list[str],
) -> str:
    # Only a report needs matplotlib, which is slow to import.
    from noisymetric.report.page import Source, render

    rows = data.rows
    (heading, names), pictures, lines = data.row_names(), data.pictures(), data.sheet.lines
    source = Source(
        title=data.sheet.path.name,
        id_heading=heading,
        ids=names[rows],
        lines=None if lines is None or marked is not None else lines[rows],
        pictures=pictures,
        shown=shown,
        n_features=len(data.kinds),
        full_list=None if output is None else Path(output).name,
        notices=notices,
    )
    return render(result, data.X, None if marked is None else marked.pairs, source)


def audit_file(
    table: File,
    *,
    output: File | None = None,
    html: File | None = None,
    label: str | None = None,
    label_file: File | None = None,
    pairs: File | None = None,
    group: str | None = None,
    proba: File | None = None,
    method: str | None = None,
    seed: int = 0,
    device: str | None = None,
    kinds: Mapping[str, str] | None = None,
    text_model: str | None = None,
    picture_model: str | None = None,
    id: str | None = None,
    ignore: Sequence[str] = (),
    features: Sequence[str] = (),
    missing: Missing = None,
    encoding: str = "utf-8",
    decimal: Decimal = None,
    sheet: str | None = None,
) -> AuditResult:
    """List the labels or pairs that are probably wrong, as ``noisymetric audit`` does."""
    reading = Reading(id, ignore, features, missing, encoding, decimal, sheet)
    supervision = Supervision(label, optional_path(label_file), optional_path(pairs), group)
    chosen = choose_method(method, for_pairs=pairs is not None)
    if pairs is not None and not chosen.robust:
        raise ValueError("Pairs are audited by re-kissme. Leave out --method.")
    if pairs is not None and proba is not None:
        raise ValueError(
            "--proba holds the probabilities of classes, so it needs labels, not --pairs."
        )
    if not chosen.embeds:
        raise ValueError(f"{chosen.name} has no embedding, which an audit needs.")
    check_outputs([output, html], [table, pairs, label_file, proba])
    check_suffix(output, TABLES)
    check_suffix(html, (".html", ".htm"))
    metric = chosen.build(seed)
    check_device(device, metric)

    with recorded_notices() as notices:
        data, marked = supervision.read(
            table, reading, Encoding(kinds, text_model, picture_model, device)
        )
        X, copies = on_device(data.X, device), None
        own = (
            None
            if proba is None
            else read_proba(Path(proba), data, encoding=encoding, decimal=decimal)
        )
        _log.info("Auditing with %s", chosen.name)
        if marked is None:
            y, groups = [label or None for label in data.y], data.groups_at(slice(None))
            result = audit_labels(X, y, metric=metric, random_state=seed, groups=groups, proba=own)
            data.warn_of_giveaways(result.model.posterior_.likeliest(), slice(None))
            copies = Copies.of(result.model.judged_.training, data.row_names()[1][data.rows])
        else:
            result = audit_pairs(X, marked.pairs, marked.similar, random_state=seed)
    shown = shown_columns(data, result)
    listed = list_suspects(data, marked, result, shown)

    # The report takes its place only once the list has.
    with ExitStack() as pending:
        if html is not None:
            temporary = pending.enter_context(atomic_path(html))
            temporary.write_text(
                _render(data, marked, result, shown, output, notices), encoding="utf-8"
            )
        if output is not None:
            write_table(listed, output)
    data.record_in(result.model)
    return AuditResult(listed, result, chosen.name, Contents.of(data, marked), copies)
