"""Fitting a model to what a file holds, with its decisions and annotators."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from noisymetric.audit import Audit, audit_pairs, audit_votes
from noisymetric.core.arrays import Bools
from noisymetric.io.pairs import MarkedPairs
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.workflows.class_names import ClassNames
from noisymetric.workflows.decided import Decided
from noisymetric.workflows.methods import on_device


def learn_labels(
    model: Any, X: Any, corrected: Any, decided: Decided, rows: Bools, groups: Any
) -> Any:
    """Only the classifier learns from reviews. Another method gets the corrected labels."""
    given = decided.data.y[rows]
    names = ClassNames.of(corrected, given if is_classifier(model) else ())
    if not is_classifier(model):
        model.fit(X, names.typed(corrected))
    elif decided.reviewed is None:
        model.fit(X, names.typed(given), groups=groups)
    else:
        reviewed = names.with_gaps(decided.reviewed[rows])
        model.fit(X, names.with_gaps(given), groups=groups, reviewed=reviewed)
    return names.record_in(model)


def learn_votes(model: Any, decided: Decided, seed: int, device: str | None) -> tuple[Any, Audit]:
    """The classifier is the audit's own. Another method learns the consensus."""
    data, reviewed, crowd = decided.data, decided.reviewed, decided.data.crowd
    assert crowd is not None
    if not data.X.shape[1]:
        raise ValueError(f"{data.sheet.path} has no column to learn from. audit needs none.")
    names = ClassNames.of(crowd.classes, () if reviewed is None else reviewed)
    classes, codes = np.unique(names.typed(crowd.classes), return_inverse=True)
    audit = audit_votes(
        on_device(data.X, device),
        crowd.recoded(classes, codes),
        metric=model.metric if is_classifier(model) else None,
        random_state=seed,
        groups=data.groups_at(slice(None)),
        reviewed=None if reviewed is None else names.with_gaps(reviewed),
    )
    if is_classifier(model):
        return names.record_in(audit.model), audit
    rows = data.has_label | audit._reviewed
    model.fit(on_device(data.X[rows], device), audit.table["likeliest"].to_numpy()[rows])
    return names.record_in(model), audit


def _audit_pairs(X: Any, decided: Decided, seed: int) -> Audit:
    marked = decided.marked
    assert marked is not None
    options: dict[str, Any] = {"annotators": marked.annotators, "reviewed": decided.reviewed}
    return audit_pairs(X, marked.pairs, marked.similar, random_state=seed, **options)


def learn_pairs(
    model: Any, X: Any, decided: Decided, corrected: MarkedPairs, seed: int
) -> tuple[Any, Audit | None]:
    """Only Re-KISSME learns from reviews and annotators. Another method gets the corrected marks,
    or the annotators' consensus."""
    robust = isinstance(model, ReKISSME)
    if corrected.annotators is None and (decided.reviewed is None or not robust):
        return model.fit_pairs(X, corrected.pairs, corrected.similar), None
    audit = _audit_pairs(X, decided, seed)
    marks = audit.table["likeliest"].to_numpy()
    return audit.model if robust else model.fit_pairs(X, corrected.pairs, marks), audit
