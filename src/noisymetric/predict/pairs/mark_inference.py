"""Re-KISSME's E-step: each pair's true mark, from its held-out distance and the other pairs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, xlogy

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.triangles import find_triangles
from noisymetric.noise.marks import WeightPrior, fit_mark_model, vote_log_odds
from noisymetric.predict.pairs.transitivity import TriangleEvidence, two_sides_evidence
from noisymetric.supervision.pairs import Votes

_PRIORS = {
    "intercept": WeightPrior(0, 0.02),
    # Flat odds with no noise and steep odds with much noise explain few pairs equally well.
    "closeness": WeightPrior(3, 1, 0.05, 30),
    "two sides": WeightPrior(2, 1, 0, 5),
    "loose ends": WeightPrior(-0.5, 5, -2, 0),
    "triangles": WeightPrior(1, 30, 0, 1),
    "triangle step": WeightPrior(0, 2, -1, 1),
}
_FIRST_PRIORS = _PRIORS | {"triangles": WeightPrior(1, 30, 0.7, 1)}
"""The first round trusts transitivity, or heavy noise can settle on echoes of the given marks.
Later rounds are free to drop it, since not every kind of similarity is transitive."""
_START_RATE = 0.15
_RATE_STEP = 0.4
"""Messages grow as the rates fall, which then raises the fitted rates: full steps oscillate."""


@dataclass(frozen=True)
class _MarkFit:
    """A weight for the intercept and each kind of evidence; r₀₁ and r₁₀; their log posterior."""

    weights: dict[str, float]
    rates: Floats
    score: float = -np.inf


class MarkInference:
    """The mark model, refitted each round from where the last round left it.

    Its parameters are fitted on the pairs ``sample`` and applied to all. ``transitive`` says
    whether other pairs count as evidence.
    """

    def __init__(
        self, votes: Votes, sample: Ints, n_rows: int, transitive: bool, rng: np.random.Generator
    ) -> None:
        self.votes, self.sample = votes, sample
        self.fixed: dict[str, Floats] = {}
        self.triangles: TriangleEvidence | None = None
        self.fit = _MarkFit({}, np.empty(0))
        self.message_rates: Floats = np.empty(0)
        self.loose: Floats = np.zeros(len(votes.pairs))
        self._first_score = -np.inf
        if not transitive:
            return
        sides = two_sides_evidence(votes.pairs, votes.same - votes.different, rng)
        if np.abs(sides).max() > 0.1:
            self.fixed["two sides"] = sides
        triangles = find_triangles(votes.pairs, n_rows, rng)
        if triangles.size:
            self.triangles = TriangleEvidence(triangles, len(votes.pairs))

    @property
    def rates(self) -> Floats:
        """r₀₁ and r₁₀."""
        return self.fit.rates

    @property
    def informed(self) -> bool:
        """Whether the first fits explain the votes better than their shares do. Later ones cannot
        tell: a vote comes back to its own pair as evidence, by way of the neighbouring pairs."""
        counts = np.array([v[self.sample].sum() for v in (self.votes.same, self.votes.different)])
        return bool(self._first_score > xlogy(counts, counts / counts.sum()).sum())

    def _fit(
        self, evidence: dict[str, Floats], priors: dict[str, WeightPrior], start: _MarkFit
    ) -> _MarkFit:
        at, names = self.sample, ["intercept", *evidence]
        found, score = fit_mark_model(
            np.stack([np.ones(len(at)), *(values[at] for values in evidence.values())]),
            self.votes.same[at],
            self.votes.different[at],
            [priors[name] for name in names],
            np.array([*(start.weights[name] for name in names), *start.rates]),
        )
        weights, rates = np.split(found, [len(names)])
        return _MarkFit(dict(zip(names, weights, strict=True)), rates, score)

    def _belief(self, evidence: dict[str, Floats], rates: Floats) -> Floats:
        belief = vote_log_odds(self.votes.same, self.votes.different, rates)
        belief += self.fit.weights["intercept"]
        for name, values in evidence.items():
            belief += self.fit.weights[name] * values
        return belief

    def _start(self, evidence: dict[str, Floats]) -> None:
        """Fit without the triangles, from even odds and, if the votes allow it, from low ones."""
        scarce = self.votes.same.sum() < 0.95 * self.votes.different.sum()
        means = {name: _PRIORS[name].mean for name in evidence}
        starts = (
            _MarkFit({"intercept": intercept, **means}, np.full(2, _START_RATE))
            for intercept in ((0.0, -3.0) if scarce else (0.0,))
        )
        self.fit = max((self._fit(evidence, _PRIORS, s) for s in starts), key=lambda fit: fit.score)
        self._first_score = self.fit.score
        if self.triangles is not None:
            self.fit.weights.update({"loose ends": 0.0, "triangles": 0.0, "triangle step": 0.0})
            self.message_rates = np.maximum(self.rates, _START_RATE)

    def update(self, closeness: Floats) -> tuple[Floats, float]:
        """P(truly similar | everything) for each pair, and the log posterior of the given votes."""
        evidence = {"closeness": closeness, **self.fixed}
        first = not self.fit.weights
        if first:
            self._start(evidence)
        if self.triangles is None:
            self.fit = self._fit(evidence, _PRIORS, self.fit)
            return expit(self._belief(evidence, self.rates)), self.fit.score
        for sweep in range(2):
            # The split behind a neighbour's two-sides evidence has seen this pair's own votes.
            unseen = {
                "closeness": closeness,
                "loose ends": self.loose,
                "triangles": self.triangles.total,
            }
            belief = self._belief(unseen, self.message_rates)
            derivative = self.triangles.sweep(belief, self.fit.weights["triangles"])
            self.loose = self.triangles.loose_ends(self.votes.pairs, belief)
            extended = evidence | {
                "loose ends": self.loose,
                "triangles": self.triangles.total,
                "triangle step": derivative,
            }
            self.fit = self._fit(extended, _FIRST_PRIORS if first else _PRIORS, self.fit)
            if first and not sweep:
                self._first_score = max(self._first_score, self.fit.score)
            belief, weights = self._belief(extended, self.rates), self.fit.weights
            self.triangles.shift(weights["triangle step"] / max(weights["triangles"], 0.2))
            weights["triangle step"] = 0.0
            self.message_rates += _RATE_STEP * (self.rates - self.message_rates)
        return expit(belief), self.fit.score
