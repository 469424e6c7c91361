"""The pairs of records that are worth scoring, found without forming all pairs."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.sparse
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn

from noisymetric.columns.ngrams import ngram_keys
from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.blocks import blocks_own_the_cores
from noisymetric.core.index import nearest_roughly
from noisymetric.core.scatter import distinct_pairs
from noisymetric.learners.matching.fields import Texts, weighted
from noisymetric.learners.matching.sources import Sources

NEIGHBOURS = 8
BUDGET = 20_000
"""The entries of the index that one record may look at. It spends them on its rarest pieces, so the
time grows with the records, and not with their square."""
_BLOCK = 5000

Search = Callable[[Ints, Ints, int], Ints]
"""From the positions of queries and of a gallery, and k: each query with up to k of the gallery."""


def _rarest(queries: scipy.sparse.csr_array, spread: Ints) -> scipy.sparse.csr_array:
    rows = np.repeat(np.arange(queries.shape[0]), np.diff(queries.indptr))
    cost = spread[queries.indices]
    order = np.argsort(rows * (spread.max() + 1) + cost, kind="stable")
    before = np.cumsum(cost[order]) - cost[order]
    queries.data[order[before - before[queries.indptr[rows]] >= BUDGET]] = 0
    queries.eliminate_zeros()
    return queries


def by_text(fields: list[Texts]) -> Search:
    """By the cosine of the fields' 4-grams. A field counts by the root of what it has to tell, so
    that neither a long description nor a short category swamps a name."""
    vectors = []
    for texts in fields:
        counts = texts.counts(partial(ngram_keys, shortest=4, longest=4))
        spread, n = texts.spread(counts), len(texts.codes)
        information = spread @ np.log((n + 1) / np.maximum(spread, 1)) / n
        vectors.append(weighted(counts, spread, n)[texts.codes] * np.float32(information**0.25))
    # One set of columns, so that a word is found in whichever field the other record has it.
    every = normalize(sum(vectors[1:], vectors[0]), copy=False)

    def search(queries: Ints, gallery: Ints, k: int) -> Ints:
        index = scipy.sparse.csr_matrix(every[gallery].T)
        spread = np.diff(index.indptr).astype(np.int64)

        def of_block(start: int, threads: int) -> Ints:
            rows = queries[start : start + _BLOCK]
            asked = scipy.sparse.csr_matrix(_rarest(every[rows], spread))
            found = sp_matmul_topn(asked, index, k, n_threads=threads).tocoo()
            return np.column_stack([rows[found.row], gallery[found.col]])

        # The product keeps other threads of Python waiting, so it gets threads of its own.
        with blocks_own_the_cores() as threads, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "sparse_dot_topn: extension was compiled without")
            return np.vstack([of_block(start, threads) for start in range(0, len(queries), _BLOCK)])

    return search


def by_distance(embedding: Floats) -> Search:
    def search(queries: Ints, gallery: Ints, k: int) -> Ints:
        found = nearest_roughly(embedding[gallery], k, embedding[queries])[1]
        return np.column_stack([queries.repeat(found.shape[1]), gallery[found.ravel()]])

    return search


def _sides(sources: Sources, rows: Ints) -> Iterator[tuple[Ints, Ints, int]]:
    """Any two sources differ in some bit of their codes, so each bit gives two sides to search."""
    codes = sources.codes[rows]
    for source in np.flatnonzero(~sources.once):
        yield rows[codes == source], rows[codes == source], NEIGHBOURS + 1
    for bit in range(int(codes.max()).bit_length()):
        one, other = (rows[(codes >> bit) & 1 == side] for side in (0, 1))
        yield from ((one, other, NEIGHBOURS), (other, one, NEIGHBOURS))


def find_candidates(searches: list[Search], sources: Sources, rows: Ints) -> Ints:
    """Among these ``rows``."""
    found = [search(*side) for search in searches for side in _sides(sources, rows)]
    pairs = np.vstack([np.empty((0, 2), np.int64), *found])
    return distinct_pairs(pairs[pairs[:, 0] != pairs[:, 1]], len(sources.codes))[0]
