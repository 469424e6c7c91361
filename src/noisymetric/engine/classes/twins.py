"""Two names for one class.

The model splits such a class along a direction of chance, and takes half of its labels for flips.
Real flips leave most labels on their own side of the split.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from noisymetric.core.arrays import Floats, Ints
from noisymetric.engine.classes.verdicts import ALIKE
from noisymetric.engine.classes.weighing import Weighed
from noisymetric.supervision.copies import connect
from noisymetric.supervision.labels import Labels

CONFUSED = 0.5
"""Of two names, the shares of each that are taken for the other add up to about one, less noise."""
LEAST_ROWS, Z = 100, 2.5
"""On so many rows, labels that follow a split do so by more than this many standard errors."""
RARE = 0.1
"""A name on a smaller share of those rows is a rare class: see `classes_to_spare`."""


def _follows(named: Floats, split: Floats) -> float:
    """Their correlation, in standard errors."""
    a, b = named - named.mean(), split - split.mean()
    return float(a @ b / (a.std() * b.std() * len(a) ** 0.5 + 1e-12))


def find_twins(account: Weighed, labels: Labels, X: Floats) -> Ints:
    """For each class, the first that the features cannot tell it from."""
    codes, logits, c = labels.codes[account.sample], account.sample_logits, labels.n_classes
    predicted = logits.argmax(axis=1)
    counts = np.bincount(codes * c + predicted, minlength=c * c).reshape(c, c)
    taken_for = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    links = []
    for a, b in np.argwhere((taken_for + taken_for.T >= CONFUSED) & (taken_for >= CONFUSED / 2)):
        at = np.flatnonzero(np.isin(codes, [a, b]) & np.isin(predicted, [a, b]))
        named = 1.0 * (codes[at] == b)
        if c < 3 or len(at) < LEAST_ROWS or not RARE < named.mean() < 1 - RARE:
            continue
        # Even noise gives a rare class as many rows of b as it gives to any other.
        if counts[a, b] <= ALIKE * np.quantile(
            np.delete(counts[:, b], [a, b]), 0.5, method="lower"
        ):
            continue
        rows = X[account.sample[at]]
        # Scorers learn little from heavy flips, but two classes still lie apart on the main axis.
        axis = randomized_svd(rows - rows.mean(axis=0), 1, random_state=0)[0][:, 0]
        scores = logits[at, b] - logits[at, a]
        if max(_follows(named, scores), abs(_follows(named, axis))) < Z:
            links.append((a, b))
    return connect(c, *np.array(links, int).reshape(-1, 2).T)
