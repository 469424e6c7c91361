"""From a row per trial to means, ranks and tests."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.evaluation import critical_difference, friedman_test, mean_ranks, pur
from noisymetric.studies.methods import KNN_GROUPS

CELL = ["dataset", "noise", "level", "method"]
RANKS = (1, 5, 10, 20)
_NOT_SCORES = {*CELL, "repeat", "error", "cmc"}


def _at_rank(curve: Any, rank: int) -> float:
    return 100 * curve[min(rank, len(curve)) - 1] if isinstance(curve, list) else np.nan


def tidy(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per trial with one number in each column: a CMC curve becomes its main ranks."""
    frame = trials.drop(columns=["cmc", "error"], errors="ignore")
    if "cmc" in trials:
        frame = frame.assign(**{f"rank{r}": trials["cmc"].apply(_at_rank, rank=r) for r in RANKS})
    return frame.assign(error=trials["error"])


def mean_curves(trials: pd.DataFrame) -> dict[tuple[Any, ...], Any]:
    """The mean CMC curve of each cell in which no trial failed."""
    return {
        cell: np.mean(group["cmc"].tolist(), axis=0)
        for cell, group in trials.groupby(CELL, sort=False)
        if "cmc" in group and not group["error"].astype(bool).any()
    }


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per cell, with the means over its repeats and the deviation of its main score.

    A cell in which any trial failed has no scores: a mean of the others would flatter the method.
    """
    frame = tidy(trials).assign(failed=trials["error"].astype(bool))
    scores = [name for name in frame if name not in (*_NOT_SCORES, "failed")]
    main = "rank1" if "rank1" in frame else "accuracy"
    groups = frame.groupby(CELL, sort=False)
    summary = groups[scores].mean().assign(**{f"{main}_std": groups[main].std()})
    if curves := mean_curves(trials):
        summary["pur"] = [100 * pur(curves[c]) if c in curves else np.nan for c in summary.index]
    failed = groups["failed"].sum()
    summary.loc[failed > 0] = np.nan
    return summary.assign(repeats=groups.size(), failed=failed).reset_index()


def failures(trials: pd.DataFrame) -> pd.DataFrame:
    """For each method that failed: how often, out of how many, where, and the first error."""
    groups = trials[trials["error"] != ""].groupby("method", sort=False)
    table = groups.agg(
        failed=("error", "size"),
        datasets=("dataset", lambda names: ", ".join(names.unique())),
        error=("error", "first"),
    ).reset_index()
    return table.assign(trials=table["method"].map(trials["method"].value_counts()))


def spread(frame: pd.DataFrame, value: str, across: str) -> pd.DataFrame:
    """The mean of ``value`` with a row per method and a column per ``across``; NaN if any is."""
    groups = frame.groupby(["method", across], sort=False)[value]
    means = groups.mean().where(groups.count() == groups.size()).unstack()
    return means.reindex(index=frame["method"].unique(), columns=frame[across].unique())


@dataclass(frozen=True)
class Comparison:
    """The Friedman and Bonferroni-Dunn tests at one level of one kind of noise."""

    noise: str
    level: int
    among: str
    """``"all"`` the methods that did not fail, or those of the ``"paper"``."""
    ranked_on: str
    """``"dataset"``, or ``"repeat"`` if there is only one."""
    control: str
    mean_ranks: dict[str, float]
    p_value: float
    critical_difference: float

    def differs(self, name: str) -> bool:
        """Whether a method differs from the control at 5%. The Friedman test must reject first."""
        gap = abs(self.mean_ranks[name] - self.mean_ranks[self.control])
        return self.p_value < 0.05 and gap > self.critical_difference


def _compare(
    scores: pd.DataFrame, noise: str, level: int, among: str, ranked_on: str
) -> Comparison:
    # Rounded, so that equal counts of right answers tie whatever order they were added in.
    names, table = scores.index.tolist(), scores.to_numpy().T.round(9)
    control = next((n for n in ("re-kissme", "re-kissme-paper") if n in names), names[-1])
    ranks = dict(zip(names, mean_ranks(table).tolist(), strict=True))
    gap = critical_difference(len(names), len(table))
    p_value = friedman_test(table).p_value
    return Comparison(noise, int(level), among, ranked_on, control, ranks, p_value, gap)


def comparisons(trials: pd.DataFrame) -> list[Comparison]:
    """The tests at each level that has two methods and two data sets (or repeats) to compare."""
    ranked_on = "dataset" if trials["dataset"].nunique() > 1 else "repeat"
    paper, found = set(KNN_GROUPS["paper"]), []
    for (noise, level), group in trials.groupby(["noise", "level"], sort=False):
        scores = spread(group, "accuracy", ranked_on).dropna()
        if min(scores.shape) >= 2:
            found.append(_compare(scores, noise, level, "all", ranked_on))
            if paper < set(scores.index):
                own = scores[scores.index.isin(paper)]
                found.append(_compare(own, noise, level, "paper", ranked_on))
    return found
