"""Whether learning helped: the learned distance against standardised Euclidean, on unseen data."""

import logging
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier
from sklearn.preprocessing import StandardScaler

from noisymetric.core.arrays import Bools, Floats, Ints, to_float64, to_numpy
from noisymetric.core.folds import deal_folds
from noisymetric.core.neighbors import nearest_by, sq_distances
from noisymetric.core.scatter import pair_sq_distances
from noisymetric.evaluation.knn import vote
from noisymetric.supervision.copies import find_copies, first_alike
from noisymetric.supervision.pairs import merge_votes
from noisymetric.supervision.training import check_groups, joint_groups
from noisymetric.workflows.methods import on_device

_log = logging.getLogger(__name__)

MAX_ROWS, MAX_CELLS, MAX_PAIRS = 8000, 50_000_000, 40_000
_FOLDS, _ENOUGH_ROWS, _ENOUGH_PAIRS = 4, 1000, 4000
_NEIGHBOURS = 5
_SAMPLED_PER_CLASS = 40


@dataclass(frozen=True)
class Comparison:
    """Scores from 0 to 1 against the given labels or marks, of which some are wrong."""

    measure: str
    n_held_out: int
    euclidean: float
    learned: float
    standard_error: float
    """Of the difference between the two."""
    classifier: float | None = None

    @property
    def verdict(self) -> str:
        gain = self.learned - self.euclidean
        if abs(gain) <= 2 * self.standard_error:
            return "no clear difference"
        return "learning helped" if gain > 0 else "learning did harm"


def _sample_rows(codes: Ints, limit: int, rng: np.random.Generator) -> Ints:
    """At most ``limit`` rows. With many classes they come from few, which so keep their size."""
    if len(codes) <= limit:
        return np.arange(len(codes))
    counts = np.bincount(codes)
    order = rng.permutation(len(counts))
    offered = np.cumsum(np.minimum(counts[order], _SAMPLED_PER_CLASS))
    rows = np.flatnonzero(np.isin(codes, order[: np.searchsorted(offered, limit) + 1]))
    return np.sort(rng.permutation(rows)[:limit])


def _test_masks(
    n: int, groups: Ints | None, enough: int, rng: np.random.Generator
) -> Iterator[Bools]:
    """Folds that keep each group whole, until ``enough`` of the ``n`` items have been held out."""
    fold = deal_folds(n, _FOLDS, rng, groups=groups)
    for k in range(_FOLDS):
        if np.sum(fold < k) < enough and np.any(fold == k):
            _log.info("Comparing with Euclidean distance, fold %d", k + 1)
            yield fold == k


def _fit_part(model: Any, X: Any, codes: Ints, groups: Ints) -> Any:
    # A classifier judges each group by the others, so it needs two.
    if len(np.unique(groups)) < 1 + is_classifier(model):
        raise ValueError("Too few groups to hold any out.")
    return clone(model).fit(X, codes, **({"groups": groups} if is_classifier(model) else {}))


def _has_match(codes: Ints, groups: Ints) -> Bools:
    """Which rows have a row of their class outside their group."""
    cell = first_alike(groups * (codes.max() + 1) + codes)
    return np.asarray(np.bincount(codes)[codes] > np.bincount(cell)[cell])


def _label_fold(
    model: Any,
    X: Floats,
    codes: Ints,
    groups: Ints,
    test: Bools,
    new_classes: bool,
    device: str | None,
) -> list[Any]:
    """The groups of the held-out rows, and which of those rows get their own label: from
    Euclidean neighbours, from learned ones, and from the classifier."""
    if new_classes and is_classifier(model):
        model = model.metric
    # A group may span classes. Where classes are held out, its other rows are then on no side.
    truth, own, train = codes[test], groups[test], ~np.isin(groups, groups[test])
    model = _fit_part(model, on_device(X[train], device), codes[train], groups[train])
    gallery = test if new_classes else train
    Z = StandardScaler().fit(X[train]).transform(X)
    metric, among = model._metric, on_device(X[gallery], device)

    def euclidean(block: slice) -> Floats:
        return np.asarray(sq_distances(Z[test][block], Z[gallery]))

    def learned(block: slice) -> Floats:
        return to_float64(metric.pairwise_distances(on_device(X[test][block], device), among))

    shape, hits = (len(truth), len(among)), []
    for distances in (euclidean, learned):
        if new_classes:
            _, match = nearest_by(distances, shape, 1, query_groups=own, gallery_groups=own)
            hits.append(truth[match[:, 0]] == truth)
        else:
            hits.append(vote(codes[gallery][nearest_by(distances, shape, _NEIGHBOURS)[1]]) == truth)
    if is_classifier(model):
        hits.append(to_numpy(model.predict(on_device(X[test], device))) == truth)
    scored = _has_match(truth, own) if new_classes else slice(None)
    return [values[scored] for values in (own, *hits)]


def _pooled(score: Callable[[Bools], list[Any]], masks: Iterator[Bools]) -> Floats:
    """What ``score`` gives for each fold, side by side."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the fit that is saved has given them already
        scores = np.hstack([np.array(score(test), float) for test in masks])
    if scores.shape[1] < 10:
        raise ValueError("Too little data to hold any out.")
    return scores


def _compare(measure: str, scores: Floats, groups: Floats | None = None) -> Comparison:
    means, n, gains = scores.mean(axis=1).tolist(), scores.shape[1], scores[1] - scores[0]
    error = float(np.std(gains, ddof=1) / np.sqrt(n))
    if groups is not None:
        # The rows of a group tend to gain or lose together, which widens the margin.
        sums = np.bincount(np.unique(groups, return_inverse=True)[1], gains - gains.mean())
        error = max(error, float(np.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1)) / n))
    return Comparison(measure, n, means[0], means[1], error, *means[2:])


def compare_on_labels(
    model: Any, X: Floats, y: Any, seed: int, device: str | None, groups: Any = None
) -> Comparison:
    """Cross-validate an unfitted ``model`` on a bounded sample. No group and no set of copies is
    on both sides.

    Where classes are too small for a vote, whole classes are held out, as in re-identification.
    """
    rng = np.random.default_rng(seed)
    codes = np.unique(y, return_inverse=True)[1]
    rows = _sample_rows(codes, min(MAX_ROWS, max(MAX_CELLS // X.shape[1], 1000)), rng)
    # Shuffled, so that equally distant rows of a table sorted by class favour no class.
    rows = rng.permutation(rows)
    named = first_alike(check_groups(groups, len(codes))[rows])
    X, codes = to_float64(X[rows]), np.unique(codes[rows], return_inverse=True)[1]
    original = find_copies(X, codes)
    together, distinct = joint_groups(named, original), codes[np.unique(original)]
    new_classes = bool(np.median(np.bincount(distinct)[distinct]) <= _NEIGHBOURS)
    scores = _pooled(
        lambda test: _label_fold(model, X, codes, together, test, new_classes, device),
        _test_masks(len(codes), codes if new_classes else together, _ENOUGH_ROWS, rng),
    )
    measure = "rank-1 match in unseen classes" if new_classes else "5-NN accuracy"
    return _compare(measure, scores[1:], groups=scores[0])


def auc_terms(distances: Floats, similar: Bools) -> Floats:
    """One term for each pair. Their mean is the AUC, and their spread gives its error (DeLong)."""
    if similar.all() or not similar.any():
        raise ValueError("Too few pairs of each kind to hold any out.")
    ranks, terms = rankdata(distances), np.empty(len(similar))
    for kind in (similar, ~similar):
        terms[kind] = (ranks[kind] - rankdata(distances[kind])) / np.sum(~kind)
    terms[similar] = 1 - terms[similar]
    auc, share = terms[similar].mean(), np.where(similar, similar.mean(), 1 - similar.mean())
    return np.asarray(auc + (terms - auc) / share)


def compare_on_pairs(
    model: Any, X: Floats, pairs: Ints, similar: Bools, seed: int, device: str | None
) -> Comparison:
    """Cross-validate on a bounded sample of the pairs. All votes on one pair stay together."""
    rng = np.random.default_rng(seed)
    limit = MAX_PAIRS if X.size <= MAX_CELLS else min(MAX_PAIRS, MAX_CELLS // (2 * X.shape[1]))
    sample = rng.choice(len(pairs), min(len(pairs), max(limit, 1000)), replace=False)
    used, inverse = np.unique(pairs[sample], return_inverse=True)
    X, pairs, similar = to_float64(X[used]), inverse.reshape(-1, 2), similar[sample]
    Z, features = StandardScaler().fit_transform(X), on_device(X, device)

    def score(test: Bools) -> list[Floats]:
        metric = clone(model).fit_pairs(features, pairs[~test], similar[~test])
        learned = to_float64(metric.pair_distance(features, pairs[test]))
        return [auc_terms(d, similar[test]) for d in (pair_sq_distances(Z, pairs[test]), learned)]

    groups = merge_votes(pairs, similar, len(X)).position
    return _compare("AUC", _pooled(score, _test_masks(len(pairs), groups, _ENOUGH_PAIRS, rng)))
