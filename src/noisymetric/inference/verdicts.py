"""What an account of the labels says of each row, and how far it can be believed.

One label a row cannot tell overlap from noise: a label that the features half contradict may mark
an ambiguous row, or an annotator's slip on one. The posterior takes it for overlap. The other
extreme is that classes do not overlap, so that a label is wrong wherever the features disagree.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.blocks import join, map_blocks
from noisymetric.inference.weighing import Weighed
from noisymetric.noise.labels import softmax
from noisymetric.noise.posterior import Posterior, kept_classes
from noisymetric.supervision.labels import Labels

GIVEN_ODDS = 3.0
"""Even without overlap the scores are uncertain, so a near tie goes to the given label."""
Z = 1.645
"""Standard errors for a one-sided bound at 95%."""
LEAST_GAIN, LEAST_SHARE = 1.5, 0.01
"""To be believed, the features must raise the labels' log-likelihood by more than chance would,
and by this share of what the class shares leave unexplained."""


@dataclass(frozen=True)
class Verdicts:
    """One entry for each row."""

    posterior: Posterior
    p_wrong_at_most: Floats
    """The probability that the label is wrong, if classes do not overlap."""
    support: Floats
    """The probability that the row would get the given label, from its features and the noise."""

    @classmethod
    def of(cls, proba: Floats, likelihood: Floats, given: Ints, shares: Floats, keep: int) -> Self:
        """From P(true class | features), P(given label | true class) and the classes' shares."""
        posterior, own = (
            Posterior.from_dense(proba * likelihood, keep),
            (np.arange(len(given)), given),
        )
        # The features count twice and the shares once, or rare labels would all be wrong.
        sharp = proba.astype(np.float64) ** 2 / shares
        sharp[own] *= GIVEN_ODDS
        at_most = np.maximum(1 - sharp[own] / sharp.sum(axis=1), posterior.against(given))
        return cls(posterior, at_most, np.sum(proba * likelihood, axis=1))

    @classmethod
    def joined(cls, parts: Iterable["Verdicts"]) -> Self:
        classes, proba, *rest = join(
            (v.posterior.classes, v.posterior.proba, v.p_wrong_at_most, v.support) for v in parts
        )
        return cls(Posterior(classes, proba), *rest)

    def trusting(self, given: Ints) -> "Verdicts":
        """With every label taken as true. A row whose code is negative keeps its posterior."""
        known, ranks = (given >= 0)[:, None], np.arange(self.posterior.proba.shape[1])
        # Any distinct classes will do behind the given one: their probability is zero.
        behind = np.where(ranks == 0, given[:, None], ranks - (ranks <= given[:, None]))
        classes = np.where(known, behind, self.posterior.classes)
        posterior = Posterior(classes, np.where(known, ranks == 0, self.posterior.proba))
        return Verdicts(posterior, np.zeros(len(given)), self.support)

    def __getitem__(self, rows: Ints) -> "Verdicts":
        return Verdicts(self.posterior[rows], self.p_wrong_at_most[rows], self.support[rows])


def judge(weighed: Weighed[Any], labels: Labels) -> Verdicts:
    """The verdict on every row."""
    n, c, shares = len(labels), labels.n_classes, labels.shares

    def verdicts(block: slice) -> Verdicts:
        proba = softmax(weighed.logits(np.arange(block.start, block.stop)))
        likelihood = weighed.noise.likelihood(labels, block)
        return Verdicts.of(proba, likelihood, labels.codes[block], shares, kept_classes(n, c))

    return Verdicts.joined(map_blocks(verdicts, n, max(c, 64), labels.codes))


def rows_per_witness(labels: Labels) -> float:
    """How many rows count as one, because a group's labels go together (Kish's design effect)."""
    shares, weights, groups = labels.shares, labels.weights, labels.groups
    cells = scipy.sparse.csr_array(
        (weights, (groups, labels.codes)), (groups.max() + 1, len(shares))
    )
    sizes, alike = cells.sum(axis=1), shares @ shares
    between = np.sum(cells.data**2) - 2 * sizes @ (cells @ shares) + alike * sizes @ sizes
    return max(float(between / max((1 - alike) * weights.sum(), 1e-12)), 1.0)


def _guessing(labels: Labels, shares: Floats) -> float:
    return float(labels.weights @ np.log(shares[labels.codes]))


def beats_guessing(gain: float, labels: Labels, shares: Floats) -> bool:
    """Whether a ``gain`` in held-out log-likelihood over the class ``shares`` can be believed."""
    chance = LEAST_GAIN * rows_per_witness(labels)
    return gain > max(chance, -LEAST_SHARE * _guessing(labels, shares))


def says_enough(log_likelihood: float, labels: Labels, shares: Floats) -> bool:
    """Whether a held-out ``log_likelihood`` of ``labels`` beats guessing by class ``shares``."""
    return beats_guessing(log_likelihood - _guessing(labels, shares), labels, shares)


def noise_range(p_wrong: Floats, p_wrong_at_most: Floats, n: int) -> tuple[float, float]:
    """From a lower bound on the posterior's rate, in whole rows, to the rate without overlap.

    The upper end is at least two standard errors up. Those are Wilson's, so that finding nothing
    in ``n`` rows proves little, or Fisher's, which grow as the verdicts get vaguer.
    """
    rate = float(p_wrong.mean())
    variance = n * rate * (1 - rate)
    low = np.floor(n * rate - Z * variance**0.5) / n
    wilson = (n * rate + 2 + 2 * (variance + 1) ** 0.5) / (n + 4)
    fisher = rate + 2 * rate * (1 - rate) / (n * float(p_wrong.var()) + 1) ** 0.5
    return max(float(low), 0.0), min(max(float(p_wrong_at_most.mean()), wilson, fisher), 1.0)
