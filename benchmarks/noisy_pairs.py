"""Re-KISSME against KISSME under flipped marks: UCI accuracy, WARD rank-1 and the flip rate."""

from itertools import product

import numpy as np
from common import (
    KEEL_NAMES,
    SEED,
    as_table,
    data_file,
    load_keel,
    means,
    run_all,
    ward_rank1,
    ward_split,
)
from sklearn.preprocessing import StandardScaler

import noisymetric as nm
from noisymetric.datasets import UCI_NAMES, load_uci
from noisymetric.evaluation import knn_accuracy
from noisymetric.noise import flip_marks, sample_pairs

METHODS = {
    "KISSME": nm.KISSME(),
    "KISSME, shrinkage": nm.KISSME(shrinkage="auto"),
    "Re-KISSME": nm.ReKISSME(random_state=0),
}
SEEDS = range(SEED, SEED + 10)
WARD_PAIRS = {"1:1": (1260, 1260), "1:10": (1260, 12_600), "sparse": (420, 420)}


def accuracy(name, noise):
    X, y = load_uci(name) if name in UCI_NAMES else load_keel(name)
    group, repeats = ("UCI", 20) if name in UCI_NAMES else ("unseen", 3)
    for method, model in {"Standardised Euclidean": StandardScaler(), **METHODS}.items():
        scores = knn_accuracy(model, X, y, noise=noise, repeats=repeats, random_state=SEED)
        yield {"method": method, "task": f"{group}, {noise:.0%}", "accuracy": scores.mean()}


def ward(seed, ratio, noise):
    X, person, *test = ward_split(seed)
    pairs, similar = sample_pairs(person, *WARD_PAIRS[ratio], random_state=seed)
    similar = flip_marks(similar, noise, random_state=seed)
    for method, model in METHODS.items():
        rank1 = ward_rank1(model.fit_pairs(X, pairs, similar), *test)
        yield {"method": method, "task": f"{ratio}, {noise:.0%}", "rank1": rank1}


def flip_rate(name, noise, seed):
    X, y = load_uci(name)
    pairs, similar = sample_pairs(y, 1000, random_state=seed)
    rate = nm.audit_pairs(
        X, pairs, flip_marks(similar, noise, random_state=seed), random_state=seed
    ).noise_rate
    yield {"set": name, "noise": f"{noise:.0%} flipped", "error": abs(np.nan_to_num(rate) - noise)}


def weak_features(seed):
    with np.load(data_file("real_noise/music_genre.npz")) as data:
        X, y = data["X_train"].astype(float), data["y_train_true"]
    pairs, true = sample_pairs(y, 1500, random_state=seed)
    marks = flip_marks(true, 0.2, random_state=seed)
    audit = nm.audit_pairs(X, pairs, marks, random_state=seed)
    wrong = marks != true
    for measure, value in {
        "Estimated flip rate": audit.noise_rate,
        "Wrong among the suspects": wrong[audit.table["suspect"]].mean(),
        "Wrong among the first 100": wrong[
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
    yield {"marks": "Called reliable", "pairs": f"{n_pairs:,} pairs", "reliable": float(reliable)}


def metrics():
    tables = run_all(accuracy, product([*UCI_NAMES, *KEEL_NAMES], [0.0, 0.3]))
    people = run_all(ward, product(SEEDS, WARD_PAIRS, [0.0, 0.4]))
    return {
        "tables": as_table(means(tables, "method", "task", "accuracy")),
        "WARD": as_table(means(people, "method", "task", "rank1")),
    }


def audits():
    rates = run_all(flip_rate, product(UCI_NAMES, [0.0, 0.3], SEEDS))
    errors = means(rates, "noise", "set", "error").agg(["mean", "max"], axis=1)
    weak = run_all(weak_features, product(SEEDS))
    chance = run_all(random_marks, product([60, 1000], range(SEED, SEED + 100)))
    return {
        "flip rate": as_table(errors.set_axis(["Mean of the sets", "The worst set"], axis=1)),
        "weak features": as_table(means(weak, "set", "measure", "value")),
        "reliable": as_table(means(chance, "marks", "pairs", "reliable")),
    }
