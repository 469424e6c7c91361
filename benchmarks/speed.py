"""Time, peak memory and accuracy of single fits. Each is a process that runs workloads.py."""

import json
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
from common import SEED, data_file, measured
from workloads import timed

from noisymetric.core.index import nearest_roughly
from noisymetric.core.neighbors import nearest


def run(workload, method, size):
    """The peak megabytes of a workload, and what it returns."""
    python = os.environ["METRIC_LEARN_PYTHON"] if "metric-learn" in method else sys.executable
    script = Path(__file__).with_name("workloads.py")
    _, peak, printed = measured([python, script, workload, method, str(size)])
    return peak, json.loads(printed)


def measure(rows):
    """``rows`` gives the workload, the method and the size for each title."""
    table = {}
    for title, (workload, method, size) in rows.items():
        peak, (seconds, accuracy) = run(workload, method, size)
        table[title] = {
            "Seconds": round(seconds, 3),
            "Peak MB": peak,
            "Accuracy (%)": round(100 * accuracy, 3),
        }
    return {"fits": table}


def nca():
    return measure({"scikit-learn": ("nca", "sklearn", 5000), "noisymetric": ("nca", "NCA", 5000)})


def metric_learn():
    names = ("metric-learn LMNN", "LMNN", "metric-learn ITML", "ITML")
    return measure({name: ("digits", name, 1257) for name in names})


def beside_metric_learn(name, splits=5):
    """Means over the small tables on which metric-learn does not fail."""
    ours, theirs = (run("small_tables", side + name, splits)[1] for side in ("", "metric-learn "))
    both = np.array([[ours[table], found] for table, found in theirs.items() if found])
    seconds, scores = both[..., 0].mean(axis=0), 100 * both[..., 1]
    figures = {
        "Score (%)": scores[:, 0].mean(),
        "Theirs (%)": scores[:, 1].mean(),
        "Worst gap": np.min(scores[:, 0] - scores[:, 1]),
        "CPU ms": 1000 * seconds[0],
        "Their CPU ms": 1000 * seconds[1],
        "Times as fast": seconds[1] / seconds[0],
    }
    return {"Tables": len(both)} | {title: round(float(x), 3) for title, x in figures.items()}


def shared_learners():
    names = ("RCA", "MMC", "SDML", "LSML", "SCML", "MLKR")
    quick = [side + name for name in ("RCA", "SDML", "LSML") for side in ("metric-learn ", "")]
    larger = measure({name: ("wide_table", name, 50_000) for name in quick})["fits"]
    return {"fits": {name: beside_metric_learn(name) for name in names}, "larger": larger}


def large():
    return measure(
        {
            "`audit_labels`, 20,000 × 128": ("audit128", "audit", 20_000),
            "`audit_labels`, 200,000 × 128": ("audit128", "audit", 200_000),
            "RobustNCA, 100,000 × 64": ("labels64", "RobustNCA", 100_000),
            "LatentKISSME, 1,000,000 × 128": ("labels128", "LatentKISSME", 1_000_000),
            "ReKISSME, 1,000,000 pairs": ("pairs", "ReKISSME", 1_000_000),
            "KISSME, 1,000,000 pairs": ("pairs", "KISSME", 1_000_000),
        }
    )


def index():
    """Rows with the spreads of real sentence vectors but none of their clusters, which is the hard
    case. Each query is a row, moved by 0.6 of its length."""
    with np.load(data_file("real_noise/noisyag.npz")) as data:
        spreads = np.sqrt(np.linalg.eigvalsh(np.cov(data["X_train"].T))[-128:], dtype="f4")
    table, rng = {}, np.random.default_rng(SEED)
    for n in (50_000, 100_000, 400_000):
        gallery, shifts = spreads * rng.standard_normal((2, n, 128), "f4")
        queries = gallery + 0.6 * shifts
        seconds, (_, found) = timed(partial(nearest_roughly, gallery, 8, queries))
        exact, (_, true) = timed(partial(nearest, gallery, 8, queries[:2000]))
        table[f"{n:,} against {n:,}"] = {
            "Seconds": round(seconds, 3),
            "Seconds: exact search": round(exact * n / 2000, 3),
            "Recall (%)": round(100 * np.any(found[:2000] == true[:, :1], axis=1).mean(), 3),
        }
    return {"search": table}
