"""What an audit knew before any review, in the form in which reviews can weigh it again.

An item is whatever has one true class: a row with those of its copies that carry the same label, or
a pair with all its votes. Only an item's few likeliest classes, its candidates, are scored.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.parts import Parts
from noisymetric.core.rows import spread_sample
from noisymetric.engine.classes.selection import MANY_CLASSES
from noisymetric.engine.reviews import clusters
from noisymetric.engine.reviews.nearby import Places
from noisymetric.noise.labels import START_RATE
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.predict.spaces import Space
from noisymetric.supervision.labels import UNLABELLED, Labels
from noisymetric.supervision.observations import Observations
from noisymetric.supervision.training import Training

CANDIDATES = 6
POSTERIOR_DEPTH, DEPTH = 12.0, 8.0
"""How far a candidate's log probability may fall below the best one's."""
MOST_CELLS = 400
"""The kinds of mistake that get a parameter of their own: all of them, up to 20 classes."""


@dataclass(frozen=True)
class Evidence:
    item: Ints
    """For each case, the item that it belongs to."""
    labelled: Ints
    """The items that have a label."""
    candidates: Ints
    """(items, K). An item's label comes first."""
    scores: Floats
    """(items, K, scores). The first is the logarithm of the unreviewed posterior."""
    cells: Ints
    """(items, K): a number from 1 for each common kind of mistake, [label, candidate]; else 0."""
    places: Places | None = None

    def with_score(self, score: Floats, trusted: float = 0.0) -> "Evidence":
        """One more for reviews to weigh, which before them has the weight ``trusted``."""
        scores = np.concatenate([self.scores, score[:, :, None]], axis=2, dtype=np.float32)
        scores[:, :, 0] += trusted * score
        return replace(self, scores=scores)

    def posterior(self, items: Ints, moved: Ints) -> Posterior:
        """Of some ``items`` before any correction, with the classes ``moved`` as in `Reviews`."""
        return Posterior(moved[self.candidates[items]], softmax(self.scores[items, :, 0], axis=1))

    @property
    def predicted(self) -> Ints:
        """For each case, the class that its features alone favoured."""
        best = self.scores[:, :, 2].argmax(axis=1)
        return np.asarray(self.candidates[np.arange(len(best)), best][self.item])


def _relative(scores: Floats, depth: float) -> Floats:
    return np.asarray(np.maximum(scores - scores.max(axis=1, keepdims=True), -depth))


def _log(proba: Floats) -> Floats:
    return np.asarray(np.log(np.maximum(proba, 1e-30)))


def choose_candidates(label: Ints, posterior: Posterior) -> Posterior:
    """Each item's label, then its likeliest other classes."""
    label = np.where(label == UNLABELLED, posterior.likeliest(), label)
    others = np.where(posterior.classes == label[:, None], -1, posterior.proba)
    order = np.argsort(-others, axis=1, kind="stable")[:, : min(CANDIDATES, others.shape[1]) - 1]
    classes, proba = (np.take_along_axis(a, order, axis=1) for a in (posterior.classes, others))
    return Posterior(
        np.column_stack([label, classes]), np.column_stack([posterior.of(label), proba])
    )


def _common_cells(label: Ints, chosen: Posterior) -> Ints:
    keys = label[:, None].astype(np.int64) * (chosen.classes.max() + 1) + chosen.classes
    keys, inverse = np.unique(keys, return_inverse=True)
    mass = np.bincount(inverse.ravel(), chosen.proba.ravel() + 0.01) * (keys >= 0)
    common = np.argsort(-mass, kind="stable")[: min(MOST_CELLS, np.count_nonzero(mass))]
    number = np.zeros(len(keys), np.int16)
    number[common] = 1 + np.arange(len(common))
    return np.asarray(number[inverse].reshape(chosen.classes.shape))


def gather_evidence(
    item: Ints, label: Ints, chosen: Posterior, unseen: Floats, *more: Floats
) -> Evidence:
    """``label`` and the rest are by item. ``unseen`` is the posterior without the label."""
    own = (label != UNLABELLED)[:, None] & (np.arange(chosen.classes.shape[1]) == 0)
    scores = [
        _relative(_log(chosen.proba), POSTERIOR_DEPTH),
        own,
        _relative(_log(unseen), DEPTH),
        *(_relative(extra, DEPTH) for extra in more),
    ]
    return Evidence(
        item,
        np.flatnonzero(label != UNLABELLED),
        chosen.classes,
        np.stack(scores, axis=2, dtype=np.float32),
        _common_cells(label, chosen),
    )


def without_features(item: Ints, said: Observations, shares: Floats) -> Evidence:
    """Where the features say too little: a label is probably right, and else any class will do."""
    label, common = said.majority, np.argsort(-shares, kind="stable")[:CANDIDATES]
    classes, proba = (np.tile(a, (len(label), 1)) for a in (common, shares[common] + 1e-9))
    chosen = choose_candidates(label, Posterior(classes, proba))
    others = chosen.proba[:, 1:] / chosen.proba[:, 1:].sum(axis=1, keepdims=True)
    proba = np.column_stack([np.full(len(label), 1 - START_RATE), START_RATE * others])
    return gather_evidence(item, label, Posterior(chosen.classes, proba), np.ones(proba.shape))


def _cluster_scores(
    places: Places, Z: Floats, labels: Labels, chosen: Posterior, sample: Ints
) -> Floats:
    """``Z`` holds the places of a ``sample`` of the items."""
    weights, bias = clusters.fit_clusters(Z, labels.codes[sample], chosen[sample], labels.n_classes)
    return places.scores(lambda Z: Z @ weights.astype(Z.dtype) + bias, chosen.classes, len(bias))


def label_evidence(
    X: Floats | Parts | None,
    space: Space | None,
    training: Training,
    posterior: Posterior,
    noise: Transition,
) -> Evidence:
    """``posterior`` is by row. Without a ``space``, reviews say nothing of the rows nearby."""
    first, label = np.unique(training.item, return_index=True)[1], training.said.majority
    chosen = choose_candidates(label, posterior[first])
    likelihood = np.where(label[:, None] == UNLABELLED, 1, noise.at(chosen.classes, label))
    given = training.item, label, chosen, chosen.proba / likelihood
    if X is None or space is None or training.labels.n_classes > MANY_CLASSES:
        return gather_evidence(*given)
    sample = spread_sample(len(training.rows), clusters.SAMPLE)
    Z = space(X[first[sample]])
    places = Places(X, space, first, Z.mean(axis=0))
    scores = _cluster_scores(places, Z - places.centre, training.labels, chosen, sample)
    evidence = gather_evidence(*given, scores)
    return replace(evidence, places=places)
