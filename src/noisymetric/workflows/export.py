"""Writing the next cases for a model to answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.core.validation import check_number
from noisymetric.core.warn import warn
from noisymetric.decisions.file import MODEL
from noisymetric.engine.reviews.choosing import open_rows
from noisymetric.io.write import write_table
from noisymetric.options import Options
from noisymetric.tasks import choose_task, reviewable, table_path
from noisymetric.workflows.paths import TABLES, File, check_outputs, check_suffix
from noisymetric.workflows.shared import as_paths, read_all

CHECKED_SHARE = 0.2
"""At most so many of the cases are ones that people have decided, to test the model on."""


@dataclass(frozen=True, eq=False)
class ExportResult:
    """What `export_cases` returns.

    Attributes
    ----------
    table : DataFrame
        What `output` holds: a line for each case, with an empty column `corrected` to fill in.
    classes : list of str
        The answers that count: classes, or tags to join as `a;b`. Empty for numbers.
    """

    table: pd.DataFrame
    classes: list[str]


def export_cases(
    table: File | None = None,
    *,
    reviewer: str,
    count: int = 200,
    output: File | None = None,
    decisions: File | Sequence[File] | None = None,
    **options: Any,
) -> ExportResult:
    """List the next cases for a model to answer. With its answers, the list is a file of decisions.

    They are the most doubtful cases, after some that people have decided, which show how often the
    model is right. This is `noisymetric export`. See `docs/decisions.md`.

    Parameters
    ----------
    table : path
        The file or folder, as for `audit_file`. With `votes` it may be left out.
    reviewer : str
        The name under which the model's answers are weighed.
    count : int
        How many cases to list, at most.
    output : path, optional
        The table to write: `.csv`, `.tsv`, `.jsonl`, `.xlsx` or `.parquet`.
    decisions : path or list of paths, optional
        The decisions so far. Cases that `reviewer` has answered are left out.
    **options
        Its other flags, such as `label`, `pairs`, `id` and `show`: see `docs/command-line.md`.

    Returns
    -------
    ExportResult
        The cases as `table`, and the `classes` to choose from.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from noisymetric import workflows
    >>> kg = np.r_[np.linspace(3, 6, 15), np.linspace(20, 30, 15)]
    >>> pets = pd.DataFrame({"kg": kg, "pet": ["cat"] * 15 + ["dog"] * 15})
    >>> pets.loc[3, "pet"] = "dog"  # a wrong label
    >>> pets.to_csv("pets.csv", index=False)
    >>> result = workflows.export_cases("pets.csv", label="pet", reviewer="llm", count=1)
    >>> result.table["row"].tolist(), result.classes
    (['3'], ['cat', 'dog'])
    """
    chosen, files = Options(**options), as_paths(decisions)
    check_number("--count", count, 1, integer=True)
    if not (reviewer := reviewer.strip()):
        raise ValueError("Give the model a name, with --reviewer.")
    kind = reviewable(choose_task(path := table_path(table, chosen), chosen))
    kind.check_audit(chosen)
    private = check_outputs([output], [path, *chosen.files, *files])
    check_suffix(output, TABLES)

    read = read_all(files, chosen)
    if any(one.reviewer == reviewer and one.status != MODEL for one in read.entries):
        raise ValueError(f"{reviewer!r} is a person in the decisions. Give the model its own name.")
    task = kind.read(path, chosen).with_decisions(read)
    view, cases = task.view(task.audit()), task.cases()[task.audited]
    answered = [r for r, made in task.decided.items() if reviewer in (o.reviewer for o in made)]
    item = view.audit.judge.item
    done, checked = (
        np.isin(item, item[at]) for at in (np.isin(cases.rows, answered), view.reviewed)
    )
    tests = np.random.default_rng(chosen.seed).permutation(np.flatnonzero(view.reviewed & ~done))
    doubtful = open_rows(view.urgency, item, done | checked)
    listed = np.append(tests[: int(CHECKED_SHARE * count)], doubtful)[:count]

    if not (cells := task.readable(listed)):
        warn(f"{path} has no features that a model could read. --show COLUMN adds a column.")
    frame = task.blank_decisions(listed, cells, reviewer, MODEL).drop(columns="decision")
    if output is not None:
        with private:
            write_table(frame, output)
    return ExportResult(frame, view.choices)
