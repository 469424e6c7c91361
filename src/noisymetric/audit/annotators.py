"""The table of annotators: how often each is right, and how they go wrong."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import beta

from noisymetric.core.arrays import Floats
from noisymetric.inference.crowds.verdicts import doubt_doubled
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.crowd import Crowd

PSEUDO_VOTES, LEVEL = 2.0, 0.9
NO_SKILL = 1 / 3
"""Someone guesses if they surely get less than this share of the way from chance to perfect."""
ONE_ANSWER = 0.9
CONFUSIONS = 3


def _interval(share: Floats, count: Floats) -> Floats:
    """(2, n), from Jeffreys' prior."""
    ends = np.array([[1 - LEVEL], [1 + LEVEL]]) / 2
    return np.asarray(beta.ppf(ends, share * count + 0.5, (1 - share) * count + 0.5))


def _accuracy(crowd: Crowd, right: Floats) -> tuple[Floats, Floats, Floats]:
    """From the probability that each vote is ``right``: a mean and its interval.

    A vote that could be right or wrong counts for less than a checked one (Louis 1982). The low
    end also counts the doubt in a vote that is probably right twice, as the noise range does.
    """
    votes, spread = crowd.per_annotator(), crowd.per_annotator(right * (1 - right))
    accuracy = (crowd.per_annotator(right) + PSEUDO_VOTES * right.mean()) / (votes + PSEUDO_VOTES)
    checked = np.maximum(votes - spread / np.maximum(accuracy * (1 - accuracy), 1e-9), 0)
    low, high = _interval(accuracy, checked)
    low -= crowd.per_annotator(doubt_doubled(1 - right) - (1 - right)) / votes
    return accuracy, np.clip(low, 0, accuracy), np.maximum(high, accuracy)


def _cells(crowd: Crowd, posterior: Posterior) -> pd.DataFrame:
    """Each annotator's votes by the consensus, ``true``, and the ``vote``; commonest first."""
    columns = {
        "who": crowd.annotator,
        "true": posterior.likeliest()[crowd.item],
        "vote": crowd.code,
    }
    cells = pd.DataFrame(columns).groupby(list(columns)).size().reset_index(name="count")
    cells["total"] = cells.groupby(["who", "true"])["count"].transform("sum")
    return cells.sort_values("count", ascending=False, kind="stable")


def _habits(crowd: Crowd, cells: pd.DataFrame, high: Floats, names: list[str]) -> NDArray[Any]:
    habits, votes = np.full(len(crowd.names), "", object), crowd.per_annotator()
    answers, truths = (cells.groupby(["who", key])["count"].sum() for key in ("vote", "true"))
    truths.index.names = answers.index.names
    chance = answers.mul(truths, fill_value=0).groupby("who").sum().to_numpy() / votes**2
    for who in np.flatnonzero(high < chance + NO_SKILL * (1 - chance)).tolist():
        constant = answers[who].max() >= ONE_ANSWER * votes[who]
        habits[who] = f"always says {names[answers[who].idxmax()]}" if constant else "guesses"

    usual = cells[(cells["true"] != cells["vote"]) & (2 * cells["count"] > cells["total"])]
    both = usual.merge(usual, left_on=["who", "true", "vote"], right_on=["who", "vote", "true"])
    swapped, total = (both[f"{key}_x"] + both[f"{key}_y"] for key in ("count", "total"))
    # Far enough above a half that someone who guesses between two classes does not get there.
    sure = (swapped - total / 2 > 1.5 * total**0.5) & (both["true_x"] < both["vote_x"])
    for who, a, b in both.loc[sure, ["who", "true_x", "vote_x"]].drop_duplicates("who").to_numpy():
        habits[who] = f"swaps {names[a]} and {names[b]}"
    return habits


def _confusions(crowd: Crowd, cells: pd.DataFrame, names: list[str]) -> list[str]:
    texts: list[list[str]] = [[] for _ in crowd.names]
    repeated = cells[(cells["true"] != cells["vote"]) & (cells["count"] > 1)]
    for who, true, vote, count, total in repeated.groupby("who").head(CONFUSIONS).to_numpy():
        texts[who].append(f"{names[true]} → {names[vote]} ({count:,} of {total:,})")
    return ["; ".join(parts) for parts in texts]


def annotator_table(
    crowd: Crowd, posterior: Posterior, names: list[str], reliable: bool = True
) -> pd.DataFrame:
    """``posterior`` is by item, and ``names`` spells the classes that it and the votes have."""
    accuracy, low, high = _accuracy(crowd, posterior[crowd.item].of(crowd.code).clip(0, 1))
    if not reliable:
        low, high = np.zeros_like(low), np.ones_like(high)
    cells = _cells(crowd, posterior)
    columns = {
        "votes": crowd.per_annotator().astype(np.int64),
        "accuracy": accuracy,
        "low": low,
        "high": high,
        "habit": _habits(crowd, cells, high, names),
        "confusions": _confusions(crowd, cells, names),
    }
    return pd.DataFrame(columns, index=pd.Index(crowd.names, name="annotator"))
