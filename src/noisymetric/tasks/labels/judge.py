"""Auditing class labels."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.columns.frames import Table
from noisymetric.columns.roles import take_roles
from noisymetric.core.arrays import Bools
from noisymetric.core.parts import Parts, is_lazy
from noisymetric.core.validation import Seed
from noisymetric.core.warn import warn
from noisymetric.engine.audit import Audit, build_audit
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.judge import ClassJudge, Later, index_of
from noisymetric.engine.problems import Problem
from noisymetric.engine.reviews.evidence import Evidence
from noisymetric.learners.robust.classifier import RobustMetricClassifier
from noisymetric.learners.robust.classifier_fit import LabelFit, finisher
from noisymetric.learners.robust.classifier_parts import fitter_for
from noisymetric.supervision.reviews import Reviews
from noisymetric.supervision.training import Training
from noisymetric.tasks.labels.fixed import audit_by_proba
from noisymetric.tasks.labels.splits import (
    leak_sources,
    leaks,
    split_columns,
    split_table,
    unlearned_classes,
)
from noisymetric.wording import Words, first_few, weak_features


def _warn_of_spared(found: ClassFindings) -> None:
    if found.spared:
        warn(
            f"The features do not show what sets the class {first_few([*map(repr, found.spared)])} "
            "apart, as is usual for a rare or catch-all class. Its labels are neither suspected "
            "nor changed: only a review can check them."
        )


def _warn_of_twins(model: RobustMetricClassifier) -> None:
    names, twins = model.classes_, np.asarray(model.twins_)
    firsts = np.flatnonzero(np.bincount(twins) > 1)
    if sets := [" and ".join(map(repr, names[twins == k].tolist())) for k in firsts]:
        warn(
            f"The features do not tell these classes apart: {first_few(sets, '; ')}. They may "
            "be names for one class, so no label is suspected of being the other."
        )


class LabelJudge(ClassJudge[LabelFit]):
    words = Words(
        kind="labels",
        title="Label",
        case="row",
        noun="label",
        value="label",
        **weak_features("label", "rows of each class"),
    )

    training: Training

    def __init__(
        self,
        fit: LabelFit,
        X: Any,
        table: Table | None,
        kinds: dict[str, str],
        kept: Bools | bool = True,
    ) -> None:
        """``table`` holds the rows as they were written, with columns of these ``kinds``. A row
        that reviewers have not ``kept`` is no stray or leak any more."""
        p_stray = fit.findings.stray_proba * kept
        self._fit = replace(fit, findings=replace(fit.findings, p_stray=p_stray))
        self.training = fit.training
        self.index = fit.X.index if isinstance(fit.X, Parts) else index_of(X)
        self.said, self.item = fit.training.said, fit.training.item
        self.set_aside, self.twins = fit.set_aside, fit.alike
        self.leak_of = leak_sources(
            fit.X, fit.training, table, kinds, fit.set_aside, kept, fit.keys
        )

    def fit(self, reviews: Reviews | None) -> LabelFit:
        return self._fit

    def findings(self, fit: LabelFit) -> ClassFindings:
        return fit.findings

    def evidence(self, fit: LabelFit) -> Evidence:
        return fit.evidence

    def learn(self, fit: LabelFit, found: ClassFindings) -> tuple[Any, ClassFindings]:
        if found.reviewed is not None:
            return fit.with_reviews(found)
        _warn_of_spared(found)
        _warn_of_twins(fit.model)
        # The user may fit the audit's model again, which must leave this one as it is.
        return Later(finisher(fit.model, fit.X, fit.training)), found

    def last_columns(self, found: ClassFindings) -> dict[str, Any]:
        return super().last_columns(found) | split_columns(self.training, self.leak_of)

    def splits(self, audit: Audit) -> pd.DataFrame | None:
        return None if self.training.split is None else split_table(audit)

    def problems(self, found: ClassFindings) -> list[Problem]:
        every = super().problems(found)
        if self.training.split is not None:
            every.append(leaks(self.training, self.leak_of))
            every.append(unlearned_classes(found, self.training))
        return every


def audit_labels(
    X: Any,
    y: Any,
    *,
    metric: Any = None,
    random_state: Seed = None,
    groups: Any = None,
    sample_weight: Any = None,
    proba: Any = None,
    reviewed: Any = None,
    keep_columns: Any = None,
    split: Any = None,
    order: Any = None,
) -> Audit:
    """Find the class labels that are probably wrong.

    It fits a `RobustMetricClassifier`, which judges each label by what the other rows predict for
    that row. See `docs/classifier.md`.

    Parameters
    ----------
    X : array, sparse matrix or table of shape (n, d), list of texts, or None
        A pandas or polars table, or a Hugging Face `Dataset` or `DatasetDict`, may have gaps, and
        columns of any kind: see `TableEncoder`. The result keeps the index of a pandas table.
        A Dask array or DataFrame stays where it is: see `docs/large-data.md`.
        With None, `proba` is the only evidence.
    y : array of shape (n,), or the name of a column of `X`
        The class of each row. None or NaN marks a row without one, which gets a suggestion.
    metric : learner, optional
        Any unfitted noisymetric learner that has `transform`. By default, `LatentKISSME`.
    random_state : int or generator, optional
        The seed. The same one gives the same result.
    groups : array of shape (n,), optional
        Rows that share a value, such as a patient, are never used to judge each other's labels.
        By default, a table's column of ids gives them, if it behaves so.
    sample_weight : array of shape (n,), optional
        How much each label counts, relative to the others. A row of weight 0 is still judged.
    proba : array or DataFrame of shape (n, c), optional
        Class probabilities from a model of your own, as more evidence. Each row's must come from a
        model that was not trained on it, as from `cross_val_predict`. Columns are the classes,
        sorted or by name.
    reviewed : array of shape (n,), optional
        The checked true label of some rows, and None or NaN for the others: see `Audit.review`.
    keep_columns : names (in an array, positions), or "*" for all
        Columns to use even if they give the label away. Any other that does is set aside.
    split : array of shape (n,), or the name of a column of `X`, optional
        Each row's split, such as "train" or "test". Every row is judged, and only the training
        split is learned from: see `docs/data-sets.md`. By default, a table's column `split`.
    order : sequence, optional
        For ratings: the grades from one end of the scale to the other, such as
        `["poor", "fair", "good"]`. A near miss is then expected more than a far one and matters
        less, and the table gains `off_by`. See `docs/ratings.md`.

    Returns
    -------
    Audit
        Its `table` has a row for each row of `X`.

    References
    ----------
    The method is this library's own: see `RobustMetricClassifier`.

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([20, 20], centers=[[0, 0], [8, 8]], shuffle=False, random_state=0)
    >>> y[3] = 1  # a wrong label
    >>> audit = nm.audit_labels(X, y, random_state=0)
    >>> audit.table.query("suspect").index.tolist()
    [3]
    """
    if X is None:
        unused = {
            "metric": metric,
            "groups": groups,
            "sample_weight": sample_weight,
            "split": split,
        }
        if proba is None:
            raise ValueError("X is None. Give features, or held-out probabilities as proba=.")
        if given := [name for name, value in unused.items() if value is not None]:
            raise ValueError(f"{given[0]} needs features, but X is None.")
        return audit_by_proba(y, proba, reviewed, order)
    X, y, split = take_roles(X, y, split)
    model = RobustMetricClassifier(
        metric, random_state=random_state, keep_columns=keep_columns, order=order
    )
    fit = fitter_for(X)(model, X, y, groups, sample_weight, proba, reviewed, split)
    kinds = model.encoder_.kinds_ if model.encoder_ and split is not None and not is_lazy(X) else {}
    return build_audit(LabelJudge(fit, X, Table.of(X) if kinds else None, kinds), reviewed)
