"""A table with a column of numbers to check."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Floats
from noisymetric.engine.audit import Audit
from noisymetric.io.values import Reader
from noisymetric.learners.robust.regressor import RobustRegressor
from noisymetric.options import Options
from noisymetric.tasks.numbers.cells import NumberCells
from noisymetric.tasks.numbers.judge import NumberJudge
from noisymetric.tasks.numbers.view import NumberView
from noisymetric.tasks.predicted import significant
from noisymetric.tasks.value_task import ValueTask


def in_order(y: Floats, guess: Floats) -> Floats:
    """For each row, the share of its pairs that ``guess`` puts in the order of ``y``; a tie counts
    half. Unlike an error, it is not swayed by a few wild numbers."""
    sides = np.sign(y[:, None] - y)
    agreed = np.sum(sides * np.sign(guess[:, None] - guess), axis=1)
    shares = (1 + agreed / max(np.abs(sides).sum(axis=1).mean(), 1)) / 2
    # Each pair has two rows, so a row moves the mean twice as far as its share does.
    return np.asarray(2 * shares - shares.mean())


@dataclass(frozen=True, eq=False)
class NumberTask(ValueTask):
    words, view_type = NumberJudge.words, NumberView
    model_type, judge_type = RobustRegressor, NumberJudge
    takes = ("number", "label_file", "group", "split")
    read_by = (*ValueTask.read_by, "missing", "decimal")
    measure = "pairs put in the right order by 5-NN"

    @classmethod
    def claims(cls, table: Path, options: Options) -> bool:
        return options.number is not None

    @classmethod
    def reader(cls, options: Options) -> Reader:
        return partial(NumberCells.read, options)

    def parsed(self, texts: NDArray[Any]) -> Floats:
        return np.where(texts == "", "nan", texts).astype(float)

    def own_columns(self, audit: Audit) -> pd.DataFrame:
        return significant(audit.table[["expected", "low", "high"]]).join(audit.table["slip"])

    def _verdicts(self, audit: Audit) -> pd.DataFrame:
        table = super()._verdicts(audit).assign(given=self.parsed(self.labels))
        values = table[["given", "suggested", "likeliest"]]
        whole = ((values % 1 == 0) & (values.abs() < 2**53) | values.isna()).all(axis=None)
        return table.astype(dict.fromkeys(values, "Int64")) if whole else table

    def hits(self, y: Floats, near: list[Floats], model: Any, X: Floats) -> Floats:
        guesses = [*(np.median(values, axis=1) for values in near), model.predict(X)]
        return np.array([in_order(y, guess) for guess in guesses])
