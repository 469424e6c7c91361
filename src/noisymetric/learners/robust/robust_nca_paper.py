"""Robust NCA by the updates on the slides of Wang and Tan (2014).

``γ[a, k]`` is P(true k | given a). Neighbour j votes with ``γ[given_j]``, so that
``p_ik = Σ_j p_ij γ[given_j, k]``. The E-step is ``α_ik ∝ p_ik γ[given_i, k]``; then L ascends
``Σ α_ik log p_ik``, and ``γ[a]`` becomes the mean of α over the rows labelled a.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from noisymetric.core.arrays import Array, Floats, Ints, like
from noisymetric.core.optimize import minimize
from noisymetric.core.rows import Rows
from noisymetric.core.softmax import Affinity
from noisymetric.learners.classic.nca import start_map
from noisymetric.learners.neighborhood import batch_votes, mean_log_likelihood
from noisymetric.noise.labels import START_RATE
from noisymetric.noise.posterior import Posterior
from noisymetric.noise.transition import Transition
from noisymetric.supervision.labels import Labels

STEPS_PER_ROUND = 10
_TINY = 1e-8


@dataclass(frozen=True)
class NeighborFit:
    """What both solvers of Robust NCA return."""

    L: Floats
    posterior: Posterior
    transition: Transition
    n_iter: int
    converged: bool


def class_votes(L: Floats, rows: Rows, batches: list[Ints], votes: Floats) -> Floats:
    """``p_ik`` for every row."""
    p = np.empty_like(votes)
    for batch in batches:
        p[batch] = batch_votes(L, rows, batch, votes[batch])
    return p


def expected_loss(
    L: Floats, rows: Rows, batches: list[Ints], votes: Floats, alpha: Floats
) -> tuple[float, Floats]:
    """The mean of ``−Σ_k α_ik log p_ik`` and its gradient.

    That is the kernel's gradient for the affinity ``A_ij = Σ_k α_ik γ[given_j, k] / p_ik``.
    """
    p = class_votes(L, rows, batches, votes)

    def affinity(batch: Ints, reference: Array) -> Affinity:
        left, right = like((alpha / p)[batch], reference), like(votes[batch].T, reference)
        return lambda block: left[block, :] @ right

    gradient = mean_log_likelihood(L, rows, batches, affinity)[1]
    return -float(np.sum(alpha * np.log(p))) / len(p), -gradient


def solve_as_printed(
    rows: Rows,
    labels: Labels,
    n_components: int | None,
    batches: list[Ints],
    max_iter: int,
    tol: float,
) -> NeighborFit:
    """The slides give no start. γ = I is a fixed point, so γ starts with mass off the diagonal."""
    given, n, c = labels.codes, len(labels), labels.n_classes
    L, start = start_map(rows, given, n_components), Transition.uniform(START_RATE, c)
    gamma = start.matrix

    def e_step() -> Floats:
        joint = class_votes(L, rows, batches, gamma[given]) * gamma[given]
        return np.asarray(joint / joint.sum(axis=1, keepdims=True))

    alpha, n_iter, converged = e_step(), 0, False
    while n_iter < max_iter and not converged:
        loss = partial(expected_loss, rows=rows, batches=batches, votes=gamma[given], alpha=alpha)
        L = minimize(loss, L, STEPS_PER_ROUND, 1e-4).x
        gamma = np.zeros((c, c))
        np.add.at(gamma, given, alpha)
        gamma = np.maximum(gamma / gamma.sum(axis=1, keepdims=True), _TINY)
        previous, alpha = alpha, e_step()
        change = np.abs(alpha - previous)[np.arange(n), given].mean()
        n_iter, converged = n_iter + 1, bool(change < tol)
    posterior = Posterior.from_dense(alpha, c)
    return NeighborFit(L, posterior, start.refit(labels, posterior), n_iter, converged)
