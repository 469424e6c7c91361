"""Relevant component analysis (Bar-Hillel et al. 2003).

A chunklet is a set of rows known to share a class. With ``C`` the covariance of rows about their
chunklets' means, ``M = C⁻¹``. Similar pairs form chunklets by chaining, so one wrong mark merges
two. We shrink ``C``, since a few small chunklets leave it singular.
"""

from typing import Any, Self

import numpy as np

from noisymetric.core.arrays import Array, Bools, Floats, Ints, full_precision, to_numpy
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.linalg import add_ridge, generalized_eigh, resize
from noisymetric.core.rows import Rows, prepare
from noisymetric.core.scatter import class_sums, total_scatter
from noisymetric.learners.base import LinearLearner, PairLearner
from noisymetric.learners.classic.kissme import Shrinkage, check_shrinkage, shrunk
from noisymetric.supervision.copies import connect
from noisymetric.supervision.labels import Labels


def chunklets(pairs: Ints, n_rows: int) -> Ints:
    """A code for each row, which the rows that a chain of ``pairs`` joins share."""
    return np.unique(connect(n_rows, *pairs.T), return_inverse=True)[1]


def check_chunks(chunks: Any, n_rows: int) -> Ints:
    """Codes as `chunklets` gives them: a row without a chunklet is one by itself."""
    given = to_numpy(chunks)
    if given.shape != (n_rows,) or given.dtype.kind not in "iu":
        raise ValueError(
            f"chunks must hold an integer for each of the {n_rows} rows, −1 for a row in no "
            f"chunklet. Its shape is {given.shape}, and its type {given.dtype}."
        )
    codes = np.unique(np.where(given < 0, -1 - np.arange(n_rows), given), return_inverse=True)[1]
    if codes.max() + 1 == n_rows:
        raise TooLittleDataError("Too few rows: no chunklet has two.")
    return codes


def within_chunklets(rows: Rows, codes: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """The chunklets' means, and the mean scatter of a row about its own. Each chunklet has one of
    the ``weights`` for its rows; a chunklet of one row shows no spread, and does not count."""
    sizes = np.bincount(codes)
    means = class_sums(rows, codes[:, None], 1 / sizes[codes, None], len(sizes))
    weights = weights * (sizes > 1)
    scatter = total_scatter(rows, weights[codes]) - (means.T * (weights * sizes)) @ means
    np.fill_diagonal(scatter, np.maximum(np.diag(scatter), 0))
    return means, scatter / (weights @ sizes)


class ChunkletLearner(PairLearner, LinearLearner):
    """A learner from chunklets: classes, or the rows that chains of similar pairs join."""

    def __init__(self, n_components: int | None = None, *, shrinkage: Shrinkage = "auto") -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage

    def _check_params(self) -> None:
        super()._check_params()
        check_shrinkage(self.shrinkage)

    def _whiten(self, within: Floats, spread: Floats, support: int) -> tuple[Floats, Floats]:
        """Directions that whiten ``within``, and the falling ``spread`` along them."""
        within, _ = add_ridge(shrunk(within, support, self.shrinkage), spread)
        return generalized_eigh(spread, within)


class RCA(ChunkletLearner):
    """Relevant component analysis: shrink the directions in which rows of one class vary.

    It learns in one step from chunklets, which are sets of rows known to share a class. `fit` takes
    each class as one. `fit_pairs` chains the similar pairs, and does not use the dissimilar ones.

    Parameters
    ----------
    n_components : int, optional
        Output columns, those that best part the chunklets first. By default, all.
    shrinkage : None, "auto" or float from 0 to 1
        How far the correlations within chunklets are moved toward zero, which helps when rows are
        few. ``"auto"`` chooses the amount from the data. The paper has none.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map: ``transform(X)`` is ``(X − mean_) @ components_.T``.
    mean_ : array of shape (d,)
        The column means of the training rows.

    References
    ----------
    Bar-Hillel, Hertz, Shental and Weinshall (2003). Learning distance functions using equivalence
    relations. ICML.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import RCA
    >>> from noisymetric.evaluation import recall_at_k
    >>> X, y = load_wine(return_X_y=True)
    >>> model = RCA().fit_chunks(X[::2], y[::2])
    >>> recall_at_k(model.transform(X[1::2]), y[1::2]) > recall_at_k(X[1::2], y[1::2])
    True
    """

    @full_precision()
    def fit_chunks(self, X: Any, chunks: Any) -> Self:
        """Learn from chunklets. Two of them may be of the same class.

        Parameters
        ----------
        X : array of shape (n, d)
            The features, one row for each item.
        chunks : integer array of shape (n,)
            The chunklet of each row, or −1 if it is in none.

        Returns
        -------
        self
            The fitted model.
        """
        X = self._start_fit(X)
        codes = check_chunks(chunks, X.shape[0])
        self._solve(X, codes)
        self._check_result()
        sizes = np.bincount(codes)
        self.n_pairs_ = int(sizes @ (sizes - 1)) // 2
        return self

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        self._solve(X, labels.codes)

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        self._solve(X, chunklets(pairs[similar], X.shape[0]))

    def _solve(self, X: Array, codes: Ints) -> None:
        count = int(codes.max()) + 1
        rows = prepare(X, support=len(codes) - count)
        (means, within), sizes = within_chunklets(rows, codes, np.ones(count)), np.bincount(codes)
        total = within * sizes[sizes > 1].sum() + (means.T * sizes) @ means
        _, L = self._whiten(within, total / len(codes), len(codes) - count)
        self._set_metric(rows, resize(L, self.n_components))
