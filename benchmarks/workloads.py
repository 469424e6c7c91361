"""The jobs that speed.py measures. Each returns its seconds and an accuracy on new rows.

metric-learn's interpreter imports this file too, so noisymetric is imported only where it is used.
"""

import json
import statistics
import sys
import time
import warnings

import numpy as np
from sklearn import datasets
from sklearn.covariance import graphical_lasso
from sklearn.datasets import load_digits, make_classification
from sklearn.model_selection import train_test_split
from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    NeighborhoodComponentsAnalysis,
)
from sklearn.preprocessing import StandardScaler

TEST_ROWS = 5000
PEER_SETTINGS = {"SDML": {"balance_param": 1e-5}}
"""At its default, metric-learn's SDML fails on these tables."""


def timed(job, repeats=1):
    """The median time of ``job``, and its last result."""
    times = []
    for _ in range(repeats):
        result, start = None, time.perf_counter()  # The last result would add to the peak.
        result = job()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def knn(model, X, y, X_test, y_test, k=5):
    """Test accuracy when at most 20,000 rows vote with their true labels."""
    voters = KNeighborsClassifier(k).fit(model.transform(X[:20_000]), y[:20_000])
    return voters.score(model.transform(X_test), y_test)


def build(method):
    if method.startswith("metric-learn"):
        import metric_learn

        warnings.simplefilter("ignore")
        name = method.split()[1]
        # Its SDML passes a starting point that scikit-learn's solver no longer takes.
        metric_learn.sdml.graphical_lasso = lambda S, cov_init, **more: graphical_lasso(S, **more)
        # Its RCA does best with whole classes as chunklets, which is what ours takes.
        suffix = "" if name in ("LMNN", "MLKR", "RCA") else "_Supervised"
        model = getattr(metric_learn, name + suffix)(**PEER_SETTINGS.get(name, {}))
    else:
        import noisymetric

        model = getattr(noisymetric, method)()
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def gaussian_classes(n, d, c, gap, modes=1, seed=0):
    """float32 classes that differ in a quarter of the directions, built block by block."""
    shared, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    mixing = (np.eye(d) + shared.normal(size=(d, d)) / (2 * np.sqrt(d))).astype(np.float32)
    centres = gap * (shared if c <= 100 else rng).standard_normal((c * modes, d // 4), np.float32)
    X, mode = np.empty((n, d), np.float32), rng.permutation(n) % (c * modes)
    for start in range(0, n, 10_000):
        block = rng.standard_normal(X[start : start + 10_000].shape, np.float32)
        block[:, : d // 4] += centres[mode[start : start + 10_000]]
        X[start : start + 10_000] = block @ mixing
    return X, mode % c


def nca_once(method, n, seed):
    X, y = make_classification(
        3 * n, 64, n_informative=16, n_classes=10, class_sep=2, random_state=seed
    )
    model = NeighborhoodComponentsAnalysis() if method == "sklearn" else build(method)
    return timed(lambda: model.fit(X[:n], y[:n]))[0], knn(model, X[:n], y[:n], X[n:], y[n:])


def nca(method, n):
    """The mean of three data seeds."""
    return np.mean([nca_once(method, n, seed) for seed in range(3)], axis=0).tolist()


def digits(method, n):
    X, X_test, y, y_test = train_test_split(
        *load_digits(return_X_y=True), train_size=n, random_state=0
    )
    model = build(method)
    seconds = timed(lambda: model.fit(X, y), 1 if "metric-learn" in method else 3)[0]
    return seconds, knn(model, X, y, X_test, y_test)


def small_table(method, X, y, splits):
    """CPU seconds a fit and 5-NN's score, on standardised halves of at most 500 training rows.

    None if metric-learn fails."""
    voter = KNeighborsRegressor() if "MLKR" in method else KNeighborsClassifier()
    found = []
    for seed in range(splits):
        train, test = train_test_split(
            np.arange(len(X)), train_size=min(len(X) // 2, 500), random_state=seed
        )
        Z = StandardScaler().fit(X[train]).transform(X)[:, X[train].std(axis=0) > 0]
        model, start = build(method), time.process_time()
        try:
            model.fit(Z[train], y[train])
        except ValueError:
            if "metric-learn" in method:
                return None
            raise
        seconds, E = time.process_time() - start, model.transform(Z)
        found.append((seconds, voter.fit(E[train], y[train]).score(E[test], y[test])))
    return np.mean(found, axis=0).tolist()


def small_tables(method, splits):
    """`small_table` by the name of the table. The larger get one split, for metric-learn's sake."""
    if "MLKR" in method:
        tables = {
            "diabetes": datasets.load_diabetes(return_X_y=True),
            "Friedman 1": datasets.make_friedman1(600, 20, noise=1, random_state=0),
        }
    else:
        names = ("iris", "wine", "breast cancer", "digits")
        tables = {
            name: getattr(datasets, f"load_{name.replace(' ', '_')}")(return_X_y=True)
            for name in names
        }
    return {
        name: small_table(method, X, y, 1 if len(X) > 200 else splits)
        for name, (X, y) in tables.items()
    }


def wide_table(method, n):
    X, y = gaussian_classes(n, 128, 30, 0.7)
    X_test, y_test = gaussian_classes(TEST_ROWS, 128, 30, 0.7, seed=1)
    X, X_test = map(StandardScaler().fit(X).transform, (X, X_test))
    model = build(method)
    seconds = timed(lambda: model.fit(X, y), 1 if "metric-learn LSML" in method else 3)[0]
    return seconds, knn(model, X, y, X_test, y_test)


def noisy_labels(method, n, d, c, gap, modes=1):
    from noisymetric.noise import flip_labels

    X, y = gaussian_classes(n, d, c, gap, modes)
    X_test, y_test = gaussian_classes(TEST_ROWS, d, c, gap, modes, seed=1)
    given = flip_labels(y, 0.3, random_state=0)
    if method == "audit":
        from noisymetric import audit_labels

        seconds, audit = timed(lambda: audit_labels(X, given, random_state=0), 3)
        return seconds, audit.model.score(X_test, y_test)
    model = build(method)
    seconds = timed(lambda: model.fit(X, given))[0]
    return seconds, knn(model, X, y, X_test, y_test)


def labels64(method, n):
    return noisy_labels(method, n, 64, 10, 1.2, modes=3)


def labels128(method, n):
    return noisy_labels(method, n, 128, 100, 0.9)


def audit128(method, n):
    return noisy_labels(method, n, 128, 10, 0.9, modes=3)


def pairs(method, m):
    from noisymetric.noise import flip_marks, sample_pairs

    X, y = gaussian_classes(m // 10, 128, 100, 0.9)
    index, similar = sample_pairs(y, m // 2, random_state=0)
    similar, model = flip_marks(similar, 0.3, random_state=0), build(method)
    seconds = timed(lambda: model.fit_pairs(X, index, similar))[0]
    return seconds, knn(model, X, y, *gaussian_classes(TEST_ROWS, 128, 100, 0.9, seed=1))


if __name__ == "__main__":
    workload, method, size = sys.argv[1:]
    print(json.dumps(globals()[workload](method, int(size))))
