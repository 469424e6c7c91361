"""Predicting numbers, or several at once: ridge regressions and boosted trees, and their blend.

Each gives every training row the estimate of a fit that has seen nothing of that row's fold.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
import scipy.linalg
import scipy.optimize
from sklearn.ensemble import HistGradientBoostingRegressor

from noisymetric.core.arrays import Floats, Ints
from noisymetric.core.blocks import map_jobs
from noisymetric.core.passes import map_rows, sum_over_rows
from noisymetric.core.rows import prepare, spread_sample
from noisymetric.predict.ensemble import Member
from noisymetric.predict.scorers.base import FittedScorer
from noisymetric.predict.scorers.forest import FittedForest, join_trees
from noisymetric.predict.scorers.landmarks import choose_landmarks
from noisymetric.predict.scorers.ridge import kernel_matrix, mean_square_distance
from noisymetric.predict.spaces import RankSpace, Space, StandardSpace, StepSpace

LANDMARKS = 800
"""At most. Fewer rows need fewer, by their square root (Rudi, Camoriano and Rosasco 2015)."""
PENALTY_STEP, PENALTY_STEPS = 4.0, 12
"""A ridge penalty moves by this factor while the held-out error falls, so many times at most."""
TREES, TREE_CELLS, TRIAL_ROWS = 200, 1_500_000, 500
"""A boosted model has at most so many trees, and learns from at most so many cells. It goes on to
further folds only if it helps on the first so many held-out rows."""
LEAST_WEIGHT, TREE_WEIGHT = 0.05, 0.2
"""With less, a member is not worth its time, nor its room in a model file. Trees cost most."""
RELEVANCE = 0.3
"""The power of a column's effect that scales it. At one half, the weaker ones would be lost."""
STEP_COLUMNS = 64
"""With more, `StepSpace` has too few steps for a column to draw its curve."""


@dataclass(frozen=True)
class FittedLinear:
    """The last row of ``coefficients`` is the intercept."""

    coefficients: Floats

    def __call__(self, rows: Floats) -> Floats:
        return np.asarray(rows @ self.coefficients[:-1] + self.coefficients[-1])


@dataclass(frozen=True)
class FittedKernels:
    """One plus a Gaussian kernel on each landmark. Double precision, because under a small penalty
    the coefficients nearly cancel."""

    landmarks: Floats
    width: float
    coefficients: Floats

    def __call__(self, rows: Floats) -> Floats:
        K = kernel_matrix(rows.astype(float), self.landmarks, "gauss", self.width, 1.0)
        return np.asarray(K @ self.coefficients)


@dataclass(frozen=True)
class Blend:
    """``centre + Σ weight · scorer(space(x))``, with a column for each target."""

    spaces: dict[str, Space]
    members: list[Member]
    centre: Floats

    def __call__(self, X: Floats) -> Floats:
        return self.join(self.parts(X))

    def parts(self, X: Floats) -> Floats:
        """(members, rows, targets), less the centre."""
        rows = {name: space(X) for name, space in self.spaces.items()}
        each = [one.scorer(rows[one.space]) for one in self.members]
        return np.array(each, float).reshape(len(each), len(X), len(self.centre))

    def join(self, parts: Floats) -> Floats:
        weights = np.array([one.weight for one in self.members], parts.dtype)
        return np.asarray(np.tensordot(weights, parts, 1) + self.centre.astype(parts.dtype))


class Regressor(Protocol):
    def train(self, targets: Floats, others: list[Floats]) -> tuple[FittedScorer, Floats] | None:
        """For new rows, and the held-out estimates. None if it would add nothing to the
        ``others``' estimates."""


def blend_weights(estimates: list[Floats], targets: Floats) -> Floats:
    """Least squares without negative weights, which would extrapolate from the members' errors."""
    rows = spread_sample(len(targets), max(TREE_CELLS // 4 // targets.shape[1], 1))
    A = np.column_stack([one[rows].ravel() for one in estimates]).astype(float)
    root = np.linalg.cholesky(A.T @ A + (1e-10 * np.sum(A**2) + 1e-30) * np.eye(A.shape[1]))
    return np.asarray(
        scipy.optimize.nnls(root.T, np.linalg.solve(root, A.T @ targets[rows].ravel()))[0]
    )


class Ridge:
    """On a ``basis`` of functions, whose coefficients c cost ``penalty · cᵀ prior c``.

    Each fold's sums are kept, and a fold is left out by subtracting them. So new targets, and the
    search for the penalty, cost little.
    """

    def __init__(
        self,
        rows: Floats,
        folds: Ints,
        basis: Callable[[Floats], Floats],
        prior: Floats,
        fitted: Callable[[Floats], FittedScorer],
        penalty: float,
    ) -> None:
        self.rows, self.basis, self.prior, self.fitted = rows, basis, prior, fitted
        self.members = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        self.penalty, self.grams = penalty, np.empty(0)

    @classmethod
    def linear(cls, rows: Floats, folds: Ints) -> "Ridge":
        def basis(block: Floats) -> Floats:
            return np.column_stack([block, np.ones(len(block))])

        prior = np.diag(np.append(np.ones(rows.shape[1]), 0))
        return cls(rows, folds, basis, prior, FittedLinear, mean_square_distance(rows))

    @classmethod
    def kernel(cls, rows: Floats, folds: Ints, narrowing: float = 1.0) -> "Ridge":
        sample = rows[spread_sample(len(rows), 10 * LANDMARKS)].astype(float)
        landmarks = choose_landmarks(sample, int(min(LANDMARKS, 8 * len(rows) ** 0.5))).astype(
            np.float32
        )
        width = mean_square_distance(sample) / narrowing

        def basis(block: Floats) -> Floats:
            return np.asarray(kernel_matrix(block.astype(float), landmarks, "gauss", width, 1.0))

        fitted = partial(FittedKernels, landmarks, width)
        return cls(rows, folds, basis, basis(landmarks), fitted, 1.0)

    def _sums(self, targets: Floats) -> Floats:
        """Each fold's ``Bᵀy``. The first pass also keeps its ``BᵀB``."""

        def products(block: Floats, y: Floats) -> tuple[Floats, ...]:
            B = self.basis(block)
            return (B.T @ y,) if len(self.grams) else (B.T @ y, B.T @ B)

        def of_fold(at: Ints) -> tuple[Floats, ...]:
            return sum_over_rows(products, self.rows[at], targets[at], width=len(self.prior) // 4)

        inner, *grams = map(np.array, zip(*map_jobs(of_fold, self.members), strict=True))
        self.grams = grams[0] if grams else self.grams
        return np.asarray(inner)

    def _solve(self, gram: Floats, inner: Floats, penalty: float) -> Floats:
        system = gram + penalty * self.prior
        system[np.diag_indices_from(system)] += 1e-13 * np.trace(system)  # against rounding
        factor = scipy.linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        return np.asarray(scipy.linalg.cho_solve(factor, inner, check_finite=False))

    def train(self, targets: Floats, others: list[Floats]) -> tuple[FittedScorer, Floats]:
        inners = self._sums(targets)
        gram, inner, folds = self.grams.sum(axis=0), inners.sum(axis=0), range(len(inners))

        def without(penalty: float, k: int) -> tuple[float, Floats]:
            """The fold's squared error, less a constant; and the coefficients."""
            c = self._solve(gram - self.grams[k], inner - inners[k], penalty)
            return float(np.sum(c * (self.grams[k] @ c - 2 * inners[k]))), c

        def attempt(penalty: float) -> tuple[float, float, tuple[Floats, ...]]:
            errors, solved = zip(*map_jobs(partial(without, penalty), folds), strict=True)
            return sum(errors), penalty, solved

        best = attempt(start := self.penalty)
        least = 1e-4 * (np.sum(np.square(targets, dtype=float)) + best[0])
        for step in PENALTY_STEP, 1 / PENALTY_STEP:
            for _ in range(PENALTY_STEPS * (best[1] == start)):
                if (tried := attempt(best[1] * step))[0] >= best[0] - least:
                    break
                best = tried
        self.penalty, held_out = best[1], np.empty(targets.shape, targets.dtype)
        for at, c in zip(self.members, best[2], strict=True):
            held_out[at] = map_rows(self.fitted(c), self.rows[at], c.shape[1], width=len(c))
        return self.fitted(self._solve(gram, inner, self.penalty)), held_out


class Trees:
    """Boosted trees on one target. The first held-out rows choose how many.

    There are five parts to hold out; or two, where half of the rows are all that a fit takes.
    """

    def __init__(self, rows: Floats, folds: Ints) -> None:
        self.rows, self.count = rows.astype(np.float32, copy=False), 0
        self.folds = folds % (2 if rows.size > 2 * TREE_CELLS else 5)

    def _fit(self, targets: Floats, at: Ints) -> HistGradientBoostingRegressor:
        at = at[spread_sample(len(at), TREE_CELLS // self.rows.shape[1])]
        trees = HistGradientBoostingRegressor(
            max_iter=self.count or TREES,
            max_depth=6,
            min_samples_leaf=10,
            max_features=float(np.clip(10 / self.rows.shape[1], 0.2, 1)),
            max_bins=255 if self.rows.shape[1] <= STEP_COLUMNS else 31,
            early_stopping=False,
            random_state=0,
        )
        return trees.fit(self.rows[at], targets[at, 0])

    def train(self, targets: Floats, others: list[Floats]) -> tuple[FittedScorer, Floats] | None:
        folds, sizes = np.unique_counts(self.folds)
        if len(folds) < 2:
            return None
        held_out, staged = np.zeros(targets.shape), []
        trial = folds[: 0 if self.count else 1 + np.sum(np.cumsum(sizes) < TRIAL_ROWS)]
        for fold in trial:
            trees = self._fit(targets, np.flatnonzero(self.folds != fold))
            staged.append([*trees.staged_predict(self.rows[self.folds == fold])])
        if staged:
            at = np.hstack([np.flatnonzero(self.folds == fold) for fold in trial])
            stages = np.hstack(staged)
            self.count = 1 + int(np.square(stages - targets[at, 0]).sum(axis=1).argmin())
            held_out[at, 0] = stages[self.count - 1]
            if (
                blend_weights([one[at] for one in [*others, held_out]], targets[at])[-1]
                < TREE_WEIGHT
            ):
                return None
        for fold in np.setdiff1d(folds, trial):
            trees = self._fit(targets, np.flatnonzero(self.folds != fold))
            held_out[self.folds == fold, 0] = trees.predict(self.rows[self.folds == fold])
        return as_forest(self._fit(targets, np.arange(len(targets)))), held_out


def as_forest(trees: HistGradientBoostingRegressor) -> FittedForest:
    """scikit-learn has no public way to these trees, so a test compares the predictions."""
    nodes = [one.nodes for (one,) in trees._predictors]
    start = float(trees._baseline_prediction[0, 0])
    links = [
        np.where(n["is_leaf"][:, None], -1, np.c_[n["left"], n["right"]].astype(int)) for n in nodes
    ]
    values = [len(nodes) * n["value"][:, None] + start for n in nodes]
    every = np.concatenate(nodes)
    return join_trees(links, every["feature_idx"], every["num_threshold"], values)


class Pool:
    """The regressors that suit some rows. One that earns no weight is not tried again."""

    def __init__(self, spaces: dict[str, Space], X: Floats, folds: Ints) -> None:
        self.spaces, self.X, self.folds = spaces, X, folds
        self.regressors: dict[str, Regressor] = {}
        self._rows: dict[str, Floats] = {}

    @classmethod
    def of(cls, X: Floats, folds: Ints) -> "Pool":
        rows = prepare(X)
        spaces: dict[str, Space] = {"standard": StandardSpace.of(rows)}
        names = ["standard-linear", "standard-kernel"]
        if X.shape[1] <= STEP_COLUMNS:
            spaces["ranks"] = RankSpace.of(rows)
            names += ["standard-wide", "ranks-kernel", "ranks-narrow"]
            if np.ptp(X[spread_sample(len(X), 2000)], axis=0).any():
                spaces["steps"] = StepSpace.of(X)
                names.append("steps-linear")
        return cls(spaces, X, folds).adding(names)

    def adding(self, names: list[str]) -> "Pool":
        """Each is named by its space and its kind."""
        kinds: dict[str, Callable[[Floats, Ints], Regressor]] = {
            "linear": Ridge.linear,
            "kernel": Ridge.kernel,
            "wide": partial(Ridge.kernel, narrowing=0.15),
            "narrow": partial(Ridge.kernel, narrowing=6.0),
            "trees": Trees,
        }
        for name in names:
            space, kind = name.split("-")
            if space not in self._rows:
                self._rows[space] = self.spaces[space](self.X)
            self.regressors[name] = kinds[kind](self._rows[space], self.folds)
        return self

    def add_relevant(self, targets: Floats) -> None:
        """A kernel in which each column counts by how far shuffling it moves the estimates. Where
        most columns say nothing, a plain one needs far more rows."""
        ranks = self.spaces.get("ranks")
        if not isinstance(ranks, RankSpace) or ranks.standard.source is not None:
            return
        blend, X = self.train(targets, prune=False)[0], self.X[spread_sample(len(self.X), 200)]
        before, moved = blend(X), []
        columns = ranks.standard.columns
        for column in range(X.shape[1]) if columns is None else columns:
            shuffled = np.where(np.arange(X.shape[1]) == column, np.roll(X, len(X) // 2, 0), X)
            moved.append(np.mean((blend(shuffled) - before) ** 2) + 1e-30)
        weights = (np.array(moved) / max(moved)) ** RELEVANCE
        self.spaces["relevant"] = replace(ranks, levels=ranks.levels * weights[:, None])
        self.adding(["relevant-kernel"])

    def on(self, X: Floats, folds: Ints) -> "Pool":
        """The same regressors on more rows."""
        pool = Pool(self.spaces, X, folds).adding([*self.regressors])
        for old, new in zip(self.regressors.values(), pool.regressors.values(), strict=True):
            if isinstance(old, Ridge) and isinstance(new, Ridge):
                new.penalty = old.penalty
        return pool

    def train(self, targets: Floats, prune: bool = True) -> tuple[Blend, Floats]:
        """The blend, and its members' held-out `Blend.parts`."""
        centre = targets.mean(axis=0, dtype=float)
        targets = targets - centre.astype(targets.dtype)
        trained: dict[str, tuple[FittedScorer, Floats]] = {}
        for name, one in self.regressors.items():
            if result := one.train(targets, [held_out for _, held_out in trained.values()]):
                trained[name] = result
        weights = blend_weights([held_out for _, held_out in trained.values()], targets)
        names = [
            n for n, w in zip(trained, weights, strict=True) if w >= LEAST_WEIGHT * weights.max()
        ]
        parts = np.array([trained[name][1] for name in names])
        members = [
            Member(name, name.split("-")[0], trained[name][0], float(weight))
            for name, weight in zip(names, blend_weights([*parts], targets), strict=True)
        ]
        if prune:
            self.regressors = {name: self.regressors[name] for name in names}
        return Blend({one.space: self.spaces[one.space] for one in members}, members, centre), parts
