"""The steps that fit a `RobustMetricClassifier`, which the audits of labels and votes share."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from noisymetric.columns.giveaways import find_giveaways
from noisymetric.core.arrays import Array, Floats, Ints, full_precision, take_rows, to_numpy
from noisymetric.core.blocks import blocks_own_the_cores
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.parts import Parts
from noisymetric.core.rows import prepare
from noisymetric.core.validation import check_rng
from noisymetric.core.warn import warn
from noisymetric.engine.classes.learning import Learned, learn
from noisymetric.engine.classes.retraining import noise_of, retrain, suggest_anew, with_reviews
from noisymetric.engine.classes.selection import Metric, ScorerPool
from noisymetric.engine.classes.unseen import find_for_every_row, scored_here
from noisymetric.engine.findings import ClassFindings
from noisymetric.engine.reviews.choosing import strata_of
from noisymetric.engine.reviews.evidence import Evidence, label_evidence, without_features
from noisymetric.engine.reviews.rejudging import rejudge
from noisymetric.engine.reviews.weighing import Weighing
from noisymetric.learners.base import EmbeddingLearner
from noisymetric.learners.devices import uses_device
from noisymetric.learners.learned_space import LearnedSpace
from noisymetric.learners.robust.label_base import LabelNoiseMixin
from noisymetric.learners.robust.latent_kissme import LatentKISSME
from noisymetric.learners.robust.table_model import (
    id_groups,
    note_columns,
    set_aside,
    share_columns,
    unfitted_metric,
)
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.ratings import blank_noise
from noisymetric.noise.transition import MIN_RATE, Transition
from noisymetric.predict.latent_classes import TOL
from noisymetric.predict.scorers.ridge import EXACT_ROWS
from noisymetric.predict.spaces import Space, StandardSpace
from noisymetric.supervision.labels import UNLABELLED, Labels
from noisymetric.supervision.order import check_order
from noisymetric.supervision.proba import check_proba
from noisymetric.supervision.reviews import Reviews, check_reviewed_labels
from noisymetric.supervision.splits import check_split, in_training
from noisymetric.supervision.training import Training, gather_training, labels_with_gaps
from noisymetric.supervision.unlabelled import warn_if_unlabelled

if TYPE_CHECKING:
    from noisymetric.learners.robust.classifier import RobustMetricClassifier

Classifier: TypeAlias = "RobustMetricClassifier"
ROUGH_TOL = 0.02
"""On many rows, the default metric's later rounds take most of its time and help no scorer."""


def _as_metric(learner: EmbeddingLearner) -> Metric:
    """``learner`` was fitted on class codes, of which it may have seen only some."""
    found = learner.posterior_ if isinstance(learner, LabelNoiseMixin) else None
    cleaned = found and Posterior(learner.classes_[found.classes], found.proba)
    return Metric(LearnedSpace(learner), cleaned)


def _for_codes(metric: EmbeddingLearner, labels: Labels) -> EmbeddingLearner:
    """A copy to fit on the codes of ``labels``. It knows their order, if it can use one."""
    copied: EmbeddingLearner = clone(metric)
    if isinstance(copied, LatentKISSME) and labels.order is not None:
        copied.order = np.argsort(labels.order.places(labels.classes), kind="stable").tolist()
    elif getattr(copied, "order", None) is not None:
        raise ValueError("Give the order to the classifier or the audit, and not to its metric.")
    return copied


def fit_metric(model: Classifier, X: Array, training: Training) -> ScorerPool:
    """The scorers to choose from, on the training rows of the checked features ``X``. The metric is
    fitted if they need it, and otherwise by `finisher`."""
    rng, labels = check_rng(model.random_state), training.labels
    metric = _for_codes(unfitted_metric(model, LatentKISSME(), rng), labels)
    if isinstance(metric, LatentKISSME) and metric.tol == TOL and len(labels) > EXACT_ROWS:
        metric.tol = ROUGH_TOL
    X = X if len(labels) == X.shape[0] else take_rows(X, training.rows)
    host, model.metric_ = to_numpy(X), clone(metric)
    own = X if uses_device(metric) else host
    warn_if_unlabelled(host, labels)

    def on_all() -> Metric:
        return _as_metric(model.metric_.fit(own, labels.codes))

    def on_part(at: Ints) -> Metric | None:
        try:
            return _as_metric(clone(metric).fit(take_rows(own, at), labels.codes[at]))
        except TooLittleDataError:
            return None

    return ScorerPool(host, labels, on_all, on_part, rng, X)


@full_precision()
@blocks_own_the_cores()
def with_metric(model: Classifier, rows: Floats, codes: Ints) -> Classifier:
    """A copy whose metric is fitted to its training ``rows``."""
    model = copy.copy(model)
    model.metric_ = clone(model.metric_).fit(rows, codes)
    share_columns(model)
    return model


def finisher(model: Classifier, X: Floats | Parts, training: Training) -> Callable[[], Classifier]:
    """What gives a copy with a fitted metric, whether or not a scorer has needed that. It keeps the
    rows as they are now."""
    if model.metric_.__sklearn_is_fitted__():
        return partial(copy.copy, model)
    return partial(with_metric, model, X[training.rows], training.labels.codes)


def _record(model: Classifier, found: ClassFindings, noise: Transition) -> None:
    model.posterior_, model.transition_ = found.posterior, noise
    model.noise_rate_ = float(np.nanmean(found.p_wrong * found.counted))
    model.noise_range_, model.reliable_ = np.array(found.noise_range), found.reliable
    model._check_result()
    if not found.reliable and found.reviewed is None:
        model.noise_rate_ = np.nan
    model.classes_ = found.classes


@blocks_own_the_cores()
def relearn(
    started: Classifier,
    X: Floats | Parts,
    training: Training,
    found: ClassFindings,
    predicted: Ints,
    spaces: dict[str, Space],
    weights: Mapping[str, float],
) -> tuple[Classifier, ClassFindings]:
    """A copy that has learned the classes as they are ``found`` now, and its suggestions for rows
    without a label. ``predicted`` is what each row's features alone said."""
    model, labels, rows = copy.copy(started), training.labels, training.rows
    is_whole = isinstance(X, np.ndarray) and np.array_equal(rows, np.arange(len(X)))
    seen: Any = X if is_whole else X[rows]
    try:
        model.metric_ = _for_codes(model.metric_, labels).fit(seen, labels.codes)
    except TooLittleDataError as error:
        warn(f"The distance cannot learn the corrected labels, and stays as it was. {error}")
    share_columns(model)
    noise = noise_of(training, found.posterior)
    spaces = spaces | {"metric": LearnedSpace(model.metric_)}
    model.ensemble_ = retrain(
        spaces,
        weights,
        seen,
        labels,
        found.posterior[rows],
        noise,
        predicted[rows],
        found.stray_proba[rows],
    )
    if model.twins_ is not None:
        # Reviews may have added classes.
        moved, twins = found.codes_of(started.classes_), np.arange(len(found.classes))
        twins[moved] = moved[model.twins_]
        model.twins_, model.spared_ = twins, moved[model.spared_]
    _record(model, found := suggest_anew(model.ensemble_, X, found), noise)
    return model, found


@dataclass(frozen=True, eq=False)
class LabelFit:
    """A classifier that has seen no review, with its checked rows."""

    model: Classifier
    X: Floats | Parts
    training: Training
    findings: ClassFindings
    set_aside: list[str]
    alike: pd.DataFrame | None
    keys: Ints | None = None
    """Of rows that are read in parts: equal ones have the same."""

    @cached_property
    def evidence(self) -> Evidence:
        X, training, spaces = self.X, self.training, self.model.ensemble_.spaces
        if not self.findings.reliable:
            return without_features(training.item, training.said, training.labels.shares)
        space = spaces.get("sphere") or spaces.get("standard")
        space = space or StandardSpace.of(prepare(X if self.keys is None else X[training.rows]))
        return label_evidence(X, space, training, self.findings.posterior, self.model.transition_)

    def with_reviews(self, found: ClassFindings) -> tuple[Classifier, ClassFindings]:
        """The model hears nothing of the reviews outside the training split."""
        assert found.reviews is not None
        if (heard := self.training.learnable[found.reviews.case]).all():
            return self._relearn(found)
        if not heard.any():
            return finisher(self.model, self.X, self.training)(), found
        model = self._relearn(self.rejudged(found.reviews.only(heard)))[0]
        same = len(model.classes_) == len(found.classes)
        return model, suggest_anew(model.ensemble_, self.X, found) if same else found

    def rejudged(self, reviews: Reviews) -> ClassFindings:
        strata = strata_of(self.findings.p_wrong, self.training.item)
        return rejudge(self.findings, Weighing(self.evidence, reviews), strata)

    def _relearn(self, found: ClassFindings) -> tuple[Classifier, ClassFindings]:
        ensemble, training = self.model.ensemble_, with_reviews(self.training, found)
        predicted = found.codes_of(self.findings.classes)[self.evidence.predicted]
        weights = {one.name: one.weight for one in ensemble.members}
        spaces = ensemble.spaces
        model, found = relearn(self.model, self.X, training, found, predicted, spaces, weights)
        return finisher(model, self.X, self.training)(), found


@full_precision()
@blocks_own_the_cores()
def learn_labels(
    model: Classifier,
    checked: Array,
    classes: NDArray[Any],
    codes: Ints,
    groups: Any,
    sample_weight: Any,
    proba: Any,
    split: NDArray[Any] | None = None,
) -> tuple[Floats, Training, Learned, list[str]]:
    """All that ``model`` needs in order to predict, from the rows that it has ``checked``. It gives
    those without the columns that it sets aside, and at the end the names of these."""
    order, learnable = check_order(model.order, classes), split is None or in_training(split)
    seen = np.where(learnable, codes, UNLABELLED)
    checked, aside = set_aside(model, checked, partial(find_giveaways, seen))
    host = to_numpy(checked)
    training = gather_training(host, classes, codes, groups, sample_weight, split).on_scale(order)
    if proba is not None:
        proba = check_proba(proba, classes, len(host), training.rows)[training.rows]
    own_metric = not isinstance(model.metric, LatentKISSME | None)
    learned = learn(fit_metric(model, checked, training), proba, own_metric)
    model.ensemble_, model.twins_, model.spared_ = learned.ensemble, learned.twins, learned.spared
    note_columns(model, host if split is None else host[learnable])
    return host, training, learned, aside


def settle(model: Classifier, found: ClassFindings, learned: Learned, labels: Labels) -> None:
    _record(model, found, learned.noise if learned.reliable else blank_noise(MIN_RATE, labels))


@full_precision()
def fit_labels(
    model: Classifier,
    X: Any,
    y: Any,
    groups: Any,
    sample_weight: Any,
    proba: Any,
    reviewed: Any,
    split: Any = None,
) -> LabelFit:
    """Fit ``model`` as if nothing were ``reviewed``, which is only checked, before the work. It
    sees nothing of the rows outside the training ``split``."""
    split = check_split(split, X)
    checked = model._start_fit(X, learnable := None if split is None else in_training(split))
    classes, codes = labels_with_gaps(y, checked.shape[0])
    check_reviewed_labels(reviewed, classes, len(codes))
    seen = codes if learnable is None else np.where(learnable, codes, UNLABELLED)
    groups = id_groups(model, X, seen) if groups is None else groups
    host, training, learned, aside = learn_labels(
        model, checked, classes, codes, groups, sample_weight, proba, split
    )
    proba = None if proba is None else check_proba(proba, classes, len(host), training.rows)
    found = find_for_every_row(scored_here(host, training, learned, proba), training, learned)
    settle(model, found, learned, training.labels)
    return LabelFit(model, host, training, found, aside, learned.alike)
