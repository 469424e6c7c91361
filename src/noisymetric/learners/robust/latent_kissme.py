"""LatentKISSME: KISSME with a latent true class for each row.

One wrong label spoils all of a row's pairs at once, so the latent variable belongs on the row, as
in Lawrence and Schölkopf (2001). Given soft labels, KISSME's two covariances are twice the
within-class and twice the total covariance, so each round of EM is in closed form and costs
O(nd² + ndc), with no pair formed.
"""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy.special import softmax

from noisymetric.core.arrays import Array, Floats, Ints, to_float64
from noisymetric.core.linalg import blend_with_euclidean, psd_factor, resize, scaled_to
from noisymetric.core.neighbors import nearest_by, sq_distances
from noisymetric.core.rows import Rows, prepare, spread_sample
from noisymetric.core.validation import Seed, check_option, check_rng
from noisymetric.learners.base import LinearLearner
from noisymetric.learners.robust.label_base import LabelNoiseMixin
from noisymetric.predict.latent_classes import MAX_ITER, TOL, LatentFit, solve_latent_classes
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.order import check_order

Blend = bool | Literal["auto"]

MAX_BLENDED_CLASSES = 20
"""By default, more classes are taken for identities: the metric must then serve new ones, which the
neighbours of the training rows cannot judge."""
BLENDS = np.array([0.0, 0.1, 0.25, 0.5, 0.75, 0.9])
_BLEND_ROWS = 1000
_BLEND_NEIGHBORS = 8
_BLEND_TEMPER = 0.3


def kiss_weights(separation: Floats, n_classes: int) -> Floats:
    """``√(1 − 1/λ)`` for each discriminant direction that separates, with λ = 1 + separation."""
    separation = separation[: n_classes - 1]
    separation = separation[: max(np.count_nonzero(separation > 1e-9), 1)] + 1e-12
    return np.asarray(np.sqrt(separation / (1 + separation)))


def choose_blend(rows: Rows, fit: LatentFit, given: Ints, weights: Floats, scale: float) -> float:
    """The share of Euclidean distance: a mean of `BLENDS`, weighted by how well the nearest
    neighbours under each predict the given labels of a bounded sample."""
    sample = spread_sample(len(given), _BLEND_ROWS)
    Z, posterior, model = rows.take(sample), fit.posterior[sample], fit.gaussians
    queries = to_float64(model.held_out_positions(Z, posterior))[:, : len(weights)] * weights
    Z = to_float64(Z)
    learned = sq_distances(queries, Z @ model.whitener[: len(weights)].T * weights) / scale
    euclidean = sq_distances(Z, Z) / np.trace(fit.total)
    learned, euclidean = learned.astype(np.float32), euclidean.astype(np.float32)
    agreement = fit.transition.columns(given[sample]) @ posterior.dense(len(model.sizes)).T
    # No row is its own neighbour, and every blend holds some of the learned distance.
    np.fill_diagonal(learned, np.inf)
    k, scores = min(_BLEND_NEIGHBORS, len(sample) - 1), []
    for blend in BLENDS:
        D = learned + float(blend / (1 - blend)) * euclidean
        _, neighbors = nearest_by(D.__getitem__, D.shape, k)
        votes = np.take_along_axis(agreement, neighbors, axis=1).mean(axis=1)
        scores.append(np.log(votes + 0.1 / len(model.sizes)).sum())
    return float(softmax(_BLEND_TEMPER * np.array(scores)) @ BLENDS)


def latent_metric(rows: Rows, fit: LatentFit, given: Ints, blend: Blend = "auto") -> Floats:
    """KISSME's metric for the posterior labels.

    It has rank below c, unless some Euclidean distance is blended in.
    """
    model, separation = fit.gaussians.discriminant()
    fit, weights = replace(fit, gaussians=model), kiss_weights(separation, len(model.sizes))
    L = weights[:, None] * fit.gaussians.whitener[: len(weights)]
    if not (len(fit.gaussians.sizes) <= MAX_BLENDED_CLASSES if blend == "auto" else blend):
        return L
    scale = float(np.sum(L @ fit.total * L))
    share = choose_blend(rows, fit, given, weights, scale)
    return blend_with_euclidean(L, fit.total, max(share, 1e-9))


def along_the_scale(L: Floats, fit: LatentFit, places: Floats) -> Floats:
    """``L`` with one more direction, which counts as much as all of its own: the one that best
    predicts the ``places`` of the true grades."""
    model, separation = fit.gaussians.discriminant()
    offsets = model.sizes * (places - np.average(places, weights=model.sizes))
    slope = (offsets @ model.centres / (1 + separation)) @ model.whitener
    both = np.vstack([scaled_to(part, fit.total, 0.5) for part in (L, slope[None])])
    return psd_factor(both.T @ both)[: len(L)]


class LatentKISSME(LabelNoiseMixin, LinearLearner):
    """Learn a distance from class labels that are partly wrong.

    It takes each class for a Gaussian cloud and each row's true class for unknown, and estimates
    the two in turn. The distance stretches the directions that separate the true classes. It is
    fast, and serves a few large classes as well as thousands with a few rows each. See
    `docs/latent-kissme.md`.

    Parameters
    ----------
    n_components : int, optional
        How many columns `transform` returns, the most useful first. By default, all.
    blend : "auto" or bool
        Whether to mix in some Euclidean distance, which keeps an output column for each feature.
        Without it there are fewer columns than classes. `"auto"` mixes for up to 20 classes.
    max_iter : int
        The most rounds to run.
    tol : float
        Stop when a round moves the given labels' probabilities by less than this, on average.
    random_state : int or generator, optional
        Accepted so that learners can be swapped. The fit is the same for every seed.
    order : sequence, optional
        For ratings: the grades from one end of the scale to the other. The distance then puts
        near grades nearer than far ones.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map: `transform(X)` is `(X - mean_) @ components_.T`.
    mean_ : array of shape (d,)
        The point that `transform` moves to the origin.
    classes_ : array of shape (c,)
        The distinct labels, sorted.
    label_proba_ : array of shape (n, c)
        For each training row, the probability that it truly belongs to each of `classes_`, given
        its features and its label. It is not saved in a model file.
    noise_matrix_ : array of shape (c, c)
        Entry `[k, a]` is the probability that a row of true class k is labelled a.
    noise_rate_ : float
        The estimated share of wrong labels.
    n_iter_ : int
        The number of rounds that ran.
    converged_ : bool
        False if the fit stopped at `max_iter`.

    References
    ----------
    The method is this library's own. It combines KISSME (Köstinger et al. 2012) with the
    label-noise model of Lawrence and Schölkopf (2001).

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([20, 20], centers=[[0, 0], [8, 8]], shuffle=False, random_state=0)
    >>> y[3] = 1  # a wrong label
    >>> metric = nm.LatentKISSME().fit(X, y)
    >>> metric.transform(X).shape
    (40, 2)
    >>> print(metric.label_proba_[3].argmax())  # the true class of that row
    0
    """

    _libraries = ("device", "dask")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        blend: Blend = "auto",
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        random_state: Seed = None,
        order: Any = None,
    ) -> None:
        self.n_components = n_components
        self.blend = blend
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.order = order

    def _check_params(self) -> None:
        super()._check_params()
        check_option("blend", self.blend, ("auto", True, False))

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        check_rng(self.random_state)
        rows, order = prepare(X), check_order(self.order, labels.classes)
        fit = solve_latent_classes(rows, labels, self.max_iter, self.tol)
        L = latent_metric(rows, fit, labels.codes, self.blend)
        if order is not None:
            L = along_the_scale(L, fit, order.places(labels.classes))
        self._set_metric(rows, resize(L, self.n_components))
        self._set_noise(fit.posterior, fit.transition, labels)
        self._record_convergence(fit.n_iter, fit.converged)
