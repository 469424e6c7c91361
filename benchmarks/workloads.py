"""The jobs that speed.py measures. Each returns its seconds and an accuracy on new rows.

metric-learn's interpreter imports this file too, so noisymetric is imported only where it is used.
"""

import statistics
import time
import warnings

import numpy as np
from sklearn.datasets import load_digits, load_iris, make_classification
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, NeighborhoodComponentsAnalysis

TEST_ROWS = 5000


def timed(job, repeats=1):
    """The median time of ``job``, and its last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def knn(model, X, y, X_test, y_test, k=5):
    """Test accuracy when at most 20,000 rows vote with their true labels."""
    voters = KNeighborsClassifier(k).fit(model.transform(X[:20_000]), y[:20_000])
    return voters.score(model.transform(X_test), y_test)


def build(method):
    """``NAME``, or ``NAME exact`` with its approximations for large data switched off."""
    if method.startswith("metric-learn"):
        import metric_learn

        warnings.simplefilter("ignore")
        peer = metric_learn.LMNN if "LMNN" in method else metric_learn.ITML_Supervised
        return peer(random_state=0)
    from noisymetric.learners.catalog import BY_CLASS_NAME

    name, _, variant = method.partition(" ")
    params = {"solver": "paper"} if variant == "paper" else {}
    if variant == "exact":
        switch_off_approximations()
        params = {"batch_size": None} if "NCA" in name else {}
    return BY_CLASS_NAME["RobustMetricClassifier" if name == "audit" else name].build(0, **params)


def switch_off_approximations():
    from noisymetric.inference import candidates, latent_classes
    from noisymetric.inference.scorers import ridge
    from noisymetric.learners.robust import re_kissme
    from noisymetric.noise import posterior

    everything = 10**12
    ridge.EXACT_ROWS = candidates.EXACT_ROWS = candidates.REFIT_ROWS = everything
    latent_classes.SAMPLE_ROWS = latent_classes.SAMPLE_SCORES = re_kissme.MAX_SAMPLE = everything
    posterior.POSTERIOR_CELLS = posterior.MOST_KEPT = everything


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


def iris(method, n):
    """The paper's Table 15: 5% noise, and 180 pairs for the pair learner. The mean of 20 splits."""
    model, results = build(method), []
    for seed in range(20):
        X, X_test, y, y_test = train_test_split(
            *load_iris(return_X_y=True), train_size=n, random_state=seed
        )
        noisy = np.where(np.arange(n) < n // 20, (y + 1) % 3, y)
        fit, data = model.fit, (X, noisy)
        if hasattr(model, "fit_pairs"):
            from noisymetric.noise import flip_marks, sample_pairs

            pairs, similar = sample_pairs(y, 90, random_state=seed)
            fit, data = model.fit_pairs, (X, pairs, flip_marks(similar, 0.05, random_state=seed))
        seconds = timed(lambda fit=fit, data=data: fit(*data))[0]
        results.append([seconds, knn(model, X, noisy, X_test, y_test)])
    return np.mean(results, axis=0).tolist()


def gradient(method, n):
    """One exact gradient; its three products alone; and scikit-learn's time for each gradient."""
    from noisymetric.core.blocks import map_blocks
    from noisymetric.core.softmax import neighbor_log_likelihood
    from noisymetric.learners.neighborhood import table_affinity

    X, y = gaussian_classes(n, 64, 10, 0.6)
    X /= 4
    if method == "sklearn":
        steps = []
        callback = lambda *_: steps.append(time.perf_counter())  # noqa: E731
        NeighborhoodComponentsAnalysis(max_iter=3, callback=callback).fit(X, y)
        return float(np.diff(steps).min()), None
    if method == "kernel":
        affinity = table_affinity(np.eye(10)[y].T + 1e-3, y, X)
        return timed(lambda: neighbor_log_likelihood(X, affinity), 7)[0], None

    def products(block):
        P = X[block] @ X.T
        return (P @ X)[0, 0], (P.T @ X[block])[0, 0]

    blocks = [slice(start, start + 256) for start in range(0, n, 256)]
    threaded_blas = timed(lambda: [products(block) for block in blocks], 7)[0]
    return min(threaded_blas, timed(lambda: list(map_blocks(products, n, 2048, X)), 7)[0]), None


def noisy_labels(method, n, d, c, gap, modes=1):
    from noisymetric.noise import flip_labels

    X, y = gaussian_classes(n, d, c, gap, modes)
    X_test, y_test = gaussian_classes(TEST_ROWS, d, c, gap, modes, seed=1)
    given = flip_labels(y, 0.3, random_state=0)
    if method == "products":
        # One round: whiten the rows, then score them against the class means.
        W, centres, step = X[:d].copy(), X[:c].T.copy(), max(2_000_000 // c, 256)
        return timed(lambda: [(X[i : i + step] @ W @ centres)[0, 0] for i in range(0, n, step)])[
            0
        ], None
    model = build(method)
    if method.startswith("audit"):
        from noisymetric import audit_labels

        seconds, audit = timed(lambda: audit_labels(X, given, random_state=0))
        return seconds, audit.model.score(X_test, y_test)
    seconds = timed(lambda: model.fit(X, given))[0]
    if c > 100:
        from noisymetric.evaluation import recall_at_k

        X_test, y_test = gaussian_classes(TEST_ROWS, d, TEST_ROWS // 5, gap, seed=1)
        return seconds, recall_at_k(model.transform(X_test), y_test)
    return seconds, knn(model, X, y, X_test, y_test)


def labels64(method, n):
    return noisy_labels(method, n, 64, 10, 1.2, modes=3)


def labels128(method, n):
    return noisy_labels(method, n, 128, 100, 0.9)


def audit128(method, n):
    return noisy_labels(method, n, 128, 10, 0.9, modes=3)


def identities(method, n):
    return noisy_labels(method, n, 256, n // 10, 1.2)


def pairs(method, m):
    from noisymetric.noise import flip_marks, sample_pairs

    X, y = gaussian_classes(m // 10, 128, 100, 0.9)
    if method == "products":
        # One round: a scatter matrix and a projection of every difference.
        V, L = X[:4000], X[:128].copy()
        return timed(lambda: [((V.T @ V)[0, 0], (V @ L)[0, 0]) for _ in range(m // 4000)])[0], None
    index, similar = sample_pairs(y, m // 2, random_state=0)
    similar, model = flip_marks(similar, 0.3, random_state=0), build(method)
    seconds = timed(lambda: model.fit_pairs(X, index, similar))[0]
    return seconds, knn(model, X, y, *gaussian_classes(TEST_ROWS, 128, 100, 0.9, seed=1))


def wide(method, n):
    rng, y = np.random.default_rng(0), np.arange(2 * n) % 60
    X = rng.standard_normal((2 * n, 27_000), np.float32)
    X += 0.15 * rng.standard_normal((60, 27_000), np.float32)[y]
    model = build(method)
    return timed(lambda: model.fit(X[:n], y[:n]))[0], knn(model, X[:n], y[:n], X[n:], y[n:])


def pictures(method, n):
    """LOMO with Retinex on VIPeR, decoding included."""
    from common import data_file

    from noisymetric.datasets import load_reid
    from noisymetric.images import lomo

    images = load_reid(data_file("reid/VIPeR.zip")).images[:n]
    return timed(lambda: lomo(images), 3)[0], None
