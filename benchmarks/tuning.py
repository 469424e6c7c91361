"""Training an encoder on noisy labels and clicks, beside pytorch-metric-learning's losses.

The peers run in `tune`'s own loop, for as many steps, and on the rows that it holds out too.
"""

import copy
import sys
import time
from dataclasses import dataclass
from itertools import product
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import peers
import torch
from common import SEED, as_table, data_file, means, measured, run_all
from pytorch_metric_learning.losses import SupConLoss

import noisymetric as nm
from noisymetric.columns.networks import encode_texts, load_text_model
from noisymetric.noise import flip_labels
from noisymetric.options import BATCH_SIZE, EPOCHS, TEXT_MODEL
from noisymetric.tuning.lesson import turns_by_class
from noisymetric.tuning.training import Schedule, embed, step_back, train, usual_rate

SEEDS = range(SEED, SEED + 3)
PLAIN, CLEANLAB, ALONE, TUNE = "SupCon", "SupCon after cleanlab", "`RobustNCALoss` alone", "`tune`"
TOGETHER, SCALE = 2, 10
"""SupCon's texts of a class, and the in-batch loss's scale. Those and `tune`'s learning rate served
the peers best on training texts of BANKING77."""
NOISY, CLEAN, NEWS, CLINC = "BANKING77, 30% wrong", "BANKING77, clean", "NoisyAG", "CLINC"
CLICKS = "Clicks"
NEWS_TEXTS = 1500


@dataclass(frozen=True)
class LabelDrill:
    rows: Any
    labels: Any
    loss: Any

    def epoch(self, size, rng):
        order = np.argsort(turns_by_class(self.labels[self.rows], rng, TOGETHER))
        return np.array_split(self.rows[order], round(len(order) / size))

    def score(self, loss, batch, embed):
        return loss(embed(batch), torch.tensor(self.labels[batch]))


class InBatchLoss(torch.nn.Module):
    """As sentence-transformers' MultipleNegativesRankingLoss."""

    def forward(self, queries, ref_emb):
        queries, documents = map(torch.nn.functional.normalize, (queries, ref_emb))
        return torch.nn.functional.cross_entropy(
            SCALE * queries @ documents.T, torch.arange(len(queries))
        )


@dataclass(frozen=True)
class ClickDrill:
    pairs: Any
    loss: Any

    def epoch(self, size, rng):
        return np.array_split(rng.permutation(self.pairs), round(2 * len(self.pairs) / size))

    def score(self, loss, batch, embed):
        queries, documents = embed(batch.T.ravel()).split(len(batch))
        return loss(queries, ref_emb=documents)


def trained(method, raw, texts, drill, seed, tests):
    """The scores; for a peer also with its weights stepped back."""
    rng = np.random.default_rng([seed, 1])  # not the stream that flipped the labels
    schedule = Schedule.of(drill, EPOCHS, BATCH_SIZE, usual_rate(raw), rng)
    train(model := copy.deepcopy(raw), texts, drill, schedule, None, "")
    yield from by_model(method, model, tests)
    if not method.endswith("alone"):
        step_back(model, raw)
        yield from by_model(f"{method}, stepped back", model, tests)


def load(task, seed):
    """Training texts, their given labels, and test sets by name, with true labels."""
    name = {NEWS: "noisyag", CLINC: "clinc"}.get(task, "banking77")
    table = pd.read_csv(data_file(f"text/{name}.csv.gz"))
    train, test = table[table["split"] == "train"], table[table["split"] == "test"]
    if name == "banking77":
        with np.load(data_file("text/banking77.npz")) as data:
            y, truth = data["y_train_true"].astype(int), data["y_test"]
        by_name = np.unique(train["label"].groupby(y).first(), return_inverse=True)[1]
        y, truth = by_name[y], by_name[truth]
        test, even = test.assign(truth=truth), y % 2 == 0
        given = flip_labels(y[even] // 2, 0.3 * (task == NOISY), random_state=seed)
        tests = {task: test[truth % 2 == 0]}
        tests |= {"The same, new classes": test[truth % 2 == 1]} if task == NOISY else {}
        return train["text"][even].tolist(), given, tests
    if task == NEWS:
        train, test = (
            train.sample(NEWS_TEXTS, random_state=seed),
            test.sample(600, random_state=seed),
        )
    given = pd.factorize(train["label"])[0]
    return train["text"].tolist(), given, {task: test.dropna(subset="truth")}


def scored(method, encode, tests):
    for task, test in tests.items():
        score = nm.evaluation.map_at_r(encode(test["text"].tolist()), test["truth"].to_numpy())
        yield {"task": task, "method": method, "score": score}


def by_model(method, model, tests):
    return scored(method, lambda texts: encode_texts(model, texts), tests)


def by_adapter(raw, adapter, tests):
    for name, test in tests.items():
        U = encode_texts(raw, test["text"].tolist())
        yield from scored("Raw model", lambda _, U=U: U, {name: test})
        yield from scored("`EmbeddingAdapter`", lambda _, U=U: adapter.transform(U), {name: test})


def label_trial(task, seed):
    (texts, given, tests), raw = load(task, seed), load_text_model(TEXT_MODEL)
    U, rows = encode_texts(raw, texts), np.arange(len(texts))
    yield from by_adapter(raw, nm.EmbeddingAdapter(random_state=seed).fit(U, given), tests)
    drills = {PLAIN: LabelDrill(rows, given, SupConLoss)}
    if task != CLEAN:
        # It goes through the rows that it keeps more often.
        kept = np.resize(rows[~peers.Cleanlab(U, given).flags], len(rows))
        drills[CLEANLAB] = LabelDrill(kept, given, SupConLoss)
    if task in (NOISY, CLEAN):
        drills[ALONE] = LabelDrill(rows, given, nm.losses.RobustNCALoss)
    for method, drill in drills.items():
        yield from trained(method, raw, texts, drill, seed, tests)
    yield from by_model(TUNE, nm.tune(raw, texts, given, random_state=seed), tests)


def click_trial(seed):
    """Three texts in four each click one of the others: of their class, or for 30% any."""
    (texts, y, tests), rng = load(CLEAN, seed), np.random.default_rng(seed)
    queries, documents = np.split(rng.permutation(len(y)), [len(y) * 3 // 4])
    own = [rng.choice(documents[y[documents] == y[query]]) for query in queries]
    clicked = np.where(rng.random(len(own)) < 0.3, rng.choice(documents, len(own)), own)
    pairs, raw = np.column_stack([queries, clicked]), load_text_model(TEXT_MODEL)
    tests = {CLICKS: tests[CLEAN]}
    both = np.vstack([pairs, np.column_stack([queries, rng.permutation(clicked)])])
    U, adapter = encode_texts(raw, texts), nm.EmbeddingAdapter(random_state=seed)
    yield from by_adapter(raw, adapter.fit_pairs(U, both, np.arange(len(both)) < len(pairs)), tests)
    for method, loss in [
        ("In-batch negatives", InBatchLoss),
        ("`RobustRankingLoss` alone", nm.losses.RobustRankingLoss),
    ]:
        yield from trained(method, raw, texts, ClickDrill(pairs, loss), seed, tests)
    yield from by_model(TUNE, nm.tune(raw, texts, pairs=pairs, random_state=seed), tests)


def table_of(results):
    return as_table(means(results, "method", "task", "score"))


def banking():
    return {"MAP": table_of(run_all(label_trial, product([NOISY, CLEAN], SEEDS)))}


def other_sets():
    def trial(task, seed):
        return click_trial(seed) if task == CLICKS else label_trial(task, seed)

    results = run_all(trial, product([NEWS, CLINC, CLICKS], SEEDS))
    of_clicks = results["task"] == CLICKS
    return {"labels": table_of(results[~of_clicks]), "clicks": table_of(results[of_clicks])}


def times():
    """A step's forward and backward pass, by turns on the same batches; and the whole command."""
    (texts, given, _), model = load(NOISY, SEED), load_text_model(TEXT_MODEL).eval()
    losses = {PLAIN: SupConLoss(), "`RobustNCALoss`": nm.losses.RobustNCALoss()}
    drill, spent = LabelDrill(np.arange(len(given)), given, None), {name: [] for name in losses}
    for at, batch in enumerate(drill.epoch(BATCH_SIZE, np.random.default_rng(SEED))):
        for name in [*losses][:: 1 if at % 2 else -1]:
            start = time.perf_counter()
            drill.score(losses[name], batch, lambda rows: embed(model, texts, rows)).backward()
            spent[name].append(time.perf_counter() - start)
    steps = {
        name: {"Milliseconds a step": round(1e3 * np.mean(s[2:]))} for name, s in spent.items()
    }
    with TemporaryDirectory() as folder:
        pd.DataFrame({"text": texts, "label": given}).to_csv(f"{folder}/t.csv", index=False)
        call = [sys.executable, "-m", "noisymetric", "tune", "t.csv", "--label", "label", "-o", "m"]
        seconds, peak, _ = measured(call, folder)
    return {"steps": steps, "command": {TUNE: {"Seconds": seconds, "Peak MB": peak}}}
