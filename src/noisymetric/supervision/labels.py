"""Class labels. Every error names the cause and, where there is one, the row."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from noisymetric.core.arrays import Floats, Ints, to_numpy
from noisymetric.core.errors import TooLittleDataError
from noisymetric.supervision.order import Order
from noisymetric.supervision.shapes import refuse_collections, refuse_label_matrix, refuse_sparse

UNLABELLED = -1


@dataclass(frozen=True)
class Labels:
    """The sorted distinct labels, and each row's position among them."""

    classes: NDArray[Any]
    codes: Ints
    weights: Floats
    """How much each row's label counts. All are positive."""
    groups: Ints
    """A code from 0 for each row. Rows that share one must not vouch for each other."""
    order: Order | None = None
    """If the classes are grades."""

    @classmethod
    def plain(cls, classes: NDArray[Any], codes: Ints) -> Self:
        """Labels that count alike, each in a group of its own."""
        return cls(classes, codes, np.ones(len(codes)), np.arange(len(codes)))

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def shares(self) -> Floats:
        """Each class's share of the labels."""
        return np.asarray(
            np.bincount(self.codes, self.weights, self.n_classes) / self.weights.sum()
        )

    @property
    def unevenness(self) -> float:
        """How much weight counts as one row (Kish), less one, and at least 1. So the slightly
        uneven weights that copies and samples give count as even."""
        return max(float(self.weights @ self.weights / self.weights.sum()) - 1, 1.0)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | slice) -> Self:
        """The labels of some rows, among all the classes."""
        codes, weights, groups = self.codes[rows], self.weights[rows], self.groups[rows]
        return type(self)(self.classes, codes, weights, groups, self.order)


def encode_labels(y: Any, n_rows: int | None = None, name: str = "y") -> Labels:
    """One label for each row, as `Labels`. No value is special."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    refuse_sparse(y, name)
    if isinstance(y, list | tuple) and not all(isinstance(label, str) for label in y):
        # np.asarray would turn a NaN among text labels into the label "nan".
        y = pd.Series(y).to_numpy() if np.asarray(y, object).ndim == 1 else y
    y = to_numpy(y)
    refuse_label_matrix(y, name)
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind == "O":
        refuse_collections(labels, name)
    if n_rows is not None and len(labels) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has {len(labels)} labels.")
    missing = pd.isna(labels) | (labels.dtype.kind == "f" and np.isinf(labels))
    if missing.any():
        raise ValueError(
            f"{name} is missing (NaN, None or infinity) at row {missing.argmax()} "
            "(counting from 0). Leave out rows that have no label."
        )
    if labels.dtype.kind == "f" and np.any(labels % 1):
        row = np.flatnonzero(labels % 1)[0]
        raise ValueError(
            f"Unknown label type: continuous. {name} must hold classes, but row {row} is "
            f"{labels[row]}. Soft labels are not modelled. For a measurement, use audit_numbers "
            "or RobustRegressor. Pass grades such as 3.5 as text."
        )
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"{name} mixes labels of different types ({error}).") from error
    return Labels.plain(classes, codes)


def check_labels(y: Any, n_rows: int | None = None) -> Labels:
    """`encode_labels` for training: there must be a similar pair and a dissimilar one."""
    labels = encode_labels(y, n_rows)
    classes, codes = labels.classes, labels.codes
    if len(codes) < 3:
        raise TooLittleDataError(
            f"Too few rows: got {len(codes)} sample(s), and at least 3 are needed."
        )
    if len(classes) < 2:
        raise TooLittleDataError(
            f"The labels have only one class ({classes.tolist()[0]!r}); at least two are needed."
        )
    if len(classes) == len(codes):
        raise TooLittleDataError(
            "Too few rows per class: every label occurs once, so no two rows are similar. "
            "Is y a row id or a measurement?"
        )
    return labels
