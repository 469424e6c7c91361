"""The tables of a study, after Tables 2-16 of Zeng et al. (2019), with a row per method."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from noisymetric.studies.markup import TextTable
from noisymetric.studies.methods import ENTRIES
from noisymetric.studies.summary import RANKS, Comparison, spread

NOISE_TITLES = {
    "uniform": "uniform noise",
    "asymmetric": "asymmetric noise",
    "boundary": "boundary noise",
    "marks": "flipped marks (1:1)",
    "marks-1to10": "flipped marks (1:10)",
    "identities": "wrong identities",
}
_LOWER_IS_BETTER = "Mean rank"


def _scores(title: str, means: pd.DataFrame, deviations: pd.DataFrame | None = None) -> TextTable:
    """A table of scores, with the best of each column in bold."""
    rows, bold = [["Method"], *([ENTRIES[name].title] for name in means.index)], set()
    deviations = (means * np.nan if deviations is None else deviations).reindex_like(means)
    for j, heading in enumerate(means, 1):
        values = means[heading].round(2)
        best = values.min() if heading == _LOWER_IS_BETTER else values.max()
        rows[0].append(str(heading))
        for i, (name, value) in enumerate(values.items(), 1):
            deviation = deviations.at[name, heading]
            text = f"{value:.2f}" + ("" if np.isnan(deviation) else f" ± {deviation:.2f}")
            rows[i].append("failed" if np.isnan(value) else text)
            if value == best:
                bold.add((i, j))
    return TextTable(title, rows, bold)


def overviews(summary: pd.DataFrame) -> Iterator[TextTable]:
    """For each kind of noise, the main score at each level."""
    score, name = ("rank1", "Rank-1") if "rank1" in summary else ("accuracy", "Accuracy")
    sets = summary["dataset"].unique()
    where = f"on {sets[0]}" if len(sets) == 1 else f"averaged over {len(sets)} sets"
    for noise, group in summary.groupby("noise", sort=False):
        means, deviations = (
            spread(group, column, "level").add_suffix("%") for column in (score, f"{score}_std")
        )
        title = f"{name} (%) {where}, by level of {NOISE_TITLES[noise]}"
        yield _scores(title, means, deviations if len(sets) == 1 else None)


def accuracies(summary: pd.DataFrame, tests: list[Comparison]) -> Iterator[TextTable]:
    """For each level, the accuracy on each data set (Tables 2-8)."""
    ranks = {(test.noise, test.level): test.mean_ranks for test in tests if test.among == "all"}
    for (noise, level), group in summary.groupby(["noise", "level"], sort=False):
        means = spread(group, "accuracy", "dataset")
        means["Average"] = means.mean(axis=1, skipna=False)
        if (noise, level) in ranks:
            means[_LOWER_IS_BETTER] = pd.Series(ranks[noise, level])
        title = f"Accuracy (%) with {level}% {NOISE_TITLES[noise]}"
        yield _scores(title, means, spread(group, "accuracy_std", "dataset"))


def _rank_gap(test: Comparison, name: str) -> str:
    if name not in test.mean_ranks:
        return "failed"
    if name == test.control:
        return "control"
    gap = test.mean_ranks[name] - test.mean_ranks[test.control]
    return f"{gap:+.2f}" + (" †" if test.differs(name) else "")


def rank_tests(tests: list[Comparison]) -> Iterator[TextTable]:
    """Each method's gap in mean rank to the control, and the tests (Table 9)."""
    for noise, among in dict.fromkeys((test.noise, test.among) for test in tests):
        own = [test for test in tests if (test.noise, test.among) == (noise, among)]
        names = [name for name in ENTRIES if any(name in test.mean_ranks for test in own)]
        rows = [
            ["Method", *(f"{test.level}%" for test in own)],
            *([ENTRIES[name].title, *(_rank_gap(test, name) for test in own)] for name in names),
            ["Critical difference", *(f"{test.critical_difference:.3f}" for test in own)],
            ["Friedman p-value", *(f"{test.p_value:.2g}" for test in own)],
        ]
        blocks = "data sets" if own[0].ranked_on == "dataset" else "repeats"
        which = ", among the paper's methods" if among == "paper" else ""
        yield TextTable(
            f"Mean rank over {blocks} minus the control's{which}, by level of "
            f"{NOISE_TITLES[noise]} (†: significant at 5%)",
            rows,
        )


def matching_rates(summary: pd.DataFrame) -> Iterator[TextTable]:
    """For each level, the CMC at its main ranks, PUR and any mAP (Tables 10-14)."""
    headings = {**{f"rank{r}": f"Rank {r}" for r in RANKS}, "pur": "PUR", "map": "mAP"}
    for (noise, level), group in summary.groupby(["noise", "level"], sort=False):
        means = group.set_index("method").filter(list(headings)).rename(columns=headings)
        yield _scores(f"Matching (%) with {level}% {NOISE_TITLES[noise]}", means)


def seconds_per_fit(summary: pd.DataFrame) -> tuple[str, pd.DataFrame]:
    """A title, and the times at 5% noise, as in the paper, or else at the lowest level."""
    level = 5 if (summary["level"] == 5).any() else summary["level"].min()
    across = "noise" if "rank1" in summary else "dataset"
    seconds = spread(summary[summary["level"] == level], "seconds", across)
    seconds = seconds.rename(columns=NOISE_TITLES) if across == "noise" else seconds
    return f"CPU seconds per fit with {level}% noise", seconds


def training_times(summary: pd.DataFrame) -> TextTable:
    """Training time (Tables 15 and 16), and the share of all fits that did not converge."""
    title, seconds = seconds_per_fit(summary)
    stopped = summary.groupby("method")["unconverged"].mean()
    rows = [["Method", *seconds.columns, "Not converged"]]
    for name, times in seconds.iterrows():
        cells = ["failed" if np.isnan(time) else f"{time:.4f}" for time in times]
        share = "" if np.isnan(stopped[name]) else f"{stopped[name]:.1%}"
        rows.append([ENTRIES[name].title, *cells, share])
    return TextTable(title, rows)
