"""The audit of rows that are read in parts: from Parquet files, and on a local Dask cluster."""

import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
import pandas as pd
from common import SEED, measured
from distributed import Client
from sklearn.metrics import average_precision_score, f1_score
from workloads import gaussian_classes

import noisymetric as nm
from noisymetric.noise import flip_labels

FILE_ROWS, FILES = 1_000_000, 5


def made_up(n, seed):
    X, true = gaussian_classes(n, 128, 10, 0.9, modes=3, seed=seed)
    given = flip_labels(true, 0.3, random_state=seed)
    return X, given, given != true


def cluster():
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


def beside_memory():
    X, given, wrong = made_up(200_000, SEED)
    table, first = {}, None
    with cluster():
        for name, rows in [("In memory", X), ("On Dask", da.from_array(X, (25_000, -1)))]:
            start, found = (
                time.perf_counter(),
                nm.audit_labels(rows, given, random_state=SEED).table,
            )
            first = found["suspect"] if first is None else first
            table[name] = {
                "Seconds": round(time.perf_counter() - start, 3),
                "F1": round(100 * f1_score(wrong, found["suspect"]), 3),
                "AP": round(100 * average_precision_score(wrong, found["p_wrong"]), 3),
                "Suspects in common (%)": round(100 * found["suspect"][first].mean(), 3),
            }
    return table


def cpu_seconds():
    """Of the processes that have ended."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def audit(folder, wrong, *flags):
    words = ["audit", "parts", "--label", "label", "-o", "s.parquet"]
    before = cpu_seconds()
    seconds, peak, _ = measured([sys.executable, "-m", "noisymetric", *words, *flags], folder)
    listed = pd.read_parquet(folder / "s.parquet", columns=["row", "suspect"])
    (folder / "s.parquet").unlink()
    return {
        "Seconds": seconds,
        "F1": round(100 * f1_score(wrong[listed["row"]], listed["suspect"]), 3),
        "The command: CPU seconds": round(cpu_seconds() - before, 3),
        "The command: peak MB": peak,
    }


def on_workers(folder, wrong):
    with cluster() as client:
        row = audit(folder, wrong, "--scheduler", client.scheduler.address)
        # A new process starts at the peak of its parent, so Linux's own count is read.
        status = client.run(Path("/proc/self/status").read_text).values()
        seconds = sum(client.run(time.process_time).values())
    peak = max(int(text.partition("VmHWM:")[2].split()[0]) for text in status)
    return row | {"Workers: CPU seconds": round(seconds, 3), "A worker: peak MB": peak // 977}


def on_paper(few, many, millions=100):
    """Each cost is a straight line through those of one file and of all."""
    line = {k: few[k] + (many[k] - few[k]) * (millions - 1) / (FILES - 1) for k in few}
    return {
        "The command: CPU minutes": round(line["The command: CPU seconds"] / 60, 1),
        "The command: peak GB": round(line["The command: peak MB"] / 1000, 1),
        "Workers: CPU minutes": round(line["Workers: CPU seconds"] / 60, 1),
    }


def times():
    runs, wrong = {}, np.empty(0, bool)
    with TemporaryDirectory() as name:
        (parts := (folder := Path(name)) / "parts").mkdir()
        for k in range(1, FILES + 1):
            X, given, own = made_up(FILE_ROWS, SEED + k)
            frame = pd.DataFrame(X).add_prefix("x").assign(label=given)
            frame.to_parquet(parts / f"{k}.parquet", use_dictionary=False)
            wrong = np.append(wrong, own)
            if k in (1, FILES):
                runs[f"{k} million, alone"] = audit(folder, wrong)
                runs[f"{k} million, two workers"] = on_workers(folder, wrong)
    estimate = on_paper(runs["1 million, two workers"], runs[f"{FILES} million, two workers"])
    return {"dask": beside_memory(), "parquet": runs, "paper": {"100 million rows": estimate}}
