"""Auditing the labels or pairs of a file."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from noisymetric.audit import Audit
from noisymetric.core.files import atomic_path
from noisymetric.io.write import write_table
from noisymetric.learners.catalog import MATCHER
from noisymetric.report.copies import Copies
from noisymetric.report.source import Source
from noisymetric.workflows.auditing import Auditor
from noisymetric.workflows.contents import Contents
from noisymetric.workflows.decided import Decided, Tally, file_cases, optional_decisions, tally
from noisymetric.workflows.inputs import Supervision, table_or_votes
from noisymetric.workflows.notices import recorded_notices
from noisymetric.workflows.paths import (
    TABLES,
    File,
    beside,
    check_outputs,
    check_suffix,
)
from noisymetric.workflows.reading import Decimal, Encoding, Missing, Reading
from noisymetric.workflows.suspects import list_annotators, list_suspects, shown_columns
from noisymetric.workflows.triplets import TripletJob


@dataclass(frozen=True, eq=False)
class AuditResult:
    """What `audit_file` returns.

    Attributes
    ----------
    table : DataFrame
        What `output` holds: every row, pair or triplet, the most suspect first.
    audit : Audit
        The full audit, in the file's order. Rows that were dropped on reading are not in it.
    method : str
        The name of the method that judged them.
    contents : Contents
        What was read: the numbers of `rows` and `features`, the columns `left_out`, and more.
    copies : Copies or None
        How many rows are `repeats` of another, and how many sets of such copies have `conflicting`
        labels. None for pairs and triplets, and without features.
    tally : Tally or None
        How many labels the decisions `reviewed`, `changed` and `removed`. None without decisions.
    annotators : Path or None
        Where the table of annotators was written, beside `output`. None if there is none.
    """

    table: pd.DataFrame
    audit: Audit
    method: str
    contents: Contents
    copies: Copies | None
    tally: Tally | None = None
    annotators: Path | None = None


def _render(decided: Decided, result: Audit, source: Source) -> str:
    # Only a report needs matplotlib, which is slow to import.
    from noisymetric.report.page import render

    return render(result, decided.data.X, decided.marked and decided.marked.pairs, source)


def _write_lists(
    listed: pd.DataFrame, output: File | None, result: Audit, people: Path | None
) -> None:
    with ExitStack() as pending:
        if people is not None:
            write_table(list_annotators(result), pending.enter_context(atomic_path(people)))
        if output is not None:
            write_table(listed, output)


def audit_file(
    table: File | None = None,
    *,
    output: File | None = None,
    html: File | None = None,
    label: str | None = None,
    label_file: File | None = None,
    pairs: File | None = None,
    group: str | None = None,
    annotator: Sequence[str] = (),
    source: str | None = None,
    keep_case: bool = False,
    triplets: File | None = None,
    votes: File | None = None,
    gold: str | None = None,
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
    """List the labels, votes, pairs or triplets of a file that are probably wrong.

    This is `noisymetric audit`, and the keywords are named like its flags.

    Parameters
    ----------
    table : path
        A CSV, Excel, Parquet or NumPy file with a row for each item, or a folder of pictures.
        With `votes` it may be left out.
    output : path, optional
        The table to write: `.csv`, `.tsv`, `.xlsx` or `.parquet`.
    html : path, optional
        A report to write, with the evidence on each suspect.
    label : str, optional
        The column that holds the labels.
    label_file, pairs, triplets, votes, annotator, gold, group, source, keep_case
        Other things to judge, and how to read them: see `docs/command-line.md`.
    proba : path, optional
        Class probabilities from a model of your own, as more evidence.
    decisions : path, optional
        The decisions of a review, from which the model learns: see `docs/review.md`.
    method : str, optional
        The distance by which labels are judged, as for `fit_file`.
    seed : int
        The same seed gives the same result.
    kinds, text_model, picture_model, device
        How columns become numbers, and on which PyTorch device: see `docs/columns.md`.
    id, ignore, features, missing, encoding, decimal, sheet
        How files are read: see `docs/file-formats.md`.

    Returns
    -------
    AuditResult
        The list as `table`, and the `audit` behind it.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from noisymetric import workflows
    >>> kg = np.r_[np.linspace(3, 6, 15), np.linspace(20, 30, 15)]
    >>> pets = pd.DataFrame({"kg": kg, "pet": ["cat"] * 15 + ["dog"] * 15})
    >>> pets.loc[3, "pet"] = "dog"  # a wrong label
    >>> pets.to_csv("pets.csv", index=False)
    >>> result = workflows.audit_file("pets.csv", label="pet", output="suspects.csv")
    >>> result.table.iloc[0][["row", "given", "suggested"]].to_dict()
    {'row': 3, 'given': 'dog', 'suggested': 'cat'}
    """
    reading = Reading(id, ignore, features, missing, encoding, decimal, sheet)
    supervision = Supervision.of(
        label,
        label_file,
        pairs,
        group,
        annotator,
        votes,
        gold,
        source=source,
        keep_case=keep_case,
        triplets=triplets,
    )
    columns = Encoding(kinds, text_model, picture_model, device)
    auditor = Auditor.of(
        table_or_votes(table, votes), reading, supervision, columns, proba, method, seed
    )
    check_outputs([output, html], [*auditor.inputs, decisions])
    check_suffix(output, TABLES)
    people = None
    if output is not None and (supervision.by_votes or supervision.annotator):
        people = beside(Path(output), "annotators").with_suffix(Path(output).suffix)
        check_outputs([people], [*auditor.inputs, decisions])
    check_suffix(html, (".html", ".htm"))

    if supervision.triplets is not None:
        if html is not None or decisions is not None:
            raise ValueError("Triplets have no report and no decisions. Leave out those options.")
        job = TripletJob.read(auditor.table, supervision, reading, columns)
        listed = job.listed(result := job.audit(seed))
        _write_lists(listed, output, result, people)
        job.data.record_in(result.model)
        return AuditResult(listed, result, auditor.method, job.contents, None, None, people)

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
            origin = replace(
                auditor.source(decided, shown, "decisions.csv", notices),
                full_list=None if output is None else Path(output).name,
                decided=list(decided.by_row.values()),
                every_case=file_cases(data, marked),
            )
            temporary = pending.enter_context(atomic_path(html))
            temporary.write_text(_render(decided, result, origin), encoding="utf-8")
        _write_lists(listed, output, result, people)
    copies = None
    if result.model is not None:
        data.record_in(result.model)
        ids = data.row_names()[1][data.rows]
        copies = None if marked else Copies.of(result.model.judged_.training, ids)
    contents, counts = Contents.of(decided.data, decided.marked), tally(decided.by_row.values())
    return AuditResult(
        listed,
        result,
        MATCHER.name if data.as_records else auditor.method,
        contents,
        copies,
        counts,
        people,
    )
