"""What the features say of each row's value, and how reviews correct that.

Reviews see a value as one of a few answers on its row: the given one, or the first, second… other
that someone names. Those are classes, so the machinery for reviews of classes serves unchanged.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.engine.classes.concluding import witnesses
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.reliability import noise_floor
from noisymetric.engine.reviews.evidence import Evidence, gather_evidence
from noisymetric.noise.labels import START_RATE
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import UNLABELLED

GIVEN, OTHER = 0, 1


def _given_or_other(p_other: Floats) -> Posterior:
    classes = np.tile([GIVEN, OTHER], (len(p_other), 1))
    return Posterior(classes, np.column_stack([1 - p_other, p_other]))


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Before any review. Arrays have an entry for each row."""

    given: NDArray[Any]
    p_wrong: Floats
    """NaN for a row without a value."""
    alternative: NDArray[Any]
    """The likeliest value other than the given one."""
    exact: Floats
    """The chance that this is the very truth, if the given value is not."""
    mistake: Ints
    """A code from 0 for the kind of mistake that the row would be."""
    reliable: bool
    details: dict[str, Any] = field(default_factory=dict)
    """What else a kind has found."""

    def answers(self, item: Ints) -> ClassFindings:
        """As findings on whether the `GIVEN` value is true, or some `OTHER`."""
        known = ~np.isnan(self.p_wrong)
        p = np.where(known, self.p_wrong * self.reliable, 1)
        given, posterior = np.where(known, GIVEN, UNLABELLED), _given_or_other(p)
        found = ClassFindings(np.arange(2), given, posterior, (0.0, 1.0), self.reliable)
        floor = noise_floor((p * found.suspect)[known], witnesses(item[known]))
        return replace(found, noise_range=floor)

    def evidence(self, item: Ints) -> Evidence:
        first = np.unique(item, return_index=True)[1]
        known = ~np.isnan(p := self.p_wrong[first])
        chosen = _given_or_other(np.where(known, p if self.reliable else START_RATE, 1 - 1e-6))
        evidence = gather_evidence(item, np.where(known, GIVEN, UNLABELLED), chosen, chosen.proba)
        # Reviews then show which kinds of mistake are commoner than the audit took them to be.
        kinds = np.unique(self.mistake[first], return_inverse=True)[1]
        evidence.cells[:] = np.column_stack([0 * kinds, (1 + kinds) * known * self.reliable])
        return evidence


def number_answers(
    answers: pd.DataFrame, values: NDArray[Any], given: NDArray[Any], item: Ints
) -> tuple[Ints, dict[tuple[int, int], Any]]:
    """Each answer's number on its item, and the value of each item and number but `GIVEN`."""
    numbers, others = np.zeros(len(answers), int), dict[int, list[Any]]()
    cases = answers["item"].to_numpy(int)
    for at in np.argsort(answers["status"].to_numpy() == "model", kind="stable").tolist():
        if values[at] != given[cases[at]]:
            named = others.setdefault(int(item[cases[at]]), [])
            named += [values[at]] * (values[at] not in named)
            numbers[at] = OTHER + named.index(values[at])
    return numbers, {(k, n): v for k in others for n, v in enumerate(others[k], OTHER)}


@dataclass(frozen=True, eq=False)
class ValueFindings:
    verdicts: Verdicts
    answers: ClassFindings
    classes: NDArray[Any]
    named: dict[int, Any] = field(default_factory=dict)
    """For some cases, the likeliest of the other values that reviewers have named."""
    checked: list[int] = field(default_factory=list)
    """The cases where a person named it. What only a model has named is a guess."""

    @property
    def reliable(self) -> bool:
        return self.answers.reliable

    @property
    def noise_range(self) -> tuple[float, float]:
        return self.answers.noise_range

    @property
    def reviews_needed(self) -> int:
        return self.answers.reviews_needed

    @property
    def second_looks(self) -> Ints:
        return self.answers.second_looks

    @property
    def reviewed(self) -> Bools | None:
        return self.answers.reviewed

    @property
    def counted(self) -> Bools:
        """Until reviews give a ceiling, only suspects: the rest may be what the features miss."""
        return self.answers.suspect | (self.noise_range[1] < 1)

    @cached_property
    def alternative(self) -> NDArray[Any]:
        values = self.verdicts.alternative.copy()
        for case, value in self.named.items():
            values[case] = value
        return values

    def columns(self) -> dict[str, NDArray[Any]]:
        answers, given, exact = self.answers, self.verdicts.given, self.verdicts.exact.copy()
        right = answers.posterior.of(np.full(len(given), GIVEN)) * answers.known
        exact[self.alternative != self.verdicts.alternative] = 0
        exact[self.checked] = 1
        other = exact * answers.posterior.of(answers.posterior.likeliest(0 * answers.given))
        # A guess is never taken for the very truth, but beats a value that is likely wrong.
        changed = (other > right) | ((exact == 0) & (right < 0.5))
        return {
            "given": given,
            "suggested": np.where(answers.suspect | ~answers.known, self.alternative, given),
            "p_wrong": answers.p_wrong,
            "suspect": answers.suspect,
            "likeliest": np.where(changed, self.alternative, given),
            "confidence": np.where(changed, other, right),
        }

    def counts(self) -> scipy.sparse.csr_array:
        return scipy.sparse.csr_array((0, 0))
