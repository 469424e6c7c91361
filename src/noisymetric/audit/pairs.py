"""Auditing same/different marks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.audit.flags import flag_reviewed, flag_suspects
from noisymetric.audit.result import Audit
from noisymetric.audit.table import audit_table, index_of, reviewed_table
from noisymetric.columns.frames import Table, needs_encoding
from noisymetric.core.arrays import Array, Floats, Ints
from noisymetric.core.validation import Seed
from noisymetric.core.warn import warn
from noisymetric.inference.reviews.evidence import Evidence, pair_evidence
from noisymetric.inference.reviews.rejudging import rejudge, warn_if_one_sided
from noisymetric.inference.verdicts import Verdicts, noise_range, says_enough
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.pairs import check_pairs, decode_marks, merge_votes
from noisymetric.supervision.reviews import MARKS, Reviews, check_reviewed_marks


@dataclass(frozen=True, eq=False)
class PairBasis:
    model: ReKISSME
    X: Array
    pairs: Ints
    given: Ints
    others: Floats
    """What everything but its own mark says of each pair: P(dissimilar), P(similar)."""
    verdicts: Verdicts
    reliable: bool
    index: pd.Index | None

    @cached_property
    def item(self) -> Ints:
        return merge_votes(self.pairs, self.given == 1, self.X.shape[0]).position

    @cached_property
    def evidence(self) -> Evidence:
        posterior = self.verdicts.posterior if self.reliable else None
        return pair_evidence(self.given, self.item, posterior, self.others)

    @property
    def noise_range(self) -> tuple[float, float]:
        p_wrong, at_most = (
            self.verdicts.posterior.against(self.given),
            self.verdicts.p_wrong_at_most,
        )
        return noise_range(p_wrong, at_most, len(p_wrong)) if self.reliable else (0.0, 1.0)

    def check(self, reviewed: Any) -> Reviews | None:
        return check_reviewed_marks(reviewed, len(self.given))

    def audit(self, reviews: Reviews | None) -> Audit:
        if reviews is None:
            model, posterior, shares = self.model, self.verdicts.posterior, self.noise_range
            suspect, one_sided = flag_suspects(posterior.against(self.given)), False
            table = audit_table(
                MARKS, self.given, self.verdicts, suspect, self.reliable, self.index
            )
        else:
            rejudged = rejudge(self.evidence, reviews, self.noise_range)
            posterior, shares, one_sided = (
                rejudged.posterior,
                rejudged.noise_range,
                rejudged.one_sided,
            )
            warn_if_one_sided(rejudged, "mark")
            q = posterior.of(np.ones(len(self.given), int))
            model = self.model._refitted(self.X, self.pairs, self.given == 1, q)
            suspect = flag_reviewed(rejudged, self.reliable)
            table = reviewed_table(reviews, rejudged, suspect, self.index)
        return Audit(
            table,
            posterior.wrong_share(self.given),
            MARKS.copy(),
            model,
            posterior.counts(self.given, 2),
            "pairs",
            self.reliable,
            shares,
            _basis=self,
            _one_sided=one_sided,
        )


def audit_pairs(
    X: Any, pairs: Any, similar: Any, *, random_state: Seed = None, reviewed: Any = None
) -> Audit:
    """Find the same/different marks that are probably wrong.

    The arguments are those of `ReKISSME.fit_pairs`, but ``X`` may also be a table with columns of
    any kind. In the result, True means similar. ``reviewed`` holds the checked mark of some pairs,
    and None or NaN for the others: see `Audit.review`.
    """
    encoder = TableEncoder() if needs_encoding(X) else None
    X = X if encoder is None else encoder._encode(Table.of(X), fit=True)[0]
    model = ReKISSME(random_state=random_state).fit_pairs(X, pairs, similar)
    X = model._check_features(X)
    if encoder is not None:
        model._record_encoder(encoder)
    marks = Labels.plain(MARKS, decode_marks(similar).astype(np.intp))
    given, likelihood = marks.codes, model.noise_matrix_.T[marks.codes]
    # Bayes' rule backwards: what everything but the mark itself says of the pair.
    others = np.column_stack([1 - model.pair_proba_, model.pair_proba_]) / likelihood
    others /= others.sum(axis=1, keepdims=True)
    verdicts = Verdicts.of(others, likelihood, given, marks.shares, keep=2)
    explained = np.log(np.sum(others * likelihood, axis=1)).sum()
    if not (reliable := says_enough(float(explained), marks, marks.shares)):
        verdicts = verdicts.trusting(given)
        warn("The features say too little about the marks to judge them.")
    checked = check_pairs(pairs, X.shape[0])
    basis = PairBasis(model, X, checked, given, others, verdicts, reliable, index_of(pairs))
    return basis.audit(basis.check(reviewed))
