"""What the decisions so far say about the other cases."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from noisymetric.audit.basis import Basis
from noisymetric.audit.flags import flag_reviewed
from noisymetric.core.arrays import Ints
from noisymetric.decisions.file import Decision
from noisymetric.report import wording
from noisymetric.report.findings import Findings, noun_of
from noisymetric.supervision.reviews import UNREVIEWED, Reviews


@dataclass(frozen=True)
class Estimate:
    decided: Mapping[int, Decision]
    """What it has learned from."""
    findings: Findings
    """Here every case has a suggestion other than its label."""
    share: tuple[float, float]
    remaining: tuple[int, int]
    """Wrong labels that have not been found."""
    basis: str
    """How far the figures can be trusted."""


def as_reviews(found: Findings, decided: Mapping[int, Decision]) -> Reviews:
    """New classes come last, so that the labels' own keep their codes."""
    codes = {name: code for code, name in enumerate(found.names)}
    truth = found.gold.copy()
    for at, one in decided.items():
        if one.corrected:
            truth[at] = codes.setdefault(one.corrected, len(codes))
    return Reviews(np.array(list(codes), object), np.arange(len(found.names)), truth)


def _likeliest_other(basis: Basis) -> Ints:
    candidates, given = basis.evidence.candidates[basis.evidence.item], basis.evidence.given
    return np.where(candidates[:, 0] == given, candidates[:, 1], candidates[:, 0])


def estimate(found: Findings, decided: Mapping[int, Decision]) -> Estimate:
    """``found`` is of the audit without the decisions. The classifier is not trained again."""
    audit, noun = found.audit, noun_of(found.audit)
    reviews, other = as_reviews(found, decided), _likeliest_other(audit._basis)
    if np.all(reviews.truth == UNREVIEWED):
        found, share = replace(found, suggested=other), audit.noise_range
        basis = wording.why_a_range(noun) if audit.reliable else wording.unreliable(noun)
    else:
        rejudged = audit._basis.rejudge(reviews)
        likeliest = rejudged.posterior.likeliest(rejudged.given)
        found = replace(
            found,
            suggested=np.where(likeliest < len(found.names), likeliest, other),
            p_wrong=rejudged.p_wrong,
            suspect=flag_reviewed(rejudged, audit.reliable),
        )
        share = rejudged.noise_range
        basis = wording.from_reviews(int(np.sum(reviews.truth != UNREVIEWED)), rejudged.one_sided)
    removed = sum(not one.corrected for one in decided.values())
    if caution := wording.many_removals(removed, len(decided)):
        basis, share = caution, (share[0], max(share[1], audit.noise_range[1]))
    done = np.union1d(list(decided), np.flatnonzero(found.reviewed)).astype(int)
    dealt_with, left = (
        np.nansum(found.p_wrong[done]),
        found.n_judged - np.sum(found.given[done] >= 0),
    )
    low, high = (int(np.clip(round(end * found.n_judged - dealt_with), 0, left)) for end in share)
    return Estimate(decided, found, share, (low, high), basis)
