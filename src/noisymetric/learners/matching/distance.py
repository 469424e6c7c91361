"""A matcher's learned distance, on the columns that are not compared as text."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from noisymetric.columns.frames import Table
from noisymetric.core.arrays import Floats
from noisymetric.core.folds import deal_folds
from noisymetric.learners.matching.evidence import closeness
from noisymetric.learners.matching.records import with_fields
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.learners.table_encoder import TableEncoder, encode_table
from noisymetric.supervision.pairs import Votes

FOLDS = 3


@dataclass(frozen=True)
class Distances:
    metric: ReKISSME
    embedding: Floats
    held_out: Floats
    """The `closeness` of each marked pair, under a distance that has not learned from it."""

    @classmethod
    def learn(
        cls, encoder: TableEncoder, table: Table, votes: Votes, rng: np.random.Generator
    ) -> Self:
        X = encode_table(encoder, with_fields(table, encoder.kinds or {}), fit=True)[0]
        same, held_out = votes.same > votes.different, np.empty(len(votes.pairs))
        folds = deal_folds(len(same), FOLDS, rng, classes=same.astype(np.intp))

        def without(fold: int) -> ReKISSME:
            model = ReKISSME(random_state=int(rng.integers(2**31)))
            return model.fit_pairs(X, votes.pairs[folds != fold], same[folds != fold])

        for fold in range(FOLDS):
            at = folds == fold
            held_out[at] = closeness(np.asarray(without(fold).transform(X)), votes.pairs[at])
        metric = without(-1)
        embedding = np.asarray(metric.transform(X))
        metric.record_columns(None, encoder=encoder)
        return cls(metric, embedding, held_out)
