"""The figures of a study. A method looks the same in all of them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from noisymetric.studies.methods import ENTRIES
from noisymetric.studies.summary import Comparison, spread
from noisymetric.studies.tables import NOISE_TITLES, seconds_per_fit

STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
    "savefig.dpi": 130,
}

_LOOKS = {
    "euclidean": ("#000000", ":", "."),
    "standardized": ("#000000", "--", "."),
    "lmnn": ("#8c6d31", "-", "v"),
    "itml": ("#7f7f7f", "-", "^"),
    "itml-1": ("#7f7f7f", ":", "^"),
    "dml-eig": ("#bcbd22", "-", "<"),
    "nca": ("#009e73", ":", ">"),
    "xqda": ("#17becf", "-", "P"),
    "lfda": ("#e377c2", "-", "X"),
    "klfda": ("#e377c2", "--", "*"),
    "mfa": ("#8c6d31", "--", "p"),
    "pcca": ("#e69f00", "-", "1"),
    "rpcca": ("#e69f00", "--", "2"),
    "svmml": ("#7f7f7f", "--", "x"),
    "kissme-paper": ("#56a0d9", ":", "+"),
    "kissme": ("#56a0d9", "--", "x"),
    "kissme-shrinkage": ("#56a0d9", "-", "d"),
    "robust-nca-paper": ("#009e73", "--", "+"),
    "re-kissme-paper": ("#d53e00", "--", "+"),
    "robust-nca": ("#009e73", "-", "s"),
    "re-kissme": ("#d53e00", "-", "o"),
    "latent-kissme": ("#0047ab", "-", "D"),
    "classifier": ("#7b2d8e", "-", "o"),
}
_OURS = ("robust-nca", "re-kissme", "latent-kissme", "classifier")
_CMC_RANKS = 30


def _panels(rows: int, columns: int, **options: Any) -> tuple[Figure, Any]:
    width, height = (5.5, 4.6) if rows * columns == 1 else (3.9, 3.5 if rows > 1 else 4.6)
    figure = Figure((width * columns + 2, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def _draw_lines(axes: Any, values: pd.DataFrame, title: str, labels: tuple[str, str]) -> None:
    """A line for each method (row) against the columns."""
    for name, line in values.dropna(how="all").iterrows():
        colour, dashes, marker = _LOOKS[name]
        axes.plot(
            line,
            color=colour,
            linestyle=dashes,
            marker=marker,
            markersize=4,
            markevery=max(len(line) // 6, 1) if len(line) > 12 else 1,
            linewidth=2.2 if name in _OURS else 1.1,
            label=ENTRIES[name].title,
        )
    axes.set(title=title, xlabel=labels[0], ylabel=labels[1])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.grid(True)


def _with_legend(figure: Figure) -> Figure:
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    shown = [lines[entry.title] for entry in reversed(ENTRIES.values()) if entry.title in lines]
    if shown:
        figure.legend(handles=shown, loc="outside right center", frameon=False, handlelength=3)
    return figure


def against_noise(summary: pd.DataFrame, scores: dict[str, str]) -> Figure:
    """A row of panels for each score, by its axis label, and a column for each kind of noise."""
    kinds, sets = summary["noise"].unique(), summary["dataset"].unique()
    where = sets[0] if len(sets) == 1 else f"Mean of {len(sets)} sets"
    figure, grid = _panels(len(scores), len(kinds), sharey="row")
    for row, (score, label) in zip(grid, scores.items(), strict=True):
        for axes, kind in zip(row, kinds, strict=True):
            values = spread(summary[summary["noise"] == kind], score, "level")
            _draw_lines(axes, values, f"{where}, {NOISE_TITLES[kind]}", ("Noise (%)", label))
    return _with_legend(figure)


def by_dataset(summary: pd.DataFrame) -> Figure:
    """Accuracy against noise, with a panel for each data set and kind of noise."""
    groups = summary.groupby(["noise", "dataset"], sort=False)
    columns = min(groups.ngroups, 4)
    figure, grid = _panels(math.ceil(groups.ngroups / columns), columns)
    for axes, ((kind, name), group) in zip(grid.flat, groups, strict=False):
        values = spread(group, "accuracy", "level")
        _draw_lines(axes, values, f"{name}, {NOISE_TITLES[kind]}", ("Noise (%)", "Accuracy (%)"))
    for axes in grid.flat[groups.ngroups :]:
        axes.remove()
    return _with_legend(figure)


def _ends_and_middle(levels: Sequence[int]) -> list[int]:
    return sorted({levels[0], levels[len(levels) // 2], levels[-1]})


def cmc_curves(curves: dict[tuple[Any, ...], Any]) -> Figure:
    """The first ranks of the CMC at the lowest, middle and highest level of each kind of noise."""
    kinds = list(dict.fromkeys(cell[1] for cell in curves))
    levels = _ends_and_middle(sorted({cell[2] for cell in curves}))
    figure, grid = _panels(len(kinds), len(levels), sharey=True)
    for row, kind in zip(grid, kinds, strict=True):
        for axes, level in zip(row, levels, strict=True):
            own = {c[3]: 100 * v[:_CMC_RANKS] for c, v in curves.items() if c[1:3] == (kind, level)}
            values = pd.DataFrame(own).T.rename(columns=lambda place: place + 1)
            _draw_lines(axes, values, f"{level}% {NOISE_TITLES[kind]}", ("Rank", "Matched (%)"))
    return _with_legend(figure)


def _draw_ranks(axes: Any, test: Comparison) -> None:
    names = sorted(test.mean_ranks, key=test.mean_ranks.__getitem__)
    ranks, places = np.array([test.mean_ranks[name] for name in names]), np.arange(len(names))
    centre, gap = test.mean_ranks[test.control], test.critical_difference
    axes.axvspan(centre - gap, centre + gap, color="#dbe7f3", linewidth=0)
    axes.axvline(centre, color="#0047ab", linewidth=0.8)
    axes.hlines(places, centre, ranks, color="#999999", linewidth=0.8)
    colours = ["#d53e00" if test.differs(name) else "#0047ab" for name in names]
    axes.scatter(ranks, places, c=colours, zorder=3)
    axes.set_yticks(places, [ENTRIES[name].title for name in names])
    axes.set(
        xlim=(0.5, len(names) + 0.5),
        ylim=(len(names) - 0.5, -0.5),
        title=f"{test.level}% {NOISE_TITLES[test.noise]}\nFriedman p = {test.p_value:.2g}",
        xlabel=f"Mean rank (1 is best)\nShaded: within CD = {gap:.2f} of "
        f"{ENTRIES[test.control].title}",
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def critical_differences(tests: list[Comparison]) -> Figure:
    """Bonferroni-Dunn diagrams at the lowest, middle and highest level of each kind of noise."""
    by_place = {(test.noise, test.level): test for test in tests if test.among == "all"}
    kinds = list(dict.fromkeys(kind for kind, _ in by_place))
    levels = _ends_and_middle(sorted({level for _, level in by_place}))
    height = 1.5 + 0.2 * max(len(test.mean_ranks) for test in tests)
    figure = Figure((4.8 * len(levels), height * len(kinds)), layout="constrained")
    for row, kind in enumerate(kinds):
        for column, level in enumerate(levels):
            if (kind, level) in by_place:
                axes = figure.add_subplot(len(kinds), len(levels), row * len(levels) + column + 1)
                _draw_ranks(axes, by_place[kind, level])
    return figure


def training_times(summary: pd.DataFrame) -> Figure:
    """Each learner's mean time to fit, on a logarithmic axis."""
    title, table = seconds_per_fit(summary)
    seconds = table.drop("euclidean", errors="ignore").mean(axis=1).dropna().sort_values()
    figure = Figure((6, 1.2 + 0.22 * len(seconds)), layout="constrained")
    axes = figure.add_subplot(
        title=title, xlabel="Seconds", xscale="log", ymargin=0.6 / max(len(seconds), 1)
    )
    titles, colours = (
        [ENTRIES[n].title for n in seconds.index],
        [_LOOKS[n][0] for n in seconds.index],
    )
    axes.scatter(seconds.clip(lower=1e-5), titles, c=colours, zorder=3)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(which="minor", labelbottom=False)
    # More than a decade wide, so that there are always labelled ticks.
    axes.set_xlim(*np.multiply(axes.get_xlim(), [0.3, 3.4]))
    axes.grid(True)
    return figure
