"""Triplets and search, beside the raw vectors, our other learners and metric-learn's SCML."""

import os
import subprocess
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import SEED, as_table, data_file, means, run_all
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

import noisymetric as nm
from noisymetric.noise import flip_labels

SEEDS = range(SEED, SEED + 3)
SCML = """
import sys, numpy as np, metric_learn
X, triplets = np.load(sys.argv[1]), np.load(sys.argv[2])
model = metric_learn.SCML(beta=float(sys.argv[3]), n_basis=2000, random_state=0).fit(X[triplets])
np.save(sys.argv[1], model.transform(X))
"""


def agreement(E, triplets):
    near, far = (np.linalg.norm(E[triplets[:, 0]] - E[triplets[:, k]], axis=1) for k in (1, 2))
    return np.mean(near < far)


def scml(X, triplets, rng):
    """On 20,000 triplets, with the axes and the penalty that serve as many others best."""
    train, check = np.array_split(rng.permutation(triplets)[:40_000], 2)
    python = os.environ["METRIC_LEARN_PYTHON"]

    def embed(axes, beta):
        with TemporaryDirectory() as folder:
            files = Path(folder, "X.npy"), Path(folder, "triplets.npy")
            np.save(files[0], PCA(axes, svd_solver="full").fit_transform(normalize(X)))
            np.save(files[1], train)
            subprocess.run([python, "-c", SCML, *files, str(beta)], check=True, capture_output=True)
            return np.load(files[0])

    return max(
        (embed(*p) for p in product((20, 60), (1e-5, 1e-3))), key=lambda E: agreement(E, check)
    )


def triplet_trial(split, flipped, seed):
    with np.load(data_file("triplets/food100.npz")) as data:
        X, triplets = data["X"].astype(np.float32), data["triplets"].astype(int)
        screen, rng = data["screen"], np.random.default_rng(seed)
    new = triplets % 3 == 0
    train, test = (
        (screen % 5 > 0, screen % 5 == 0) if split == "screens" else (~new.any(1), new.all(1))
    )
    given = np.where(rng.random((len(triplets), 1)) < flipped, triplets[:, [0, 2, 1]], triplets)[
        train
    ]
    found = {"Raw vectors": normalize(X)}
    if seed == SEED:
        found["metric-learn's SCML"] = scml(X, given, rng)
    for model in (nm.TripletMetric, nm.EmbeddingAdapter):
        found[f"`{model.__name__}`"] = model(random_state=seed).fit_triplets(X, given).transform(X)
    for method, E in found.items():
        task = split + ", flipped" * bool(flipped)
        yield {"task": task, "method": method, "score": agreement(E, triplets[test])}


def load_banking():
    with np.load(data_file("text/banking77.npz")) as data:
        X, X_test = (normalize(data[key].astype(np.float32)) for key in ("X_train", "X_test"))
        return X, data["y_train_true"].astype(int), X_test, data["y_test"]


def embedders(learner, adapter):
    return {
        "Raw vectors": lambda X: X,
        "LatentKISSME, or Re-KISSME for marks": learner.transform,
        "The same, scaled to length one": lambda X: normalize(learner.transform(X)),
        "`EmbeddingAdapter`": adapter.transform,
    }


def label_trial(classes, seed):
    """MAP at 39 among the test queries, each of which has 39 matches."""
    X, y, X_test, y_test = load_banking()
    if classes == "new":
        X, y, X_test, y_test = (
            X[y % 2 == 0],
            y[y % 2 == 0],
            X_test[y_test % 2 == 1],
            y_test[y_test % 2 == 1],
        )
    given = flip_labels(y, 0.3, random_state=seed)
    models = (
        model(random_state=seed).fit(X, given) for model in (nm.LatentKISSME, nm.EmbeddingAdapter)
    )
    for method, embed in embedders(*models).items():
        score = nm.evaluation.map_at_r(embed(X_test), y_test)
        yield {"task": f"Labels: {classes} classes", "method": method, "score": score}


def top_ten(queries, gallery):
    return NearestNeighbors().fit(gallery).kneighbors(queries, 10, return_distance=False)


def mark_trial(size, asked, seed):
    """Training rows are split into a gallery and queries, whose raw top ten are marked."""
    (X, y, X_test, y_test), rng = load_banking(), np.random.default_rng(seed)
    rows = rng.permutation(len(X))[: size + asked]
    X, y = X[rows], y[rows]
    pairs = np.column_stack(
        [np.arange(size, len(X)).repeat(10), top_ten(X[size:], X[:size]).ravel()]
    )
    marks = (y[pairs[:, 0]] == y[pairs[:, 1]]) ^ (rng.random(len(pairs)) < 0.2)
    models = (
        m(random_state=seed).fit_pairs(X, pairs, marks) for m in (nm.ReKISSME, nm.EmbeddingAdapter)
    )
    for method, embed in embedders(*models).items():
        score = np.mean(y[top_ten(embed(X_test), embed(X[:size]))] == y_test[:, None])
        yield {
            "task": f"Marks: {asked:,} queries, {size:,} items",
            "method": method,
            "score": score,
        }


def food_triplets():
    results = run_all(triplet_trial, product(["screens", "new dishes"], [0, 0.25], SEEDS))
    return {"agreement": as_table(means(results, "method", "task", "score"))}


def labels_and_marks():
    sizes = [(2000, 500), (2000, 3000), (4000, 1000)]
    labels = run_all(label_trial, product(["seen", "new"], SEEDS))
    marks = run_all(mark_trial, [(*size, seed) for size, seed in product(sizes, SEEDS)])
    scores = [means(results, "method", "task", "score") for results in (labels, marks)]
    return {"scores": as_table(scores[0].join(scores[1]))}
