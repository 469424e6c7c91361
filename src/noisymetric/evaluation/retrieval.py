"""Retrieval scores of an embedding, with each row as a query against all the others."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from noisymetric.core.arrays import Bools, Floats
from noisymetric.core.blocks import block_slices
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.neighbors import sq_distances
from noisymetric.core.validation import check_features, check_number
from noisymetric.evaluation.ranking import average_precisions, first_hit_counts
from noisymetric.supervision.labels import encode_labels


def _leave_one_out(embedding: Any, y: Any) -> Iterator[tuple[Floats, Bools]]:
    E = check_features(embedding).astype(np.float64)
    codes = encode_labels(y, len(E)).codes
    queries = np.flatnonzero(np.bincount(codes)[codes] > 1)
    if not len(queries):
        raise TooLittleDataError("Every label occurs once, so no row has a match to retrieve.")
    # Centring on a row, and measuring equal rows once, keeps ties exact.
    distinct, position = np.unique(E - E[0], axis=0, return_inverse=True)
    position = position.ravel()
    for block in block_slices(len(queries), len(E) // 4):
        rows = queries[block]
        D = sq_distances(distinct[position[rows]], distinct).take(position, axis=1)
        good = codes[rows, None] == codes
        own = np.arange(len(rows)), rows
        D[own], good[own] = np.inf, False
        yield D, good


def recall_at_k(embedding: Any, y: Any, k: int = 1) -> float:
    """The share of rows that have a row of their class among their ``k`` nearest.

    Each row is a query against all the others, unless it is alone in its class. Ties count as their
    mean over all orders.

    Parameters
    ----------
    embedding : array of shape (n, d)
        Rows to compare by Euclidean distance, such as the output of any ``transform``.
    y : array of shape (n,)
        Their class labels.
    k : int
        How many of the nearest rows to look at.

    Returns
    -------
    float
        The share, from 0 to 1.

    Examples
    --------
    >>> from noisymetric.evaluation import recall_at_k
    >>> points, y = [[0.0], [1.0], [3.0], [7.0]], ["a", "a", "b", "b"]
    >>> recall_at_k(points, y), recall_at_k(points, y, k=3)
    (0.75, 1.0)
    """
    check_number("k", k, 1, integer=True)
    counts = np.asarray(sum(first_hit_counts(*block) for block in _leave_one_out(embedding, y)))
    return float(counts[:k].sum() / counts.sum())


def map_at_r(embedding: Any, y: Any) -> float:
    """How well the rows nearest to each row are filled by its own class (MAP@R).

    For a row with R others in its class, it is the sum of the precision at each match among the R
    nearest rows, divided by R. Each row is a query against all the others, unless it is alone in
    its class. Ties count as their mean over all orders.

    Parameters
    ----------
    embedding : array of shape (n, d)
        Rows to compare by Euclidean distance, such as the output of any ``transform``.
    y : array of shape (n,)
        Their class labels.

    Returns
    -------
    float
        The mean over rows, from 0 to 1, which means that each row's whole class comes first.

    References
    ----------
    Musgrave et al. (2020).

    Examples
    --------
    >>> from noisymetric.evaluation import map_at_r
    >>> points, y = [[0.0], [1.0], [3.0], [7.0]], ["a", "a", "b", "b"]
    >>> map_at_r(points, y)
    0.75
    """
    parts = [average_precisions(*block, at_r=True) for block in _leave_one_out(embedding, y)]
    return float(np.concatenate(parts).mean())
