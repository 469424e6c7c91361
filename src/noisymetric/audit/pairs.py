"""Auditing same/different marks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.audit.annotators import annotator_table
from noisymetric.audit.flags import flag_reviewed, flag_suspects
from noisymetric.audit.records import audit_records
from noisymetric.audit.result import Audit
from noisymetric.audit.table import audit_table, index_of, reviewed_table
from noisymetric.columns.frames import Table, needs_encoding
from noisymetric.core.arrays import Array, Ints
from noisymetric.core.validation import Seed
from noisymetric.core.warn import warn
from noisymetric.inference.pairs.judging import CrowdMarks, PooledMarks
from noisymetric.inference.reviews.evidence import Evidence
from noisymetric.inference.reviews.rejudging import Rejudged, rejudge, warn_if_one_sided
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.learners.matching.records import has_text
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.supervision.pairs import check_marked_pairs, merge_votes
from noisymetric.supervision.reviews import MARK_WORDS, MARKS, Reviews, check_reviewed_marks
from noisymetric.supervision.vote_tables import marks_crowd


@dataclass(frozen=True, eq=False)
class PairBasis:
    model: ReKISSME
    X: Array
    pairs: Ints
    given: Ints
    item: Ints
    marks: PooledMarks | CrowdMarks
    index: pd.Index | None

    @cached_property
    def evidence(self) -> Evidence:
        return self.marks.evidence(None)

    def check(self, reviewed: Any) -> Reviews | None:
        return check_reviewed_marks(reviewed, len(self.given))

    def rejudge(self, reviews: Reviews) -> Rejudged:
        return rejudge(self.marks.evidence(reviews), reviews, self.marks.noise_range)

    def audit(self, reviews: Reviews | None) -> Audit:
        given, reliable, crowd, model = (
            self.given,
            self.marks.reliable,
            self.marks.crowd,
            self.model,
        )
        if reviews is None:
            verdicts, shares, one_sided = self.marks.verdicts, self.marks.noise_range, False
            suspect = flag_suspects(verdicts.posterior.against(given))
            table = audit_table(MARKS, given, verdicts, suspect, reliable, self.index)
        else:
            found = self.rejudge(reviews)
            verdicts, shares, one_sided = found.verdicts, found.noise_range, found.one_sided
            warn_if_one_sided(found, "mark")
            table = reviewed_table(reviews, found, flag_reviewed(found, reliable), self.index)
        posterior, annotators = verdicts.posterior, None
        if reviews is not None or crowd is not None:
            q = posterior.of(np.ones(len(given), int))
            model = model._refitted(self.X, self.pairs, given == 1, q)
        if crowd is not None:
            by_pair = posterior[np.unique(self.item, return_index=True)[1]]
            annotators = annotator_table(crowd, by_pair, MARK_WORDS, reliable or bool(reviews))
        return Audit(
            table,
            posterior.wrong_share(given),
            MARKS.copy(),
            model,
            posterior.counts(given, 2),
            "pairs",
            reliable,
            shares,
            _basis=self,
            _one_sided=one_sided,
            annotators=annotators,
            _crowd=crowd,
        )


def audit_pairs(
    X: Any,
    pairs: Any,
    similar: Any,
    *,
    random_state: Seed = None,
    annotators: Any = None,
    reviewed: Any = None,
    sources: Any = None,
) -> Audit:
    """Find the same/different marks that are probably wrong.

    Pairs are judged by `ReKISSME`. If `X` is a table with text, or there are `sources`, its rows
    are taken for records and a `Matcher` judges them instead.

    Parameters
    ----------
    X : array or table of shape (n, d)
        A pandas or polars table may have gaps, and columns of any kind: see `TableEncoder`.
    pairs : integer array of shape (m, 2)
        The two rows of each pair, as positions in `X` counted from 0.
    similar : array of shape (m,)
        The mark of each pair: True, 1 or +1 for "same", and False, 0 or −1 for "different".
    random_state : int or generator, optional
        The seed. The same one gives the same result.
    annotators : array of shape (m,), optional
        Who gave each mark, so that the marks of a good annotator count for more.
    reviewed : array of shape (m,), optional
        The checked true mark of some pairs, and None or NaN for the others: see `Audit.review`.
    sources : array of shape (n,), optional
        Where each record comes from. Records of one source never match each other.

    Returns
    -------
    Audit
        Its `table` has a row for each mark. There, True means "same".

    References
    ----------
    Re-KISSME (Zeng et al. 2019), with this library's own solver.

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([20, 20], centers=[[0, 0], [8, 8]], shuffle=False, random_state=0)
    >>> pairs, similar = nm.noise.sample_pairs(y, 100, random_state=0)
    >>> similar[3] = not similar[3]  # a wrong mark
    >>> audit = nm.audit_pairs(X, pairs, similar, random_state=0)
    >>> print(audit.table["p_wrong"].idxmax())
    3
    """
    if sources is not None or has_text(X):
        matcher = Matcher(random_state=random_state)
        return audit_records(matcher, X, pairs, similar, annotators, sources, reviewed)
    encoder = TableEncoder() if needs_encoding(X) else None
    X = X if encoder is None else encoder._encode(Table.of(X), fit=True)[0]
    model = ReKISSME(random_state=random_state)
    X = model._start_fit(X)
    checked, marks = check_marked_pairs(pairs, similar, X.shape[0])
    votes, given = merge_votes(checked, marks, X.shape[0]), marks.astype(np.intp)
    crowd = None if annotators is None else marks_crowd(votes.position, given, annotators, "pair")
    reviews = check_reviewed_marks(reviewed, len(given))
    model._fit_checked_pairs(X, checked, marks)
    if encoder is not None:
        model._record_encoder(encoder)
    fitted = model.pair_proba_, model.noise_matrix_, model._informed
    judged = (
        PooledMarks.of(given, votes.position, *fitted)
        if crowd is None
        else CrowdMarks.of(given, votes, crowd, *fitted)
    )
    if not judged.reliable:
        warn("The features say too little about the marks to judge them.")
    return PairBasis(model, X, checked, given, votes.position, judged, index_of(pairs)).audit(
        reviews
    )
