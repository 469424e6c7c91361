"""How good the links are, by the reviews so far.

A pair's chance of being on the wrong side of one half is ``sigmoid(a − b·|log odds|)``, with an
``a`` and a ``b`` for the links and others for the remaining pairs. The matcher says 0 and 1, and
the reviews correct that. They may be chosen by the log odds in any way. Besides, a small share of
the links is false, and of the matches is missed, however sure the matcher is. And a few matches
are never compared, which no review can show: one in a hundred is allowed for.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from noisymetric.core.arrays import Bools, Floats, Ints

LEVEL = 0.9
BATCH = 50
"""The further reviews whose worth is estimated."""
_SURE_BUT_FALSE, _SURE_BUT_MISSED, _NEVER_COMPARED = (0.3, 8.0), (0.5, 100.0), (0.5, 50.0)
"""Beta priors on shares of the links. The first is wide, so that sure links are reviewed too."""
_CURVES, _DRAWS, _STEP, _STEPS = 4000, 1000, 0.25, 80
_MARGINS = (np.arange(_STEPS) + 0.5) * _STEP


def _chances(step: Ints, wrong: Bools, floor: Floats, rng: np.random.Generator) -> Floats:
    """(draws, steps): curves of the chance of a mistake, given the reviewed pairs at ``step``."""
    a, b = rng.normal(0, 1.5, (_CURVES, 1)), rng.lognormal(0, 0.7, (_CURVES, 1))
    chance = np.clip(floor + (1 - floor) * expit(a - b * _MARGINS), 1e-9, 1 - 1e-9)
    bad, good = (np.bincount(step, one, _STEPS) for one in (wrong, ~wrong))
    weight = softmax(np.log(chance) @ bad + np.log1p(-chance) @ good)
    return np.asarray(chance[rng.choice(_CURVES, _DRAWS, p=weight)])


def _interval(shares: Floats) -> tuple[float, float]:
    """Widened to whole percents, since a few reviews support no finer claim."""
    low, high = np.round(100 * np.quantile(shares, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]), 6)
    return float(np.floor(low) / 100), float(np.ceil(high) / 100)


@dataclass(frozen=True)
class Quality:
    precision: tuple[float, float]
    recall: tuple[float, float]
    gain: float
    """The F1 that a `BATCH` of the most doubtful pairs would add, by those pairs alone."""
    mended: float
    """The mistakes among them."""
    doubt: Floats
    """For each pair, the chance that it is on the wrong side."""

    @classmethod
    def of(
        cls,
        odds: Floats,
        known: Ints,
        sizes: Ints,
        asked: Ints,
        same: Bools,
        rng: np.random.Generator,
    ) -> Self:
        """``odds`` leave out a pair's own review. ``known`` is 1 or 0 where reviews settle it, and
        otherwise −1. Each stands for ``sizes`` pairs. Those ``asked`` were found ``same`` or not.
        """
        step = np.minimum(np.abs(odds) / _STEP, _STEPS - 1).astype(int)
        linked, free = np.where(known < 0, odds > 0, known == 1), known < 0
        links, doubt, mistakes = int(sizes @ linked), np.zeros(len(odds)), []
        for side, share in (odds > 0, _SURE_BUT_FALSE), (odds <= 0, _SURE_BUT_MISSED):
            floor = rng.beta(*share, (_CURVES, 1)) * min(linked.sum() / max(side.sum(), 1), 1)
            told, at = side[asked], side & free
            chance = _chances(step[asked][told], ((odds[asked] > 0) != same)[told], floor, rng)
            cells, counts = np.unique(sizes[at] * _STEPS + step[at], return_counts=True)
            mistakes.append(rng.binomial(counts, chance[:, cells % _STEPS]) @ (cells // _STEPS))
            doubt[at] = chance.mean(axis=0)[step[at]]
        unseen = rng.binomial(links, rng.beta(*_NEVER_COMPARED, _DRAWS))
        right, matches = links - mistakes[0], links - mistakes[0] + mistakes[1] + unseen
        precision = right / links if links else np.ones(1)
        recall = np.where(matches > 0, right / np.maximum(matches, 1), 1)
        mended = float(np.sort(doubt)[-BATCH:].sum())
        gain = mended / max(links + float(matches.mean()), 1)
        return cls(_interval(precision), _interval(recall), gain, mended, doubt)
