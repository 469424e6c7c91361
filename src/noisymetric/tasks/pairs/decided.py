"""Decisions on pairs of records, found by the records themselves and not in a file of pairs."""

from dataclasses import replace
from functools import partial

import numpy as np

from noisymetric.core.arrays import Ints
from noisymetric.decisions.file import PAIR, Decision, Decisions
from noisymetric.decisions.fingerprints import Fingerprints, NotFoundError
from noisymetric.decisions.hashing import parts_of
from noisymetric.decisions.matching import lost, match
from noisymetric.decisions.standing import Decided
from noisymetric.io.row_index import RowIndex
from noisymetric.tasks.pairs.reading import pair_cases


class PairFinder:
    def __init__(self, index: RowIndex) -> None:
        self._index, sheet = index, index.table
        self._prints = Fingerprints(partial(parts_of, sheet, id=index.id_name), sheet.n_rows)

    def __call__(self, one: Decision) -> list[int]:
        """The two rows of the file that a decision is about, the earlier first."""
        if len(one.names) != 2:
            raise ValueError(f"{one.place}: these decisions are about labels, not pairs.")
        sides, sheet = self._index.ends, self._index.table
        named = [side.candidates(name) for side, name in zip(sides, one.names, strict=True)]
        if one.content:
            try:
                alike = [rows.tolist() for rows in self._prints.ends(one.content)]
            except NotFoundError as why:
                hint = " Name the files in the same order, with the same --id and --columns."
                raise ValueError(
                    f"{lost(one, why, sheet.title)}{hint * bool(sheet.sides)}"
                ) from None
            # Exact copies are told apart by their names, as long as those still fit.
            if not all(len(n) == 1 and n[0] in rows for n, rows in zip(named, alike, strict=True)):
                named = [alike[0][:1], alike[1][-1:]]
        for side, name, rows in zip(sides, one.names, named, strict=True):
            if len(rows) != 1:
                problem = f"names {len(rows)} rows" if rows else side.unknown("decisions")
                raise ValueError(f"{one.place}: {name!r} {problem}.")
        return sorted([*named[0], *named[1]])


def decided_pairs(decisions: Decisions, index: RowIndex) -> tuple[Ints, Decided]:
    """The distinct pairs of the file's rows, and the decisions on each. People may differ."""
    ends = np.array([*map(PairFinder(index), decisions.entries)], int).reshape(-1, 2)
    found, rows = np.unique(ends, axis=0, return_inverse=True)
    names = index.names.astype(str).astype(object)[found.T]
    entries = [
        replace(one, names=(*names[:, at],), row=at, source="", content="")
        for one, at in zip(decisions.entries, rows.ravel().tolist(), strict=True)
    ]
    given = np.full(len(found), "same", object)
    cases = replace(pair_cases("", names, given, np.arange(len(found))), derived=True)
    return found, match(Decisions(PAIR, entries), cases)
