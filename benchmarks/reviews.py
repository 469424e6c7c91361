"""What reviews earn on the six real tasks, with the true labels as the reviewer."""

import shutil
import signal
import subprocess
import sys
import time
from copy import copy
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import SEED, as_table, means, run_all, side_by_side
from peers import Cleanlab
from real_noise import REAL, SEEDS, load, seconds
from scipy.stats import binomtest
from sklearn.metrics import f1_score

import noisymetric as nm

STEPS, REPORTED = [0, 50, 100, 150, 200, 400, 800], 200
SHOWN = [50, REPORTED, 800]
DRAWS = 5
"""Runs of reviews for each audit. Which rows come up is chance, and it moves every figure."""
OURS, PEER, RANDOM = "noisymetric", "cleanlab", "a random sample"
SLIPS, TOP = "noisymetric, 5% of the reviews wrong", "noisymetric, reviewing only the top"
MEASURES = ["F1", "Accuracy", "Error of the rate", "The interval holds", "Its width"]


def rate_scores(wrong, rate, low=None, high=None):
    scores = {"Error of the rate": abs(rate - wrong.mean())}
    if low is not None:
        scores |= {
            "The interval holds": float(low <= wrong.mean() <= high),
            "Its width": high - low,
        }
    return scores


def ours(audit, true, wrong, test, method, seed, steps):
    rng, reviewed, c = np.random.default_rng(seed), np.full(len(true), np.nan), true.max() + 1
    for n in steps:
        count = n - np.isfinite(reviewed).sum()
        if method == TOP:
            rows = np.argsort(np.where(np.isnan(reviewed), -audit.table["p_wrong"], 1))[:count]
        else:
            rows = audit.next_to_review(count, random_state=rng)
        slips = (method == SLIPS) & (rng.random(count) < 0.05)
        reviewed[rows] = (true[rows] + slips * rng.integers(1, c, count)) % c
        audit = audit.review(reviewed)
        scores = {
            "F1": f1_score(wrong, audit.table["suspect"]),
            "Accuracy": audit.model.score(*test),
        }
        yield method, n, scores | rate_scores(wrong, audit.noise_rate, *audit.noise_range)


def with_corrections(peer, rows, true, wrong, test):
    """The peer once ``rows`` are checked: flagged if wrong, and trained on as corrected."""
    mended, flags = copy(peer), peer.flags.copy()
    mended.given, mended.flags = peer.given.copy(), peer.flags.copy()
    mended.given[rows], mended.flags[rows], flags[rows] = true[rows], False, wrong[rows]
    accuracy = np.mean(mended.predict(test[0]) == test[1])
    return {"F1": f1_score(wrong, flags), "Accuracy": accuracy} | rate_scores(wrong, flags.mean())


def theirs(X, given, true, test):
    """Of cleanlab's two rankings, each measure takes the better."""
    peer, wrong = Cleanlab(X, given), given != true
    for n in SHOWN:
        both = [
            with_corrections(peer, np.argsort(-r)[:n], true, wrong, test) for r in peer.rankings
        ]
        best = {k: (min if "Error" in k else max)(one[k] for one in both) for k in both[0]}
        yield PEER, n, best
    for n, seed in product([REPORTED], range(SEED, SEED + 100)):
        rows = np.random.default_rng(seed).permutation(len(X))[:n]
        interval = binomtest(int(wrong[rows].sum()), n).proportion_ci(0.9, "wilson")
        found = with_corrections(peer, rows, true, wrong, test) if seed == SEED else {}
        yield RANDOM, n, found | rate_scores(wrong, wrong[rows].mean(), *interval)


def trial(task, seed):
    X, true, given, *test = load(task)
    audit = nm.audit_labels(X, given, random_state=seed)
    few = STEPS[: STEPS.index(REPORTED) + 1]
    plans = [(OURS, draw, few if draw else STEPS) for draw in range(DRAWS)]
    runs = [
        ours(audit, true, given != true, test, method, (seed, draw), steps)
        for method, draw, steps in [*plans, (SLIPS, 0, few), (TOP, 0, few)]
    ]
    runs += [theirs(X, given, true, test)] * (seed == SEED)
    for method, n, scores in (row for run in runs for row in run):
        yield {"task": task, "method": method, "reviews": n, **scores}


def accuracy():
    results = run_all(trial, product(REAL, SEEDS))
    last = results[results["reviews"] == REPORTED]
    summary = 100 * last.groupby("method")[MEASURES].mean().loc[[OURS, PEER, RANDOM, SLIPS, TOP]]
    both = results[results["method"].isin([OURS, PEER]) & results["reviews"].isin(SHOWN)]
    counts = side_by_side(both, "reviews", {name: name for name in MEASURES[:3]})
    by_task = means(last, "task", "method", "F1")[[PEER, OURS]]
    return {
        "after 200": as_table(summary),
        "counts": as_table(counts.drop(REPORTED).rename("{} reviews".format)),
        "tasks": as_table(by_task.add_prefix("F1: ")),
    }


def key_presses(X, given):
    """Milliseconds from a key to the next case in a browser, at ten keys a second."""
    from playwright.sync_api import sync_playwright

    timed = """() => new Promise((done) => {
        const start = performance.now();
        new MutationObserver(() => requestAnimationFrame(() => done(performance.now() - start)))
            .observe(document.getElementById("case"), { childList: true });
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "k", bubbles: true }));
    })"""
    words = [sys.executable, "-m", "noisymetric", "review", "t.npz", "--label", "y", "--no-browser"]
    with TemporaryDirectory() as folder, sync_playwright() as driver:
        np.savez(Path(folder, "t.npz"), X=X, y=given)
        with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
            try:
                browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page()
                page.goto(server.stdout.readline().split()[-1])
                page.wait_for_selector(".card")
                return [time.sleep(0.1) or page.evaluate(timed) for _ in range(200)]
            finally:
                server.send_signal(signal.SIGTERM)


def made_up(n=200_000):
    """Features, true labels and given labels."""
    rng = np.random.default_rng(SEED)
    true = rng.integers(10, size=n)
    X = (rng.normal(size=(n, 128)) + rng.normal(size=(10, 128))[true] / 3).astype("f")
    return X, true, nm.noise.flip_labels(true, 0.3, random_state=rng)


def times():
    table = {}
    for X, true, given in [load("cifar10n single")[:3], made_up()]:
        audit = nm.audit_labels(X, given, random_state=SEED)
        reviewed, start = np.full(len(X), np.nan), time.perf_counter()
        rows = audit.next_to_review(REPORTED, random_state=SEED)
        reviewed[rows] = true[rows]
        audit.review(reviewed)
        table[f"{len(X):,} × {X.shape[1]}"] = {
            "Seconds: the first call": time.perf_counter() - start,
            "Seconds: later ones": seconds(audit.review, reviewed),
        }
    return {"seconds": as_table(pd.DataFrame(table).T)}


def page_times():
    X, _, given = made_up()
    waits = np.percentile(key_presses(X, given), [50, 95, 100]).round()
    row = dict(zip(["Median", "95th percentile", "Slowest"], map(int, waits), strict=True))
    return {"keys": {"Milliseconds": row}}
