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

Standardize = bool | Literal["auto"]

MAX_WIDTH = 2048
"""Wider data is always reduced: the learners solve d × d problems."""
MAX_REDUCED_WIDTH = 512
PCA_SAMPLE = 3000
_ODD_UNIT = 300.0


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
    if len(std) < 3 or np.any(std[1:] > 1.01 * std[:-1]) or std[0] > _ODD_UNIT * std[-1]:
        return False
    n, k = rows.shape[0], min(len(std), 32)
    (gram,) = rows.sum(lambda Z: (to_float64(Z[:, :k].T @ Z[:, :k]),))
    return bool(np.abs(gram / n - np.eye(k)).max() < 0.2 / np.sqrt(n))


def _shared_unit(std: Floats, mend_odd_units: bool) -> Floats:
    """Factors that keep the columns' relative sizes and make their mean variance one."""
    factor = np.ones_like(std)
    if mend_odd_units:
        ratio = std / np.median(std)
        odd = (ratio > _ODD_UNIT) | (ratio < 1 / _ODD_UNIT)
        factor[odd] = 1 / ratio[odd]
    return np.asarray(factor / np.sqrt(np.mean((std * factor) ** 2)))


def scale_rows(X: Array, standardize: Standardize = "auto") -> Rows:
    """Centre ``X``, drop its constant columns and remove its units.

    ``True`` gives each column unit variance. ``False`` divides all by one number. ``"auto"`` is
    ``True`` except where the columns evidently share a unit: principal components, and data with
    at least as many columns as rows (histograms, embeddings), where only a column that is hundreds
    of times out of line is rescaled.
    """
    mean, std = column_moments(X)
    varying = np.flatnonzero(std)
    if not len(varying):
        raise ValueError("Every column of X is constant, so there is no distance to learn.")
    std = std[varying]
    rows = Rows(X, mean, 1 / std, None if len(varying) == len(mean) else varying)
    if standardize is False:
        return replace(rows, factor=_shared_unit(std, mend_odd_units=False))
    if standardize == "auto" and (len(std) >= X.shape[0] or _are_principal_components(rows, std)):
        return replace(rows, factor=_shared_unit(std, mend_odd_units=True))
    return rows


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


def prepare(X: Array, standardize: Standardize = "auto", support: int | None = None) -> Rows:
    """`scale_rows`, then `reduce_rows` if there are too many columns to estimate a covariance.

    ``support`` is the number of independent differences that the learner has (by default the
    number of rows). With at least that many columns, a quarter as many principal axes are kept.
    """
    rows = scale_rows(X, standardize)
    n, d = rows.shape
    support = n if support is None else min(support, n)
    if d <= 2 or (d < support and d <= MAX_WIDTH):
        return rows
    return reduce_rows(rows, int(np.clip(support // 4, 2, MAX_REDUCED_WIDTH)))
