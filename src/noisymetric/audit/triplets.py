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

    Each is judged by a `TripletMetric` that was fitted to other triplets. See `docs/search.md`.

    Parameters
    ----------
    X : array or table of shape (n, d)
        A pandas or polars table may have gaps, and columns of any kind: see `TableEncoder`.
    triplets : integer array of shape (m, 3)
        Three positions in `X` for each answer: the anchor, the row that was found nearer to
        it, and the row that was found farther.
    annotators : array of shape (m,), optional
        Who gave each answer. Each person then gets an error rate of their own.
    random_state : int or generator, optional
        The seed. The same one gives the same result.
    reviewed : array of shape (m,), optional
        True for a triplet that was checked and is right, False for one that is the wrong way
        round, and None or NaN for the others: see `Audit.review`.

    Returns
    -------
    Audit
        Its `table` has a row for each triplet. There, True means right as it is given.

    References
    ----------
    It builds on the triplet model of van der Maaten and Weinberger (2012): see `TripletMetric`.

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([20, 20], centers=[[0, 0], [8, 8]], shuffle=False, random_state=0)
    >>> triplets = [(i, i + 1, 39 - i) for i in range(0, 40, 2)]
    >>> triplets[3] = (6, 33, 7)  # the wrong way round
    >>> audit = nm.audit_triplets(X, triplets, random_state=0)
    >>> print(audit.table["p_wrong"].idxmax())
    3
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
