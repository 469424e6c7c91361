"""The audit and the classifier on embeddings with real mistakes, beside cleanlab and WANN."""

import statistics
import timeit
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from common import SEED, as_table, data_file, run_all, side_by_side
from joblib import cpu_count
from peers import Cleanlab, filter_labels, wann
from sklearn.metrics import average_precision_score, f1_score
from threadpoolctl import threadpool_limits

import noisymetric as nm
from noisymetric.engine.accepting import safe_corrections
from noisymetric.noise import flip_labels

REAL = [
    "noisyag majority",
    "cifar10n majority",
    "cifar10n single",
    "cifar10n worst",
    "labelme_vgg majority",
    "yoruba single",
]
OTHERS = ["banking77 flipped", "sentiment single"]
"""Sentiment played no part in choosing a default."""
SEEDS = range(SEED, SEED + 3)
MEASURES = {"f1": "F1", "ap": "Average precision", "accuracy": "Accuracy"}
SHARES = ["True", "Floor", "Left by `likeliest`", "Left by `--accept 0.9`"]


def load(task, seed=SEED):
    """Training features, true labels and given labels; test features and true labels."""
    name, kind = task.split()
    rng = np.random.default_rng(seed)
    with np.load(
        data_file(f"{'text' if name == 'banking77' else 'real_noise'}/{name}.npz")
    ) as data:
        X, X_test = (data[key].astype(np.float32) for key in ("X_train", "X_test"))
        true = data["y_train_true"].astype(int)
        if kind == "flipped":
            given = flip_labels(true, 0.3, random_state=rng)
        elif name == "sentiment":
            given = np.array([rng.choice(answers[answers >= 0]) for answers in data["answers"]])
        else:
            given = data[f"y_train_{kind}"]
        return X, true, given.astype(int), X_test, data["y_test"]


def finding(wrong, flags, *rankings):
    precision = max(average_precision_score(wrong, ranking) for ranking in rankings)
    return {"f1": f1_score(wrong, flags), "ap": precision}


def trial(task, seed):
    X, true, given, X_test, y_test = load(task, seed)
    wrong, audit = given != true, nm.audit_labels(X, given, random_state=seed)
    # Only planted or drawn labels differ by seed, and the peers take none.
    if seed == SEED or task in ("banking77 flipped", "sentiment single"):
        yield {
            "task": task,
            "method": "WANN",
            "accuracy": np.mean(wann(X, given, X_test) == y_test),
        }
        peer = Cleanlab(X, given)
        accuracy = np.mean(peer.predict(X_test) == y_test)
        found = finding(wrong, peer.flags, *peer.rankings)
        yield {"task": task, "method": "cleanlab", "accuracy": accuracy, **found}
    table, low = audit.table, audit.noise_range[0]
    found = finding(wrong, table["suspect"], table["p_wrong"])
    accuracy = audit.model.score(X_test, y_test)
    taken = np.isin(np.arange(len(X)), safe_corrections(audit, 0.9)[0])
    sure = np.where(taken, table["likeliest"], given)
    shares = (wrong.mean(), low, np.mean(table["likeliest"] != true), np.mean(sure != true))
    found |= dict(zip(SHARES, shares, strict=True))
    yield {"task": task, "method": "noisymetric", "accuracy": accuracy, **found}


def accuracy():
    results = run_all(trial, product(REAL + OTHERS, SEEDS))
    scores = side_by_side(results, "task", MEASURES)
    mean = scores.loc[REAL].mean().to_frame("mean of the six").T
    return {
        "scores": as_table(pd.concat([scores.loc[REAL], mean, scores.loc[OTHERS]])),
        "range": as_table(100 * results.groupby("task", sort=False)[SHARES].mean()),
    }


def seconds(function, *args, **options):
    """The median of three runs."""
    return statistics.median(timeit.repeat(partial(function, *args, **options), number=1, repeat=3))


def clinc():
    from data_sets import minilm, texts

    train = texts("clinc").query("split == 'train'")
    return minilm(train["text"]), pd.factorize(train["label"])[0]


def times():
    """The peer is often quicker on one thread than on all."""
    rows, tasks = [], [("CIFAR-10N", *load(task)[:3:2]) for task in REAL[1:4]]
    for task, X, given in [*tasks, ("CLINC", *clinc())]:
        with threadpool_limits(1):
            C = Cleanlab(X, given).C
        for name, threads in [("one thread", 1), ("all cores", cpu_count())]:
            with threadpool_limits(threads):
                audit = partial(nm.audit_labels, X, given, random_state=SEED)
                row = {
                    "Seconds: cleanlab": seconds(filter_labels, X, given, C),
                    "Seconds: `audit_labels`": seconds(audit),
                    "Seconds: with `.model`": seconds(lambda audit=audit: audit().model),
                }
            rows.append({"row": f"{task}, {name}", **row})
    return {"seconds": as_table(pd.DataFrame(rows).groupby("row", sort=False).mean())}
