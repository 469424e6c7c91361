"""Finding rows that are copies of one another, exact or near.

A copy vouches for its twin in every held-out score. But rows can also be equal by chance, as in a
table of a few discrete columns, and are then different cases with labels of their own.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from sklearn.preprocessing import normalize

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.blocks import block_slices, map_jobs
from noisymetric.core.neighbors import nearest_by, sq_distances
from noisymetric.core.passes import collect_over_rows
from noisymetric.core.rows import prepare, spread_sample

BEYOND_CHANCE = 3.0
"""Equal rows are copies if they are this many times as common as independent columns would make
them. It exceeds one because columns are seldom independent."""
GAP = 3.0
"""Near copies are this many times closer to each other than to any other row."""
EVEN_GAP = 0.8
"""The same for the median row, as a share of the ratio that chance could give."""
FALSE_SHARE = 0.1
"""At most this share of the near copies may be expected by chance."""
TIED = 0.05
"""A column is discrete if two rows have the same value this often."""
MOST_NEAR_COPIES = 24
PART_ROWS = 512
SEARCHES = 4
"""Near copies are sought within parts of the data, which is cut anew for each search."""
LEAST_COLUMNS, ROUNDING = 4, 1e-3
"""Rows that point one way, to this precision in this many columns, hardly do so by chance."""
EDITED = 0.55
"""A lightly edited text lies within this share of the usual distance between neighbours."""
FEWER_CONFLICTS = 0.5
"""Labels were copied with such texts if they differ this much less often than those of the next
nearest. Texts that were labelled one by one are fair witnesses for each other."""
_CHANCE_SAMPLE, _COMPARED = 2000, 16


def connect(n_rows: int, first: Ints, second: Ints) -> Ints:
    """For each row, the lowest row that the links ``first[i]``–``second[i]`` join it to."""
    links = scipy.sparse.coo_array((np.ones(len(first), bool), (first, second)), (n_rows, n_rows))
    return first_alike(connected_components(links, directed=False)[1])


def first_alike(keys: Ints) -> Ints:
    """For each row, the first row with its key."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]


def row_keys(block: Floats) -> Ints:
    """A number for each row, which only equal rows share."""
    odd = np.random.default_rng(0).integers(2**63, size=block.shape[1], dtype=np.uint64) * 2 + 1
    # Adding zero turns −0.0 into 0.0.
    return np.asarray(pd.util.hash_array((block + 0).ravel()).reshape(block.shape) @ odd)


def equal_rows(X: Floats) -> Ints:
    return first_alike(collect_over_rows(lambda block: (row_keys(block),), X)[0])


def _variables(sample: Floats) -> Iterator[Floats]:
    """The columns, with each run of one-hot columns joined into its category."""
    category = np.zeros(len(sample))
    for at, column in enumerate(sample.T, 1):
        hot = column > column.min()
        if np.any(column[hot] < column.max()):
            yield column
            continue
        if category[hot].any():
            yield category
            category = np.zeros(len(sample))
        category[hot] = at
    yield category


def _share_alike(column: Floats) -> Floats:
    """For each row, the share of rows that have its value."""
    _, _, value, counts = np.unique_all(column)
    return np.asarray(counts[value] / len(column))


def _chance_of_a_twin(X: Floats, n_rows: int) -> float:
    """The share of rows that would equal another if the columns were independent."""
    sample = X[spread_sample(len(X), _CHANCE_SAMPLE)]
    log_twins = np.log(n_rows) + sum(np.log(_share_alike(one)) for one in _variables(sample))
    return float(-np.expm1(-np.exp(log_twins)).mean())


def are_copies(share_equal: float, X: Floats, n_rows: int) -> bool:
    """Whether such a share of ``n_rows`` rows like ``X`` would hardly equal another by chance."""
    return share_equal > BEYOND_CHANCE * _chance_of_a_twin(X, n_rows)


def _continuous_columns(X: Floats) -> Bools:
    """Of distinct rows: the columns in which no value is common."""
    sample = X[spread_sample(len(X), _CHANCE_SAMPLE)]
    alike = np.array([_share_alike(column).mean() for column in sample.T])
    return np.asarray(alike < TIED + 1 / len(sample))


def _parts(Z: Floats, rows: Ints, rng: np.random.Generator) -> list[Ints]:
    """``rows``, halved along random directions until the parts are small."""
    if len(rows) <= PART_ROWS:
        return [rows]
    way, blocks = rng.standard_normal(Z.shape[1], np.float32), block_slices(len(rows), Z.shape[1])
    order = np.argsort(np.hstack([Z[rows[block]] @ way for block in blocks]))
    return [part for half in np.array_split(rows[order], 2) for part in _parts(Z, half, rng)]


def _in_even_sets(ratios: Floats, neighbors: Ints) -> Bools:
    """Where most rows come the same number of times, as after augmentation, a narrow gap at that
    rank is plain in the median. The rows that are each other's nearest are then a set."""
    ranks = np.arange(1, ratios.shape[1] + 1)
    # Even on a line, chance gives a median of 0.5 ** (1 / rank).
    depth = np.median(ratios, axis=0) / 0.5 ** (1 / ranks)
    if depth.min() > EVEN_GAP:
        return np.zeros(ratios.shape, bool)
    near, tags = (
        ranks <= depth.argmin() + 1,
        np.random.default_rng(0).integers(2**40, size=len(ratios)),
    )
    sets = tags + tags[neighbors[:, near]].sum(axis=1)
    # A row whose copies lie in another part has no gap of its own.
    at_gap = ratios[:, depth.argmin()]
    has_gap = at_gap < np.median(at_gap) ** 0.25
    return np.asarray(near & (sets[neighbors] == sets[:, None]) & has_gap[:, None])


def _neighbours(Z: Floats, parts: list[Ints]) -> tuple[Floats, Ints]:
    """The distances to each row's nearest within its part, and those rows."""
    k = min(MOST_NEAR_COPIES + 1, min(map(len, parts)) - 1)
    squared, neighbors = np.empty((len(Z), k), np.float32), np.empty((len(Z), k), np.int32)

    def search(part: Ints) -> tuple[Floats, Ints]:
        A = Z[part].astype(np.float64)
        D = sq_distances(A, A).astype(np.float32)
        np.fill_diagonal(D, np.inf)
        return nearest_by(D.__getitem__, D.shape, k)

    for part, (values, found) in zip(parts, map_jobs(search, parts), strict=True):
        squared[part], neighbors[part] = values, part[found]
    return np.sqrt(squared) + 1e-12, neighbors


def _near_links(distances: Floats, neighbors: Ints) -> tuple[Ints, Ints]:
    """Links from each row to those of its neighbours that lie before a wide gap in distance."""
    n, k = neighbors.shape
    # Outliers that merely lie together are no copies, so a gap counts up to the usual distance.
    ratios = distances[:, :-1] / np.minimum(distances[:, 1:], np.median(distances[:, -1]))
    before_gap = np.logical_or.accumulate(ratios[:, ::-1] < 1 / GAP, axis=1)[:, ::-1]
    # On a surface of m dimensions, a ratio below r comes by chance with probability rᵐ.
    spread = np.median(np.log(distances[:, -1] / distances[:, k // 2]))
    dimensions = np.log(k / (k // 2 + 1)) / max(spread, 1e-6)
    chance = np.minimum(ratios.min(axis=1), 1 / GAP) ** dimensions
    rising = np.sort(chance[before_gap[:, 0]])
    passing = rising[rising * n <= FALSE_SHARE * np.arange(1, len(rising) + 1)]
    alone = before_gap & (chance <= passing.max(initial=-1))[:, None]
    row, rank = np.nonzero(alone | _in_even_sets(ratios, neighbors[:, :-1]))
    return row, neighbors[row, rank]


def _edit_links(codes: Ints, distances: Floats, neighbors: Ints) -> tuple[Ints, Ints]:
    close = distances < EDITED * np.median(distances[:, -1])
    row, rank = np.nonzero(close)
    differs = codes[neighbors] != codes[:, None]
    usual = differs[row, np.argmin(close, axis=1)[row]]
    copied = differs[row, rank].sum() < FEWER_CONFLICTS * usual.sum()
    return (row, neighbors[row, rank]) if copied else (row[:0], row[:0])


def _near_rows(Z: Floats, link: Callable[[Floats, Ints], tuple[Ints, Ints]]) -> Ints:
    rng, rows = np.random.default_rng(0), np.arange(len(Z))
    links = []
    for _ in range(SEARCHES if len(Z) > PART_ROWS else 1):
        links.append(link(*_neighbours(Z, _parts(Z, rows, rng))))
        if not len(links[0][0]):
            break
    return connect(len(Z), *np.hstack(links))


def _rescaled(X: Floats) -> Ints:
    """For each row, the first that it is a multiple of, by its first few continuous columns."""
    columns = np.flatnonzero(_continuous_columns(X[:, :_COMPARED]))
    if len(columns) < LEAST_COLUMNS:
        return np.arange(len(X))
    directions = normalize(X[:, columns].astype(np.float64))
    order = np.argsort(directions @ np.random.default_rng(0).normal(size=len(columns)))
    # Against the spread of the directions, which a large offset makes small.
    apart = np.abs(np.diff(directions[order], axis=0)) > ROUNDING * directions.std(axis=0)
    alike = ~apart.any(axis=1) & directions[order[1:]].all(axis=1)
    return connect(len(X), order[:-1][alike], order[1:][alike])


def only_copies(first: Ints, codes: Ints) -> Ints:
    """``first`` without the sets that their labels show to be something else."""
    rows = np.arange(len(first))
    _, _, cell, counts = np.unique_all(first * (codes.max() + 1) + codes)
    size, alike = np.bincount(first)[first], counts[cell]

    def in_set(which: Bools) -> Bools:
        return np.asarray(np.bincount(first, which)[first] > 0)

    # A set that is most of a class, and mostly that class, is the class itself. Where most sets
    # are, so are the rest, which only have more wrong labels.
    whole = in_set((alike > 1) & (2 * alike > np.maximum(np.bincount(codes)[codes], size)))
    if 2 * len(np.unique(first[whole])) > max(len(np.unique(first[size > 1])), 2):
        return rows
    twin = (size > 1) & ~whole
    # Copied labels conflict by accident. Where most sets repeat two labels, rows have their own.
    disputed = np.bincount(first, (alike > 1) / alike)[first] > 1.5
    return np.where(twin & (2 * np.sum(twin & disputed) <= twin.sum()), first, rows)


def _repeated_whole(equal: Ints, codes: Ints) -> Ints:
    """Where rows are equal by chance, copies still show if every row and label comes in multiples
    of one number, as in a table that was appended to itself."""
    cell = first_alike(equal * (codes.max() + 1) + codes)
    counts, order = np.unique_counts(cell).counts, np.argsort(cell, kind="stable")
    # A designed experiment repeats a few cells evenly too.
    times = np.gcd.reduce(counts) if len(counts) > MOST_NEAR_COPIES else 1
    first = np.empty_like(order)
    first[order] = np.repeat(order[::times], times)
    return first


def find_edits(X: Floats, rows: Ints, codes: Ints) -> Ints:
    """For each of ``rows``, with its code, the first of them that it may be a light edit of.

    An edit can lie as far from its text as another wording does, so no gap shows it. That is sought
    only where the rows have one length, as the vectors of texts do.
    """
    lengths = np.linalg.norm(X[rows[spread_sample(len(rows), _CHANCE_SAMPLE)]], axis=1)
    low, high = np.quantile(lengths, [0.1, 0.9])
    if len(rows) <= MOST_NEAR_COPIES or X.shape[1] < _COMPARED or low <= 0.99 * high:
        return np.arange(len(rows))
    Z = X if len(rows) == len(X) else X[rows]
    return only_copies(_near_rows(Z, partial(_edit_links, codes)), codes)


def find_copies(X: Floats, codes: Ints) -> Ints:
    """For each row, the first row that it is a copy of; that is itself, if there is no other."""
    equal, rows = equal_rows(X), np.arange(len(X))
    twins = float(np.mean(np.bincount(equal)[equal] > 1))
    if twins and not are_copies(twins, X, len(X)):
        return _repeated_whole(equal, codes)
    distinct, position = np.unique(equal, return_inverse=True)
    exact = only_copies(equal, codes)
    if len(distinct) <= MOST_NEAR_COPIES:
        return exact
    X = X[distinct] if twins else X
    near = _near_rows(prepare(X).collect(lambda Z: (Z.astype(np.float32),))[0], _near_links)
    # Discrete columns leave wide gaps around any rows that agree in them. So near copies must
    # also stand out in the other columns alone.
    if np.any(near != np.arange(len(X))) and 0 < (kept := _continuous_columns(X)).mean() < 1:
        near = first_alike(near * len(X) + find_copies(X[:, kept], codes[distinct]))
    found = [only_copies(distinct[first][position], codes) for first in (near, _rescaled(X))]
    return connect(len(rows), np.tile(rows, 3), np.concatenate([exact, *found]))
