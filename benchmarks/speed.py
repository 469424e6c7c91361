"""Time, peak memory and accuracy of single fits. Each is a process that runs workloads.py."""

import json
import os
import sys
from pathlib import Path

from common import measured


def measure(rows):
    """``rows`` gives the workload, the method and the size for each title."""
    table = {}
    for title, (workload, method, size) in rows.items():
        python = os.environ["METRIC_LEARN_PYTHON"] if "metric-learn" in method else sys.executable
        script = Path(__file__).with_name("workloads.py")
        _, peak, printed = measured([python, script, workload, method, str(size)])
        seconds, accuracy = json.loads(printed)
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
