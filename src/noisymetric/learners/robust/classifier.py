"""A classifier that does not trust its training labels. The method is in `inference.learning`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from noisymetric.columns.frames import Table, needs_encoding
from noisymetric.columns.medians import column_medians, with_medians
from noisymetric.columns.showing import simple_columns
from noisymetric.columns.telling import warn_of_giveaways
from noisymetric.core.arrays import (
    Array,
    Floats,
    Ints,
    full_precision,
    is_foreign,
    take_rows,
    to_numpy,
)
from noisymetric.core.blocks import map_blocks
from noisymetric.core.rows import MAX_REDUCED_WIDTH, prepare
from noisymetric.core.sparse import Projection
from noisymetric.core.validation import Seed, check_rng
from noisymetric.core.warn import warn
from noisymetric.inference.candidates import Metric, Trials
from noisymetric.inference.learning import Learned, every_verdict, learn
from noisymetric.inference.reviews.evidence import Evidence, label_evidence
from noisymetric.inference.reviews.rejudging import Rejudged, rejudge, warn_if_one_sided
from noisymetric.inference.reviews.retraining import (
    noise_of,
    predicted_before,
    retrain,
    suggest_anew,
    with_reviews,
)
from noisymetric.inference.spaces import LearnedSpace, Space, StandardSpace
from noisymetric.inference.verdicts import Verdicts, noise_range
from noisymetric.learners.base import EmbeddingLearner, Learner
from noisymetric.learners.robust.label_base import LabelNoiseMixin
from noisymetric.learners.robust.latent_kissme import LatentKISSME
from noisymetric.learners.table_encoder import TableEncoder
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import MIN_RATE, Transition
from noisymetric.supervision.kinds import check_comparable
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.proba import check_proba
from noisymetric.supervision.reviews import Reviews, check_reviewed_labels
from noisymetric.supervision.training import UNLABELLED, Training, gather_training
from noisymetric.supervision.unlabelled import warn_if_unlabelled


@dataclass(frozen=True)
class Judged:
    """The training rows as they were given, and the verdict on each."""

    training: Training
    verdicts: Verdicts
    one_sided: bool = False
    """Whether the reviews, if there are any, cover too little of the list."""


def _as_metric(learner: EmbeddingLearner) -> Metric:
    """``learner`` was fitted on class codes, of which it may have seen only some."""
    found = learner.posterior_ if isinstance(learner, LabelNoiseMixin) else None
    cleaned = found and Posterior(learner.classes_[found.classes], found.proba)
    return Metric(LearnedSpace(learner), cleaned)


def _learn_metric(metric: EmbeddingLearner, X: Array, codes: Ints) -> Metric | None:
    """``metric`` on part of the training data; None if that part is too poor to learn from."""
    try:
        return _as_metric(clone(metric).fit(X, codes))
    except ValueError:
        return None


class RobustMetricClassifier(ClassifierMixin, LabelNoiseMixin, EmbeddingLearner):
    """Predict true classes from training labels that are partly wrong, with nothing to tune.

    It learns a distance, lets several simple classifiers judge each label without having seen it,
    and then trains them on the classes that it believes. `transform` and the distance methods are
    those of the learned distance. See `docs/classifier.md`. A saved model holds up to 2,500
    training rows: see `docs/model-files.md`.

    Parameters
    ----------
    metric : learner, optional
        What learns the distance: any unfitted noisymetric learner that has `transform`. By default,
        `LatentKISSME`.
    random_state : int or generator, optional
        Seeds the split of the rows into folds, and `metric` if that has no seed of its own.

    Attributes
    ----------
    metric_ : learner
        The fitted distance.
    encoder_ : TableEncoder or None
        What turns the columns into numbers. None if they are all numbers, without gaps.
    classes_ : array of shape (c,)
        The distinct labels, sorted.
    label_proba_ : array of shape (n, c)
        For each training row, the probability that it truly belongs to each of `classes_`, given
        its features and its label. It is not saved in a model file.
    noise_matrix_ : array of shape (c, c)
        Entry `[k, a]` is the probability that a row of true class k is labelled a.
    noise_rate_ : float
        The estimated share of wrong labels. It is cautious: a label that the features only half
        contradict is put down to classes that overlap.
    noise_range_ : array of shape (2,)
        A low and a high estimate of that share. The high one assumes that classes do not overlap.
        With `reviewed` labels, it is a 90% interval.
    reliable_ : bool
        False if the features say too little about the labels. No label is then doubted, and the
        range is 0 to 1.

    References
    ----------
    The method is this library's own. Its model of wrong labels follows Lawrence and Schölkopf
    (2001).

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([20, 20], centers=[[0, 0], [8, 8]], shuffle=False, random_state=0)
    >>> y[3] = 1  # a wrong label
    >>> model = nm.RobustMetricClassifier(random_state=0).fit(X, y)
    >>> model.predict([[0, 1], [8, 7], X[3]]).tolist()
    [0, 1, 0]
    """

    _libraries = ("device",)
    _saved = ("metric_", "ensemble_", "projection_", "noise_range_", "reliable_")
    projection_: Projection | None = None
    judged_: Judged
    noise_range_: Floats

    def __init__(
        self, metric: EmbeddingLearner | None = None, *, random_state: Seed = None
    ) -> None:
        self.metric = metric
        self.random_state = random_state

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Without a ``metric``, those named ``metric__…`` go to the default one."""
        if params.get("metric", self.metric) is None and any("metric__" in key for key in params):
            params["metric"] = LatentKISSME()
        super().set_params(**params)
        return self

    def fit(
        self, X: Any, y: Any, *, groups: Any = None, sample_weight: Any = None, reviewed: Any = None
    ) -> Self:
        """Learn from labels that are partly wrong. Copies of a row count once.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n, d)
            A pandas or polars table may have gaps, and columns of any kind: see `TableEncoder`.
        y : array of shape (n,)
            The class of each row. None or NaN marks a row without one, which is not learned from.
        groups : array of shape (n,), optional
            Rows that share a value, such as a patient or a source document, are never used to
            judge each other's labels.
        sample_weight : array of shape (n,), optional
            How much each label counts, relative to the others. The distance leaves out rows of
            weight 0, and counts the rest equally.
        reviewed : array of shape (n,), optional
            The checked true label of some rows, and None or NaN for the others. Such a label is
            final, and teaches the model how the other labels go wrong.

        Returns
        -------
        self
            The fitted model.
        """
        features, reviews = self._fit(X, y, groups, sample_weight, None, reviewed)
        if reviews is not None:
            self._learn_reviews(features, self._evidence(features), reviews)
        return self

    @full_precision()
    def _fit(
        self, X: Any, y: Any, groups: Any, sample_weight: Any, proba: Any, reviewed: Any
    ) -> tuple[Floats, Reviews | None]:
        """Fit as if nothing were reviewed. It returns the checked features and reviews."""
        raw, X = X, self._start_fit(X)
        host = to_numpy(X)
        training = gather_training(host, y, groups, sample_weight)
        labels = training.labels
        reviews = check_reviewed_labels(reviewed, labels.classes, len(host))
        if proba is not None:
            proba = check_proba(proba, labels.classes, len(host), training.rows)
        learned = learn(self._trials(X, training), proba)
        self.ensemble_ = learned.ensemble
        self._set_verdicts(host, training, learned)
        self._note_columns(raw, host, self.judged_.verdicts.posterior.likeliest())
        self._check_result()
        self.classes_ = labels.classes
        return host, reviews

    def _trials(self, X: Array, training: Training) -> Trials:
        """Fit the metric to the training rows of the checked features ``X``."""
        rng, labels = check_rng(self.random_state), training.labels
        metric = self._unfitted_metric(rng)
        X = X if "device" in metric._libraries else to_numpy(X)
        X = X if len(labels) == X.shape[0] else take_rows(X, training.rows)
        warn_if_unlabelled(X, labels)
        self.metric_: EmbeddingLearner = clone(metric).fit(X, labels.codes)
        return Trials(
            to_numpy(X),
            labels,
            _as_metric(self.metric_),
            lambda at: _learn_metric(metric, take_rows(X, at), labels.codes[at]),
            rng,
        )

    def _note_columns(self, raw: Any, X: Floats, codes: Ints) -> None:
        """``X`` is ``raw`` as it was checked, and ``codes`` holds each row's likeliest class."""
        if self.encoder_ is None and self._columns.names is not None:
            self.feature_medians_ = column_medians(X)
        self._share_columns()
        if self.encoder_ is not None and len(self.encoder_.columns_) > 1:
            warn_of_giveaways(simple_columns(Table.of(raw), self.encoder_.kinds_), codes)

    def _evidence(self, X: Floats) -> Evidence:
        """What this fit, without reviews, knows of its own training rows ``X``."""
        spaces, judged = self.ensemble_.spaces, self.judged_
        space = spaces.get("sphere") or spaces.get("standard") or StandardSpace.of(prepare(X))
        posterior = judged.verdicts.posterior if self.reliable_ else None
        return label_evidence(X, space, judged.training, posterior, self.transition_)

    def _learn_reviews(self, X: Floats, evidence: Evidence, reviews: Reviews) -> Rejudged:
        """Go on from a fit without reviews."""
        rejudged = rejudge(evidence, reviews, tuple(self.noise_range_.tolist()))
        warn_if_one_sided(rejudged, "label")
        training = with_reviews(self.judged_.training, reviews, rejudged)
        recipe = self.ensemble_.spaces, {one.name: one.weight for one in self.ensemble_.members}
        self._relearn(X, training, rejudged, predicted_before(evidence, reviews), *recipe)
        return rejudged

    def _relearn(
        self,
        X: Floats,
        training: Training,
        rejudged: Rejudged,
        predicted: Ints,
        spaces: dict[str, Space],
        weights: Mapping[str, float],
    ) -> None:
        """Learn the classes as they are judged now. ``predicted`` is what each row's features alone
        said. Attributes are replaced and never changed, so a shallow copy can do so on its own."""
        labels, rows, posterior = training.labels, training.rows, rejudged.posterior
        seen = X if np.array_equal(rows, np.arange(len(X))) else X[rows]
        try:
            self.metric_ = clone(self.metric_).fit(seen, labels.codes)
        except ValueError as error:
            warn(f"The distance cannot learn the corrected labels, and stays as it was. {error}")
        self._share_columns()
        self.transition_ = noise = noise_of(training, posterior)
        spaces = spaces | {"metric": LearnedSpace(self.metric_)}
        self.ensemble_ = retrain(
            spaces, weights, seen, labels, posterior[rows], noise, predicted[rows]
        )
        suggest_anew(self.ensemble_, X, rejudged)
        self.judged_ = Judged(training, rejudged.verdicts, rejudged.one_sided)
        self.posterior_, self.noise_rate_ = posterior, float(np.nanmean(rejudged.p_wrong))
        self.noise_range_, self.classes_ = np.array(rejudged.noise_range), labels.classes

    def _share_columns(self) -> None:
        """Let the metric take the rows that this model takes."""
        if self.encoder_ is not None:
            self._record_encoder(self.encoder_)
        elif self.projection_ is None:
            self.metric_.record_columns(self._columns.names, self._columns.medians)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        self.fit(X, labels.codes)

    def _unfitted_metric(self, rng: np.random.Generator) -> EmbeddingLearner:
        if not isinstance(self.metric, EmbeddingLearner | None):
            raise ValueError(
                f"metric must be a noisymetric learner that has transform; got {self.metric!r}."
            )
        metric: EmbeddingLearner = LatentKISSME() if self.metric is None else clone(self.metric)
        if metric.get_params(deep=False).get("random_state", 0) is None:
            metric.set_params(random_state=int(rng.integers(2**31)))
        return metric

    def _set_verdicts(self, X: Floats, training: Training, learned: Learned) -> None:
        verdicts = every_verdict(X, training, learned)
        known, labels = np.flatnonzero(training.given != UNLABELLED), training.labels
        p_wrong = verdicts.posterior[known].against(training.given[known])
        self.judged_, self.posterior_ = Judged(training, verdicts), verdicts.posterior
        self.reliable_, self.noise_rate_ = learned.reliable, float(p_wrong.mean())
        if learned.reliable:
            self.transition_ = learned.noise
            self.noise_range_ = np.array(
                noise_range(p_wrong, verdicts.p_wrong_at_most[known], len(labels))
            )
        else:
            self.transition_ = Transition.uniform(MIN_RATE, labels.n_classes)
            self.noise_range_ = np.array([0.0, 1.0])
            warn("The features say too little about the labels to judge them or to predict them.")

    def _check_features(self, X: Any, reset: bool = False) -> Array:
        if reset and needs_encoding(X):
            self.encoder_ = TableEncoder()
            return self.encoder_._encode(Table.of(X), fit=True)[0]
        if self.encoder_ is None and scipy.sparse.issparse(X):
            if not reset:
                check_is_fitted(self)
            X = validate_data(
                self, X, reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32]
            )
            if reset and X.shape[1] > MAX_REDUCED_WIDTH:
                self.projection_ = Projection.of(X)
            return X.toarray() if self.projection_ is None else self.projection_(X)
        if not reset and self.encoder_ is None and needs_encoding(X):
            check_is_fitted(self)
            if (known := self._columns).names is not None and known.medians is not None:
                X = with_medians(X, known.names, known.medians)
        X = super()._check_features(X, reset)
        return X if self.projection_ is None else self.projection_(to_numpy(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def record_columns(self, names: Sequence[str] | None, medians: Floats | None = None) -> None:
        super().record_columns(names, medians)
        self.metric_.record_columns(names, medians)

    def _record_encoder(self, encoder: TableEncoder) -> None:
        super()._record_encoder(encoder)
        self.metric_._record_encoder(encoder)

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
        """For each row, the probability that it truly belongs to each class.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n, d)
            Rows with the columns that the model was fitted on.

        Returns
        -------
        array of shape (n, c)
            The probabilities, with columns in the order of `classes_`.
        """
        proba: Floats = self._over_blocks(lambda block: self.ensemble_(block), X)
        return proba

    def predict(self, X: Any) -> Any:
        """The likeliest true class of each row."""
        codes = self._over_blocks(lambda block: self.ensemble_(block).argmax(axis=1), X)
        return self.classes_[codes]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose predicted class equals their label.

        Parameters
        ----------
        X : array, sparse matrix or table of shape (n, d)
            The rows to classify.
        y : array of shape (n,)
            Their labels, which are taken as true. Wrong ones lower the score.
        sample_weight : array of shape (n,), optional
            How much each row counts.

        Returns
        -------
        float
            The accuracy, from 0 to 1.
        """
        check_is_fitted(self)
        y, sample_weight = (to_numpy(v) if is_foreign(v) else v for v in (y, sample_weight))
        check_comparable(y, self.classes_)
        return float(super().score(X, y, sample_weight))
