"""The figures of a study. A method looks the same in all of them."""

import math
from collections.abc import Collection
from itertools import product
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

_OURS = ("robust-nca", "re-kissme", "latent-kissme", "classifier")
_CMC_RANKS = 30

Panel = tuple[str, str, pd.DataFrame]
"""A title, the label of the scores, and a row of scores for each method."""


def _draw_lines(axes: Any, values: pd.DataFrame) -> None:
    """A line for each method (row) against the columns."""
    for name, line in values.dropna(how="all").iterrows():
        axes.plot(
            line,
            ENTRIES[name].line,
            color=ENTRIES[name].colour,
            markersize=4,
            markevery=max(len(line) // 6, 1) if len(line) > 12 else 1,
            linewidth=2.2 if name in _OURS else 1.1,
            label=ENTRIES[name].title,
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.grid(True)


def _grid_of_lines(panels: list[Panel], columns: int, xlabel: str, sharey: Any) -> Figure:
    """The panels, row by row, beside one legend."""
    rows = math.ceil(len(panels) / columns)
    width, height = (5.5, 4.6) if len(panels) == 1 else (3.9, 3.5 if rows > 1 else 4.6)
    figure = Figure((width * columns + 2, height * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, sharey=sharey)
    for axes, (title, ylabel, values) in zip(grid.flat, panels, strict=False):
        _draw_lines(axes, values)
        axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    if shown := [lines[one.title] for one in reversed(ENTRIES.values()) if one.title in lines]:
        figure.legend(handles=shown, loc="outside right center", frameon=False, handlelength=3)
    return figure


def against_noise(summary: pd.DataFrame, scores: dict[str, str]) -> Figure:
    """A row of panels for each score, by its axis label, and a column for each kind of noise."""
    kinds, sets = summary.groupby("noise", sort=False), summary["dataset"].unique()
    where = sets[0] if len(sets) == 1 else f"Mean of {len(sets)} sets"
    panels = [
        (f"{where}, {NOISE_TITLES[kind]}", label, spread(group, score, "level"))
        for score, label in scores.items()
        for kind, group in kinds
    ]
    return _grid_of_lines(panels, kinds.ngroups, "Noise (%)", sharey="row")


def by_dataset(summary: pd.DataFrame) -> Figure:
    """Accuracy against noise, with a panel for each data set and kind of noise."""
    panels = [
        (f"{name}, {NOISE_TITLES[kind]}", "Accuracy (%)", spread(group, "accuracy", "level"))
        for (kind, name), group in summary.groupby(["noise", "dataset"], sort=False)
    ]
    return _grid_of_lines(panels, min(len(panels), 4), "Noise (%)", sharey=False)


def _chosen_places(places: Collection[tuple[str, int]]) -> tuple[list[str], list[int]]:
    """Of some (noise, level): the kinds of noise, and the lowest, middle and highest level."""
    kinds, levels = dict.fromkeys(kind for kind, _ in places), sorted({at for _, at in places})
    return list(kinds), sorted({levels[0], levels[len(levels) // 2], levels[-1]})


def cmc_curves(curves: dict[tuple[Any, ...], Any]) -> Figure:
    """The first ranks of the CMC at the lowest, middle and highest level of each kind of noise."""
    (kinds, levels), panels = _chosen_places([cell[1:3] for cell in curves]), []
    for kind, level in product(kinds, levels):
        own = {c[3]: 100 * v[:_CMC_RANKS] for c, v in curves.items() if c[1:3] == (kind, level)}
        values = pd.DataFrame(own).T.rename(columns=lambda place: place + 1)
        panels.append((f"{level}% {NOISE_TITLES[kind]}", "Matched (%)", values))
    return _grid_of_lines(panels, len(levels), "Rank", sharey=True)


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
    kinds, levels = _chosen_places(by_place)
    height = 1.5 + 0.2 * max(len(test.mean_ranks) for test in tests)
    figure = Figure((4.8 * len(levels), height * len(kinds)), layout="constrained")
    for at, place in enumerate(product(kinds, levels), 1):
        if place in by_place:
            _draw_ranks(figure.add_subplot(len(kinds), len(levels), at), by_place[place])
    return figure


def training_times(summary: pd.DataFrame) -> Figure:
    """Each learner's mean time to fit, on a logarithmic axis."""
    title, table = seconds_per_fit(summary)
    seconds = table.drop("euclidean", errors="ignore").mean(axis=1).dropna().sort_values()
    figure = Figure((6, 1.2 + 0.22 * len(seconds)), layout="constrained")
    axes = figure.add_subplot(
        title=title, xlabel="Seconds", xscale="log", ymargin=0.6 / max(len(seconds), 1)
    )
    titles = [ENTRIES[name].title for name in seconds.index]
    colours = [ENTRIES[name].colour for name in seconds.index]
    axes.scatter(seconds.clip(lower=1e-5), titles, c=colours, zorder=3)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(which="minor", labelbottom=False)
    # More than a decade wide, so that there are always labelled ticks.
    axes.set_xlim(*np.multiply(axes.get_xlim(), [0.3, 3.4]))
    axes.grid(True)
    return figure
