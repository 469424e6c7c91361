"""The classifier, the audit and the metrics under wrong labels, beside their peers."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from common import KEEL_NAMES, SEED, as_table, data_file, load_keel, means, run_all, side_by_side
from peers import probe, tuned_neighbours, tuned_svm
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import noisymetric as nm
from noisymetric.datasets import UCI_NAMES, load_uci
from noisymetric.noise import flip_labels

GROUPS = {
    "UCI": UCI_NAMES,
    "digits": ["digits"],
    "modes": ["modes"],
    "other": ["balance", "glass", "ionosphere", "breast_cancer"],
    "unseen": KEEL_NAMES,
    "crowd": [f"{a} {b}" for a, b in product(["music_genre", "labelme"], ["majority", "single"])],
}


def load(name, seed):
    if name in UCI_NAMES:
        return load_uci(name)
    if name == "modes":
        options = {
            "n_informative": 8,
            "n_redundant": 0,
            "n_classes": 5,
            "flip_y": 0,
            "class_sep": 2,
        }
        return make_classification(2000, 64, **options, random_state=seed)
    if name in GROUPS["unseen"]:
        return load_keel(name)
    if name in ("digits", "breast_cancer"):
        return (load_digits if name == "digits" else load_breast_cancer)(return_X_y=True)
    table = pd.read_csv(data_file(f"uci/{name}.csv"))
    return table.drop(columns="label").to_numpy(float), table["label"].to_numpy()


def splits(name, noise, seed):
    """Training features, true labels and given labels; test features and true labels."""
    if name in GROUPS["crowd"]:
        stem, kind = name.split()
        with np.load(data_file(f"real_noise/{stem}.npz")) as data:
            X, X_test = data["X_train"].astype(float), data["X_test"].astype(float)
            if stem == "labelme":
                X, X_test = (np.sqrt(A / A.sum(axis=1, keepdims=True)) for A in (X, X_test))
            yield X, data["y_train_true"], data[f"y_train_{kind}"], X_test, data["y_test"]
        return
    X, y = load(name, seed)
    y, rng = np.unique(y, return_inverse=True)[1], np.random.default_rng(seed)
    for train, test in KFold(5, shuffle=True, random_state=seed).split(X):
        given = y[train]
        if noise != "clean":
            given = flip_labels(given, 0.3, kind=noise, X=X[train], random_state=rng)
        yield X[train], y[train], given, X[test], y[test]


def cleanlab(Z, given, seed):
    """Its flags from a tuned logistic regression; and shrinkage LDA with tuned k-NN on the rest."""
    codes = np.unique(given, return_inverse=True)[1]
    tried = [cross_val_predict(probe(C), Z, codes, method="predict_proba") for C in (0.01, 0.1, 1)]
    flagged = find_label_issues(codes, min(tried, key=partial(log_loss, codes)), n_jobs=1)
    varies = Z[~flagged].std(axis=0) > 1e-9
    lda = make_pipeline(
        FunctionTransformer(lambda A: A[:, varies]),
        LinearDiscriminantAnalysis(solver="eigen", shrinkage="auto"),
    )
    kept = lda.fit_transform(Z[~flagged], given[~flagged])
    return flagged, make_pipeline(lda, tuned_neighbours(kept, given[~flagged], seed))


def classify(group, name, noise, seed):
    setting = {"task": group if noise in ("uniform", "real") else f"{group}, {noise}"}
    for X, true, given, X_test, y_test in splits(name, noise, seed):
        scaler, wrong = StandardScaler().fit(X), given != true
        Z, Z_test = scaler.transform(X), scaler.transform(X_test)
        for method, tune in [("k-NN", tuned_neighbours), ("RBF SVM", tuned_svm)]:
            accuracy = tune(Z, given, seed).score(Z_test, y_test)
            yield {**setting, "method": method, "accuracy": accuracy}
        flagged, cleaned = cleanlab(Z, given, seed)
        audit = nm.audit_labels(X, given, random_state=seed)
        predicted = audit.classes[audit.model.predict_proba(X_test).argmax(axis=1)]
        own = {
            "No verdict": float(not audit.reliable),
            "The floor holds": float(audit.noise_range[0] <= wrong.mean())
            if audit.reliable
            else np.nan,
        }
        for method, accuracy, flags, more in [
            ("cleanlab", cleaned.score(Z_test, y_test), flagged, {}),
            ("noisymetric", np.mean(predicted == y_test), audit.table["suspect"], own),
        ]:
            found = {"f1": f1_score(wrong, flags)} if wrong.any() else {"flagged": flags.mean()}
            yield {**setting, "method": method, "accuracy": accuracy, **found, **more}


def embed(group, name, noise, seed):
    """Each metric learns from the given labels; then five neighbours vote with the true ones."""
    for X, true, given, X_test, y_test in splits(name, noise, seed):
        for method, model in [
            ("Standardised Euclidean", StandardScaler()),
            ("NCA", nm.NCA(random_state=seed)),
            ("KISSME, shrinkage", nm.KISSME(shrinkage="auto")),
            ("LatentKISSME", nm.LatentKISSME()),
            ("Robust NCA, slides' solver", nm.RobustNCA(solver="paper", random_state=seed)),
            ("Robust NCA", nm.RobustNCA(random_state=seed)),
        ]:
            voters = KNeighborsClassifier(5).fit(model.fit(X, given).transform(X), true)
            accuracy = voters.score(model.transform(X_test), y_test)
            yield {"task": group, "method": method, "accuracy": accuracy}


def random_labels(shape, seed):
    (n, d, c), rng = shape, np.random.default_rng(seed)
    audit = nm.audit_labels(rng.normal(size=(n, d)), rng.integers(c, size=n), random_state=seed)
    yield {
        "shape": f"{n} × {d}, {c} classes",
        "labels": "Called reliable",
        "reliable": audit.reliable,
    }


def trials(*tasks):
    """(group, set, noise, seed) for each (group, noise, repeats of the cross-validation)."""
    for group, noise, repeats in tasks:
        yield from product([group], GROUPS[group], [noise], range(SEED, SEED + repeats))


def classifiers():
    tasks = [
        ("unseen", "uniform", 2),
        *(("UCI", noise, 1) for noise in ("clean", "uniform", "asymmetric", "boundary")),
        ("digits", "boundary", 1),
    ]
    results = run_all(classify, trials(*tasks))
    own = 100 * results.groupby("task", sort=False)[["No verdict", "The floor holds"]].mean()
    flagged = means(results, "task", "method", "flagged")
    return {
        "accuracy": as_table(means(results, "task", "method", "accuracy")),
        "audit": as_table(side_by_side(results, "task", {"f1": "F1"}).reindex(own.index).join(own)),
        "flagged": as_table(flagged),
    }


def chance():
    shapes = [(200, 5, 2), (600, 5, 2)]
    results = run_all(random_labels, product(shapes, range(SEED, SEED + 100)))
    return {"reliable": as_table(means(results, "labels", "shape", "reliable"))}


def metrics():
    tasks = ("modes", "uniform", 1), ("crowd", "real", 1), ("UCI", "uniform", 2)
    results = run_all(embed, trials(*tasks))
    return {"accuracy": as_table(means(results, "method", "task", "accuracy"))}
