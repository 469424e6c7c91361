"""Every label judged again in the light of the reviews, with an interval for the share wrong."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, softmax

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.rows import spread_sample
from noisymetric.core.warn import warn
from noisymetric.inference.reviews.choosing import covers_the_list, spoken_for
from noisymetric.inference.reviews.correction import Correction, design
from noisymetric.inference.reviews.evidence import Evidence
from noisymetric.inference.verdicts import Verdicts
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.reviews import UNREVIEWED, Reviews
from noisymetric.supervision.training import UNLABELLED

LEVEL = 0.9
DRAWS, DRAWN_ITEMS = 300, 2000


@dataclass(frozen=True)
class Rejudged:
    """One entry for each row, with classes as in the reviews."""

    given: Ints
    posterior: Posterior
    settled: Bools
    """Reviewed, or of one item with a row that is."""
    noise_range: tuple[float, float]
    one_sided: bool

    @property
    def p_wrong(self) -> Floats:
        """NaN for a row without a label."""
        return np.where(self.given == UNLABELLED, np.nan, self.posterior.against(self.given))

    @property
    def verdicts(self) -> Verdicts:
        """Reviews tell overlap from noise, so there is only one reading."""
        posterior = self.posterior
        return Verdicts(posterior, posterior.against(self.given), posterior.of(self.given))


def warn_if_one_sided(rejudged: Rejudged, noun: str) -> None:
    if rejudged.one_sided:
        warn(
            "The reviews cover only the top of the list, some of the labels, or mistakes alone. "
            f"That says little about the rest, so the share of wrong {noun}s may be biased, and "
            "its range is kept wide. Review some that next_to_review or the command noisymetric "
            "review chooses."
        )


def _possible(candidates: Ints, truth: Ints) -> Bools:
    """A true class that is no candidate still shows that the label, the first, is wrong."""
    possible = candidates == truth[:, None]
    possible[~possible.any(axis=1), 1:] = True
    return np.asarray(possible)


def _settle(posterior: Posterior, truth: Ints) -> None:
    at = np.flatnonzero(truth != UNREVIEWED)
    absent = at[np.all(posterior.classes[at] != truth[at, None], axis=1)]
    posterior.classes[absent, -1] = truth[absent]
    posterior.proba[at] = posterior.classes[at] == truth[at, None]


def _errors_if(evidence: Evidence, rows: Bools) -> Floats:
    """(items, K): how many of an item's ``rows`` are wrong if that candidate is true."""
    item, n = evidence.item[rows], len(evidence.candidates)
    wrong = evidence.candidates[item] != evidence.given[rows, None]
    return np.column_stack([np.bincount(item, column, n) for column in wrong.T])


def errors_left(
    evidence: Evidence, correction: Correction, proba: Floats, open_rows: Bools
) -> Floats:
    """An interval for the number of wrong labels among ``open_rows``.

    It allows for doubt about the correction, and for chance in each item given the correction.
    """
    errors = _errors_if(evidence, open_rows)
    if not len(items := np.flatnonzero(errors.any(axis=1))):
        return np.zeros(2)
    each = np.sum(proba * errors, axis=1)
    variance = max(float(np.sum(proba * errors**2) - each @ each), 0.0)
    sample, rng = items[spread_sample(len(items), DRAWN_ITEMS)], np.random.default_rng(0)
    logits = design(evidence, sample) @ correction.draws(DRAWS, rng)
    drawn = softmax(logits.astype(np.float32).reshape(len(sample), -1, DRAWS), axis=1)
    shifts = np.tensordot(errors[sample], drawn, 2) - each[sample].sum()
    totals = each.sum() + shifts * len(items) / len(sample)
    chance = variance**0.5 * rng.permutation(ndtri((np.arange(DRAWS) + 0.5) / DRAWS))
    low, high = np.quantile(totals + chance, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    ends = np.floor(min(low, each.sum())), np.ceil(max(high, each.sum()))
    return np.asarray(np.clip(ends, 0, errors.max(axis=1).sum()))


def _with_new_class(posterior: Posterior, reviews: Reviews, taught: Ints, truth: Ints) -> Posterior:
    """A class that only reviews name is no candidate, and its rows would be sent to one that is.

    So under each label, the commonest such class gets the share of the doubt that it had among
    the reviews. ``truth`` is that of the items ``taught``.
    """
    c, label = len(reviews.classes), posterior.classes[:, 0]
    if not len(new := np.setdiff1d(np.arange(c), reviews.moved)):
        return posterior
    counts = np.column_stack([np.bincount(label[taught], truth == k, c) for k in new])
    wrong = np.bincount(label[taught], truth != label[taught], c)
    moved = posterior.proba * (counts.max(axis=1) / (wrong + 1))[label, None]
    moved[:, 0] = 0
    return Posterior(
        np.column_stack([posterior.classes, new[counts.argmax(axis=1)][label]]),
        np.column_stack([posterior.proba - moved, moved.sum(axis=1)]),
    )


def rejudge(evidence: Evidence, reviews: Reviews, before: tuple[float, float]) -> Rejudged:
    """``before`` is the unreviewed range, which one-sided reviews cannot narrow."""
    given, candidates = reviews.recode(evidence.given), reviews.moved[evidence.candidates]
    rows, labelled = np.flatnonzero(reviews.truth != UNREVIEWED)[::-1], evidence.labelled
    of_item = np.full(len(candidates), UNREVIEWED)
    of_item[evidence.item[rows]] = reviews.truth[rows]
    checked = of_item[labelled] != UNREVIEWED
    # Corrections alone were probably picked for being wrong, and would condemn every label.
    checked &= np.any(of_item[labelled] == candidates[labelled, 0])
    taught = labelled[checked]
    correction = Correction.fit(evidence, taught, _possible(candidates[taught], of_item[taught]))
    proba = correction.proba(evidence)
    apart = labelled[~spoken_for(candidates[labelled, 0], evidence.doubt, checked)]
    proba[apart] = softmax(evidence.scores[apart, :, 0], axis=1)

    truth = np.where(reviews.truth == UNREVIEWED, of_item[evidence.item], reviews.truth)
    by_item = _with_new_class(Posterior(candidates, proba), reviews, taught, of_item[taught])
    _settle(posterior := by_item[evidence.item], truth)
    settled, known = truth != UNREVIEWED, given != UNLABELLED
    drawn = known & ~settled & ~np.isin(evidence.item, apart)
    wrong, n = posterior.against(given), known.sum()
    low, high = (wrong[known & ~drawn].sum() + errors_left(evidence, correction, proba, drawn)) / n
    if one_sided := bool(len(apart)) or not covers_the_list(evidence.doubt, checked):
        found, slack = wrong[known & settled].sum() / n, np.ptp(before) * len(apart) / len(labelled)
        low = max(min(low, before[0]), found)
        high = min(max(high + slack, before[1]), found + np.sum(known & ~settled) / n)
    return Rejudged(given, posterior, settled, (float(low), float(high)), one_sided)
