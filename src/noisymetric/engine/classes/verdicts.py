"""What an account of the labels says of each row, and how far it can be believed.

One label a row cannot tell overlap from noise: a label that the features half contradict may mark
an ambiguous row, or an annotator's slip on one. The posterior takes it for overlap. The other
extreme is that classes do not overlap, so that a label is wrong wherever the features disagree.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.blocks import join, map_blocks
from noisymetric.engine.classes.weighing import Weighed
from noisymetric.engine.flags import LEAST_DOUBT
from noisymetric.noise.labels import softmax
from noisymetric.noise.posterior import Posterior, kept_classes
from noisymetric.predict.ensemble import lead_of
from noisymetric.supervision.labels import Labels

GIVEN_ODDS = 3.0
"""Even without overlap the scores are uncertain, so a near tie goes to the given label."""
SHOWN = 0.5
"""The features show a class if they are at least this share as sure of its rows as of all rows."""
ALIKE = 2.0
"""Noise explains a class if it would give it, within this factor, the wrong labels that it has."""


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
            Posterior.from_dense(proba * likelihood, keep, given),
            (np.arange(len(given)), given),
        )
        # The features count twice and the shares once, or rare labels would all be wrong.
        sharp = proba.astype(np.float64) ** 2 / np.where(shares > 0, shares, 1)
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

    def sparing(self, spared: Bools, given: Ints) -> "Verdicts":
        """With too little doubt in the ``spared`` rows to make a suspect. Some is left, in the
        same order, so that reviews can still teach the model otherwise."""
        trusted = self.posterior[spared].trusting(given[spared])
        before = np.column_stack([self.posterior[spared].of(k) for k in trusted.classes.T])
        classes, proba = self.posterior.classes.copy(), self.posterior.proba.copy()
        classes[spared], proba[spared] = trusted.classes, LEAST_DOUBT / 2 * before
        proba[spared, 0] = 1 - proba[spared, 1:].sum(axis=1)
        posterior = Posterior(classes, proba)
        at_most = np.where(spared, posterior.against(given), self.p_wrong_at_most)
        return Verdicts(posterior, at_most, self.support)


def to_given(proba: Floats, given: Ints, twins: Ints) -> Floats:
    """What speaks for a label's twins goes to the label, less a little that reviews can raise."""
    moved = proba * (1 - LEAST_DOUBT / 2) * (twins == twins[given, None])
    proba = proba - moved
    proba[np.arange(len(given)), given] += moved.sum(axis=1)
    return np.asarray(proba)


def judge(
    weighed: Weighed, labels: Labels, twins: Ints | None = None
) -> tuple[Verdicts, Bools, tuple[Floats, Ints]]:
    """The verdict on every row, which classes the features do not show, and each row's `lead_of`.

    A catch-all or rare class has no place of its own, so all its rows look like mistakes. That is
    evidence against the features, and not against the labels. Nor do they accuse a label in favour
    of one of its ``twins``.
    """
    n, c, shares = len(labels), labels.n_classes, labels.shares
    twins = np.arange(c) if twins is None else twins
    twinned = np.bincount(twins)[twins] > 1

    def verdicts(block: slice) -> tuple[Verdicts, Floats, tuple[Floats, Ints]]:
        lead = lead_of(logits := weighed.logits(np.arange(block.start, block.stop)))
        proba, given = softmax(logits), labels.codes[block]
        merged = to_given(proba, given, twins) if twinned.any() else proba
        found = Verdicts.of(merged, weighed.noise.columns(given), given, shares, kept_classes(n, c))
        return found, np.array([proba.sum(axis=0), np.einsum("ik,ik->k", proba, proba)]), lead

    parts, leads, sums = [], [], np.zeros((2, c))
    for part, more, lead in map_blocks(verdicts, n, max(c, 64), labels.codes):
        parts.append(part)
        leads.append(lead)
        sums += more
    # Σp² / Σp is the probability that a class gets, on the rows that truly have it.
    hidden, (lead_by, best) = sums[1] <= SHOWN * sums[0] * sums[1].sum() / n, join(leads)
    return Verdicts.joined(parts), hidden & ~twinned, (lead_by, best)


def classes_to_spare(verdicts: Verdicts, labels: Labels, hidden: Bools) -> Ints:
    """The ``hidden`` classes in which a row would be suspect, unless noise that falls on every
    class alike explains that. Its rate shows in the cleaner of the other classes."""
    codes, c, p_wrong = labels.codes, labels.n_classes, verdicts.posterior.against(labels.codes)
    sizes, wrong = np.bincount(codes, minlength=c), np.bincount(codes, p_wrong, c)
    spared = hidden & (np.bincount(codes, p_wrong >= LEAST_DOUBT, c) > 0)
    if len(rates := (wrong / np.maximum(len(codes) - sizes, 1))[~hidden]) > 1:
        expected = np.quantile(rates, 0.25, method="lower") * (len(codes) - sizes)
        spared &= (wrong > ALIKE * expected) | (expected > ALIKE * sizes)
    return np.flatnonzero(spared)
