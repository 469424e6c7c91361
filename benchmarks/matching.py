"""Matching records from noisy marks, beside the votes alone, a logistic regression and Splink."""

import logging
from itertools import product

import numpy as np
import pandas as pd
from common import SEED, as_table, data_file, means, run_all
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import f1_score
from sklearn.neighbors import NearestNeighbors

import noisymetric as nm

TABLES = {"products": "product_records", "DBLP-ACM": "dblp_acm"}
SEEDS = range(SEED, SEED + 3)


def load(name):
    """The fields, whether each record is of the second source, and the true entities."""
    table = pd.read_csv(data_file(f"pairs/{TABLES[name]}.csv"))
    second = (table["source"] != table["source"][0]).to_numpy()
    return table.drop(columns=["id", "source", "entity"]), second, table["entity"].to_numpy()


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


def logistic(records, near, pairs, marks):
    """On each field's trigram cosine, with the penalty chosen by cross-validation."""
    fields = [trigrams(records[name]) for name in records]

    def cosines(some):
        return np.hstack([np.asarray(V[some[:, 0]].multiply(V[some[:, 1]]).sum(1)) for V in fields])

    model = LogisticRegressionCV(scoring="neg_log_loss").fit(cosines(pairs), marks)
    return near[model.predict(cosines(near))]


def splink(records, second, near, pairs, marks):
    """Fellegi-Sunter on the same candidates, with m from the marked matches. Its threshold, and
    whether to keep only mutual best matches, are those that best agree with the marks."""
    import splink
    import splink.comparison_library as compare

    logging.disable()
    texts = records.astype(object).where(records.notna(), None).map(lambda c: c and str(c).lower())
    table, keys = texts.assign(unique_id=range(len(texts))), [[] for _ in second]
    for key, ends in enumerate(near):
        for row in ends:
            keys[row].append(key)
    table["candidates"], comparisons = keys, []
    for name in records:
        words = texts[name].str.replace(r"[^\w\s]", "", regex=True).str.split()
        table[f"{name}_words"] = words.map(
            lambda w: sorted(set(w)) if isinstance(w, list) else None
        )
        left, right = f'"{name}_words_l"', f'"{name}_words_r"'
        overlap = f"len(list_intersect({left}, {right})) / least(len({left}), len({right}))"
        levels = [{"sql_condition": f"{left} IS NULL OR {right} IS NULL", "is_null_level": True}]
        levels += [{"sql_condition": f"{overlap} >= {share}"} for share in (1, 0.8, 0.6, 0.4, 0.2)]
        comparisons.append(compare.CustomComparison([*levels, {"sql_condition": "ELSE"}], name))
    settings = splink.SettingsCreator(
        "link_only",
        comparisons,
        [splink.block_on("candidates", arrays_to_explode=["candidates"])],
        probability_two_random_records_match=1 / second.sum(),
    )
    database = splink.DuckDBAPI()
    sides = [
        database.register(table[second == side], dataset_display_name=n)
        for side, n in enumerate("ab")
    ]
    linker = splink.Linker(sides, settings)
    linker.training.estimate_u_using_random_sampling(1e6, seed=1)
    labels = pd.DataFrame(pairs[marks], columns=["unique_id_l", "unique_id_r"])
    labels = labels.assign(source_dataset_l="a", source_dataset_r="b")
    linker.training.estimate_m_from_pairwise_labels(
        database.register(labels, table_name="marks").physical_name
    )
    scores = linker.inference.predict().as_pandas_dataframe()
    weight = scores.set_index(["unique_id_l", "unique_id_r"])["match_weight"]
    mutual = (weight == weight.groupby(level=0).transform("max")) & (
        weight == weight.groupby(level=1).transform("max")
    )
    rules = [
        (weight > cut) & kept
        for cut in weight.quantile(np.arange(50) / 50)
        for kept in (True, mutual)
    ]
    best = max(rules, key=lambda rule: np.mean(rule.loc[[*map(tuple, pairs)]].to_numpy() == marks))
    return np.array(weight.index[best].tolist())


def linking_trial(name, seed):
    (records, second, entity), rng = load(name), np.random.default_rng(seed)
    near, total = five_nearest(records, second), pd.crosstab(entity, second).prod(axis=1).sum()

    def is_match(pairs):
        return entity[pairs[:, 0]] == entity[pairs[:, 1]]

    def matcher(pairs, marks):
        model = nm.Matcher(random_state=seed).fit_pairs(records, pairs, marks, sources=second)
        return model, model.match(records, second)[["first", "second"]].to_numpy()

    pairs = near[rng.choice(len(near), 2000, replace=False)]
    marks = is_match(pairs) ^ (rng.random(2000) < 0.15)
    model, matches = matcher(pairs, marks)
    groups = pd.DataFrame({"row": range(len(second)), "entity": model.cluster(records, second)})
    found = {
        "Logistic regression": logistic(records, near, pairs, marks),
        "Splink": splink(records, second, near, pairs, marks),
        "`Matcher.match`": matches,
        "`Matcher.cluster`": groups[~second].merge(groups[second], on="entity")[["row_x", "row_y"]],
        "`match`, from only 60 marks, all right": matcher(pairs[:60], is_match(pairs[:60]))[1],
    }
    for method, links in found.items():
        f1 = 2 * is_match(np.asarray(links)).sum() / (len(links) + total)
        yield {"set": name, "method": method, "f1": f1}


def product_votes():
    results = run_all(votes_trial, product(["open", "qualified"]))
    return {"F1": as_table(means(results, "method", "set", "f1"))}


def linking():
    results = run_all(linking_trial, product(TABLES, SEEDS))
    return {"F1": as_table(means(results, "method", "set", "f1"))}
