"""Where the audit errs in one corner of the data, the reviewed items there tell of the others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import normalize

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.parts import Parts
from noisymetric.core.passes import collect_over_rows
from noisymetric.predict.spaces import Space

SHARPNESS, PENALTY = 3.0, 1.0
SPREAD = 0.6
"""Of the score. With the prior on its weight, it says how much is expected of it."""
MOST_ITEMS = 1000


@dataclass(frozen=True)
class Places:
    """The items in a space, centred. They are computed when they are asked for."""

    X: Floats | Parts
    space: Space
    row: Ints
    centre: Floats

    def __getitem__(self, items: Ints) -> Floats:
        return np.asarray(self.space(self.X[self.row[items]]) - self.centre)

    def scores(self, score: Callable[[Floats], Floats], candidates: Ints, width: int) -> Floats:
        """Of the ``candidates``. ``score`` gives every class's, through ``width`` numbers a row."""
        space, centre, item = self.space, self.centre, np.zeros(len(self.X), int)
        item[self.row] = np.arange(len(self.row))

        def of_block(block: Floats, own: Ints) -> tuple[Floats]:
            return (np.take_along_axis(score(space(block) - centre), own, axis=1),)

        found: Floats = collect_over_rows(of_block, self.X, candidates[item], width=width)[0]
        return found[self.row]


def nearby_surprises(places: Places, candidates: Ints, items: Ints, surprises: Floats) -> Floats:
    """For every item's candidates, kernel ridge regression of the ``surprises`` of some ``items``:
    by class, what their answers said less what the audit did. Those items do not see their own."""
    known = normalize(places[items])

    def kernel(Z: Floats) -> Floats:
        return np.asarray(np.exp(SHARPNESS * (normalize(Z) @ known.T - 1)))

    inverse = np.linalg.inv(kernel(known) + PENALTY * np.eye(len(items)))
    weights = inverse @ surprises
    single = weights.astype(known.dtype)
    scores = places.scores(lambda Z: kernel(Z) @ single, candidates, max(weights.shape))
    held_out = surprises - weights / inverse.diagonal()[:, None]
    scores[items] = np.take_along_axis(held_out, candidates[items], axis=1)
    return np.asarray(SPREAD * scores / max(scores.std(), 1e-6))
