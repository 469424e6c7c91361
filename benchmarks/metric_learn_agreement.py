"""Our LMNN, ITML, LFDA and NCA beside metric-learn's.

metric-learn does not run on current scikit-learn, so give it an environment of its own:

    python -m venv peer && peer/bin/pip install metric-learn scikit-learn==1.7.2
    python benchmarks/metric_learn_agreement.py peer/bin/python

Both sides get the same standardised rows, and for ITML the same pairs, bounds and γ. Accuracy is
5-NN on held-out rows. Where the problems are the same (LMNN and ITML), the last column is the
cosine between the two Mahalanobis matrices. Their LFDA and NCA have other objectives than ours.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import noisymetric as nm
from noisymetric.noise import sample_pairs

DATA = ("iris", "wine", "breast_cancer", "digits")
METHODS = ("LMNN", "ITML", "LFDA", "NCA")
SAME_PROBLEM = ("LMNN", "ITML")

PEER = """
import sys, warnings
import metric_learn, numpy as np
warnings.simplefilter("ignore")
method, folder = sys.argv[1:]
job = np.load(f"{folder}/job.npz")
model = getattr(metric_learn, method)()
if method == "ITML":
    model.fit(job["X"][job["pairs"]], np.where(job["similar"], 1, -1), bounds=job["bounds"])
else:
    model.fit(job["X"], job["y"])
np.save(f"{folder}/components.npy", model.components_)
"""


def fit_both(python: str, method: str, X: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """Our linear map and metric-learn's."""
    job = {"X": X, "y": y}
    if method == "ITML":
        pairs, similar = sample_pairs(y, 10 * len(np.unique(y)) ** 2, random_state=0)
        model = nm.ITML(gamma=1.0).fit_pairs(X, pairs, similar)
        job |= {"pairs": pairs, "similar": similar, "bounds": model.bounds_}
    else:
        model = (nm.NCA(random_state=0) if method == "NCA" else getattr(nm, method)()).fit(X, y)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "job.npz"), **job)
        subprocess.run([python, "-c", PEER, method, folder], check=True)
        return [model.components_, np.load(Path(folder, "components.npy"))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="a Python that has metric-learn")
    parser.add_argument("--data", nargs="+", choices=DATA, default=DATA[:3])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    args = parser.parse_args()
    print("| data | method | ours (%) | metric-learn (%) | cosine of matrices |")
    print("|---|---|---|---|---|")
    for name in args.data:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
        scaler, varying = StandardScaler().fit(X), X.std(axis=0) > 0
        X, X_test = (scaler.transform(part)[:, varying] for part in (X, X_test))
        for method in args.methods:
            maps = fit_both(args.python, method, X, y)
            ours, theirs = (
                100 * KNeighborsClassifier(5).fit(X @ L.T, y).score(X_test @ L.T, y_test)
                for L in maps
            )
            A, B = (L.T @ L / np.linalg.norm(L.T @ L) for L in maps)
            cosine = f"{np.sum(A * B):.4f}" if method in SAME_PROBLEM else ""
            print(f"| {name} | {method} | {ours:.1f} | {theirs:.1f} | {cosine} |", flush=True)


if __name__ == "__main__":
    main()
