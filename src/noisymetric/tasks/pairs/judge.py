"""Auditing same/different marks."""

from bisect import bisect_left
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logit

from noisymetric.columns.roles import take_roles
from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.validation import Seed
from noisymetric.engine.audit import Audit, build_audit
from noisymetric.engine.crowds.yes_or_no import YesOrNo, weigh_against
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.judge import index_of
from noisymetric.engine.reviews.evidence import DEPTH
from noisymetric.learners.base import as_numbers, start_fit
from noisymetric.learners.matching.binding import Binding
from noisymetric.learners.matching.fitting import fit_weights, measure_marked
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.learners.matching.records import has_text
from noisymetric.learners.matching.training import MarkedFeatures
from noisymetric.learners.robust.re_kissme import ReKISSME, refit_to_truth
from noisymetric.noise.marks import vote_log_odds
from noisymetric.supervision.marks import Marks
from noisymetric.supervision.pairs import check_marked_pairs, merge_votes
from noisymetric.supervision.reviews import MARK_WORDS, UNREVIEWED, Reviews, gold_of
from noisymetric.tasks.marks import MarkFit, MarkJudge
from noisymetric.wording import Words, weak_features

_ALL_BUT_CERTAIN = 36.0
"""Log odds past which a probability rounds to one."""


class PairJudge(MarkJudge):
    words = Words(
        kind="pairs",
        title="Pair",
        case="pair",
        noun="mark",
        value="mark",
        truth="relation",
        **weak_features("mark", "pairs"),
    )

    def class_names(self, classes: NDArray[Any]) -> list[str]:
        return [MARK_WORDS[int(same)] for same in classes]


class DistanceJudge(PairJudge):
    """The features speak through Re-KISSME, whose own EM has weighed marks that are all alike."""

    def __init__(
        self, model: ReKISSME, X: Any, pairs: Any, similar: Any, annotators: Any, reviewed: Any
    ) -> None:
        (X, encoder), index = as_numbers(X), index_of(pairs)
        self._X = start_fit(model, X)
        self._pairs, similar = check_marked_pairs(pairs, similar, self._X.shape[0])
        votes = merge_votes(self._pairs, similar, self._X.shape[0])
        super().__init__(
            Marks.of(votes.position, similar.astype(np.intp), annotators, "pair"), index
        )
        self.read_reviews(reviewed)  # before the work
        self._model = model.fit_pairs(X, self._pairs, similar)
        model.record_columns(None, encoder=encoder)

        proba, matrix = np.empty(len(votes.pairs)), model.noise_matrix_
        proba[votes.position] = model.pair_proba_
        of_marks = vote_log_odds(votes.same, votes.different, matrix[[0, 1], [1, 0]])
        # Bayes' rule backwards: what the distance and the other pairs say of each pair.
        others = np.clip(logit(proba), -_ALL_BUT_CERTAIN, _ALL_BUT_CERTAIN) - of_marks
        self._alike = YesOrNo(others, of_marks, np.full(len(others), UNREVIEWED))

    def weigh(self, gold: Ints) -> MarkFit:
        if not self.named_sources:
            return self._model, self._alike
        usual, others = logit(self._alike.proba.mean()), self._alike.features
        # Unless Re-KISSME is informed, what it says only echoes the marks.
        held_out = usual + np.clip(others - usual, -DEPTH, DEPTH) * self._model.informed_
        return self._model, weigh_against(self.said, gold, held_out)

    def is_reliable(self, odds: YesOrNo) -> bool:
        return (self.named_sources or self._model.informed_) and super().is_reliable(odds)

    def learn(self, fit: MarkFit, found: ClassFindings) -> tuple[Any, ClassFindings]:
        if found.reviewed is None and not self.named_sources:
            return self._model, found
        same = found.posterior.of(np.ones_like(self.given))
        return refit_to_truth(self._model, self._X, self._pairs, self.given == 1, same), found


def standing_marks(reviews: Reviews | None, item: Ints, n_items: int) -> Ints:
    """Each pair's final answer, or else the one on which all people agree."""
    final = gold_of(reviews, item, n_items)
    if reviews is None:
        return final
    people = reviews[~reviews.by_model]
    no, yes = (np.bincount(item[people.case], people.value == k, n_items) > 0 for k in (0, 1))
    return np.where((final == UNREVIEWED) & (no != yes), yes, final)


class RecordJudge(PairJudge):
    """The features speak through a matcher, which has measured the records."""

    def __init__(self, started: Matcher, marked: MarkedFeatures, index: pd.Index | None) -> None:
        super().__init__(marked.marks, index)
        self._started, self._marked_pairs = started, marked

    def weigh(self, gold: Ints) -> MarkFit:
        return self._marked_pairs.fit_marks(gold)

    def learn(self, fit: MarkFit, found: ClassFindings) -> tuple[Any, ClassFindings]:
        return fit_weights(self._started, self._marked_pairs, fit, self._standing(found)), found

    def _standing(self, found: ClassFindings) -> Ints:
        return standing_marks(found.reviews, self.item, self.said.n_items)

    def binding(self, found: ClassFindings) -> Binding:
        return self._marked_pairs.binding(self._standing(found))

    def odds_without(self, marks: Bools) -> Floats:
        """The log odds of a match for these ``marks``' pairs, from a fit that ignores them."""
        unheard = np.bincount(self.item, marks) > 0
        found = self._marked_pairs.fit_marks(np.full(len(unheard), UNREVIEWED), unheard)[1]
        return found.features[self.item[marks]]

    def equal_codes(self, case: int) -> list[str]:
        """The columns in which a case's records have one date or code, however it is spelled."""
        measured = self._marked_pairs.measured
        place, coded = measured.scored.asked[self.item[case]], self._started.coded_
        return [name for name in coded if measured.values(measured.fields.index(name), place) > 0.5]

    @cached_property
    def _ranked(self) -> Ints:
        """Each scored pair both ways round: by its first record, and then the most alike first."""
        measured = self._marked_pairs.measured
        pairs, z = measured.scored.pairs, measured.scores(self.unreviewed[0])
        pairs, z = pairs[two := np.not_equal(*pairs.T)], z[two]
        both = np.vstack([pairs, pairs[:, ::-1]])
        return np.asarray(both[np.lexsort((-np.tile(z, 2), both[:, 0]))])

    def most_alike(self, row: int, k: int) -> list[int]:
        """Up to ``k`` of the records that the matcher has compared with ``row``."""
        row = int(self._marked_pairs.measured.scored.original[row])
        start = bisect_left(self._ranked[:, 0], row)
        return [other for own, other in self._ranked[start : start + k].tolist() if own == row]


def audit_pairs(
    X: Any,
    pairs: Any,
    similar: Any,
    *,
    random_state: Seed = None,
    annotators: Any = None,
    reviewed: Any = None,
    sources: Any = None,
    duplicates_in: Any = None,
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
    duplicates_in : list, optional
        The sources that may list a thing more than once. Their records may match each other.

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
    X = take_roles(X, None)[0]
    if sources is not None or duplicates_in is not None or has_text(X):
        matcher = Matcher(random_state=random_state)
        measured = measure_marked(matcher, X, pairs, similar, annotators, sources, duplicates_in)
        return build_audit(RecordJudge(matcher, measured, index_of(pairs)), reviewed)
    model = ReKISSME(random_state=random_state)
    return build_audit(DistanceJudge(model, X, pairs, similar, annotators, reviewed), reviewed)
