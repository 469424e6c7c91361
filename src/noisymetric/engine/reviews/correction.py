"""How the unreviewed audit errs, learned from the reviewed items.

    P(true k | x, label j) = softmax_k(Σₑ aₑ scoreₑ(x, k) + D[j, k])

The prior on a and D is Gaussian, and centred on the unreviewed audit. The fit is conditional on x
and j, so choosing the reviewed items by them does not bias it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.special import logsumexp, softmax

from noisymetric.core.arrays import Bools, Floats, Ints, exp_floored
from noisymetric.core.blocks import block_slices
from noisymetric.core.optimize import minimize, warn_not_converged
from noisymetric.engine.reviews.evidence import Evidence
from noisymetric.noise.labels import ScorePrior

SCORE_PRECISION, LABEL_PRECISION, CELL_PRECISION = 4.0, 1.0, 1.0
METROPOLIS_STEPS = 25
_MAX_ITER = 2000


def design(evidence: Evidence, items: Ints) -> scipy.sparse.csr_array:
    """A row for each candidate of each item, and a column for each parameter: a, then D."""
    scores, cells = evidence.scores[items], evidence.cells[items].ravel()
    at, shape = np.arange(len(cells)), (len(cells), int(evidence.cells.max()) + 1)
    marks = scipy.sparse.csr_array((np.ones(len(cells)), (at, cells)), shape)[:, 1:]
    dense = scipy.sparse.csr_array(scores.reshape(len(cells), scores.shape[2]))
    return scipy.sparse.hstack([dense, marks], "csr", np.float64)


def correction_prior(n_scores: int, n_parameters: int) -> ScorePrior:
    precision = np.full(n_parameters, CELL_PRECISION)
    precision[:n_scores], precision[1] = SCORE_PRECISION, LABEL_PRECISION
    return ScorePrior(np.eye(1, n_parameters)[0], np.diag(precision))


def review_log_likelihood(
    parameters: Floats, A: scipy.sparse.csr_array, possible: Bools
) -> tuple[float, Floats]:
    """That each item's true class is one of its ``possible`` candidates; and the gradient."""
    logits = (A @ parameters).reshape(possible.shape)
    allowed = np.where(possible, logits, -np.inf)
    value = np.sum(logsumexp(allowed, axis=1) - logsumexp(logits, axis=1))
    return float(value), A.T @ (softmax(allowed, axis=1) - softmax(logits, axis=1)).ravel()


def information(parameters: Floats, A: scipy.sparse.csr_array, n_candidates: int) -> Floats:
    """Fisher's: the sum over items of the covariance of their rows of ``A``."""
    proba = softmax((A @ parameters).reshape(-1, n_candidates), axis=1)
    weighted = scipy.sparse.diags_array(proba.ravel()) @ A
    by_item = scipy.sparse.kron(scipy.sparse.eye_array(len(proba)), np.ones((1, n_candidates)))
    means = by_item @ weighted
    return np.asarray((A.T @ weighted - means.T @ means).toarray())


@dataclass(frozen=True)
class Correction:
    parameters: Floats
    """The likeliest ones."""
    A: scipy.sparse.csr_array
    possible: Bools
    prior: ScorePrior

    @classmethod
    def fit(cls, evidence: Evidence, items: Ints, possible: Bools) -> Self:
        A = design(evidence, items)
        prior = correction_prior(evidence.scores.shape[2], A.shape[1])
        if not len(items):
            return cls(prior.mean, A, possible, prior)
        # In units of the standard errors at the start, the problem is well scaled.
        start = information(prior.mean, A, possible.shape[1]) + prior.precision
        unit = start.diagonal() ** -0.5

        def loss(step: Floats) -> tuple[float, Floats]:
            parameters = prior.mean + unit * step
            value, gradient = review_log_likelihood(parameters, A, possible)
            penalty, pull = prior.penalty(parameters)
            return penalty - value, unit * (pull - gradient)

        solution = minimize(loss, np.zeros(len(unit)), _MAX_ITER, 1e-8)
        if not solution.converged:
            warn_not_converged("The fit to the reviews", solution.n_iter, _MAX_ITER)
        return cls(prior.mean + unit * solution.x, A, possible, prior)

    def proba(self, evidence: Evidence) -> Floats:
        """For the candidates of every item."""
        a, D = np.split(self.parameters, [evidence.scores.shape[2]])
        logits = evidence.scores @ a.astype(np.float32) + np.append(0, D)[evidence.cells]
        return np.asarray(softmax(logits, axis=1))

    def log_posterior(self, parameters: Floats) -> Floats:
        """For each column, up to a constant."""
        total = -self.prior.precision.diagonal() @ (parameters.T - self.prior.mean).T ** 2 / 2
        (n, K), single = self.possible.shape, parameters.astype(np.float32)
        for block in block_slices(n, K * single.shape[1]):
            possible, A = self.possible[block], self.A[K * block.start : K * block.stop]
            logits = (A.astype(np.float32) @ single).reshape(*possible.shape, len(total))
            proba = exp_floored(logits - logits.max(axis=1, keepdims=True))
            allowed = np.einsum("iks,ik->is", proba, possible.astype(np.float32))
            total += np.log(allowed / proba.sum(axis=1)).sum(0, np.float64)
        return np.asarray(total)

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(parameters, count), from the posterior.

        A Gaussian around the peak (Laplace) ignores the reviews that the peak explains for certain,
        though they rule out one whole side of it. So its draws only start Metropolis chains, whose
        proposals leave that Gaussian as it is (Crank-Nicolson).
        """
        peak, precision = self.parameters[:, None], self.prior.precision
        if len(self.possible):
            precision = precision + information(self.parameters, self.A, self.possible.shape[1])
        root = scipy.linalg.solve_triangular(scipy.linalg.cholesky(precision), np.eye(len(peak)))

        def excess(normal: Floats) -> Floats:
            return np.asarray(self.log_posterior(peak + root @ normal) + np.sum(normal**2, 0) / 2)

        current = rng.normal(size=(len(peak), count))
        height = excess(current)
        for angle in np.pi / 2 * rng.random((METROPOLIS_STEPS, count)):
            proposed = np.cos(angle) * current + np.sin(angle) * rng.normal(size=current.shape)
            reached = excess(proposed)
            taken = reached - height > -rng.exponential(size=count)
            current[:, taken], height[taken] = proposed[:, taken], reached[taken]
        return np.asarray(peak + root @ current)
