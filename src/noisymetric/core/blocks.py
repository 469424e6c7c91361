"""Cutting work into blocks that fit the cache, and running them on every core."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from noisymetric.core.arrays import Array

T = TypeVar("T")

CPU_BLOCK = 1 << 19
GPU_BLOCK = 1 << 27
"""Numbers in the largest temporary array of a block."""
MIN_BLOCK_ROWS = 64

_pool_in_use = threading.Lock()


def block_slices(n: int, width: int, reference: Array = None) -> list[slice]:
    """Slices that cover ``n`` rows, for work that holds ``width`` numbers per row."""
    on_gpu = getattr(getattr(reference, "device", None), "type", "cpu") != "cpu"
    step = max(MIN_BLOCK_ROWS, (GPU_BLOCK if on_gpu else CPU_BLOCK) // max(width, 1))
    return [slice(start, min(start + step, n)) for start in range(0, max(n, 1), step)]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def map_blocks(func: Callable[[slice], T], n: int, width: int, reference: Array) -> Iterator[T]:
    """``func`` of each block of ``n`` rows, in order.

    NumPy runs everything but matrix products on one core. So its blocks go to as many threads as
    BLAS was allowed, with one BLAS thread each. Other libraries spread the work themselves.
    """
    slices = block_slices(n, width, reference)
    threads = 1
    if len(slices) > 1 and isinstance(reference, np.ndarray):
        threads = min(len(slices), *(lib.num_threads for lib in _blas().lib_controllers), 16)
    # The BLAS limit is global, so only one caller at a time may set and restore it.
    if threads < 2 or not _pool_in_use.acquire(blocking=False):
        yield from map(func, slices)
        return
    try:
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            running: deque[Future[T]] = deque()
            for block in slices:
                running.append(pool.submit(func, block))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
    finally:
        _pool_in_use.release()


def add_up(parts: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """The element-wise sum of tuples of arrays, holding one running total."""
    total: tuple[Any, ...] = ()
    for part in parts:
        total = tuple(a + b for a, b in zip(total, part, strict=True)) if total else part
    return total


def join(parts: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """The element-wise concatenation of tuples of host arrays."""
    return tuple(np.concatenate(column) for column in zip(*parts, strict=True))
