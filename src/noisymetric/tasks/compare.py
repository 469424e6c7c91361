"""Whether learning helped: the learned distance against standardised Euclidean, on unseen data."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler, normalize

from noisymetric.core.arrays import Bools, Floats, Ints, to_float64
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.neighbors import sq_distances
from noisymetric.learners.devices import on_device
from noisymetric.predict.search.queries import (
    LEAST_QUERIES,
    Queries,
    gain_and_error,
)

MAX_CELLS, MAX_TUPLES, ENOUGH_TUPLES = 50_000_000, 40_000, 4000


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


def over_folds(score: Callable[[Bools], list[Any]], masks: Iterator[Bools]) -> Floats:
    """What ``score`` gives for each fold, side by side."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the fit that is saved has given them already
        scores = np.hstack([np.array(score(test), float) for test in masks])
    if scores.shape[1] < 10:
        raise TooLittleDataError("Too little data to hold any out.")
    return scores


def compare_scores(measure: str, scores: Floats, groups: Floats | None = None) -> Comparison:
    means, n, gains = scores.mean(axis=1).tolist(), scores.shape[1], scores[1] - scores[0]
    error = float(np.std(gains, ddof=1) / np.sqrt(n))
    if groups is not None:
        # The rows of a group tend to gain or lose together, which widens the margin.
        sums = np.bincount(np.unique(groups, return_inverse=True)[1], gains - gains.mean())
        error = max(error, float(np.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1)) / n))
    return Comparison(measure, n, means[0], means[1], error, *means[2:])


def sample_tuples(X: Floats, tuples: Ints, rng: np.random.Generator) -> tuple[Floats, Ints, Ints]:
    """A sample of the pairs or triplets, with all those of each first row that it has: its rows
    of ``X``, its tuples among those, and their positions in ``tuples``."""
    limit = MAX_TUPLES if X.size <= MAX_CELLS else min(MAX_TUPLES, MAX_CELLS // (2 * X.shape[1]))
    order = np.lexsort((rng.random(len(tuples)), rng.permutation(len(X))[tuples[:, 0]]))
    sample = rng.permutation(order[: max(limit, 1000)])
    used, inverse = np.unique(tuples[sample], return_inverse=True)
    return to_float64(X[used]), inverse.reshape(len(sample), -1), sample
