"""Writing a corrected copy of a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from noisymetric.core.files import atomic_path
from noisymetric.core.validation import check_number
from noisymetric.decisions import targets
from noisymetric.decisions.file import KEEP, Decision, Decisions
from noisymetric.decisions.matching import Cases, match
from noisymetric.io.formats import format_of, read_sheet
from noisymetric.io.write import write_copy, write_table
from noisymetric.report.findings import class_codes, class_names
from noisymetric.workflows.auditing import Auditor
from noisymetric.workflows.decided import Decided, Tally, optional_decisions, tally
from noisymetric.workflows.inputs import Supervision
from noisymetric.workflows.paths import (
    TABLES,
    File,
    beside,
    check_outputs,
    check_suffix,
)
from noisymetric.workflows.reading import Decimal, Encoding, Missing, Reading


@dataclass(frozen=True, eq=False)
class ApplyResult:
    """What `apply_file` returns.

    Attributes
    ----------
    changes : DataFrame
        What `log` holds: every changed label and removed row, and who decided it.
    log : Path
        Where the list of changes was written.
    tally : Tally or None
        How many labels the decisions `reviewed`, `changed` and `removed`. None without decisions.
    accepted : int
        How many labels the model changed, through `accept`.
    """

    changes: pd.DataFrame
    log: Path
    tally: Tally | None
    accepted: int


def _open_target(auditor: Auditor, decisions: Decisions) -> targets.Target:
    table, by, reading = auditor.table, auditor.supervision, auditor.reading
    if decisions.of_pairs and by.pairs is None:
        return targets.lone_pair_target(table, reading.encoding, decisions)
    sheet = read_sheet(table, reading.encoding, reading.sheet)
    if by.pairs is not None:
        return targets.pair_target(
            sheet, reading.id, by.pairs, reading.encoding, by.pair_annotator, by.label
        )
    if by.label_file is not None:
        return targets.label_file_target(
            sheet, reading.id, by.label_file, by.label, reading.encoding, decisions, by.keep_case
        )
    return targets.label_target(sheet, reading.id, by.label, decisions, by.keep_case)


def _accepted(
    auditor: Auditor, decisions: Decisions, target: targets.Target, least: float
) -> tuple[dict[int, Decision], dict[int, float]]:
    """The model's corrections, as decisions on ``target``; and its confidence in each."""
    if (
        auditor.reading.id is None
        and len(decisions.headings) == 1
        and auditor.supervision.label_file
    ):
        auditor = replace(auditor, reading=replace(auditor.reading, id=decisions.headings[0]))
    decided = Decided.of(*auditor.read(), decisions)
    audit, data = auditor.audit(decided), decided.data
    given, likeliest = (class_codes(audit, audit.table[key]) for key in ("given", "likeliest"))
    confidence, names = audit.table["confidence"].to_numpy(), class_names(audit)
    sure = np.flatnonzero((given >= 0) & (likeliest != given) & (confidence >= least))
    rows = (data.rows if decided.marked is None else decided.marked.rows)[sure]
    if auditor.supervision.label_file:
        rows = data.index.rows_in(target.sheet)[rows]
    places = dict(zip(rows.tolist(), sure.tolist(), strict=True))
    made = {row: target.cases.decision(row, names[likeliest[at]]) for row, at in places.items()}
    return made, {row: float(confidence[at]) for row, at in places.items()}


def _changes(cases: Cases, made: dict[int, Decision], confidence: dict[int, float]) -> pd.DataFrame:
    lines = [
        (*one.names, row, one.given, one.action, one.corrected)
        + (("model", round(confidence[row], 6)) if row in confidence else ("review", np.nan))
        for row, one in sorted(made.items())
        if one.action != KEEP
    ]
    more = ["row", "given", "decision", "corrected", "decided_by", "confidence"]
    names = ["id" if name in more else name for name in cases.headings]
    return pd.DataFrame(lines, columns=[*names, *more])


def apply_file(
    table: File,
    decisions: File | None = None,
    *,
    output: File,
    accept: float | None = None,
    log: File | None = None,
    label: str | None = None,
    label_file: File | None = None,
    pairs: File | None = None,
    group: str | None = None,
    annotator: Sequence[str] = (),
    source: str | None = None,
    keep_case: bool = False,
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
) -> ApplyResult:
    """Write a corrected copy of a file, and a list of the changes. The input is not touched.

    This is `noisymetric apply`, and the keywords are named like its flags.

    Parameters
    ----------
    table : path
        The file or folder that was reviewed. With `pairs` or `label_file`, that file is the one
        that is copied.
    decisions : path, optional
        The decisions of a review: see `docs/review.md`. Give this, `accept`, or both.
    output : path
        The copy to write, in the same format. For pictures, a new folder.
    accept : float from 0.5 to 1, optional
        Also audit the file, and take the corrections that have at least this confidence.
    log : path, optional
        The list of changes to write. By default it lies beside the copy, as `NAME.changes.csv`.
    label : str, optional
        The column that holds the labels.
    label_file, pairs, annotator, group, source, keep_case
        Other things to correct, and how to read them: see `docs/command-line.md`.
    proba, method, seed
        For the audit that `accept` runs, as for `audit_file`.
    kinds, text_model, picture_model, device
        How columns become numbers, and on which PyTorch device: see `docs/columns.md`.
    id, ignore, features, missing, encoding, decimal, sheet
        How files are read: see `docs/file-formats.md`.

    Returns
    -------
    ApplyResult
        The `changes`, and where they were written.

    Examples
    --------
    >>> import pandas as pd
    >>> from noisymetric import workflows
    >>> pets = pd.DataFrame({"kg": [4, 30, 25], "pet": ["cat", "cat", "dog"]})
    >>> pets.to_csv("pets.csv", index=False)
    >>> decision = {"row": 1, "given": "cat", "decision": "change", "corrected": "dog"}
    >>> pd.DataFrame([decision]).to_csv("decisions.csv", index=False)
    >>> result = workflows.apply_file("pets.csv", "decisions.csv", label="pet", output="new.csv")
    >>> pd.read_csv("new.csv")["pet"].tolist(), result.log.name
    (['cat', 'dog', 'dog'], 'new.changes.csv')
    """
    reading = Reading(id, ignore, features, missing, encoding, decimal, sheet)
    supervision = Supervision.of(
        label, label_file, pairs, group, annotator, source=source, keep_case=keep_case
    )
    columns = Encoding(kinds, text_model, picture_model, device)
    auditor = Auditor.of(table, reading, supervision, columns, proba, method, seed)
    output = Path(output)
    if supervision.by_votes:
        raise ValueError(
            "Votes stay as they were given. To get each item's label with the decisions in it, run "
            "audit with --decisions, and take its column 'likeliest'."
        )
    if decisions is None and accept is None:
        raise ValueError("Say what to change: a file of decisions, --accept P, or both.")
    check_number("--accept", accept, 0.5, 1, optional=True)
    log = beside(output, "changes") if log is None else Path(log)
    format_of(auditor.labelled_file).check_copy(auditor.labelled_file, output)
    check_outputs([output, log], [*auditor.inputs, decisions])
    check_suffix(log, TABLES)

    read = optional_decisions(decisions, encoding, id)
    if accept is not None and read.of_pairs and pairs is None:
        raise ValueError("--accept needs the features: give their table, and the pairs by --pairs.")
    target = _open_target(auditor, read)
    by_person = match(read, target.cases)
    by_model, confidence = ({}, {}) if accept is None else _accepted(auditor, read, target, accept)
    confidence = {row: value for row, value in confidence.items() if row not in by_person}
    made = by_model | by_person
    changes = _changes(target.cases, made, confidence)
    # The log takes its place only once the copy has.
    with atomic_path(log) as temporary:
        write_table(changes, temporary)
        write_copy(target.sheet, target.edits(made), output)
    return ApplyResult(changes, log, tally(by_person.values()), len(confidence))
