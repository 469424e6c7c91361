"""Time, peak memory and accuracy, beside the peers and the bare matrix products.

    python benchmarks/speed.py [--metric-learn PYTHON] [GROUP ...]

PYTHON is an interpreter that has metric-learn, which needs scikit-learn 1.7.2. Each run is a
process of its own, so its peak memory includes Python, the libraries and the input. Without the
option, metric-learn's rows are left out. The group lomo needs NOISYMETRIC_DATA.
"""

import argparse
import json
import resource
import subprocess
import sys

import workloads

GROUPS = {
    "nca": [("nca", "sklearn", 5000), ("nca", "NCA", 5000), ("nca", "NCA exact", 5000)],
    "digits": [
        ("digits", name, 1257)
        for name in ("metric-learn LMNN", "LMNN", "metric-learn ITML", "ITML")
    ],
    "iris": [("iris", name, 120) for name in ("metric-learn LMNN", "ReKISSME", "ReKISSME paper")],
    "gradient": [("gradient", name, 10_000) for name in ("products", "kernel", "sklearn")],
    "robust-nca": [("labels64", "RobustNCA exact", 10_000)]
    + [("labels64", "RobustNCA", n) for n in (10_000, 100_000)],
    "latent": [("labels128", "LatentKISSME", n) for n in (100_000, 1_000_000)]
    + [("labels128", "products", 1_000_000)]
    + [("labels128", "LatentKISSME exact", 100_000)],
    "identities": [("identities", name, 100_000) for name in ("products", "LatentKISSME")],
    "classifier": [("labels64", name, 6000) for name in ("audit exact", "audit")]
    + [("labels64", "audit", 10_000)]
    + [("audit128", "audit", n) for n in (20_000, 200_000)],
    "pairs": [("pairs", name, 1_000_000) for name in ("products", "KISSME", "ReKISSME exact")]
    + [("pairs", "ReKISSME", m) for m in (1_000_000, 10_000_000)],
    "lomo": [("pictures", "LOMO", 1264)],
    "wide": [("wide", name, 600) for name in ("KISSME", "ReKISSME", "LatentKISSME")],
}


def measure(workload, method, size):
    seconds, accuracy = getattr(workloads, workload)(method, int(size))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
    print(json.dumps([seconds, megabytes, accuracy]))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--metric-learn", metavar="PYTHON")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        return measure(*args.one)
    print("| Work | Size | Method | Seconds | Peak MB | Accuracy |\n|---|--:|---|--:|--:|--:|")
    for group in args.groups or GROUPS:
        for workload, method, size in GROUPS[group]:
            python = args.metric_learn if method.startswith("metric-learn") else sys.executable
            if python is None:
                continue
            command = [python, __file__, "--one", workload, method, str(size)]
            seconds, peak, accuracy = json.loads(subprocess.check_output(command))
            score = "" if accuracy is None else f"{100 * accuracy:.1f}"
            print(
                f"| {workload} | {size:,} | {method} | {seconds:.3g} | {peak:.0f} | {score} |",
                flush=True,
            )
    return None


if __name__ == "__main__":
    main()
