"""Labelling rules as voters, beside the majority and Snorkel's label model."""

import logging
from itertools import product

import numpy as np
import pandas as pd
from common import SEED, as_table, data_file, means, run_all
from peers import Cleanlab, probe
from raw_files import MINILM
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

import noisymetric as nm

SETS = {"trec": "TREC", "semeval": "SemEval", "yoruba": "Yoruba keywords"}
SEEDS = range(SEED, SEED + 2)
WRITTEN_FROM, WORDS_A_CLASS, SIMULATED = 300, 8, 100


def keyword_rules():
    """For each class, the words that point to it best in some rows, which are then left out."""
    texts = pd.read_csv(data_file("text/yoruba.csv.gz")).query("split == 'train'")["text"]
    with np.load(data_file("real_noise/yoruba.npz")) as data:
        X, true, X_test, y_test = (data[k] for k in ("X_train", "y_train_true", "X_test", "y_test"))
    has = CountVectorizer(binary=True).fit_transform(texts).toarray() > 0
    seen, columns = np.random.default_rng(SEED).permutation(len(X)) < WRITTEN_FROM, []
    for k in np.unique(true).tolist():
        merit = has[seen & (true == k)].sum(axis=0) / (has[seen].sum(axis=0) + 4)
        columns += [np.where(has[~seen, j], k, -1) for j in np.argsort(-merit)[:WORDS_A_CLASS]]
    return X[~seen].astype("f"), np.column_stack(columns), true[~seen], X_test.astype("f"), y_test


def load(name):
    """Features, votes with −1 for none, and true labels; test features and true labels."""
    if name == "yoruba":
        return keyword_rules()
    table = pd.read_csv(data_file(f"rules/{name}.csv.gz"))
    X = nm.TableEncoder(MINILM, kinds={"text": "text"}).fit_transform(table[["text"]])
    votes, true = table.filter(like="rule_").fillna(-1).to_numpy(int), table["truth"].to_numpy()
    train, test = (table["split"].eq(part).to_numpy() for part in ("train", "test"))
    return X[train], votes[train], true[train], X[test], true[test]


def majority(votes, n_classes, seed):
    tally = np.column_stack([np.sum(votes == k, axis=1) for k in range(n_classes)])
    return np.argmax(tally + np.random.default_rng(seed).random(tally.shape) / 2, axis=1)


def snorkel(votes, n_classes, seed):
    from snorkel.labeling.model import LabelModel

    logging.getLogger().setLevel(logging.WARNING)
    model = LabelModel(n_classes, verbose=False)
    model.fit(votes, n_epochs=500, seed=seed, progress_bar=False)
    return model.predict(votes, tie_break_policy="random")


def trial(name, seed):
    X, votes, true, X_test, y_test = load(name)
    covered, c = np.any(votes >= 0, axis=1), int(true.max()) + 1

    def row(method, labels, predicted=None):
        test = np.nan if predicted is None else np.mean(predicted == y_test)
        right = np.mean(np.asarray(labels)[covered] == true[covered])
        return {"set": SETS[name], "method": method, "covered": right, "test": test}

    for method, labels in [
        ("Majority, ties at random", majority(votes, c, seed)),
        ("Snorkel", snorkel(votes, c, seed)),
    ]:
        C = Cleanlab(X[covered], pd.factorize(labels[covered])[0]).C
        model = probe(C).fit(normalize(X[covered]), labels[covered])
        yield row(method, labels, model.predict(normalize(X_test)))
    alone = nm.audit_votes(None, votes, abstain=-1)
    yield row("noisymetric, without features", alone.table["likeliest"])
    for method, balance in [
        ("noisymetric", None),
        ("with the true class balance", np.bincount(true)),
    ]:
        audit = nm.audit_votes(X, votes, abstain=-1, class_balance=balance, random_state=seed)
        yield row(method, audit.table["likeliest"], audit.model.predict(X_test))


def simulated(seed):
    """Two to five classes, even or not, with rules of random reach and quality; some repeated."""
    rng, columns = np.random.default_rng(seed), []
    c, worst = rng.choice([2, 2, 3, 5]), rng.uniform(0.1, 0.6)
    true = rng.choice(c, 2000, p=0.8 * rng.dirichlet(np.full(c, rng.choice([2, 30]))) + 0.2 / c)
    for k in [*range(c), *rng.integers(c, size=c * rng.integers(1, 6))]:
        fires = rng.uniform(0.05, 0.6) * np.where(true == k, 1, rng.uniform(0.02, worst) / (c - 1))
        repeats = 1 + (seed % 3 == 0 and rng.random() < 0.3)
        columns += [np.where(rng.random(2000) < fires, k, -1)] * repeats
    votes = np.column_stack(columns)
    covered, ours = np.any(votes >= 0, axis=1), nm.audit_votes(None, votes, abstain=-1)
    plain = np.mean([np.mean((majority(votes, c, s) == true)[covered]) for s in range(20)])
    yield {"gain": 100 * (np.mean((ours.table["likeliest"] == true)[covered]) - plain)}


def accuracy():
    for name in SETS:
        load(name)  # once, to fill the cache of vectors
    results = run_all(trial, product(SETS, SEEDS))
    gains = run_all(simulated, product(range(SEED, SEED + SIMULATED)))["gain"]
    summary = {
        "Mean": gains.mean(),
        "Worst": gains.min(),
        "Sets below −0.5": int(sum(gains < -0.5)),
    }
    return {
        "covered": as_table(means(results, "method", "set", "covered")),
        "test": as_table(means(results, "method", "set", "test")),
        "simulated": {"Points over the majority": {k: round(v, 3) for k, v in summary.items()}},
    }
