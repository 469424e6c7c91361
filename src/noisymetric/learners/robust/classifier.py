"""A classifier that predicts through a learned metric and does not trust its training labels.

Several scorers see the data in three spaces: standardised, as ranks, and under the metric. First
each scores every training row without that row's label. Their weights and the noise matrix are
fitted to the given labels (`noise.labels`), which gives each row's posterior. Then the scorers are
fitted again, to the posterior labels, for prediction.
"""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, clone

from noisymetric.core.arrays import Array, Floats, Ints, take_rows, to_numpy
from noisymetric.core.blocks import map_blocks
from noisymetric.core.folds import deal_folds
from noisymetric.core.rows import Rows, as_rows, prepare, spread_sample
from noisymetric.core.validation import Seed, check_rng
from noisymetric.learners.base import EmbeddingLearner
from noisymetric.learners.robust import scorers
from noisymetric.learners.robust.ensemble import infer_labels
from noisymetric.learners.robust.gaussians import fit_gaussians
from noisymetric.learners.robust.kernel_ridge import Kernel
from noisymetric.learners.robust.label_base import LabelNoiseMixin
from noisymetric.learners.robust.latent_kissme import (
    LatentFit,
    LatentKISSME,
    solve_latent_classes,
)
from noisymetric.learners.robust.scorers import HeldOut, Scorer
from noisymetric.noise.labels import class_frequencies, combine, label_signal
from noisymetric.noise.transition import Posterior

logger = logging.getLogger(__name__)

FOLDS = 5
CROSS_FIT_ROWS = 5000
"""With more rows than this, one label's pull on the metric is too small to need folds."""
MANY_CLASSES = 256
"""With more classes than this, only the Gaussians and the neighbour vote are used."""
NAIVE_SHRINKAGE = 0.8
NEIGHBORS = 15
PENALTY = 1.0
RIDGES: dict[str, tuple[Kernel, float]] = {"ranks": ("laplace", 0.2), "standard": ("gauss", 0.5)}
"""For each space, the kernel of the first fit and the penalty of the second."""


@dataclass(frozen=True)
class Spaces:
    """The training rows as the scorers see them. With many classes, ``curved`` is empty."""

    standard: Rows
    curved: dict[str, Floats]
    """The standardised rows and their ranks as arrays, for the scorers that need those."""
    metric: Floats


def _embedded(metric: EmbeddingLearner, X: Array) -> Floats:
    return to_numpy(metric._embed(X))


def curved_spaces(rows: Rows, dtype: Any) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The knots of the rank transform, and `Spaces.curved`."""
    knots = scorers.fit_ranks(rows.take(spread_sample(rows.shape[0], 5000)))
    ranks, standard = rows.collect(
        lambda Z: (scorers.apply_ranks(knots, Z).astype(dtype), Z.astype(dtype))
    )
    return knots, {"ranks": ranks, "standard": standard}


def metric_scorers(
    E: Floats, targets: Posterior, c: int, k: int, penalty: float, signal: float = 1.0
) -> list[Scorer]:
    vote = scorers.vote_scorer(E, targets, c, k, signal)
    if c > MANY_CLASSES:
        return [vote]
    return [vote, scorers.ridge_scorer(E, targets, c, "laplace", penalty, signal)]


def metric_held_out(
    metric: EmbeddingLearner, X: Array, E: Floats, given: Ints, rng: np.random.Generator
) -> list[HeldOut]:
    """Held-out scores under the metric. A metric that has seen a label is biased toward it, so on
    small data each fold is scored under a metric that was learned without it."""
    n, counts = len(given), np.bincount(given)
    c = len(counts)
    if n > CROSS_FIT_ROWS or c > MANY_CLASSES or np.count_nonzero(counts >= 3) < 2:
        ridge = (
            [scorers.ridge_held_out(E, given, c, "laplace", PENALTY)] if c <= MANY_CLASSES else []
        )
        return [scorers.vote_held_out(E, given, c, NEIGHBORS), *ridge]
    fold = deal_folds(n, FOLDS, rng, classes=given)
    scores = np.empty((2, n, c))
    for held_out in range(FOLDS):
        logger.info("Classifier: fold %d of %d", held_out + 1, FOLDS)
        train, test = np.flatnonzero(fold != held_out), fold == held_out
        E = _embedded(clone(metric).fit(take_rows(X, train), given[train]), X)
        fitted = metric_scorers(E[train], Posterior.certain(given[train]), c, NEIGHBORS, PENALTY)
        scores[:, test] = [scorers.score(scorer, E[test]) for scorer in fitted]
    return [scores[0].__getitem__, scores[1].__getitem__]


def final_scorers(
    spaces: Spaces, latent: list[LatentFit], posterior: Posterior, rate: float
) -> list[tuple[str, Scorer]]:
    """The scorers again, in the same order, fitted more tightly to the posterior labels."""
    c = len(latent[0].gaussians.sizes)
    signal = label_signal(rate, c)
    gaussians = fit_gaussians(spaces.standard, latent[0].total, posterior, c, latent[0].shrinkage)
    fitted = [("standard", scorers.gaussian_scorer(gaussians))]
    if spaces.curved:
        ranks = as_rows(spaces.curved["ranks"])
        naive = fit_gaussians(ranks, latent[1].total, posterior, c, NAIVE_SHRINKAGE)
        fitted.append(("ranks", scorers.gaussian_scorer(naive)))
    for space, A in spaces.curved.items():
        penalty = RIDGES[space][1]
        fitted.append((space, scorers.ridge_scorer(A, posterior, c, "gauss", penalty, signal)))
    under_metric = metric_scorers(spaces.metric, posterior, c, NEIGHBORS // 2 + 1, 0.3, signal)
    return fitted + [("metric", scorer) for scorer in under_metric]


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
        if getattr(metric, "random_state", 0) is None:
            metric.set_params(random_state=int(rng.integers(2**31)))
        return metric

    def _fit_labels(self, X: Array, codes: Ints) -> None:
        rng, c = check_rng(self.random_state), int(codes.max()) + 1
        metric = self._unfitted_metric(rng)
        X = X if "device" in metric._libraries else to_numpy(X)
        self.metric_ = clone(metric).fit(X, codes)
        rows, E = prepare(to_numpy(X)), _embedded(self.metric_, X)
        E = E.astype(np.float32, copy=False) if len(E) > CROSS_FIT_ROWS else E
        self.space_, self.ranks_ = rows.to_state(), None
        curved: dict[str, Floats] = {}
        logger.info("Classifier: scoring each row without its label")
        latent = [getattr(self.metric_, "latent_", None) or solve_latent_classes(rows, codes)]
        held_out = [scorers.gaussian_held_out(rows, latent[0])]
        if c <= MANY_CLASSES:
            self.ranks_, curved = curved_spaces(rows, E.dtype)
            ranks = as_rows(curved["ranks"])
            latent.append(solve_latent_classes(ranks, codes, shrinkage=NAIVE_SHRINKAGE))
            held_out.append(scorers.gaussian_held_out(ranks, latent[1]))
        for space, A in curved.items():
            held_out.append(scorers.ridge_held_out(A, codes, c, RIDGES[space][0], PENALTY))
        held_out += metric_held_out(metric, X, E, codes, rng)
        # Ridge scores are linear in the given labels, so noise weakens them in proportion.
        gain = 1 / max(label_signal(latent[0].transition.rate, c), 0.4)
        gains = [1, 1, gain, gain, 1, gain] if curved else None
        weights, posterior, transition = infer_labels(held_out, latent[0], codes, gains)
        self.weights_ = np.append(sharpness(*rows.shape, c) * weights[:-1], 1.0)
        self.log_prior_ = np.log(class_frequencies(codes, transition.rate))
        self._set_noise(posterior, transition, codes)
        logger.info("Classifier: fitting to the inferred labels")
        self.scorers_ = final_scorers(Spaces(rows, curved, E), latent, posterior, transition.rate)

    def _embed(self, X: Array) -> Array:
        return self.metric_._embed(X if "device" in self.metric_._libraries else to_numpy(X))

    @property
    def _n_features_out(self) -> int:
        return int(self.metric_._n_features_out)

    def _block_proba(self, X: Floats) -> Floats:
        spaces = {"standard": Rows.from_state(self.space_, X).dense(), "metric": self._embed(X)}
        if self.ranks_ is not None:
            spaces["ranks"] = scorers.apply_ranks(self.ranks_, spaces["standard"])
        scores = [scorers.score(scorer, spaces[space]) for space, scorer in self.scorers_]
        scores.append(np.broadcast_to(self.log_prior_, scores[0].shape))
        return combine(self.weights_, np.stack(scores, dtype=np.float64))

    def _over_blocks(self, func: Any, X: Any) -> Any:
        X = to_numpy(self._check_features(X))
        width = max(len(self.classes_), 256)
        return np.concatenate(list(map_blocks(lambda b: func(X[b]), len(X), width, X)))

    def predict_proba(self, X: Any) -> Floats:
        """P(true class | features), with columns as in ``classes_``."""
        proba: Floats = self._over_blocks(self._block_proba, X)
        return proba

    def predict(self, X: Any) -> Any:
        """The likeliest true class of each row."""
        codes = self._over_blocks(lambda block: self._block_proba(block).argmax(axis=1), X)
        return self.classes_[codes]
