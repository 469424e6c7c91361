"""Draw what a search for handwritten digits finds, without and with an adapter.

python examples/search_before_after.py OUTPUT.png
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from make_files import write_digits
from sklearn.datasets import load_digits
from sklearn.preprocessing import normalize

import noisymetric as nm

with TemporaryDirectory() as name:
    write_digits(Path(name), np.random.default_rng(0))
    gallery, clicks = np.load(Path(name, "vectors.npy")), pd.read_csv(Path(name, "clicks.csv"))
triplets = nm.triplets_from_grades(clicks["query"], clicks["item"], clicks["clicked"])
adapter = nm.EmbeddingAdapter(random_state=0).fit_triplets(gallery, triplets)

X, y = load_digits(return_X_y=True)
known = set(map(tuple, gallery))
seen = np.array([tuple(row) in known for row in X])
new, old = np.flatnonzero(~seen), np.flatnonzero(seen)
found = [old[np.argsort(-E[new] @ E[old].T)[:, :8]] for E in (normalize(X), adapter.transform(X))]
right = [y[rows] == y[new, None] for rows in found]

figure, axes = plt.subplots(3, 19, figsize=(10, 2), layout="constrained")
for line, query in zip(axes, np.argsort(right[0].sum(1) - right[1].sum(1)), strict=False):
    for ax, row in zip(
        line, [new[query], None, *found[0][query], None, *found[1][query]], strict=True
    ):
        ax.axis("off")
        if row is not None:
            ax.imshow(X[row].reshape(8, 8), cmap="Greys" if y[row] == y[new[query]] else "Reds")
for at, title in [(0.03, "Query"), (0.32, "Raw vectors (red: another digit)"), (0.79, "Adapted")]:
    figure.text(at, 1.02, title, ha="center")
figure.savefig(sys.argv[1], bbox_inches="tight")
