"""Every label judged again in the light of the reviews, with an interval for the share wrong."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, softmax

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.rows import spread_sample
from noisymetric.core.warn import warn
from noisymetric.engine.findings import ClassFindings, Findings
from noisymetric.engine.reviews.choosing import covers_the_list, spoken_for
from noisymetric.engine.reviews.correction import Correction, design
from noisymetric.engine.reviews.evidence import Evidence
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.supervision.reviews import UNREVIEWED, Reviews

LEVEL = 0.9
DRAWS, DRAWN_ITEMS = 300, 2000


def warn_of_reviews(found: Findings, given_classes: NDArray[Any], noun: str) -> None:
    known = set(given_classes.tolist())
    if new := [name for name in found.classes.tolist() if name not in known]:
        warn(f"The reviews add the class {' and '.join(map(repr, new[:5]))}, which no label has.")
    if found.one_sided:
        warn(
            "The reviews cover only the top of the list, some of the labels, or mistakes alone. "
            f"That says little about the rest, so the share of wrong {noun}s may be biased, and "
            "it has no ceiling. Review some that next_to_review or the command noisymetric "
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


def _errors_if(evidence: Evidence, given: Ints, rows: Bools) -> Floats:
    """(items, K): how many of an item's ``rows`` are wrong if that candidate is true."""
    item, n = evidence.item[rows], len(evidence.candidates)
    wrong = evidence.candidates[item] != given[rows, None]
    return np.column_stack([np.bincount(item, column, n) for column in wrong.T])


def errors_left(
    evidence: Evidence, correction: Correction, proba: Floats, errors: Floats
) -> Floats:
    """An interval for the number of wrong labels among those that ``errors`` counts.

    It allows for doubt about the correction, and for chance in each item given the correction.
    """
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


def rejudge(first: ClassFindings, evidence: Evidence, reviews: Reviews) -> ClassFindings:
    """The ``first`` findings, corrected. One-sided reviews give no ceiling."""
    given, candidates = reviews.recode(first.given), reviews.moved[evidence.candidates]
    labelled = evidence.labelled
    of_item = reviews.of_items(evidence.item, len(candidates))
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
    left = errors_left(evidence, correction, proba, _errors_if(evidence, first.given, drawn))
    low, high = (wrong[known & ~drawn].sum() + left) / n
    if one_sided := bool(len(apart)) or not covers_the_list(evidence.doubt, checked):
        low, high = max(min(low, first.noise_range[0]), wrong[known & settled].sum() / n), 1.0
    return ClassFindings(
        reviews.classes,
        given,
        posterior,
        (float(low), float(high)),
        first.reliable,
        reviewed=reviews.truth != UNREVIEWED,
        settled=settled,
        one_sided=one_sided,
    )
