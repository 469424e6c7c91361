"""Triplets and search, beside the raw vectors, our other learners and metric-learn's SCML.

pip install '.[bench]'
python benchmarks/search.py [--metric-learn PYTHON] [triplets] [labels] [marks] [speed]

PYTHON is an interpreter that has metric-learn, as for speed.py.
"""

import argparse
import subprocess
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import SEED, data_file, run_all, show, timed_command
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


def scml(python, X, triplets, rng):
    """On 20,000 triplets, with the axes and the penalty that serve as many others best."""
    train, check = np.array_split(rng.permutation(triplets)[:40_000], 2)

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


def triplet_trial(split, flipped, seed, python):
    with np.load(data_file("triplets/food100.npz")) as data:
        X, triplets = data["X"].astype(np.float32), data["triplets"].astype(int)
        who, screen, rng = data["annotator"], data["screen"], np.random.default_rng(seed)
    new = triplets % 3 == 0
    train, test = (
        (screen % 5 > 0, screen % 5 == 0) if split == "screens" else (~new.any(1), new.all(1))
    )
    given = np.where(rng.random((len(triplets), 1)) < flipped, triplets[:, [0, 2, 1]], triplets)[
        train
    ]
    found = {"raw": normalize(X)}
    if python and seed == SEED:
        found["SCML"] = scml(python, X, given, rng)
    for name, model, annotators in [
        ("TripletMetric", nm.TripletMetric, None),
        ("TripletMetric, by annotator", nm.TripletMetric, who[train]),
        ("EmbeddingAdapter", nm.EmbeddingAdapter, None),
    ]:
        found[name] = model(random_state=seed).fit_triplets(X, given, annotators).transform(X)
    for method, E in found.items():
        task = f"{split}, {flipped:.0%} flipped"
        yield {"task": task, "method": method, "score": agreement(E, triplets[test])}


def load_banking():
    with np.load(data_file("text/banking77.npz")) as data:
        X, X_test = (normalize(data[key].astype(np.float32)) for key in ("X_train", "X_test"))
        return X, data["y_train_true"].astype(int), X_test, data["y_test"]


def embedders(learner, adapter):
    name = type(learner).__name__
    return {
        "raw": lambda X: X,
        name: learner.transform,
        f"{name}, normalised": lambda X: normalize(learner.transform(X)),
        "EmbeddingAdapter": adapter.transform,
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
        yield {"task": f"{classes} classes", "method": method, "score": score}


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
        yield {"task": f"{asked:,} queries on {size:,} items", "method": method, "score": score}


def show_speed():
    """The whole command fit, on ten triplets a row. Sixteen of the 128 columns decide them, and a
    tenth are flipped."""
    print("\n| Triplets | Seconds | Peak MB | Agreement with the truth |\n|--:|--:|--:|--:|")
    for n in (10_000, 100_000):
        rng = np.random.default_rng(SEED)
        X = rng.standard_normal((n, 128), "f4")
        true = (
            rng.integers(n, size=(10 * n, 1)) + rng.integers(1, n // 3, (10 * n, 3)).cumsum(1)
        ) % n
        near, far = (
            np.linalg.norm(X[true[:, 0], :16] - X[true[:, k], :16], axis=1) for k in (1, 2)
        )
        true = np.where((near > far)[:, None], true[:, [0, 2, 1]], true)
        given = np.where(rng.random((10 * n, 1)) < 0.1, true[:, [0, 2, 1]], true)
        with TemporaryDirectory() as name:
            np.save(Path(name, "X.npy"), X)
            pd.DataFrame(given, columns=["anchor", "nearer", "farther"]).to_csv(
                Path(name, "t.csv"), index=False
            )
            seconds, peak = timed_command(name, "fit X.npy --triplets t.csv -o model.npz")
            score = agreement(nm.load(Path(name, "model.npz")).transform(X), true[:100_000])
        print(f"| {10 * n:,} over {n:,} × 128 | {seconds:.1f} | {peak:.0f} | {100 * score:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["triplets", "labels", "marks", "speed"])
    parser.add_argument("--metric-learn", metavar="PYTHON")
    args = parser.parse_args()
    for part, title, trial, arguments in [
        (
            "triplets",
            "Agreement with held-out answers",
            triplet_trial,
            product(["screens", "dishes"], [0, 0.25], SEEDS, [args.metric_learn]),
        ),
        ("labels", "MAP at 39", label_trial, product(["seen", "new"], SEEDS)),
        (
            "marks",
            "Precision at 10 for new queries",
            mark_trial,
            [
                (*sizes, seed)
                for sizes in [(2000, 500), (2000, 3000), (4000, 1000)]
                for seed in SEEDS
            ],
        ),
    ]:
        if part in args.parts:
            show(title, run_all(trial, arguments), "method", "task", "score")
    if "speed" in args.parts:
        show_speed()
