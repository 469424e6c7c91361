"""How many rows each of some models gets right, from the reviews of a few.

A row's true class is its label, some model's prediction, or none of these:

    P(true k) = softmax_k(a log P_audit(k) + Σ_who [who names k] (b_who + b_who,stratum + ...))

The terms cover all that decides which rows are drawn, so the draw does not bias the fit. Their
priors are wide, and only let the strata share what they show. Each answer is weighed anew against
this fit: one that surprises the audit is no slip if a good model says the same.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.linalg import cho_solve
from scipy.special import softmax

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.judge import ClassJudge
from noisymetric.engine.reviews.choosing import STRATA, queue, reached
from noisymetric.engine.reviews.evidence import DEPTH
from noisymetric.engine.reviews.interval import likelihoods
from noisymetric.engine.reviews.rejudging import sample_of
from noisymetric.engine.reviews.weighing import Weighing
from noisymetric.noise.posterior import Posterior

OVERALL = 2.0
"""The standard deviation of b_who, in log odds. That of the finer terms is 1."""
TRUST = 0.5
"""The mean and the standard deviation of a: the audit may be right, or say nothing."""
DRAWS, STEPS, STRIDE, LONGEST = 500, 25, 0.3, 2.0
"""A step goes `STRIDE` of the way to the peak, and moves no log odds by more than `LONGEST`."""
BLOCK = 512


@dataclass(frozen=True)
class Hits:
    """The numbers of rows that the models get right."""

    known: Floats
    """(draws, models), among the rows that reviews speak for."""
    unknown: Bools
    """The other cases, on which any model may be right or wrong."""


def _describe(named: Ints, audit: Posterior, stratum: Ints, n_classes: int) -> Ints:
    """All that the fit knows of each row, so that rows which are alike are worked out once.

    ``named`` holds the label and then the predictions. A row has an option for each of those, and
    a last for any other class. The columns are the stratum, the option that each one names, and
    each option's log probability under the audit, rounded; 1 if it cannot be the true one.
    """
    option = np.argmax(named[:, :, None] == named[:, None, :], axis=2)
    possible = (option == np.arange(named.shape[1])) & (named < n_classes)
    proba = np.column_stack([audit.of(one) for one in named.T]) * possible
    proba = np.column_stack([proba, 1 - proba.sum(axis=1)]).clip(np.exp(-DEPTH), 1)
    possible = np.column_stack([possible, possible.sum(axis=1) < n_classes])
    log_proba = np.where(possible, np.log(proba).round(), 1).astype(int)
    return np.column_stack([stratum, option, log_proba])


def _design(rows: Ints) -> tuple[Floats, Floats, Floats]:
    """For `_describe`'s rows: (rows, options, terms), each with a standard normal weight; the
    logits if all weights are 0; and (rows, options, models), which says who names each option."""
    stratum, option, log_proba = np.split(rows, [1, rows.shape[1] // 2], axis=1)
    size = log_proba.shape[1]
    names = np.c_[option, np.full(len(rows), size - 1)][:, None] == np.arange(size)[:, None]
    kinds = np.c_[2 * stratum / (STRATA - 1) - 1, option.any(axis=1)]
    strata = stratum == np.arange(STRATA)
    context = np.c_[np.full(len(rows), OVERALL), kinds, strata]
    alone = (names[..., None] * context[:, None, None]).reshape(
        len(rows), size, size * context.shape[1]
    )
    together = np.all(names[..., [*combinations(range(size - 1), 2)]], axis=3)
    terms = np.concatenate([TRUST * log_proba[..., None], alone, together], axis=2)
    return terms, np.where(log_proba > 0, -np.inf, TRUST * log_proba), 1.0 * names[..., 1:-1]


def _chances(terms: Floats, start: Floats, weights: Floats) -> Floats:
    """(rows, options, draws)"""
    return np.asarray(softmax(start[..., None] + np.tensordot(terms, weights, 1), axis=1))


def _after(chances: Floats, answers: Floats) -> Floats:
    """The chances, given answers that have these likelihoods."""
    return np.asarray(chances * answers / np.sum(chances * answers, axis=1, keepdims=True))


def _draw_weights(rows: Ints, answers: Floats, rng: np.random.Generator) -> Floats:
    """From their posterior: a chain of Langevin steps for each draw of the ``answers``'
    likelihoods. The curvature scales the steps, as in Newton's method. Steps of a finite
    length spread the draws a little too widely, which errs on the safe side."""
    terms, start, _ = _design(rows)
    flat, weights = terms.reshape(-1, terms.shape[2]), np.zeros((terms.shape[2], DRAWS))
    for _ in range(STEPS):
        chances = _chances(terms, start, weights)
        mean = chances.mean(axis=2, keepdims=True)
        spread = np.sqrt(mean) * (terms - np.sum(mean * terms, axis=1, keepdims=True))
        spread = spread.reshape(flat.shape)
        root = np.linalg.cholesky(spread.T @ spread + np.eye(len(weights)))
        gradient = flat.T @ (_after(chances, answers) - chances).reshape(-1, DRAWS) - weights
        # Where the audit is sure and wrong, a whole step would overshoot for ever.
        reach = np.abs(flat @ cho_solve((root, True), gradient.mean(axis=1))).max(initial=0)
        stride = LONGEST / max(reach, LONGEST / STRIDE)
        jolt = np.sqrt(2 * stride) * root @ rng.standard_normal(weights.shape)
        weights += cho_solve((root, True), stride * gradient + jolt)
    return weights


def _draw_hits(rows: Ints, stake: Floats, weights: Floats, rng: np.random.Generator) -> Floats:
    """(draws, models): the sum of the stakes of the rows that each model gets right."""
    rows, kind, count = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    stakes, squares = (np.bincount(kind.ravel(), stake**k) for k in (1, 2))
    count = np.round(stakes**2 / squares).astype(int)  # so many equal rows would vary as much
    hits = np.zeros((DRAWS, rows.shape[1] // 2 - 2))
    for at in (slice(first, first + BLOCK) for first in range(0, len(rows), BLOCK)):
        terms, start, names = _design(rows[at])
        true = rng.multinomial(count[at], _chances(terms, start, weights).transpose(2, 0, 1))
        hits += np.tensordot(true * (stakes / count)[at, None], names, 2)
    return hits


def _queued(item: Ints, predicted: Ints, scored: Bools, answered: Bools) -> tuple[Bools, Bools]:
    """The cases that were drawn from the queue of all, or of those on which two models differ; and
    the cases that they speak for."""
    pools = [scored & (a != b) for a, b in combinations(predicted.T, 2)]
    drawn, covered = np.zeros((2, len(item)), bool)
    for pool in [scored, *pools]:
        cases = queue(item, pool)
        if end := reached(answered[cases]):
            drawn[cases[:end]], covered[pool] = answered[cases[:end]], True
    return drawn, covered


def count_hits(
    judge: ClassJudge[Any], found: ClassFindings, predicted: Ints, scored: Bools
) -> Hits:
    """``predicted`` is (cases, models): positions among the classes, and beyond them for others.
    The ``scored`` cases all have a label."""
    hits, item = np.zeros((DRAWS, predicted.shape[1])), judge.item
    if found.reviews is None:
        return Hits(hits, scored)
    weighing = Weighing(judge.evidence(judge.unreviewed), found.reviews)
    sample, stratum = sample_of(weighing, found.given, judge.strata)[0], judge.strata[item]
    items, team = sample.answers.items, weighing.as_team
    if not (answered := scored & np.isin(item, items)).any():
        return Hits(hits, scored)
    place = np.searchsorted(items, item).clip(max=len(items) - 1)
    named = np.column_stack([weighing.label[item], predicted])
    audit = weighing.first.posterior(item, found.reviews.moved)
    rows = _describe(named, audit, stratum, len(found.classes))
    drawn = answered & sample.drawn[place]
    queued, covered = _queued(item, predicted, scored, answered)
    # The models and the label agree, or only the models do, or not even those.
    kind = np.any(predicted != predicted[:, :1], axis=1) * 1 + np.any(named != named[:, :1], axis=1)
    covered |= np.isin(stratum, sample.stratum[sample.drawn]) & np.isin(kind, kind[drawn])
    covered &= scored

    # Copies have one class, so the first stands for all that got the same predictions.
    units = np.c_[item, predicted, scored]
    _, first, unit = np.unique(units, return_index=True, return_inverse=True, axis=0)
    stake = np.bincount(first[unit.ravel()], scored, len(item)).astype(float)
    seen, teach = np.flatnonzero(answered & (stake > 0)), queue(item, drawn | queued)
    picked = answered & covered & ~np.isin(item, item[teach])
    # A queue speaks for a picked row, and so do the draws that came before it.
    late = 1 - (1 - sample.late[place]) * np.mean(drawn[teach]) if len(teach) else 0
    guessed = stake * np.where(answered, picked * late, 1.0 * covered)

    rng, proba = np.random.default_rng(0), team.proba(weighing.evidence)[items]
    answers = likelihoods(sample, team, proba, place[seen], named[seen], DRAWS)
    weights = _draw_weights(rows[teach], answers[seen.searchsorted(teach)], rng)
    terms, start, names = _design(rows[seen])
    true = rng.multinomial(1, _after(_chances(terms, start, weights), answers).transpose(2, 0, 1))
    hits += np.tensordot(true * (stake - guessed)[seen, None], names, 2)
    hits += _draw_hits(rows[guessed > 0], guessed[guessed > 0], weights, rng)
    return Hits(hits, scored & ~answered & ~covered)
