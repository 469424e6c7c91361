"""What a competent user would run on embeddings instead: a tuned probe with cleanlab, and WANN."""

from dataclasses import dataclass

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

PROBE_C = (0.3, 1, 3, 10, 30)
WANN_K = np.arange(11, 52, 2)


def probe(C):
    return LogisticRegression(C=C, max_iter=1000)


def held_out(X, given, C):
    return cross_val_predict(probe(C), normalize(X), given, cv=5, method="predict_proba")


def filter_labels(X, given, C):
    """Five folds and cleanlab's filter: the part that is timed."""
    return find_label_issues(given, held_out(X, given, C), n_jobs=1)


@dataclass
class Cleanlab:
    """Logistic regression on unit vectors, with C chosen by held-out log loss on the given labels.
    cleanlab filters on its probabilities, and it is fitted again on the rest."""

    X: np.ndarray
    given: np.ndarray

    def __post_init__(self):
        tried = {C: held_out(self.X, self.given, C) for C in PROBE_C}
        self.C = min(tried, key=lambda C: log_loss(self.given, tried[C]))
        self.flags = find_label_issues(self.given, tried[self.C], n_jobs=1)
        self.rankings = [
            -get_label_quality_scores(self.given, tried[self.C], method=method)
            for method in ("self_confidence", "normalized_margin")
        ]

    def predict(self, X):
        kept = ~self.flags
        return probe(self.C).fit(normalize(self.X[kept]), self.given[kept]).predict(normalize(X))


def wann(X, given, X_test):
    """Weighted adaptive nearest neighbours (Di Salvo, Doerrich, Rieger and Ledig 2025).

    A label's reliability is 1/k for the smallest k from 11 to 51 at which its neighbours vote for
    it. A new row takes the k of its nearest training row, and votes are weighted by reliability.
    """
    index, one_hot = NearestNeighbors().fit(normalize(X)), np.eye(given.max() + 1)[given]
    near = index.kneighbors(n_neighbors=WANN_K[-1], return_distance=False)
    agrees = one_hot[near].cumsum(axis=1)[:, WANN_K - 1].argmax(axis=2) == given[:, None]
    k = np.where(agrees.any(axis=1), WANN_K[agrees.argmax(axis=1)], WANN_K[-1])
    near = index.kneighbors(normalize(X_test), WANN_K[-1], return_distance=False)
    votes = (one_hot / k[:, None])[near].cumsum(axis=1)
    return votes[np.arange(len(near)), k[near[:, 0]] - 1].argmax(axis=1)
