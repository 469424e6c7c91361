"""What reviews earn on the six real tasks, with the true labels as the reviewer.

pip install '.[bench,test]'
python benchmarks/reviews.py [accuracy] [time]

The first part draws docs/figures/reviews.png. The second needs chromium on the PATH.
"""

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
from common import SEED, run_all, show
from matplotlib.figure import Figure
from peers import Cleanlab
from real_noise import REAL, SEEDS, load, seconds
from scipy.stats import binomtest
from sklearn.metrics import f1_score

import noisymetric as nm

STEPS, REPORTED = [0, 50, 100, 150, 200, 300, 400, 600, 800], 200
DRAWS = 5
"""Runs of reviews for each audit. Which rows come up is chance, and it moves every figure."""
OURS, SLIPS, TOP = "noisymetric", "with 5% wrong reviews", "reviewing only the top"
PEER, RANDOM, TRUE = "cleanlab", "a random sample", "noisymetric on the true labels"
FIGURE = Path(__file__).parents[1] / "docs/figures/reviews.png"


def rate_scores(wrong, rate, low=None, high=None):
    scores = {"rate error": abs(rate - wrong.mean())}
    if low is not None:
        scores |= {"interval holds": float(low <= wrong.mean() <= high), "its width": high - low}
    return scores


def ours(audit, true, wrong, test, method, seed):
    rng, reviewed, c = np.random.default_rng(seed), np.full(len(true), np.nan), true.max() + 1
    for n in STEPS if method == OURS else STEPS[: STEPS.index(REPORTED) + 1]:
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
            "accuracy": audit.model.score(*test),
        }
        yield method, n, scores | rate_scores(wrong, audit.noise_rate, *audit.noise_range)


def with_corrections(peer, rows, true, wrong, test):
    """The peer once ``rows`` are checked: flagged if wrong, and trained on as corrected."""
    mended, flags = copy(peer), peer.flags.copy()
    mended.given, mended.flags = peer.given.copy(), peer.flags.copy()
    mended.given[rows], mended.flags[rows], flags[rows] = true[rows], False, wrong[rows]
    accuracy = np.mean(mended.predict(test[0]) == test[1])
    return {"F1": f1_score(wrong, flags), "accuracy": accuracy} | rate_scores(wrong, flags.mean())


def theirs(X, given, true, test):
    """Of cleanlab's two rankings, each measure takes the better."""
    peer, wrong = Cleanlab(X, given), given != true
    for n in STEPS:
        both = [
            with_corrections(peer, np.argsort(-r)[:n], true, wrong, test) for r in peer.rankings
        ]
        best = {k: (min if "error" in k else max)(one[k] for one in both) for k in both[0]}
        yield PEER, n, best
    for n, seed in product(STEPS[1:], range(SEED, SEED + 100)):
        rows = np.random.default_rng(seed).permutation(len(X))[:n]
        interval = binomtest(int(wrong[rows].sum()), n).proportion_ci(0.9, "wilson")
        found = with_corrections(peer, rows, true, wrong, test) if seed == SEED else {}
        yield RANDOM, n, found | rate_scores(wrong, wrong[rows].mean(), *interval)


def trial(task, seed):
    X, true, given, *test = load(task)
    audit = nm.audit_labels(X, given, random_state=seed)
    runs = [
        ours(audit, true, given != true, test, method, (seed, draw))
        for method, draw in [*product((OURS, SLIPS), range(DRAWS)), (TOP, 0)]
    ]
    clean = nm.RobustMetricClassifier(random_state=seed).fit(X, true).score(*test)
    runs += [[(TRUE, REPORTED, {"accuracy": clean})]]
    runs += [theirs(X, given, true, test)] * (seed == SEED)
    for method, n, scores in (row for run in runs for row in run):
        for measure, value in scores.items():
            yield {"task": task, "method": method, "reviews": n, "measure": measure, "value": value}


def draw(results):
    means = 100 * results.pivot_table("value", "reviews", ["measure", "method"])
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    titles = {
        "F1": "F1 at finding the errors (%)",
        "rate error": "Error of the noise rate (points)",
    }
    names = {OURS: OURS, PEER: "cleanlab, its worst rows", RANDOM: RANDOM}
    for axes, (measure, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for (method, name), style in zip(names.items(), ["o-", "s--", "^:"], strict=True):
            axes.plot(means[measure, method].dropna(), style, label=name, markersize=4)
        axes.set(xlabel="Reviewed rows", title=title)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    figure.savefig(FIGURE, dpi=110)


def show_accuracy():
    results = run_all(trial, product(REAL, SEEDS))
    last = results[results["reviews"] == REPORTED]
    show(f"After {REPORTED} reviews", last, "method", "measure", "value")
    for measure in ("F1", "accuracy", "rate error"):
        chosen = last[(last["measure"] == measure) & last["method"].isin([OURS, PEER])]
        show(measure, chosen, "task", "method", "value")
    show("By reviews", results[results["method"] == OURS], "reviews", "measure", "value")
    draw(results)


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


def show_time():
    rng = np.random.default_rng(SEED)
    true = rng.integers(10, size=200_000)
    large = (rng.normal(size=(len(true), 128)) + rng.normal(size=(10, 128))[true] / 3).astype("f")
    given = nm.noise.flip_labels(true, 0.3, random_state=rng)
    print("\n| Rows | audit | first review | later ones |\n|---|--:|--:|--:|")
    for X, truth, labels in [load("cifar10n single")[:3], (large, true, given)]:
        start = time.perf_counter()
        audit = nm.audit_labels(X, labels, random_state=SEED)
        reviewed, audited = np.full(len(X), np.nan), time.perf_counter()
        rows = audit.next_to_review(REPORTED, random_state=SEED)
        reviewed[rows] = truth[rows]
        audit.review(reviewed)
        times = audited - start, time.perf_counter() - audited, seconds(audit.review, reviewed)
        print(
            f"| {len(X):,} × {X.shape[1]} | {' | '.join(f'{t:.1f}' for t in times)} |", flush=True
        )
    middle, high, most = np.percentile(key_presses(large, given), [50, 95, 100])
    print(f"\nKey press to next case, ms: median {middle:.0f}, 95% {high:.0f}, most {most:.0f}")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["accuracy", "time"]
    if "accuracy" in parts:
        show_accuracy()
    if "time" in parts:
        show_time()
