"""What the other pairs say about a pair, because being similar is transitive.

Both kinds of evidence are belief propagation: what reaches a pair never includes its own votes,
so the votes can be judged against it.
"""

import numpy as np
from scipy.special import expit

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.folds import deal_folds

MAX_TWO_SIDES_PAIRS = 100_000
_FOLDS = 5
_SWEEPS = 25
_BROKEN_TRIANGLE = 0.01
"""The weight left to two similar sides with a dissimilar third."""


def two_sides_evidence(pairs: Ints, leaning: Ints, rng: np.random.Generator) -> Floats:
    """Log odds that a pair's rows fall on one side, in the best split of all rows into two.

    With two classes this is decisive where triangles are too few to tell. ``leaning`` is the votes
    for "similar" less those against. The coupling is the strongest at which random marks still
    produce no split. Each pair is scored by a split that was found without its fold.
    """
    degree = np.bincount(pairs.ravel()).astype(np.float64)
    branching = (degree @ degree / degree.sum() - 1) * (1 - 1 / _FOLDS)
    evidence = np.zeros(len(pairs))
    if len(pairs) > MAX_TWO_SIDES_PAIRS or branching < 2:
        return evidence
    n, fold = len(degree), deal_folds(len(pairs), _FOLDS, rng)
    for held_out in range(_FOLDS):
        ends = np.ascontiguousarray(pairs[fold != held_out].T, np.intp)
        coupling = (np.sign(leaning[fold != held_out]) / np.sqrt(branching)).astype(np.float32)
        messages = 0.3 * rng.standard_normal(ends.shape, np.float32)
        for _ in range(_SWEEPS):
            field = np.bincount(ends.ravel(), messages.ravel(), n).astype(np.float32)
            side = np.tanh(field[ends] - messages)
            messages = 0.2 * messages + 0.8 * np.arctanh(coupling * side[::-1])
        first, second = np.tanh(field)[pairs[fold == held_out].T]
        evidence[fold == held_out] = 2 * np.arctanh(0.98 * first * second)
    return evidence


class TriangleEvidence:
    """Messages from each triangle to its three sides.

    If two random rows are similar with probability p, then next to independent sides, triangles
    with three, two, one and no similar sides are likelier in the ratio ``w : 0 : 1 : 1 − 1/w``,
    with ``w = (1 − p)/p``. ``log_odds`` is log w; it is learned with the other parameters.
    """

    def __init__(self, triangles: Ints, n_pairs: int) -> None:
        self.triangles = triangles
        self.messages = np.zeros(triangles.shape, np.float32)
        self.slopes = np.zeros_like(self.messages)
        self.total: Floats = np.zeros(n_pairs)
        self.log_odds = float(np.log(4))

    def sweep(self, belief: Floats, weight: float) -> Floats:
        """Update `total`, and return its derivative by `log_odds`.

        ``belief`` is each pair's posterior log odds, which includes ``weight · total``.
        """
        others = expit(belief.astype(np.float32)[self.triangles] - float(weight) * self.messages)
        a, b = others[[1, 2, 0]], others[[2, 0, 1]]
        both, neither, one = a * b, (1 - a) * (1 - b), a * (1 - b) + b * (1 - a)
        w = float(np.exp(self.log_odds))
        none = max(1 - 1 / w, 0.02)
        if_similar = w * both + _BROKEN_TRIANGLE * one + neither
        if_not = _BROKEN_TRIANGLE * both + one + none * neither
        fresh = np.log(if_similar / if_not)
        self.messages = (self.messages + fresh) / 2 if self.messages.any() else fresh
        self.total = self._per_pair(self.messages)
        self.slopes = w * both / if_similar - (1 - none) * neither / if_not
        return self._per_pair(self.slopes)

    def loose_ends(self, pairs: Ints, belief: Floats) -> Floats:
        """For each pair, the expected number of similar pairs at its rows that close no triangle.

        If pairs within a group tend to be listed, each of those speaks against the pair.
        """
        q = expit(belief)
        at_rows = np.bincount(pairs.ravel(), np.repeat(q, 2))[pairs].sum(axis=1) - 2 * q
        sides = q[self.triangles]
        loose = at_rows - self._per_pair(sides.sum(axis=0) - sides)
        return np.asarray(loose - loose.mean())

    def shift(self, step: float) -> None:
        """Take a Gauss-Newton step in `log_odds`."""
        moved = float(np.clip(self.log_odds + np.clip(step, -1, 1), 0, 6))
        self.messages += (moved - self.log_odds) * self.slopes
        self.log_odds, self.total = moved, self._per_pair(self.messages)

    def _per_pair(self, values: Floats) -> Floats:
        total = np.bincount(self.triangles.ravel(), values.ravel(), len(self.total))
        return total.astype(np.float64, copy=False)
