"""What an account of the labels says of each row, and how far it can be believed.

One label a row cannot tell overlap from noise: a label that the features half contradict may mark
an ambiguous row, or an annotator's slip on one. The posterior takes it for overlap. The other
extreme is that classes do not overlap, so that a label is wrong wherever the features disagree.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.blocks import join, map_blocks
from noisymetric.engine.classes.weighing import Weighed
from noisymetric.noise.labels import softmax
from noisymetric.noise.posterior import Posterior, kept_classes
from noisymetric.supervision.labels import Labels

GIVEN_ODDS = 3.0
"""Even without overlap the scores are uncertain, so a near tie goes to the given label."""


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

    def __getitem__(self, rows: Ints) -> "Verdicts":
        return Verdicts(self.posterior[rows], self.p_wrong_at_most[rows], self.support[rows])


def judge(weighed: Weighed, labels: Labels) -> Verdicts:
    """The verdict on every row."""
    n, c, shares = len(labels), labels.n_classes, labels.shares

    def verdicts(block: slice) -> Verdicts:
        proba = softmax(weighed.logits(np.arange(block.start, block.stop)))
        likelihood = weighed.noise.columns(labels.codes[block])
        return Verdicts.of(proba, likelihood, labels.codes[block], shares, kept_classes(n, c))

    return Verdicts.joined(map_blocks(verdicts, n, max(c, 64), labels.codes))
