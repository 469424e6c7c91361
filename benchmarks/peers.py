"""What a competent user would run instead: a tuned model with cleanlab, and WANN."""

from dataclasses import dataclass

import numpy as np
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, normalize
from sklearn.svm import SVC

PROBE_C = (0.3, 1, 3, 10, 30)
WANN_K = np.arange(11, 52, 2)


def probe(C):
    return LogisticRegression(C=C, max_iter=1000)


def held_out(X, given, C):
    return cross_val_predict(probe(C), normalize(X), given, cv=5, method="predict_proba")


def filter_labels(X, given, C):
    """Five folds and cleanlab's filter: the part that is timed."""
    return find_label_issues(given, held_out(X, given, C), n_jobs=1)


def rankings(given, proba):
    methods = ("self_confidence", "normalized_margin")
    return [-get_label_quality_scores(given, proba, method=method) for method in methods]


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
        self.rankings = rankings(self.given, tried[self.C])

    def predict(self, X):
        kept = ~self.flags
        return probe(self.C).fit(normalize(self.X[kept]), self.given[kept]).predict(normalize(X))


def one_hot_or_tfidf(table):
    """Words and character n-grams for a column ``text``. Otherwise numbers, and categories."""
    if "text" in table:
        options = {"sublinear_tf": True, "min_df": 2, "dtype": np.float32}
        return make_column_transformer(
            (TfidfVectorizer(ngram_range=(1, 2), **options), "text"),
            (TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **options), "text"),
        )
    numbers = list(table.select_dtypes("number"))
    words = [name for name in table if name not in numbers and not table[name].is_unique]
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler()),
            numbers,
        ),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
    )


class OnRawColumns:
    """Logistic regression or boosted trees, tuned by held-out log loss on the given labels, with
    cleanlab's filter. Trees take text through an SVD, since they need dense columns."""

    def __init__(self, kind, table, given):
        steps = [one_hot_or_tfidf(table)]
        if kind == "trees" and "text" in table:
            steps.append(TruncatedSVD(100, random_state=0))
        self.encoder, (self.classes, y) = (
            make_pipeline(*steps),
            np.unique(given, return_inverse=True),
        )
        X = self.encoder.fit_transform(table)
        if kind == "logistic":
            models = [probe(C) for C in ((1, 3, 10) if "text" in table else (0.03, 0.3, 3))]
        else:
            options = {"early_stopping": True, "l2_regularization": 1.0, "random_state": 0}
            models = [HistGradientBoostingClassifier(max_depth=d, **options) for d in (2, 4, None)]
        tried = {model: cross_val_predict(model, X, y, method="predict_proba") for model in models}
        best = min(tried, key=lambda model: log_loss(y, tried[model]))
        self.flags, self.rankings = (
            find_label_issues(y, tried[best], n_jobs=1),
            rankings(y, tried[best]),
        )
        self.fitted = [clone(best).fit(X[kept], y[kept]) for kept in (y >= 0, ~self.flags)]

    def predict(self, table):
        """Predictions without the filter, and with it."""
        return [self.classes[model.predict(self.encoder.transform(table))] for model in self.fitted]


def tuned(model, grid, X, given, seed):
    """The setting that best predicts held-out given labels, fitted on all of them."""
    return GridSearchCV(model, grid, cv=KFold(3, shuffle=True, random_state=seed)).fit(X, given)


def tuned_neighbours(X, given, seed):
    sizes = [k for k in (5, 9, 15, 25, 41) if k < len(X) / 2]
    return tuned(KNeighborsClassifier(), {"n_neighbors": sizes}, X, given, seed)


def tuned_svm(X, given, seed):
    grid = {"C": [0.3, 1, 3, 10], "gamma": np.array([0.1, 0.3, 1, 3]) / X.shape[1]}
    return tuned(SVC(), grid, X, given, seed)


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
