"""What a matcher concludes about some records."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.validation import check_number
from noisymetric.learners.matching.binding import Binding
from noisymetric.learners.matching.candidates import NEIGHBOURS
from noisymetric.learners.matching.entities import Entities
from noisymetric.learners.matching.evidence import Scored


@dataclass(frozen=True, eq=False)
class Linkage:
    scored: Scored
    log_odds: Floats
    """Of each scored pair."""
    binding: Binding

    def _start(self) -> Entities:
        return Entities(self.scored.sources, ~self.scored.is_original, self.binding)

    def bind(self, pairs: Ints, proba: Floats) -> Floats:
        """``proba``, with 1 and 0 for the pairs that follow from the reviews."""
        return self._start().bind(pairs, proba)

    def of_asked(self, pairs: Ints) -> Floats:
        """The probabilities of the first ``pairs`` that were asked for."""
        proba = expit(self.log_odds[self.scored.asked[: len(pairs)]])
        settled = self.scored.sources.settled(pairs)
        return self.bind(pairs, np.where(settled < 0, proba, settled))

    def _for_all_copies(self, at: Ints) -> pd.DataFrame:
        """Scored pairs as pairs of records. A copy is listed with the first few of another's."""
        rows = pd.DataFrame({"original": self.scored.original}).reset_index(names="row")
        few = rows[rows.groupby("original").cumcount() < NEIGHBOURS]
        pairs = pd.DataFrame(self.scored.pairs[at]).assign(probability=expit(self.log_odds[at]))
        ways = [
            pairs.merge(one, left_on=0, right_on="original").merge(
                other, left_on=1, right_on="original"
            )
            for one, other in [(rows, few), (few, rows)]
        ]
        found = pd.concat(ways).query("row_x != row_y")
        first, second = np.sort(found[["row_x", "row_y"]].to_numpy(), axis=1).T
        columns = {"first": first, "second": second, "probability": found["probability"].to_numpy()}
        return pd.DataFrame(columns)

    def matches(self, threshold: float) -> pd.DataFrame:
        check_number("threshold", threshold, 0, 1)
        found = self._for_all_copies(np.flatnonzero(expit(self.log_odds) > threshold))
        same = np.sort(self.binding.pairs[self.binding.same], axis=1)
        reviewed = pd.DataFrame(same, columns=["first", "second"]).assign(probability=0.0)
        found = pd.concat([found, reviewed]).drop_duplicates(["first", "second"])
        pairs = found[["first", "second"]].to_numpy()
        found["probability"] = self.bind(pairs, found["probability"].to_numpy())
        bound = self.bind(pairs, np.zeros(len(pairs))) == 1
        found = found[(bound | (found["probability"] > threshold)) & np.not_equal(*pairs.T)]
        order, rising = ["probability", "first", "second"], [False, True, True]
        return found.sort_values(order, ascending=rising, ignore_index=True)

    @cached_property
    def _links(self) -> tuple[Ints, Floats]:
        """Each exact copy is linked with its original alone."""
        scored, proba = self.scored, expit(self.log_odds)
        own, copies = np.equal(*scored.pairs.T), np.flatnonzero(~scored.is_original)
        alike = np.zeros(scored.n)
        alike[scored.pairs[own, 0]] = proba[own]
        pairs = np.vstack([scored.pairs[~own], np.c_[scored.original[copies], copies]])
        return pairs, np.append(proba[~own], alike[scored.original[copies]])

    @property
    def share(self) -> float:
        """The expected share of the records that have a partner."""
        pairs, proba = self._links
        partners = np.bincount(pairs.ravel(), proba.repeat(2), self.scored.n)
        return float(np.minimum(partners, 1).mean())

    def entities(self, threshold: float = 0.5) -> pd.DataFrame:
        check_number("threshold", threshold, 0, 1)
        entity, confidence = self._start().group(*self._links, threshold)
        size = np.bincount(entity)[entity]
        return pd.DataFrame({"entity": entity, "size": size, "confidence": confidence})
