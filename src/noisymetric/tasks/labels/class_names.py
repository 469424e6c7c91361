"""Classes as a file spells them, and as the integers or booleans that a model is fitted on."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.io.labels import typed_labels


@dataclass(frozen=True)
class ClassNames:
    texts: NDArray[Any]
    """Sorted."""
    values: NDArray[Any]

    @classmethod
    def of(cls, *labels: Any) -> Self:
        """Empty labels and None name no class."""
        texts = np.array(sorted(set().union(*labels) - {"", None}), object)
        return cls(texts, typed_labels(texts))

    def typed(self, labels: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.values[pd.Index(self.texts).get_indexer(labels)])

    def with_gaps(self, labels: NDArray[Any]) -> NDArray[Any]:
        known, values = labels.astype(bool), np.full(len(labels), None, object)
        if known.all():
            return self.typed(labels)
        values[known] = self.typed(labels[known])
        return values

    def as_text(self) -> Self:
        return type(self)(self.texts, self.texts)

    def record_in(self, model: Any) -> None:
        """Let the fitted ``model`` answer in the file's spelling."""
        if self.values is not self.texts:
            values, first = np.unique(self.values, return_index=True)
            model.class_names_ = self.texts[first[np.isin(values, model.classes_)]]
