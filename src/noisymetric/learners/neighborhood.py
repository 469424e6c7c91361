"""The objective that NCA and Robust NCA share, on all rows at once or in fixed batches."""

from collections.abc import Callable

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints, like, namespace, take_rows, to_float64
from noisymetric.core.rows import Rows
from noisymetric.core.softmax import Affinity, neighbor_log_likelihood, neighbor_votes
from noisymetric.core.validation import check_number

BATCH_SIZE = 2000
_KEPT_TOGETHER = 8


def check_batch_size(batch_size: int | None) -> None:
    check_number("batch_size", batch_size, 4 * _KEPT_TOGETHER, integer=True, optional=True)


def make_batches(codes: Ints, batch_size: int | None, rng: np.random.Generator) -> list[Ints]:
    """Split the rows at random into batches of about equal size, at most ``batch_size``.

    Rows of a class travel in small groups, so that even a tiny class has neighbours in its batch.
    """
    n = len(codes)
    if batch_size is None or n <= batch_size:
        return [np.arange(n)]
    order = np.lexsort((rng.random(n), codes))
    rank = np.arange(n) - np.searchsorted(codes[order], codes[order])
    group = np.cumsum(rank % _KEPT_TOGETHER == 0) - 1
    order = order[np.argsort(rng.permutation(group[-1] + 1)[group], kind="stable")]
    return [np.sort(batch) for batch in np.array_split(order, -(-n // batch_size))]


def table_affinity(table: Floats, given: Ints, reference: Array) -> Affinity:
    """The affinity ``A_ij = table[given[i], j]``."""
    on_device = like(np.ascontiguousarray(table), reference)
    return lambda block: take_rows(on_device, given[block])


def single_precision(Z: Array) -> Array:
    """Large batches run in float32: twice as fast, and ample for a gradient."""
    xp = namespace(Z)
    return xp.astype(Z, xp.float32, copy=False) if Z.shape[0] > 500 else Z


def mean_log_likelihood(
    L: Floats, rows: Rows, batches: list[Ints], affinity: Callable[[Ints, Array], Affinity]
) -> tuple[float, Floats]:
    """The mean of ``log Σ_j p_ij A_ij`` and its gradient by ``L``; neighbours come from the batch.

    ``affinity(batch, reference)`` gives A among the rows ``batch``, on the device of ``reference``.
    """
    value, gradient = 0.0, np.zeros(L.shape)
    for batch in batches:
        Z = single_precision(rows.take(batch))
        part, by_embedding = neighbor_log_likelihood(Z @ like(L.T, Z), affinity(batch, Z))
        value += part
        gradient += to_float64(by_embedding.T @ Z)
    n = sum(len(batch) for batch in batches)
    return value / n, gradient / n


def batch_votes(L: Floats, rows: Rows, batch: Ints, values: Floats) -> Floats:
    """`neighbor_votes` among the rows ``batch`` under ``L``."""
    Z = single_precision(rows.take(batch))
    return neighbor_votes(Z @ like(L.T, Z), values)
