"""Mixed tables, texts and pictures through the command line, beside cleanlab with a tuned peer.

pip install '.[bench,embed]'
python benchmarks/raw_files.py [tables] [texts] [pretrained]
"""

import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import SEED, data_file, run_all, show
from peers import Cleanlab, OnRawColumns
from real_noise import finding
from sklearn.model_selection import train_test_split

import noisymetric as nm
from noisymetric.noise import flip_labels

TABLES = {"titanic": "survived", "adult": "income", "telco_churn": "Churn", "penguins": "species"}
"""Penguins played no part in choosing a default."""
TEXTS = ["banking77", "noisyag", "yoruba"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def load(name, seed):
    """The training rows with their given ``label``, their true labels, and the test rows."""
    if name in TABLES:
        table = pd.read_csv(data_file(f"tables/{name}.csv"), na_values=" ")
        table = table.rename(columns={TABLES[name]: "label"}).astype({"label": str})
        train, test = train_test_split(table, test_size=0.25, random_state=seed)
    else:
        table = pd.read_csv(data_file(f"text/{name}.csv.gz"), dtype=str, keep_default_na=False)
        train, test = (table[table["split"] == part] for part in ("train", "test"))
        if "truth" in table:
            test = test.assign(label=test["truth"])
            return train[["text", "label"]], train["truth"].to_numpy(), test[["text", "label"]]
        train, test = train[["text", "label"]], test[["text", "label"]]
    true = train["label"].to_numpy()
    return train.assign(label=flip_labels(true, 0.2, random_state=seed)), true, test


def command(folder, *words):
    subprocess.run(
        [sys.executable, "-m", "noisymetric", *words], cwd=folder, check=True, capture_output=True
    )


def through_the_command_line(train, true, test, *options):
    with TemporaryDirectory() as folder:
        train.to_csv(Path(folder, "train.csv"), index=False)
        test.to_csv(Path(folder, "test.csv"), index=False)
        command(folder, "audit", "train.csv", "--label", "label", "-o", "audit.csv", *options)
        command(folder, "fit", "train.csv", "--label", "label", "-o", "model.npz", *options)
        command(folder, "predict", "model.npz", "test.csv", "-o", "predicted.csv")
        audit = pd.read_csv(Path(folder, "audit.csv")).sort_values("row")
        predicted = pd.read_csv(Path(folder, "predicted.csv"), dtype=str)["predicted"]
    found = finding(train["label"].to_numpy() != true, audit["suspect"], audit["p_wrong"])
    return {"accuracy": np.mean(predicted.to_numpy() == test["label"].to_numpy()), **found}


def trial(name, seed):
    train, true, test = load(name, seed)
    wrong = train["label"].to_numpy() != true
    for kind in ("logistic", "trees"):
        peer = OnRawColumns(kind, train.drop(columns="label"), train["label"].to_numpy())
        accuracy = max(
            np.mean(p == test["label"]) for p in peer.predict(test.drop(columns="label"))
        )
        found = finding(wrong, peer.flags, *peer.rankings)
        yield {"task": name, "method": f"cleanlab, {kind}", "accuracy": accuracy, **found}
    yield {"task": name, "method": "noisymetric", **through_the_command_line(train, true, test)}


def on_vectors(task, X, given, true, X_test=None, y_test=None):
    """noisymetric and cleanlab on an array."""
    classes, codes = np.unique(given, return_inverse=True)
    audit, peer = nm.audit_labels(X, given, random_state=0), Cleanlab(X, codes)
    ours = finding(given != true, audit.table["suspect"], audit.table["p_wrong"])
    theirs = finding(given != true, peer.flags, *peer.rankings)
    if X_test is not None:
        ours["accuracy"] = audit.model.score(X_test, y_test)
        theirs["accuracy"] = np.mean(classes[peer.predict(X_test)] == y_test)
    yield {"task": task, "method": "cleanlab", **theirs}
    yield {"task": task, "method": "as an array", **ours}


def with_minilm(name):
    train, true, test = load(name, SEED)
    ours = through_the_command_line(train, true, test, "--text-model", MINILM)
    X, X_test = (nm.TableEncoder(MINILM).fit_transform(part[["text"]]) for part in (train, test))
    yield from on_vectors(
        name, X, train["label"].to_numpy(), true, X_test, test["label"].to_numpy()
    )
    yield {"task": name, "method": "from the file", **ours}


def pictures():
    archive = data_file("real_noise/cifar10n_pictures.zip")
    with TemporaryDirectory() as folder:
        command(folder, "audit", archive, "-o", "audit.csv")
        command(folder, "embed", archive, "-o", "vectors.npz")
        with np.load(Path(folder, "vectors.npz")) as data:
            X, paths = data["X"], data["id"]
        audit = pd.read_csv(Path(folder, "audit.csv"), index_col="path").loc[paths]
    rows = [int(Path(path).stem) for path in paths]
    with np.load(data_file("real_noise/cifar10n.npz")) as data:
        given, true = data["y_train_single"][rows], data["y_train_true"][rows]
    yield from on_vectors("CIFAR-10N", X, given, true)
    found = finding(given != true, audit["suspect"], audit["p_wrong"])
    yield {"task": "CIFAR-10N", "method": "from the file", **found}


def show_all(results):
    for title, value in [("Test accuracy", "accuracy"), ("Average precision", "ap"), ("F1", "f1")]:
        show(title, results, "task", "method", value)


if __name__ == "__main__":
    parts = sys.argv[1:] or ["tables", "texts", "pretrained"]
    if "tables" in parts:
        show_all(run_all(trial, product(TABLES, range(SEED, SEED + 5))))
    if "texts" in parts:
        show_all(run_all(trial, product(TEXTS, [SEED])))
    if "pretrained" in parts:
        show_all(pd.DataFrame([*(row for name in TEXTS for row in with_minilm(name)), *pictures()]))
