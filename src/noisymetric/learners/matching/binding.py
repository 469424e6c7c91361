"""Reviewed pairs, which bind: "same" is in one entity, and "different" never is."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse.csgraph import breadth_first_order, connected_components

from noisymetric.core.arrays import Bools, Ints, to_numpy
from noisymetric.core.scatter import distinct_pairs
from noisymetric.supervision.pairs import check_pairs, decode_marks

SHOWN = 20
"""The most contradictions that are traced."""


@dataclass(frozen=True)
class Binding:
    pairs: Ints
    same: Bools

    @classmethod
    def of(cls, reviewed: Any, n: int) -> Self:
        """From rows of two positions and a mark."""
        if isinstance(reviewed, Iterable) and not hasattr(reviewed, "shape"):
            reviewed = np.array([*reviewed], object)
        if reviewed is None or not len(reviewed):
            return cls(np.empty((0, 2), np.int64), np.empty(0, bool))
        table = pd.DataFrame(to_numpy(reviewed))
        if table.shape[1] != 3:
            raise ValueError(
                "reviewed must have three columns: the positions of two records, and whether they "
                f"are the same. Its shape is {table.shape}."
            )
        pairs = check_pairs(table.iloc[:, :2].infer_objects().to_numpy(), n)
        same = decode_marks(table[2].infer_objects().to_numpy(), len(pairs))
        if (alone := np.equal(*pairs.T) & ~same).any():
            raise ValueError(f"reviewed says that record {pairs[alone][0, 0]} differs from itself.")
        return cls(pairs, same)

    def before(self, newer: "Binding", n: int) -> "Binding":
        """With the ``newer`` decisions in the place of these, on the pairs that both have."""
        place = distinct_pairs(pairs := np.vstack([self.pairs, newer.pairs]), n)[1]
        kept = ~np.isin(place, place[len(self.pairs) :]) | (np.arange(len(place)) >= len(self.same))
        return Binding(pairs[kept], np.append(self.same, newer.same)[kept])

    def contradictions(self, n: int) -> list[Ints]:
        """Chains of records, each the same as the next, whose ends were found to differ."""
        same = self.pairs[self.same]
        graph = scipy.sparse.csr_array((np.ones(len(same)), tuple(same.T)), (n, n))
        group, chains = connected_components(graph, directed=False)[1], []
        for start, end in self.pairs[~self.same & np.equal(*group[self.pairs.T])][:SHOWN]:
            towards, chain = breadth_first_order(graph, end, directed=False)[1], [start]
            while chain[-1] != end:
                chain.append(towards[chain[-1]])
            chains.append(np.array(chain))
        return chains


def contradiction(chain: Ints, names: NDArray[Any] | None = None) -> str:
    said = [str(row if names is None else names[row]) for row in chain]
    return f"{' = '.join(said)}, but {said[0]} ≠ {said[-1]}"


@dataclass(frozen=True)
class Remembered:
    """Reviewed pairs in a model, by `Records.keys`, so that they bind wherever both ends occur."""

    keys: NDArray[np.uint64]
    same: Bools

    def among(self, keys: NDArray[np.uint64]) -> Binding:
        """Among records of equal content, a pair is the one that lies across sources if it did,
        and then the one that has kept most of its ids and sources."""
        columns, ends = ["content", "source", "own"], []
        rows = pd.DataFrame(keys, columns=columns).reset_index(names="row")
        for end in (0, 1):
            wanted = pd.DataFrame(self.keys[:, end], columns=columns).reset_index(names="pair")
            first = wanted[["pair", "content"]].merge(rows.drop_duplicates(columns[:2]))
            own = wanted[["pair", "content", "own"]].merge(rows.drop_duplicates(columns))
            ends.append(pd.concat([first, own])[["pair", "row"]].drop_duplicates())
        found = ends[0].merge(ends[1], on="pair").query("row_x != row_y").to_numpy(np.int64)
        then, now = self.keys[found[:, 0]], keys[found[:, 1:]]
        kept = np.sum(then == now, axis=1)
        fits = np.equal(*then[..., 1].T) == np.equal(*now[..., 1].T)
        found = found[np.lexsort((-kept[:, 1], -kept[:, 2], ~fits))]
        found = found[np.unique(found[:, 0], return_index=True)[1]]
        return Binding(found[:, 1:], self.same[found[:, 0]])
