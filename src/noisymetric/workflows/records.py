"""A matcher for the records of a file."""

from typing import Any

import numpy as np

from noisymetric.audit import Audit
from noisymetric.audit.records import audit_proposals, audit_records
from noisymetric.columns.frames import Table
from noisymetric.decisions.file import REMOVE, Decisions
from noisymetric.io.dataset import Dataset
from noisymetric.io.pairs import MarkedPairs, mark_word
from noisymetric.learners.matching.matcher import Matcher
from noisymetric.workflows.decided import Decided
from noisymetric.workflows.reading import Encoding


def _inputs(data: Dataset, encoding: Encoding, seed: int) -> tuple[Matcher, Table, Any]:
    """A matcher to fit, the records, and their sources."""
    assert data.table is not None
    sources = data.groups_at(slice(None))
    if sources is not None and None in sources:
        row = data.rows[sources.tolist().index(None)]
        raise ValueError(f"{data.sheet.path}, {data.sheet.row_name(row)} has no source.")
    left_out = [name for name in data.table.columns if name in data.left_out]
    columns = {name: cells for name, cells in data.table.columns.items() if name not in left_out}
    options = encoding.text_model, encoding.picture_model
    matcher = Matcher(*options, device=encoding.device, random_state=seed)
    return matcher, Table(columns, data.table.kinds, data.table.place), sources


def audit_marked(decided: Decided, encoding: Encoding, seed: int) -> Audit:
    marked, (matcher, records, sources) = decided.marked, _inputs(decided.data, encoding, seed)
    assert marked is not None
    marks = marked.pairs, marked.similar, marked.annotators
    return audit_records(matcher, records, *marks, sources, decided.reviewed)


def propose(data: Dataset, encoding: Encoding, seed: int) -> tuple[Audit, MarkedPairs]:
    """Pairs for a first review, each with the matcher's guess as its mark."""
    audit, pairs = audit_proposals(*_inputs(data, encoding, seed))
    guesses, rows = audit.table["given"].to_numpy(bool), np.arange(len(pairs))
    return audit, MarkedPairs(pairs, guesses, rows, data.sheet.path.name, None, bool(data.id_name))


def decisions_as_marks(data: Dataset, decisions: Decisions) -> Decided:
    """Where the pairs were proposed, the reviews are all the marks that there are."""
    entries, index = decisions.entries, data.index
    for one in entries:
        for name in one.names:
            if len(rows := index.candidates(name)) != 1:
                problem = f"names {len(rows)} rows" if rows else index.unknown("decisions")
                raise ValueError(f"{one.place}: {name!r} {problem}.")
        if one.action != REMOVE and not mark_word(one.corrected):
            raise ValueError(f"{one.place}: {one.corrected!r} is not a mark.")
    ends = np.array([index.candidates(name) for one in entries for name in one.names], int).reshape(
        -1, 2
    )
    pairs = data.positions(ends)
    same = np.array([mark_word(one.corrected) == "same" for one in entries], bool)
    stays = np.array([one.action != REMOVE for one in entries], bool)
    kept = np.flatnonzero(stays & (pairs >= 0).all(axis=1))
    marked = MarkedPairs(pairs[kept], same[kept], kept, "", None, bool(data.id_name))
    return Decided(data, marked, same[kept].astype(object), dict(enumerate(entries)))
