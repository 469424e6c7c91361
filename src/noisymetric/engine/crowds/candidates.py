"""The few classes that each item may truly have, and their probabilities before its votes."""

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints
from noisymetric.supervision.observations import Observations

CANDIDATES = 12


def any_classes(n_items: int, n_classes: int) -> Ints:
    """(items, K): proposals that favour no class, for want of features."""
    start = np.random.default_rng(0).integers(n_classes, size=(n_items, 1))
    return (start + np.arange(min(CANDIDATES, n_classes))) % n_classes


def choose_candidates(crowd: Observations, gold: Ints, proposed: Ints) -> Ints:
    """(items, K): the ``gold`` class, if it is not negative, then those with the most votes, then
    those ``proposed``, of which the first are the best."""
    (n, K), c = proposed.shape, crowd.n_classes
    if c == K:
        return np.tile(np.arange(c, dtype=np.int32), (n, 1))
    known, ranks = np.flatnonzero(gold >= 0), np.tile(1 / np.arange(2, K + 2), n)
    cells = np.append(np.repeat(np.arange(n), K), known), np.append(proposed, gold[known])
    claims = np.append(ranks, crowd.sizes[known] + 1)
    merit = (crowd.tally + scipy.sparse.csr_array((claims, cells), (n, c))).tocoo()
    order = np.lexsort((-merit.data, merit.row))
    first = np.searchsorted(merit.row[order], np.arange(n))
    return np.asarray(merit.col[order[first[:, None] + np.arange(K)]], np.int32)


def spread_rest(proba: Floats, voted: Floats) -> Floats:
    """The candidates' ``proba``, where those that nobody ``voted`` for also stand for all the
    classes that are no candidates."""
    rest = 1 - np.sum(proba, axis=1, where=voted > 0, keepdims=True)
    others = np.sum(proba, axis=1, where=voted == 0, keepdims=True)
    factor = np.maximum(rest, others) / np.maximum(others, 1e-30)
    return np.asarray(np.where(voted > 0, proba, proba * factor), np.float32)
