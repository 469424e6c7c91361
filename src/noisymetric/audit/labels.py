"""Auditing class labels."""

from typing import Any

import numpy as np
import pandas as pd

from noisymetric.audit.flags import flag_labels
from noisymetric.audit.result import Audit
from noisymetric.audit.table import audit_table
from noisymetric.core.arrays import Bools
from noisymetric.core.validation import Seed
from noisymetric.core.warn import warn
from noisymetric.learners.robust.classifier import RobustMetricClassifier
from noisymetric.supervision.training import UNLABELLED, Training

CONDEMNED_SHARE, CONDEMNED_ROWS = 0.9, 10
"""A warning names a class of at least this many rows if this share of it is suspect."""


def _copies(training: Training) -> pd.DataFrame:
    original = training.original
    rows = np.flatnonzero(np.bincount(original)[original] > 1)
    differs = np.bincount(original, training.given != training.given[original])
    return pd.DataFrame({"copy_of": original[rows], "conflict": differs[original[rows]] > 0}, rows)


def _warn_of_condemned_classes(training: Training, suspect: Bools) -> None:
    known = training.given != UNLABELLED
    sizes, accused = (np.bincount(training.given[known], w) for w in (None, suspect[known]))
    condemned = (sizes >= CONDEMNED_ROWS) & (accused >= CONDEMNED_SHARE * sizes)
    if names := training.labels.classes[condemned].tolist():
        warn(
            f"Nearly every row labelled {' or '.join(map(repr, names[:5]))} is suspect. The "
            "features may not show what sets such rows apart, so check some before changing any.",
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
) -> Audit:
    """Find the class labels that are probably wrong.

    Parameters
    ----------
    X : array, sparse matrix or table of shape (n, d)
        A pandas or polars table may have gaps, and columns of any kind: see `TableEncoder`. A
        DataFrame lends its index to the result.
    y : array of shape (n,)
        None or NaN marks a row without a label.
    metric, random_state
        As for `RobustMetricClassifier`.
    groups, sample_weight
        As for `RobustMetricClassifier.fit`. A row of weight zero is still judged.
    proba : array or DataFrame of shape (n, c), optional
        Class probabilities from a model of your own, which count as one more scorer. They must be
        held out, as from ``cross_val_predict``. Columns are the classes, sorted or by name.
    """
    model = RobustMetricClassifier(metric, random_state=random_state)
    model._fit(X, y, groups, sample_weight, proba)
    training, verdicts, classes = model.judged_.training, model.judged_.verdicts, model.classes_
    known = np.flatnonzero(training.given != UNLABELLED)
    given, posterior = training.given[known], verdicts.posterior[known]
    suspect = np.zeros(len(training.given), bool)
    suspect[known] = flag_labels(posterior.against(given), verdicts.p_wrong_at_most[known])
    _warn_of_condemned_classes(training, suspect)
    return Audit(
        audit_table(classes, training.given, verdicts, suspect, model.reliable_, X),
        model.noise_rate_,
        classes,
        model,
        posterior.counts(given, len(classes)),
        "labels",
        model.reliable_,
        tuple(model.noise_range_.tolist()),
        _copies(training),
    )
