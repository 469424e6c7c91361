"""What the defaults do where an audit could claim too much: on clean labels that the features do
not explain, beside a column that was made from the labels, and among near copies."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import matching
import numpy as np
import pandas as pd
import real_noise
import rules
from common import SEED, as_table, data_file, means, run_all
from sklearn.datasets import load_breast_cancer, load_digits

import noisymetric as nm
from noisymetric.datasets import load_uci
from noisymetric.noise import flip_labels

SEEDS = range(SEED, SEED + 3)


def digits_with(change):
    def make(rng):
        X, y = load_digits(return_X_y=True)
        return X, change(y, rng), None

    return make


def column_of(file, label, drop=()):
    def make(rng):
        table = pd.read_csv(data_file(f"tables/{file}.csv")).dropna(subset=label)
        return table.drop(columns=[label, *drop]), table[label].to_numpy(), None

    return make


def rare(n, d, count, shift, lone=False):
    def make(rng):
        X, y = rng.normal(size=(n, d)), (np.arange(n) < count).astype(int)
        X[:count, : len(shift)] += shift
        y[-1] = 2 * lone
        return X, y, None

    return make


def flipped_digits(rng):
    X, y = load_digits(return_X_y=True)
    return X, flip_labels(y, 0.1, random_state=rng), y


CASES = {
    "Digits, 150 random rows as `other`": digits_with(
        lambda y, rng: np.where(rng.permutation(len(y)) < 150, 10, y)
    ),
    "Digits, two names for the 3": digits_with(
        lambda y, rng: np.where((y == 3) & (rng.random(len(y)) < 0.5), 10, y)
    ),
    "Adult, by `relationship`": column_of("adult", "relationship"),
    "Titanic, by `embarked`": column_of("titanic", "embarked", ["embark_town"]),
    "125 faint frauds in 5,000 rows": rare(5000, 8, 125, [0.5] * 3),
    "The same, and a class of one row": rare(5000, 8, 125, [0.5] * 3, lone=True),
    "40 rows beside 2,000, one SD apart": rare(2040, 6, 40, [1.0]),
    "Digits, 10% flipped": flipped_digits,
}


def accepting(case, seed):
    X, given, true = CASES[case](np.random.default_rng(seed))
    given, true = (np.asarray(a).astype(str) for a in (given, given if true is None else true))
    with TemporaryDirectory() as folder:
        table, output = Path(folder, "table.csv"), Path(folder, "copy.csv")
        pd.DataFrame(X).add_prefix("x").assign(y=given).to_csv(table, index=False)
        nm.workflows.apply_file(table, output=output, label="y", accept=0.9, seed=seed)
        new = pd.read_csv(output, dtype=str)["y"].to_numpy()
    yield {
        "case": case,
        "Wrong labels": np.sum(given != true),
        "Put right": np.sum((given != true) & (new == true)),
        "Right labels changed": np.sum((given == true) & (new != true)),
    }


def found(X, given, true, seed, **options):
    audit = nm.audit_labels(X, given, random_state=seed, **options)
    return audit.table["suspect"][given != true].mean()


def edited(text, rng):
    """With a typo, a changed word, other punctuation or another case."""
    words, at = text.split(), rng.integers(len(text) - 1)
    words[rng.integers(len(words))] = rng.choice(["please", "just", "the", "really"])
    typo = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    return str(rng.choice([typo, " ".join(words), text.rstrip(".?") + "!!", text.upper()]))


def edited_texts(seed):
    rng, table = np.random.default_rng(seed), pd.read_csv(data_file("text/banking77.csv.gz"))
    table = table[table["label"].isin(rng.choice(table["label"].unique(), 10, replace=False))]
    table = table.sample(600, random_state=seed)
    texts, true = table["text"].tolist(), pd.factorize(table["label"])[0]
    given, edits = flip_labels(true, 0.15, random_state=rng), [edited(t, rng) for t in texts * 2]
    for case, rows in {
        "Banking questions": texts,
        "each text three times, lightly edited": texts + edits,
    }.items():
        labels = (np.resize(a, len(rows)) for a in (given, true))
        yield {"case": case, "Errors found": found(pd.DataFrame({"text": rows}), *labels, seed)}


def hidden(seed):
    (X, true), rng = load_breast_cancer(return_X_y=True, as_frame=True), np.random.default_rng(seed)
    given, n = flip_labels(true := true.to_numpy(), 0.1, random_state=rng), len(X)
    cases = {
        "Breast cancer": X,
        "with an amount that is 0 for one class": X.assign(a=given * rng.uniform(1, 100, n)),
        "with the label again, 5% missing": X.assign(
            a=np.where(rng.random(n) < 0.05, np.nan, given)
        ),
        "with a score that was thresholded": X.assign(a=given + rng.random(n)),
    }
    for case, table in cases.items():
        yield {"case": case, "Errors found": found(table, given, true, seed)}
    X, true = load_uci("seeds")
    given, jitter = flip_labels(true, 0.15, random_state=rng), 0.05 * X.std(axis=0)
    for case, copies in {
        "Seeds": [X],
        "each row three times, with jitter": [X + jitter * rng.normal(size=X.shape) for _ in "abc"],
        "each row three times, rescaled": [X, 1.01 * X, 0.99 * X],
    }.items():
        labels = (np.tile(a, len(copies)) for a in (given, true))
        yield {"case": case, "Errors found": found(np.vstack(copies), *labels, seed)}
    yield from edited_texts(seed)


PEOPLE = {
    "Music, by the majority": "music_genre majority",
    "Music, by one annotator": "music_genre single",
    "LabelMe's visual words, by the majority": "labelme majority",
    "LabelMe's visual words, by one annotator": "labelme single",
}


def floor(case):
    if case.startswith("Product"):
        records = matching.load("products")[0]
        votes = pd.read_csv(data_file("pairs/product_votes.csv.gz"))
        votes = votes[votes["run"] == case.split()[-1]]
        pairs, marks = votes[["id1", "id2"]].to_numpy() - 1, votes["answer"].to_numpy()
        audit = nm.audit_pairs(records, pairs, marks, annotators=votes["worker"], random_state=SEED)
        wrong = marks != votes["truth"].to_numpy()
    elif case in PEOPLE:
        X, true, given, *_ = real_noise.load(PEOPLE[case])
        audit, wrong = nm.audit_labels(X, given, random_state=SEED), given != true
    else:
        X, votes, true, *_ = rules.load(case.split(",")[0].lower())
        if case.endswith("rules"):
            audit = nm.audit_votes(X, votes, abstain=-1, random_state=SEED)
        else:
            table = pd.read_csv(data_file("rules/semeval.csv.gz")).query("split == 'train'")
            audit = nm.audit_labels(X, table["mixtral"].to_numpy(), random_state=SEED)
        wrong = (audit.table["given"] != true)[audit.table["given"].notna()]
    yield {"case": case, "True": wrong.mean(), "Floor": audit.noise_range[0]}


def accuracy():
    tasks = ["SemEval, by Mixtral", "SemEval, by rules", "TREC, by rules", *PEOPLE]
    floors = run_all(floor, product([*tasks, "Product pairs, open", "Product pairs, qualified"]))
    worst = {"Wrong labels": "max", "Put right": "min", "Right labels changed": "max"}
    accepted = run_all(accepting, product(CASES, SEEDS)).groupby("case", sort=False).agg(worst)
    errors = run_all(hidden, product(SEEDS)).assign(what="Errors found")
    return {
        "floor": as_table(100 * floors.set_index("case")),
        "accept": as_table(accepted),
        "hidden": as_table(means(errors, "case", "what", "Errors found")),
    }
