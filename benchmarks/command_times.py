"""Time, peak memory and quality of whole commands, on large made-up files."""

import compileall
import sys
import time
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

import matching
import numpy as np
import pandas as pd
from common import SEED, measured
from crowds import dawid_skene
from search import agreement
from sklearn.metrics import f1_score

import noisymetric as nm
from noisymetric.io.write import write_table
from noisymetric.noise import flip_labels

CLASSES = 10


def timed(folder, words):
    seconds, peak, _ = measured([sys.executable, "-m", "noisymetric", *words.split()], folder)
    return {"Seconds": seconds, "Peak MB": peak}


def score(share):
    return {"Score (%)": round(100 * float(share), 3)}


def texts(y, rng, words=12):
    """From 20,000 made-up words with Zipf's frequencies. A third depend on the class."""
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    vocabulary = np.array(["".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(20_000)])
    ranks = (
        rng.zipf(1.3, (len(y), words)) + (rng.random((len(y), words)) < 1 / 3) * 1000 * y[:, None]
    )
    return [" ".join(row) for row in vocabulary[ranks % len(vocabulary)]]


def mixed(y, rng):
    """8 numbers with gaps, 8 categories of 3 to 5,000 values, 2 booleans, a date and a text."""
    n, columns = len(y), {}
    for j in range(8):
        values = rng.normal(size=CLASSES)[y] + rng.normal(size=n)
        columns[f"number {j}"] = np.where(rng.random(n) < 0.05, np.nan, values.round(3))
    for j, size in enumerate([3, 4, 5, 8, 12, 30, 100, 5000]):
        codes = np.where(rng.random(n) < 0.2, y % size, rng.integers(size, size=n))
        columns[f"category {j}"] = [f"value {code}" for code in codes]
    for j in range(2):
        columns[f"boolean {j}"] = np.where(rng.random(n) < 0.3 + 0.04 * y, "yes", "no")
    columns["date"] = np.datetime64("2020-01-01") + rng.integers(1500, size=n) + 30 * y
    return {**columns, "note": texts(y, rng, 6)}


def audit_rows(folder, columns, n, name="t.csv"):
    rng = np.random.default_rng(0)
    true = rng.integers(CLASSES, size=n)
    given = flip_labels(true, 0.2, random_state=0)
    write_table(pd.DataFrame(columns(true, rng)).assign(label=given), folder / name)
    words, runs = f"audit {name} --label label -o s.csv", 3 if n <= 10_000 else 1
    cost = sorted((timed(folder, words) for _ in range(runs)), key=itemgetter("Seconds"))[runs // 2]
    flags = pd.read_csv(folder / "s.csv", usecols=["row", "suspect"]).sort_values("row")
    return cost | score(f1_score(given != true, flags["suspect"]))


def text_column(y, rng):
    return {"text": texts(y, rng)}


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


def audit_votes(folder, classes, n):
    true = write_crowd(folder, n, classes)
    cost = timed(folder, "audit X.npy --votes votes.csv -o items.csv")
    found = pd.read_csv(folder / "items.csv", index_col="row").sort_index()["likeliest"]
    return cost | score(np.mean(found == true))


def peer_votes(folder, classes, n):
    true, votes = write_crowd(folder, n, classes), pd.read_csv(folder / "votes.csv")
    start, found = time.perf_counter(), dawid_skene(votes).argmax(axis=1)
    return {"Seconds": round(time.perf_counter() - start, 3)} | score(np.mean(found == true))


def citations(n):
    """Two tables of n citations, from DBLP-ACM's own words. The second has slips, and a fifth of
    its records are new."""
    records, rng = matching.load("DBLP-ACM")[0].dropna(), np.random.default_rng(SEED)

    def draw(name, length):
        words = np.array(" ".join(records[name]).split(), object)
        return rng.choice(words, (n + n // 5, length))

    fields = {"title": draw("title", 8), "authors": draw("authors", 6)}
    others = {name: rng.choice(records[name], n + n // 5) for name in ("venue", "year")}
    tables = []
    for rows, slips in [(slice(n), 0), (slice(n // 5, None), 0.15)]:
        texts = {
            name: [
                " ".join(filter(None, row))
                for row in np.where(rng.random(words.shape) < slips, "", words)[rows]
            ]
            for name, words in fields.items()
        }
        tables.append(pd.DataFrame(texts | {name: cells[rows] for name, cells in others.items()}))
    return tables


def match(folder, n):
    records, second = pd.concat(citations(5000)), np.arange(10_000) >= 5000
    near = matching.five_nearest(records, second)
    pairs = near[np.random.default_rng(SEED).choice(25_000, 2000, False)]
    marks = pairs[:, 1] - pairs[:, 0] == 4000
    nm.Matcher().fit_pairs(records, pairs, marks, sources=second).save(folder / "model.npz")
    for side, table in zip("ab", citations(n), strict=True):
        table.to_csv(folder / f"{side}.csv", index=False)
    cost = timed(folder, "match model.npz a.csv b.csv -o found.csv")
    found = pd.read_csv(folder / "found.csv")
    right = np.sum(found["first"] - found["second"] == n // 5)
    return cost | score(2 * right / (len(found) + n - n // 5))


def fit_triplets(folder, n):
    """Ten triplets a row. Sixteen of the 128 columns decide them, and a tenth are flipped."""
    rng = np.random.default_rng(SEED)
    X = rng.standard_normal((n, 128), "f4")
    true = (rng.integers(n, size=(10 * n, 1)) + rng.integers(1, n // 3, (10 * n, 3)).cumsum(1)) % n
    near, far = (np.linalg.norm(X[true[:, 0], :16] - X[true[:, k], :16], axis=1) for k in (1, 2))
    true = np.where((near > far)[:, None], true[:, [0, 2, 1]], true)
    given = np.where(rng.random((10 * n, 1)) < 0.1, true[:, [0, 2, 1]], true)
    np.save(folder / "X.npy", X)
    table = pd.DataFrame(given, columns=["anchor", "nearer", "farther"])
    table.to_csv(folder / "t.csv", index=False)
    cost = timed(folder, "fit X.npy --triplets t.csv -o model.npz")
    return cost | score(agreement(nm.load(folder / "model.npz").transform(X), true[:100_000]))


JOBS = {
    "`audit`, a workbook with 200 rows of 20 mixed columns": (audit_rows, mixed, 200, "t.xlsx"),
    "`audit`, 10,000 such rows in a CSV file": (audit_rows, mixed, 10_000),
    "`audit`, 100,000 such rows": (audit_rows, mixed, 100_000),
    "`audit`, 100,000 short texts": (audit_rows, text_column, 100_000),
    "`audit --votes`, 1,000,000 votes on 300 classes": (audit_votes, 300, 200_000),
    "`audit --votes`, 1,000,000 votes on 10 classes": (audit_votes, 10, 200_000),
    "crowd-kit's Dawid-Skene on the latter": (peer_votes, 10, 200_000),
    "`match`, 100,000 against 100,000 records": (match, 100_000),
    "`fit --triplets`, 1,000,000 over 100,000 × 128": (fit_triplets, 100_000),
}


def times():
    compileall.compile_dir(Path(nm.__file__).parent, quiet=1)  # as an installation does
    table = {}
    for title, (job, *arguments) in JOBS.items():
        with TemporaryDirectory() as folder:
            table[title] = job(Path(folder), *arguments)
    return {"commands": table}
