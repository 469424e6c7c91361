"""What both solvers of Re-KISSME return."""

from dataclasses import dataclass

from noisymetric.core.arrays import Floats


@dataclass(frozen=True)
class PairFit:
    """A metric and the noise model that was fitted with it."""

    L: Floats
    proba: Floats
    """P(truly similar) for each distinct pair."""
    rates: Floats
    """r₀₁ = P(marked similar | dissimilar) and r₁₀ = P(marked dissimilar | similar)."""
    link: Floats
    """P(similar | distance t) = sigmoid(link[0] + link[1]·t + link[2]·t²)."""
    n_iter: int
    converged: bool
    informed: bool = True
    """False if the marks may be pure chance. The paper's solver does not ask."""
