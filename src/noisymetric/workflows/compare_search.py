"""Whether learning helped a search: held-out queries, in the learned space and the raw one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler, normalize

from noisymetric.core.arrays import Floats, Ints, to_float64
from noisymetric.core.folds import held_out_folds
from noisymetric.core.neighbors import sq_distances
from noisymetric.inference.search.queries import LEAST_QUERIES, MAX_QUERIES, Queries, gain_and_error
from noisymetric.workflows.methods import on_device


@dataclass(frozen=True)
class SearchComparison:
    """Mean nDCG over the first 40 results."""

    n_queries: int
    raw: float
    learned: float
    standard_error: float
    """Of the difference between the two."""
    baseline: str
    """What ``raw`` is of: the better of the two ways to search without learning."""


def search_scores(metric: Any, X: Floats, queries: Queries, device: str | None) -> Floats:
    """(3, queries): by the raw cosine, by standardised Euclidean distance, and by ``metric``."""
    Q, G = X[queries.rows], X[queries.gallery]
    scaler = StandardScaler().fit(G)
    closeness = (
        normalize(Q) @ normalize(G).T,
        -sq_distances(scaler.transform(Q), scaler.transform(G)),
        -to_float64(metric.pairwise_distances(on_device(Q, device), on_device(G, device))),
    )
    return np.array([queries.quality(values) for values in closeness])


def pool_search(parts: list[Floats]) -> SearchComparison | None:
    if not parts or (scores := np.hstack(parts)).shape[1] < LEAST_QUERIES:
        return None
    means, best = scores.mean(axis=1).tolist(), int(scores[1].mean() > scores[0].mean())
    baseline = ("the raw vectors, by cosine", "standardised Euclidean distance")[best]
    error = gain_and_error(scores[2], scores[best])[1]
    return SearchComparison(scores.shape[1], means[best], means[2], error, baseline)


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
    except ValueError:  # too little is left to learn from
        return None
