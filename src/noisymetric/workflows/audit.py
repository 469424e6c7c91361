"""Auditing a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from noisymetric.core.cluster import on_cluster
from noisymetric.engine.audit import Audit
from noisymetric.engine.copies import Copies
from noisymetric.options import Options
from noisymetric.tasks import choose_task, reviewable, table_path, task_to_audit
from noisymetric.tasks.contents import Contents
from noisymetric.tasks.reviewable import Reviewable
from noisymetric.wording import Line
from noisymetric.workflows.pages import report_of
from noisymetric.workflows.paths import TABLES, File, beside, check_outputs, check_suffix
from noisymetric.workflows.shared import (
    Tally,
    as_paths,
    read_all,
    recorded_notices,
    tally,
    write_list,
)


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
    tally: Tally | None
    annotators: Path | None
    remarks: list[Line]
    can_be_reviewed: bool


def audit_file(
    table: File | None = None,
    *,
    output: File | None = None,
    html: File | None = None,
    decisions: File | Sequence[File] | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> AuditResult:
    """List the labels, tags, numbers, votes, pairs or triplets of a file that are probably wrong.

    This is `noisymetric audit`.

    Parameters
    ----------
    table : path
        A CSV, Excel, JSON Lines, Parquet or NumPy file with a row for each item; or a folder of
        splits, of Parquet files or of pictures. With `votes` it may be left out.
    output : path, optional
        The table to write: `.csv`, `.tsv`, `.jsonl`, `.xlsx` or `.parquet`.
    html : path, optional
        A report to write, with the evidence on each suspect.
    decisions : path or list of paths, optional
        The decisions of a review, from which the model learns: see `docs/decisions.md`.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers read the Parquet files of `table`: see
        `docs/large-data.md`.
    **options
        Its other flags, such as `label`, `pairs`, `id` and `seed`: see `docs/command-line.md`.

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
    chosen, files = Options(**options), as_paths(decisions)
    kind = choose_task(path := table_path(table, chosen), chosen)
    kind.check_audit(chosen)
    people = None
    if output is not None and kind.names_annotators(chosen):
        people = beside(Path(output), "annotators").with_suffix(Path(output).suffix)
    private = check_outputs([output, html, people], [path, *chosen.files, *files])
    check_suffix(output, TABLES)
    check_suffix(html, (".html", ".htm"))
    if html is not None or files:
        reviewable(kind)
    whole = "--html" if html is not None else "--decisions" if files else None
    kind = task_to_audit(kind, path, chosen, scheduler is not None, whole)

    with recorded_notices() as notices, on_cluster(scheduler):
        task = kind.open(path, chosen, read_all(files, chosen))
        audit = task.audit()
    listed, others = task.listed(audit), dict[File, pd.DataFrame | str]()
    if html is not None and isinstance(task, Reviewable):
        others[html] = report_of(task, audit, notices, output)
    if people is not None and audit.annotators is not None:
        worst_first = audit.annotators.sort_values("accuracy", kind="stable")
        others[people] = worst_first.round(4).reset_index()
    with private:
        write_list(listed, output, others)
    if audit.model is not None:
        task.record_in(audit.model)
    return AuditResult(
        table=listed,
        audit=audit,
        method=task.method.name,
        contents=task.contents,
        copies=task.copies(audit),
        tally=tally(task.decided),
        annotators=people,
        remarks=task.remarks(audit),
        can_be_reviewed=isinstance(task, Reviewable),
    )
