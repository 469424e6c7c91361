"""The label −1, which other libraries take for "unlabelled" and this one for a class."""

import numpy as np

from noisymetric.core.arrays import Array, to_float64
from noisymetric.core.neighbors import nearest
from noisymetric.core.rows import as_rows, spread_sample
from noisymetric.core.warn import warn
from noisymetric.supervision.labels import Labels

_SAMPLE = 500
"""The most rows of each kind, and the most columns: shares to within a few points."""
_NEIGHBORS = 5
_STANDARD_ERRORS = 3


def _cohesion(Z: Array, codes: Array, counted: Array) -> tuple[float, float]:
    """How often the ``counted`` rows' neighbours share their class, from 0 by chance to 1 at best,
    and the standard error of that under chance."""
    others = np.bincount(codes)[codes[counted]] - 1
    _, index = nearest(Z, int(np.clip(np.median(others), 1, _NEIGHBORS)))
    agree, chance = (codes[index] == codes[:, None])[counted].mean(), others.mean() / (len(Z) - 1)
    room = max(1 - chance, 1e-9)
    return (agree - chance) / room, np.sqrt(chance / room / len(others))


def warn_if_unlabelled(X: Array, labels: Labels) -> None:
    """Warn if the rows labelled −1 lie scattered among classes that do hold together.

    ``X`` holds checked features. It is not read unless −1 is one of at least three classes.
    """
    found = [code for code, label in enumerate(labels.classes.tolist()) if label in (-1, "-1")]
    if not found or labels.n_classes < 3:
        return
    marked = labels.codes == found[0]
    count = int(marked.sum())
    if count < 2:
        return
    kinds = np.flatnonzero(marked), np.flatnonzero(~marked)
    sample = np.sort(np.concatenate([rows[spread_sample(len(rows), _SAMPLE)] for rows in kinds]))
    Z = to_float64(as_rows(X).take(sample))[:, spread_sample(X.shape[1], _SAMPLE)]
    Z = (Z - Z.mean(axis=0)) / np.maximum(Z.std(axis=0), 1e-300)
    codes, marked = labels.codes[sample], marked[sample]
    own, own_error = _cohesion(Z, codes, marked)
    rest, rest_error = _cohesion(Z[~marked], codes[~marked], slice(None))
    # A class that is broader than the others repels its own rows, which is not chance either.
    if rest > _STANDARD_ERRORS * rest_error and abs(own) + own_error < rest / 2:
        warn(
            f"The {count:,} rows labelled -1 lie scattered among the other classes, but -1 is "
            'learned as a class like any other. If it means "unlabelled", leave those rows out.'
        )
