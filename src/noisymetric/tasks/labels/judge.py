"""Auditing class labels."""

import copy
from typing import Any

import numpy as np

from noisymetric.core.validation import Seed
from noisymetric.core.warn import warn
from noisymetric.engine.audit import Audit, build_audit
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.judge import ClassJudge, index_of
from noisymetric.engine.reviews.evidence import Evidence
from noisymetric.learners.robust.classifier import RobustMetricClassifier
from noisymetric.learners.robust.classifier_fit import LabelFit, fit_labels
from noisymetric.supervision.reviews import Reviews
from noisymetric.wording import Words, weak_features


def _warn_of_spared(found: ClassFindings) -> None:
    if names := found.spared:
        more = f" and {len(names) - 5:,} more" * (len(names) > 5)
        warn(
            f"The features do not show what sets the class {', '.join(map(repr, names[:5]))}{more} "
            "apart, as is usual for a rare or catch-all class. Its labels are neither suspected "
            "nor changed: only a review can check them."
        )


def _warn_of_twins(fit: LabelFit) -> None:
    names = fit.findings.classes
    firsts = np.flatnonzero(np.bincount(fit.twins) > 1)
    if sets := [" and ".join(map(repr, names[fit.twins == k].tolist())) for k in firsts]:
        more = f"; and {len(sets) - 5:,} more" * (len(sets) > 5)
        warn(
            f"The features do not tell these classes apart: {'; '.join(sets[:5])}{more}. They may "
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

    def __init__(self, fit: LabelFit, X: Any) -> None:
        self._fit, self.training, self.index = fit, fit.training, index_of(X)
        self.said, self.item = fit.training.said, fit.training.item
        self.set_aside = fit.set_aside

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
        _warn_of_twins(fit)
        # The user may fit the audit's model again, which must leave this one as it is.
        return copy.copy(fit.model), found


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
) -> Audit:
    """Find the class labels that are probably wrong.

    It fits a `RobustMetricClassifier`, which judges each label by what the other rows predict for
    that row. See `docs/classifier.md`.

    Parameters
    ----------
    X : array, sparse matrix or table of shape (n, d)
        A pandas or polars table may have gaps, and columns of any kind: see `TableEncoder`. The
        result keeps the index of a pandas table.
    y : array of shape (n,)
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
    model = RobustMetricClassifier(metric, random_state=random_state, keep_columns=keep_columns)
    fit = fit_labels(model, X, y, groups, sample_weight, proba, reviewed)
    return build_audit(LabelJudge(fit, X), reviewed)
