"""Planting known noise in labels and pair marks."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints, to_numpy
from noisymetric.core.linalg import add_ridge, inverse_root, shrink, shrinkage_intensity
from noisymetric.core.neighbors import nearest
from noisymetric.core.rows import prepare
from noisymetric.core.scatter import class_sums, total_scatter
from noisymetric.core.validation import Seed, check_features, check_number, check_option, check_rng
from noisymetric.supervision.drawing import draw_pairs
from noisymetric.supervision.labels import check_labels, encode_labels
from noisymetric.supervision.pairs import decode_marks

NoiseKind = Literal["uniform", "asymmetric", "boundary"]


def _lowest_share(groups: Ints, rates: Floats, keys: Floats, rng: np.random.Generator) -> Bools:
    """In each group, the rows with the lowest keys: its rate times its size, rounded at random."""
    sizes = np.bincount(groups, minlength=len(rates))
    quota = np.floor(np.round(rates * sizes, 9) + rng.random(len(rates)))
    rank = np.empty(len(groups), np.int64)
    rank[np.lexsort((keys, groups))] = np.arange(len(groups))
    return np.asarray(rank - (np.cumsum(sizes) - sizes)[groups] < quota[groups])


def _boundary(X: Any, codes: Ints, n_classes: int) -> tuple[Floats, Ints]:
    """Each row's margin to the nearest other class under a linear discriminant, and that class."""
    rows, n = prepare(check_features(X), support=len(codes)), len(codes)
    counts = np.bincount(codes)[:, None]
    means = class_sums(rows, codes[:, None], np.ones((n, 1)), n_classes) / counts
    total = total_scatter(rows) / n
    within, _ = add_ridge(total - (counts * means).T @ means / n, total)
    W = inverse_root(shrink(within, shrinkage_intensity(within, n - n_classes)))
    E, centres = rows.project(W).astype(np.float64), means @ W.T
    distances, index = nearest(centres, 2, E)
    rival = (np.arange(n), (index[:, 0] == codes).astype(int))
    return distances[rival] - np.sum((E - centres[codes]) ** 2, axis=1), index[rival]


def _by_matrix(codes: Ints, matrix: Any, n_classes: int, rng: np.random.Generator) -> Ints:
    T = np.asarray(matrix, np.float64)
    if T.shape != (n_classes, n_classes):
        raise ValueError(f"matrix must be {n_classes} × {n_classes}, but its shape is {T.shape}.")
    valid = np.all(T >= 0, axis=1) & np.isclose(T.sum(axis=1), 1)
    if not valid.all():
        raise ValueError(
            f"Row {valid.argmin()} of matrix is not a distribution. matrix[true, given] is "
            "P(given | true), so each row is non-negative and sums to 1."
        )
    noisy = np.empty_like(codes)
    for k, row in enumerate(T):
        members = codes == k
        noisy[members] = rng.choice(n_classes, members.sum(), p=row / row.sum())
    return noisy


def flip_labels(
    y: Any,
    rate: float | None = None,
    *,
    kind: NoiseKind = "uniform",
    matrix: Any = None,
    X: Any = None,
    random_state: Seed = None,
) -> NDArray[Any]:
    """A copy of ``y`` in which some labels are wrong.

    Parameters
    ----------
    y : array of shape (n,)
    rate : float from 0 to 1
        The share of each class that gets another label.
    kind : {"uniform", "asymmetric", "boundary"}
        ``"uniform"`` picks rows and their new classes at random. ``"asymmetric"`` moves rows to the
        next class in sorted order; of two classes, only the first loses rows. ``"boundary"`` picks
        the rows that a linear discriminant on ``X`` finds closest to another class, and gives
        them that class.
    matrix : array of shape (c, c)
        Instead of ``rate``: ``matrix[true, given]`` is P(given | true), classes in sorted order.
    X : array of shape (n, d)
        The features, for ``kind="boundary"``.
    random_state : int or generator, optional
    """
    check_option("kind", kind, ("uniform", "asymmetric", "boundary"))
    if (rate is None) == (matrix is None) or (matrix is not None and kind != "uniform"):
        raise ValueError("Pass either rate (with a kind) or matrix.")
    if kind == "boundary" and X is None:
        raise ValueError('kind="boundary" needs the features: pass X.')
    labels = encode_labels(y, len(X) if kind == "boundary" else None)
    classes, codes = labels.classes, labels.codes
    c, rng = len(classes), check_rng(random_state)
    if c < 2:
        raise ValueError("y has only one class, so there is no wrong label to give.")
    if rate is None:
        return np.asarray(classes[_by_matrix(codes, matrix, c, rng)])
    check_number("rate", rate, 0, 1)
    rates = np.full(c, float(rate))
    keys: Floats = rng.random(len(codes))
    if kind == "boundary":
        keys, wrong = _boundary(X, codes, c)
    elif kind == "asymmetric":
        wrong = (codes + 1) % c
        if c == 2:
            rates[1] = 0.0
    else:
        wrong = (codes + rng.integers(1, c, len(codes))) % c
    return np.asarray(classes[np.where(_lowest_share(codes, rates, keys, rng), wrong, codes)])


def flip_marks(
    similar: Any, rate: float | tuple[float, float], *, random_state: Seed = None
) -> Bools:
    """The marks as booleans, with the share ``rate`` of each kind flipped.

    ``rate`` may be a pair: the shares of the dissimilar and of the similar marks.
    """
    marks, rng = decode_marks(to_numpy(similar)), check_rng(random_state)
    rates = np.broadcast_to(rate, 2)
    for value in rates.tolist():
        check_number("rate", value, 0, 1)
    return marks ^ _lowest_share(marks.astype(np.int64), rates, rng.random(len(marks)), rng)


def sample_pairs(
    y: Any, n_similar: int, n_dissimilar: int | None = None, *, random_state: Seed = None
) -> tuple[Ints, Bools]:
    """Random same-class and different-class pairs of row positions, with their true marks.

    ``n_dissimilar`` defaults to ``n_similar``. No pair occurs twice unless more are asked for than
    exist.
    """
    n_dissimilar = n_similar if n_dissimilar is None else n_dissimilar
    check_number("n_similar", n_similar, 0, integer=True)
    check_number("n_dissimilar", n_dissimilar, 0, integer=True)
    return draw_pairs(check_labels(y).codes, n_similar, n_dissimilar, check_rng(random_state))
