"""Whether learning from pairs helped."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from noisymetric.core.arrays import Bools, Floats, Ints, to_float64
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.folds import held_out_folds
from noisymetric.core.scatter import pair_sq_distances
from noisymetric.learners.devices import on_device
from noisymetric.predict.search.queries import MAX_QUERIES, Queries
from noisymetric.supervision.pairs import mean_marks, merge_votes
from noisymetric.tasks.compare import (
    ENOUGH_TUPLES,
    Comparison,
    SearchComparison,
    compare_scores,
    over_folds,
    pool_search,
    sample_tuples,
    search_scores,
)
from noisymetric.tasks.pairs.judge import RecordJudge


def auc_terms(distances: Floats, similar: Bools) -> Floats:
    """One term for each pair. Their mean is the AUC, and their spread gives its error (DeLong)."""
    if similar.all() or not similar.any():
        raise TooLittleDataError("Too few pairs of each kind to hold any out.")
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
    X, pairs, sample = sample_tuples(X, pairs, rng := np.random.default_rng(seed))
    Z, features, similar = StandardScaler().fit_transform(X), on_device(X, device), similar[sample]

    def fit(train: Any) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return clone(model).fit_pairs(features, pairs[train], similar[train])

    def score(test: Bools) -> list[Floats]:
        learned = to_float64(fit(~test).pair_distance(features, pairs[test]))
        return [auc_terms(d, similar[test]) for d in (pair_sq_distances(Z, pairs[test]), learned)]

    groups = merge_votes(pairs, similar, len(X)).position
    kept, same = mean_marks(pairs, similar, len(X))
    found = compare_scores(
        "AUC", over_folds(score, held_out_folds(len(pairs), groups, ENOUGH_TUPLES, rng))
    )
    search = search_by_marks(
        lambda rows: fit(~np.isin(pairs, rows).any(axis=1)), X, pairs[kept], same, rng, device
    )
    return replace(found, search=search)


def compare_matcher(
    judge: RecordJudge, X: Floats, pairs: Ints, similar: Bools, seed: int
) -> Comparison:
    """The matcher of ``judge``, fitted again without the marks of some pairs."""
    rng, Z = np.random.default_rng(seed), StandardScaler().fit_transform(X)

    def score(test: Bools) -> list[Floats]:
        apart = pair_sq_distances(Z, pairs[test]), -judge.odds_without(test)
        return [auc_terms(distances, similar[test]) for distances in apart]

    folds = held_out_folds(len(pairs), judge.item, ENOUGH_TUPLES, rng)
    return compare_scores("AUC", over_folds(score, folds))


def search_by_marks(
    fit_without: Callable[[Ints], Any],
    X: Floats,
    pairs: Ints,
    same: Floats,
    rng: np.random.Generator,
    device: str | None,
) -> SearchComparison | None:
    """The first row of each distinct pair is a query. ``fit_without`` learns without some rows."""
    asking = np.unique(pairs[:, 0])

    def scores() -> Iterator[Floats]:
        for test in held_out_folds(len(asking), None, MAX_QUERIES, rng):
            queries = Queries.by_marks(asking[test], pairs, same, len(X))
            yield search_scores(fit_without(asking[test]), X, queries, device)

    try:
        return pool_search(list(scores()))
    except TooLittleDataError:
        return None
