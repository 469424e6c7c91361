"""The rows of a table, or the pairs of a file, as decisions name them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisymetric.columns.cells import fold, without_zeros
from noisymetric.core.arrays import Ints
from noisymetric.decisions.file import CHANGE, KEEP, REMOVE, Decision, timestamp
from noisymetric.decisions.fingerprints import Fingerprints
from noisymetric.io.row_index import rows_by_id
from noisymetric.io.values import Values


@dataclass(frozen=True)
class Cases:
    """All is text."""

    source: str
    headings: tuple[str, ...]
    names: tuple[NDArray[Any], ...]
    """An array for each heading."""
    given: NDArray[Any]
    rows: Ints
    """The position of each in its file, rising."""
    fingerprints: Fingerprints | None = None
    """By position in the file. None if what the rows hold is not at hand."""
    derived: bool = False
    """``given`` is not in the file: it is a majority or a guess, which may change."""
    bare: bool = False
    """The rows hold nothing but their ids, which another data set may have too."""
    choices: Mapping[str, str] | None = None
    """If there can be no new value: the value that each spelling in small letters stands for."""
    more_classes: Collection[str] = ()
    """Those that may be missing from ``given``."""
    keep_case: bool = False
    stored: Sequence[str] = ()
    """The classes, if the file stores their positions. Earlier releases named them by those."""
    values: Values | None = None
    """If they are not classes."""
    finder: Callable[[Decision], list[int]] | None = None
    """If they are in no file: the case that a decision is about, unless it is none of these."""

    def __getitem__(self, at: Ints) -> "Cases":
        names = tuple(column[at] for column in self.names)
        return replace(self, names=names, given=self.given[at], rows=self.rows[at])

    @cached_property
    def classes(self) -> set[str]:
        return {
            *(self.given if self.choices is None else self.choices.values()),
            *self.more_classes,
        }

    def knows(self, label: str) -> bool:
        """Whether a model may give it as an answer."""
        return not label or (self.values.knows(label) if self.values else label in self.classes)

    def key(self, label: str) -> str:
        """The same for two spellings of one class."""
        return " ".join(label.split()) if self.keep_case else fold(label)

    @cached_property
    def _spellings(self) -> dict[str, str]:
        labels = sorted(self.classes)
        # A program may have written whole numbers as floats, or the other way round.
        near = {f"{one}.0": one for one in labels if one.lstrip("-").isdecimal()}
        near |= {one[:-2]: one for one in labels if one.endswith(".0")} | without_zeros(labels)
        return near | {key(label): label for key in (self.key, str) for label in labels}

    def spelled(self, label: str) -> str:
        """A label as the file spells it. A new class is left as it is."""
        if self.values is not None:
            return self.values.spelled(label)
        if self.choices is not None:
            return self.choices.get(label.casefold(), label)
        return self._spellings.get(label) or self._spellings.get(self.key(label), label)

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        return rows_by_id(chain(*self.names))

    def named(self, names: tuple[str, ...]) -> list[int]:
        """The cases that have these names. Both ends of pairs are ids of one table."""
        n = len(self.rows)
        having = (
            {at % n for at in self._by_id.get(name, ()) if at // n == end}
            for end, name in enumerate(names)
        )
        return sorted(set.intersection(*having))

    def placed(self, row: int | None) -> list[int]:
        """The case at a position of the file, if there is one."""
        if row is None or not len(self.rows) or row > self.rows[-1]:
            return []
        at = int(np.searchsorted(self.rows, row))
        return [at] if self.rows[at] == row else []

    def content(self, at: int) -> str:
        """No two cases have the same one and the same ``given``."""
        return "" if self.fingerprints is None else self.fingerprints.text(int(self.rows[at]))

    def decision(
        self,
        at: int,
        corrected: str | None,
        suggested: str = "",
        reviewer: str = "",
        status: str = "",
        drawn: bool = True,
    ) -> Decision:
        """That case ``at`` has the label ``corrected``, or with None is to be removed."""
        given, label = self.given[at], self.spelled(corrected or "")
        action = REMOVE if corrected is None else KEEP if label == given else CHANGE
        names, row = tuple(column[at] for column in self.names), int(self.rows[at])
        record = self.source, reviewer, timestamp(), status, drawn, self.content(at)
        return Decision(names, row, given, suggested, action, label, *record)
