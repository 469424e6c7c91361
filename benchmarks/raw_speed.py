"""Time and memory of `noisymetric audit` on made-up mixed tables and short texts.

python benchmarks/raw_speed.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import timed_command
from sklearn.metrics import f1_score

from noisymetric.noise import flip_labels

CLASSES = 10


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


def audit(kind, n):
    rng = np.random.default_rng(0)
    true = rng.integers(CLASSES, size=n)
    given = flip_labels(true, 0.2, random_state=0)
    table = pd.DataFrame(
        mixed(true, rng) if kind == "20 mixed columns" else {"text": texts(true, rng)}
    )
    with TemporaryDirectory() as folder:
        table.assign(label=given).to_csv(Path(folder, "t.csv"), index=False)
        seconds, peak = timed_command(folder, "audit t.csv --label label -o s.csv")
        flags = pd.read_csv(Path(folder, "s.csv"), usecols=["row", "suspect"]).sort_values("row")
    f1 = 100 * f1_score(given != true, flags["suspect"])
    print(f"| {kind} | {n:,} | {seconds:.0f} | {peak:.0f} | {f1:.1f} |", flush=True)


if __name__ == "__main__":
    print("| | Rows | Seconds | Peak MB | F1 |\n|---|--:|--:|--:|--:|")
    for kind in ("20 mixed columns", "short texts"):
        for n in (10_000, 100_000):
            audit(kind, n)
