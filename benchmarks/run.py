"""Run benchmarks, write their result files, and renew the pages that show them.

    python benchmarks/run.py all                      or accuracy, or timing
    python benchmarks/run.py docs/results-crowds.md   the parts that a page shows
    python benchmarks/run.py crowds linking           these parts
    python benchmarks/run.py --render                 only fill the pages from the result files

docs/benchmarks.md says what the parts need.
"""

import argparse
import os
import pkgutil
import platform
import re
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pages

TUNING = "cleanlab", "pytorch-metric-learning", "sentence-transformers"
ACCURACY = {
    "real-noise": ("real_noise:accuracy", "cleanlab"),
    "reviews": ("reviews:accuracy", "cleanlab", "transformers"),
    "crowds": ("crowds:accuracy", "cleanlab", "crowd-kit"),
    "rules": ("rules:accuracy", "snorkel", "transformers"),
    "safeguards": ("safeguards:accuracy", "transformers"),
    "data-sets": ("data_sets:accuracy", "cleanlab", "transformers"),
    "models": ("models:accuracy",),
    "batches": ("batches:accuracy",),
    "tags": ("tag_audits:accuracy", "cleanlab", "transformers"),
    "numbers": ("number_audits:accuracy", "cleanlab", "transformers"),
    "ratings": ("ratings:accuracy",),
    "product-votes": ("matching:product_votes", "crowd-kit"),
    "linking": ("matching:linking", "splink"),
    "linking-dedupe": ("matching:by_dedupe", "dedupe"),
    "match-reviews": ("match_reviews:from_no_marks",),
    "triplets": ("search:food_triplets", "metric-learn"),
    "search": ("search:labels_and_marks",),
    "tuning-banking": ("tuning:banking", *TUNING),
    "tuning-others": ("tuning:other_sets", *TUNING),
    "raw-tables": ("raw_files:tables", "cleanlab"),
    "unseen-tables": ("raw_files:unseen", "cleanlab"),
    "raw-texts": ("raw_files:texts", "cleanlab"),
    "pretrained": ("raw_files:pretrained", "cleanlab", "transformers"),
    "labels": ("noisy_labels:classifiers", "cleanlab"),
    "random-labels": ("noisy_labels:chance",),
    "metrics": ("noisy_labels:metrics",),
    "pairs": ("noisy_pairs:metrics",),
    "pair-audits": ("noisy_pairs:audits",),
    "uci": ("papers:uci",),
    "ward": ("papers:ward",),
    "viper": ("papers:viper",),
}
"""Each part's function, which returns its tables, and the packages whose versions matter."""
TIMING = {
    "audit-times": ("real_noise:times", "cleanlab"),
    "data-set-times": ("data_sets:times", "cleanlab"),
    "value-times": ("number_audits:times", "cleanlab"),
    "review-times": ("reviews:times",),
    "page-times": ("reviews:page_times",),
    "command-times": ("command_times:times", "crowd-kit"),
    "part-times": ("in_parts:times", "distributed"),
    "index-times": ("speed:index", "faiss-cpu"),
    "nca-times": ("speed:nca", "scikit-learn"),
    "metric-learn-times": ("speed:metric_learn", "metric-learn"),
    "shared-learner-times": ("speed:shared_learners", "metric-learn"),
    "tuning-times": ("tuning:times", *TUNING[1:]),
    "large-times": ("speed:large",),
}
"""These need a quiet machine."""
PARTS = ACCURACY | TIMING
GROUPS = {"all": PARTS, "accuracy": ACCURACY, "timing": TIMING}


def output(*call):
    return subprocess.check_output(call, cwd=pages.ROOT, text=True).strip()


def version_of(package):
    if package != "metric-learn":
        return version(package)
    if "METRIC_LEARN_PYTHON" not in os.environ:
        sys.exit("Set METRIC_LEARN_PYTHON to a Python with metric-learn: see docs/benchmarks.md.")
    code = "from importlib.metadata import version; print(version('metric-learn'))"
    return output(os.environ["METRIC_LEARN_PYTHON"], "-c", code)


def processor():
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return named[1].strip() if named else platform.processor()


def describe(part):
    from joblib import cpu_count

    changed = output("git", "status", "--porcelain", "src", "benchmarks/*.py")
    libraries = {name: version(name) for name in ("noisymetric", "numpy", "scikit-learn")}
    return {
        "command": f"python benchmarks/run.py {part}",
        "processor": processor(),
        "cores": cpu_count(),
        "commit": output("git", "rev-parse", "--short", "HEAD") + " with changes" * bool(changed),
        "versions": {"python": platform.python_version(), **libraries},
        "peers": {name: version_of(name) for name in PARTS[part][1:]},
    }


def run_here(part):
    run, start = describe(part), time.perf_counter()
    tables = pkgutil.resolve_name(PARTS[part][0])()
    run["minutes"] = round((time.perf_counter() - start) / 60, 1)
    pages.save(part, run, tables)
    pages.renew(part)


def chosen(words):
    by_page = {page.name: pages.parts_of(page) for page in pages.PAGES}
    for word in words:
        parts = [word] if word in PARTS else GROUPS.get(word) or by_page.get(Path(word).name)
        if not parts:
            sys.exit(f"{word} is no page with results, nor one of {', '.join(GROUPS | PARTS)}.")
        yield from parts


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="PAGE_OR_PART", help="\n".join(GROUPS | PARTS))
    parser.add_argument("--render", action="store_true", help="run nothing")
    parser.add_argument("--here", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.here:
        return run_here(args.here)
    if args.render == bool(args.words):
        parser.error("name pages or parts, or else give --render")
    if args.render:
        return pages.renew()
    parts, failed = list(dict.fromkeys(chosen(args.words))), []
    for package in {package for part in parts for package in PARTS[part][1:]}:
        version_of(package)  # A missing peer stops the run now, and not in an hour.
    for part in parts:
        # In a process of its own, so that neither its workers nor its failure reach the next.
        print(f"{time.strftime('%H:%M:%S')} {part}", flush=True)
        if subprocess.call([sys.executable, __file__, "--here", part]):
            failed.append(part)
    return f"These failed: {' '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(main())
