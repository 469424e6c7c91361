"""Plots of an audit. Figures are made without pyplot, so no window opens and none is kept."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler

from noisymetric.core.arrays import Floats, Ints, to_float64
from noisymetric.core.scatter import pair_sq_distances
from noisymetric.report.findings import Findings, class_codes, class_names, noun_of
from noisymetric.report.wording import unreliable
from noisymetric.supervision.training import UNLABELLED

MATRIX_CLASSES, MAP_CLASSES, MAP_ROWS, MAP_PAIRS = 16, 10, 1000, 20_000
_PLAIN, _SUSPECT = "#9aa7b4", "#c2410c"


def _short(name: str) -> str:
    name = "".join(c if c.isprintable() else " " for c in name)
    return name if len(name) <= 20 else f"{name[:11]}…{name[-8:]}"


def _new_axes(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.add_subplot()


def _no_verdict(audit: Any) -> Figure:
    """Stands in for a plot that would pass unjudged labels off as right."""
    figure, axes = _new_axes(4.8, 1)
    axes.text(0.5, 0.5, unreliable(noun_of(audit)), ha="center", va="center")
    axes.set_axis_off()
    return figure


def _shown_matrix(audit: Any) -> tuple[Ints, Floats]:
    """All classes, or those of the largest confusions, and P(given | true) among them."""
    c = len(class_names(audit))
    if c <= MATRIX_CLASSES:
        return np.arange(c), np.asarray(audit.noise_matrix)
    cells = audit.confusions
    true, given = class_codes(audit, cells["true"]), class_codes(audit, cells["given"])
    by_size = np.concatenate([np.column_stack([true, given]).ravel(), np.arange(c)])
    shown = np.sort(list(dict.fromkeys(by_size.tolist()))[:MATRIX_CLASSES])
    inside = np.isin(true, shown) & np.isin(given, shown)
    matrix = np.zeros((len(shown), len(shown)))
    at = np.searchsorted(shown, true[inside]), np.searchsorted(shown, given[inside])
    matrix[at] = cells["share"].to_numpy()[inside]
    np.fill_diagonal(matrix, np.nan)
    return shown, matrix


def plot_noise_matrix(audit: Any) -> Figure:
    """Plot what gets mistaken for what.

    Each row is a true class, and shows in percent which labels it was given. Of more than 16
    classes, the most confused are shown.

    Parameters
    ----------
    audit : Audit
        The result of `audit_labels`, `audit_pairs` or `audit_votes`.

    Returns
    -------
    matplotlib.figure.Figure
        Where the audit could not judge, it holds only a sentence that says so.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from noisymetric import audit_labels
    >>> from noisymetric.report import plot_noise_matrix
    >>> X, y = load_iris(return_X_y=True)
    >>> y[:5] = 2
    >>> figure = plot_noise_matrix(audit_labels(X, y))
    >>> figure.axes[0].get_xlabel()
    'Given label'
    """
    if not audit.reliable:
        return _no_verdict(audit)
    shown, matrix = _shown_matrix(audit)
    names, c = class_names(audit), len(shown)
    labels = [_short(names[k]) for k in shown]
    side = 3.2 + 0.2 * c + 0.03 * max(map(len, labels))
    figure, axes = _new_axes(side, side)
    diagonal = np.eye(c, dtype=bool)
    top = max(1.4 * matrix[~diagonal].max(), 0.1)
    axes.pcolormesh(np.ma.array(matrix, mask=diagonal), cmap="Oranges", vmin=0, vmax=top)
    axes.pcolormesh(np.ma.array(diagonal * 0.15, mask=~diagonal), cmap="Greys", vmin=0, vmax=1)
    for i, j in np.argwhere(np.nan_to_num(matrix) >= 0.005):
        ink = "white" if i != j and matrix[i, j] > 0.6 * top else "black"
        text = f"{100 * matrix[i, j]:.0f}"
        axes.text(j + 0.5, i + 0.5, text, ha="center", va="center", color=ink, fontsize=9)
    ticks, text_only = np.arange(c) + 0.5, {"parse_math": False, "usetex": False}
    axes.set_xticks(ticks, labels, rotation=45, ha="right", rotation_mode="anchor", **text_only)
    axes.set_yticks(ticks, labels, **text_only)
    noun = noun_of(audit)
    axes.set(
        xlabel=f"Given {noun}",
        ylabel=f"Estimated true {noun.split()[-1]}",
        aspect="equal",
        ylim=(c, 0),
    )
    part = f"\nin the {c} most confused of {len(names):,} classes" if c < len(names) else ""
    axes.set_title(f"Share of each row, in %{part}", fontsize=10)
    return figure


def plot_scores(audit: Any) -> Figure:
    """Plot a histogram of the chance of being wrong, with the suspects in their own colour.

    Two separate heaps mean that the verdicts are clear.

    Parameters
    ----------
    audit : Audit
        The result of `audit_labels`, `audit_pairs` or `audit_votes`.

    Returns
    -------
    matplotlib.figure.Figure
        Where the audit could not judge, it holds only a sentence that says so.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from noisymetric import audit_labels
    >>> from noisymetric.report import plot_scores
    >>> X, y = load_iris(return_X_y=True)
    >>> y[:5] = 2
    >>> figure = plot_scores(audit_labels(X, y))
    >>> figure.axes[0].get_xlabel()
    'Chance of being wrong'
    """
    if not audit.reliable:
        return _no_verdict(audit)
    judged = audit.table.dropna(subset="p_wrong")
    p, suspect = judged["p_wrong"].to_numpy(float), judged["suspect"].to_numpy(bool)
    figure, axes = _new_axes(4.8, 2.8)
    axes.hist(
        [p[~suspect], np.minimum(p[suspect], 1)],
        bins=np.linspace(0, 1, 21).tolist(),
        stacked=True,
        color=[_PLAIN, _SUSPECT],
        label=["not suspect", "suspect"],
    )
    axes.set(xlabel="Chance of being wrong", ylabel="Pairs" if audit.kind == "pairs" else "Rows")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper center")
    return figure


def _sample(items: Ints, limit: int) -> Ints:
    return np.random.default_rng(0).permutation(items)[:limit]


def _mapped_classes(found: Findings) -> Ints:
    """The classes that get a colour: all, or those with the most suspects."""
    suspects = np.bincount(found.given[found.suspect], minlength=len(found.names))
    sizes = np.bincount(found.given[found.given != UNLABELLED], minlength=len(found.names))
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


def _draw_rows(axes: Axes, found: Findings, learned: bool) -> None:
    classes = _mapped_classes(found)
    rows = _sample(np.flatnonzero(np.isin(found.given, classes)), MAP_ROWS)
    Z = to_float64((found.embedding if learned else found.X)[rows])
    plane = _plane(Z if learned else StandardScaler().fit_transform(Z), len(classes))
    colours = np.array([f"C{k}" for k in np.searchsorted(classes, found.given[rows])])
    size = float(np.clip(8000 / len(rows), 12, 26))
    for suspect, style in ((False, {"lw": 0, "alpha": 0.6}), (True, {"lw": 0.5, "ec": "black"})):
        part = found.suspect[rows] == suspect
        marker, area = ("X", 2.8 * size) if suspect else ("o", size)
        axes.scatter(*plane[part].T, c=colours[part].tolist(), s=area, marker=marker, **style)  # type: ignore[misc]
    axes.set(xticks=[], yticks=[])
    keys = [Line2D([], [], ls="", marker="o", color=f"C{k}") for k in range(len(classes))]
    keys.append(Line2D([], [], ls="", marker="X", ms=8, mfc="white", mec="black"))
    labels = [*(_short(found.names[k]) for k in classes), "suspect"]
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


def _draw_pairs(axes: Axes, found: Findings, pairs: Ints, learned: bool) -> None:
    shown = _sample(np.arange(len(pairs)), min(MAP_PAIRS, 1000 + 10_000_000 // found.X.shape[1]))
    rows, ends = np.unique(pairs[shown], return_inverse=True)
    Z = found.embedding[rows] if learned else StandardScaler().fit_transform(found.X[rows])
    distances = np.sqrt(pair_sq_distances(to_float64(Z), ends.reshape(-1, 2)))
    far = float(np.quantile(distances, 0.995)) or 1.0
    bins, distances = np.linspace(0, far, 41).tolist(), np.minimum(distances, far)
    for mark, colour in ((1, "C0"), (0, "C1")):
        marked, name = found.given[shown] == mark, found.names[mark]
        axes.hist(distances[marked], bins, color=colour, alpha=0.35, label=f"marked {name}")
        suspects = distances[marked & found.suspect[shown]]
        axes.hist(suspects, bins, histtype="step", color=colour, lw=1.6, label="of these, suspect")
    axes.set(xlabel="Distance between the two rows", ylabel="Pairs")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False, fontsize=9)


def plot_spaces(found: Findings, panels: tuple[bool, ...]) -> Figure:
    """A panel for each entry of ``panels``, which says whether it shows the learned space."""
    figure = Figure(figsize=(4.8 * len(panels), 4.6), layout="constrained")
    for axes, learned in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
    ):
        if found.pairs is None:
            _draw_rows(axes, found, learned)
        else:
            _draw_pairs(axes, found, found.pairs, learned)
        axes.set_title("After: learned distance" if learned else "Before: standardised features")
    return figure


def plot_embedding(audit: Any, X: Any, pairs: Any = None) -> Figure:
    """Plot the data before and after learning, with suspects marked.

    For labels it shows up to 1,000 labelled rows of up to ten classes, coloured by given label: on
    two principal axes for up to three classes, and by t-SNE for more. For pairs it shows the
    distances of each kind of mark.

    Parameters
    ----------
    audit : Audit
        The result of `audit_labels`, `audit_pairs` or `audit_votes`.
    X : array, sparse matrix or DataFrame of shape (n, d)
        The features that the audit was given.
    pairs : array of shape (m, 2), optional
        The pairs that it was given, for an audit of pairs.

    Returns
    -------
    matplotlib.figure.Figure
        Two panels: the standardised features, and the learned space.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from noisymetric import audit_labels
    >>> from noisymetric.report import plot_embedding
    >>> X, y = load_iris(return_X_y=True)
    >>> y[:5] = 2
    >>> figure = plot_embedding(audit_labels(X, y), X)
    >>> [axes.get_title() for axes in figure.axes]
    ['Before: standardised features', 'After: learned distance']
    """
    found = Findings.of(audit, X, pairs)
    if not found.has_space:
        raise ValueError("This audit learned no space to draw. plot_scores shows its verdicts.")
    return plot_spaces(found, (False, True))
