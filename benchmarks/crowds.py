"""Votes from real crowds, beside the majority, Dawid-Skene (crowd-kit) and CROWDLAB (cleanlab).

pip install '.[bench]' attrs nltk tqdm && pip install --no-deps crowd-kit
python benchmarks/crowds.py [accuracy] [gold] [queue] [speed]
"""

import sys
import time
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
from common import SEED, data_file, run_all, show, timed_command
from crowdkit.aggregation import DawidSkene
from peers import probe
from scipy.stats import spearmanr
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

import noisymetric as nm

SETS = ["music_genre", "labelme", "labelme_vgg", "sentiment"]
SEEDS = range(SEED, SEED + 3)
LEAST_VOTES, GOLD = 20, 100


@dataclass
class Task:
    X: np.ndarray
    votes: pd.DataFrame
    true: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @classmethod
    def load(cls, name):
        with np.load(data_file(f"real_noise/{name}.npz")) as data:
            X, X_test = (data[key].astype(np.float32) for key in ("X_train", "X_test"))
            answers, true, y_test = data["answers"], data["y_train_true"], data["y_test"]
        if name == "labelme":
            X, X_test = (np.sqrt(A / A.sum(axis=1, keepdims=True)) for A in (X, X_test))
        item, annotator = np.nonzero(answers >= 0)
        label = answers[item, annotator].astype(int)
        votes = pd.DataFrame({"item": item, "annotator": annotator, "label": label})
        return cls(X, votes, true, X_test, y_test)

    @property
    def real_accuracy(self):
        """Of the annotators with enough votes."""
        right = (self.votes["label"] == self.true[self.votes["item"]]).groupby(self.votes.annotator)
        return right.mean()[right.size() >= LEAST_VOTES]

    def scores(self, consensus, confidence, skill):
        accuracy, real = np.mean(np.asarray(consensus) == self.true), self.real_accuracy
        return {
            "accuracy": accuracy,
            "gap": np.mean(confidence) - accuracy,
            "rank": spearmanr(real, skill[real.index])[0],
        }

    def of_proba(self, proba):
        right = pd.Series(proba[self.votes["item"], self.votes["label"]])
        skill = right.groupby(self.votes["annotator"]).mean()
        return self.scores(proba.argmax(axis=1), proba.max(axis=1), skill)

    def of_audit(self, audit):
        table, people = audit.table, audit.annotators.loc[self.real_accuracy.index]
        return self.scores(table["likeliest"], table["confidence"], people["accuracy"]) | {
            "covered": self.real_accuracy.between(people["low"], people["high"]).mean(),
            "test": audit.model and audit.model.score(self.X_test, self.y_test),
        }


def dawid_skene(votes):
    table = votes.rename(columns={"item": "task", "annotator": "worker"})
    return (
        DawidSkene(n_iter=100).fit_predict_proba(table).sort_index().sort_index(axis=1).to_numpy()
    )


def crowdlab(task):
    """On the held-out probabilities of the probe that best predicts the majority."""
    wide = task.votes.pivot(index="item", columns="annotator", values="label")
    majority = get_majority_vote_label(wide, verbose=False)
    tried = {
        model: cross_val_predict(model, task.X, majority, method="predict_proba")
        for scaler, penalties in [
            (Normalizer, (1, 3, 10, 30)),
            (StandardScaler, (0.003, 0.01, 0.1)),
        ]
        for model in (make_pipeline(scaler(), probe(C)) for C in penalties)
    }
    best = min(tried, key=lambda model: log_loss(majority, tried[model]))
    found = get_label_quality_multiannotator(wide, tried[best], verbose=False)
    items, skill = found["label_quality"], found["annotator_stats"]["annotator_quality"]
    consensus = items["consensus_label"].to_numpy(int)
    test = best.fit(task.X, consensus).score(task.X_test, task.y_test)
    return task.scores(consensus, items["consensus_quality_score"], skill) | {"test": test}


def accuracy_trial(name, seed):
    task = Task.load(name)
    audit = nm.audit_votes(task.X, task.votes, random_state=seed)
    given, tally = audit.table["given"], pd.crosstab(task.votes.item, task.votes.label).to_numpy()
    shares = (tally + 1e-6 * np.random.default_rng(seed).random(tally.shape)) / tally.sum(1)[
        :, None
    ]

    def classifier_on(labels):
        model = nm.RobustMetricClassifier(random_state=seed).fit(task.X, labels)
        return {"test": model.score(task.X_test, task.y_test)}

    found = {
        "majority, ties at random": task.of_proba(shares) | classifier_on(shares.argmax(axis=1)),
        "given": {"accuracy": np.mean(given == task.true)} | classifier_on(given),
    }
    if seed == SEED:
        found["Dawid-Skene"] = task.of_proba(dawid_skene(task.votes))
        found["CROWDLAB"] = crowdlab(task)
        found["ours without features"] = task.of_audit(nm.audit_votes(None, task.votes))
    found["ours"] = task.of_audit(audit)
    found["true share"] = {"share": np.mean(given != task.true)}
    found["low"], found["high"] = ({"share": end} for end in audit.noise_range)
    for method, scores in found.items():
        yield {"set": name, "method": method, **scores}


def gold_trial(name, seed):
    """Scored on the items that are not gold."""
    task = Task.load(name)
    gold = np.random.default_rng(seed).permutation(len(task.true)) < GOLD
    before = nm.audit_votes(task.X, task.votes, random_state=seed)
    for method, audit in [
        ("none", before),
        (GOLD, before.review(np.where(gold, task.true, np.nan))),
    ]:
        accuracy = np.mean((audit.table["likeliest"] == task.true)[~gold])
        rest = {"accuracy": accuracy, "gap": audit.table["confidence"][~gold].mean() - accuracy}
        yield {"set": name, "method": f"{method} gold", **task.of_audit(audit), **rest}


def queue_trial(name, seed, by_queue):
    """From one vote an item, a twentieth of the recorded votes at a time."""
    task, rng = Task.load(name), np.random.default_rng(seed)
    target = np.mean(dawid_skene(task.votes).argmax(axis=1) == task.true)
    votes = task.votes.sample(frac=1, random_state=seed)
    turn, taken = votes.groupby("item").cumcount(), np.ones(len(task.true), int)
    for _ in range(len(votes)):
        used = votes[turn < taken[votes["item"]]]
        audit = nm.audit_votes(task.X, used, random_state=seed)
        if np.mean(audit.table["likeliest"] == task.true) >= target or len(used) == len(votes):
            break
        order = audit.next_to_vote(len(taken)) if by_queue else rng.permutation(len(taken))
        taken[order[(taken < np.bincount(votes["item"]))[order]][: len(votes) // 20]] += 1
    method = "next_to_vote" if by_queue else "at random"
    yield {"set": name, "method": method, "share": len(used) / len(votes)}


def write_crowd(folder, n, classes):
    """Five votes an item, from an annotator for every 40 items, a tenth of whom guess."""
    rng, people = np.random.default_rng(SEED), n // 40
    true, skill = rng.integers(classes, size=n), rng.uniform(0.5, 0.9, people)
    skill[rng.random(people) < 0.1] = 0
    X = rng.standard_normal((n, 128), "f4") + 0.3 * rng.standard_normal((classes, 128), "f4")[true]
    item = np.repeat(np.arange(n), 5)
    who = (rng.integers(people, size=n)[item] + np.arange(5 * n) % 5 * (people // 7)) % people
    label = np.where(rng.random(5 * n) < skill[who], true[item], rng.integers(classes, size=5 * n))
    np.save(folder / "X.npy", X)
    votes = pd.DataFrame({"item": item, "annotator": who, "label": label})
    votes.to_csv(folder / "votes.csv", index=False)
    return true


def show_speed():
    """The whole command."""
    print("\n| Votes | Classes | Seconds | Peak MB | Consensus (%) | Dawid-Skene, seconds | (%) |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for n, classes in [(20_000, 10), (200_000, 10), (200_000, 300)]:
        with TemporaryDirectory() as name:
            true = write_crowd(folder := Path(name), n, classes)
            seconds, peak = timed_command(folder, "audit X.npy --votes votes.csv -o items.csv")
            ours = pd.read_csv(folder / "items.csv", index_col="row").sort_index()["likeliest"]
            votes, peer = pd.read_csv(folder / "votes.csv"), " | "
        if classes == 10:
            start, theirs = time.perf_counter(), dawid_skene(votes).argmax(axis=1)
            peer = f"{time.perf_counter() - start:.1f} | {100 * np.mean(theirs == true):.1f}"
        accuracy = 100 * np.mean(ours == true)
        print(f"| {5 * n:,} | {classes} | {seconds:.1f} | {peak:.0f} | {accuracy:.1f} | {peer} |")


def show_means(results, *measures):
    results = results.groupby(["set", "method"], sort=False, as_index=False).mean()
    both = pd.concat([results, results.assign(set="mean")])
    for value in measures:
        show(TITLES[value], both, "method", "set", value)


TITLES = {
    "accuracy": "Consensus accuracy",
    "gap": "Mean confidence less that accuracy",
    "rank": "Rank correlation with the annotators' real accuracy",
    "covered": "Annotators whose real accuracy is in their interval",
    "test": "Test accuracy",
    "share": "Share of wrong majority labels",
}

if __name__ == "__main__":
    parts = sys.argv[1:] or ["accuracy", "gold", "queue", "speed"]
    if "accuracy" in parts:
        show_means(run_all(accuracy_trial, product(SETS, SEEDS)), *TITLES)
    if "gold" in parts:
        show_means(run_all(gold_trial, product(SETS, SEEDS)), "accuracy", "gap", "rank", "covered")
    if "queue" in parts:
        results = run_all(queue_trial, product(SETS, SEEDS, [True, False]))
        show("Votes needed to match Dawid-Skene on all", results, "method", "set", "share")
    if "speed" in parts:
        show_speed()
