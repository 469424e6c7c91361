"""Learning a model from a file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisymetric.core.errors import TooLittleDataError
from noisymetric.engine.audit import Audit, reviewed_cases
from noisymetric.engine.copies import Copies
from noisymetric.learners.catalog import MATCHER, Method
from noisymetric.learners.robust.table_model import TableModel
from noisymetric.options import Options
from noisymetric.tasks import choose_task, reviewable
from noisymetric.tasks.base import Task
from noisymetric.tasks.compare import Comparison
from noisymetric.tasks.contents import Contents
from noisymetric.wording import Line, Words
from noisymetric.workflows.paths import File, check_outputs, check_suffix
from noisymetric.workflows.shared import Tally, as_paths, read_all, tally


@dataclass(frozen=True, eq=False)
class FitResult:
    """What `fit_file` returns.

    Attributes
    ----------
    model : estimator
        The fitted model, which knows the file's column names and medians.
    method : str
        The name of the method that was used.
    serves : tuple of str
        The commands that take the model, such as `"predict"` and `"search"`.
    noise_rate : float or None
        The estimated share of wrong labels or marks. None if the method does not estimate it, and
        NaN if the data cannot tell.
    drawn_pair_noise_rate : float or None
        In its place, if the method drew pairs or triplets from the labels: the share of wrong ones.
    held_out : Comparison or None
        The scores of the `learned` and the `euclidean` distance on data that was set aside, with a
        `verdict`.
    not_compared : str or None
        Why `held_out` is None.
    contents : Contents
        What was read: the numbers of `rows` and `features`, the columns `left_out`, and more.
    reliable : bool or None
        Whether the features say enough to judge the labels. None unless the model predicts.
    noise_range : (float, float) or None
        The share of wrong labels, as in `Audit`. Likewise only for a model that predicts.
    copies : Copies or None
        The rows that repeat another, as in `AuditResult`. Likewise.
    tally : Tally or None
        How many labels the decisions `reviewed`, `changed` and `removed`. None without decisions.
    reviews : int
        How many checked labels or marks taught the model how the others go wrong.
    reviews_needed : int
        About how many more would give `noise_range` a ceiling; 0 once it has one.
    crowd : Audit or None
        The audit that the model has learned from, if the annotators are known.
    """

    model: Any
    method: str
    serves: tuple[str, ...]
    noise_rate: float | None
    drawn_pair_noise_rate: float | None
    held_out: Comparison | None
    not_compared: str | None
    contents: Contents
    reliable: bool | None
    noise_range: tuple[float, float] | None
    copies: Copies | None
    tally: Tally | None
    reviews: int
    reviews_needed: int
    crowd: Audit | None
    words: Words
    remarks: list[Line]


def _serves(model: Any, method: Method) -> tuple[str, ...]:
    if method is MATCHER:
        return ("match",) if model.metric_ is None else ("match", "transform", "search")
    return (*["predict"] * isinstance(model, TableModel), *["transform"] * method.embeds, "search")


def _fit(task: Task, metric_only: bool) -> FitResult:
    fitted, method = task.fit(metric_only), task.method
    model, audit, predicts = fitted.model, fitted.audit, isinstance(fitted.model, TableModel)
    task.record_in(model)
    try:
        held_out, not_compared = fitted.compare(), None
    except TooLittleDataError as error:
        held_out, not_compared = None, str(error)
    rate = audit.noise_rate if audit else model.noise_rate_ if method.robust else None
    return FitResult(
        model=model,
        method=method.name,
        serves=_serves(model, method),
        noise_rate=None if fitted.drawn else rate,
        drawn_pair_noise_rate=rate if fitted.drawn else None,
        held_out=held_out,
        not_compared=not_compared,
        contents=task.contents,
        reliable=bool(model.reliable_) if predicts else None,
        noise_range=audit.noise_range if audit and predicts else None,
        copies=task.copies(audit) if audit and predicts else None,
        tally=tally(task.decided),
        reviews=int(reviewed_cases(audit).sum()) if audit else 0,
        reviews_needed=audit.findings.reviews_needed if audit else 0,
        crowd=audit if audit and audit.annotators is not None else None,
        words=task.words,
        remarks=task.remarks(audit) if audit else [],
    )


def fit_file(
    table: File,
    other: File | None = None,
    *,
    output: File | None = None,
    decisions: File | Sequence[File] | None = None,
    metric_only: bool = False,
    **options: Any,
) -> FitResult:
    """Learn a model from a file, and test its distance against Euclidean distance.

    This is `noisymetric fit`.

    Parameters
    ----------
    table : path
        The file or folder, as for `audit_file`.
    other : path, optional
        A second file of records, to match with the first.
    output : path, optional
        The model file to write, such as `model.npz`.
    decisions : path or list of paths, optional
        The decisions of a review, from which the model learns: see `docs/decisions.md`.
    metric_only : bool
        With labels, numbers or tags, keep only the distance. Such a model cannot predict.
    **options
        Its other flags, such as `label`, `pairs`, `method` and `id`: see `docs/command-line.md`.

    Returns
    -------
    FitResult
        The `model`, its estimate of the noise, and the comparison as `held_out`.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from noisymetric import workflows
    >>> kg = np.r_[np.linspace(3, 6, 15), np.linspace(20, 30, 15)]
    >>> pets = pd.DataFrame({"kg": kg, "pet": ["cat"] * 15 + ["dog"] * 15})
    >>> pets.to_csv("pets.csv", index=False)
    >>> result = workflows.fit_file("pets.csv", label="pet", metric_only=True, output="model.npz")
    >>> result.method, result.serves
    ('latent-kissme', ('transform', 'search'))
    """
    chosen = Options(**options, other=None if other is None else Path(other))
    files = as_paths(decisions)
    kind = choose_task(Path(table), chosen)
    private = check_outputs([output], [table, *chosen.files, *files])
    check_suffix(output, (".npz",))
    if files:
        reviewable(kind)
    result = _fit(kind.open(Path(table), chosen, read_all(files, chosen)), metric_only)
    if output is not None:
        with private:
            result.model.save(output)
    return result
