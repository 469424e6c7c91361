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


def _ends(entries: list[Decision], index: RowIndex) -> Ints:
    """The two rows of the file that each decision is about."""
    sheet, ends = index.table, []
    prints = Fingerprints(partial(parts_of, sheet, id=index.id_name), sheet.n_rows)
    for one in entries:
        named = [side.candidates(name) for side, name in zip(index.ends, one.names, strict=True)]
        if one.content:
            try:
                alike = [rows.tolist() for rows in prints.ends(one.content)]
            except NotFoundError as why:
                raise lost(one, why, sheet.title) from None
            # Exact copies are told apart by their names, as long as those still fit.
            if not all(len(n) == 1 and n[0] in rows for n, rows in zip(named, alike, strict=True)):
                named = [alike[0][:1], alike[1][-1:]]
        for side, name, rows in zip(index.ends, one.names, named, strict=True):
            if len(rows) != 1:
                problem = f"names {len(rows)} rows" if rows else side.unknown("decisions")
                raise ValueError(f"{one.place}: {name!r} {problem}.")
        ends.append([*named[0], *named[1]])
    return np.array(ends, int).reshape(-1, 2)


def decided_pairs(decisions: Decisions, index: RowIndex) -> tuple[Ints, Decided]:
    """The distinct pairs of the file's rows, and the decisions on each. People may differ."""
    if decisions.entries and not decisions.of_pairs:
        raise ValueError(f"{decisions.entries[0].place}: these decisions are not about pairs.")
    ends = np.sort(_ends(decisions.entries, index), axis=1)
    found, rows = np.unique(ends, axis=0, return_inverse=True)
    names = index.names.astype(str).astype(object)[found.T]
    entries = [
        replace(one, names=(*names[:, at],), row=at, source="", content="")
        for one, at in zip(decisions.entries, rows.ravel().tolist(), strict=True)
    ]
    given = np.full(len(found), "same", object)
    cases = replace(pair_cases("", names, given, np.arange(len(found))), derived=True)
    return found, match(Decisions(PAIR, entries), cases)
