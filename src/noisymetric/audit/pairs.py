"""Auditing same/different marks."""

from typing import Any

import numpy as np

from noisymetric.audit.flags import flag_suspects
from noisymetric.audit.result import Audit
from noisymetric.audit.table import audit_table
from noisymetric.columns.frames import Table, needs_encoding
from noisymetric.core.validation import Seed
from noisymetric.core.warn import warn
from noisymetric.inference.verdicts import Verdicts, noise_range, says_enough
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.pairs import decode_marks


def audit_pairs(X: Any, pairs: Any, similar: Any, *, random_state: Seed = None) -> Audit:
    """Find the same/different marks that are probably wrong.

    The arguments are those of `ReKISSME.fit_pairs`, but ``X`` may also be a table with columns of
    any kind. In the result, True means similar.
    """
    encoder = TableEncoder() if needs_encoding(X) else None
    X = X if encoder is None else encoder._encode(Table.of(X), fit=True)[0]
    model = ReKISSME(random_state=random_state).fit_pairs(X, pairs, similar)
    if encoder is not None:
        model._record_encoder(encoder)
    marks = Labels.plain(np.array([False, True]), decode_marks(similar).astype(np.intp))
    given, likelihood = marks.codes, model.noise_matrix_.T[marks.codes]
    # Bayes' rule backwards: what everything but the mark itself says of the pair.
    others = np.column_stack([1 - model.pair_proba_, model.pair_proba_]) / likelihood
    others /= others.sum(axis=1, keepdims=True)
    verdicts = Verdicts.of(others, likelihood, given, marks.shares, keep=2)
    explained = np.log(np.sum(others * likelihood, axis=1)).sum()
    if not (reliable := says_enough(float(explained), marks, marks.shares)):
        verdicts = verdicts.trusting(given)
        warn("The features say too little about the marks to judge them.")
    p_wrong = verdicts.posterior.against(given)
    return Audit(
        audit_table(marks.classes, given, verdicts, flag_suspects(p_wrong), reliable, pairs),
        float(p_wrong.mean()),
        marks.classes,
        model,
        verdicts.posterior.counts(given, 2),
        "pairs",
        reliable,
        noise_range(p_wrong, verdicts.p_wrong_at_most, len(given)) if reliable else (0.0, 1.0),
    )
