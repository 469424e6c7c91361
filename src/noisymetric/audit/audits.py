"""Audits: fit a noise model, then rank and flag the rows or pairs that it doubts."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.validation import Seed
from noisymetric.learners.robust.classifier import RobustMetricClassifier
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.supervision.labels import encode_labels
from noisymetric.supervision.pairs import decode_marks

LOWEST_THRESHOLD = 0.3


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """What `audit_labels` or `audit_pairs` found.

    Attributes
    ----------
    kind : {"labels", "pairs"}
        What was judged.
    table : DataFrame
        In input order: ``given``, ``suggested``, ``p_wrong`` and the flag ``suspect``. A suspect's
        suggestion is the likeliest other label; any other row's is its own.
    noise_rate : float
        The expected share of wrong labels or marks.
    classes : array
        The order of `noise_matrix`. For pairs it is ``[False, True]``.
    model : estimator
        The fitted `RobustMetricClassifier` or `ReKISSME`.
    """

    table: pd.DataFrame
    noise_rate: float
    classes: NDArray[Any]
    model: Any
    _counts: scipy.sparse.csr_array = field(repr=False)
    kind: Literal["labels", "pairs"]

    @property
    def noise_matrix(self) -> Floats:
        """``[true, given]`` is P(given | true). With thousands of classes, use `confusions`."""
        matrix: Floats = self.model.noise_matrix_
        return matrix

    @property
    def confusions(self) -> pd.DataFrame:
        """The kinds of mistake, commonest first: ``true``, ``given``, the expected ``count``, and
        its ``share`` of the true class."""
        cells = self._counts.tocoo()
        wrong = np.flatnonzero((cells.row != cells.col) & (cells.data >= 0.05))
        wrong = wrong[np.argsort(-cells.data[wrong], kind="stable")]
        true, count = cells.row[wrong], cells.data[wrong]
        return pd.DataFrame(
            {
                "true": self.classes[true],
                "given": self.classes[cells.col[wrong]],
                "count": count,
                "share": count / self._counts.sum(axis=1)[true],
            }
        )

    def __repr__(self) -> str:
        return (
            f"Audit(noise_rate={self.noise_rate:.3f}, "
            f"{self.table['suspect'].sum():,} suspects among {len(self.table):,})"
        )


def flag_suspects(p_wrong: Floats) -> Bools:
    """The flags with the best expected F1, among rows above `LOWEST_THRESHOLD`.

    Flagging the k most doubtful rows finds ``Σ_{i≤k} p_i`` of ``Σ p_i`` errors in expectation. The
    best cut lies below ½, which matters because people err most on the ambiguous rows.
    """
    falling = np.sort(p_wrong)[::-1]
    expected_f1 = np.cumsum(falling) / (np.arange(1, len(falling) + 1) + falling.sum())
    cut = np.clip(falling[expected_f1.argmax()], LOWEST_THRESHOLD, 0.5)
    return np.asarray(p_wrong >= cut)


def _table(classes: NDArray[Any], given: Ints, rival: Ints, p_wrong: Floats, like: Any) -> Any:
    suspect = flag_suspects(p_wrong)
    columns = {
        "given": classes[given],
        "suggested": classes[np.where(suspect, rival, given)],
        "p_wrong": p_wrong,
        "suspect": suspect,
    }
    indexed = isinstance(like, pd.DataFrame | pd.Series)
    return pd.DataFrame(columns, index=like.index if indexed else None)


def audit_labels(X: Any, y: Any, *, metric: Any = None, random_state: Seed = None) -> Audit:
    """Find the class labels that are probably wrong.

    Parameters
    ----------
    X : array or DataFrame of shape (n, d)
        A DataFrame lends its index to the table.
    y : array of shape (n,)
    metric, random_state
        As for `RobustMetricClassifier`.
    """
    model = RobustMetricClassifier(metric, random_state=random_state).fit(X, y)
    classes, given, posterior = model.classes_, encode_labels(y).codes, model.posterior_
    assert posterior is not None
    best_other = np.where(posterior.classes == given[:, None], -1, posterior.proba).argmax(axis=1)
    rival = posterior.classes[np.arange(len(given)), best_other]
    table = _table(classes, given, rival, posterior.against(given), X)
    counts = posterior.counts(given, len(classes))
    return Audit(table, model.noise_rate_, classes, model, counts, "labels")


def audit_pairs(X: Any, pairs: Any, similar: Any, *, random_state: Seed = None) -> Audit:
    """Find the same/different marks that are probably wrong.

    The arguments are those of `ReKISSME.fit_pairs`. In the table, True means similar.
    """
    model = ReKISSME(random_state=random_state).fit_pairs(X, pairs, similar)
    given, q = decode_marks(similar).astype(np.intp), model.pair_proba_
    classes = np.array([False, True])
    table = _table(classes, given, 1 - given, np.abs(given - q), pairs)
    counts = scipy.sparse.csr_array([np.bincount(given, 1 - q), np.bincount(given, q)])
    return Audit(table, model.noise_rate_, classes, model, counts, "pairs")
