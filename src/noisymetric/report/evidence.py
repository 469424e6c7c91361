"""Why each suspect is one: what lies near it in the learned space."""

from typing import Any

import numpy as np

from noisymetric.audit.records import RecordBasis
from noisymetric.core.arrays import Floats, Ints, squared_norms
from noisymetric.core.neighbors import nearest
from noisymetric.report.findings import Findings
from noisymetric.supervision.pairs import merge_votes

NEIGHBOURS, EXAMPLES = 5, 3


def neighbours(E: Floats, rows: Ints, k: int) -> Ints:
    """The ``k`` nearest other rows to each of ``rows``."""
    k = min(k, len(E) - 1)
    if not len(rows):
        return np.empty((0, k), np.int64)
    return nearest(E, k, E[rows], query_groups=rows, gallery_groups=np.arange(len(E)))[1]


def examples(found: Findings, row: int, label: int) -> list[int]:
    """The nearest rows that carry ``label`` and may vouch for ``row``, unsuspected ones first."""
    rows = found.training.rows
    members = rows[(found.given[rows] == label) & (found.groups[rows] != found.groups[row])]
    distances = squared_norms(found.embedding[members] - found.embedding[row])
    chosen: list[int] = members[np.lexsort((distances, found.suspect[members]))[:EXAMPLES]].tolist()
    return chosen


def label_evidence(found: Findings, suspects: Ints) -> list[dict[str, Any]]:
    """For each suspect row, its nearest rows with their labels and whether they are suspect.

    Only rows that were learned from count, and none of the suspect's own copies or group.
    """
    if not (len(suspects) and found.audit.model):
        return [{"near": []} for _ in suspects]
    E, rows, groups = found.embedding, found.training.rows, found.groups
    distances, places = nearest(
        E[rows], NEIGHBOURS, E[suspects], query_groups=groups[suspects], gallery_groups=groups[rows]
    )
    return [
        {"near": [[j, int(found.given[j]), bool(found.suspect[j])] for j in near[real].tolist()]}
        for near, real in zip(rows[places], np.isfinite(distances), strict=True)
    ]


def pair_evidence(found: Findings, pairs: Ints, suspects: Ints) -> list[dict[str, Any]]:
    """For each suspect pair: its rows, their neighbours, its votes and how odd its distance is.

    ``beyond`` is the share of unsuspected pairs with the same mark that are closer (for "same") or
    farther (for "different").
    """
    distances = found.pair_distances
    trusted = [np.sort(distances[(found.given == mark) & ~found.suspect]) for mark in (0, 1)]
    votes = merge_votes(pairs, found.given == 1, len(found.X))
    rows, ends = np.unique(pairs[suspects], return_inverse=True)
    if isinstance(basis := found.audit._basis, RecordBasis):
        near = [basis.most_alike(row, EXAMPLES).tolist() for row in rows]
    else:
        near = neighbours(found.embedding, rows, EXAMPLES).tolist()
    evidence = []
    for at, own in zip(suspects, ends.reshape(-1, 2), strict=True):
        mark, pair = found.given[at], votes.position[at]
        closer = np.searchsorted(trusted[mark], distances[at]) / max(len(trusted[mark]), 1)
        evidence.append(
            {
                "ends": pairs[at].tolist(),
                "around": [near[end] for end in own],
                "beyond": round(float(closer if mark else 1 - closer), 3),
                "votes": [int(votes.different[pair]), int(votes.same[pair])],
            }
        )
    return evidence
