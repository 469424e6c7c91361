"""A map of unit vectors that keeps what matching rows share, and drops what varies among them.

Each row has a centre: the mean of its class, or of the rows that marks link it to. As in KISSME,
the spread around the centres is whitened, and a direction is kept as far as the centres differ in
it. All maps here are linear, and act on rows from the right.
"""

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.neighbors import nearest
from noisymetric.core.rows import as_rows, spread_sample
from noisymetric.core.scatter import class_sums, paired_rows, total_scatter
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.search.queries import match_graph

SHRINKAGE = 0.3
"""Whitening in full would serve the training classes alone."""
KNEE = 0.3
"""The spread of the centres, over that around them, at which a direction counts half."""
STEPS = 4
NEIGHBOURS, NEIGHBOUR_WEIGHT, WITH_NEIGHBOURS = 5, 0.3, 10_000
"""A row's nearest neighbours are faint matches too, which serves the rows that no mark reaches."""


def without_mean(U: Floats) -> Floats:
    """Unit vectors lie about equally far along their mean, so dropping that direction centres
    them, as far as they have one."""
    mean = U.mean(axis=0, dtype=np.float64)
    along = float(np.mean((U[spread_sample(len(U), WITH_NEIGHBOURS)] @ mean) ** 2))
    return np.asarray(np.eye(len(mean)) - np.outer(mean, mean) * (mean @ mean) / max(along, 1e-30))


def separating_map(within: Floats, between: Floats) -> Floats:
    d = len(within)
    level = max(np.trace(within), 1e-6 * np.trace(between), 1e-30) / d
    spreads, axes = np.linalg.eigh(within + SHRINKAGE * level * np.eye(d))
    whitener = axes / np.sqrt(spreads)
    separation, directions = np.linalg.eigh(whitener.T @ between @ whitener)
    separation = np.maximum(separation, 0)
    return np.asarray(whitener @ directions * np.sqrt(separation / (KNEE + separation)))


def by_classes(U: Floats, posterior: Posterior, n_classes: int) -> Floats:
    rows, sizes = as_rows(U - U.mean(axis=0)), posterior.class_sizes(n_classes)
    sums = class_sums(rows, posterior.classes, posterior.proba, n_classes)
    between = (sums.T / np.maximum(sizes, 1e-9)) @ sums / len(U)
    return separating_map(total_scatter(rows) / len(U) - between, between)


def neighbour_pairs(U: Floats) -> Ints:
    rows = spread_sample(len(U), WITH_NEIGHBOURS)
    found = nearest(U, NEIGHBOURS, U[rows], query_groups=rows, gallery_groups=np.arange(len(U)))[1]
    return np.column_stack([rows.repeat(found.shape[1]), found.ravel()])


def by_matches(U: Floats, pairs: Ints, same: Floats, neighbours: Ints) -> Floats:
    """A row's centre is where a few random steps along the matches lead."""
    strength = np.append(same, np.full(len(neighbours), NEIGHBOUR_WEIGHT))
    used, local = paired_rows(np.vstack([pairs, neighbours]))
    graph = match_graph(local, strength, len(used))
    degree = graph.sum(axis=1)
    walk = scipy.sparse.diags_array(1 / np.maximum(degree, 1e-9)) @ graph
    centres = centred = U[used] - U.mean(axis=0)
    for _ in range(STEPS):
        centres = walk @ centres
    weights = np.minimum(degree, NEIGHBOURS * NEIGHBOUR_WEIGHT * 2)
    within, between = (total_scatter(as_rows(A), weights) for A in (centred - centres, centres))
    return separating_map(within, between)
