"""Re-KISSME against KISSME under flipped marks: UCI accuracy, WARD rank-1 and the flip rate.

pip install '.[bench]'
python benchmarks/noisy_pairs.py
"""

from itertools import product

import numpy as np
from common import KEEL_NAMES, SEED, data_file, load_keel, run_all, show, ward_rank1, ward_split
from sklearn.preprocessing import StandardScaler

import noisymetric as nm
from noisymetric.datasets import UCI_NAMES, load_uci
from noisymetric.evaluation import knn_accuracy
from noisymetric.noise import flip_marks, sample_pairs

METHODS = {
    "KISSME, clipped": nm.KISSME(projection="clip"),
    "KISSME": nm.KISSME(),
    "KISSME, shrinkage": nm.KISSME(shrinkage="auto"),
    "Re-KISSME, paper's solver": nm.ReKISSME(solver="paper", random_state=0),
    "Re-KISSME": nm.ReKISSME(random_state=0),
}
WARD_PAIRS = {"1:1": (1260, 1260), "1:10": (1260, 12_600), "sparse 1:1": (420, 420)}


def accuracy(name, noise):
    X, y = load_uci(name) if name in UCI_NAMES else load_keel(name)
    repeats = 20 if name in UCI_NAMES else 3
    for method, model in {"Standardised Euclidean": StandardScaler(), **METHODS}.items():
        scores = knn_accuracy(model, X, y, noise=noise, repeats=repeats, random_state=SEED)
        yield {"method": method, "noise": f"{noise:.0%}", "accuracy": scores.mean()}


def ward(seed, ratio, noise):
    X, person, *test = ward_split(seed)
    pairs, similar = sample_pairs(person, *WARD_PAIRS[ratio], random_state=seed)
    similar = flip_marks(similar, noise, random_state=seed)
    for method, model in METHODS.items():
        rank1 = ward_rank1(model.fit_pairs(X, pairs, similar), *test)
        yield {"method": method, "ratio": ratio, "noise": f"{noise:.0%}", "rank1": rank1}


def flip_rate(name, noise, seed):
    X, y = load_uci(name)
    pairs, similar = sample_pairs(y, 1000, random_state=seed)
    rate = nm.audit_pairs(
        X, pairs, flip_marks(similar, noise, random_state=seed), random_state=seed
    ).noise_rate
    for measure, value in [("estimate", rate), ("absolute error", abs(rate - noise))]:
        yield {"set": name, "measure": f"{measure} at {noise:.0%}", "value": value}


def weak_features(seed):
    with np.load(data_file("real_noise/music_genre.npz")) as data:
        X, y = data["X_train"].astype(float), data["y_train_true"]
    pairs, true = sample_pairs(y, 1500, random_state=seed)
    marks = flip_marks(true, 0.2, random_state=seed)
    audit = nm.audit_pairs(X, pairs, marks, random_state=seed)
    wrong = marks != true
    for measure, value in {
        "estimated flip rate": audit.noise_rate,
        "wrong among the suspects": wrong[audit.table["suspect"]].mean(),
        "wrong among the first 100": wrong[
            np.argsort(-audit.table["p_wrong"].to_numpy())[:100]
        ].mean(),
    }.items():
        yield {"set": "music", "measure": measure, "value": value}


def random_marks(n_pairs, seed):
    X, y = load_uci("wine")
    pairs, _ = sample_pairs(
        np.random.default_rng(seed).permutation(y), n_pairs // 2, random_state=seed
    )
    marks = np.random.default_rng(seed).random(len(pairs)) < 0.5
    reliable = nm.audit_pairs(X, pairs, marks, random_state=seed).reliable
    yield {"marks": "random", "pairs": f"{n_pairs:,} pairs", "reliable": float(reliable)}


if __name__ == "__main__":
    seeds = range(SEED, SEED + 10)
    results = run_all(accuracy, product(UCI_NAMES, [0.0, 0.3]))
    show("5-NN accuracy on the seven UCI sets", results, "method", "noise", "accuracy")
    results = run_all(accuracy, product(KEEL_NAMES, [0.0, 0.3]))
    show("The same on nine unseen tables", results, "method", "noise", "accuracy")
    results = run_all(ward, product(seeds, WARD_PAIRS, [0.0, 0.4]))
    show("WARD rank-1", results, "method", ["ratio", "noise"], "rank1")
    results = run_all(flip_rate, product(UCI_NAMES, [0.0, 0.3], seeds))
    show("Flip rate from 2,000 pairs", results, "measure", "set", "value")
    results = run_all(weak_features, product(seeds))
    show("3,000 pairs of music clips, 20% flipped", results, "measure", "set", "value")
    results = run_all(random_marks, product([60, 200, 1000], range(SEED, SEED + 100)))
    show("Called reliable", results, "marks", "pairs", "reliable")
