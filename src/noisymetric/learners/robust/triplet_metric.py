"""A distance from triplets that are partly wrong.

    P(b is truly nearer to a than c is) = sigmoid(d²(a, c) − d²(a, b)),    d(x, y) = ‖L(x − y)‖.

An answer may be flipped, at its annotator's rate. ``L = sI + Δ``, and Δ is pulled toward zero, so
the distance stays Euclidean wherever the triplets say nothing. Re-KISSME's paper leaves triplets to
future work; this is the model of van der Maaten and Weinberger (2012), with a linear map and noise.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse

from noisymetric.core.arrays import Array, Floats, Ints, to_numpy
from noisymetric.core.blocks import add_up, blocks_own_the_cores, map_blocks
from noisymetric.core.folds import deal_folds
from noisymetric.core.linalg import resize
from noisymetric.core.optimize import Solution, minimize
from noisymetric.core.rows import (
    MAX_REDUCED_WIDTH,
    MAX_WIDTH,
    PCA_SAMPLE,
    Rows,
    reduce_rows,
    scale_rows,
    spread_sample,
)
from noisymetric.core.scatter import distinct_pairs, pair_sq_distances, paired_rows
from noisymetric.core.validation import Seed, check_number, check_rng
from noisymetric.engine.crowds.yes_or_no import YesOrNo, noisy_log_likelihood, weigh_against
from noisymetric.learners.base import LinearLearner
from noisymetric.noise.labels import START_RATE
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.marks import Marks
from noisymetric.supervision.reviews import UNREVIEWED
from noisymetric.supervision.triplets import check_triplets, draw_triplets, merge_triplets

logger = logging.getLogger(__name__)

FOLDS, FOLD_QUESTIONS = 3, 100_000
"""Held-out scores come from fits on at most this many questions."""
PULLS = 0.03 / 2.0 ** np.arange(12)
_START_SCALE, _PER_ROW = 1.5, 20


class Questions:
    """Triplets as the distinct pairs that they compare. ``Z`` holds the rows on the axes of Δ."""

    def __init__(self, Z: Floats, rest: Floats | None, questions: Ints) -> None:
        used, local = paired_rows(questions)
        self.pairs, place = distinct_pairs(np.vstack([local[:, :2], local[:, ::2]]), len(used))
        self.Z, (self.near, self.far) = Z[used], place.reshape(2, -1)
        self.outside = 0.0 if rest is None else pair_sq_distances(rest[used], self.pairs)

    @cached_property
    def _links(self) -> scipy.sparse.csr_array:
        """For any two rows, the number of their pair, from 1."""
        n, numbers = len(self.Z), np.arange(1, len(self.pairs) + 1, dtype=np.int32)
        links = scipy.sparse.csr_array((numbers, self.pairs.T), (n, n))
        return links + links.T

    def _embed(self, x: Floats) -> Floats:
        (n, k), E = self.Z.shape, np.empty_like(self.Z)
        L = (x[1:].reshape(k, k) + x[0] * np.eye(k)).astype(E.dtype)
        list(map_blocks(lambda block: np.matmul(self.Z[block], L, out=E[block]), n, k, E))
        return E

    def _scores(self, E: Floats, scale: float) -> Floats:
        distances = pair_sq_distances(E, self.pairs) + scale**2 * self.outside
        return np.asarray(distances[self.far] - distances[self.near], np.float64)

    def scores(self, x: Floats) -> Floats:
        """The log odds that each question's first row is the nearer. ``x`` is s, then Δ."""
        return self._scores(self._embed(x), x[0])

    def log_likelihood(self, x: Floats, odds: Floats, weights: Floats) -> tuple[float, Floats]:
        """Of answers that favour the first row by the log ``odds``, and its gradient."""
        E, n, count = self._embed(x), len(self.Z), len(self.pairs)
        value, by_z = noisy_log_likelihood(self._scores(E, x[0]), odds, weights)
        by_pair = np.bincount(self.far, by_z, count) - np.bincount(self.near, by_z, count)
        links, weight = self._links, by_pair.astype(E.dtype)

        def part(block: slice) -> tuple[Floats]:
            W = links[block]
            W.data = weight[W.data - 1]
            pulled = W.sum(axis=1)[:, None] * E[block] - W @ E
            return ((self.Z[block].T @ pulled).astype(np.float64),)

        by_L = 2 * add_up(map_blocks(part, n, E.shape[1], E))[0]
        return value, np.append(np.trace(by_L) + 2 * x[0] * np.sum(by_pair * self.outside), by_L)

    def fit(
        self, odds: Floats, weights: Floats, pull: float, start: Floats, max_iter: int, tol: float
    ) -> Solution:
        weights = weights / weights.sum()
        floor = float(weights @ np.maximum(odds, 0))

        def loss(x: Floats) -> tuple[float, Floats]:
            value, gradient = self.log_likelihood(x, odds, weights)
            penalty = pull * float(x[1:] @ x[1:]) / 2
            return floor + penalty - value, np.append(0, pull * x[1:]) - gradient

        with blocks_own_the_cores():
            return minimize(loss, start, max_iter, tol)

    def path(
        self, lead: Floats, pulls: Floats, x: Floats, max_iter: int, tol: float
    ) -> Iterator[Floats]:
        """A fit for each pull in turn, to the answers that favour the first row by ``lead``."""
        odds = np.sign(lead) * np.log(2 / START_RATE - 1)
        for pull in pulls:
            yield (x := self.fit(odds, np.abs(lead) + 1e-9, pull, x, max_iter, tol).x)


def choose_pull(
    path: Iterator[Floats], unseen: Questions, lead: Floats, anchors: Ints
) -> tuple[int, Floats]:
    """The first fit of ``path`` that agrees with the ``unseen`` answers within a standard error of
    the best, since a stronger pull serves rows that are in no triplet better. The path is left once
    a fit is two standard errors behind."""
    anchors = np.unique(anchors, return_inverse=True)[1]
    fits, agreed = [], list[Any]()

    def errors_behind() -> Floats:
        behind = max(agreed, key=np.sum) - np.array(agreed)
        error = behind.std(axis=1) * behind.shape[1] ** 0.5
        return np.asarray(behind.sum(axis=1) / np.maximum(error, 1e-12))

    for x in path:
        fits.append(x)
        agreed.append(np.bincount(anchors, np.sign(unseen.scores(x)) * lead))
        # A lesser drop may be chance, while the pull is still too strong to learn anything.
        if errors_behind()[-1] > 2:
            break
    at = int(np.argmax(errors_behind() <= 1))
    return at, fits[at]


def _coordinates(rows: Rows) -> tuple[Floats, Floats | None, Floats]:
    """The rows on their leading axes, at a mean squared length of one; what those axes leave of
    them, if anything; and the axes. With few rows, Δ needs only as many."""
    n, d = rows.shape
    Z = to_numpy(rows.dense()).astype(np.float32, copy=False) / np.float32(d**0.5)
    if d <= min(n, MAX_REDUCED_WIDTH):
        return Z, None, np.eye(d)
    sample = Z[spread_sample(n, PCA_SAMPLE)]
    axes = np.linalg.svd(sample, full_matrices=False)[2][:MAX_REDUCED_WIDTH]
    inside = Z @ axes.T
    return inside, None if n <= len(axes) else Z - inside @ axes, axes.astype(np.float64)


@dataclass(frozen=True, eq=False)
class TripletProblem:
    """The questions with their held-out scores: enough to fit again when answers are reviewed."""

    rows: Rows
    axes: Floats
    questions: Questions
    marks: Marks
    pull: float
    start: Floats
    held_out: Floats

    def linear_map(self, x: Floats) -> Floats:
        (k, d), axes = self.axes.shape, self.axes
        L = (x[0] * np.eye(d) + axes.T @ x[1:].reshape(k, k).T @ axes) / d**0.5
        _, strengths, directions = np.linalg.svd(L)
        return np.asarray(strengths[:, None] * directions)


def pose_triplets(
    model: "TripletMetric", X: Array, triplets: Any, annotators: Any
) -> TripletProblem:
    """Choose the pull, and score each question by a fit without it. ``X`` is checked."""
    questions, item, says = merge_triplets(check_triplets(triplets, len(X)), len(X))
    marks = Marks.of(item, says, annotators, "triplet")
    rows, rng = scale_rows(X), check_rng(model.random_state)
    rows = reduce_rows(rows, MAX_REDUCED_WIDTH) if rows.shape[1] > MAX_WIDTH else rows
    Z, rest, axes = _coordinates(rows)
    # An anchor's answers go together, and a later one may be of an anchor that is new.
    anchors = questions[:, 0] if len(np.unique(questions[:, 0])) >= 3 * FOLDS else None
    folds = deal_folds(len(questions), FOLDS, rng, groups=anchors)
    no, yes = marks.said.tally.toarray().T
    lead, held_out = (yes - no).astype(np.float64), np.zeros(len(questions))
    start, ends = np.append(_START_SCALE, np.zeros(len(axes) ** 2)), []
    pulls = PULLS if model.pull is None else np.array([model.pull])
    for fold in np.unique(folds) if len(questions) > 1 else ():
        logger.info("TripletMetric: fold %d", fold + 1)
        test, train = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        train = train[spread_sample(len(train), FOLD_QUESTIONS)]
        seen, unseen = (Questions(Z, rest, questions[at]) for at in (train, test))
        path = seen.path(lead[train], pulls, start, model.max_iter, model.tol)
        at, x = choose_pull(path, unseen, lead[test], questions[test, 0])
        pulls, held_out[test] = pulls[at : at + 1], unseen.scores(x)
        ends.append(x)
    every, start = Questions(Z, rest, questions), np.mean(ends or [start], axis=0)
    return TripletProblem(rows, axes, every, marks, float(pulls[0]), start, held_out)


def solve_triplets(model: "TripletMetric", problem: TripletProblem, gold: Ints) -> YesOrNo:
    """Judge the answers, of which ``gold`` settles some, and fit ``model`` to all of them."""
    logger.info("TripletMetric: fitting to all triplets")
    marks, options = problem.marks, (problem.pull, problem.start, model.max_iter, model.tol)
    found = weigh_against(marks.said, gold, problem.held_out)
    solution = problem.questions.fit(found.observed, marks.said.sizes.astype(np.float64), *options)
    model._set_metric(problem.rows, resize(problem.linear_map(solution.x), model.n_components))
    model.triplet_proba_ = np.abs(1 - marks.given - found.proba[marks.item])
    model.noise_rate_, model.pull_ = 1 - float(model.triplet_proba_.mean()), problem.pull
    model._record_convergence(solution.n_iter, solution.converged)
    model._check_result()
    model.n_pairs_ = len(marks.item)
    return found


class TripletMetric(LinearLearner):
    """Learn a distance from answers to "which of these two is nearer to that one?".

    An answer is a triplet of rows: the anchor that was asked about, the nearer row and the farther
    one. Some answers may be the wrong way round. Use `fit_triplets`; `triplets_from_grades` makes
    triplets from clicks. `fit(X, y)` draws triplets from class labels, but `LatentKISSME` is the
    better model for wrong labels. See `docs/search.md`.

    Parameters
    ----------
    n_components : int, optional
        How many columns `transform` returns, the most useful first. By default, all.
    pull : float, optional
        How strongly the distance is held to the Euclidean one; 0 leaves it free. By default it is
        chosen by how well it predicts triplets that were set aside.
    max_iter : int
        The most steps of the optimiser in each fit.
    tol : float
        Stop when a step gains less than this, in log-likelihood for each triplet.
    random_state : int or generator, optional
        Seeds the split of the triplets into folds, and the triplets that `fit` draws.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map: `transform(X)` is `(X - mean_) @ components_.T`.
    mean_ : array of shape (d,)
        The point that `transform` moves to the origin.
    triplet_proba_ : array of shape (m,)
        The probability that each training triplet is right. It is not saved in a model file.
    noise_rate_ : float
        The estimated share of triplets that are the wrong way round.
    pull_ : float
        The `pull` that was used.
    n_iter_ : int
        The number of steps in the last fit.
    converged_ : bool
        False if that fit stopped at `max_iter`.

    References
    ----------
    The triplet model of van der Maaten and Weinberger (2012). The linear map and the model of wrong
    answers are this library's own additions.

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([20, 20], centers=[[0, 0], [8, 8]], shuffle=False, random_state=0)
    >>> triplets = [(i, (i + 1) % 20, i + 20) for i in range(20)]
    >>> metric = nm.TripletMetric(random_state=0).fit_triplets(X, triplets)
    >>> near, far = metric.pair_distance(X, [[0, 5], [0, 25]])
    >>> print(near < far)
    True
    """

    _saved = ("noise_rate_", "pull_")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        pull: float | None = None,
        max_iter: int = 200,
        tol: float = 1e-4,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.pull = pull
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_params(self) -> None:
        super()._check_params()
        check_number("pull", self.pull, 0, optional=True)

    def _fit_triplets(self, X: Array, triplets: Any, annotators: Any) -> None:
        problem = pose_triplets(self, X, triplets, annotators)
        solve_triplets(self, problem, np.full(problem.marks.said.n_items, UNREVIEWED))

    def fit_triplets(self, X: Any, triplets: Any, annotators: Any = None) -> Self:
        """Learn from triplets of rows, some of which may be the wrong way round.

        Parameters
        ----------
        X : array of shape (n, d)
            The features, one row for each item.
        triplets : integer array of shape (m, 3)
            Three positions in `X` for each answer: the anchor, the row that was found nearer to
            it, and the row that was found farther.
        annotators : array of shape (m,), optional
            Who gave each answer. Each person then gets an error rate of their own.

        Returns
        -------
        self
            The fitted model.
        """
        self._fit_triplets(self._start_fit(X), triplets, annotators)
        return self

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        drawn = draw_triplets(labels.codes, _PER_ROW, check_rng(self.random_state))
        self._fit_triplets(X, drawn, None)
