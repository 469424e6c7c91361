"""``noisymetric demo``: plant noise in a real data set, and watch it being found."""

import json
from typing import Annotated, Any

from cyclopts import Parameter

from noisymetric.cli.console import end_progress

SPLITS = 5
PAIRS = 500
NEIGHBORS = 5


def _one_split(X: Any, y: Any, noise: float, seed: int) -> list[dict[str, Any]]:
    """Each method's test accuracy and noise estimate, trained on two thirds of the rows."""
    from sklearn.model_selection import train_test_split
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.preprocessing import StandardScaler

    import noisymetric as nm
    from noisymetric.noise import flip_labels, flip_marks, sample_pairs

    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=seed)
    pairs, true_marks = sample_pairs(y, PAIRS // 2, random_state=seed)
    marks, labels = (
        flip_marks(true_marks, noise, random_state=seed),
        flip_labels(y, noise, random_state=seed),
    )
    scaler = StandardScaler().fit(X)
    models = [
        ("pairs", "Standardised Euclidean", scaler),
        ("pairs", "KISSME", nm.KISSME().fit_pairs(X, pairs, marks)),
        ("pairs", "Re-KISSME", nm.ReKISSME(random_state=seed).fit_pairs(X, pairs, marks)),
        ("labels", "Standardised Euclidean", scaler),
        ("labels", "KISSME", nm.KISSME().fit(X, labels)),
        ("labels", "LatentKISSME", nm.LatentKISSME().fit(X, labels)),
        ("labels", "Robust NCA", nm.RobustNCA(random_state=seed).fit(X, labels)),
        (
            "labels",
            "Robust classifier",
            nm.RobustMetricClassifier(random_state=seed).fit(X, labels),
        ),
    ]
    results = []
    for case, name, model in models:
        if hasattr(model, "predict"):
            accuracy = model.score(X_test, y_test)
        else:
            knn = KNeighborsClassifier(NEIGHBORS).fit(
                model.transform(X), y if case == "pairs" else labels
            )
            accuracy = knn.score(model.transform(X_test), y_test)
        wrong = marks != true_marks if case == "pairs" else labels != y
        results.append(
            {
                "case": case,
                "method": name,
                "accuracy": accuracy,
                "estimated_noise": getattr(model, "noise_rate_", float("nan")),
                "true_noise": wrong.mean(),
            }
        )
    return results


def _show(results: Any) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    titles = {
        "pairs": f"{PAIRS} same/different pairs, {{:.0%}} flipped (5-NN votes with true labels)",
        "labels": "Class labels, {:.0%} wrong (5-NN votes with those labels)",
    }
    console = Console(highlight=False)
    console.print(f"Wine: 178 wines, 13 measurements, 3 cultivars. Mean of {SPLITS} splits.\n")
    for case, rows in results.groupby("case", sort=False):
        console.print(titles[case].format(rows["true_noise"].iloc[0]), style="bold")
        table = Table("Method", box=box.SIMPLE_HEAD, show_edge=False)
        for heading in ("Test accuracy", "Estimated noise", "True noise"):
            table.add_column(heading, justify="right")
        for _, method, *shares in rows.itertuples(index=False):
            table.add_row(method, *("" if share != share else f"{share:.1%}" for share in shares))
        console.print(table, "")
    console.print("Next, on your own table: noisymetric audit TABLE --label COL -o suspects.csv")


def demo(
    *, noise: int = 30, seed: int = 0, as_json: Annotated[bool, Parameter(name="--json")] = False
) -> None:
    """Plant noise in the Wine data and compare the methods. Runs offline, in seconds.

    Parameters
    ----------
    noise
        The percentage of marks and labels to make wrong, from 0 to 45.
    seed
        Fixes the splits and the noise.
    as_json
        Print the results as JSON.
    """
    import pandas as pd
    from sklearn.datasets import load_wine

    from noisymetric.core.validation import check_number

    check_number("--noise", noise, 0, 45)
    check_number("--seed", seed, 0, 10**8)
    X, y = load_wine(return_X_y=True)
    trials = [
        row for i in range(SPLITS) for row in _one_split(X, y, noise / 100, SPLITS * seed + i)
    ]
    results = pd.DataFrame(trials).groupby(["case", "method"], sort=False, as_index=False).mean()
    end_progress()
    if as_json:
        print(json.dumps({"results": json.loads(results.to_json(orient="records"))}, indent=2))
    else:
        _show(results)
