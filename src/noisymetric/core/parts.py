"""Rows that are too many to hold, and are read a part at a time: here, or by Dask's workers."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Ints, check_shape, is_dask, is_dask_frame
from noisymetric.core.blocks import blocks_own_the_cores, map_jobs
from noisymetric.core.cluster import cluster
from noisymetric.core.warn import held_back, warn

Finish = Callable[[Any, Ints], Any]
"""From some rows as they are stored, and their positions, to the rows as they are used."""


def _as_stored(block: Any, _: Ints) -> Any:
    return block


def _on_part(
    func: Callable[..., Any], part: Any, start: int, stop: int, *per_row: Any
) -> tuple[list[Any], list[str]]:
    """``func`` of each block of a part, and the warnings that it gave."""
    results, at = [], 0
    with held_back() as notices:
        for block in part() if callable(part) else [part]:
            rows, at = slice(at, at + len(block)), at + len(block)
            if len(block) and start + at <= stop:
                positions = start + np.arange(rows.start, at)
                results.append(func(block, positions, *(values[rows] for values in per_row)))
    if start + at != stop:
        raise ValueError(
            f"The part from row {start:,} had {stop - start:,} rows, and now has {at:,}. The rows "
            "are read several times, so they must not change meanwhile."
        )
    return results, notices


def _finished(func: Callable[..., Any], finish: Finish, block: Any, at: Ints, *per_row: Any) -> Any:
    return func(finish(block, at), *per_row)


def _picked(block: Any, _: Ints, wanted: Any) -> Any:
    at = np.flatnonzero(wanted)
    return block[at] if isinstance(block, np.ndarray) else block.take(at)


@dataclass(frozen=True, eq=False)
class Parts:
    """Each of ``parts`` is a function that yields blocks of rows, or a Dask task that gives one.
    Either gives the same rows every time, so a lost worker costs only time."""

    parts: Sequence[Any]
    sizes: Sequence[int]
    width: int
    join: Callable[[list[Any]], Any]
    """Puts blocks together, as they are stored."""
    finish: Finish = _as_stored
    index: pd.Index | None = None

    @classmethod
    def of(cls, X: Any) -> Self:
        """From a Dask array, or from a Dask DataFrame, which is read once to count its rows."""
        if isinstance(X, cls):
            return X
        if is_dask(X):
            check_shape(X)
            X = X.rechunk({1: -1})
            return cls(X.to_delayed()[:, 0].tolist(), X.chunks[0], X.shape[1], np.concatenate)
        import dask

        first, *rest = indexes = dask.compute(*(part.index for part in X.to_delayed()))
        sizes, index = [*map(len, indexes)], first.append(rest)
        return cls(X.to_delayed(), sizes, len(X.columns), pd.concat, index=index)

    def __len__(self) -> int:
        return sum(self.sizes)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    def _run(self, func: Callable[..., Any], needed: Iterable[int], *per_row: Any) -> list[Any]:
        edges = np.cumsum([0, *self.sizes]).tolist()
        spans = [(self.parts[k], edges[k], edges[k + 1]) for k in needed if self.sizes[k]]
        jobs = [(part, a, b, *(values[a:b] for values in per_row)) for part, a, b in spans]
        if hasattr(self.parts[0], "dask") or cluster() is not None:
            import dask

            # As data, so that a worker is sent a large model once.
            shared = dask.delayed(partial(_as_stored, func, np.empty(0, int)))()
            tasks = [dask.delayed(_on_part)(shared, *job) for job in jobs]
            with blocks_own_the_cores():
                done = dask.compute(*tasks, scheduler=cluster())
        else:
            done = list(map_jobs(lambda job: _on_part(func, *job), jobs))
        notices = [text for _, texts in done for text in texts]
        for text in {re.sub(r"\d", "", text)[:24]: text for text in notices[::-1]}.values():
            warn(f"In one part of the rows, and perhaps in others: {text}")
        return [result for results, _ in done for result in results]

    def map(self, func: Callable[..., Any], *per_row: Any) -> list[Any]:
        """``func`` of each block of rows, and of the matching slices of the arrays ``per_row``."""
        return self._run(partial(_finished, func, self.finish), range(len(self.parts)), *per_row)

    def __getitem__(self, rows: Ints) -> Any:
        """Some rows, gathered here."""
        wanted = np.zeros(len(self), bool)
        wanted[rows] = True
        needed = np.unique(np.searchsorted(np.cumsum(self.sizes), rows, "right"))
        found = self.join(self._run(_picked, needed.tolist(), wanted))
        if len(rows) != len(found) or np.any(np.diff(rows) < 0):
            order = np.searchsorted(np.flatnonzero(wanted), rows)
            found = found[order] if isinstance(found, np.ndarray) else found.take(order)
        with held_back():  # a pass over all rows gives them
            return self.finish(found, rows)


def is_lazy(X: Any) -> bool:
    """Whether `Parts.of` takes ``X``."""
    return isinstance(X, Parts) or is_dask(X) or is_dask_frame(X)
