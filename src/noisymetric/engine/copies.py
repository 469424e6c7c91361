"""The copies among the training rows, as a person is told of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from noisymetric.supervision.training import Training

MAX_SETS, MAX_LABELS, MAX_IDS = 30, 6, 4


def _first_few(ids: Any) -> str:
    more = f" and {len(ids) - MAX_IDS:,} more" if len(ids) > MAX_IDS else ""
    return ", ".join(map(str, ids[:MAX_IDS])) + more


@dataclass(frozen=True)
class Copies:
    repeats: int
    """How many rows repeat an earlier row."""
    conflicting: int
    """How many sets of copies carry more than one label."""
    examples: list[list[tuple[str, str]]]
    """For the first of those sets: their first labels, each with the first rows that carry it."""

    @classmethod
    def of(cls, training: Training, ids: Any) -> Self:
        """``ids`` names each row that the model was given."""
        original, given = training.original, training.given
        firsts, examples = np.unique(original[given != given[original]]), []
        for first in firsts[:MAX_SETS]:
            by_label: dict[str, list[Any]] = {}
            for row in np.flatnonzero(original == first).tolist():
                by_label.setdefault(str(training.labels.classes[given[row]]), []).append(ids[row])
            examples.append([(k, _first_few(rows)) for k, rows in by_label.items()][:MAX_LABELS])
        return cls(int(np.sum(original != np.arange(len(original)))), len(firsts), examples)


def copies_table(training: Training | None) -> pd.DataFrame:
    if training is None:
        return pd.DataFrame({"copy_of": np.empty(0, int), "conflict": np.empty(0, bool)})
    original = training.original
    rows = np.flatnonzero(np.bincount(original)[original] > 1)
    differs = np.bincount(original, training.given != training.given[original])
    return pd.DataFrame({"copy_of": original[rows], "conflict": differs[original[rows]] > 0}, rows)
