"""Where records come from, and which sources list each thing only once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from noisymetric.columns.cells import fold, quote
from noisymetric.core.arrays import Bools, Ints, to_numpy


@dataclass(frozen=True)
class Sources:
    codes: Ints
    """Of each record, from 0."""
    once: Bools
    """For each source, whether it is free of duplicates."""
    names: tuple[str, ...] = ("",)

    @classmethod
    def of(cls, sources: Any, duplicates_in: Any, n: int) -> Self:
        """Without ``sources``, the records are of one, which may have duplicates."""
        repeating = [*np.array([] if duplicates_in is None else duplicates_in, object).ravel()]
        if sources is None:
            if repeating:
                raise ValueError("Without sources any two records may match. Name no duplicates.")
            return cls(np.zeros(n, np.intp), np.zeros(1, bool))
        listed = isinstance(sources, list | tuple)
        values = np.array(sources, object) if listed else to_numpy(sources)
        if values.shape != (n,):
            raise ValueError(
                f"sources must hold one value for each of the {n} records, but its shape is "
                f"{values.shape}."
            )
        codes, distinct = pd.factorize(values)
        if (codes < 0).any():
            raise ValueError(f"Record {codes.argmin()} (counting from 0) has no source.")
        names = distinct.tolist()
        if unknown := [str(name) for name in repeating if name not in names]:
            known = quote(map(str, names))
            raise ValueError(
                f"There is no source {quote(unknown)} to have duplicates, only {known}."
            )
        once = np.array([name not in repeating for name in names])
        if once.tolist() == [True]:
            raise ValueError(
                "All records have one source, so none could match. Leave the sources out."
            )
        return cls(np.asarray(codes), once, tuple(fold(str(name)) for name in names))

    @property
    def one_to_one(self) -> bool:
        return len(self.once) == 2 and bool(self.once.all())

    def settled(self, pairs: Ints) -> Ints:
        """1 for a record with itself, 0 for two of a source without duplicates, otherwise −1."""
        first, second = self.codes[pairs.T]
        return np.where(pairs[:, 0] == pairs[:, 1], 1, ((first == second) & self.once[first]) - 1)
