"""The toy experiment on Wang and Tan's (2014) slides: learning one direction under label noise.

python examples/toy_directions.py [figure.png]
"""

import sys
import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import ConvergenceWarning

import noisymetric as nm
from noisymetric.noise import flip_labels

KINDS = {"uniform": "Symmetric", "asymmetric": "Asymmetric", "boundary": "Boundary"}
POSTERIORS = {
    "Slides' solver, round 1": nm.RobustNCA(1, solver="paper", max_iter=1),
    "Round 2": nm.RobustNCA(1, solver="paper", max_iter=2, tol=0),
    "Round 4": nm.RobustNCA(1, solver="paper", max_iter=4, tol=0),
    "Default solver": nm.RobustNCA(1),
}
COLOURS = np.array(["#e69f00", "#56b4e9"])


def two_classes(seed):
    """Long parallel clouds, so that the best direction is not the one between their means."""
    rng, y = np.random.default_rng(seed), np.arange(120) % 2
    along, across = 2.0 * rng.normal(size=120) + y, 0.55 * rng.normal(size=120) + 2.0 * y
    X = np.column_stack([along - across, along + across]) / np.sqrt(2)
    return X - X.mean(axis=0), y


def wrong_labels(X, y, kind, seed):
    """15% of all labels. Asymmetric noise takes them all from one class."""
    return flip_labels(y, 0.3 if kind == "asymmetric" else 0.15, kind=kind, X=X, random_state=seed)


def directions(X, y, given):
    """Unit vectors from clean labels, from NCA and from Robust NCA."""
    models = nm.NCA(1).fit(X, y), nm.NCA(1).fit(X, given), nm.RobustNCA(1).fit(X, given)
    return [model.components_[0] / np.linalg.norm(model.components_) for model in models]


def mean_errors(kind):
    """Each noisy direction's angle to the clean one, in degrees, over 20 samples."""
    angles = []
    for seed in range(20):
        X, y = two_classes(seed)
        clean, *noisy = directions(X, y, wrong_labels(X, y, kind, seed))
        angles.append(np.degrees(np.arccos(np.minimum(np.abs(np.dot(noisy, clean)), 1))))
    return np.mean(angles, axis=0)


def draw():
    X, y = two_classes(0)
    figure, axes = plt.subplots(
        3, 5, figsize=(15, 9.4), sharex=True, sharey=True, layout="constrained"
    )
    for row, (kind, title) in zip(axes, KINDS.items(), strict=True):
        given = wrong_labels(X, y, kind, 0)
        style = {"c": COLOURS[given], "edgecolors": np.where(given != y, "k", "none")}
        row[0].scatter(*X.T, s=22, **style)
        lines = [
            ("Clean labels", "#d62728", 3.5),
            ("NCA", "k", 1.3),
            ("Robust NCA", "#1f3fbf", 1.3),
        ]
        for direction, (label, colour, width) in zip(directions(X, y, given), lines, strict=True):
            row[0].axline((0, 0), direction, color=colour, linewidth=width, label=label)
        errors = "Mean error: NCA {:.1f}°, Robust NCA {:.1f}°".format(*mean_errors(kind))
        row[0].set_title(errors, fontsize=10)
        row[0].set(ylabel=f"{title} noise, 15%", xticks=[], yticks=[], xlim=(-5, 5), ylim=(-5, 5))
        for ax, (name, model) in zip(row[1:], POSTERIORS.items(), strict=True):
            model.fit(X, given)
            belief = model.label_proba_[np.arange(len(y)), given]
            ax.scatter(*X.T, s=4 + 50 * belief, **style)
            ax.set_title(f"{name}: finds {model.noise_rate_:.1%} noise", fontsize=10)
    axes[0, 0].legend(loc="lower right", fontsize=8)
    figure.suptitle(
        "Colour: given label. Black ring: wrong label. Size: posterior of the given label."
    )
    return figure


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    draw().savefig(sys.argv[1] if len(sys.argv) > 1 else "toy-directions.png", dpi=80)
