"""Planting known noise in labels and pair marks."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints, to_numpy
from noisymetric.core.errors import TooLittleDataError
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
    other = (np.arange(n), (index[:, 0] == codes).astype(int))
    return distances[other] - np.sum((E - centres[codes]) ** 2, axis=1), index[other]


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
    """Make some labels wrong on purpose, to try a method on errors that you know.

    Parameters
    ----------
    y : array of shape (n,)
        The true labels.
    rate : float from 0 to 1, optional
        The share of each class that gets another label. Give either this or `matrix`.
    kind : {"uniform", "asymmetric", "boundary"}
        `"uniform"` picks rows and their new classes at random. `"asymmetric"` moves rows to the
        next class in sorted order; of two classes, only the first loses rows. `"boundary"` picks
        the rows that a linear discriminant on `X` finds closest to another class, and gives them
        that class.
    matrix : array of shape (c, c), optional
        Entry `[k, a]` is the probability that a row of true class k is labelled a, with the classes
        in sorted order.
    X : array of shape (n, d), optional
        The features, which `kind="boundary"` needs.
    random_state : int or generator, optional
        The seed. The same one gives the same result.

    Returns
    -------
    array of shape (n,)
        A copy of `y` with the wrong labels in it.

    References
    ----------
    The three kinds are those on the slides of Wang and Tan (2014).

    Examples
    --------
    >>> import numpy as np
    >>> from noisymetric.noise import flip_labels
    >>> y = np.repeat(["cat", "dog"], 10)
    >>> print(np.sum(flip_labels(y, 0.2, random_state=0) != y))
    4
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
        raise TooLittleDataError("y has only one class, so there is no wrong label to give.")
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
    """Make some same/different marks wrong on purpose, to try a method on errors that you know.

    Parameters
    ----------
    similar : array of shape (m,)
        The true marks: booleans, 0/1 or −1/+1.
    rate : float, or a pair of floats, from 0 to 1
        The share of each kind of mark to flip. A pair gives the share of the "different" marks,
        then that of the "same" marks.
    random_state : int or generator, optional
        The seed. The same one gives the same result.

    Returns
    -------
    boolean array of shape (m,)
        The new marks. True means "same".

    Examples
    --------
    >>> from noisymetric.noise import flip_marks
    >>> print(flip_marks([True] * 10 + [False] * 10, (0, 0.3), random_state=0).sum())
    7
    """
    marks, rng = decode_marks(to_numpy(similar)), check_rng(random_state)
    if np.shape(rate) not in ((), (1,), (2,)):
        raise ValueError(f"rate must be one number, or two; got {rate!r}.")
    rates = np.broadcast_to(rate, 2)
    for value in rates.tolist():
        check_number("rate", value, 0, 1)
    return marks ^ _lowest_share(marks.astype(np.int64), rates, rng.random(len(marks)), rng)


def sample_pairs(
    y: Any, n_similar: int, n_dissimilar: int | None = None, *, random_state: Seed = None
) -> tuple[Ints, Bools]:
    """Draw random pairs of rows from class labels, with their true same/different marks.

    No pair occurs twice, unless more are asked for than exist.

    Parameters
    ----------
    y : array of shape (n,)
        The class of each row.
    n_similar : int
        How many pairs to draw whose rows share a class.
    n_dissimilar : int, optional
        How many to draw whose rows do not. By default, as many as `n_similar`.
    random_state : int or generator, optional
        The seed. The same one gives the same result.

    Returns
    -------
    pairs : integer array of shape (m, 2)
        The two row positions of each pair. The pairs are in random order.
    similar : boolean array of shape (m,)
        True where the two rows share a class.

    Examples
    --------
    >>> from noisymetric.noise import sample_pairs
    >>> pairs, similar = sample_pairs(["cat", "cat", "dog", "dog"], 2, 3, random_state=0)
    >>> pairs.shape, sorted(pairs[similar].tolist())
    ((5, 2), [[0, 1], [2, 3]])
    """
    n_dissimilar = n_similar if n_dissimilar is None else n_dissimilar
    check_number("n_similar", n_similar, 0, integer=True)
    check_number("n_dissimilar", n_dissimilar, 0, integer=True)
    return draw_pairs(check_labels(y).codes, n_similar, n_dissimilar, check_rng(random_state))
