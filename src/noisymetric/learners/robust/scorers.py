"""The class scorers that the classifier combines, each on a scale at which a weight of one is sane.

A fitted scorer is a dict of plain arrays, so that a model file can hold it. `score` applies one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.neighbors import nearest
from noisymetric.core.rows import Rows, spread_sample
from noisymetric.learners.robust import kernel_ridge
from noisymetric.learners.robust.gaussians import Gaussians
from noisymetric.learners.robust.kernel_ridge import Kernel, Ridge, fit_ridge
from noisymetric.learners.robust.latent_kissme import LatentFit
from noisymetric.noise.transition import Posterior

Scorer = dict[str, Any]
HeldOut = Callable[[Ints], Floats]
"""Scores for the training rows at these positions, none of which depends on its own label."""

RANK_KNOTS = 200
GALLERY_ROWS = 10_000
_RIDGE_SCALE = 10.0


def fit_ranks(sample: Floats) -> dict[str, Floats]:
    """Knots that map each column to its standardised rank, which tames skew and outliers."""
    ordered = np.sort(sample.astype(np.float64), axis=0)
    levels = rankdata(ordered, axis=0)
    levels = (levels - levels.mean(axis=0)) / np.maximum(levels.std(axis=0), 1e-12)
    knots = np.linspace(0, len(ordered) - 1, min(RANK_KNOTS, len(ordered))).round().astype(int)
    return {"knots": ordered[knots].T.copy(), "levels": levels[knots].T.copy()}


def apply_ranks(ranks: dict[str, Floats], Z: Floats) -> Floats:
    columns = map(np.interp, Z.T, ranks["knots"], ranks["levels"])
    return np.stack(list(columns), axis=1, dtype=Z.dtype)


def _floored(log_density: Floats) -> Floats:
    """Gaussian tails are too thin to be believed, so no class falls far below the best."""
    depth = 8 + 2 * max(float(np.log(log_density.shape[1] / 10)), 0)
    return np.asarray(np.maximum(log_density - log_density.max(axis=1, keepdims=True), -depth))


def gaussian_scorer(model: Gaussians) -> Scorer:
    return {"type": "linear", "weights": model.whitener.T @ model.centres.T, "bias": model.bias}


def gaussian_held_out(rows: Rows, fit: LatentFit) -> HeldOut:
    return lambda at: _floored(fit.gaussians.held_out_scores(rows.take(at), fit.posterior[at]))


def ridge_scorer(
    A: Floats, targets: Posterior, n_classes: int, kind: Kernel, penalty: float, signal: float = 1.0
) -> Scorer:
    """``signal`` scales clean targets down to the strength that the given labels have."""
    ridge, _ = fit_ridge(A, targets, n_classes, kind, penalty)
    return {"type": "ridge", "scale": _RIDGE_SCALE * signal, **vars(ridge)}


def ridge_held_out(A: Floats, given: Ints, n_classes: int, kind: Kernel, penalty: float) -> HeldOut:
    ridge, leverage = fit_ridge(A, Posterior.certain(given), n_classes, kind, penalty)
    mean = np.bincount(given, minlength=n_classes) / len(given)
    return lambda at: (
        _RIDGE_SCALE * kernel_ridge.held_out_scores(ridge, A[at], given[at], mean, leverage[at])
    )


def _gallery(n: int, n_classes: int) -> Ints:
    return spread_sample(n, max(GALLERY_ROWS, 5 * n_classes))


def vote_scorer(
    A: Floats, targets: Posterior, n_classes: int, k: int, signal: float = 1.0
) -> Scorer:
    kept = _gallery(len(A), n_classes)
    return {
        "type": "vote",
        "gallery": A[kept],
        "classes": targets.classes[kept],
        "proba": targets.proba[kept],
        "n_classes": n_classes,
        "k": k,
        "signal": signal,
    }


def vote_scores(shares: Floats) -> Floats:
    """Scores from each class's share of a neighbour vote."""
    return np.asarray(2 * np.log(shares + 0.3 / shares.shape[1]))


def _vote(scorer: Scorer, neighbors: Ints) -> Floats:
    (n, k), c, signal = neighbors.shape, scorer["n_classes"], scorer["signal"]
    by_rank = 1 / np.sqrt(np.arange(2, k + 2))
    weights = scorer["proba"][neighbors] * (signal * by_rank / by_rank.sum())[:, None]
    cells = scorer["classes"][neighbors] + c * np.arange(n)[:, None, None]
    votes = np.bincount(cells.ravel(), weights.ravel(), n * c).reshape(n, c)
    return vote_scores(votes + (1 - signal) / c)


def vote_held_out(A: Floats, given: Ints, n_classes: int, k: int) -> HeldOut:
    scorer, kept = (
        vote_scorer(A, Posterior.certain(given), n_classes, k),
        _gallery(len(A), n_classes),
    )
    k, own = min(k, len(kept) - 1), np.arange(len(A))
    _, others = nearest(scorer["gallery"], k, A, query_groups=own, gallery_groups=kept)
    return lambda at: _vote(scorer, others[at])


def score(scorer: Scorer, A: Floats) -> Floats:
    """Class scores for new rows ``A``, in the space that the scorer was fitted in."""
    if scorer["type"] == "linear":
        return _floored(A @ scorer["weights"].astype(A.dtype) + scorer["bias"])
    if scorer["type"] == "ridge":
        ridge = Ridge(scorer["landmarks"], scorer["coefficients"], scorer["kind"], scorer["width"])
        return np.asarray(scorer["scale"] * ridge(A))
    return _vote(scorer, nearest(scorer["gallery"].astype(A.dtype, copy=False), scorer["k"], A)[1])
