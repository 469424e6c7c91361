"""The scorers of a label audit, as they serve a crowd: trained again on each new posterior."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.inference.candidates import Trials
from noisymetric.inference.scorers.base import HeldOut, Scorer
from noisymetric.inference.spaces import Space
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.crowd import Crowd
from noisymetric.supervision.training import Training, gather_training


def first_training(X: Floats, crowd: Crowd, codes: Ints, groups: Any) -> Training:
    """The items that have votes, labelled by ``codes``. Some classes may win no item."""
    training = gather_training(X, np.where(crowd.sizes > 0, codes, np.nan), groups, None)
    labels = replace(training.labels, classes=crowd.classes, codes=codes[training.rows])
    return replace(training, labels=labels, given=crowd.majority)


@dataclass(frozen=True, eq=False)
class ItemScorers:
    training: Training
    spaces: dict[str, Space]
    scorers: dict[str, Scorer]
    fixed: dict[str, Floats]
    """The scores of those that would need the metric refitted for each fold in every round."""

    @classmethod
    def of(cls, trials: Trials, training: Training) -> Self:
        chosen, rows = trials.choose(), np.arange(len(training.rows))
        scorers = {one.name: trials.scorer(one) for one in chosen if trials.fits(one) == 1}
        fixed = {one.name: chosen[one](rows) for one in chosen if one.name not in scorers}
        return cls(training, trials.spaces, scorers, fixed)

    @property
    def names(self) -> list[str]:
        return [*self.scorers, *self.fixed]

    @property
    def groups(self) -> Ints:
        return np.asarray(self.training.labels.groups[self.training.place])

    def __call__(self, posterior: Posterior) -> dict[str, HeldOut]:
        targets, place = posterior[self.training.rows], self.training.place

        def by_item(by_row: HeldOut) -> HeldOut:
            return lambda items: by_row(place[items])

        trained = {k: s.train(targets, cleaned=False).held_out for k, s in self.scorers.items()}
        tables = {name: table.__getitem__ for name, table in self.fixed.items()}
        return {name: by_item(scores) for name, scores in {**trained, **tables}.items()}
