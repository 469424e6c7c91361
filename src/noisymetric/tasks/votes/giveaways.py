"""Columns of the items that were made from their votes."""

from collections.abc import Collection

import numpy as np

from noisymetric.columns.giveaways import LEAST_HIDDEN, ROWS, Block, find_giveaways, find_repeats
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.rows import spread_sample
from noisymetric.noise.rules import are_rules
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.supervision.observations import Observations

SOURCES = 100
"""The busiest annotators are compared with the columns, which bounds the time."""


def find_in_votes(
    crowd: Observations, X: Floats, blocks: list[Block], keep: Collection[str]
) -> list[Block]:
    """The `Finder` for votes. Any one source may be computed from an honest column, and with rules
    so is the majority. Against those, only a column that repeats them counts."""
    rows, free = spread_sample(crowd.n_items, ROWS), [b for b in blocks if b.name not in keep]
    most = crowd.tally.max(axis=1).toarray().ravel()
    cells = crowd.tally.tocoo()
    # The user's own majority may break ties in another way.
    clear = np.bincount(cells.row, cells.data == most[cells.row], crowd.n_items) <= 1
    if are_rules(crowd):
        rows = rows[clear[rows]]
        return find_repeats(X[rows], [crowd.majority[rows]], free)

    def votes_of(source: int) -> Ints:
        said, own = np.full(crowd.n_items, UNLABELLED), crowd.source == source
        said[crowd.item[own]] = crowd.value[own]
        return said[rows]

    # One who is never outvoted looks the same as a column that defines the class.
    outvoted = crowd.per_source(crowd.value != crowd.majority[crowd.item]) >= LEAST_HIDDEN
    busiest = np.argsort(-crowd.per_source() * outvoted)[: min(outvoted.sum(), SOURCES)]
    found = find_repeats(X[rows], map(votes_of, busiest), free)
    rest = [block for block in blocks if block not in found]
    return found + find_giveaways(np.where(clear, crowd.majority, UNLABELLED), X, rest, keep)
