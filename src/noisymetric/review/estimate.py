"""What the decisions so far say about the other cases."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from noisymetric import wording
from noisymetric.decisions.file import Decision
from noisymetric.tasks.view import View


@dataclass(frozen=True)
class Estimate:
    decided: Mapping[int, Decision]
    """What it has learned from."""
    view: View
    """Here every case has a suggestion other than its label."""
    share: tuple[float, float]
    remaining: tuple[int, int]
    """Wrong labels that have not been found."""
    basis: str
    """How far the figures can be trusted."""


def estimate(view: View, decided: Mapping[int, Decision]) -> Estimate:
    """``view`` is of the audit without the decisions. No model is trained again."""
    audit, found = view.audit, view.audit.findings
    if corrected := {at: one.corrected for at, one in decided.items() if one.corrected}:
        reviewed = np.where(
            view.reviewed, audit.table["likeliest"].to_numpy(object), np.array(None)
        )
        reviewed[list(corrected)] = [view.parse(text) for text in corrected.values()]
        found = audit.judge.judge(reviewed)[1]
    now, share, n = view.after(found), found.noise_range, view.n_judged
    if found.reviewed is not None:
        basis = wording.from_reviews(int(found.reviewed.sum()), found.one_sided)
    else:
        basis = view.words.no_ceiling if found.reliable else view.words.no_verdict
    if caution := wording.many_removals(len(decided) - len(corrected), len(decided)):
        basis, share = caution, (share[0], 1.0)
    done = now.p_wrong[np.union1d(list(decided), np.flatnonzero(view.reviewed)).astype(int)]
    dealt_with, left = np.nansum(done), n - np.sum(~np.isnan(done))
    low, high = (int(np.clip(round(end * n - dealt_with), 0, left)) for end in share)
    return Estimate(decided, now, share, (low, high), basis)
