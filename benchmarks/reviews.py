"""What reviews earn on real mistakes, with the true labels as reviewers, who may slip."""

import shutil
import signal
import subprocess
import sys
import time
from copy import copy
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import rules
from common import SEED, as_table, data_file, means, run_all, side_by_side
from peers import Cleanlab
from real_noise import REAL, SEEDS, load, seconds
from scipy.stats import binomtest
from sklearn.metrics import f1_score

import noisymetric as nm

ROUND, REPORTED = 50, 200
SHOWN = [50, REPORTED, 800]
MIXTRAL = "semeval mixtral"
DRAWS = 5
"""Runs of reviews for each audit. Which rows come up is chance, and it moves every figure."""
OURS, PEER, RANDOM = "one trusted reviewer", "cleanlab", "a random sample"
SLIPS, TOP = "two reviewers who slip on 5%", "reviewing only the top"
NAMED = "one named reviewer who is always right"
POOR = "the trusted one, and 2,000 answers that are 70% right"
ECHO = "the trusted one, and 2,000 answers of a model of the given labels"
MEASURES = ["F1", "Accuracy", "Error of the rate", "The interval holds", "Its width"]


def rate_scores(wrong, rate, low=None, high=None):
    scores = {"Error of the rate": abs(rate - wrong.mean())}
    if low is not None:
        scores |= {
            "The interval holds": float(low <= wrong.mean() <= high),
            "Its width": high - low,
        }
    return scores


def answers(name, rows, true, slips, rng, **more):
    c = true.max() + 1
    labels = (true[rows] + (rng.random(len(rows)) < slips) * rng.integers(1, c, len(rows))) % c
    return pd.DataFrame({"item": rows, "reviewer": name, "label": labels, **more})


def in_rounds(audit, true, names, slips, rng):
    """Second looks come out of the budget, and go to the other reviewer if there is one."""
    table, turn = None, {}
    for _ in range(REPORTED // ROUND):
        rows = audit.next_to_review(ROUND, random_state=rng)
        turn |= {row: (turn.get(row, at) + 1) % len(names) for at, row in enumerate(rows)}
        who = [names[turn[row]] for row in rows]
        table = pd.concat([table, answers(who, rows, true, slips, rng)])
        audit = replace(audit, findings=audit.judge.judge(table)[1])  # no classifier is needed yet
    return table


def plans(audit, true, draw, rng):
    """Each way to review: its name, its number of reviews and their table."""
    rows, many = audit.next_to_review(800, random_state=rng), rng.permutation(len(true))[:2000]
    trusted = answers("ana", rows, true, 0, rng, status="final")
    for n in [REPORTED] if draw else SHOWN:
        yield OURS, n, trusted[:n]
    yield SLIPS, REPORTED, in_rounds(audit, true, ["ana", "bo"], 0.05, rng)
    yield POOR, REPORTED, pd.concat([trusted[:REPORTED], answers("llm", many, true, 0.3, rng)])
    if not draw:
        echo = answers("llm", many, audit.judge.unreviewed.evidence.predicted, 0, rng)
        yield ECHO, REPORTED, pd.concat([trusted[:REPORTED], echo])
        yield NAMED, REPORTED, in_rounds(audit, true, ["ana"], 0, rng)
        top = np.argsort(-audit.table["p_wrong"].to_numpy())[:REPORTED]
        yield TOP, REPORTED, answers("ana", top, true, 0, rng, status="final")


def ours(audit, true, wrong, test, seed):
    for draw in range(DRAWS):
        for method, n, table in plans(audit, true, draw, np.random.default_rng((seed, draw))):
            # Training the classifier again takes most of the time, and changes no verdict.
            after = None if draw else audit.review(table)
            found = after.findings if after else audit.judge.judge(table)[1]
            scores = {"F1": f1_score(wrong, found.suspect)}
            if after:
                scores["Accuracy"] = after.model.score(*test)
            yield method, n, scores | rate_scores(wrong, found.p_wrong.mean(), *found.noise_range)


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


def load_task(task):
    if task != MIXTRAL:
        return load(task)
    X, _, true, *test = rules.load("semeval")
    table = pd.read_csv(data_file("rules/semeval.csv.gz")).query("split == 'train'")
    known = table["mixtral"].notna().to_numpy()
    return X[known], true[known], table["mixtral"][known].to_numpy(int), *test


def trial(task, seed):
    X, true, given, *test = load_task(task)
    runs = [ours(nm.audit_labels(X, given, random_state=seed), true, given != true, test, seed)]
    runs += [theirs(X, given, true, test)] * (seed == SEED)
    for method, n, scores in (row for run in runs for row in run):
        yield {"task": task, "method": method, "reviews": n, **scores}


def accuracy():
    load_task(MIXTRAL)  # once, to fill the cache of vectors
    results = run_all(trial, product([*REAL, MIXTRAL], SEEDS))
    last, six = results[results["reviews"] == REPORTED], results[results["task"] != MIXTRAL]
    finding = six[six["reviews"] == REPORTED].groupby("method")[MEASURES[:2]].mean()
    summary = 100 * finding.join(last.groupby("method")[MEASURES[2:]].mean())
    both = six[six["method"].isin([OURS, PEER]) & six["reviews"].isin(SHOWN)]
    named = {OURS: "noisymetric"}
    counts = side_by_side(both.replace(named), "reviews", {name: name for name in MEASURES[:3]})
    ranges = 100 * results[results["method"] == OURS].groupby("reviews")[MEASURES[3:]].mean()
    by_task = means(last, "task", "method", "F1")[[PEER, OURS, POOR]]
    by_task = by_task.rename(columns=named | {POOR: "with the 2,000 answers"})
    return {
        "after 200": as_table(summary.loc[[OURS, NAMED, SLIPS, POOR, ECHO, TOP, PEER, RANDOM]]),
        "counts": as_table(counts.join(ranges).drop(REPORTED).rename("{} reviews".format)),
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
