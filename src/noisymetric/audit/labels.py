"""Auditing class labels."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.audit.flags import flag_labels, flag_reviewed
from noisymetric.audit.result import Audit
from noisymetric.audit.table import audit_table, copies_table, index_of, reviewed_table
from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.validation import Seed
from noisymetric.core.warn import warn
from noisymetric.inference.reviews.evidence import Evidence, items_of
from noisymetric.inference.reviews.rejudging import Rejudged, rejudge
from noisymetric.learners.robust.classifier import RobustMetricClassifier
from noisymetric.supervision.reviews import Reviews, check_reviewed_labels
from noisymetric.supervision.training import UNLABELLED, Training

CONDEMNED_SHARE, CONDEMNED_ROWS = 0.9, 10
"""A warning names a class of at least this many rows if this share of it is suspect."""


def _warn_of_condemned_classes(training: Training, suspect: Bools) -> None:
    known = training.given != UNLABELLED
    sizes, accused = (np.bincount(training.given[known], w) for w in (None, suspect[known]))
    condemned = (sizes >= CONDEMNED_ROWS) & (accused >= CONDEMNED_SHARE * sizes)
    if names := training.labels.classes[condemned].tolist():
        warn(
            f"Nearly every row labelled {' or '.join(map(repr, names[:5]))} is suspect. The "
            "features may not show what sets such rows apart, so check some before changing any.",
        )


@dataclass(frozen=True, eq=False)
class LabelBasis:
    model: RobustMetricClassifier
    X: Floats
    index: pd.Index | None

    @property
    def item(self) -> Ints:
        return items_of(self.model.judged_.training)

    @cached_property
    def evidence(self) -> Evidence:
        return self.model._evidence(self.X)

    def rejudge(self, reviews: Reviews) -> Rejudged:
        return rejudge(self.evidence, reviews, tuple(self.model.noise_range_.tolist()))

    def check(self, reviewed: Any) -> Reviews | None:
        return check_reviewed_labels(reviewed, self.model.classes_, len(self.X))

    def _unreviewed_table(self) -> pd.DataFrame:
        training, verdicts = self.model.judged_.training, self.model.judged_.verdicts
        given, suspect = training.given, np.zeros(len(training.given), bool)
        known = np.flatnonzero(given != UNLABELLED)
        p_wrong = verdicts.posterior[known].against(given[known])
        suspect[known] = flag_labels(p_wrong, verdicts.p_wrong_at_most[known])
        _warn_of_condemned_classes(training, suspect)
        classes, reliable = self.model.classes_, self.model.reliable_
        return audit_table(classes, given, verdicts, suspect, reliable, self.index)

    def audit(self, reviews: Reviews | None) -> Audit:
        # The user may fit the audit's model again, which must leave this one as it is.
        model = copy.copy(self.model)
        if reviews is None:
            table = self._unreviewed_table()
        else:
            rejudged = model._learn_reviews(self.X, self.evidence, reviews)
            suspect = flag_reviewed(rejudged, model.reliable_)
            table = reviewed_table(reviews, rejudged, suspect, self.index)
        training, posterior = model.judged_.training, model.judged_.verdicts.posterior
        known = np.flatnonzero(training.given != UNLABELLED)
        return Audit(
            table,
            model.noise_rate_,
            model.classes_,
            model,
            posterior[known].counts(training.given[known], len(model.classes_)),
            "labels",
            model.reliable_,
            tuple(model.noise_range_.tolist()),
            copies_table(training),
            self,
            model.judged_.one_sided,
        )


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
    sample_weight : array of shape (n,), optional
        How much each label counts, relative to the others. A row of weight 0 is still judged.
    proba : array or DataFrame of shape (n, c), optional
        Class probabilities from a model of your own, as more evidence. Each row's must come from a
        model that was not trained on it, as from `cross_val_predict`. Columns are the classes,
        sorted or by name.
    reviewed : array of shape (n,), optional
        The checked true label of some rows, and None or NaN for the others: see `Audit.review`.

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
    model = RobustMetricClassifier(metric, random_state=random_state)
    features, reviews = model._fit(X, y, groups, sample_weight, proba, reviewed)
    return LabelBasis(model, features, index_of(X)).audit(reviews)
