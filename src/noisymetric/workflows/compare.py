"""Comparing the predictions of a user's own models on a file."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from noisymetric.core.validation import check_number
from noisymetric.engine.audit import Audit
from noisymetric.engine.problems import Problem
from noisymetric.options import Options
from noisymetric.tasks import choose_task, reviewable, table_path
from noisymetric.tasks.contents import Contents
from noisymetric.tasks.models import Contest, Splits
from noisymetric.tasks.predictions import Predictions
from noisymetric.workflows.pages import report_of
from noisymetric.workflows.paths import TABLES, File, check_outputs, check_suffix
from noisymetric.workflows.shared import (
    Tally,
    as_paths,
    read_all,
    recorded_notices,
    tally,
    write_list,
)


@dataclass(frozen=True, eq=False)
class CompareResult:
    """What `compare_file` returns.

    Attributes
    ----------
    table : DataFrame
        A row for each model, as from `compare_models`.
    verdict : str
        Which model is better and by how much, in words.
    caution : str or None
        Why the accuracies are not measured yet, if they are not.
    to_review : DataFrame
        What `output` holds: the rows to review next, as blank decisions.
    audit : Audit
        Of the file's labels.
    contents : Contents
        What was read: the numbers of `rows` and `features`, the columns `left_out`, and more.
    tally : Tally or None
        How many labels the decisions `reviewed`, `changed` and `removed`. None without decisions.
    """

    table: pd.DataFrame
    verdict: str
    caution: str | None
    to_review: pd.DataFrame
    audit: Audit
    contents: Contents
    tally: Tally | None


def compare_file(
    table: File | None = None,
    *,
    predictions: File | Sequence[File] = (),
    score_on: Splits = None,
    decisions: File | Sequence[File] | None = None,
    output: File | None = None,
    count: int = 100,
    html: File | None = None,
    **options: Any,
) -> CompareResult:
    """Estimate the true accuracy of your own models from their predictions, and say which is best.

    This is `noisymetric compare`. See `docs/compare-models.md`.

    Parameters
    ----------
    table : path
        The file or folder, as for `audit_file`.
    predictions : names or paths
        For each model, a column of the table, which is then no feature; or a file such as
        `predict_file` writes. A row with an empty cell is not scored.
    score_on : str or list of str, optional
        The splits to score on, or `"*"` for all. By default, all but the training split.
    decisions : path or list of paths, optional
        The decisions of a review, on which the estimates rest.
    output : path, optional
        A table to write, of the rows to review next. Once filled in, it serves as `decisions`.
    count : int
        How many rows that holds.
    html : path, optional
        The audit's report to write, with the comparison.
    **options
        Its other flags, such as `label`, `id` and `split`: see `docs/command-line.md`.

    Returns
    -------
    CompareResult
        The accuracies as `table`, the `verdict`, and the rows `to_review`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from noisymetric import workflows
    >>> kg = np.r_[np.linspace(3, 6, 20), np.linspace(20, 30, 20)]
    >>> pets = pd.DataFrame({"kg": kg, "pet": ["cat"] * 20 + ["dog"] * 20})
    >>> pets.assign(old="cat", new=pets["pet"]).to_csv("pets.csv", index=False)
    >>> result = workflows.compare_file("pets.csv", label="pet", predictions=["old", "new"])
    >>> result.table["agreement"].to_dict()
    {'old': 0.5, 'new': 1.0}
    """
    chosen, files = Options(**options), as_paths(decisions)
    check_number("--count", count, 1, integer=True)
    kind = reviewable(choose_task(path := table_path(table, chosen), chosen))
    kind.check_audit(chosen)
    if kind.named_method(chosen).numbers:
        raise ValueError(f"Models can be compared on classes, but not on {kind.words.kind}.")
    models = Predictions.named(predictions, path, chosen)
    if not (models.columns or models.files):
        raise ValueError("Name each model's column or file of predictions: --predictions a,b.")
    private = check_outputs([output, html], [path, *chosen.files, *files, *models.files])
    check_suffix(output, TABLES)
    check_suffix(html, (".html", ".htm"))

    with recorded_notices() as notices:
        # That is of the share of wrong labels, which the rows chosen here are not meant to measure.
        warnings.filterwarnings("ignore", "The reviews so far .* give no ceiling")
        task = kind.open(path, models.hidden_from(chosen), read_all(files, chosen))
        by_row = models.read(task.data, chosen.encoding)
        contest = Contest.of_rows(task.view(audit := task.audit()), by_row, score_on)
    listed = contest.next_to_review(count)
    cells = {name: column[listed].tolist() for name, column in by_row.items()}
    to_review = task.blank_decisions(listed, cells | task.readable(listed))
    pages = {}
    if html is not None:
        shown = contest.table.drop(columns="rows").round(3).reset_index()
        n, advice = int(contest.scored.sum()), contest.caution or ""
        more = [Problem("Models", n, contest.verdict, advice, shown)]
        pages[html] = report_of(task, audit, notices, None, more)
    with private:
        write_list(to_review, output, pages)
    said = contest.table, contest.verdict, contest.caution
    return CompareResult(*said, to_review, audit, task.contents, tally(task.decided))
