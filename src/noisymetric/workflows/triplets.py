"""Auditing and fitting a file of triplets."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from noisymetric.audit import Audit, audit_triplets
from noisymetric.io.dataset import Dataset
from noisymetric.io.triplets import Triplets, read_triplets
from noisymetric.learners.robust.triplet_metric import TripletMetric
from noisymetric.workflows.contents import Contents
from noisymetric.workflows.inputs import Supervision
from noisymetric.workflows.paths import File
from noisymetric.workflows.reading import Encoding, Reading


@dataclass(frozen=True)
class TripletJob:
    data: Dataset
    given: Triplets

    @classmethod
    def read(cls, table: File, by: Supervision, reading: Reading, encoding: Encoding) -> Self:
        assert by.triplets is not None
        data = replace(reading.read(table, **encoding.options), labels=None)
        by_id = reading.id is not None or data.sheet.files is not None
        drop = reading.missing == "drop"
        given = read_triplets(by.triplets, data, by_id, reading.encoding, drop, by.pair_annotator)
        return cls(data, given)

    @property
    def contents(self) -> Contents:
        return replace(Contents.of(self.data), triplets=len(self.given.triplets), noun="triplet")

    def audit(self, seed: int) -> Audit:
        X, given = self.data.X, self.given
        return audit_triplets(X, given.triplets, annotators=given.annotators, random_state=seed)

    def fit(self, model: Any, seed: int) -> tuple[Any, Audit | None]:
        if isinstance(model, TripletMetric):
            return (audit := self.audit(seed)).model, audit
        return model.fit_triplets(self.data.X, self.given.triplets, self.given.annotators), None

    def listed(self, audit: Audit) -> pd.DataFrame:
        """Every triplet, most suspect first."""
        given, names = self.given, self.data.row_names()[1][self.data.rows]
        columns: dict[str, Any] = {} if given.rows is None else {"row": given.rows}
        columns |= dict(zip(("anchor", "nearer", "farther"), names[given.triplets.T], strict=True))
        columns |= {
            "p_wrong": np.round(audit.table["p_wrong"], 6),
            "suspect": audit.table["suspect"],
        }
        if given.annotators is not None:
            columns["annotator"] = given.annotators
        return pd.DataFrame(columns).sort_values("p_wrong", ascending=False, kind="stable")
