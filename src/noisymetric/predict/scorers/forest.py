"""Class scores from a forest, whose trees each learn from half of the groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from noisymetric.core.arrays import Array, Floats, Ints, to_numpy
from noisymetric.core.blocks import map_blocks, map_jobs
from noisymetric.core.rows import spread_sample
from noisymetric.noise.posterior import Posterior
from noisymetric.predict.scorers.base import Trained
from noisymetric.supervision.labels import Labels

TREES, TREE_ROWS, LEAVES = 100, 8000, 256
FOREST_ROWS, FEWEST_TREES = 250_000, 40
"""All trees together learn from about so many rows: trees of more rows differ less."""
LEAF_ROWS, CLEANED_LEAF_ROWS = 16, 3
"""The fewest rows in a leaf, which must outvote the wrong labels among them."""
TRIED_SHARE, MOST_TRIED = 0.3, 32
"""How many columns each split chooses among."""
LEVELS = 32
"""A column is cut into about twice so many, which halves the time that a tree takes to sort."""
_SCALE = 10.0


@dataclass(frozen=True)
class FittedForest:
    """The nodes of all trees, one after another. The scores are the mean of the leaves' ``values``.

    A row goes to ``children[node, 1]`` if its ``feature`` is above the ``threshold``, and otherwise
    to ``children[node, 0]``. A leaf is its own child.
    """

    roots: Ints
    children: Ints
    feature: Ints
    threshold: Floats
    values: Floats

    def __call__(self, rows: Floats) -> Floats:
        # In single precision, as the trees were grown.
        rows, each = rows.astype(np.float32, copy=False), np.arange(len(rows))[:, None]
        nodes = np.tile(self.roots, (len(rows), 1))
        while True:
            above = rows[each, self.feature[nodes]] > self.threshold[nodes]
            nodes, before = self.children[nodes, above.view(np.int8)], nodes
            if np.array_equal(nodes, before):
                return np.asarray(sum(self.values[leaves] for leaves in nodes.T) / len(self.roots))


def join_trees(
    links: list[Ints], feature: Ints, threshold: Floats, values: list[Floats]
) -> FittedForest:
    """``links`` holds each tree's children, which are negative at a leaf."""
    roots = np.cumsum([0, *map(len, values)])[:-1]
    first, every = np.repeat(roots, list(map(len, values)))[:, None], np.vstack(links)
    children = np.where(every < 0, np.arange(len(every))[:, None], every + first).astype(np.int32)
    feature = np.maximum(feature, 0).astype(np.int32)
    return FittedForest(roots, children, feature, np.array(threshold), np.vstack(values))


def _edges(rows: Floats) -> Floats:
    """(columns, edges): halfway between values, at the quantiles of a column's rows and of its
    distinct values, which reach the tail of one that is mostly zero. The rest are infinite."""
    edges, shares = np.full((rows.shape[1], 2 * LEVELS), np.inf), np.arange(LEVELS) / LEVELS
    for own, column in zip(
        edges, np.sort(rows[spread_sample(len(rows), TREE_ROWS)].T), strict=True
    ):
        values = np.unique(column).astype(np.float64)
        by_rows = np.searchsorted(
            values, column[((shares + 0.5 / LEVELS) * len(column)).astype(int)]
        )
        at = np.union1d(by_rows, (shares * len(values)).astype(int))
        at = at[at < len(values) - 1]
        own[: len(at)] = (values[at] + values[at + 1]) / 2
    return edges


def _as_arrays(trees: list[Any], values: list[Floats], edges: Floats) -> FittedForest:
    """The trees were grown on the number of ``edges`` below each value."""
    feature = np.concatenate([tree.feature for tree in trees])
    level = np.concatenate([tree.threshold for tree in trees]).astype(int)
    return join_trees(
        [np.column_stack([tree.children_left, tree.children_right]) for tree in trees],
        feature,
        np.where(feature < 0, 0, edges[np.maximum(feature, 0), level]),
        values,
    )


class ForestScorer:
    """A training row is scored by the half of the trees that did not see its group."""

    def __init__(self, rows: Array, labels: Labels, folds: Ints) -> None:
        rows, self.labels = to_numpy(rows).astype(np.float32, copy=False), labels
        self.edges = _edges(rows)
        self.rows = np.empty(rows.shape, np.uint8)

        def cut(block: slice) -> None:
            below = map(np.searchsorted, self.edges, np.ascontiguousarray(rows[block].T))
            self.rows[block] = np.array(list(below), np.uint8).T

        list(map_blocks(cut, len(rows), rows.shape[1] // 8, rows))
        self.groups = np.unique(labels.groups, return_inverse=True)[1]
        rng, count = np.random.default_rng(folds[:64]), self.groups.max() + 1
        trees = min(max(2 * FOREST_ROWS // len(labels), FEWEST_TREES), TREES)
        halves = np.array([rng.permutation(count) % 2 == 0 for _ in range(trees // 2)])
        self.sees = np.vstack([halves, ~halves])
        self.seeds = rng.integers(2**31, size=len(self.sees))

    def train(self, targets: Posterior, *, cleaned: bool) -> Trained:
        codes, weights, c = targets.likeliest(), self.labels.weights, self.labels.n_classes
        tried = int(np.clip(TRIED_SHARE * self.rows.shape[1], 1, MOST_TRIED))

        # New rows get all the trees, and not half. So on many rows half as many will do.
        halves = np.arange(len(self.sees)).reshape(2, -1)
        used = halves[:, :: 2 if cleaned and len(self.sees) <= TREES // 2 else 1].ravel().tolist()

        def grow(at: int) -> tuple[Any, Floats]:
            seen = np.flatnonzero(self.sees[at, self.groups])
            seen = np.random.default_rng(self.seeds[at]).permutation(seen)[:TREE_ROWS]
            tree = DecisionTreeClassifier(
                min_samples_leaf=CLEANED_LEAF_ROWS if cleaned else LEAF_ROWS,
                max_leaf_nodes=LEAVES,
                max_features=tried,
                random_state=self.seeds[at],
            ).fit(self.rows[seen].astype(np.float32), codes[seen], weights[seen], check_input=False)
            shares = np.zeros((tree.tree_.node_count, c), np.float32)
            shares[:, tree.classes_] = tree.tree_.value[:, 0]
            return tree, _SCALE * (shares - shares[0])

        trees, values = zip(*map_jobs(grow, used), strict=True)

        def held_out(at: Ints) -> Floats:
            total, rows = np.zeros((len(at), c), np.float32), self.rows[at].astype(np.float32)
            for tree, value, sees in zip(trees, values, self.sees[used], strict=True):
                total += value[tree.tree_.apply(rows)] * ~sees[self.groups[at], None]
            return total / (len(trees) // 2)

        return Trained(
            _as_arrays([tree.tree_ for tree in trees], list(values), self.edges), held_out
        )
