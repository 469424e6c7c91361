"""What is concluded about each case: each row of an audit's table."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.engine.flags import flag_grades, flag_suspects
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.supervision.order import Order
from noisymetric.supervision.reviews import Reviews

TWIN_COLUMNS = {"first": int, "second": int, "overlap": float, "alike": bool}


class Findings(Protocol):
    """All that an `Audit` and a review ask of the findings, whatever the truth is."""

    @property
    def classes(self) -> NDArray[Any]: ...

    @property
    def reliable(self) -> bool: ...

    @property
    def noise_range(self) -> tuple[float, float]: ...

    @property
    def reviews_needed(self) -> int:
        """Once there are reviews, about how many more would give the range a ceiling."""

    @property
    def second_looks(self) -> Ints:
        """The cases whose review is in doubt, the most doubtful first."""

    @property
    def reviewed(self) -> Bools | None:
        """Whether a person has looked at each case. None without reviews."""

    @property
    def alternative(self) -> NDArray[Any]:
        """For each case, the likeliest value other than the given one."""

    @property
    def counted(self) -> Bools:
        """Whose ``p_wrong`` counts toward the share of wrong values."""

    def columns(self) -> dict[str, NDArray[Any]]:
        """Of the audit's table."""

    def counts(self) -> scipy.sparse.csr_array:
        """The expected number of cases in each cell [true, given] of the classes."""


@dataclass(frozen=True, eq=False)
class ClassFindings:
    """Where the truth is one of some classes. Arrays have an entry for each case."""

    classes: NDArray[Any]
    given: Ints
    """A position among ``classes``, or `UNLABELLED`."""
    posterior: Posterior
    noise_range: tuple[float, float]
    reliable: bool = True
    p_wrong_at_most: Floats | None = None
    """If the suspects should allow for mistakes that the posterior puts down to overlap."""
    support: Floats | None = None
    """If nothing could check the labels: the probability that each case would get its own."""
    reviewed: Bools | None = None
    settled: Bools | bool = False
    """Checked by a careful person, or of one item with a case that is. Where there is no
    label, any answer will do."""
    reviews: Reviews | None = None
    reviews_needed: int = 0
    second_looks: Ints = field(default_factory=lambda: np.empty(0, int))
    spared: tuple[Any, ...] = ()
    """The classes whose labels stand, because the features do not show them."""
    p_stray: Floats | None = None
    """The probability that each case is of no class, where that was judged."""
    order: Order | None = None
    """If the classes are grades."""

    @classmethod
    def unchecked(
        cls, classes: NDArray[Any], given: Ints, posterior: Posterior, support: Floats
    ) -> Self:
        """Where there is nothing to compare a label with, it stands."""
        return cls(classes, given, posterior.trusting(given), (0.0, 1.0), False, support=support)

    @cached_property
    def known(self) -> Bools:
        return np.asarray(self.given != UNLABELLED)

    @cached_property
    def p_wrong(self) -> Floats:
        """NaN for a case without a label. Where there are probably no strays at all, the doubt of
        that falls alike on many remote rows, and accuses none."""
        of_none = self.stray_proba * self.stray.any()
        p_wrong = np.maximum(self.posterior.against(self.given), of_none)
        return np.where(self.known, p_wrong, np.nan)

    @cached_property
    def stray_proba(self) -> Floats:
        """A row that a reviewer has given a class is no stray."""
        p_stray = np.zeros(len(self.given)) if self.p_stray is None else self.p_stray
        return np.where(self.settled, 0.0, p_stray)

    @cached_property
    def stray(self) -> Bools:
        return self.stray_proba > 0.5

    @cached_property
    def off_by(self) -> Floats:
        """For grades, the expected number of steps from the true one. NaN without a label."""
        assert self.order is not None
        steps = self.order.steps(self.classes)[self.given[:, None], self.posterior.classes]
        return np.where(self.known, np.sum(self.posterior.proba * steps, axis=1), np.nan)

    @cached_property
    def suspect(self) -> Bools:
        """A label that was found wrong is suspect. Unreliable features accuse no other."""
        at_most = np.maximum(
            self.p_wrong, 0 if self.p_wrong_at_most is None else self.p_wrong_at_most
        )
        flags = np.zeros(len(self.given), bool)
        if self.order is None:
            flags[self.known] = flag_suspects(self.p_wrong[self.known], at_most[self.known])
        else:
            flags = flag_grades(self.p_wrong, self.off_by, self.order.ranks(self.classes))
            flags |= self.settled & (self.p_wrong > 0.5)
        return np.asarray((flags | (self.stray & self.known)) & (self.reliable | self.settled))

    @property
    def counted(self) -> Bools:
        """Until reviews give a ceiling, a grade only if it is suspect: the rest may be overlap."""
        every = self.order is None or self.noise_range[1] < 1
        return np.ones(len(self.given), bool) if every else self.suspect

    @cached_property
    def alternative(self) -> NDArray[Any]:
        return self.classes[self.posterior.likeliest(self.given)]

    def codes_of(self, values: NDArray[Any]) -> Ints:
        """Their positions among ``classes``, to which reviews may have added."""
        return np.asarray(pd.Index(self.classes, tupleize_cols=False).get_indexer(values))

    def columns(self) -> dict[str, NDArray[Any]]:
        given, known, likeliest = self.classes[self.given], self.known, self.posterior.likeliest()
        confidence = np.minimum(self.posterior.of(likeliest), 1 - self.stray_proba)
        if self.support is not None:
            confidence = np.where(known, self.support, confidence)
        columns = {
            # Objects where there is a gap, which would turn whole numbers into fractions.
            "given": given
            if known.all()
            else np.where(known, given.astype(object), np.array(None)),
            "suggested": np.where((self.suspect & ~self.stray) | ~known, self.alternative, given),
            "p_wrong": self.p_wrong,
            "suspect": self.suspect,
            "likeliest": self.classes[likeliest],
            "confidence": confidence.astype(float),
        }
        return columns if self.order is None else columns | {"off_by": self.off_by}

    def counts(self) -> scipy.sparse.csr_array:
        return self.posterior[self.known].counts(self.given[self.known], len(self.classes))
