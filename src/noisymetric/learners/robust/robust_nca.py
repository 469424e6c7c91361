"""Robust NCA (Wang and Tan 2014): NCA with a latent true label for each row, fitted by EM.

Neighbour j votes with its posterior Q_j, and the vote is seen through the noise matrix T:

    maximise  Σ_i log Σ_j p_ij Σ_k Q_jk T[k, given_i]  −  λ‖Δ‖²  −  μ‖u‖²,   L = (L₀ + Δ) diag(eᵘ)

L₀ comes from `LatentKISSME`. A free L has enough entries to memorise wrong labels, so Δ is held
tightly, and the d feature weights u loosely. docs/robust-nca.md lists the departures from the
slides; `robust_nca_paper` holds their own updates.
"""

import logging
from dataclasses import dataclass
from typing import Literal

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints
from noisymetric.core.blocks import blocks_own_the_cores
from noisymetric.core.linalg import blend_with_euclidean, resize, scaled_to
from noisymetric.core.optimize import minimize
from noisymetric.core.rows import Rows, prepare
from noisymetric.core.softmax import Affinity
from noisymetric.core.validation import Seed, check_option, check_rng, check_size
from noisymetric.engine.classes.verdicts import judge
from noisymetric.engine.classes.weighing import weigh_scorers
from noisymetric.learners.base import LinearLearner
from noisymetric.learners.neighborhood import (
    BATCH_SIZE,
    batch_votes,
    check_batch_size,
    make_batches,
    mean_log_likelihood,
    table_affinity,
)
from noisymetric.learners.robust.label_base import LabelNoiseMixin
from noisymetric.learners.robust.latent_kissme import MAX_BLENDED_CLASSES, latent_metric
from noisymetric.learners.robust.robust_nca_paper import NeighborFit, solve_as_printed
from noisymetric.noise.labels import START_RATE
from noisymetric.noise.posterior import Posterior, kept_classes
from noisymetric.noise.transition import Transition
from noisymetric.predict.latent_classes import LatentFit, solve_latent_classes
from noisymetric.predict.scorers.base import HeldOut
from noisymetric.predict.scorers.gaussian import floored, score_depth
from noisymetric.predict.scorers.vote import vote_scores
from noisymetric.supervision.labels import Labels

logger = logging.getLogger(__name__)

START_SIZE = 10.0
"""The mean squared norm of the embedded rows at the start."""
EUCLIDEAN_SHARE = 0.5
"""Of L₀, so that directions in which the class means agree can still be found."""
WEIGHT_PENALTY = 5.0
STEPS_PER_ROUND = 12
MAX_PAPER_CELLS = 20_000_000


@dataclass(frozen=True)
class Objective:
    """The loss for fixed Q and T. Its argument stacks ``√μ·u`` on ``√λ·Δ``, with λ = d²/4."""

    rows: Rows
    given: Ints
    batches: list[Ints]
    start: Floats
    posterior: Posterior
    transition: Transition

    def _parts(self, x: Floats) -> tuple[Floats, Floats]:
        weights = np.exp(np.clip(x[0] / np.sqrt(WEIGHT_PENALTY), -30, 10))
        return (self.start + x[1:] * 2 / x.shape[1]) * weights, weights

    def map(self, x: Floats) -> Floats:
        return self._parts(x)[0]

    def _affinity(self, batch: Ints, reference: Array) -> Affinity:
        present, local = np.unique(self.given[batch], return_inverse=True)
        votes = self.posterior[batch].sparse(self.transition.n_classes)
        return table_affinity((votes @ self.transition.columns(present).T).T, local, reference)

    def __call__(self, x: Floats) -> tuple[float, Floats]:
        (L, weights), n = self._parts(x), len(self.given)
        value, by_map = mean_log_likelihood(L, self.rows, self.batches, self._affinity)
        by_weights = np.sum(by_map * L, axis=0) / np.sqrt(WEIGHT_PENALTY)
        gradient = np.vstack([by_weights, by_map * weights * 2 / x.shape[1]])
        return float(np.sum(x**2)) / n - value, 2 * x / n - gradient


def held_out_votes(
    L: Floats, rows: Rows, batches: list[Ints], posterior: Posterior, n_classes: int
) -> HeldOut:
    """Scores from the neighbours' posteriors, ``p_ik = Σ_j p_ij Q_jk``."""
    keep = kept_classes(rows.shape[0], n_classes)
    parts = [
        Posterior.from_dense(batch_votes(L, rows, batch, posterior[batch].dense(n_classes)), keep)
        for batch in batches
    ]
    votes = Posterior(np.vstack([p.classes for p in parts]), np.vstack([p.proba for p in parts]))
    place = np.argsort(np.concatenate(batches))
    return lambda at: vote_scores(votes[place[at]].dense(n_classes))


def start_from(rows: Rows, latent: LatentFit, given: Ints, n_components: int | None) -> Floats:
    L = latent_metric(rows, latent, given)
    if len(latent.gaussians.sizes) <= MAX_BLENDED_CLASSES:
        L = blend_with_euclidean(L, latent.total, EUCLIDEAN_SHARE)
    return scaled_to(L[:n_components], latent.total, START_SIZE)


@blocks_own_the_cores()
def solve_stable(
    rows: Rows,
    labels: Labels,
    n_components: int | None,
    batches: list[Ints],
    max_iter: int,
    tol: float,
) -> NeighborFit:
    """EM in which the E-step weighs the neighbour vote against LatentKISSME's Gaussians.

    Their scores never saw the row's label, which keeps it from echoing back through its neighbours.
    """
    latent, given = solve_latent_classes(rows, labels), labels.codes
    noise, depth = latent.transition.at_least(START_RATE), score_depth(labels.n_classes)

    def gaussians(at: Ints) -> Floats:
        return floored(latent.gaussians.held_out_scores(rows.take(at), latent.posterior[at]), depth)

    def e_step(L: Floats, current: Posterior) -> tuple[Posterior, Transition]:
        votes = held_out_votes(L, rows, batches, current, labels.n_classes)
        evidence = {"gaussian": gaussians, "vote": votes}
        weighed = weigh_scorers(evidence, labels, noise)
        posterior = judge(weighed, labels)[0].posterior
        return posterior, noise.refit(labels, posterior)

    L = start = start_from(rows, latent, given, n_components)
    posterior, transition = e_step(L, latent.posterior)
    x: Floats = np.zeros((len(L) + 1, L.shape[1]))
    n_iter, converged = 0, False
    while n_iter < max_iter and not converged:
        n_iter += 1
        logger.info("Robust NCA: round %d", n_iter)
        objective = Objective(rows, given, batches, start, posterior, transition)
        step = minimize(objective, x, STEPS_PER_ROUND, 3e-4)
        x, L, previous = step.x, objective.map(step.x), posterior
        posterior, transition = e_step(L, posterior)
        converged = step.converged and np.abs(posterior.of(given) - previous.of(given)).mean() < tol
    return NeighborFit(L, posterior, transition, n_iter, converged)


class RobustNCA(LabelNoiseMixin, LinearLearner):
    """Learn a distance for nearest neighbours from class labels that are partly wrong.

    In turn, it estimates each row's true class, and moves the distance so that a row's neighbours
    predict its label, allowing for wrong ones. It is slower than `LatentKISSME`, and better where
    classes are curved or made of several clusters. See `docs/robust-nca.md`.

    Parameters
    ----------
    n_components : int, optional
        How many columns `transform` returns. By default, up to as many as there are features.
    solver : {"stable", "paper"}
        `"paper"` runs the updates on the authors' slides, for comparison. It scores lower.
    batch_size : int or None
        With more rows than this, they are split into random batches, and a row's neighbours come
        from its own batch. None compares all rows, in a time that grows with n².
    max_iter : int
        The most rounds to run.
    tol : float
        Stop when a round moves the given labels' probabilities by less than this, on average.
    random_state : int or generator, optional
        Seeds the split into batches.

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
        The estimated share of wrong labels. It runs low; `audit_labels` gives a better estimate.
    n_iter_ : int
        The number of rounds that ran.
    converged_ : bool
        False if the fit stopped at `max_iter`.

    References
    ----------
    Wang and Tan (2014), *AAAI*, as described on the authors' slides. It builds on neighbourhood
    components analysis (Goldberger et al. 2005). The default solver is this library's own variant.

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([20, 20], centers=[[0, 0], [8, 8]], shuffle=False, random_state=0)
    >>> y[3] = 1  # a wrong label
    >>> metric = nm.RobustNCA(n_components=1, random_state=0).fit(X, y)
    >>> metric.transform(X).shape
    (40, 1)
    >>> print(metric.label_proba_[3].argmax())  # the true class of that row
    0
    """

    _libraries = ("device",)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        solver: Literal["stable", "paper"] = "stable",
        batch_size: int | None = BATCH_SIZE,
        max_iter: int = 30,
        tol: float = 0.03,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_params(self) -> None:
        super()._check_params()
        check_option("solver", self.solver, ("stable", "paper"))
        check_batch_size(self.batch_size)

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        if self.solver == "paper":
            cells = len(labels) * labels.n_classes
            instead = 'solver="stable"'
            check_size('solver="paper"', cells, MAX_PAPER_CELLS, "rows × classes", instead)
        rows = prepare(X)
        batches = make_batches(labels.codes, self.batch_size, check_rng(self.random_state))
        solve = solve_as_printed if self.solver == "paper" else solve_stable
        fit = solve(rows, labels, self.n_components, batches, self.max_iter, self.tol)
        self._set_metric(rows, resize(fit.L, self.n_components))
        self._set_noise(fit.posterior, fit.transition, labels)
        self._record_convergence(fit.n_iter, fit.converged)
