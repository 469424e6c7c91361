"""A classifier that does not trust its training labels. The method is in `engine.classes`."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from noisymetric.columns.roles import take_roles
from noisymetric.core.arrays import Floats, Ints, is_foreign, to_numpy
from noisymetric.core.blocks import map_blocks
from noisymetric.core.errors import NoVerdictWarning
from noisymetric.core.parts import Parts, is_lazy
from noisymetric.core.validation import Seed
from noisymetric.core.warn import warn
from noisymetric.engine.reviews.rejudging import warn_of_reviews
from noisymetric.learners.base import EmbeddingLearner
from noisymetric.learners.robust.classifier_fit import finisher
from noisymetric.learners.robust.classifier_parts import fitter_for
from noisymetric.learners.robust.label_base import LabelNoiseMixin
from noisymetric.learners.robust.latent_kissme import LatentKISSME
from noisymetric.learners.robust.table_model import TableModel
from noisymetric.predict.ensemble import Ensemble
from noisymetric.supervision.kinds import check_comparable
from noisymetric.supervision.reviews import check_reviewed_labels


class RobustMetricClassifier(ClassifierMixin, LabelNoiseMixin, TableModel):
    """Predict true classes from training labels that are partly wrong, with nothing to tune.

    It learns a distance, lets several simple classifiers judge each label without having seen it,
    and then trains them on the classes that it believes. `transform` and the distance methods are
    those of the learned distance. See `docs/classifier.md`.

    Parameters
    ----------
    metric : learner, optional
        What learns the distance: any unfitted noisymetric learner that learns from classes and has
        `transform`. By default, `LatentKISSME`.
    random_state : int or generator, optional
        Seeds the split of the rows into folds, and `metric` if that has no seed of its own.
    keep_columns : names (in an array, positions), or "*" for all
        Columns to use even if they give the label away. Any other that does is set aside with a
        warning: new rows have the same columns, but that one's values count for nothing.
    order : sequence, optional
        For ratings: the grades from one end of the scale to the other. A near miss is then
        expected more than a far one. `classes_` stays sorted. See `docs/ratings.md`.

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
        contradict is put down to classes that overlap. It is NaN unless `reliable_` or reviewed.
    noise_range_ : array of shape (2,)
        From a floor on that share, to 1: the features give no ceiling.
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
    _saved = ("ensemble_", "twins_", "spared_")
    twins_: Ints | None = None
    spared_: Ints | None = None
    ensemble_: Ensemble

    def __init__(
        self,
        metric: EmbeddingLearner | None = None,
        *,
        random_state: Seed = None,
        keep_columns: Any = None,
        order: Any = None,
    ) -> None:
        super().__init__(metric, random_state=random_state, keep_columns=keep_columns)
        self.order = order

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
            It may also name a column of `X`. Of a table with a column `split`, only the training
            split is learned from.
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
        X, y, split = take_roles(X, y)
        fit = fitter_for(X)(self, X, y, groups, sample_weight, None, reviewed, split)
        self.metric_ = finisher(self, fit.X, fit.training)().metric_
        if not self.reliable_:
            message = (
                "The features say too little about the labels to judge them or to predict them."
            )
            warn(message, NoVerdictWarning)
        if reviews := check_reviewed_labels(reviewed, self.classes_, len(fit.X)):
            warn_of_reviews(found := fit.rejudged(reviews), self.classes_)
            self.__dict__.update(vars(fit.with_reviews(found)[0]))
        return self

    def _over_blocks(self, func: Any, X: Any) -> Any:
        if is_lazy(X):
            return np.concatenate(Parts.of(X).map(partial(self._over_blocks, func)))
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
