"""Dealing rows or pairs into folds."""

import heapq
import logging
from collections.abc import Iterator

import numpy as np

from noisymetric.core.arrays import Bools, Ints

logger = logging.getLogger(__name__)


def shuffled(n_items: int, rng: np.random.Generator, classes: Ints | None = None) -> Ints:
    """The positions in random order; class by class, if ``classes`` is given."""
    if classes is None:
        return np.argsort(rng.permutation(n_items))
    return np.lexsort((rng.random(n_items), classes))


def deal_folds(
    n_items: int,
    n_folds: int,
    rng: np.random.Generator,
    *,
    classes: Ints | None = None,
    groups: Ints | None = None,
) -> Ints:
    """A fold from 0 for each item, at random. The folds are of about equal size.

    Each of the ``classes`` is spread over the folds. Each of the ``groups`` stays whole, and counts
    as the class of its first item. With fewer items or groups than folds, the last folds are empty.
    """
    if groups is None:
        fold = np.empty(n_items, np.intp)
        fold[shuffled(n_items, rng, classes)] = np.arange(n_items) % n_folds
        return fold
    _, first, group, sizes = np.unique_all(groups)
    order = shuffled(len(sizes), rng, None if classes is None else classes[first])
    # The largest group first, and each to the fold that is smallest so far.
    order = order[np.argsort(-sizes[order], kind="stable")]
    fold, loads = np.empty(len(sizes), np.intp), [(0, k) for k in range(n_folds)]
    for at, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, k = loads[0]
        fold[at] = k
        heapq.heapreplace(loads, (load + size, k))
    return fold[group]


def held_out_folds(
    n_items: int, groups: Ints | None, enough: int, rng: np.random.Generator
) -> Iterator[Bools]:
    """Quarters of the items, with each group whole, until ``enough`` have been held out."""
    fold = deal_folds(n_items, 4, rng, groups=groups)
    for k in range(4):
        if np.sum(fold < k) < enough and np.any(fold == k):
            logger.info("Scoring on held-out data, part %d", k + 1)
            yield fold == k
