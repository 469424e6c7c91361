"""Re-identification scores, from the distances of queries to a gallery."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.special

from noisymetric.core.arrays import Bools, Floats, Ints, to_numpy
from noisymetric.core.blocks import block_slices
from noisymetric.evaluation.ranking import average_precisions, first_hit_counts
from noisymetric.supervision.labels import encode_labels


def _shared_codes(query: Any, gallery: Any, what: str) -> tuple[Ints, Ints]:
    """Codes that are equal where the labels are. A label that the gallery lacks gets −1."""
    asked = encode_labels(query, name=f"query_{what}")
    known = encode_labels(gallery, name=f"gallery_{what}")
    position = {label: code for code, label in enumerate(known.classes.tolist())}
    shared = np.array([position.get(label, -1) for label in asked.classes.tolist()])
    return shared[asked.codes], known.codes


def ranking_blocks(
    distances: Callable[[slice], Floats],
    people: tuple[Ints, Ints],
    cameras: tuple[Ints, Ints] | None = None,
) -> Iterator[tuple[Floats, Bools]]:
    """Blocks of distances with their good items, given (query, gallery) people and cameras.

    A picture of the query's person from the query's camera is not ranked, and a query that has no
    other match is left out.
    """
    scored = 0
    for block in block_slices(len(people[0]), len(people[1]) // 4):
        D, good = distances(block), people[0][block, None] == people[1]
        if not np.isfinite(D).all():
            row, column = np.argwhere(~np.isfinite(D))[0]
            raise ValueError(
                f"The distance from query {block.start + row} to gallery item {column} is "
                f"{D[row, column]}. Distances must be finite."
            )
        if cameras is not None:
            own_view = good & (cameras[0][block, None] == cameras[1])
            good &= ~own_view
            matched = good.any(axis=1)
            D, good = np.where(own_view, np.inf, D)[matched], good[matched]
        scored += len(D)
        yield D, good
    if not scored:
        raise ValueError("No query has a match in another camera, so there is nothing to score.")


def _checked_blocks(
    distances: Any, query_ids: Any, gallery_ids: Any, query_cameras: Any, gallery_cameras: Any
) -> Iterator[tuple[Floats, Bools]]:
    D, people, cameras = to_numpy(distances), _shared_codes(query_ids, gallery_ids, "ids"), None
    shape = tuple(map(len, people))
    if D.shape != shape or not D.size or D.dtype.kind not in "fiu":
        raise ValueError(
            f"distances must be real numbers, with a row for each of the {shape[0]} queries and a "
            f"column for each of the {shape[1]} gallery items; got {D.dtype} of shape {D.shape}."
        )
    if people[0].min() < 0:
        raise ValueError(f"The person of query {people[0].argmin()} is not in the gallery.")
    if (query_cameras is None) != (gallery_cameras is None):
        raise ValueError("Pass both query_cameras and gallery_cameras, or neither.")
    if query_cameras is not None:
        cameras = _shared_codes(query_cameras, gallery_cameras, "cameras")
        if tuple(map(len, cameras)) != shape:
            raise ValueError("There must be one camera for each query and each gallery item.")
    return ranking_blocks(D.__getitem__, people, cameras)


def curve_from_counts(counts: Any) -> Floats:
    """The CMC curve, from the number of queries first matched at each rank."""
    total = np.cumsum(counts)
    return np.asarray(total / total[-1])


def cmc(
    distances: Any,
    query_ids: Any,
    gallery_ids: Any,
    *,
    query_cameras: Any = None,
    gallery_cameras: Any = None,
) -> Floats:
    """The cumulative matching curve: the share of queries that are matched by each rank.

    Each query is searched for in a gallery of known items. Ties count as their mean over all
    orders.

    Parameters
    ----------
    distances : array of shape (queries, gallery items)
        Smaller is closer. It is read in blocks, so it may be memory-mapped.
    query_ids : array of labels
        The person (or class) of each query. Each must be in the gallery.
    gallery_ids : array of labels
        The person of each gallery item.
    query_cameras : array of labels, optional
        The camera of each query. With cameras, pictures of the query's person from the query's
        camera are not ranked, as in Market-1501, and a query that has no other match is left out.
    gallery_cameras : array of labels, optional
        The camera of each gallery item. Give both kinds of camera, or neither.

    Returns
    -------
    array of shape (gallery items,)
        Entry r − 1 is the share of queries that have a match among their r nearest items.

    Examples
    --------
    >>> from noisymetric.evaluation import cmc
    >>> distances = [[0.1, 0.7, 0.9], [0.2, 0.4, 0.8]]
    >>> cmc(distances, ["Ann", "Bob"], ["Ann", "Bob", "Cy"]).tolist()
    [0.5, 1.0, 1.0]
    """
    blocks = _checked_blocks(distances, query_ids, gallery_ids, query_cameras, gallery_cameras)
    return curve_from_counts(sum(first_hit_counts(*block) for block in blocks))


def mean_average_precision(
    distances: Any,
    query_ids: Any,
    gallery_ids: Any,
    *,
    query_cameras: Any = None,
    gallery_cameras: Any = None,
    trapezoid: bool = False,
) -> float:
    """How early all the matches of each query come in its ranking of a gallery (mAP).

    The precision at a rank is the share of matches among the items up to it. That is averaged over
    the ranks of a query's matches, and then over the queries. Ties count as their mean over all
    orders.

    Parameters
    ----------
    distances : array of shape (queries, gallery items)
        Smaller is closer. It is read in blocks, so it may be memory-mapped.
    query_ids : array of labels
        The person (or class) of each query. Each must be in the gallery.
    gallery_ids : array of labels
        The person of each gallery item.
    query_cameras : array of labels, optional
        The camera of each query. With cameras, pictures of the query's person from the query's
        camera are not ranked, as in Market-1501, and a query that has no other match is left out.
    gallery_cameras : array of labels, optional
        The camera of each gallery item. Give both kinds of camera, or neither.
    trapezoid : bool
        Average each precision with that at the rank before, as Market-1501's own scoring code does.

    Returns
    -------
    float
        From 0 to 1, which means that all matches come before all other items.

    Examples
    --------
    >>> from noisymetric.evaluation import mean_average_precision
    >>> round(mean_average_precision([[0.1, 0.2, 0.3]], ["Ann"], ["Ann", "Bob", "Ann"]), 3)
    0.833
    """
    blocks = _checked_blocks(distances, query_ids, gallery_ids, query_cameras, gallery_cameras)
    parts = [average_precisions(*block, trapezoid=trapezoid) for block in blocks]
    return float(np.concatenate(parts).mean())


def pur(curve: Any) -> float:
    """The proportion of uncertainty removed: one number for a whole matching curve.

    It is ``1 − H(p) / log N``, where p(r) is the share of queries first matched at rank r of N, and
    H is the entropy.

    Parameters
    ----------
    curve : array of shape (N,)
        A whole curve from `cmc`, which rises to 1 at the last rank.

    Returns
    -------
    float
        0 for chance, and 1 if every match has the same rank, even a bad one.

    References
    ----------
    Zeng, Zhang, Zhang and Zheng (2019). Re-KISSME: A robust resampling scheme for distance metric
    learning in the presence of label noise. Neurocomputing. Eq. 35.

    Examples
    --------
    >>> from noisymetric.evaluation import pur
    >>> round(pur([0.5, 0.75, 1.0, 1.0]), 3)
    0.25
    """
    values = np.asarray(curve, np.float64)
    if values.ndim != 1 or len(values) < 2:
        raise ValueError(f"curve must be one CMC curve of two ranks or more; got {values.shape}.")
    p = np.diff(values, prepend=0.0)
    if not (p.min() > -1e-9 and abs(values[-1] - 1) < 1e-6):
        raise ValueError(
            "PUR needs the whole CMC curve, in shares that rise to 1 at the last rank."
        )
    return max(float(1 - scipy.special.entr(np.maximum(p, 0)).sum() / np.log(len(p))), 0.0)
