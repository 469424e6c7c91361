"""Cutting work into blocks that fit the cache, and running them on every core."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from noisymetric.core.arrays import Array

T = TypeVar("T")
Job = TypeVar("Job")

CPU_BLOCK = 1 << 19
GPU_BLOCK = 1 << 27
"""Numbers in the largest temporary array of a block."""
MIN_BLOCK_ROWS = 64
MAX_THREADS = 32


class _Held(threading.local):
    threads = 0


_held = _Held()
_limit_in_use = threading.Lock()


def block_slices(n: int, width: int, reference: Array = None) -> list[slice]:
    """Slices that cover ``n`` rows, for work that holds ``width`` numbers per row."""
    on_gpu = getattr(getattr(reference, "device", None), "type", "cpu") != "cpu"
    step = max(MIN_BLOCK_ROWS, (GPU_BLOCK if on_gpu else CPU_BLOCK) // max(width, 1))
    return [slice(start, min(start + step, n)) for start in range(0, max(n, 1), step)]


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def blocks_own_the_cores() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number that it had, for `map_jobs` to use.

    Idle BLAS threads spin, and would take the cores from the blocks. The limit is global, so only
    one thread of the process at a time may set it; any other gets 1.
    """
    if _held.threads:
        yield _held.threads
        return
    if not _limit_in_use.acquire(blocking=False):
        yield 1
        return
    try:
        allowed = [library.num_threads for library in _blas().lib_controllers]
        # Apple's Accelerate cannot be asked, so the variables that it heeds are read instead.
        stated = (os.environ.get(n, "") for n in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"))
        allowed = allowed or [max(int(text), 1) for text in stated if text.isdecimal()]
        _held.threads = min(*allowed, os.cpu_count() or 1, MAX_THREADS)
        with _blas().limit(limits=1):
            yield _held.threads
    finally:
        _held.threads = 0
        _limit_in_use.release()


def map_jobs(func: Callable[[Job], T], jobs: Sequence[Job]) -> Iterator[T]:
    """``func`` of each job, in order.

    NumPy runs everything but matrix products on one core. So the jobs go to as many threads as
    BLAS was allowed, with one BLAS thread each.
    """
    if len(jobs) == 1:
        yield func(jobs[0])
        return
    with blocks_own_the_cores() as threads:
        if threads == 1:
            yield from map(func, jobs)
            return
        with ThreadPoolExecutor(threads) as pool:
            running: deque[Future[T]] = deque()
            for job in jobs:
                running.append(pool.submit(func, job))
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()


def map_blocks(func: Callable[[slice], T], n: int, width: int, reference: Array) -> Iterator[T]:
    """``func`` of each block of ``n`` rows, in order. Libraries other than NumPy spread the work
    over the cores themselves."""
    slices = block_slices(n, width, reference)
    return map_jobs(func, slices) if isinstance(reference, np.ndarray) else map(func, slices)


def add_up(parts: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """The element-wise sum of tuples of arrays, holding one running total."""
    total: tuple[Any, ...] = ()
    for part in parts:
        total = tuple(a + b for a, b in zip(total, part, strict=True)) if total else part
    return total


def join(parts: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """The element-wise concatenation of tuples of host arrays."""
    return tuple(np.concatenate(column) for column in zip(*parts, strict=True))
