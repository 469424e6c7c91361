"""The training features as learners see them: centred, free of units and of a workable width."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import scipy.linalg

from noisymetric.core import passes
from noisymetric.core.arrays import (
    Array,
    Floats,
    Ints,
    as_floating,
    is_dask,
    like,
    namespace,
    take_rows,
    to_float64,
)
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.units import ODD_UNIT, are_alike, odd_units, spread_follows_shape

Standardize = bool | Literal["auto"]

MAX_WIDTH = 2048
"""Wider data is always reduced: the learners solve d × d problems."""
MAX_REDUCED_WIDTH = 512
PCA_SAMPLE = 3000
FEW_COLUMNS = 0.25
"""Columns per row up to which a learner can weigh the columns itself, so units are just removed."""
MANY_COLUMNS = 0.5
"""Columns per row from which a covariance has directions that are small by chance alone."""
_SCARCE_PAIRS = 0.75
"""The same for columns per pair. The papers' protocol keeps 22 columns for 30 similar pairs."""
_AFFORDABLE = 1.5
"""Columns per row up to which d × d problems cost about as much as they do on tall data."""
_UNIT_SAMPLE = 1000


@dataclass(frozen=True)
class Rows:
    """A view of ``(data[:, columns] − mean) · factor`` that is computed a block at a time.

    The user's array is never copied whole unless `dense` is called. After a reduction, ``data``
    holds the projection of ``source`` on ``axes``.
    """

    data: Array
    mean: Floats
    factor: Floats
    columns: Ints | None = None
    source: Rows | None = None
    axes: Floats | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape[0], len(self.factor)

    @property
    def origin(self) -> Floats:
        """The column means in the user's units."""
        return self.mean if self.source is None else self.source.origin

    def _scale(self, centred: Array) -> Array:
        if self.columns is not None:
            centred = namespace(centred).take(centred, like(self.columns, centred), axis=1)
        if np.any(self.factor != 1):
            centred *= like(self.factor, centred)
        return centred

    def _apply(self, func: Any, block: Array, *per_row: Any) -> Any:
        standard = self._scale(block - like(self.mean, block))
        return standard if func is None else func(standard, *per_row)

    def _bind(self, func: Any) -> Any:
        # Without the data, so that the function can be sent to a cluster.
        return partial(replace(self, data=None, source=None, axes=None)._apply, func)

    def take(self, index: Ints) -> Array:
        """The rows at ``index``."""
        block = self.data[index].compute() if is_dask(self.data) else take_rows(self.data, index)
        return self._apply(None, as_floating(block))

    def differences(self, pairs: Ints) -> Array:
        """``x_i − x_j`` for each pair of row positions."""
        first = as_floating(take_rows(self.data, pairs[:, 0]))
        first -= as_floating(take_rows(self.data, pairs[:, 1]))
        return self._scale(first)

    def dense(self) -> Array:
        """All rows as one new array."""
        return passes.map_rows(self._bind(None), self.data, self.shape[1])

    def project(self, L: Floats) -> Array:
        """All rows times ``Lᵀ``."""
        return passes.map_rows(self._bind(lambda Z: Z @ like(L.T, Z)), self.data, len(L))

    def sum(self, func: passes.BlockFunction, *per_row: Any, width: int = 0) -> tuple[Any, ...]:
        """`passes.sum_over_rows` on this view."""
        return passes.sum_over_rows(self._bind(func), self.data, *per_row, width=width)

    def collect(self, func: passes.BlockFunction, *per_row: Any, width: int = 0) -> tuple[Any, ...]:
        """`passes.collect_over_rows` on this view."""
        return passes.collect_over_rows(self._bind(func), self.data, *per_row, width=width)

    def to_user_units(self, L: Floats) -> Floats:
        """The map on the user's centred columns that equals ``L`` on this view."""
        full = np.zeros((len(L), len(self.mean)))
        full[:, slice(None) if self.columns is None else self.columns] = L * self.factor
        if self.source is None or self.axes is None:
            return full
        return self.source.to_user_units(full @ self.axes)


def as_rows(Z: Rows | Array) -> Rows:
    """``Z`` as a view that changes nothing."""
    return Z if isinstance(Z, Rows) else Rows(Z, np.zeros(Z.shape[1]), np.ones(Z.shape[1]))


def column_moments(X: Array) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, in one pass and in double precision.

    A column that varies only in its last bit gets a deviation of zero.
    """
    head = X[:1, :].compute() if is_dask(X) else X[:1, :]
    head = as_floating(head)
    # Sums about the first row cancel a large offset exactly.
    first = to_float64(head)[0]

    def sums(block: Array) -> tuple[Floats, Floats]:
        xp = namespace(block)
        shifted = xp.astype(block - like(first, block), xp.float64, copy=False)
        return to_float64(xp.sum(shifted, axis=0)), to_float64(xp.sum(shifted * shifted, axis=0))

    with np.errstate(over="ignore", invalid="ignore"):
        total, squares = passes.sum_over_rows(sums, X)
        shift = total / X.shape[0]
        std = np.sqrt(np.maximum(squares / X.shape[0] - shift**2, 0.0))
    if not np.isfinite(std).all():
        raise ValueError(
            f"Column {np.flatnonzero(~np.isfinite(std))[0]} of X holds values too large to square. "
            "Rescale it, or replace any placeholder for missing values."
        )
    precision = namespace(head).finfo(head.dtype)
    std[std < np.maximum(0.25 * precision.eps * np.abs(first), precision.smallest_normal)] = 0.0
    return first + shift, std


def _are_principal_components(rows: Rows, std: Floats) -> bool:
    """Whether the columns are uncorrelated and in falling order of variance, as PCA leaves them."""
    if len(std) < 3 or np.any(std[1:] > 1.01 * std[:-1]) or std[0] > ODD_UNIT * std[-1]:
        return False
    n, k = rows.shape[0], min(len(std), 32)
    (gram,) = rows.sum(lambda Z: (to_float64(Z[:, :k].T @ Z[:, :k]),))
    return bool(np.abs(gram / n - np.eye(k)).max() < 0.2 / np.sqrt(n))


def _spread_matters(rows: Rows, std: Floats) -> bool:
    """`spread_follows_shape` on a bounded sample of the standardised ``rows``."""
    down, across = (spread_sample(size, _UNIT_SAMPLE) for size in rows.shape)
    columns = across if rows.columns is None else rows.columns[across]
    part = replace(rows, factor=rows.factor[across], columns=columns)
    return spread_follows_shape(to_float64(part.take(down)), std[across])


def _with_spreads(rows: Rows, std: Floats, spreads: Floats) -> Rows:
    """Columns of deviation ``std``, scaled in proportion to ``spreads`` and to mean variance 1."""
    return replace(rows, factor=spreads / std / np.sqrt(np.mean(spreads**2)))


def _scaled(X: Array, standardize: Standardize) -> tuple[Rows, bool]:
    """`scale_rows`, and whether the columns' spreads were found to rank them."""
    mean, std = column_moments(X)
    varying = np.flatnonzero(std)
    if not len(varying):
        raise TooLittleDataError("Every column of X is constant, so there is no distance to learn.")
    std = std[varying]
    rows = Rows(X, mean, 1 / std, None if len(varying) == len(mean) else varying)
    if standardize != "auto":
        return (rows if standardize else _with_spreads(rows, std, std)), False
    spreads = std / odd_units(std)
    if _are_principal_components(rows, std):
        return _with_spreads(rows, std, spreads), True
    share = np.interp(len(std) / X.shape[0], [FEW_COLUMNS, MANY_COLUMNS], [0, 1])
    if not share:
        return rows, False
    ranked = _spread_matters(rows, spreads)
    if ranked or are_alike(spreads):
        rows = _with_spreads(rows, std, spreads**share)
    return rows, ranked


def scale_rows(X: Array, standardize: Standardize = "auto") -> Rows:
    """Centre ``X``, drop its constant columns and remove its units.

    ``True`` gives each column unit variance. ``False`` divides all by one number. ``"auto"`` is
    ``True`` except where the values show a shared unit (see `core.units`). Principal components
    then always keep their relative spreads. Other columns keep more of them as rows get scarce.
    """
    return _scaled(X, standardize)[0]


def spread_sample(n: int, size: int) -> Ints:
    """At most ``size`` sorted row positions: a fixed draw, for steps that take no seed."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(0).choice(n, size, replace=False))


def reduce_rows(rows: Rows, width: int) -> Rows:
    """Project on at most ``width`` principal axes, found from at most `PCA_SAMPLE` rows."""
    sample = rows.take(spread_sample(rows.shape[0], PCA_SAMPLE))
    tall = sample.shape[0] > sample.shape[1]
    gram = to_float64(sample.T @ sample if tall else sample @ sample.T)
    values, vectors = scipy.linalg.eigh(gram, driver="evd")
    rounding = 30 * namespace(sample).finfo(sample.dtype).eps
    keep = np.flatnonzero(values > max(rounding, 1e-10) * values[-1])[::-1][:width]
    axes = vectors[:, keep].T
    if not tall:
        axes = to_float64(like(axes / np.sqrt(values[keep, None]), sample) @ sample)
    factor = np.full(len(keep), np.sqrt(sample.shape[0] / values[keep].mean()))
    return Rows(rows.project(axes), np.zeros(len(keep)), factor, None, rows, axes)


def _supported_width(d: int, support: int, start: float) -> int:
    """All ``d`` up to ``start · support``, then steadily fewer, to a quarter of ``support``."""
    width = support * np.interp(d / support, [start, 1], [start, 0.25])
    return d if d <= start * support else max(int(width), 2)


def prepare(X: Array, standardize: Standardize = "auto", support: int | None = None) -> Rows:
    """`scale_rows`, then `reduce_rows` if there are too many columns.

    A learner that inverts a covariance with little shrinkage gives ``support``, the number of
    independent differences that it has. It gets fewer principal axes as the columns approach that
    number, and so does any learner where spread ranks the columns. Otherwise principal axes would
    drop signal with the noise, so the columns stay for as long as they are affordable.
    """
    rows, ranked = _scaled(X, standardize)
    n, d = rows.shape
    limit = n if support is None else min(support, n)
    width = d
    if support is not None or ranked or d > max(_AFFORDABLE * n, MAX_REDUCED_WIDTH):
        width = min(_supported_width(d, n, MANY_COLUMNS), _supported_width(d, limit, _SCARCE_PAIRS))
    if d > MAX_WIDTH:
        width = int(np.clip(limit // 4, 2, MAX_REDUCED_WIDTH))
    return rows if width >= d else reduce_rows(rows, width)
