"""Auditing triplets."""

import copy
from functools import partial
from typing import Any

from noisymetric.audit.result import Audit
from noisymetric.audit.table import index_of
from noisymetric.audit.yes_or_no import YesOrNoBasis
from noisymetric.columns.frames import Table, needs_encoding
from noisymetric.core.arrays import Ints
from noisymetric.core.validation import Seed
from noisymetric.inference.crowds.yes_or_no import YesOrNo
from noisymetric.learners.robust.triplet_metric import TripletMetric, TripletProblem
from noisymetric.learners.table_encoder import TableEncoder


def _fit(
    started: TripletMetric, problem: TripletProblem, item: Ints, says: Ints, gold: Ints
) -> tuple[TripletMetric, YesOrNo]:
    model = copy.copy(started)
    return model, model._finish(problem, item, says, gold)


def audit_triplets(
    X: Any,
    triplets: Any,
    *,
    annotators: Any = None,
    random_state: Seed = None,
    reviewed: Any = None,
) -> Audit:
    """Find the triplets whose nearer and farther rows should change places.

    The arguments are those of `TripletMetric.fit_triplets`, but ``X`` may also be a table with
    columns of any kind. In the result and in ``reviewed``, True means right as it is given.
    """
    encoder = TableEncoder() if needs_encoding(X) else None
    model = TripletMetric(random_state=random_state)
    X = model._start_fit(X if encoder is None else encoder._encode(Table.of(X), fit=True)[0])
    problem, item, says = model._prepare(X, triplets, annotators)
    if encoder is not None:
        model._record_encoder(encoder)
    fit, by_name = partial(_fit, model, problem, item, says), annotators is not None
    basis = YesOrNoBasis("triplets", fit, problem.crowd, item, says, by_name, index_of(triplets))
    return basis.audit(basis.check(reviewed))
