"""Whether learning from triplets helped."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.folds import held_out_folds
from noisymetric.core.scatter import pair_sq_distances
from noisymetric.predict.search.queries import Queries
from noisymetric.supervision.triplets import marks_of_triplets
from noisymetric.tasks.compare import (
    ENOUGH_TUPLES,
    Comparison,
    compare_scores,
    over_folds,
    pool_search,
    sample_tuples,
    search_scores,
)


def compare_on_triplets(model: Any, X: Floats, triplets: Ints, seed: int) -> Comparison:
    """Cross-validate on a bounded sample, with whole anchors held out."""
    X, triplets, _ = sample_tuples(X, triplets, rng := np.random.default_rng(seed))
    Z, searches = StandardScaler().fit_transform(X), []
    anchors = triplets[:, 0]

    def score(test: Bools) -> list[Any]:
        if test.all():
            raise TooLittleDataError("Too few anchors to hold any out.")
        metric = clone(model).fit_triplets(X, triplets[~test])
        asking = np.unique(anchors[test])
        # What the fit has seen of a query, as another anchor's answer, must not say what it finds.
        usable = triplets[test | ~np.isin(triplets, asking).any(axis=1)]
        marks = marks_of_triplets(usable, np.ones(len(usable)), len(X))
        queries = Queries.by_marks(asking, *marks, len(X))
        searches.append(search_scores(metric, X, queries, None))
        near, far = triplets[test][:, [0, 1]], triplets[test][:, [0, 2]]
        spaces = (Z, metric.transform(X))
        agree = [pair_sq_distances(E, near) < pair_sq_distances(E, far) for E in spaces]
        return [anchors[test], *agree]

    scores = over_folds(score, held_out_folds(len(triplets), anchors, ENOUGH_TUPLES, rng))
    return replace(compare_scores("agreement", scores[1:], scores[0]), search=pool_search(searches))
