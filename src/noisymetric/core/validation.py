"""Checks on what users pass in. Every error names the cause and, where there is one, the place."""

import numbers
from collections.abc import Collection
from typing import Any, TypeAlias

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, validate_data

from noisymetric.core.arrays import (
    Array,
    Ints,
    check_shape,
    has_float64,
    is_dask,
    is_dask_frame,
    is_foreign,
    namespace,
    to_numpy,
)
from noisymetric.core.passes import collect_over_rows

Seed: TypeAlias = int | np.random.Generator | np.random.RandomState | None


_ON_DASK = (
    "audit_labels and RobustMetricClassifier take Dask arrays and DataFrames, and KISSME and "
    "LatentKISSME take Dask arrays. For anything else, pass X.compute() if it fits in memory."
)


def refuse_dask_frame(X: Any) -> None:
    if is_dask_frame(X):
        raise TypeError(f"X is a Dask DataFrame. {_ON_DASK}")


def check_features(
    X: Any, estimator: Any = None, *, reset: bool = True, on_device: bool = False
) -> Array:
    """``X`` as a finite, real, two-dimensional array.

    With an ``estimator``, column count and names are recorded (``reset``) or compared. Tensors and
    Dask arrays stay as they are if ``on_device``; otherwise tensors move to NumPy. A memory-mapped
    array is never copied. A Dask array is scanned for NaN only when ``reset``.
    """
    refuse_dask_frame(X)
    if not isinstance(X, pd.DataFrame) and nw.dependencies.is_into_dataframe(X):
        # Not every scikit-learn sees the column names of every other library's tables.
        X = nw.from_native(X, eager_only=True).to_pandas()
    names = getattr(X, "columns", None)
    if is_dask(X) and not on_device:
        raise TypeError(f"X is a Dask array. {_ON_DASK}")
    if is_foreign(X) and on_device and has_float64(getattr(X, "device", None)):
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
    check_shape(X)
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


def check_finite(X: Array, names: Any = None, rows: Ints | None = None) -> None:
    """Raise at the first NaN or infinity. ``rows`` are the positions of ``X`` in a larger whole."""
    (found,) = collect_over_rows(_first_non_finite, X, range(X.shape[0]) if rows is None else rows)
    if len(found):
        row, column, is_nan = found[0]
        place = f"row {row}, column {column if names is None else repr(list(names)[column])}"
        raise ValueError(
            f"X contains {'NaN' if is_nan else 'infinity'} at {place} (counting from 0). "
            "Drop that row or fill the value in."
        )


def check_rng(random_state: Seed) -> np.random.Generator:
    """A generator from a seed, a ``Generator``, a ``RandomState`` or ``None``."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    if not isinstance(random_state, np.random.Generator):
        check_number("random_state", random_state, 0, integer=True, optional=True)
    return np.random.default_rng(random_state)


def check_option(name: str, value: object, options: Collection[object]) -> None:
    """Raise unless the parameter is one of ``options``, or its NumPy scalar. 1 is not True."""
    plain = value.item() if isinstance(value, np.generic) else value
    if not any(isinstance(plain, type(option)) and plain == option for option in options):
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
