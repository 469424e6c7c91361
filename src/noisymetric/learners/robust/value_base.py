"""What the models of numbers and of tags share: from a table and its values to their verdicts."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.columns.giveaways import Finder
from noisymetric.columns.roles import take_roles
from noisymetric.core.arrays import Floats, Ints, to_numpy
from noisymetric.core.errors import NoVerdictWarning, TooLittleDataError
from noisymetric.core.folds import deal_folds
from noisymetric.core.rows import spread_sample
from noisymetric.core.validation import check_rng
from noisymetric.core.warn import warn
from noisymetric.engine.values.verdicts import Verdicts
from noisymetric.learners.classic.mlkr import MLKR
from noisymetric.learners.robust.table_model import (
    TableModel,
    check_metric,
    id_groups,
    note_columns,
    set_aside,
    unfitted_metric,
)
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.supervision.splits import check_split, in_training
from noisymetric.supervision.training import Training, gather_training

FOLDS, LEAST_ROWS = 10, 10
METRIC_ROWS = 2000
"""The distance learns from so many rows, since its time grows with their square."""
BANDS = 5
"""Copies and groups are told from chance by how often their values fall in one of so many bands."""


class ValueModel(TableModel):
    _saved: ClassVar[tuple[str, ...]] = ("noise_rate_",)
    _takes_numbers = True
    noise_rate_: float

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Learn from values of which some are wrong. Copies of a row count once.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n, d)
            A pandas or polars table may have gaps, and columns of any kind: see `TableEncoder`.
        y : array with an entry for each row
            As the audit takes it. It may also name a column of `X`. Rows without a value are not
            learned from, nor are those outside the training split of a table with a column `split`.
        groups : array of shape (n,), optional
            Rows that share a value, such as a patient, are never used to judge each other.

        Returns
        -------
        self
            The fitted model.
        """
        X, y, split = take_roles(X, y)
        fit_values(self, X, y, groups, split)
        if not self.reliable_:
            warn("The features say too little about y to judge or predict it.", NoVerdictWarning)
        return self

    @staticmethod
    @abstractmethod
    def check_values(y: Any, /, n_rows: int | None = None, name: str = "y") -> NDArray[Any]:
        """One value a row, as an audit's table has them."""

    @staticmethod
    @abstractmethod
    def spell(value: Any, /) -> str:
        """A value as text."""

    @abstractmethod
    def giveaway_finder(self, values: NDArray[Any]) -> Finder:
        """What finds the columns that were made from these checked `values`."""

    @abstractmethod
    def _learn(
        self, X: Floats, values: NDArray[Any], training: Training, folds: Ints, split: Ints
    ) -> tuple[Verdicts, Floats]:
        """Set the fitted attributes. It gives the verdicts on all rows, and the cleaned values of
        the training rows, for the distance."""

    def _note_form(self, y: Any) -> None:
        """Record what the form of `y` says, beyond its values."""

    def __sklearn_is_fitted__(self) -> bool:
        return "reliable_" in vars(self)


@dataclass(frozen=True, eq=False)
class ValueFit:
    model: ValueModel
    X: Floats
    training: Training
    verdicts: Verdicts
    set_aside: list[str]


def bands_of(values: NDArray[Any]) -> Ints:
    """Similar values share a band. A row without a value has `UNLABELLED`."""
    codes = pd.factorize(values, sort=True)[0]
    known = np.sort(codes[codes >= 0])
    return np.where(
        codes < 0, UNLABELLED, np.searchsorted(known, codes) * BANDS // max(len(known), 1)
    )


def learn_values(
    model: ValueModel, X: Floats, values: NDArray[Any], training: Training
) -> Verdicts:
    rng, rows = check_rng(model.random_state), training.rows
    folds = deal_folds(len(rows), FOLDS, rng, groups=training.labels.groups)
    split = np.zeros(len(X), int) if training.split is None else pd.factorize(training.split)[0]
    verdicts, cleaned = model._learn(X, values, training, folds, split)
    sample, metric = spread_sample(len(rows), METRIC_ROWS), unfitted_metric(model, MLKR(), rng)
    model.metric_ = metric.fit(X[rows[sample]], cleaned[sample])
    note_columns(model, X[training.learnable])
    own = training.learnable & (training.given != UNLABELLED)
    doubt = verdicts.p_wrong * verdicts.answers(training.item).suspect
    model.noise_rate_ = float(doubt[own].mean()) if verdicts.reliable else np.nan
    model.reliable_ = verdicts.reliable
    return verdicts


def fit_values(model: ValueModel, X: Any, y: Any, groups: Any, split: Any = None) -> ValueFit:
    """Fit ``model``, which sees nothing of the rows outside the training ``split``."""
    check_metric(model)
    split = check_split(split, X)
    checked = model._start_fit(X, learnable := None if split is None else in_training(split))
    seen = (values := model.check_values(y, checked.shape[0])).copy()
    model._note_form(y)
    if learnable is not None:
        seen[~learnable] = None
    if (n := int(pd.notna(seen).sum())) < LEAST_ROWS:
        raise TooLittleDataError(
            f"Too few rows: got {n} sample(s) to learn from, and at least {LEAST_ROWS} are needed."
        )
    if len(pd.unique(seen[pd.notna(seen)])) < 2:
        raise TooLittleDataError("All rows have the same value, so there is nothing to learn.")
    checked, aside = set_aside(model, checked, model.giveaway_finder(seen))
    host, bands = to_numpy(checked), bands_of(seen)
    groups = id_groups(model, X, bands) if groups is None else groups
    codes, distinct = pd.factorize(values, sort=True)
    names = np.array([*map(model.spell, distinct.tolist())], object)
    training = gather_training(host, names, codes, groups, None, split, bands)
    return ValueFit(model, host, training, learn_values(model, host, values, training), aside)
