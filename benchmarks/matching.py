"""Matching records from noisy marks, beside the votes alone and other matchers."""

import signal
from contextlib import suppress
from itertools import product

import match_peers
import numpy as np
import pandas as pd
from common import SEED, as_table, data_file, means, run_all
from joblib.externals.loky import get_reusable_executor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import f1_score
from sklearn.neighbors import NearestNeighbors

import noisymetric as nm

TABLES = {"products": "product_records", "DBLP-ACM": "dblp_acm"}
SEEDS = range(SEED, SEED + 3)
DEDUPE_SECONDS = 240


def load(name):
    """The fields, whether each record is of the second source, and the true entities."""
    table = pd.read_csv(data_file(f"pairs/{TABLES[name]}.csv"))
    second = (table["source"] != table["source"][0]).to_numpy()
    return table.drop(columns=["id", "source", "entity"]), second, table["entity"].to_numpy()


def cut(second, entity, share, rng):
    """The rows that stay, so that about this ``share`` of those that had a partner keep it. Of the
    other entities, half stay in each table."""
    luck, both = rng.random(entity.max() + 1)[entity], share / (2 - share)
    return np.flatnonzero((luck < both) | ((luck > (1 + both) / 2) == second))


def scores(links, second, entity):
    """Without ``second``, any two records may match."""
    links, sizes = np.asarray(links, int).reshape(-1, 2), np.bincount(entity)
    right, total, smaller = np.equal(*entity[links.T]).sum(), sizes @ (sizes - 1) // 2, len(entity)
    if second is not None:
        total, smaller = pd.crosstab(entity, second).prod(axis=1).sum(), np.bincount(second).min()
    return {
        "Precision": right / len(links) if len(links) else 1.0,
        "Recall": right / max(total, 1),
        "F1": 2 * right / max(len(links) + total, 1),
        "Links": len(links) / smaller,
    }


def votes_trial(run):
    from crowds import dawid_skene

    records, second, _ = load("products")
    votes = pd.read_csv(data_file("pairs/product_votes.csv.gz")).query("run == @run")
    pairs, item = votes[["id1", "id2"]].to_numpy() - 1, votes.groupby(["id1", "id2"]).ngroup()
    table = pd.DataFrame({"item": item, "annotator": votes["worker"], "label": votes["answer"]})
    found = {
        "Majority": table.groupby("item")["label"].transform("mean"),
        "Dawid-Skene": dawid_skene(table)[item, 1],
    }
    model = nm.Matcher(random_state=SEED)
    model.fit_pairs(records, pairs, votes["answer"], votes["worker"], second)
    found["Matcher"] = model.pair_proba_
    found["Matcher, from the records alone"] = model.predict_pair_proba(records, pairs, second)
    for method, proba in found.items():
        yield {
            "set": run,
            "method": method,
            "f1": f1_score(votes["truth"], np.asarray(proba) > 0.5),
        }


def trigrams(cells):
    return TfidfVectorizer(analyzer="char", ngram_range=(3, 3)).fit_transform(
        cells.fillna("").astype(str)
    )


def five_nearest(records, second):
    left, right, vectors = (
        np.flatnonzero(~second),
        np.flatnonzero(second),
        trigrams(records.iloc[:, 0]),
    )
    found = NearestNeighbors(metric="cosine").fit(vectors[right]).kneighbors(vectors[left], 5)[1]
    return np.column_stack([left.repeat(5), right[found.ravel()]])


def logistic(records, pairs, marks):
    """On each field's trigram cosine, with the penalty chosen by cross-validation."""
    fields = [trigrams(records[name]) for name in records]

    def cosines(some):
        return np.hstack([np.asarray(V[some[:, 0]].multiply(V[some[:, 1]]).sum(1)) for V in fields])

    model = LogisticRegressionCV(scoring="neg_log_loss").fit(cosines(pairs), marks)

    def link(rows, second):
        near = five_nearest(records.iloc[rows], second)
        return near[model.predict(cosines(rows[near]))]

    return link


def marked(second, records, entity, rng):
    """2,000 look-alike pairs, their true marks, and those with 15% flipped."""
    near = five_nearest(records, second)
    pairs = near[rng.choice(len(near), 2000, replace=False)]
    truth = np.equal(*entity[pairs.T])
    return pairs, truth, truth ^ (rng.random(2000) < 0.15)


def dedupe_trial(name, asks):
    """On the marks and cuts of our first run. It takes minutes."""
    (records, second, entity), rng = load(name), np.random.default_rng(SEED)
    pairs, _, marks = marked(second, records, entity, rng)
    if asks:
        links = match_peers.dedupe_by_asking(records, second, entity, 100, SEED)
        yield {
            "set": name,
            "row": "From 100 reviews: F1",
            "value": scores(links, second, entity)["F1"],
        }
        return
    link = match_peers.dedupe(records, second, pairs, marks, SEED)
    shown = {
        1: ("full overlap", ["F1"]),
        0.25: ("25% overlap", ["Precision", "F1"]),
        0: ("none", ["Links"]),
    }
    for share, (title, measures) in shown.items():
        rows = cut(second, entity, share, rng)
        found = scores(link(rows, second[rows]), second[rows], entity[rows])
        for one in measures:
            yield {"set": name, "row": f"From marks, {title}: {one}", "value": found[one]}


def linking_trial(name, seed):
    """All learn from the full tables. Each then links those, and the same tables cut down."""
    (records, second, entity), rng = load(name), np.random.default_rng(seed)
    pairs, truth, marks = marked(second, records, entity, rng)

    def matcher(pairs, marks):
        return nm.Matcher(random_state=seed).fit_pairs(records, pairs, marks, sources=second)

    def by_match(model):
        return lambda rows, side: model.match(records.iloc[rows], side)[["first", "second"]]

    def by_cluster(rows, side):
        groups = pd.DataFrame({"entity": model.cluster(records.iloc[rows], side)}).reset_index()
        return groups[~side].merge(groups[side], on="entity")[["index_x", "index_y"]]

    model, given = matcher(pairs, marks), (records, second, pairs, marks)
    methods = {
        "Logistic regression": logistic(records, pairs, marks),
        "Splink": match_peers.splink(*given, five_nearest, entity),
        "`Matcher.match`": by_match(model),
        "`Matcher.cluster`": by_cluster,
        "`match`, from only 60 marks, all right": by_match(matcher(pairs[:60], truth[:60])),
    }
    for share in (1, 0.25, 0):
        rows = cut(second, entity, share, rng)
        for method, link in methods.items():
            found = scores(link(rows, second[rows]), second[rows], entity[rows])
            yield {"set": name, "share": share, "method": method, **found}


def product_votes():
    results = run_all(votes_trial, product(["open", "qualified"]))
    return {"F1": as_table(means(results, "method", "set", "f1"))}


def within_patience(name, asks):
    def stop(*_):
        raise TimeoutError

    signal.signal(signal.SIGALRM, stop)
    signal.alarm(DEDUPE_SECONDS)
    with suppress(TimeoutError):
        yield from dedupe_trial(name, asks)
    signal.alarm(0)


def by_dedupe():
    results = run_all(within_patience, product([*TABLES][::-1], (True, False)))
    # Stopped while it scores, dedupe leaves a thread that would keep its worker from ending.
    get_reusable_executor(reuse=True).shutdown(kill_workers=True)
    return {"scores": as_table(means(results, "row", "set", "value").reindex(columns=[*TABLES]))}


def linking():
    results = run_all(linking_trial, product(TABLES, SEEDS))

    def table(share, measure):
        return means(results[results["share"] == share], "method", "set", measure)

    quarter = [table(0.25, one).add_suffix(f": {one}") for one in ("Precision", "F1")]
    return {
        "F1": as_table(table(1, "F1")),
        "quarter": as_table(pd.concat(quarter, axis=1)),
        "none": as_table(table(0, "Links")),
    }
