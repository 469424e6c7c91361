"""A classifier that predicts through a learned metric and does not trust its training labels.

Several scorers see the data in three spaces: standardised, as ranks, and under the metric. First
each scores every training row without that row's label. Their weights and the noise matrix are
fitted to the given labels (`inference.ensemble`), which gives each row's posterior. Then the
scorers are fitted again, to the posterior labels, for prediction.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, clone

from noisymetric.core.arrays import Array, Floats, take_rows, to_numpy
from noisymetric.core.blocks import map_blocks
from noisymetric.core.folds import deal_folds
from noisymetric.core.rows import as_rows, prepare
from noisymetric.core.validation import Seed, check_rng
from noisymetric.inference.ensemble import Ensemble, Evidence, Member, infer_labels
from noisymetric.inference.latent_classes import solve_latent_classes
from noisymetric.inference.scorers.base import HeldOut, Scorer
from noisymetric.inference.scorers.gaussian import GaussianScorer
from noisymetric.inference.scorers.ridge import RidgeScorer
from noisymetric.inference.scorers.vote import VoteScorer
from noisymetric.inference.spaces import LearnedSpace, RankSpace, Space, StandardSpace
from noisymetric.learners.base import EmbeddingLearner, Learner
from noisymetric.learners.robust.label_base import LabelNoiseMixin
from noisymetric.learners.robust.latent_kissme import LatentKISSME
from noisymetric.noise.labels import START_RATE, class_frequencies, label_signal
from noisymetric.noise.posterior import Posterior
from noisymetric.supervision.labels import Labels

logger = logging.getLogger(__name__)

FOLDS = 5
CROSS_FIT_ROWS = 5000
"""With more rows than this, one label's pull on the metric is too small to need folds."""
MANY_CLASSES = 256
"""With more classes than this, only the Gaussians and the neighbour vote are used."""
NAIVE_SHRINKAGE = 0.8
NEIGHBORS = 15
PENALTY = 1.0


@dataclass(frozen=True)
class Candidate:
    """A member of the ensemble before it is fitted, with the training rows in its space."""

    name: str
    space: str
    rows: Array
    first: Scorer
    """It scores each row without its label."""
    final: Scorer
    """It is fitted, more tightly, to the posterior labels."""
    gain: float = 1.0


def cross_fitted(
    candidates: list[Candidate],
    metric: EmbeddingLearner,
    X: Array,
    labels: Labels,
    rng: np.random.Generator,
) -> dict[str, HeldOut]:
    """Held-out scores by name, each fold's under a metric that was learned without it."""
    given, n, c = labels.codes, len(labels), labels.n_classes
    fold = deal_folds(n, FOLDS, rng, classes=given)
    scores = {candidate.name: np.empty((n, c)) for candidate in candidates}
    for held_out in range(FOLDS):
        logger.info("Classifier: fold %d of %d", held_out + 1, FOLDS)
        train, test = np.flatnonzero(fold != held_out), fold == held_out
        E = LearnedSpace(clone(metric).fit(take_rows(X, train), given[train]))(X)
        for candidate in candidates:
            scorer = candidate.first.fit(E[train], Posterior.certain(given[train]), c)
            scores[candidate.name][test] = scorer(E[test])
    return {name: table.__getitem__ for name, table in scores.items()}


def gather_evidence(
    candidates: list[Candidate],
    metric: EmbeddingLearner,
    X: Array,
    labels: Labels,
    rng: np.random.Generator,
) -> dict[str, Evidence]:
    """Held-out scores. A metric that has seen a label is biased toward it, so on small data the
    scorers under the metric are cross-fitted."""
    small = len(labels) <= CROSS_FIT_ROWS and labels.n_classes <= MANY_CLASSES
    folded = {}
    if small and np.count_nonzero(np.bincount(labels.codes) >= 3) >= 2:
        under_metric = [one for one in candidates if one.space == "metric"]
        folded = cross_fitted(under_metric, metric, X, labels, rng)
    return {
        one.name: Evidence(folded.get(one.name) or one.first.held_out(one.rows, labels), one.gain)
        for one in candidates
    }


def sharpness(n: int, d: int, c: int) -> float:
    """A factor on the weights, for calibration. The second fit sees labels that the first one
    inferred, which makes it too sure of itself where there are few rows for its c·d parameters."""
    return 1.1 - 0.35 * float(np.sqrt(min(c * d / n, 1)))


class RobustMetricClassifier(ClassifierMixin, LabelNoiseMixin, EmbeddingLearner):
    """Predicts true classes from training labels that are partly wrong, with nothing to tune.

    `transform` and the distance methods are those of its metric. Its model file holds up to
    10,000 training rows (five per class, if that is more): see docs/model-files.md.

    Parameters
    ----------
    metric : learner, optional
        Any unfitted noisymetric learner that has ``transform``. By default, `LatentKISSME`.
    random_state : int or generator, optional
        Seeds the folds, and the metric if that has no seed of its own.

    Attributes
    ----------
    metric_ : learner
    label_proba_ : array of shape (n, c)
        P(true class | features, given label), with columns as in ``classes_``. It is not saved.
    noise_matrix_ : array of shape (c, c)
        ``[true, given]`` is P(given | true).
    noise_rate_ : float
        The expected share of wrong labels.
    """

    _libraries = ("device",)
    _saved = ("metric_", "ensemble_")

    def __init__(
        self, metric: EmbeddingLearner | None = None, *, random_state: Seed = None
    ) -> None:
        self.metric = metric
        self.random_state = random_state

    def _unfitted_metric(self, rng: np.random.Generator) -> EmbeddingLearner:
        if not isinstance(self.metric, EmbeddingLearner | None):
            raise ValueError(
                f"metric must be a noisymetric learner that has transform; got {self.metric!r}."
            )
        metric: EmbeddingLearner = LatentKISSME() if self.metric is None else clone(self.metric)
        if metric.get_params(deep=False).get("random_state", 0) is None:
            metric.set_params(random_state=int(rng.integers(2**31)))
        return metric

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        rng, c = check_rng(self.random_state), labels.n_classes
        metric = self._unfitted_metric(rng)
        X = X if "device" in metric._libraries else to_numpy(X)
        self.metric_: EmbeddingLearner = clone(metric).fit(X, labels.codes)
        self.metric_.record_columns(self._columns.names)
        rows = prepare(to_numpy(X))
        spaces: dict[str, Space] = {
            "standard": StandardSpace.of(rows),
            "metric": LearnedSpace(self.metric_),
        }
        E = spaces["metric"](X)
        E = E.astype(np.float32, copy=False) if len(E) > CROSS_FIT_ROWS else E

        logger.info("Classifier: scoring each row without its label")
        if isinstance(self.metric_, LatentKISSME):
            latent = self.metric_.latent_
        else:
            latent = solve_latent_classes(rows, labels)
        gaussian = GaussianScorer(latent)
        candidates = [Candidate("standard-gaussian", "standard", rows, gaussian, gaussian)]
        vote = Candidate(
            "metric-vote", "metric", E, VoteScorer(NEIGHBORS), VoteScorer(NEIGHBORS // 2 + 1)
        )
        if c > MANY_CLASSES:
            candidates.append(vote)
        else:
            spaces["ranks"] = ranks = RankSpace.of(rows)
            R, Z = rows.collect(lambda Z: (ranks.rank(Z).astype(E.dtype), Z.astype(E.dtype)))
            naive = GaussianScorer(
                solve_latent_classes(as_rows(R), labels, shrinkage=NAIVE_SHRINKAGE)
            )
            # Ridge scores are linear in the given labels, so noise weakens them in proportion.
            gain = 1 / max(label_signal(latent.transition.rate, c), 0.4)
            laplace, gauss = RidgeScorer("laplace", PENALTY), RidgeScorer("gauss", PENALTY)
            candidates += [
                Candidate("ranks-gaussian", "ranks", as_rows(R), naive, naive),
                Candidate("ranks-ridge", "ranks", R, laplace, RidgeScorer("gauss", 0.2), gain),
                Candidate("standard-ridge", "standard", Z, gauss, RidgeScorer("gauss", 0.5), gain),
                vote,
                Candidate("metric-ridge", "metric", E, laplace, RidgeScorer("laplace", 0.3), gain),
            ]
        evidence = gather_evidence(candidates, metric, X, labels, rng)
        start = latent.transition.at_least(START_RATE)
        inferred = infer_labels(evidence, latent.gaussians.log_prior, labels, start)
        self._set_noise(inferred.posterior, inferred.noise, labels)

        logger.info("Classifier: fitting to the inferred labels")
        rate, members = inferred.noise.rate, []
        for one in candidates:
            scorer = one.final.fit(one.rows, inferred.posterior, c, label_signal(rate, c))
            weight = sharpness(*rows.shape, c) * inferred.weights[one.name]
            members.append(Member(one.name, one.space, scorer, weight))
        self.ensemble_ = Ensemble(spaces, members, np.log(class_frequencies(labels.codes, rate)))

    def record_columns(self, names: Sequence[str] | None, medians: Floats | None = None) -> None:
        super().record_columns(names, medians)
        self.metric_.record_columns(names, medians)

    @property
    def _metric(self) -> Learner:
        return self.metric_

    def _embed(self, X: Array) -> Array:
        return self.metric_._embed(X if "device" in self.metric_._libraries else to_numpy(X))

    @property
    def _n_features_out(self) -> int:
        return int(self.metric_._n_features_out)

    def _over_blocks(self, func: Any, X: Any) -> Any:
        X = to_numpy(self._check_features(X))
        width = max(len(self.classes_), 256)
        return np.concatenate(list(map_blocks(lambda b: func(X[b]), len(X), width, X)))

    def predict_proba(self, X: Any) -> Floats:
        """P(true class | features), with columns as in ``classes_``."""
        proba: Floats = self._over_blocks(lambda block: self.ensemble_(block), X)
        return proba

    def predict(self, X: Any) -> Any:
        """The likeliest true class of each row."""
        codes = self._over_blocks(lambda block: self.ensemble_(block).argmax(axis=1), X)
        return self.classes_[codes]
