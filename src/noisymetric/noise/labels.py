"""The noise model for class labels: a true class per row, seen through a transition matrix.

``P(true k | x) = softmax_k(Σₑ aₑ · scoreₑ(x))``, for scores that never saw the row's own label.
The weights a and the noise are those under which the given labels are likeliest. Overlap between
classes then goes into a, and only labels that contradict confident scores count as noise.
"""

from dataclasses import dataclass

import numpy as np

from noisymetric.core.arrays import Floats, Ints, exp_floored
from noisymetric.core.optimize import minimize
from noisymetric.noise.transition import MIN_RATE, max_rate

START_RATE = 0.2
_RATE_UNIT = 0.2


def softmax(logits: Floats, axis: int = 1) -> Floats:
    """The softmax along ``axis``, in the memory of ``logits``."""
    logits -= logits.max(axis=axis, keepdims=True)
    proba: Floats = exp_floored(logits, -40.0)
    proba /= proba.sum(axis=axis, keepdims=True)
    return proba


def _step(n_rows: int) -> float:
    """About a weight's standard error. In such units the solver's first step is not wasted."""
    return float(n_rows**-0.5)


def _class_major(values: Floats) -> Floats:
    """The last two axes swapped: NumPy reduces over a few classes far faster in that layout."""
    return np.ascontiguousarray(np.swapaxes(np.atleast_2d(values), -1, -2))


@dataclass(frozen=True)
class ScorePrior:
    """A Gaussian prior on the weights of the scores."""

    mean: Floats
    precision: Floats

    def penalty(self, weights: Floats) -> tuple[float, Floats]:
        """The negative log prior and its gradient."""
        pull = self.precision @ (weights - self.mean)
        return float(pull @ (weights - self.mean)) / 2, pull


def label_log_likelihood(
    weights: Floats, scores: Floats, offset: Floats, likelihood: Floats, counts: Floats | int = 1
) -> tuple[float, Floats, Floats]:
    """``Σᵢ log Σₖ P(k | xᵢ) · likelihood[k, i]``, its gradient by ``weights``, and P.

    ``scores`` has shape (scorers, c, n). ``offset`` is added to the logits. Row i counts
    ``counts[i]`` times.
    """
    flat = scores.reshape(len(scores), -1)
    logits = np.dot(weights.astype(scores.dtype), flat).reshape(scores.shape[1:])
    proba = softmax(np.add(logits, offset, out=logits), axis=0)
    joint = proba * likelihood
    evidence = joint.sum(axis=0)
    joint /= evidence
    joint -= proba
    gradient = flat @ np.multiply(joint, counts, out=joint).ravel()
    return float((np.log(evidence) * counts).sum(dtype=np.float64)), gradient, proba


def fit_weights_and_rate(
    scores: Floats, offset: Floats, given: Ints, prior: ScorePrior, start: Floats
) -> tuple[Floats, float]:
    """The weights, then the rate, that best explain ``given`` under uniform noise; and how well."""
    n, c = scores.shape[1:]
    scores, offset, own = _class_major(scores), _class_major(offset), (given, np.arange(n))
    unit = np.append(np.ones(len(scores)), _RATE_UNIT) * _step(n)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights, rate = scaled[:-1] * unit[:-1], scaled[-1] * unit[-1]
        likelihood = np.full((c, n), rate / (c - 1), scores.dtype)
        likelihood[own] = 1 - rate
        value, gradient, proba = label_log_likelihood(weights, scores, offset, likelihood)
        right, wrong = proba[own], (1 - proba[own]) / (c - 1)
        by_rate = np.sum((wrong - right) / (right * (1 - rate) + wrong * rate))
        penalty, pull = prior.penalty(weights)
        return penalty - value, -np.append(gradient - pull, by_rate) * unit

    bounds = np.array([(0, 100)] * len(scores) + [(MIN_RATE, max_rate(c))]) / unit[:, None]
    solution = minimize(loss, start / unit, 60, 0.003 / n, bounds)
    return solution.x * unit, -solution.value


def refit_weights(
    scores: Floats,
    likelihood: Floats,
    prior: ScorePrior,
    start: Floats,
    counts: Floats | int = 1,
    offset: Floats | None = None,
) -> Floats:
    """The best weights when ``likelihood[i, k]`` = P(given label of i | true k) is fixed."""
    offset = np.zeros(1, scores.dtype) if offset is None else offset
    scores, offset, likelihood = map(_class_major, (scores, offset, likelihood))
    unit = _step(n := scores.shape[2])

    def loss(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * unit
        value, gradient, _ = label_log_likelihood(weights, scores, offset, likelihood, counts)
        penalty, pull = prior.penalty(weights)
        return penalty - value, (pull - gradient) * unit

    return minimize(loss, start / unit, 60, 0.003 / n, [(0, 100 / unit)] * len(scores)).x * unit


def combine(weights: Floats, scores: Floats) -> Floats:
    """P(true | x) from ``scores`` of shape (scorers, n, c)."""
    return softmax(np.tensordot(weights.astype(scores.dtype), scores, axes=1))
