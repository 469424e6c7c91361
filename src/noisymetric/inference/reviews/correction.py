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

from noisymetric.core.arrays import Bools, Floats, Ints
from noisymetric.core.optimize import minimize, warn_not_converged
from noisymetric.inference.reviews.evidence import Evidence
from noisymetric.noise.labels import ScorePrior

SCORE_PRECISION, LABEL_PRECISION, CELL_PRECISION = 4.0, 1.0, 1.0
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
    """The likeliest parameters, and the precision of a Gaussian around them (Laplace)."""

    parameters: Floats
    precision: Floats

    @classmethod
    def fit(cls, evidence: Evidence, items: Ints, possible: Bools) -> Self:
        A = design(evidence, items)
        prior = correction_prior(evidence.scores.shape[2], A.shape[1])
        if not len(items):
            return cls(prior.mean, prior.precision)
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
        parameters = prior.mean + unit * solution.x
        return cls(parameters, information(parameters, A, possible.shape[1]) + prior.precision)

    def proba(self, evidence: Evidence) -> Floats:
        """For the candidates of every item."""
        a, D = np.split(self.parameters, [evidence.scores.shape[2]])
        logits = evidence.scores @ a.astype(np.float32) + np.append(0, D)[evidence.cells]
        return np.asarray(softmax(logits, axis=1))

    def draws(self, count: int, rng: np.random.Generator) -> Floats:
        """(parameters, count). They come in opposite pairs, which steadies their quantiles."""
        normal = rng.normal(size=(len(self.parameters), count // 2))
        steps = scipy.linalg.solve_triangular(scipy.linalg.cholesky(self.precision), normal)
        return np.asarray(self.parameters[:, None] + np.hstack([steps, -steps]))
