"""Which scorers, in which spaces, suit the training data."""

import logging
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints, beside, is_foreign, working_dtype
from noisymetric.core.blocks import map_jobs
from noisymetric.core.folds import deal_folds
from noisymetric.core.passes import collect_over_rows
from noisymetric.core.rows import as_rows, prepare, spread_sample
from noisymetric.engine.classes.shortcut import (
    NEARLY_LINEAR,
    ROUNDS,
    linear_share,
    promised_gain,
    spaces_are_alike,
)
from noisymetric.engine.classes.weighing import Weighed, weigh_scorers
from noisymetric.noise.labels import START_RATE
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.ratings import blank_noise
from noisymetric.noise.transition import Transition
from noisymetric.predict.latent_classes import solve_latent_classes
from noisymetric.predict.scorers.base import HeldOut, Scorer
from noisymetric.predict.scorers.forest import ForestScorer
from noisymetric.predict.scorers.gaussian import CorrelatedGaussianScorer, GaussianScorer
from noisymetric.predict.scorers.linear import LinearScorer
from noisymetric.predict.scorers.ridge import EXACT_ROWS, RidgeScorer, SmallRidgeScorer
from noisymetric.predict.spaces import RankSpace, Space, SphereSpace, StandardSpace, StepSpace
from noisymetric.supervision.labels import Labels

logger = logging.getLogger(__name__)

FOLDS, REFITS = 10, 5
"""Large data gets one refit fewer."""
MANY_CLASSES = 256
"""Past this, a score for every row and class is too much to hold."""
REFIT_ROWS, ROWS_PER_PARAMETER = 5000, 10
"""With more rows than both, one label's pull on the metric is too small to need refits."""
PILOT_ROWS, PILOT_SHARE = 1500, 0.05
"""A pilot learns from this many rows, or this share of them if that is more."""
LEAST_GAIN = 0.003
"""The log-likelihood a row that a scorer must add in the pilot, for each fit on all rows."""


@dataclass(frozen=True)
class Metric:
    """A fitted metric, and what it took its training rows' true classes to be, if it says."""

    space: Space
    cleaned: Posterior | None = None


@dataclass(frozen=True)
class Candidate:
    space: str
    kind: str
    scorer: type[Scorer]
    needs_cleaning: bool = False
    """Wrong labels spoil it, so it learns those that the metric has cleaned."""

    @property
    def name(self) -> str:
        return f"{self.space}-{self.kind}"

    def targets(self, labels: Labels, metric: Metric) -> Posterior:
        cleaned = metric.cleaned if self.needs_cleaning else None
        return cleaned or Posterior.certain(labels.codes)


PLAIN = [Candidate("standard", "ridge", RidgeScorer), Candidate("sphere", "ridge", RidgeScorer)]
"""Only the better of these joins the others."""
OTHERS = [
    Candidate("ranks", "ridge", RidgeScorer),
    Candidate("ranks", "gaussian", GaussianScorer),
    Candidate("metric", "ridge", RidgeScorer),
    Candidate("metric", "gaussian", CorrelatedGaussianScorer, needs_cleaning=True),
]
FOR_TABLES = [
    Candidate("standard", "forest", ForestScorer),
    Candidate("standard", "linear", LinearScorer),
    Candidate("steps", "linear", LinearScorer),
    Candidate("ranks", "gaussian", GaussianScorer),
]
"""For tables with a yes-or-no column, as a category gives. They skip the pilot, whose few rows
cannot see the small gains that such tables allow."""
FOR_IDENTITIES = Candidate("standard", "gaussian", CorrelatedGaussianScorer, needs_cleaning=True)
ALONE = Candidate("standard", "small-ridge", SmallRidgeScorer)
"""For classes that are nearly linear, on which fewer landmarks do as well."""
BY_NAME = {one.name: one for one in [ALONE, *PLAIN, *OTHERS, *FOR_TABLES, FOR_IDENTITIES]}
SMALL_CLASS = 10
"""In classes this small, one wrong label spoils its class for a scorer that learns them raw."""

Tried = dict[Candidate, HeldOut]
Likelihood = Callable[[list[Candidate]], float]
"""The log-likelihood a row of the given labels, under some candidates together."""


def starting_noise(labels: Labels, cleaned: Posterior | None) -> Transition:
    """EM rarely leaves a start without noise, nor finds one confusion among many clean classes
    once the scorers have learned it. So it starts from what the metric found, with more added."""
    blank = blank_noise(START_RATE, labels)
    return blank if cleaned is None else blank.refit(labels, cleaned).at_least(START_RATE)


def has_indicator(X: Floats) -> bool:
    """Whether a column takes just two values, both common and more than a rounding apart."""
    sample = X[spread_sample(len(X), PILOT_ROWS)].astype(np.float64)
    low, high = (np.sum(sample == end, axis=0) for end in (sample.min(0), sample.max(0)))
    common = np.minimum(low, high) >= 0.05 * len(sample)
    return bool(np.any((low + high == len(sample)) & common & (np.ptp(sample, axis=0) > 1e-5)))


def with_better_plain(tried: Tried, likelihood: Likelihood) -> Tried:
    plain = [one for one in PLAIN if one in tried]
    best = max(plain, key=lambda one: likelihood([one]), default=None)
    return {one: scores for one, scores in tried.items() if one == best or one not in plain}


def worth_running(
    candidates: list[Candidate],
    sure: list[Candidate],
    likelihood: Likelihood,
    fits: Callable[[Candidate], int],
) -> list[Candidate]:
    """The best candidate, and then each next best for as long as it pays for its ``fits``. A table
    starts with its ``sure`` ones and plain ridge, which gains more from more rows than they do."""
    chosen = sure + [one for one in candidates if one in PLAIN] if sure else []
    rest = [one for one in candidates if one not in chosen]
    reached = likelihood(chosen) if chosen else -np.inf
    while rest:
        with_one = {one: likelihood([*chosen, one]) for one in rest}
        net = {one: with_one[one] - LEAST_GAIN * fits(one) for one in rest}
        if rest := sorted((one for one in rest if net[one] > reached), key=net.__getitem__):
            chosen.append(rest.pop())
            reached = with_one[chosen[-1]]
    return chosen


class ScorerPool:
    """The training data, and the scorers that have been tried on it.

    ``metric`` is called when it is first needed. ``learn_metric`` fits it again on some rows, and
    returns None if they are too few. The scorers compute where the tensor ``device`` lies.
    """

    def __init__(
        self,
        X: Floats,
        labels: Labels,
        metric: Callable[[], Metric],
        learn_metric: Callable[[Ints], Metric | None],
        rng: np.random.Generator,
        device: Array = None,
    ) -> None:
        self.X, self.labels, self.rng, self.device = X, labels, rng, device
        self._metric, self.learn_metric = metric, learn_metric
        self.folds = deal_folds(len(X), FOLDS, rng, classes=labels.codes, groups=labels.groups)
        self.rows = prepare(X)
        self.spaces: dict[str, Space] = {"standard": StandardSpace.of(self.rows)}
        self._scorers: dict[Candidate, Scorer] = {}
        self._mapped: dict[str, Array] = {}

    @cached_property
    def metric(self) -> Metric:
        return self._metric()

    @cached_property
    def _start(self) -> Transition:
        return starting_noise(self.labels, self.metric.cleaned)

    def weigh(self, evidence: Mapping[str, HeldOut], labels: Labels) -> Weighed:
        return weigh_scorers(evidence, labels, self._start)

    def _likelihood(self, tried: Tried, labels: Labels) -> Likelihood:
        def likelihood(chosen: list[Candidate]) -> float:
            weighed = self.weigh({one.name: tried[one] for one in chosen}, labels)
            return weighed.log_likelihood / len(weighed.sample)

        return likelihood

    def _map(self, space: Space, X: Floats) -> Array:
        """Large data is held in single precision."""
        dtype = np.float32 if len(self.X) > EXACT_ROWS else working_dtype(X)
        rows = collect_over_rows(lambda block: (space(block).astype(dtype, copy=False),), X)[0]
        return beside(rows, self.device)

    def scorer(self, one: Candidate) -> Scorer:
        """The candidate on all the rows."""
        if one.space not in self._mapped:
            self._mapped[one.space] = self._map(self.spaces[one.space], self.X)
        if one not in self._scorers:
            self._scorers[one] = one.scorer(self._mapped[one.space], self.labels, self.folds)
        return self._scorers[one]

    def _on_split(
        self, candidates: list[Candidate], train: Ints, test: Ints
    ) -> dict[Candidate, Floats]:
        """Scores of the ``test`` rows from the ``train`` rows alone, under their own metric."""
        labels, no_folds = self.labels[train], np.zeros(len(train), int)

        def in_space(name: str) -> dict[Candidate, Floats]:
            metric = self.learn_metric(train) if name == "metric" else Metric(self.spaces[name])
            if metric is None:
                return {}
            seen, unseen = (self._map(metric.space, self.X[rows]) for rows in (train, test))
            return {
                one: one.scorer(seen, labels, no_folds)
                .train(one.targets(labels, metric), cleaned=False)
                .fitted(unseen)
                for one in candidates
                if one.space == name
            }

        # The metric takes longest, so it starts first.
        names = sorted({one.space for one in candidates}, key=lambda name: (name != "metric", name))
        scores = ChainMap(*map_jobs(in_space, names))
        return {one: scores[one] for one in candidates if one in scores}

    def fits(self, one: Candidate) -> int:
        """How many fits its held-out scores take."""
        (n, d), c = self.rows.shape, self.labels.n_classes
        leans = n <= max(REFIT_ROWS, ROWS_PER_PARAMETER * d * c)
        return REFITS if one.space == "metric" and leans else 1

    def _refitted(self, candidates: list[Candidate]) -> Tried:
        """A metric that has seen a label leans toward it, so each part of the rows is scored under
        a metric that was learned without it."""
        n, c = len(self.X), self.labels.n_classes
        parts = self.folds % (REFITS - (n > EXACT_ROWS))
        tables = {one: np.empty((n, c), np.float32) for one in candidates}
        tests = [np.flatnonzero(parts == part) for part in np.unique(parts) if candidates]

        def without(test: Ints) -> dict[Candidate, Floats]:
            logger.info("Classifier: learning the metric without part %d", parts[test[0]] + 1)
            return self._on_split(candidates, np.flatnonzero(parts != parts[test[0]]), test)

        # A device takes one at a time.
        every = map(without, tests) if is_foreign(self.device) else map_jobs(without, tests)
        for test, scores in zip(tests, list(every), strict=True):
            if not scores:
                return {}
            for one, table in tables.items():
                table[test] = scores[one]
        return {one: table.__getitem__ for one, table in tables.items()}

    def _held_out(self, candidates: list[Candidate]) -> Tried:
        tried = self._refitted([one for one in candidates if self.fits(one) > 1])
        for one in candidates:
            if self.fits(one) == 1:
                logger.info("Classifier: %s scores", one.name)
                targets = one.targets(self.labels, self.metric)
                tried[one] = self.scorer(one).train(targets, cleaned=False).held_out
        return tried

    def _piloted(self, candidates: list[Candidate], sure: list[Candidate]) -> list[Candidate]:
        """Those that earn their cost on a sample."""
        logger.info("Classifier: trying scorers on a sample")
        order = self.rng.permutation(len(self.X))
        size, scored = int(max(PILOT_ROWS, PILOT_SHARE * len(order))), self.folds[order] % 3 == 1
        train, test = (np.sort(order[side][:size]) for side in (~scored, scored))
        scores = self._on_split(list(dict.fromkeys(candidates + sure)), train, test)
        tried: Tried = {one: table.__getitem__ for one, table in scores.items()}
        likelihood = self._likelihood(tried, self.labels[test])
        tried = with_better_plain(tried, lambda plain: likelihood(sure + plain))
        return worth_running(list(tried), sure, likelihood, self.fits)

    def _has_small_classes(self) -> bool:
        return bool(np.median(np.bincount(self.labels.codes)) <= SMALL_CLASS)

    def plain_alone(self) -> Weighed | None:
        """The account of `ALONE`, if it is plain without a pilot that no other would pay."""
        labels, is_large = self.labels, len(self.X) > EXACT_ROWS
        if not is_large or labels.n_classes > MANY_CLASSES or self._has_small_classes():
            return None
        if has_indicator(self.X) or not spaces_are_alike(self.X, self.rows):
            return None
        logger.info("Classifier: %s scores", ALONE.name)
        trained = self.scorer(ALONE).train(Posterior.certain(labels.codes), cleaned=False)
        quick = solve_latent_classes(as_rows(self._mapped[ALONE.space]), labels, ROUNDS)
        start = starting_noise(labels, quick.posterior)
        plain = weigh_scorers({ALONE.name: trained.held_out}, labels, start)
        seen, most = labels[plain.sample], LEAST_GAIN * self.fits(OTHERS[-1])
        if not (
            linear_share(plain, quick.held_out, seen) >= NEARLY_LINEAR
            and promised_gain(plain, quick.held_out, seen, self.folds[plain.sample]) < most
        ):
            del self._scorers[ALONE]
            return None
        self._start = start
        return plain

    def choose(self) -> Tried:
        """The members of the ensemble, with their held-out scores.

        Small data gets all: they cost little, and its few labels would choose badly among them.
        """
        if self.labels.n_classes > MANY_CLASSES:
            cleaned = self.metric.cleaned or solve_latent_classes(self.rows, self.labels).posterior
            trained = self.scorer(FOR_IDENTITIES).train(cleaned, cleaned=True)
            return {FOR_IDENTITIES: trained.held_out}
        self.spaces["metric"], sure = self.metric.space, FOR_TABLES * has_indicator(self.X)
        self.spaces["ranks"] = RankSpace.of(self.rows)
        if sphere := SphereSpace.of(self.X):
            self.spaces["sphere"] = sphere
        candidates = [one for one in PLAIN + OTHERS if one.space in self.spaces]
        if sure:
            self.spaces["steps"] = StepSpace.of(self.X)
        if self._has_small_classes():
            candidates.append(FOR_IDENTITIES)
        if len(self.X) > EXACT_ROWS:
            quick = [one for one in sure if one.scorer is not ForestScorer]
            chosen = list(dict.fromkeys(self._piloted(candidates, quick) + sure))
            return self._held_out(chosen) or self._held_out(PLAIN[:1])
        tried = self._held_out(list(dict.fromkeys(candidates + sure)))
        return with_better_plain(tried, self._likelihood(tried, self.labels))
