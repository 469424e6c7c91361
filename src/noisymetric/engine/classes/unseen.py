"""Findings on every row of the input, of which only some were learned from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Floats, Ints, smallest
from noisymetric.core.blocks import map_blocks
from noisymetric.core.passes import collect_over_rows
from noisymetric.engine.classes.batches import judge_batch
from noisymetric.engine.classes.concluding import findings_of
from noisymetric.engine.classes.learning import Learned
from noisymetric.engine.classes.strays import new_strays, remoteness_of_new, with_strays
from noisymetric.engine.classes.verdicts import Verdicts, to_given
from noisymetric.engine.findings import ClassFindings
from noisymetric.noise.labels import softmax
from noisymetric.noise.posterior import kept_classes
from noisymetric.predict.ensemble import Ensemble
from noisymetric.predict.scorers.ridge import scores_of_probabilities
from noisymetric.supervision.labels import UNLABELLED
from noisymetric.supervision.training import Training

AT_ONCE = 500_000
"""More rows are judged in turns, which bounds the memory that judging takes."""


@dataclass(frozen=True)
class Scored:
    """What an ensemble makes of rows, in a few numbers each."""

    classes: Ints
    """Each row's label and its likeliest classes."""
    proba: Floats
    remote: Floats
    best: Ints

    def __getitem__(self, rows: Ints) -> "Scored":
        return Scored(*(values[rows] for values in vars(self).values()))

    def dense(self, n_classes: int, rows: Ints | slice) -> Floats:
        """The other classes share what is left."""
        proba, others = self.proba[rows], max(n_classes - self.proba.shape[1], 1)
        left = np.clip((1 - proba.sum(axis=1)) / others, 1e-17, proba[:, -1])
        every = np.repeat(left[:, None], n_classes, axis=1)
        np.put_along_axis(every, self.classes[rows], proba, axis=1)
        return every


def _score(
    ensemble: Ensemble,
    weights: dict[str, float],
    shares: Floats,
    keep: int,
    X: Floats,
    given: Ints,
    user: Floats | None = None,
) -> tuple[Any, ...]:
    logits = ensemble.logits(X, single=True)
    remote, best = remoteness_of_new(ensemble, X, logits)
    if user is not None:
        both = weights["own"] * logits + weights["user"] * scores_of_probabilities(user, shares)
        logits = np.where(np.isnan(both), logits, both)
    proba = softmax(logits)
    classes = smallest(-np.where(np.arange(len(shares)) == given[:, None], 2, proba), keep)[1]
    proba = np.take_along_axis(proba, classes, axis=1).astype(np.float32)
    return classes.astype(np.int32), proba, remote.astype(np.float32), best.astype(np.int32)


def row_scorer(learned: Learned, shares: Floats, n_rows: int) -> Callable[..., tuple[Any, ...]]:
    """From a block of ``n_rows`` rows, its labels and perhaps the user's probabilities, which count
    where they are not NaN, to the fields of `Scored`. It holds no row, and can go to a worker."""
    keep = kept_classes(n_rows, len(shares))
    return partial(_score, learned.ensemble, learned.account.weights, shares, keep)


def _judge_new(
    scored: Scored, given: Ints, learned: Learned, shares: Floats, apart: bool
) -> tuple[Verdicts, Floats]:
    """A split that is ``apart`` from the training rows has noise of its own."""
    keep, proba = scored.proba.shape[1], partial(scored.dense, len(shares))

    def as_trained(block: slice) -> Verdicts:
        codes, own = given[block], proba(block)
        blank = codes[:, None] == UNLABELLED
        own = np.where(blank, own, to_given(own, codes, learned.twins))
        likelihood = np.where(blank, 1, learned.noise.columns(codes))
        return Verdicts.of(own, likelihood, codes, shares, keep)

    if apart:
        sizes = learned.verdicts.posterior.class_sizes(len(shares)) + 1
        verdicts = judge_batch(
            proba, given, sizes / sizes.sum(), learned.twins, learned.spared, keep, learned.noise
        )
    else:
        verdicts = Verdicts.joined(map_blocks(as_trained, len(given), max(len(shares), 64), given))
    spared = np.flatnonzero(shares == 0) if apart else learned.spared
    verdicts = verdicts.sparing(np.isin(given, spared), given)
    p_stray = new_strays(
        learned.ensemble, scored.remote, scored.best, given, verdicts, learned.spared
    )
    return with_strays(verdicts, p_stray), p_stray


def scored_here(
    X: Floats, training: Training, learned: Learned, user: Floats | None
) -> Callable[[Ints], Scored]:
    score, c = row_scorer(learned, training.labels.shares, len(X)), training.labels.n_classes

    def of(at: Ints) -> Scored:
        known = [training.given[at]] + ([] if user is None else [user[at]])
        return Scored(*collect_over_rows(score, X[at], *known, width=max(c, 256)))

    return of


def find_for_every_row(
    scored: Callable[[Ints], Scored], training: Training, learned: Learned
) -> ClassFindings:
    """A copy shares the verdict of the row that stood for it."""
    given, labels, place = training.given, training.labels, training.place.copy()
    parts = [(learned.verdicts, learned.p_stray)]
    codes = 0 if training.split is None else pd.factorize(training.split)[0]
    split = np.where(training.learnable, -1, codes)
    for one in np.unique(split[place < 0]):
        rows = np.flatnonzero((training.place < 0) & (split == one))
        turns = -(-len(rows) // AT_ONCE)
        for at in (rows[turn::turns] for turn in range(turns)):
            place[at] = place.max() + 1 + np.arange(len(at))
            parts.append(_judge_new(scored(at), given[at], learned, labels.shares, one >= 0))
    keep = parts[-1][0].posterior.proba.shape[1]
    posterior = learned.verdicts.posterior.narrowed(keep, labels.codes)
    parts[0] = replace(learned.verdicts, posterior=posterior), learned.p_stray
    p_stray = np.concatenate([p_stray for _, p_stray in parts])[place] * learned.reliable
    verdicts = Verdicts.joined(parts.pop(0)[0] for _ in range(len(parts)))[place]
    return findings_of(training, verdicts, p_stray, learned.reliable, learned.spared)
