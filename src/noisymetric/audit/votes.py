"""Auditing the votes of a crowd."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.audit.annotators import annotator_table
from noisymetric.audit.flags import flag_reviewed
from noisymetric.audit.result import Audit, no_copies
from noisymetric.audit.table import audit_table, copies_table, index_of
from noisymetric.core.arrays import Floats, Ints, to_numpy
from noisymetric.core.validation import Seed
from noisymetric.core.warn import warn
from noisymetric.inference.crowds.consensus import Consensus
from noisymetric.inference.crowds.features import ItemScorers, first_training
from noisymetric.inference.crowds.panel import Panel, votes_alone
from noisymetric.inference.crowds.verdicts import crowd_evidence, judge_majority, need_of_a_vote
from noisymetric.inference.reviews.evidence import Evidence
from noisymetric.inference.reviews.rejudging import Rejudged, rejudge, warn_if_one_sided
from noisymetric.inference.reviews.retraining import with_reviews
from noisymetric.learners.robust.classifier import RobustMetricClassifier
from noisymetric.supervision.crowd import Crowd
from noisymetric.supervision.reviews import UNREVIEWED, Reviews, check_reviewed_labels
from noisymetric.supervision.training import UNLABELLED
from noisymetric.supervision.vote_tables import check_votes


@dataclass(frozen=True, eq=False)
class Features:
    X: Floats
    scorers: ItemScorers
    started: RobustMetricClassifier
    """It has checked the features, and has a metric."""

    def classifier(
        self, consensus: Consensus, reviews: Reviews, judged: Rejudged
    ) -> RobustMetricClassifier:
        """One that has learned the consensus. It also suggests a class for items without votes."""
        model, training = (
            copy.copy(self.started),
            with_reviews(self.scorers.training, reviews, judged),
        )
        labels = replace(training.labels, codes=judged.posterior.likeliest()[training.rows])
        favoured = replace(consensus.held_out, proba=consensus.prior).likeliest()
        weights = consensus.weights or dict.fromkeys(
            self.scorers.names, 1 / len(self.scorers.names)
        )
        recipe = reviews.recode(favoured), self.scorers.spaces, weights
        model._relearn(self.X, replace(training, labels=labels), judged, *recipe)
        model.reliable_ = bool(consensus.weights)
        return model


@dataclass(frozen=True, eq=False)
class VoteBasis:
    panel: Panel
    features: Features | None
    index: pd.Index | None

    @property
    def item(self) -> Ints:
        return np.arange(self.panel.crowd.n_items)

    @cached_property
    def evidence(self) -> Evidence:
        return crowd_evidence(self.panel.unreviewed, self.panel.crowd.majority, self.item)

    def check(self, reviewed: Any) -> Reviews | None:
        return check_reviewed_labels(reviewed, self.panel.crowd.classes, len(self.item))

    def _rejudged(self, reviews: Reviews) -> tuple[Consensus, Rejudged]:
        consensus = self.panel.reviewed(reviews, self.item)
        evidence = crowd_evidence(consensus, consensus.crowd.majority, self.item)
        return consensus, rejudge(evidence, reviews, judge_majority(consensus).noise_range)

    def rejudge(self, reviews: Reviews) -> Rejudged:
        return self._rejudged(reviews)[1]

    def audit(self, reviews: Reviews | None) -> Audit:
        crowd, features, unreviewed = self.panel.crowd, self.features, reviews is None
        if reviews is None:
            consensus, reviews = self.panel.unreviewed, Reviews.none(crowd.classes, crowd.n_items)
            judged = judge_majority(consensus)
        else:
            consensus, judged = self._rejudged(reviews)
            warn_if_one_sided(judged, "label")
        _warn_of_little_evidence(consensus, features is not None, unreviewed)
        model = features and features.classifier(consensus, reviews, judged)
        classes, posterior, given = reviews.classes, judged.posterior, judged.given
        checked, voted = consensus.can_judge or not unreviewed, given != UNLABELLED
        verdicts = replace(judged.verdicts, support=consensus.calibrated.of(crowd.majority))
        suspect = flag_reviewed(judged, consensus.can_judge)
        table = audit_table(classes, given, verdicts, suspect, checked, self.index)
        table["votes"], table["needs_vote"] = crowd.sizes, need_of_a_vote(consensus, posterior)
        if not unreviewed:
            table["reviewed"] = reviews.truth != UNREVIEWED
        crowd = crowd.recoded(classes, reviews.moved)
        return Audit(
            table,
            float(np.nanmean(judged.p_wrong)),
            classes,
            model,
            posterior[voted].counts(given[voted], len(classes)),
            "votes",
            consensus.can_judge,
            judged.noise_range,
            copies_table(model.judged_.training) if model else no_copies(),
            self,
            judged.one_sided,
            annotator_table(crowd, posterior, list(map(str, classes)), checked),
            crowd,
        )


def _warn_of_little_evidence(consensus: Consensus, has_features: bool, unreviewed: bool) -> None:
    if has_features and not consensus.weights:
        warn("The features say too little about the classes, so the votes are judged without them.")
    if unreviewed and not consensus.can_judge:
        warn("Too few items have two votes, so there is nothing to compare a vote with.")


def _item_index(of_X: pd.Index | None, of_votes: pd.Index | None) -> pd.Index | None:
    if of_X is None or of_votes is None:
        return of_votes if of_X is None else of_X
    if not of_X.equals(of_votes) and set(of_X) == set(of_votes):
        warn(
            "X and votes have the same index in different orders, but rows are matched by "
            "position. To match them by index, pass votes.loc[X.index]."
        )
    return of_X


def audit_votes(
    X: Any,
    votes: Any,
    *,
    metric: Any = None,
    random_state: Seed = None,
    groups: Any = None,
    reviewed: Any = None,
) -> Audit:
    """Merge the votes of several annotators, and say how good each of them is.

    A vote counts for more if its annotator is usually right. Features, if there are any, are
    further evidence of each item's class. See `docs/crowds.md`.

    Parameters
    ----------
    X : array, sparse matrix or table of shape (n, d), or None
        The items' features, as for `audit_labels`. Without them the result has no `model`.
    votes : table or array
        Either a row for each vote, with the columns `item` (a row position in `X`), `annotator`
        and `label`. Or a row for each item, in the order of `X`, and a column for each annotator,
        with None or NaN where they did not vote.
    metric, random_state, groups
        As for `audit_labels`.
    reviewed : array of shape (n,), optional
        The true label of some items, such as test questions, and None or NaN for the others. It is
        final, and shows how good their annotators are.

    Returns
    -------
    Audit
        Its `table` has a row for each item, where `given` is the majority and `likeliest` the
        consensus. Its `annotators` has a row for each annotator.

    References
    ----------
    It builds on the annotator model of Dawid and Skene (1979). The use of features, and the
    allowance for mistakes that annotators share, are this library's own additions.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import pandas as pd
    >>> truth = ["cat", "dog"] * 10
    >>> votes = pd.DataFrame({"ann": truth, "bob": truth, "cy": ["cat"] * 20})
    >>> audit = nm.audit_votes(None, votes)
    >>> audit.table["likeliest"].tolist() == truth
    True
    >>> print(audit.annotators["accuracy"].idxmin())
    cy
    """
    model = RobustMetricClassifier(metric, random_state=random_state)
    checked = None if X is None else model._start_fit(X)
    n_items = None if checked is None else checked.shape[0]
    crowd, index = (votes, None) if isinstance(votes, Crowd) else check_votes(votes, n_items)
    reviews = check_reviewed_labels(reviewed, crowd.classes, crowd.n_items)
    alone = votes_alone(crowd)
    if checked is None:
        return VoteBasis(Panel(alone, None), None, index).audit(reviews)
    host, codes = to_numpy(checked), alone.posterior.likeliest()
    if len(winners := np.unique(codes[crowd.sizes > 0])) < 2:
        raise ValueError(
            f"The votes give every item the class {crowd.classes[winners].tolist()[0]!r}, so there "
            "is nothing to learn from the features. Audit the votes without them."
        )
    training = first_training(host, crowd, codes, groups)
    scorers = ItemScorers.of(model._trials(checked, training), training)
    model._note_columns(X, host, codes)
    index = _item_index(index_of(X), index)
    return VoteBasis(Panel(alone, scorers), Features(host, scorers, model), index).audit(reviews)
