"""L-BFGS on a matrix, and the one way of saying that a solver did not converge."""

import inspect
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import scipy.optimize
from sklearn.exceptions import ConvergenceWarning

from noisymetric.core.arrays import Floats


@dataclass(frozen=True)
class Solution:
    """Where an iterative solver stopped."""

    x: Floats
    value: float
    n_iter: int
    converged: bool


def minimize(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    max_iter: int,
    tol: float,
    bounds: Any = None,
) -> Solution:
    """Minimise ``objective``, which returns a value and a gradient of the shape of ``start``.

    It stops when a step gains less than ``tol`` times ``max(|value|, 1)``, or when rounding leaves
    no step that gains anything.
    """

    def flat(x: Floats) -> tuple[float, Floats]:
        value, gradient = objective(x.reshape(start.shape))
        return float(value), np.asarray(gradient, np.float64).ravel()

    result = scipy.optimize.minimize(
        flat,
        start.ravel(),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"maxiter": max_iter, "ftol": tol, "gtol": 1e-10},
    )
    return Solution(
        result.x.reshape(start.shape), result.fun, max(result.nit, 1), result.status != 1
    )


def warn_not_converged(method: str, n_iter: int) -> None:
    """Warn that ``method`` used up its iterations, at the user's own line."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    ours = takewhile(lambda f: f.f_globals.get("__name__", "").startswith("noisymetric."), frames)
    warnings.warn(
        f"{method} did not converge in {n_iter} iterations. The result is usable; raise max_iter "
        "to let it finish.",
        ConvergenceWarning,
        stacklevel=len(list(ours)) + 1,
    )
