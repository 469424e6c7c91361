"""Splink and dedupe. Each learns from two tables, and then links some of their rows."""

import logging
import random

import numpy as np
import pandas as pd


def lowered(records):
    return records.astype(object).map(lambda cell: None if pd.isna(cell) else str(cell).lower())


def splink(records, second, pairs, marks, candidates, entity):
    """Fellegi-Sunter on the fields' shared words, with u from random pairs and m from the marked
    matches. Its threshold, and whether to keep only mutual best matches, are those that best agree
    with the marks. For every two tables it is told the true prior, which a user must estimate."""
    import splink
    import splink.comparison_library as compare

    logging.disable()
    table, comparisons = lowered(records), []
    for name in records:
        words = table[name].str.replace(r"[^\w\s]", "", regex=True).str.split()
        table[f"{name}_words"] = words.map(lambda w: sorted({*w}) if isinstance(w, list) else None)
        left, right = f'"{name}_words_l"', f'"{name}_words_r"'
        overlap = f"len(list_intersect({left}, {right})) / least(len({left}), len({right}))"
        levels = [{"sql_condition": f"{left} IS NULL OR {right} IS NULL", "is_null_level": True}]
        levels += [{"sql_condition": f"{overlap} >= {share}"} for share in (1, 0.8, 0.6, 0.4, 0.2)]
        comparisons.append(compare.CustomComparison([*levels, {"sql_condition": "ELSE"}], name))

    def linker(rows, side, settings):
        database, keys = splink.DuckDBAPI(), [[] for _ in rows]
        for key, ends in enumerate(candidates(records.iloc[rows], side)):
            for row in ends:
                keys[row].append(key)
        own = table.iloc[rows].assign(unique_id=range(len(rows)), candidates=keys)
        sides = [
            database.register(own[side == k], dataset_display_name=n) for k, n in enumerate("ab")
        ]
        return splink.Linker(sides, settings), database

    def weights(linker):
        scores = linker.inference.predict().as_pandas_dataframe()
        weight = scores.set_index(["unique_id_l", "unique_id_r"])["match_weight"]
        best = [weight == weight.groupby(level=end).transform("max") for end in (0, 1)]
        return weight, best[0] & best[1]

    blocking = [splink.block_on("candidates", arrays_to_explode=["candidates"])]

    def prior(rows, side):
        matches = pd.crosstab(entity[rows], side).prod(axis=1).sum()
        return {
            "probability_two_random_records_match": max(matches, 1) / side.sum() / (~side).sum()
        }

    settings = splink.SettingsCreator(
        "link_only", comparisons, blocking, **prior(slice(None), second)
    )
    full, database = linker(np.arange(len(second)), second, settings)
    full.training.estimate_u_using_random_sampling(1e6, seed=1)
    labels = pd.DataFrame(pairs[marks], columns=["unique_id_l", "unique_id_r"])
    labels = database.register(
        labels.assign(source_dataset_l="a", source_dataset_r="b"), table_name="marks"
    )
    full.training.estimate_m_from_pairwise_labels(labels.physical_name)
    weight, mutual = (one.loc[[*map(tuple, pairs)]].to_numpy() for one in weights(full))
    rules = [(cut, lax) for cut in np.quantile(weight, np.arange(50) / 50) for lax in (True, False)]
    cut, lax = max(rules, key=lambda r: np.mean(((weight > r[0]) & (mutual | r[1])) == marks))

    def link(rows, side):
        weight, mutual = weights(
            linker(rows, side, full.misc.save_model_to_json() | prior(rows, side))[0]
        )
        return weight.index[(weight > cut) & (mutual | lax)].tolist()

    return link


def _start_dedupe(records, second, seed, pairs=(), marks=()):
    """As in its manual's example of linking, which is on these products: long texts are compared as
    text, short ones as strings too, and a few repeated values exactly."""
    import dedupe

    logging.disable()
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    table, variables = lowered(records), []
    for name, cells in table.items():
        more = {"has_missing": bool(cells.isna().any())}
        texts = cells.dropna()
        if texts.nunique() < 50:
            variables.append(dedupe.variables.Exact(name, **more))
            continue
        variables.append(dedupe.variables.Text(name, corpus=texts, **more))
        if texts.str.len().mean() < 100:
            variables.append(dedupe.variables.String(name, **more))
    rows = [
        {k: v if isinstance(v, str) else None for k, v in row.items()}
        for row in table.to_dict("records")
    ]
    rows = [row | {"row": at} for at, row in enumerate(rows)]
    linker = dedupe.RecordLink(variables, num_cores=0, in_memory=True)

    def sides(kept, side):
        return [{int(at): rows[kept[at]] for at in np.flatnonzero(side == k)} for k in (0, 1)]

    def link(kept, side):
        try:
            return [pair for pair, _ in linker.join(*sides(kept, side), 0.5, "one-to-one")]
        except dedupe.core.BlockingError:
            return []

    linker.mark_pairs(_labelled([(rows[a], rows[b]) for a, b in pairs], marks))
    linker.prepare_training(*sides(np.arange(len(rows)), second))
    return linker, link


def _labelled(pairs, marks):
    each = list(zip(pairs, marks, strict=True))
    return {
        key: [p for p, mark in each if mark == same]
        for key, same in [("match", 1), ("distinct", 0)]
    }


def dedupe(records, second, pairs, marks, seed):
    linker, link = _start_dedupe(records, second, seed, pairs, marks)
    linker.train()
    return link


def dedupe_by_asking(records, second, entity, reviews, seed):
    """Its links, after true answers to its own questions."""
    linker, link = _start_dedupe(records, second, seed)
    for _ in range(reviews):
        one, other = pair = linker.uncertain_pairs()[0]
        linker.mark_pairs(_labelled([pair], [entity[one["row"]] == entity[other["row"]]]))
    linker.train()
    return link(np.arange(len(second)), second)
