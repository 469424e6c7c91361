"""Checks on what users pass in. Every error names the cause and, where there is one, the place."""

import numbers
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from noisymetric.core.arrays import (
    Array,
    Bools,
    Ints,
    is_dask,
    is_foreign,
    namespace,
    to_numpy,
)
from noisymetric.core.passes import collect_over_rows

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


def check_features(
    X: Any, estimator: Any = None, *, reset: bool = True, on_device: bool = False
) -> Array:
    """``X`` as a finite, real, two-dimensional array.

    With an ``estimator``, column count and names are recorded (``reset``) or compared. Tensors and
    Dask arrays stay as they are if ``on_device``; otherwise tensors move to NumPy. A memory-mapped
    array is never copied. A Dask array is scanned for NaN only when ``reset``.
    """
    names = getattr(X, "columns", None)
    if is_dask(X) and not on_device:
        raise TypeError(
            "Only KISSME and LatentKISSME work on Dask arrays. Use one of them, or pass "
            "X.compute() if it fits in memory."
        )
    if is_foreign(X) and on_device:
        X = _check_foreign(X)
        if estimator is not None:
            validate_data(estimator, X, reset=reset, skip_check_array=True)
    else:
        X = to_numpy(X) if is_foreign(X) else X
        if isinstance(X, pd.DataFrame):
            _check_number_columns(X)
        dtype = "numeric" if isinstance(X, np.memmap) else [np.float64, np.float32]
        options = {"dtype": dtype, "ensure_all_finite": False}
        if estimator is None:
            X = check_array(X, **options)
        else:
            X = validate_data(estimator, X, reset=reset, **options)
    if reset or not is_dask(X):
        check_finite(X, names)
    return X


def _check_foreign(X: Array) -> Array:
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have rows and columns, but its shape is {tuple(X.shape)}.")
    if is_dask(X) and np.isnan(X.shape).any():
        raise ValueError("X has chunks of unknown size. Call X.compute_chunk_sizes() first.")
    if namespace(X).isdtype(X.dtype, "complex floating"):
        raise ValueError("Complex data not supported.")
    return X.detach() if hasattr(X, "detach") else X


def _check_number_columns(frame: pd.DataFrame) -> None:
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        try:
            column.astype(float)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {name!r} of X does not hold numbers ({error}). Drop or encode it."
            ) from error


def _first_non_finite(block: Array, positions: range) -> tuple[Ints]:
    xp = namespace(block)
    if bool(xp.all(xp.isfinite(block))):
        return (np.empty((0, 3), np.int64),)
    values = to_numpy(block)
    row, column = np.argwhere(~np.isfinite(values))[0]
    return (np.array([[positions[row], column, np.isnan(values[row, column])]]),)


def check_finite(X: Array, names: Any = None) -> None:
    """Raise at the first NaN or infinity."""
    (found,) = collect_over_rows(_first_non_finite, X, range(X.shape[0]))
    if len(found):
        row, column, is_nan = found[0]
        place = f"row {row}, column {column if names is None else repr(list(names)[column])}"
        raise ValueError(
            f"X contains {'NaN' if is_nan else 'infinity'} at {place} (counting from 0). "
            "Drop that row or fill the value in."
        )


def encode_labels(y: Any, n_rows: int | None = None, name: str = "y") -> tuple[NDArray[Any], Ints]:
    """The sorted distinct labels, and each row's position among them. No value is special."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, list | tuple) and not all(isinstance(label, str) for label in y):
        # np.asarray would turn a NaN among text labels into the label "nan".
        y = pd.Series(y).to_numpy() if np.ndim(y) == 1 else y
    labels = column_or_1d(to_numpy(y), warn=True)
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
            f"{labels[row]}."
        )
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"{name} mixes labels of different types ({error}).") from error
    return classes, codes


def check_labels(y: Any, n_rows: int | None = None) -> tuple[NDArray[Any], Ints]:
    """`encode_labels` for training: there must be a similar pair and a dissimilar one."""
    classes, codes = encode_labels(y, n_rows)
    if len(codes) < 3:
        raise ValueError(f"Too few rows: got {len(codes)} sample(s), and at least 3 are needed.")
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class ({classes.tolist()[0]!r}); at least two are needed."
        )
    if len(classes) == len(codes):
        raise ValueError(
            "Too few rows per class: every label occurs once, so no two rows are similar. "
            "Is y a row id or a measurement?"
        )
    return classes, codes


def check_pairs(pairs: Any, n_rows: int) -> Ints:
    """``pairs`` as an (m, 2) integer array of positions in ``range(n_rows)``."""
    array = to_numpy(pairs)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(f"pairs must have shape (m, 2), but its shape is {array.shape}.")
    if array.dtype.kind == "O":
        array = np.array(array.tolist())
    if array.dtype.kind not in "iuf":
        raise ValueError(f"pairs must hold row positions, but its type is {array.dtype}.")
    bad = (array < 0) | (array >= n_rows)
    if array.dtype.kind == "f":
        bad |= array != np.floor(array)
    if bad.any():
        pair, side = np.argwhere(bad)[0]
        raise ValueError(
            f"Pair {pair} has the index {array[pair, side]}, which is out of range: X has "
            f"{n_rows} rows, so an index is a whole number from 0 to {n_rows - 1}."
        )
    return array if array.dtype in (np.int32, np.int64) else array.astype(np.int64)


def decode_marks(similar: Any, n_pairs: int | None = None) -> Bools:
    """Booleans from marks given as booleans, as 0/1 or as −1/+1."""
    marks = to_numpy(similar)
    if marks.ndim != 1 or n_pairs not in (None, len(marks)):
        raise ValueError(
            f"similar must hold one mark for each of the {n_pairs} pairs, but its shape is "
            f"{marks.shape}."
        )
    if marks.dtype.kind == "b":
        return marks
    known = pd.Series(marks).isin([1, 0, -1, True, False]).to_numpy()
    if not known.all():
        raise ValueError(
            f"The mark of pair {known.argmin()} is {marks.tolist()[known.argmin()]!r}. "
            "Marks are booleans, 0/1 or -1/+1."
        )
    if np.any(marks == 0) and np.any(marks == -1):
        raise ValueError(
            f"similar mixes 0 (pair {np.argmax(marks == 0)}) with -1 (pair "
            f"{np.argmax(marks == -1)}). Use 0/1 or -1/+1, and leave out pairs without a mark."
        )
    return np.asarray(marks == 1)


def check_marked_pairs(pairs: Any, similar: Any, n_rows: int) -> tuple[Ints, Bools]:
    """Training pairs and their marks: both kinds must occur between distinct rows."""
    if n_rows < 3:
        raise ValueError(f"Too few rows: got {n_rows} sample(s), and at least 3 are needed.")
    checked = check_pairs(pairs, n_rows)
    marks = decode_marks(similar, len(checked))
    informative = marks[checked[:, 0] != checked[:, 1]]
    if not len(informative):
        raise ValueError("Too few pairs: none joins two different rows.")
    if informative.all() or not informative.any():
        raise ValueError(
            f"There are only {'similar' if informative[0] else 'dissimilar'} pairs. "
            "Both similar and dissimilar marks are needed."
        )
    return checked, marks


def check_rng(random_state: Seed) -> np.random.Generator:
    """A generator from a seed, a ``Generator``, a ``RandomState`` or ``None``."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if not isinstance(random_state, np.random.Generator):
        check_number("random_state", random_state, 0, integer=True, optional=True)
    return np.random.default_rng(random_state)


def check_option(name: str, value: object, options: Collection[object]) -> None:
    """Raise unless the parameter is one of ``options``."""
    if not any(type(value) is type(option) and value == option for option in options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_number(
    name: str,
    value: Any,
    low: float,
    high: float = np.inf,
    *,
    integer: bool = False,
    optional: bool = False,
) -> None:
    """Raise unless the parameter is a number from ``low`` to ``high`` (or ``None`` if optional)."""
    if value is None and optional:
        return
    right_kind = isinstance(value, numbers.Integral if integer else numbers.Real)
    if isinstance(value, bool) or not right_kind or not low <= value <= high or value == np.inf:
        span = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        kind = "a whole number" if integer else "a number"
        raise ValueError(f"{name} must be {kind} {span}; got {value!r}.")


def check_size(method: str, count: int, limit: int, what: str, instead: str) -> None:
    """Refuse, before any work, a size that a quadratic or cubic method cannot hold."""
    if count > limit:
        raise ValueError(
            f"{method} takes at most {limit:,} {what}, but got {count:,}. Use {instead}."
        )
