"""Auditing the labels or pairs of a file."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from noisymetric.audit import Audit
from noisymetric.core.files import atomic_path
from noisymetric.io.write import write_table
from noisymetric.report.copies import Copies
from noisymetric.report.source import Source
from noisymetric.workflows.auditing import Auditor
from noisymetric.workflows.decided import Decided, Tally, file_cases, optional_decisions, tally
from noisymetric.workflows.inputs import Contents, Decimal, Encoding, Missing, Reading, Supervision
from noisymetric.workflows.notices import recorded_notices
from noisymetric.workflows.paths import TABLES, File, check_outputs, check_suffix, optional_path
from noisymetric.workflows.suspects import list_suspects, shown_columns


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
    tally: Tally | None = None
    """Of the decisions; None without any."""


def _render(decided: Decided, result: Audit, source: Source) -> str:
    # Only a report needs matplotlib, which is slow to import.
    from noisymetric.report.page import render

    return render(result, decided.data.X, decided.marked and decided.marked.pairs, source)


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
    decisions: File | None = None,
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
    columns = Encoding(kinds, text_model, picture_model, device)
    auditor = Auditor.of(table, reading, supervision, columns, proba, method, seed)
    check_outputs([output, html], [*auditor.inputs, decisions])
    check_suffix(output, TABLES)
    check_suffix(html, (".html", ".htm"))

    with recorded_notices() as notices:
        read = optional_decisions(decisions, encoding, id)
        data, marked = auditor.read()
        decided = Decided.of(data, marked, read)
        result = auditor.audit(decided)
    shown = shown_columns(data, result)
    listed = list_suspects(data, decided, result, shown)

    # The report takes its place only once the list has.
    with ExitStack() as pending:
        if html is not None:
            source = replace(
                auditor.source(decided, shown, "decisions.csv", notices),
                full_list=None if output is None else Path(output).name,
                decided=list(decided.by_row.values()),
                every_case=file_cases(data, marked),
            )
            temporary = pending.enter_context(atomic_path(html))
            temporary.write_text(_render(decided, result, source), encoding="utf-8")
        if output is not None:
            write_table(listed, output)
    data.record_in(result.model)
    ids = data.row_names()[1][data.rows]
    copies = None if marked else Copies.of(result.model.judged_.training, ids)
    contents = Contents.of(decided.data, decided.marked)
    return AuditResult(
        listed, result, auditor.method, contents, copies, tally(decided.by_row.values())
    )
