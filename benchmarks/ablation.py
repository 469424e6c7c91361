"""What each part of the classifier earns: the change, in points, when it is taken out.

pip install '.[bench]'
python benchmarks/ablation.py ["name of a part" ...]

It runs on the data and the seeds that the defaults were developed with, and only prints.
"real" is the six tasks, "crowd" is music and LabelMe, "tables" is small tables with planted noise,
and "clean" is the UCI sets as published. Confidence should match accuracy, and few clean rows
should be flagged. A part that moves no mean is kept for its case in tests/inference/test_parts.py.
"""

import sys
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import numpy as np
import real_noise
from common import as_table, means, run_all
from noisy_labels import GROUPS, splits
from pages import table
from sklearn.metrics import f1_score

import noisymetric as nm

TASKS = [
    *product(["real"], real_noise.REAL, ["real"], [0]),
    ("BANKING77", "banking77 flipped", "real", 0),
    *product(["crowd"], GROUPS["crowd"], ["real"], [0]),
    *product(["tables"], [*GROUPS["UCI"], *GROUPS["other"]], ["uniform"], [0]),
    *product(["tables"], GROUPS["UCI"], ["asymmetric"], [0]),
    *product(["clean"], GROUPS["UCI"], ["clean"], [0]),
]


def ablations():
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from reference.ablations import WITHOUT

    return {"nothing": nullcontext(), **WITHOUT}


def trial(part, task):
    group, name, noise, seed = task
    embedded = group in ("real", "BANKING77")
    for X, true, given, X_test, y_test in (
        [real_noise.load(name, seed)] if embedded else splits(name, noise, seed)
    ):
        with ablations()[part]:
            audit = nm.audit_labels(X, given, random_state=seed)
        proba, flags = audit.model.predict_proba(X_test), audit.table["suspect"]
        accuracy = np.mean(audit.classes[proba.argmax(axis=1)] == y_test)
        found = (
            {"flagged": flags.mean()}
            if group == "clean"
            else {"F1": f1_score(given != true, flags)}
        )
        scores = {"accuracy": accuracy, **found}
        if group == "tables":
            scores["confidence"] = proba.max(axis=1).mean()
        for measure, value in scores.items():
            yield {"part": part, "column": f"{group} {measure}", "value": value}


if __name__ == "__main__":
    parts = ["nothing", *sys.argv[1:]] if sys.argv[1:] else list(ablations())
    results = run_all(trial, product(parts, TASKS))
    scores = means(results, "part", "column", "value")
    print(f"With every part\n\n{table(as_table(scores.loc[['nothing']]))}\n")
    print(f"Without one\n\n{table(as_table(scores.drop('nothing') - scores.loc['nothing']))}")
