"""The audit and the classifier on embeddings with real mistakes, beside cleanlab and WANN.

pip install '.[bench]'
python benchmarks/real_noise.py [accuracy] [time]
"""

import os
import statistics
import sys
import timeit
from functools import partial
from itertools import product

import numpy as np
from common import SEED, data_file, run_all, show
from peers import Cleanlab, filter_labels, wann
from sklearn.metrics import average_precision_score, f1_score
from threadpoolctl import threadpool_limits

import noisymetric as nm
from noisymetric.noise import flip_labels

REAL = [
    "noisyag majority",
    "cifar10n majority",
    "cifar10n single",
    "cifar10n worst",
    "labelme_vgg majority",
    "yoruba single",
]
OTHERS = ["banking77 flipped", "banking77 true", "sentiment single"]
"""Sentiment played no part in choosing a default."""
SEEDS = range(SEED, SEED + 3)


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
    scores = {"flagged": np.mean(flags)}
    if wrong.any():
        scores["f1"] = f1_score(wrong, flags)
        scores["ap"] = max(average_precision_score(wrong, ranking) for ranking in rankings)
    return scores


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
    table, (low, high) = audit.table, audit.noise_range
    found = finding(wrong, table["suspect"], table["p_wrong"])
    accuracy = audit.model.score(X_test, y_test)
    yield {"task": task, "method": "noisymetric", "accuracy": accuracy, **found}
    sure = np.where(table["confidence"] >= 0.9, table["likeliest"], given)
    for name, share in [
        ("true", wrong.mean()),
        ("low", low),
        ("noise_rate", audit.noise_rate),
        ("high", high),
        ("left by likeliest", np.mean(table["likeliest"] != true)),
        ("left at confidence 0.9", np.mean(sure != true)),
    ]:
        yield {"task": task, "method": name, "share": share}


def show_accuracy():
    results = run_all(trial, product(REAL + OTHERS, SEEDS))
    results = results.groupby(["task", "method"], sort=False, as_index=False).mean()
    six = results[results["task"].isin(REAL)].assign(task="mean of the six")
    for title, value in [
        ("Test accuracy", "accuracy"),
        ("F1 at finding the wrong labels", "f1"),
        ("Average precision", "ap"),
        ("Rows flagged", "flagged"),
        ("Share of wrong labels", "share"),
    ]:
        show(title, results, "task", "method", value)
        show(title, six, "task", "method", value)


def seconds(function, *args, **options):
    """The median of three runs."""
    return statistics.median(timeit.repeat(partial(function, *args, **options), number=1, repeat=3))


def show_time():
    """The peer is often quicker on one thread than on all, so both are timed."""
    print("\n| Seconds | threads | five folds and the filter | audit |\n|---|--:|--:|--:|")
    for task in REAL[1:4]:
        X, _, given, _, _ = load(task)
        C = Cleanlab(X, given).C
        for threads in (1, os.cpu_count()):
            with threadpool_limits(threads):
                peer = seconds(filter_labels, X, given, C)
                ours = seconds(nm.audit_labels, X, given, random_state=SEED)
            print(f"| {task} | {threads} | {peer:.1f} | {ours:.1f} |", flush=True)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["accuracy", "time"]
    if "accuracy" in parts:
        show_accuracy()
    if "time" in parts:
        show_time()
