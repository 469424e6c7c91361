"""One pass over the rows of an array that may be in memory, mapped from disk, or on a cluster.

Each function calls ``func(block, *slices)`` on blocks of rows in their working precision, where
``slices`` are the matching parts of the host arrays ``per_row``. ``width`` is the count of numbers
that ``func`` holds per row, if that exceeds the number of columns.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from noisymetric.core.arrays import Array, as_floating, is_dask, namespace, working_dtype
from noisymetric.core.blocks import add_up, join, map_blocks
from noisymetric.core.parts import Parts

BlockFunction = Callable[..., tuple[Any, ...]]

_FAN_IN = 8


def _local(
    func: Callable[..., Any], X: Array, per_row: tuple[Any, ...], width: int
) -> Iterator[Any]:
    def run(rows: slice) -> Any:
        return func(as_floating(X[rows, :]), *(values[rows] for values in per_row))

    return map_blocks(run, X.shape[0], max(width, X.shape[1]), X)


def _reduce(
    combine: Callable[[Any], tuple[Any, ...]],
    func: BlockFunction,
    width: int,
    X: Array,
    *per_row: Any,
) -> tuple[Any, ...]:
    if isinstance(X, Parts):
        return combine(X.map(partial(_reduce, combine, func, width), *per_row))
    if not is_dask(X):
        return combine(_local(func, X, per_row, width))
    import dask

    X = X.rechunk({1: -1})
    edges = np.cumsum((0, *X.chunks[0]))
    on_chunk = dask.delayed(partial(_reduce, combine, func, width))
    parts = [
        on_chunk(chunk, *(values[start:stop] for values in per_row))
        for chunk, start, stop in zip(X.to_delayed()[:, 0], edges[:-1], edges[1:], strict=True)
        if stop > start
    ]
    while len(parts) > 1:
        groups = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(combine)(group) for group in groups]
    return tuple(parts[0].compute())


def sum_over_rows(func: BlockFunction, X: Array, *per_row: Any, width: int = 0) -> tuple[Any, ...]:
    """Add up the tuples of host arrays that ``func`` returns."""
    return _reduce(add_up, func, width, X, *per_row)


def collect_over_rows(
    func: BlockFunction, X: Array, *per_row: Any, width: int = 0
) -> tuple[Any, ...]:
    """Concatenate the tuples of host arrays that ``func`` returns."""
    return _reduce(join, func, width, X, *per_row)


def map_rows(
    func: Callable[..., Array], X: Array, n_out: int, *per_row: Any, width: int = 0
) -> Array:
    """Stack the ``n_out``-column blocks that ``func`` returns, in the library of ``X``.

    The result is lazy for a Dask array, which takes nothing ``per_row``.
    """
    if is_dask(X):
        X = X.rechunk({1: -1})
        return X.map_blocks(
            partial(map_rows, func, n_out=n_out, width=width),
            chunks=(X.chunks[0], (n_out,)),
            meta=np.empty((0, 0), working_dtype(np.empty(0, X.dtype))),
        )
    blocks = _local(func, X, per_row, max(width, n_out))
    if not isinstance(X, np.ndarray):
        return namespace(X).concat(list(blocks), axis=0)
    out = np.empty((X.shape[0], n_out), working_dtype(X))
    start = 0
    for block in blocks:
        out[start : start + len(block)] = block
        start += len(block)
    return out
