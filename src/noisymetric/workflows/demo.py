"""Planting noise in the Wine data, and scoring each method on it."""

from typing import Any

import pandas as pd
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from noisymetric.audit import audit_labels
from noisymetric.core.validation import check_number
from noisymetric.learners.classic.kissme import KISSME
from noisymetric.learners.robust.classifier import RobustMetricClassifier
from noisymetric.learners.robust.label_base import LabelNoiseMixin
from noisymetric.learners.robust.latent_kissme import LatentKISSME
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.learners.robust.robust_nca import RobustNCA
from noisymetric.noise import flip_labels, flip_marks, sample_pairs
from noisymetric.report import write_report
from noisymetric.workflows.paths import File

SPLITS = 5
PAIRS = 500
NEIGHBORS = 5


def _one_split(X: Any, y: Any, noise: float, seed: int) -> list[dict[str, Any]]:
    """Each method's test accuracy and noise estimate, trained on two thirds of the rows."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=seed)
    pairs, true_marks = sample_pairs(y, PAIRS // 2, random_state=seed)
    marks, labels = (
        flip_marks(true_marks, noise, random_state=seed),
        flip_labels(y, noise, random_state=seed),
    )
    scaler = StandardScaler().fit(X)
    models = [
        ("pairs", "Standardised Euclidean", scaler),
        ("pairs", "KISSME", KISSME().fit_pairs(X, pairs, marks)),
        ("pairs", "Re-KISSME", ReKISSME(random_state=seed).fit_pairs(X, pairs, marks)),
        ("labels", "Standardised Euclidean", scaler),
        ("labels", "KISSME", KISSME().fit(X, labels)),
        ("labels", "LatentKISSME", LatentKISSME().fit(X, labels)),
        ("labels", "Robust NCA", RobustNCA(random_state=seed).fit(X, labels)),
        (
            "labels",
            "Robust classifier",
            RobustMetricClassifier(random_state=seed).fit(X, labels),
        ),
    ]
    results = []
    for case, name, model in models:
        if isinstance(model, RobustMetricClassifier):
            accuracy = model.score(X_test, y_test)
        else:
            knn = KNeighborsClassifier(NEIGHBORS).fit(
                model.transform(X), y if case == "pairs" else labels
            )
            accuracy = knn.score(model.transform(X_test), y_test)
        wrong = marks != true_marks if case == "pairs" else labels != y
        robust = isinstance(model, LabelNoiseMixin | ReKISSME)
        results.append(
            {
                "case": case,
                "method": name,
                "accuracy": accuracy,
                "estimated_noise": model.noise_rate_ if robust else float("nan"),
                "true_noise": wrong.mean(),
            }
        )
    return results


def run_demo(*, noise: int, seed: int) -> pd.DataFrame:
    """A row for each case and method, with its means over the splits. ``noise`` is in percent."""
    check_number("--noise", noise, 0, 45)
    check_number("--seed", seed, 0, 10**8)
    X, y = load_wine(return_X_y=True)
    trials = [
        row for i in range(SPLITS) for row in _one_split(X, y, noise / 100, SPLITS * seed + i)
    ]
    return pd.DataFrame(trials).groupby(["case", "method"], sort=False, as_index=False).mean()


def write_demo_report(path: File, *, noise: int, seed: int) -> None:
    """The report of an audit of all the wines."""
    wine = load_wine(as_frame=True)
    given = flip_labels(wine.target_names[wine.target], noise / 100, random_state=seed)
    write_report(audit_labels(wine.data, given, random_state=seed), wine.data, path)
