"""What several reviewers' decisions on one case come to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from noisymetric.decisions.file import FINAL, MODEL, TWICE, Decision

Decided: TypeAlias = Mapping[int, Sequence[Decision]]
"""By case: a decision for each of its reviewers, oldest first."""


def _binding(made: Sequence[Decision]) -> Sequence[Decision]:
    """The newest settlement, or else every person's decision."""
    return [one for one in made if one.status == FINAL][-1:] or [
        one for one in made if one.status != MODEL
    ]


def is_disputed(made: Sequence[Decision]) -> bool:
    return len({one.corrected for one in _binding(made)}) > 1


def standing(made: Sequence[Decision]) -> Decision | None:
    """What goes into a corrected file. None if people disagree, or only models have answered."""
    return None if is_disputed(made) else next(iter(_binding(made)), None)


def standing_decisions(decided: Decided) -> dict[int, Decision]:
    return {at: one for at, made in decided.items() if (one := standing(made))}


def review_table(decided: Decided, parse: Callable[[str], Any]) -> pd.DataFrame:
    """As `Audit.review` takes it. A removal says nothing of the label."""
    lines = []
    for at, made in decided.items():
        binding = standing(made)
        for one in (one for one in made if one.corrected):
            trusted = one.status == FINAL or not one.reviewer
            final = trusted and binding is not None and binding.corrected == one.corrected
            status = MODEL if one.status == MODEL else FINAL if final else ""
            line = (one.time, at, one.reviewer, parse(one.corrected), status, one.drawn)
            lines += [line] * (1 + (one.status == TWICE))
    table = pd.DataFrame(lines, columns=["time", "item", "reviewer", "label", "status", "drawn"])
    return table.sort_values("time", kind="stable").drop(columns="time")
