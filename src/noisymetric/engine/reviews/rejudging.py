"""Every label judged again in the light of the reviews, with an interval for the share wrong."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from noisymetric.core.arrays import Ints
from noisymetric.core.warn import warn
from noisymetric.engine.findings import ClassFindings, Findings
from noisymetric.engine.reliability import noise_floor
from noisymetric.engine.reviews.answers import NO_CLASS, Answers
from noisymetric.engine.reviews.choosing import STRATA
from noisymetric.engine.reviews.interval import USEFUL_WIDTH, Sample, interval, reviews_needed
from noisymetric.engine.reviews.weighing import Weighing
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.supervision.reviews import UNREVIEWED, Reviews
from noisymetric.wording import from_reviews

IN_DOUBT = 0.1
"""An answer that is this likely to be wrong is asked again."""
TESTS = 10
"""So are this many that surprise the unreviewed audit, even once they are believed. Nothing else
tells a reviewer who slips at random from an audit that errs at random."""
MOST_LOOKS = 3


def warn_of_reviews(found: Findings, given_classes: NDArray[Any]) -> None:
    known = set(given_classes.tolist())
    if new := [name for name in found.classes.tolist() if name not in known]:
        warn(f"The reviews add the class {' and '.join(map(repr, new[:5]))}, which no label has.")
    if found.reviews_needed and found.reviewed is not None:
        warn(from_reviews(int(found.reviewed.sum()), found.reviews_needed))


def _with_new_class(posterior: Posterior, reviews: Reviews, label: Ints, truth: Ints) -> Posterior:
    """A class that only reviews name is no candidate, and its rows would be sent to one that is.

    So under each label, the commonest such class gets the share of the doubt that it had among
    the reviews. ``label`` and ``truth`` are those of the items that teach.
    """
    c, own = len(reviews.classes), posterior.classes[:, 0]
    if not len(new := np.setdiff1d(np.arange(c), reviews.moved)):
        return posterior
    counts = np.column_stack([np.bincount(label, truth == k, c) for k in new])
    wrong = np.bincount(label, truth != label, c)
    moved = posterior.proba * (counts.max(axis=1) / (wrong + 1))[own, None]
    moved[:, 0] = 0
    return Posterior(
        np.column_stack([posterior.classes, new[counts.argmax(axis=1)][own]]),
        np.column_stack([posterior.proba - moved, moved.sum(axis=1)]),
    )


def _put(posterior: Posterior, rows: Ints, slots: Posterior) -> None:
    """As many of the likeliest ``slots`` as fit."""
    order = np.argsort(-slots.proba, axis=1, kind="stable")[:, : posterior.proba.shape[1]]
    classes, proba = (np.take_along_axis(a, order, axis=1) for a in (slots.classes, slots.proba))
    posterior.classes[rows] = np.where(classes == NO_CLASS, posterior.classes[rows, -1:], classes)
    posterior.proba[rows] = proba / proba.sum(axis=1, keepdims=True)


def _settle(posterior: Posterior, truth: Ints) -> None:
    at = np.flatnonzero(truth != UNREVIEWED)
    absent = at[np.all(posterior.classes[at] != truth[at, None], axis=1)]
    posterior.classes[absent, -1] = truth[absent]
    posterior.proba[at] = posterior.classes[at] == truth[at, None]


def sample_of(weighing: Weighing, given: Ints, strata: Ints) -> tuple[Sample, float]:
    """What careful people said of the items with a label; and how many labels are wrong even if
    every item's is right, as some of the marks on one pair may be."""
    item, said = weighing.first.item, weighing.careful
    fair = bool(weighing.heard.any()) and not len(weighing.passed_over(strata))
    people = said[strata[item[said.case]] >= 0]
    answers = Answers.of(weighing.first, people).as_one()
    known, agree = given != UNLABELLED, given == weighing.label[item]
    stake = np.bincount(item, known * (2.0 * agree - 1)).astype(float)
    first = np.unique(item[people.case], return_index=True)[1]
    stratum, drawn, late = strata[answers.items], people.drawn[first] & fair, np.zeros(len(first))
    for one in np.unique(stratum[drawn]):
        draws, picked = np.sort(first[drawn & (stratum == one)]), ~drawn & (stratum == one)
        late[picked] = np.searchsorted(draws, first[picked]) / len(draws)
    others = np.setdiff1d(np.flatnonzero(strata >= 0), answers.items)
    sums = np.array(
        [np.bincount(strata[others], stake[others] ** k, STRATA) for k in (1, 2)], float
    )
    return Sample(answers, stratum, drawn, stake[answers.items], late, sums), np.sum(known & ~agree)


def _second_looks(weighing: Weighing, posterior: Posterior, truth: Ints) -> Ints:
    """For each item that people have answered on, the case to ask again if all of them may well be
    wrong. The most doubtful come first."""
    reviews, first = weighing.reviews, weighing.first
    people = reviews[~reviews.by_model & (truth[reviews.case] == UNREVIEWED)]
    people = people[np.argsort(-posterior[people.case].of(people.value), kind="stable")]
    item, best, looks = np.unique(first.item[people.case], return_index=True, return_counts=True)
    case, value = people.case[best], people.value[best]
    again = (posterior[case].of(value) <= 1 - IN_DOUBT) & (looks < MOST_LOOKS)
    surprising = first.posterior(item, reviews.moved).of(value) < IN_DOUBT
    untested = max(TESTS - int(np.sum(surprising & (looks > 1))), 0)
    again[np.flatnonzero(surprising & (looks == 1))[:untested]] = True
    return np.asarray(people.case[np.sort(best[again])[::-1]])


def rejudge(first: ClassFindings, weighing: Weighing, strata: Ints) -> ClassFindings:
    """The ``first`` findings, corrected. ``strata`` are those that the reviews were drawn from."""
    evidence, reviews, answers = weighing.evidence, weighing.reviews, weighing.answers
    item, heard, apart = evidence.item, weighing.heard, weighing.passed_over(strata)
    given, proba = reviews.recode(first.given), weighing.correction.proba(evidence)
    proba[apart] = evidence.posterior(apart, reviews.moved).proba

    joint = weighing.correction.log_joint(answers, proba[answers.items])
    slots, taught = Posterior(answers.classes, softmax(joint, axis=1)), heard[answers.items]
    by_item = Posterior(reviews.moved[evidence.candidates], proba.copy())
    seen = weighing.label[answers.items[taught]], slots.likeliest()[taught]
    _put(by_item := _with_new_class(by_item, reviews, *seen), answers.items, slots)
    truth = reviews.of_items(item, len(proba))[item]
    truth = np.where(reviews.truth == UNREVIEWED, truth, reviews.truth)
    _settle(posterior := by_item[item], truth)

    reviewed = np.bincount(reviews.case, ~reviews.by_model, len(item)) > 0
    known, checked = given != UNLABELLED, np.isin(item, item[reviewed])
    wrong, n = posterior.against(given)[known], int(known.sum())
    sample, anyway = sample_of(weighing, given, strata)
    low, high = anyway + interval(sample, weighing.as_team, proba[sample.answers.items])
    if np.all(truth[known] != UNREVIEWED):
        low = high = wrong.sum()
    if not sample.drawn.any():  # then any of the others may be wrong
        high = max(high, wrong[checked[known]].sum() + np.sum(~checked[known]))
    found = ClassFindings(
        reviews.classes,
        given,
        posterior,
        (0.0, 1.0),
        first.reliable,
        reviewed=reviewed,
        settled=np.isin(item, answers.items) | (~known & np.isin(item, item[reviews.case])),
        p_stray=first.p_stray,
        order=first.order,
        reviews=reviews,
        second_looks=_second_looks(weighing, posterior, truth),
    )
    if high - low <= USEFUL_WIDTH * n:
        needed, total = 0, np.round(wrong.sum(), 3)
        shares = float(np.floor(min(low, total)) / n), float(np.ceil(max(high, total)) / n)
    else:
        floor = min(first.noise_range[0], noise_floor(wrong * found.counted[known], n)[0])
        shares = max(floor, float(np.floor(wrong[checked[known]].sum()) / n)), 1.0
        doubt = by_item[sample.answers.items].against(weighing.label[sample.answers.items])
        needed = min(reviews_needed(sample, doubt, n), max(int(np.sum(~checked[known])), 1))
    return replace(found, noise_range=shares, reviews_needed=needed)
