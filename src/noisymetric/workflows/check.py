"""Checking a new batch against a saved classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from noisymetric.io.formats import holds_pictures
from noisymetric.io.formats.pictures import LABEL
from noisymetric.options import Options, ReadOptions
from noisymetric.tasks.contents import Contents
from noisymetric.tasks.labels.batch import BatchAudit, check_rate
from noisymetric.tasks.labels.batch_task import BatchTask
from noisymetric.workflows.pages import report_of
from noisymetric.workflows.paths import TABLES, File, check_outputs, check_suffix
from noisymetric.workflows.saved import SavedModel
from noisymetric.workflows.shared import (
    Tally,
    as_paths,
    read_all,
    recorded_notices,
    tally,
    write_list,
)


@dataclass(frozen=True, eq=False)
class CheckResult:
    """What `check_file` returns.

    Attributes
    ----------
    table : DataFrame
        What `output` holds: every row, the most suspect first.
    audit : BatchAudit
        The full audit, in the file's order. Rows that were dropped on reading are not in it.
    passed : bool or None
        Whether the batch `passes` at the rate `fail_above`. None without one.
    contents : Contents
        What was read: the numbers of `rows` and `features`, the columns `left_out`, and more.
    tally : Tally or None
        How many labels the decisions `reviewed`, `changed` and `removed`. None without decisions.
    """

    table: pd.DataFrame
    audit: BatchAudit
    passed: bool | None
    contents: Contents
    tally: Tally | None


def check_file(
    model: File,
    batch: File,
    *,
    label: str | None = None,
    label_file: File | None = None,
    fail_above: float | None = None,
    output: File | None = None,
    html: File | None = None,
    decisions: File | Sequence[File] | None = None,
    **options: Any,
) -> CheckResult:
    """Judge the labels of a new file by what a saved classifier learned.

    This is `noisymetric check`. See `docs/check.md`.

    Parameters
    ----------
    model : path
        A saved `RobustMetricClassifier`, as `fit_file` writes from labels or votes.
    batch : path
        The rows to judge. Columns are matched to the model by name.
    label : str, optional
        The column that holds the labels. A folder of pictures needs none.
    label_file : path, optional
        A second file that holds the labels.
    fail_above : float, optional
        The share of wrong labels that is allowed. The files are written in any case.
    output : path, optional
        The table to write: `.csv`, `.tsv`, `.jsonl`, `.xlsx` or `.parquet`.
    html : path, optional
        A report to write, with the evidence on each suspect.
    decisions : path or list of paths, optional
        The decisions of a review of the batch: see `docs/decisions.md`.
    **options
        Its flags on reading files, such as `id` and `device`.

    Returns
    -------
    CheckResult
        Whether the batch `passed`, the list as `table`, and the `audit` behind it.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import numpy as np
    >>> import pandas as pd
    >>> pets = pd.DataFrame({"kg": np.r_[np.linspace(3, 6, 15), np.linspace(20, 30, 15)]})
    >>> model = nm.RobustMetricClassifier(random_state=0).fit(pets, ["cat"] * 15 + ["dog"] * 15)
    >>> model.save("model.npz")
    >>> week = pd.DataFrame({"kg": [4.1, 5.2, 3.3, 24.0, 27.5], "pet": ["dog"] * 3 + ["cat"] * 2})
    >>> week.to_csv("week.csv", index=False)
    >>> nm.workflows.check_file("model.npz", "week.csv", label="pet", fail_above=0.1).passed
    False
    """
    reading, files = ReadOptions(**options), as_paths(decisions)
    labels = None if label_file is None else Path(label_file)
    chosen = Options(**vars(reading), label=label, label_file=labels)
    if fail_above is not None:
        check_rate("--fail-above", fail_above)
    private = check_outputs([output, html], [model, batch, *chosen.files, *files])
    check_suffix(output, TABLES)
    check_suffix(html, (".html", ".htm"))
    saved = SavedModel.open(model, reading)
    saved.check_classifies("check")

    with recorded_notices() as notices:
        if label is None and label_file is None and holds_pictures(Path(batch)):
            label = LABEL
        task = BatchTask.of(saved.estimator, saved.read(batch, label, labels), chosen)
        task = task.with_decisions(read_all(files, chosen))
        audit = task.audit()
    listed = task.listed(audit)
    pages = {} if html is None else {html: report_of(task, audit, notices, output)}
    with private:
        write_list(listed, output, pages)
    passed = None if fail_above is None else audit.passes(fail_above)
    return CheckResult(listed, audit, passed, task.contents, tally(task.decided))
