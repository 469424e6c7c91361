"""Mixed tables, texts and pictures through the command line, beside cleanlab with a tuned peer."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import SEED, as_table, command, data_file, keel_table, run_all, side_by_side
from peers import Cleanlab, OnRawColumns
from real_noise import MEASURES, finding
from sklearn.model_selection import train_test_split

import noisymetric as nm
from noisymetric.noise import flip_labels

TABLES = {"titanic": "survived", "adult": "income", "telco_churn": "Churn", "penguins": "species"}
"""Penguins played no part in choosing a default."""
UNSEEN = ["fars", "nursery", "page-blocks", "splice"]
"""Nor did these."""
OPTIONS = {"nursery": ["--as", "3 of nursery=category"]}
"""Its values are 1, 2, 3 and "more", so the command stops and asks for the kind."""
TEXTS = ["banking77", "noisyag", "yoruba"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def load(name, seed):
    """The training rows with their given ``label``, their true labels, and the test rows."""
    if name in TABLES:
        table = pd.read_csv(data_file(f"tables/{name}.csv"), na_values=" ")
        table = table.rename(columns={TABLES[name]: "label"}).astype({"label": str})
        train, test = train_test_split(table, test_size=0.25, random_state=seed)
    elif name in UNSEEN:
        table = keel_table(name).sample(frac=1, random_state=seed)[:6000]
        table.columns = [*(f"{k} of {name}" for k in table.columns[:-1]), "label"]
        train, test = train_test_split(table.astype({"label": str}), random_state=seed)
    else:
        table = pd.read_csv(data_file(f"text/{name}.csv.gz"), dtype=str, keep_default_na=False)
        train, test = (table[table["split"] == part] for part in ("train", "test"))
        if "truth" in table:
            test = test.assign(label=test["truth"])
            return train[["text", "label"]], train["truth"].to_numpy(), test[["text", "label"]]
        train, test = train[["text", "label"]], test[["text", "label"]]
    true = train["label"].to_numpy()
    return train.assign(label=flip_labels(true, 0.2, random_state=seed)), true, test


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
        yield {"task": name, "method": kind, "accuracy": accuracy, **found}
    ours = through_the_command_line(train, true, test, *OPTIONS.get(name, ()))
    yield {"task": name, "method": "noisymetric", **ours}


def with_minilm(name):
    train, true, test = load(name, SEED)
    ours = through_the_command_line(train, true, test, "--text-model", MINILM)
    X, X_test = (nm.TableEncoder(MINILM).fit_transform(part[["text"]]) for part in (train, test))
    classes, codes = np.unique(train["label"].to_numpy(), return_inverse=True)
    peer = Cleanlab(X, codes)
    theirs = finding(classes[codes] != true, peer.flags, *peer.rankings)
    accuracy = np.mean(classes[peer.predict(X_test)] == test["label"].to_numpy())
    yield {"task": name, "method": "cleanlab", "accuracy": accuracy, **theirs}
    yield {"task": name, "method": "noisymetric", **ours}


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
    peer, wrong = Cleanlab(X, given.astype(int)), given != true
    yield {"task": "cifar10n", "method": "cleanlab", **finding(wrong, peer.flags, *peer.rankings)}
    found = finding(wrong, audit["suspect"], audit["p_wrong"])
    yield {"task": "cifar10n", "method": "noisymetric", **found}


def scores(results):
    return {"scores": as_table(side_by_side(results, "task", MEASURES))}


def tables():
    return scores(run_all(trial, product(TABLES, range(SEED, SEED + 5))))


def unseen():
    return scores(run_all(trial, product(UNSEEN, range(SEED, SEED + 2))))


def texts():
    return scores(run_all(trial, product(TEXTS, [SEED])))


def pretrained():
    on_texts = run_all(with_minilm, product(["banking77", "yoruba"]))
    return scores(pd.concat([on_texts, pd.DataFrame(pictures())], ignore_index=True))
