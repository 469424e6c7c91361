"""What the decisions so far say about the other cases."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisymetric import wording
from noisymetric.decisions.file import MODEL
from noisymetric.decisions.standing import (
    Decided,
    review_table,
    standing_decisions,
    unprompted_removals,
)
from noisymetric.engine.findings import Findings
from noisymetric.supervision.reviews import as_table
from noisymetric.tasks.view import Outcome, View


@dataclass(frozen=True)
class Estimate:
    decided: Decided
    """What it has learned from."""
    view: View
    """Here every case has a suggestion other than its label."""
    share: tuple[float, float]
    remaining: tuple[int, int]
    """Wrong labels that have not been found."""
    basis: str
    """How far the figures can be trusted."""
    needed: int
    """About how many more reviews would give them a ceiling."""
    second_looks: list[int]
    reviewers: list[tuple[str, float]]
    """Each with its accuracy, once there are two to compare."""
    outcome: Outcome | None
    """If there is one, it says more than the figures above."""


def _findings(view: View, decided: Decided) -> Findings:
    """The audit's own reviews, such as gold labels, still hold."""
    audit, table = view.audit, review_table(decided, view.parse)
    if not len(table):
        return audit.findings
    if view.reviewed.any():
        gold = audit.table["likeliest"].astype(object).where(view.reviewed)
        table = pd.concat([as_table(gold, len(gold)), table])
    found: Findings = audit.judge.judge(table)[1]
    return found


def estimate(view: View, decided: Decided) -> Estimate:
    """``view`` is of the audit without the decisions. No model is trained again."""
    found, standing = _findings(view, decided), standing_decisions(decided)
    now, share, n = view.after(found), found.noise_range, view.n_judged
    if found.reviewed is not None:
        basis = wording.from_reviews(int(found.reviewed.sum()), found.reviews_needed)
    else:
        basis = view.words.no_ceiling if found.reliable else view.words.no_verdict
    if caution := wording.many_removals(unprompted_removals(standing.values()), len(standing)):
        basis, share = caution, (share[0], 1.0)
    seen = [at for at, made in decided.items() if any(one.status != MODEL for one in made)]
    done = now.p_wrong[np.union1d(seen, np.flatnonzero(view.reviewed)).astype(int)]
    dealt_with, left = np.nansum(done), n - np.sum(~np.isnan(done))
    low, high = (int(np.clip(round(end * n - dealt_with), 0, left)) for end in share)
    table = view.audit.judge.reviewers(found)
    reviewers = [] if table is None or len(table) < 2 else [*table["accuracy"].items()]
    looks = found.second_looks.tolist()
    figures = share, (low, high), basis, found.reviews_needed
    return Estimate(decided, now, *figures, looks, reviewers, now.outcome)
