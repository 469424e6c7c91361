"""Whether learning helped: the learned distance against standardised Euclidean, on unseen data."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone, is_classifier
from sklearn.preprocessing import StandardScaler

from noisymetric.audit import Audit
from noisymetric.audit.records import RecordBasis
from noisymetric.core.arrays import Bools, Floats, Ints, to_float64, to_numpy
from noisymetric.core.folds import held_out_folds
from noisymetric.core.neighbors import nearest_by, sq_distances
from noisymetric.core.scatter import pair_sq_distances
from noisymetric.evaluation.knn import vote
from noisymetric.inference.search.queries import Queries, sample_by_class
from noisymetric.supervision.copies import find_copies, first_alike
from noisymetric.supervision.pairs import mean_marks, merge_votes
from noisymetric.supervision.training import check_groups, joint_groups
from noisymetric.supervision.triplets import marks_of_triplets
from noisymetric.workflows.compare_search import (
    SearchComparison,
    pool_search,
    search_by_marks,
    search_scores,
)
from noisymetric.workflows.methods import on_device

MAX_ROWS, MAX_CELLS, MAX_PAIRS = 8000, 50_000_000, 40_000
_ENOUGH_ROWS, _ENOUGH_PAIRS = 1000, 4000
_NEIGHBOURS = 5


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
    search: SearchComparison | None = None

    @property
    def verdict(self) -> str:
        """Learning helped only if a search got better, where that could be measured."""
        scores = [(self.learned - self.euclidean, self.standard_error)]
        if search := self.search:
            scores.append((search.learned - search.raw, search.standard_error))
        if any(gain < -2 * error for gain, error in scores):
            return "learning did harm"
        gain, error = scores[-1]
        return "learning helped" if gain > 2 * error else "no clear difference"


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
    searches: list[Floats],
) -> list[Any]:
    """The groups of the held-out rows, and which of those rows get their own label: from
    Euclidean neighbours, from learned ones, and from the classifier. ``searches`` gains their
    `search_scores`."""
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

    queries = Queries.by_class(np.flatnonzero(test), np.flatnonzero(gallery), codes, groups)
    searches.append(search_scores(metric, X, queries, device))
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
    rows = sample_by_class(codes, min(MAX_ROWS, max(MAX_CELLS // X.shape[1], 1000)), rng)
    # Shuffled, so that equally distant rows of a table sorted by class favour no class.
    rows = rng.permutation(rows)
    named = first_alike(check_groups(groups, len(codes))[rows])
    X, codes = to_float64(X[rows]), np.unique(codes[rows], return_inverse=True)[1]
    original = find_copies(X, codes)
    together, distinct = joint_groups(named, original), codes[np.unique(original)]
    new_classes = bool(np.median(np.bincount(distinct)[distinct]) <= _NEIGHBOURS)
    searches: list[Floats] = []
    scores = _pooled(
        lambda test: _label_fold(model, X, codes, together, test, new_classes, device, searches),
        held_out_folds(len(codes), codes if new_classes else together, _ENOUGH_ROWS, rng),
    )
    measure = "rank-1 match in unseen classes" if new_classes else "5-NN accuracy"
    return replace(_compare(measure, scores[1:], groups=scores[0]), search=pool_search(searches))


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


def _bounded(X: Floats, tuples: Ints, rng: np.random.Generator) -> tuple[Floats, Ints, Ints]:
    """A sample of the pairs or triplets, with all those of each first row that it has: its rows
    of ``X``, its tuples among those, and their positions in ``tuples``."""
    limit = MAX_PAIRS if X.size <= MAX_CELLS else min(MAX_PAIRS, MAX_CELLS // (2 * X.shape[1]))
    order = np.lexsort((rng.random(len(tuples)), rng.permutation(len(X))[tuples[:, 0]]))
    sample = rng.permutation(order[: max(limit, 1000)])
    used, inverse = np.unique(tuples[sample], return_inverse=True)
    return to_float64(X[used]), inverse.reshape(len(sample), -1), sample


def compare_on_pairs(
    model: Any, X: Floats, pairs: Ints, similar: Bools, seed: int, device: str | None
) -> Comparison:
    """Cross-validate on a bounded sample of the pairs. All votes on one pair stay together."""
    X, pairs, sample = _bounded(X, pairs, rng := np.random.default_rng(seed))
    Z, features, similar = StandardScaler().fit_transform(X), on_device(X, device), similar[sample]

    def fit(train: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return clone(model).fit_pairs(features, pairs[train], similar[train])

    def score(test: Bools) -> list[Floats]:
        learned = to_float64(fit(~test).pair_distance(features, pairs[test]))
        return [auc_terms(d, similar[test]) for d in (pair_sq_distances(Z, pairs[test]), learned)]

    groups = merge_votes(pairs, similar, len(X)).position
    kept, same = mean_marks(pairs, similar, len(X))
    found = _compare("AUC", _pooled(score, held_out_folds(len(pairs), groups, _ENOUGH_PAIRS, rng)))
    search = search_by_marks(
        lambda rows: fit(~np.isin(pairs, rows).any(axis=1)), X, pairs[kept], same, rng, device
    )
    return replace(found, search=search)


def compare_on_triplets(model: Any, X: Floats, triplets: Ints, seed: int) -> Comparison:
    """Cross-validate on a bounded sample, with whole anchors held out."""
    X, triplets, _ = _bounded(X, triplets, rng := np.random.default_rng(seed))
    Z, searches = StandardScaler().fit_transform(X), []
    anchors = triplets[:, 0]

    def score(test: Bools) -> list[Any]:
        metric = clone(model).fit_triplets(X, triplets[~test])
        asking = np.unique(anchors[test])
        # What the fit has seen of a query, as another anchor's answer, must not say what it finds.
        telling = triplets[test | ~np.isin(triplets, asking).any(axis=1)]
        marks = marks_of_triplets(telling, np.ones(len(telling)), len(X))
        queries = Queries.by_marks(asking, *marks, len(X))
        searches.append(search_scores(metric, X, queries, None))
        near, far = triplets[test][:, [0, 1]], triplets[test][:, [0, 2]]
        spaces = (Z, metric.transform(X))
        agree = [pair_sq_distances(E, near) < pair_sq_distances(E, far) for E in spaces]
        return [anchors[test], *agree]

    scores = _pooled(score, held_out_folds(len(triplets), anchors, _ENOUGH_PAIRS, rng))
    return replace(_compare("agreement", scores[1:], scores[0]), search=pool_search(searches))


def compare_matcher(audit: Audit, X: Floats, pairs: Ints, similar: Bools, seed: int) -> Comparison:
    """The matcher of ``audit``, fitted again without the marks of some pairs."""
    basis, rng, Z = audit._basis, np.random.default_rng(seed), StandardScaler().fit_transform(X)
    assert isinstance(basis, RecordBasis)

    def score(test: Bools) -> list[Floats]:
        apart = pair_sq_distances(Z, pairs[test]), -basis.odds_without(test)
        return [auc_terms(distances, similar[test]) for distances in apart]

    folds = held_out_folds(len(pairs), basis.item, _ENOUGH_PAIRS, rng)
    return _compare("AUC", _pooled(score, folds))
