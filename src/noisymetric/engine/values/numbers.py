"""Learning numbers of which some are wrong: the loop, with the regressors as its predictor."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.passes import collect_over_rows
from noisymetric.core.rows import spread_sample
from noisymetric.engine.loop import alternate
from noisymetric.engine.reliability import gains_enough
from noisymetric.engine.values.verdicts import Verdicts
from noisymetric.noise.numbers import (
    FIRST_SLIP,
    MIXED_UP,
    PLACEHOLDER,
    RIGHT,
    SLIPS,
    Column,
    NumberBelief,
    Scale,
    Scatter,
    Slip,
    heaps_in,
    step_of,
)
from noisymetric.predict.regressors import Blend, Pool

KNEES = 30.0, 1.0, 1 / 30
"""The scales to try, in typical numbers: straight, in between, and logarithmic."""
PILOT_ROWS = 8000
"""With more, the scale and the regressors are chosen on so many, and one round is run on all."""
REACH = 4.0
"""In widths: how far a right number may pull on the fit, and on what is expected."""
LEAST_EXPLAINED = 0.05
"""Features that explain less of the spread can show no error that the column alone would not."""
MOST_UNSEEN = 0.2
"""A small error cannot be told from scatter. So a row keeps some doubt by how far it is from the
expected number: at most this, which is too little for a suspect, and a tenth of it on average."""
LEAST_OTHERS = 10
"""With fewer other values, a heap is one of a few grades."""
LEVELS = (np.arange(50) + 0.5) / 50


@dataclass(frozen=True)
class Cues:
    """What says how far a row's number may scatter: where its prediction lies among the ``knots``,
    how far the regressors disagree, and how far they expect to miss. The last two count by their
    logarithm, over the ``usual`` miss."""

    knots: Floats
    usual: float

    def __call__(self, blend: Blend, parts: Floats, miss: Floats) -> Floats:
        predicted = blend.join(parts)[:, 0]
        bumps = [np.interp(predicted, self.knots, one) for one in np.eye(len(self.knots))]
        apart = np.log1p(parts[:, :, 0].std(axis=0) / self.usual)
        missed = np.log(np.maximum(miss[:, 0] / self.usual, 0) + 0.1)
        return np.column_stack([np.ones(len(apart)), *bumps, apart, missed])


@dataclass(frozen=True)
class NumberModel:
    """A right number is ``scale.undo(centre + width · z)``, where z has these evenly spaced
    ``quantiles``; or one of the ``heaps``, with the ``chances`` that a third blend gives."""

    scale: Scale
    centre: Blend
    miss: Blend
    cues: Cues
    scatter: Scatter
    quantiles: Floats
    ends: Floats
    """The least and the most of the right numbers, on the scale. Scatter does not go past them."""
    heaps: Floats = field(default_factory=lambda: np.empty(0))
    chances: Blend | None = None

    def held(self, X: Floats) -> tuple[Floats, ...]:
        """The prediction on the scale, the cues, and the heaps' chances."""

        def of_block(block: Floats) -> tuple[Floats, ...]:
            parts = self.centre.parts(block)
            cues = self.cues(self.centre, parts, self.miss(block))
            chances = np.empty((len(block), 0)) if self.chances is None else self.chances(block)
            return self.centre.join(parts)[:, 0], cues, chances

        return collect_over_rows(of_block, X, width=256)

    def spread(self, predicted: Floats, cues: Floats, chances: Floats) -> Floats:
        """(rows, 3): the expected number, and the ends of a range that holds nine in ten."""
        t = predicted[:, None] + self.scatter.width(cues)[:, None] * self.quantiles
        low, high = np.minimum(self.ends[0], predicted), np.maximum(self.ends[1], predicted)
        values = self.scale.undo(np.clip(t, low[:, None], high[:, None]))
        values = np.maximum(values, 0 if self.ends[0] >= self.scale(np.zeros(1)) else -np.inf)
        rest = np.maximum(1 - (chances := chances.clip(0, 1)).sum(axis=1, keepdims=True), 0)
        weights = np.hstack([np.tile(rest / t.shape[1], t.shape[1]), chances])
        weights /= weights.sum(axis=1, keepdims=True)
        values = np.hstack([values, np.tile(self.heaps, (len(t), 1))])
        order = np.argsort(values, axis=1, kind="stable")
        values, weights = (np.take_along_axis(a, order, axis=1) for a in (values, weights))
        at = np.column_stack([np.sum(weights.cumsum(axis=1) < end, axis=1) for end in (0.05, 0.95)])
        return np.column_stack(
            [np.sum(values * weights, axis=1), np.take_along_axis(values, at, 1)]
        )


def _cleaned(belief: NumberBelief) -> Floats:
    """What the regressors learn: each number, drawn to its prediction as far as it is in doubt."""
    pull = belief.posterior[:, RIGHT] * np.clip(belief.z, -REACH, REACH)
    return np.asarray(belief.predicted + belief.width * pull)


class _Regressors:
    """The `Predictor`. A second pool learns how far the first one misses."""

    def __init__(self, pool: Pool, misses: Pool, rounds: int, prune: bool = True) -> None:
        self.pool, self.misses, self.rounds, self.prune = pool, misses, rounds, prune

    def refit(self, belief: NumberBelief) -> NumberBelief:
        targets, right = _cleaned(belief), belief.posterior[:, RIGHT]
        self.centre, parts = self.pool.train(targets[:, None], self.prune)
        predicted = self.centre.join(parts)[:, 0]
        off = np.abs(belief.column.t - predicted)
        usual = float(np.quantile(off, 0.6, weights=right, method="inverted_cdf")) + 1e-9
        off = right * np.minimum(off, 2 * REACH * usual) + (1 - right) * usual
        self.miss, missed = self.misses.train(off[:, None], False)
        self.cues = Cues(np.quantile(predicted, [0.02, 0.25, 0.5, 0.75, 0.98]), usual)
        cues = self.cues(self.centre, parts, self.miss.join(missed))
        scatter = Scatter.even(usual, cues.shape[1])
        data = belief.column.t - predicted, cues, belief.column.cell / 2, belief.posterior[:, RIGHT]
        return replace(belief, predicted=predicted, cues=cues, scatter=scatter.refit(*data))

    def is_done(self, rounds: int, before: NumberBelief, after: NumberBelief) -> bool:
        return rounds == self.rounds

    def model(self, belief: NumberBelief) -> NumberModel:
        right, column = belief.posterior[:, RIGHT], belief.column
        z = (column.t - belief.predicted) / belief.scatter.width(belief.cues)
        quantiles = np.quantile(z.clip(-REACH, REACH), LEVELS, weights=right, method="inverted_cdf")
        ends = np.quantile(column.t[right >= right.max() / 2], [0, 1])
        parts = self.centre, self.miss, self.cues, belief.scatter
        return NumberModel(column.scale, *parts, quantiles, ends)


def _pilot(X: Floats, values: Floats, folds: Ints, rounds: int) -> tuple[_Regressors, NumberBelief]:
    """The scale on which the quick regressors do best; then ``rounds`` with all of them."""
    # Many placeholders would stretch the scale until they looked plausible. Many zeros are real.
    plain = values[~Column(values, Scale(1, 0, 1)).outlying_codes | (values == 0)]
    plain = plain if len(np.unique(plain)) > 1 else values
    pool, typical = Pool.of(X, folds), np.median(np.abs(plain[plain != 0]))
    quick = [name for name in pool.regressors if name.endswith("linear")]
    misses, trials = Pool(pool.spaces, X, folds).adding(quick), []
    # A knee below the numbers' step would tear 0 away from its neighbour.
    for knee in np.unique(np.maximum(typical * np.array(KNEES), step_of(values))).tolist():
        start = NumberBelief.start(Column(values, Scale.of(plain, knee)))
        trials.append(alternate(start, _Regressors(pool, misses, 2, prune=False)))
    belief = max(trials, key=lambda one: one.log_likelihoods.sum())
    pool.add_relevant(_cleaned(belief)[:, None])
    regressors = _Regressors(pool.adding(["standard-trees"]), misses, rounds)
    return regressors, alternate(belief, regressors)


@dataclass(frozen=True)
class Learned:
    model: NumberModel
    belief: NumberBelief
    """On the training rows that are not on a heap."""
    held: tuple[Floats, ...]
    """As `NumberModel.held`, for all the training rows, held out."""
    cleaned: Floats
    """Their numbers on the scale, without the wrong ones."""
    explained: float
    """The share of the spread of those that the features account for."""
    reliable: bool


def _about(belief: NumberBelief, values: Floats, predicted: Floats, cues: Floats) -> NumberBelief:
    """The same noise model, for other rows."""
    column = Column(values, belief.column.scale)
    right = 1.0 * ~column.outlying_codes
    belief = replace(belief, column=column, predicted=predicted, cues=cues, right=right)
    return replace(belief, right=belief.posterior[:, RIGHT])


def _spliced(model: NumberModel, X: Floats, place: Ints, held: tuple[Floats, ...]) -> list[Floats]:
    """For each row, what is ``held`` at its ``place``; or if it has none, what the model says."""
    parts = [part[place] for part in held]
    if len(new := np.flatnonzero(place < 0)):
        for part, own in zip(parts, model.held(X[new]), strict=False):
            part[new] = own
    return parts


def _place_among(rows: Ints, n: int) -> Ints:
    place = np.full(n, -1)
    place[rows] = np.arange(len(rows))
    return place


def _learn_scatter(X: Floats, values: Floats, folds: Ints) -> tuple[NumberModel, NumberBelief]:
    rows = np.union1d(spread_sample(len(X), PILOT_ROWS), [values.argmin(), values.argmax()])
    regressors, belief = _pilot(X[rows], values[rows], folds[rows], 1 + (len(rows) == len(X)))
    if len(rows) < len(X):
        place, held = _place_among(rows, len(X)), (belief.predicted, belief.cues)
        belief = _about(belief, values, *_spliced(regressors.model(belief), X, place, held))
        regressors = _Regressors(regressors.pool.on(X, folds), regressors.misses.on(X, folds), 1)
        belief = alternate(belief, regressors)
    return regressors.model(belief), belief


def learn_numbers(X: Floats, values: Floats, folds: Ints, groups: Ints) -> Learned:
    rows = np.flatnonzero(~np.isin(values, heaps := heaps_in(values)))
    few = len(np.unique(values[rows])) < LEAST_OTHERS or len(np.unique(folds[rows])) < 2
    if len(heaps) and (few or not np.ptp(X[rows], axis=0).any()):
        rows, heaps = np.arange(len(X)), heaps[:0]
    model, belief = _learn_scatter(X[rows] if len(heaps) else X, values[rows], folds[rows])
    held = _spliced(model, X, _place_among(rows, len(X)), (belief.predicted, belief.cues))
    chances: Floats = np.empty((len(X), 0))
    if len(heaps):
        pool = Pool.of(X, folds).adding(["standard-trees"] * (len(heaps) == 1))
        blend, parts = pool.train(1.0 * (values[:, None] == heaps))
        model, chances = replace(model, heaps=heaps, chances=blend), blend.join(parts)

    # A row counts unless it stands out in the column alone: the features must not pick their test.
    t, weights = model.scale(values), np.ones(len(X))
    alone = NumberBelief.start(belief.column).refit_noise().refit_noise()
    weights[rows] = alone.posterior[:, RIGHT] * np.maximum(belief.posterior[:, RIGHT], 0.5)
    on_heaps = chances.clip(0, 1)
    predicted = held[0] * (1 - on_heaps.sum(axis=1)) + on_heaps @ model.scale(heaps)
    before = weights * (t - np.average(t, weights=weights)) ** 2
    gains = np.bincount(groups, before - weights * (t - predicted) ** 2)
    reliable = gains_enough(gains, LEAST_EXPLAINED * before.sum())
    explained, t[rows] = max(float(gains.sum() / (before.sum() + 1e-300)), 0.0), _cleaned(belief)
    return Learned(model, belief, (*held, chances), t, explained, reliable)


def _decimals_of(values: Floats) -> int | None:
    """To which most are rounded, be it to hundreds or hundredths."""
    sample = (distinct := np.unique(values))[spread_sample(len(distinct), 1000)]
    return next((k for k in range(-6, 7) if np.mean(sample.round(k) == sample) > 0.8), None)


def _to_digits(values: Floats, digits: int) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def _rounded(values: Floats, decimals: int | None) -> Floats:
    return _to_digits(values, 6) if decimals is None else values.round(decimals)


def _restores(slip: Slip, given: Floats, undone: Floats, decimals: int | None) -> Bools | bool:
    """Whether undoing gives back the very number. In a column of whole numbers, 503 was no 50.3;
    and a 5 that should be near 500 has lost its last digits."""
    if decimals is None or not slip.exact:
        return slip.exact
    was_round, is_round = (one.round(decimals) == one for one in (_to_digits(given, 14), undone))
    return np.asarray(is_round & ~(was_round & (abs(slip.factor) < 1)))


def judge_numbers(
    learned: Learned, X: Floats, values: Floats, place: Ints, split: Ints
) -> Verdicts:
    """For every row. ``place`` is as in `Training`. Each ``split`` has its own mistakes' rates."""
    model, known = learned.model, ~np.isnan(values)
    predicted, cues, chances = _spliced(model, X, place, learned.held)
    judged = known & ~np.isin(values, model.heaps)
    belief = _about(learned.belief, values[judged], predicted[judged], cues[judged])
    ways = np.where(known[:, None], np.eye(1, len(belief.rates), RIGHT), np.nan)
    for one in np.unique(split[judged]):
        own = replace(belief, rates=belief.fitted_rates(split[judged] == one))
        ways[judged & (split == one)] = own.posterior[split[judged] == one]

    decimals = _decimals_of(values[ways[:, RIGHT] >= np.nanmax(ways[:, RIGHT]) / 2])
    expected, low, high = collect_over_rows(
        lambda *block: (model.spread(block[1], block[0], block[2]),),
        cues,
        predicted,
        chances,
        width=256,
    )[0].T
    wrong = np.nan_to_num(ways[:, MIXED_UP:]) + 1e-300
    way, share = MIXED_UP + wrong.argmax(axis=1), wrong.max(axis=1) / wrong.sum(axis=1)
    way[share <= 0.5], exact = MIXED_UP, np.zeros(len(values))
    alternative, names = _rounded(expected, decimals), np.full(len(values), "", object)
    names[way == PLACEHOLDER] = "placeholder"
    for code, slip in enumerate(SLIPS, FIRST_SLIP):
        undone = _to_digits(slip.undo(values[at := way == code]), 14)
        alternative[at] = undone if slip.exact else _rounded(undone, decimals)
        names[at], exact[at] = slip.name, share[at] * _restores(slip, values[at], undone, decimals)
    details: dict[str, Any] = {"expected": expected, "low": low, "high": high, "slip": names}
    shown = np.minimum(ways[:, MIXED_UP:].sum(axis=1), 1)
    rank = pd.Series(np.abs(values - expected)).rank(pct=True).to_numpy()
    p_wrong = np.maximum(shown, MOST_UNSEEN * rank**10)
    exact = np.nan_to_num(exact * shown / (p_wrong + 1e-300))
    return Verdicts(values, p_wrong, alternative, exact, way, learned.reliable, details)
