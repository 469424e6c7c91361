"""The tables of annotators and of rules: how often each is right, and how they go wrong."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import beta

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.observations import Observations

PSEUDO_VOTES = 2.0
LEVEL, SURELY = 0.9, 0.99
"""Of the interval for accuracy, and of those behind a habit, which thousands may be tested for."""
NO_SKILL = 0.25
"""Someone guesses if they surely get less than this share of the way from chance to perfect."""
ONE_ANSWER = 0.75
"""Someone always gives an answer if they surely do so on this share of the other classes' items."""
CONFUSIONS = 3


def _interval(share: Floats, count: Floats, level: float) -> Floats:
    """(2, n), from Jeffreys' prior."""
    ends = np.array([[1 - level], [1 + level]]) / 2
    return np.asarray(beta.ppf(ends, share * count + 0.5, (1 - share) * count + 0.5))


def _accuracy(crowd: Observations, right: Floats) -> tuple[Floats, Floats, Floats]:
    """From the probability that each vote is ``right``: a mean and its interval.

    A vote counts for less the nearer it is to a coin toss. The low end also counts the doubt in a
    vote that is probably right twice: a mistake that all annotators share leaves no trace.
    """
    votes, checked = crowd.per_source(), crowd.per_source((2 * right - 1) ** 2)
    accuracy = (crowd.per_source(right) + PSEUDO_VOTES * right.mean()) / (votes + PSEUDO_VOTES)
    low, high = _interval(accuracy, checked, LEVEL)
    low -= crowd.per_source((1 - right) * (right > 0.5)) / votes
    # Outward to whole votes.
    low, high = np.floor(low * votes) / votes, np.ceil(high * votes) / votes
    return accuracy, np.clip(low, 0, accuracy), np.maximum(high, accuracy)


def _cells(crowd: Observations, posterior: Posterior) -> pd.DataFrame:
    """Each annotator's votes by the consensus, ``true``, and the ``vote``; commonest first."""
    columns = {
        "who": crowd.source,
        "true": posterior.likeliest()[crowd.item],
        "vote": crowd.value,
    }
    cells = pd.DataFrame(columns).groupby(list(columns)).size().reset_index(name="count")
    cells["total"] = cells.groupby(["who", "true"])["count"].transform("sum")
    return cells.sort_values("count", ascending=False, kind="stable")


def _guessers(cells: pd.DataFrame) -> Ints:
    """Each true class counts alike, or a rare one would make fair annotators look like chance."""
    sizes = cells.groupby(["who", "true"])["count"].sum()
    hits = cells[cells["true"] == cells["vote"]].set_index(["who", "true"])["count"]
    answers = cells.groupby(["who", "vote"])["count"].sum().rename_axis(sizes.index.names)
    recall, chance = (
        (counts.reindex(sizes.index, fill_value=0) / among).groupby("who").mean().to_numpy()
        for counts, among in [(hits, sizes), (answers, sizes.groupby("who").transform("sum"))]
    )
    enough = sizes.groupby("who").size() ** 2 / (1 / sizes).groupby("who").sum()
    high = _interval(recall, enough.to_numpy(), SURELY)[1]
    chance = np.minimum(chance, 0.5)  # even if all their items have one class
    return np.flatnonzero(high < chance + NO_SKILL * (1 - chance))


def _constant(cells: pd.DataFrame) -> pd.Series:
    """The one answer of each annotator who has one."""
    answers = cells.groupby(["who", "vote"], as_index=False)["count"].sum().sort_values("count")
    usual = answers.drop_duplicates("who", keep="last").set_index("who")["vote"].sort_index()
    cells = cells.assign(usual=usual[cells["who"]].to_numpy()).query("true != usual")
    others, still = (
        np.bincount(cells["who"], cells["count"] * part, len(usual))
        for part in (1, cells["vote"] == cells["usual"])
    )
    return usual[_interval(still / np.maximum(others, 1), 1.0 * others, SURELY)[0] > ONE_ANSWER]


def _swaps(cells: pd.DataFrame) -> Ints:
    """Rows of an annotator and two classes, for each of which they mostly give the other."""
    usual = cells[(cells["true"] != cells["vote"]) & (2 * cells["count"] > cells["total"])]
    both = usual.merge(usual, left_on=["who", "true", "vote"], right_on=["who", "vote", "true"])
    swapped, total = (both[f"{key}_x"] + both[f"{key}_y"] for key in ("count", "total"))
    # Three standard errors, so that someone who guesses between two classes does not get there.
    sure = (swapped - total / 2 > 1.5 * total**0.5) & (both["true_x"] < both["vote_x"])
    return np.asarray(both.loc[sure, ["who", "true_x", "vote_x"]].drop_duplicates("who"))


def _habits(crowd: Observations, cells: pd.DataFrame, names: list[str]) -> NDArray[Any]:
    habits = np.full(len(crowd.sources), "", object)
    habits[_guessers(cells)] = "guesses"
    for who, answer in _constant(cells).items():
        habits[who] = f"always says {names[answer]}"
    for who, a, b in _swaps(cells):
        habits[who] = f"swaps {names[a]} and {names[b]}"
    return habits


def _confusions(crowd: Observations, cells: pd.DataFrame, names: list[str]) -> list[str]:
    texts: list[list[str]] = [[] for _ in crowd.sources]
    repeated = cells[(cells["true"] != cells["vote"]) & (cells["count"] > 1)]
    for who, true, vote, count, total in repeated.groupby("who").head(CONFUSIONS).to_numpy():
        texts[who].append(f"{names[true]} → {names[vote]} ({count:,} of {total:,})")
    return ["; ".join(parts) for parts in texts]


def annotator_table(
    crowd: Observations, posterior: Posterior, names: list[str], reliable: bool = True
) -> pd.DataFrame:
    """``posterior`` is by item, and ``names`` spells the classes that it and the votes have."""
    accuracy, low, high = _accuracy(crowd, posterior[crowd.item].of(crowd.value).clip(0, 1))
    if not reliable:
        low, high = np.zeros_like(low), np.ones_like(high)
    cells = _cells(crowd, posterior)
    columns = {
        "votes": crowd.per_source().astype(np.int64),
        "accuracy": accuracy,
        "low": low,
        "high": high,
        "habit": _habits(crowd, cells, names),
        "confusions": _confusions(crowd, cells, names),
    }
    return pd.DataFrame(columns, index=pd.Index(crowd.sources, name="annotator"))


def rule_table(
    crowd: Observations, posterior: Posterior, names: list[str], reviewed: Bools
) -> pd.DataFrame:
    """A rule's mistakes follow the features, and look right. So only the ``reviewed`` items give
    its accuracy an interval."""
    table, checked = annotator_table(crowd, posterior, names), reviewed[crowd.item]
    right = posterior[crowd.item].of(crowd.value) * checked
    seen, votes = crowd.per_source(checked.astype(int)), crowd.per_source()
    low, high = _interval(crowd.per_source(right) / np.maximum(seen, 1), seen, LEVEL)
    low, high = np.where(seen > 0, [low, high], [[0], [1]])
    opposed = crowd.tally[crowd.item, crowd.value] < crowd.sizes[crowd.item]
    return table.assign(
        accuracy=table["accuracy"].clip(low, high),
        low=low,
        high=high,
        habit="",
        coverage=votes / crowd.n_items,
        conflicts=crowd.per_source(opposed) / votes,
    )
