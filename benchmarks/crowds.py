"""Votes from real crowds, beside the majority, Dawid-Skene (crowd-kit) and CROWDLAB (cleanlab)."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator, get_majority_vote_label
from common import SEED, as_table, data_file, means, run_all
from crowdkit.aggregation import DawidSkene
from peers import probe
from scipy.stats import spearmanr
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

import noisymetric as nm

SETS = {
    "music_genre": "music",
    "labelme": "LabelMe",
    "labelme_vgg": "LabelMe, VGG",
    "sentiment": "sentiment",
}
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

    on_given = nm.RobustMetricClassifier(random_state=seed).fit(task.X, given)
    found = {
        "Majority, ties at random": task.of_proba(shares),
        "Majority, with our tie-break (`given`)": {
            "accuracy": np.mean(given == task.true),
            "test": on_given.score(task.X_test, task.y_test),
        },
    }
    if seed == SEED:
        found["Dawid-Skene"] = task.of_proba(dawid_skene(task.votes))
        found["CROWDLAB"] = crowdlab(task)
        found["noisymetric, without features"] = task.of_audit(nm.audit_votes(None, task.votes))
    found["noisymetric"] = task.of_audit(audit)
    found[f"noisymetric, with {GOLD} gold items"] = with_gold(task, audit, seed)
    for row, share in [
        ("True share", np.mean(given != task.true)),
        ("Floor", audit.noise_range[0]),
    ]:
        found[row] = {"share": share}
    for method, scores in found.items():
        yield {"set": SETS[name], "method": method, **scores}


def with_gold(task, audit, seed):
    """The consensus is scored on the items that are not gold."""
    gold = np.random.default_rng(seed).permutation(len(task.true)) < GOLD
    audit = audit.review(np.where(gold, task.true, np.nan))
    accuracy = np.mean((audit.table["likeliest"] == task.true)[~gold])
    gap = audit.table["confidence"][~gold].mean() - accuracy
    return task.of_audit(audit) | {"accuracy": accuracy, "gap": gap}


def accuracy():
    results = run_all(accuracy_trial, product(SETS, SEEDS))
    consensus = means(results, "method", "set", "accuracy")
    ranking = means(results, "method", "set", "rank")
    titles = {
        "gap": "Confidence less accuracy",
        "rank": "Ranking of annotators",
        "covered": "Annotators within their interval",
        "test": "Classifier",
    }
    overall = {
        title: means(results.astype({measure: float}), "method", "set", measure).mean(axis=1)
        for measure, title in titles.items()
    }
    return {
        "consensus": as_table(consensus.assign(mean=consensus.mean(axis=1))),
        "means": as_table(pd.DataFrame(overall).loc[consensus.index]),
        "ranking": as_table(ranking.loc[["Dawid-Skene", "CROWDLAB", "noisymetric"]]),
        "range": as_table(means(results, "method", "set", "share")),
    }
