"""Re-KISSME's E-step: each pair's true mark, from its held-out distance and the other pairs."""

import numpy as np
from scipy.special import expit

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.pairs import Votes
from noisymetric.core.triangles import find_triangles
from noisymetric.learners.robust.transitivity import TriangleEvidence, two_sides_evidence
from noisymetric.noise.marks import WeightPrior, fit_mark_model, vote_log_odds

_INTERCEPT = WeightPrior(0, 0.02)
# Flat odds with no noise and steep odds with much noise explain few pairs equally well.
_CLOSENESS = WeightPrior(3, 1, 0.05, 30)
_TWO_SIDES = WeightPrior(2, 1, 0, 5)
_TRIANGLES = WeightPrior(1, 30, 0, 1)
_FIRST_TRIANGLES = WeightPrior(1, 30, 0.7, 1)
"""The first round trusts transitivity, or heavy noise can settle on echoes of the given marks.
Later rounds are free to drop it, since not every kind of similarity is transitive."""
_TRIANGLE_STEP = WeightPrior(0, 2, -1, 1)
_LOOSE_ENDS = WeightPrior(-0.5, 5, -2, 0)
_START_RATE = 0.15
_RATE_STEP = 0.4
"""Messages grow as the rates fall, which then raises the fitted rates: full steps oscillate."""


class MarkInference:
    """The mark model, refitted each round from where the last round left it.

    Its parameters are fitted on the pairs ``sample`` and applied to all. ``transitive`` says
    whether other pairs count as evidence.
    """

    def __init__(
        self, votes: Votes, sample: Ints, n_rows: int, transitive: bool, rng: np.random.Generator
    ) -> None:
        self.votes, self.sample = votes, sample
        self.priors = [_INTERCEPT, _CLOSENESS]
        self.fixed: list[Floats] = []
        self.triangles: TriangleEvidence | None = None
        self.parameters: Floats = np.empty(0)
        self.message_rates: Floats = np.empty(0)
        self.loose: Floats = np.zeros(len(votes.pairs))
        if not transitive:
            return
        sides = two_sides_evidence(votes.pairs, votes.same - votes.different, rng)
        if np.abs(sides).max() > 0.1:
            self.fixed.append(sides)
            self.priors.append(_TWO_SIDES)
        triangles = find_triangles(votes.pairs, n_rows, rng)
        if triangles.size:
            self.triangles = TriangleEvidence(triangles, len(votes.pairs))

    @property
    def rates(self) -> Floats:
        """r₀₁ and r₁₀."""
        return self.parameters[-2:]

    def _fit(
        self, evidence: list[Floats], priors: list[WeightPrior], start: Floats
    ) -> tuple[Floats, float]:
        at = self.sample
        design = np.stack([np.ones(len(at)), *(values[at] for values in evidence)])
        return fit_mark_model(design, self.votes.same[at], self.votes.different[at], priors, start)

    def _belief(self, evidence: list[Floats], rates: Floats) -> Floats:
        belief = vote_log_odds(self.votes.same, self.votes.different, rates)
        belief += self.parameters[0]
        for weight, values in zip(self.parameters[1:], evidence, strict=False):
            belief += weight * values
        return belief

    def _start(self, evidence: list[Floats]) -> None:
        """Fit without the triangles, from even odds and, if the votes allow it, from low ones."""
        scarce = self.votes.same.sum() < 0.95 * self.votes.different.sum()
        intercepts = (0.0, -3.0) if scarce else (0.0,)
        rest = [prior.mean for prior in self.priors[1:]] + [_START_RATE] * 2
        fits = (self._fit(evidence, self.priors, np.array([b, *rest])) for b in intercepts)
        self.parameters = max(fits, key=lambda fit: fit[1])[0]
        if self.triangles is not None:
            self.parameters = np.insert(self.parameters, -2, [0.0, 0.0, 0.0])
            self.message_rates = np.maximum(self.rates, _START_RATE)

    def update(self, closeness: Floats) -> tuple[Floats, float]:
        """P(truly similar | everything) for each pair, and the log posterior of the given votes."""
        evidence = [closeness, *self.fixed]
        first = not len(self.parameters)
        if first:
            self._start(evidence)
        if self.triangles is None:
            self.parameters, score = self._fit(evidence, self.priors, self.parameters)
            return expit(self._belief(evidence, self.rates)), score
        priors = [
            *self.priors,
            _LOOSE_ENDS,
            _FIRST_TRIANGLES if first else _TRIANGLES,
            _TRIANGLE_STEP,
        ]
        for _ in range(2):
            # The split behind a neighbour's two-sides evidence has seen this pair's own votes.
            unseen = [
                closeness,
                *(0 * values for values in self.fixed),
                self.loose,
                self.triangles.total,
            ]
            belief = self._belief(unseen, self.message_rates)
            derivative = self.triangles.sweep(belief, self.parameters[-4])
            self.loose = self.triangles.loose_ends(self.votes.pairs, belief)
            extended = [*evidence, self.loose, self.triangles.total, derivative]
            self.parameters, score = self._fit(extended, priors, self.parameters)
            belief = self._belief(extended, self.rates)
            self.triangles.shift(self.parameters[-3] / max(self.parameters[-4], 0.2))
            self.parameters[-3] = 0.0
            self.message_rates += _RATE_STEP * (self.rates - self.message_rates)
        return expit(belief), score
