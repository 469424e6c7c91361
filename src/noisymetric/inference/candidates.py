"""Which scorers, in which spaces, suit the training data."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.folds import deal_folds
from noisymetric.core.passes import collect_over_rows
from noisymetric.core.rows import Rows, prepare
from noisymetric.inference.latent_classes import calibration_sample, solve_latent_classes
from noisymetric.inference.scorers.base import HeldOut, Scorer
from noisymetric.inference.scorers.gaussian import CorrelatedGaussianScorer, GaussianScorer
from noisymetric.inference.scorers.ridge import LANDMARKS, RidgeScorer, SharpRidgeScorer
from noisymetric.inference.scorers.vote import VoteScorer
from noisymetric.inference.spaces import RankSpace, Space, SphereSpace, StandardSpace
from noisymetric.inference.weighing import Weighed, weigh_scorers
from noisymetric.noise.labels import START_RATE
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.supervision.labels import Labels

logger = logging.getLogger(__name__)

FOLDS = 10
MANY_CLASSES = 256
"""Past this, a score for every row and class is too much to hold."""
MOST_GAIN = 2.5
REFIT_ROWS, ROWS_PER_PARAMETER = 5000, 10
"""With more rows than both, one label's pull on the metric is too small to need folds."""
PILOT_ROWS, PILOT_SHARE = 1500, 0.05
"""A pilot learns from this many rows, or this share of them if that is more."""
LEAST_GAIN = 0.003
"""The log-likelihood a row that a scorer must add in the pilot, to be run on all rows."""


@dataclass(frozen=True)
class Candidate:
    space: str
    kind: str
    scorer: type[Scorer]

    @property
    def name(self) -> str:
        return f"{self.space}-{self.kind}"


METRIC = Candidate("metric", "ridge", SharpRidgeScorer)
ALWAYS = [
    Candidate("ranks", "ridge", RidgeScorer),
    Candidate("ranks", "gaussian", GaussianScorer),
    METRIC,
]


def _gain(noise: Transition) -> float:
    """Scores that were learned from the given labels shrink with the margin of the true one."""
    return 1.0 if noise.n_classes > MANY_CLASSES else 1 / max(noise.margin, 1 / MOST_GAIN)


def weigh(evidence: Mapping[str, HeldOut], labels: Labels) -> Weighed[Transition]:
    return weigh_scorers(
        evidence, labels, Transition.uniform(START_RATE, labels.n_classes), gain=_gain
    )


class Trials:
    """The training data, and the scorers that have been tried on it.

    ``learn_metric`` fits the metric again on some rows. It returns None if they are too few.
    """

    def __init__(
        self,
        X: Floats,
        labels: Labels,
        metric: Space,
        learn_metric: Callable[[Ints], Space | None],
        rng: np.random.Generator,
    ) -> None:
        self.X, self.labels, self.learn_metric, self.rng = X, labels, learn_metric, rng
        self.folds = deal_folds(len(X), FOLDS, rng, classes=labels.codes, groups=labels.groups)
        self.rows: Rows = prepare(X)
        self.spaces: dict[str, Space] = {"standard": StandardSpace.of(self.rows), "metric": metric}
        self.scorers: dict[Candidate, Scorer] = {}
        self._mapped: dict[str, Floats] = {}

    def _map(self, space: Space, X: Floats) -> Floats:
        narrow = len(self.X) > LANDMARKS
        rows: Floats = collect_over_rows(
            lambda block: (space(block).astype(np.float32 if narrow else block.dtype),), X
        )[0]
        return rows

    def scorer(self, one: Candidate) -> Scorer:
        """The candidate on all the rows."""
        if one.space not in self._mapped:
            self._mapped[one.space] = self._map(self.spaces[one.space], self.X)
        if one not in self.scorers:
            self.scorers[one] = one.scorer(self._mapped[one.space], self.labels, self.folds)
        return self.scorers[one]

    def _on_split(self, one: Candidate, train: Ints, test: Ints) -> Floats | None:
        """Scores of the ``test`` rows, from the ``train`` rows alone."""
        space = self.learn_metric(train) if one.space == "metric" else self.spaces[one.space]
        if space is None:
            return None
        labels, no_folds = self.labels[train], np.zeros(len(train), int)
        scorer = one.scorer(self._map(space, self.X[train]), labels, no_folds)
        fitted = scorer.train(Posterior.certain(labels.codes), cleaned=False).fitted
        return fitted(self._map(space, self.X[test]))

    def held_out(self, one: Candidate) -> HeldOut | None:
        """Scores of every row. A metric that has seen a label leans toward it, so each fifth of
        the rows is scored under a metric that was learned without it."""
        logger.info("Classifier: %s scores", one.name)
        (n, d), c = self.rows.shape, self.labels.n_classes
        if one.space != "metric" or n > max(REFIT_ROWS, ROWS_PER_PARAMETER * d * c):
            given = Posterior.certain(self.labels.codes)
            return self.scorer(one).train(given, cleaned=False).held_out
        table, fifths = np.empty((n, c), np.float32), self.folds % (FOLDS // 2)
        for fifth in np.unique(fifths):
            test = np.flatnonzero(fifths == fifth)
            scores = self._on_split(one, np.flatnonzero(fifths != fifth), test)
            if scores is None:
                return None
            table[test] = scores
        return table.__getitem__

    @cached_property
    def _pilot(self) -> tuple[Ints, Ints]:
        """Rows to learn from and rows to score, with no group in both."""
        order = self.rng.permutation(len(self.X))
        scored = self.folds[order] % 3 == 1
        size = int(max(PILOT_ROWS, PILOT_SHARE * len(order)))
        return np.sort(order[~scored][:size]), np.sort(order[scored][:size])

    def piloted(self, one: Candidate) -> HeldOut | None:
        logger.info("Classifier: trying %s scores", one.name)
        scores = self._on_split(one, *self._pilot)
        return None if scores is None else scores.__getitem__

    def _try_all(
        self, scores: Callable[[Candidate], HeldOut | None], labels: Labels
    ) -> dict[Candidate, HeldOut]:
        """Of the sphere and the standardised columns, only the better space is tried further."""

        def tried(candidates: list[Candidate]) -> dict[Candidate, HeldOut]:
            return {one: found for one in candidates if (found := scores(one)) is not None}

        self.spaces["ranks"] = RankSpace.of(self.rows)
        if sphere := SphereSpace.of(self.X):
            self.spaces["sphere"] = sphere
        names = [name for name in ("standard", "sphere") if name in self.spaces]
        plain = tried([Candidate(name, "ridge", RidgeScorer) for name in names])
        best = max(plain, key=lambda one: weigh({one.name: plain[one]}, labels).log_likelihood)
        return {best: plain[best], **tried([*ALWAYS, Candidate(best.space, "vote", VoteScorer)])}

    def _for_many_classes(self) -> dict[Candidate, HeldOut]:
        """Classes this small are spoilt by one wrong row, so their labels are cleaned first."""
        one = Candidate("standard", "gaussian", CorrelatedGaussianScorer)
        cleaned = solve_latent_classes(self.rows, self.labels).posterior
        return {one: self.scorer(one).train(cleaned, cleaned=True).held_out}

    def choose(self) -> dict[Candidate, HeldOut]:
        """The members of the ensemble, with their held-out scores.

        Small data gets all: they cost little, and its few labels would choose badly among them.
        """
        if self.labels.n_classes > MANY_CLASSES:
            return self._for_many_classes()
        if len(self.X) <= LANDMARKS:
            return self._try_all(self.held_out, self.labels)
        scored = self.labels[self._pilot[1]]
        chosen = worth_running(self._try_all(self.piloted, scored), scored)
        return {one: found for one in chosen if (found := self.held_out(one)) is not None}


def worth_running(tried: dict[Candidate, HeldOut], labels: Labels) -> list[Candidate]:
    """The best candidate, and then each next best for as long as it adds enough."""
    chosen: list[Candidate] = []
    reached, n = -np.inf, len(calibration_sample(len(labels), labels.n_classes))
    while rest := [one for one in tried if one not in chosen]:
        with_one = {
            one: weigh({c.name: tried[c] for c in [*chosen, one]}, labels).log_likelihood / n
            for one in rest
        }
        best = max(rest, key=with_one.__getitem__)
        if with_one[best] < reached + LEAST_GAIN:
            break
        chosen, reached = [*chosen, best], with_one[best]
    return chosen
