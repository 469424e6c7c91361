"""An audit joined to the rows that it judged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.audit.records import RecordBasis
from noisymetric.columns.frames import is_frame
from noisymetric.core.arrays import Bools, Floats, Ints, to_numpy
from noisymetric.core.scatter import pair_sq_distances
from noisymetric.learners.base import Learner
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.report.wording import MAJORITY
from noisymetric.supervision.pairs import check_pairs
from noisymetric.supervision.reviews import MARK_WORDS, UNREVIEWED
from noisymetric.supervision.training import UNLABELLED, Training


def noun_of(audit: Any) -> str:
    return {"labels": "label", "votes": MAJORITY, "pairs": "mark"}.get(audit.kind, "triplet")


def class_names(audit: Any) -> list[str]:
    """The classes as text, in the order of the noise matrix."""
    return list(MARK_WORDS) if audit.kind == "pairs" else [str(name) for name in audit.classes]


def class_codes(audit: Any, values: Any) -> Ints:
    """The position of each label or mark among `class_names`; `UNLABELLED` for None."""
    if audit.kind == "pairs":
        return np.asarray(values, bool).astype(np.int64)
    return np.asarray(pd.Index(audit.classes).get_indexer(values))


@dataclass(frozen=True)
class Findings:
    """One entry for each label or pair, with classes as positions in ``names``."""

    audit: Any
    features: Any
    """``X`` as it was given, for the model, which may check its column names."""
    X: Floats
    """The same as dense rows, which have no columns if there are no features."""
    pairs: Ints | None
    names: list[str]
    given: Ints
    suggested: Ints
    p_wrong: Floats
    suspect: Bools

    @classmethod
    def of(cls, audit: Any, X: Any, pairs: Any = None) -> "Findings":
        model, table = audit.model, audit.table
        if audit.kind == "triplets":
            raise ValueError("Triplets have no report. Their audit's table has the verdicts.")
        if isinstance(model, Matcher):
            values = TableEncoder().fit_transform(X) if is_frame(X) else X
        else:
            values = to_numpy(model._check_features(X)) if model else np.empty((len(table), 0))
        if (audit.kind == "pairs") != (pairs is not None):
            raise ValueError("Give pairs with an audit of pairs, and only then.")
        pairs = None if pairs is None else check_pairs(pairs, len(values))
        n, what = (len(values), "rows") if pairs is None else (len(pairs), "pairs")
        if n != len(table):
            raise ValueError(f"The audit judged {len(table):,} {what}, but {n:,} were given.")
        return cls(
            audit,
            X,
            values,
            pairs,
            class_names(audit),
            class_codes(audit, table["given"]),
            class_codes(audit, table["suggested"]),
            table["p_wrong"].to_numpy(float),
            table["suspect"].to_numpy(bool),
        )

    @property
    def n_judged(self) -> int:
        return int(np.sum(self.given != UNLABELLED))

    @property
    def reviewed(self) -> Bools:
        return np.asarray(self.audit._reviewed)

    @cached_property
    def gold(self) -> Ints:
        """The checked class of each case that the audit was told of; else `UNREVIEWED`."""
        return np.where(
            self.reviewed, class_codes(self.audit, self.audit.table["likeliest"]), UNREVIEWED
        )

    @property
    def training(self) -> Training:
        """For labels: the rows that were learned from, with their copies and groups."""
        training: Training = self.audit.model.judged_.training
        return training

    @cached_property
    def groups(self) -> Ints:
        """For labels: a code that a row shares with its copies and its group, or else −1."""
        place = self.training.place
        return np.where(place < 0, -1, self.training.labels.groups[place])

    @cached_property
    def embedding(self) -> Floats:
        """Every row in the learned space, or as it is if there is none."""
        return to_numpy(self.audit.model.transform(self.features)) if self.has_space else self.X

    @property
    def has_space(self) -> bool:
        return isinstance(self.audit.model, Learner)

    @cached_property
    def pair_distances(self) -> Floats:
        """For pairs: a number that rises as their rows get less alike."""
        if isinstance(basis := self.audit._basis, RecordBasis):
            return -basis.unreviewed[1].features[basis.item]
        assert self.pairs is not None
        return pair_sq_distances(self.embedding, self.pairs)

    def most_suspect(self, limit: int) -> Ints:
        """The first ``limit`` suspects that are still to be checked, most suspect first."""
        suspects = np.flatnonzero(self.suspect & ~self.reviewed)
        return suspects[np.argsort(-self.p_wrong[suspects], kind="stable")[:limit]]
