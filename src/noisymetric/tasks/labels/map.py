"""A flat map of the rows, coloured by their labels."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler

from noisymetric.core.arrays import Floats, Ints, to_float64
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.tasks.labels.view import MAP_CLASSES, MAP_ROWS, LabelView
from noisymetric.wording import short


def _mapped_classes(view: LabelView) -> Ints:
    """The classes that get a colour: all, or those with the most suspects."""
    suspects = np.bincount(view.codes[view.suspect], minlength=len(view.names))
    sizes = np.bincount(view.codes[view.codes != UNLABELLED], minlength=len(view.names))
    return np.sort(np.lexsort((-sizes, -suspects))[:MAP_CLASSES])


def _plane(Z: Floats, n_classes: int) -> Floats:
    """Two principal axes, which can hold three classes apart; for more classes, t-SNE."""
    plane = np.zeros((len(Z), 2))
    if np.ptp(Z, axis=0).any():
        k = min(2, *Z.shape)
        plane[:, :k] = PCA(k, random_state=0).fit_transform(Z)
    if n_classes <= 3 or Z.shape[1] <= 2 or not plane.any():
        return plane
    start, perplexity = 1e-4 * plane / plane[:, 0].std(), min(30, len(Z) / 4)
    tsne = TSNE(perplexity=perplexity, init=start, max_iter=500, random_state=0)
    return np.asarray(tsne.fit_transform(Z / Z.std(axis=0).max()))


def draw_rows(axes: Axes, view: LabelView, learned: bool) -> None:
    classes = _mapped_classes(view)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(np.isin(view.codes, classes)))[
        :MAP_ROWS
    ]
    Z = to_float64((view.embedding if learned else view.X)[rows])
    plane = _plane(Z if learned else StandardScaler().fit_transform(Z), len(classes))
    colours = np.array([f"C{k}" for k in np.searchsorted(classes, view.codes[rows])])
    size = float(np.clip(8000 / len(rows), 12, 26))
    for suspect, style in ((False, {"lw": 0, "alpha": 0.6}), (True, {"lw": 0.5, "ec": "black"})):
        part = view.suspect[rows] == suspect
        marker, area = ("X", 2.8 * size) if suspect else ("o", size)
        axes.scatter(*plane[part].T, c=colours[part].tolist(), s=area, marker=marker, **style)  # type: ignore[misc]
    axes.set(xticks=[], yticks=[])
    keys = [Line2D([], [], ls="", marker="o", color=f"C{k}") for k in range(len(classes))]
    keys.append(Line2D([], [], ls="", marker="X", ms=8, mfc="white", mec="black"))
    labels = [*(short(view.names[k]) for k in classes), "suspect"]
    legend = axes.legend(
        keys,
        [""] * len(keys),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=4 if max(map(len, labels)) <= 11 else 2,
        frameon=False,
        fontsize=9,
        handletextpad=0.1,
        columnspacing=1,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, usetex=False)
