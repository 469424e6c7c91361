"""Re-KISSME (Zeng et al. 2019): KISSME with a latent true mark for each pair.

Each pair enters both covariances, weighted by the posterior q that it is truly similar. In the
paper q comes from a metric fitted to that same pair, so the loop confirms itself and drifts. The
default solver judges each pair by a metric fitted to the other pairs. docs/re-kissme.md lists the
departures from the paper; `re_kissme_paper` holds the algorithm as printed.
"""

import copy
import logging
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy.special import expit, softmax

from noisymetric.core.arrays import Array, Bools, Floats, Ints, like, to_float64, to_numpy
from noisymetric.core.blocks import map_blocks
from noisymetric.core.folds import deal_folds
from noisymetric.core.linalg import (
    RIDGE,
    blend_with_euclidean,
    kiss_factor,
    resize,
    scaled_to,
    shrink,
    shrinkage_intensity,
)
from noisymetric.core.rows import FEW_COLUMNS, Rows, as_rows, prepare, spread_sample
from noisymetric.core.scatter import pair_scatter, pair_sq_distances, paired_rows
from noisymetric.core.validation import Seed, check_option, check_rng
from noisymetric.learners.base import LinearLearner, PairLearner
from noisymetric.learners.robust.pair_fit import PairFit
from noisymetric.learners.robust.re_kissme_paper import solve_as_printed
from noisymetric.noise.marks import fit_logistic
from noisymetric.predict.pairs.mark_inference import MarkInference
from noisymetric.predict.spaces import RankSpace
from noisymetric.supervision.copies import first_alike
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.pairs import Votes, merge_votes

logger = logging.getLogger(__name__)

FOLDS = 5
PATIENCE = 4
MAX_SAMPLE = 50_000
"""Pairs on which the handful of noise parameters is fitted."""
SHRINKAGE_SHARES = (1.0, 0.2, 0.01)
MARGIN = 4.0
"""The held-out log-likelihood by which an alternative must beat the default: odds of 50 to 1."""
SKEWED = 0.9
"""A column that correlates less with its ranks is skewed: a Gaussian has 0.98, an exponential 0.87.
Without one, ranks could only win by chance."""
SPACE_SAMPLE = 10_000
"""Pairs on which ranks are tried. Skew that matters shows in far fewer."""
FINAL_SHRINKAGE = 0.6
"""The most for the metric that is returned. A nearly diagonal one judges marks well, but retrieves
poorly."""
BLENDS = np.array([0.0, 0.1, 0.2, 0.35, 0.5, 0.7])


def deal_pairs(pairs: Ints, rng: np.random.Generator) -> Ints:
    """A fold for each. A row with too few pairs for every fold keeps them together: a query with
    one match and one non-match would otherwise teach the opposite of the one that is held out."""
    fold, counts = deal_folds(len(pairs), FOLDS, rng), np.bincount(pairs.ravel())[pairs]
    few = np.flatnonzero(counts.min(axis=1) < FOLDS)
    fold[few] = fold[few[first_alike(pairs[few, counts[few].argmin(axis=1)])]]
    return fold


class FoldedPairs:
    """Pairs dealt into folds, and metrics scaled to a mean squared distance of one over them."""

    def __init__(self, rows: Rows, pairs: Ints, rng: np.random.Generator) -> None:
        fold = deal_pairs(pairs, rng)
        self.rows, self.pairs = rows, pairs
        self.shrinkage_share = 1.0
        self.masks = [fold == f for f in np.unique(fold)]
        self.totals = np.array([pair_scatter(rows, pairs[mask]) for mask in self.masks])
        # The ridge keeps the scale finite if the pairs join identical rows.
        self.mean_scatter = self.totals.sum(axis=0) / len(pairs) + RIDGE * np.eye(rows.shape[1])

    def scatters(self, q: Floats) -> Floats:
        """``Σ q vvᵀ`` in each fold."""
        return np.array([pair_scatter(self.rows, self.pairs[mask], q[mask]) for mask in self.masks])

    def metric(
        self, similar: Floats, total: Floats, weight: float, count: int, most: float = 1.0
    ) -> Floats:
        """Eq. 29-31 as shrunk means, from ``Σ q vvᵀ``, ``Σ vvᵀ``, ``Σ q`` and the pair count."""
        n1, n0 = max(weight, 1e-3), max(count - weight, 1e-3)
        same, different = (
            shrink(S, min(self.shrinkage_share * shrinkage_intensity(S, n), most))
            for S, n in [(similar / n1, n1), ((total - similar) / n0, n0)]
        )
        return scaled_to(kiss_factor(same, different), self.mean_scatter)

    def held_out_distances(self, q: Floats) -> Floats:
        """Each pair's squared distance under the metric of the other folds."""
        scatters = self.scatters(q)
        similar, total, weight = scatters.sum(axis=0), self.totals.sum(axis=0), q.sum()
        distances = np.empty(len(q), np.float32)
        for mask, own, own_total in zip(self.masks, scatters, self.totals, strict=True):
            rest = q[mask]
            L = self.metric(
                similar - own, total - own_total, weight - rest.sum(), len(q) - len(rest)
            )
            distances[mask] = pair_sq_distances(self.rows, self.pairs[mask], L)
        return distances

    def final_metric(self, q: Floats, blend: float) -> Floats:
        """The metric of all pairs, with the share ``blend`` of Euclidean distance."""
        similar, total = self.scatters(q).sum(axis=0), self.totals.sum(axis=0)
        L = self.metric(similar, total, q.sum(), len(q), FINAL_SHRINKAGE)
        return blend_with_euclidean(L, self.mean_scatter, max(blend, 1e-9))


def blended(learned: Floats, euclidean: Floats, blend: float) -> Floats:
    """Distances from two sets of squared distances."""
    return np.asarray(np.sqrt((1 - blend) * learned + blend * euclidean))


def closeness(distances: Floats) -> Floats:
    """Distances standardised, and negated so that large means similar."""
    return np.asarray((distances.mean() - distances) / max(distances.std(), 1e-12))


def choose_blend(learned: Floats, euclidean: Floats, q: Floats, shape: tuple[int, int]) -> float:
    """The share of Euclidean distance: a mean of `BLENDS`, weighted by how well each predicts q.

    Pairs share rows, so together they count for no more than the rows do. The more features there
    are, the more of a Euclidean distance is nuisance, so wide data starts from a smaller share.
    """
    _, scores = fit_logistic(
        np.array([closeness(blended(learned, euclidean, b)) for b in BLENDS]), q
    )
    log_prior = -BLENDS * max(shape[1] - 20, 0) / 2
    return float(softmax(scores * min(1, shape[0] / len(q)) + log_prior) @ BLENDS)


def first_distances(folds: FoldedPairs, q: Floats) -> Floats:
    """Held-out distances for the given marks, with the shrinkage that predicts those best.

    The analytic intensity is too strong for principal components, and hides a signal that lies in
    the small difference between correlated features. It is kept unless a share of it clearly wins.
    """
    if len(q) > MAX_SAMPLE:
        return folds.held_out_distances(q)
    attempts = []
    for share in SHRINKAGE_SHARES:
        folds.shrinkage_share = share
        attempts.append(folds.held_out_distances(q))
    _, scores = fit_logistic(np.array([closeness(np.sqrt(d)) for d in attempts]), q)
    best = int(np.argmax(scores - MARGIN * np.arange(len(scores))))
    folds.shrinkage_share = SHRINKAGE_SHARES[best]
    return attempts[best]


def distance_link(distances: Floats, q: Floats) -> Floats:
    """`PairFit.link`, from held-out distances. It never rises with the distance."""
    intercept, slope = fit_logistic(closeness(distances)[None], q)[0][0]
    slope = max(slope, 0.0) / max(distances.std(), 1e-12)
    return np.array([intercept + slope * distances.mean(), -slope, 0.0])


def euclidean_distances(rows: Rows, pairs: Ints) -> Floats:
    """Squared distances, scaled to a mean of one."""
    distances = pair_sq_distances(rows, pairs).astype(np.float32, copy=False)
    distances /= max(distances.mean(), 1e-30)
    return distances


def held_out_score(rows: Rows, pairs: Ints, q: Floats) -> float:
    """The log-likelihood of ``q`` under the best blend of held-out distances."""
    # Fixed folds, so that two spaces are compared on the same ones.
    learned = first_distances(FoldedPairs(rows, pairs, np.random.default_rng(0)), q)
    euclidean = euclidean_distances(rows, pairs)
    evidence = np.array([closeness(blended(learned, euclidean, b)) for b in BLENDS])
    return float(fit_logistic(evidence, q)[1].max())


def judging_rows(rows: Rows, pairs: Ints, q: Floats) -> Rows:
    """``rows``, or their columns' ranks if those clearly predict the marks better.

    In skewed or heavy-tailed columns a few rows are far from all others, and their right marks
    read as noise. Ranks tame them, but bend a signal that is linear in several columns.
    """
    sample = spread_sample(len(pairs), SPACE_SAMPLE)
    used, local = paired_rows(pairs[sample])
    Z = to_numpy(rows.take(used))
    space = RankSpace.of(as_rows(Z))
    R = space.rank(Z)
    if np.all(((Z - Z.mean(axis=0)) * R).mean(axis=0) >= SKEWED * Z.std(axis=0) * R.std(axis=0)):
        return rows
    plain, ranked = (held_out_score(as_rows(A), local, q[sample]) for A in (Z, R))
    if ranked < plain + MARGIN:
        return rows
    # Half precision is finer than the knots, and halves the one copy of the rows.
    ranks = np.empty(rows.shape, np.float16)

    def fill(block: slice) -> None:
        ranks[block] = space.rank(to_numpy(rows.take(np.arange(*block.indices(len(ranks))))))

    list(map_blocks(fill, *rows.shape, rows.data))
    return as_rows(ranks if isinstance(rows.data, np.ndarray) else like(ranks, rows.data))


def metric_for(
    rows: Rows, pairs: Ints, q: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The metric and its link, for pairs that are similar with the known probabilities ``q``."""
    folds, sample = FoldedPairs(rows, pairs, rng), spread_sample(len(pairs), MAX_SAMPLE)
    learned, euclidean = first_distances(folds, q)[sample], euclidean_distances(rows, pairs)[sample]
    blend = choose_blend(learned, euclidean, q[sample], rows.shape)
    return folds.final_metric(q, blend), distance_link(
        blended(learned, euclidean, blend), q[sample]
    )


def solve_cross_fitted(
    rows: Rows, votes: Votes, max_iter: int, tol: float, transitive: bool, rng: np.random.Generator
) -> PairFit:
    """Alternate held-out distances and posteriors; keep the round that best predicts the votes."""
    q, blend = votes.same / (votes.same + votes.different), 0.3
    judged = judging_rows(rows, votes.pairs, q)
    folds, n_rows = FoldedPairs(judged, votes.pairs, rng), rows.shape[0]
    sample = spread_sample(len(votes.pairs), MAX_SAMPLE)
    inference = MarkInference(votes, sample, n_rows, transitive, rng)
    euclidean = euclidean_distances(judged, votes.pairs)
    best_score, stale = -np.inf, 0
    for n_iter in range(1, max_iter + 1):
        logger.info("Re-KISSME: round %d", n_iter)
        learned = folds.held_out_distances(q) if n_iter > 1 else first_distances(folds, q)
        previous = q[sample]
        q, score = inference.update(closeness(blended(learned, euclidean, blend)))
        if not np.isfinite(score):
            raise ValueError(
                "ReKISSME failed: the likelihood of the marks is NaN or infinite. Look for "
                "extreme values in X."
            )
        blend = choose_blend(learned[sample], euclidean[sample], q[sample], rows.shape)
        stale = 0 if score > best_score + 0.5 else stale + 1
        if score > best_score:
            best_score = score
            best = q, blend, inference.rates.copy(), learned[sample]
        converged = stale >= PATIENCE or np.abs(q[sample] - previous).mean() < tol
        if converged:
            break
    q, blend, rates, learned = best
    if judged is not rows:
        # The metric that is returned is linear in the user's columns.
        L, link = metric_for(rows, votes.pairs, q, rng)
    else:
        L = folds.final_metric(q, blend)
        link = distance_link(blended(learned, euclidean[sample], blend), q[sample])
    return PairFit(L, q, rates, link, n_iter, converged, inference.informed)


def standardised(X: Array) -> Rows:
    """Principal components are standardised too: that is the better distance to blend in."""
    n, d = X.shape
    return prepare(X, True if d <= FEW_COLUMNS * n else "auto", support=n)


class ReKISSME(PairLearner, LinearLearner):
    """Learn a distance from pairs whose same/different marks are partly wrong.

    In turn, it estimates the probability that each pair is truly similar, and fits the distance to
    those probabilities. A pair may have several marks, with its rows in either order. Use
    `fit_pairs`. `fit(X, y)` draws pairs from class labels, but `LatentKISSME` is the better model
    for wrong labels. See `docs/re-kissme.md`.

    Parameters
    ----------
    n_components : int, optional
        How many columns `transform` returns, the most useful first. By default, all.
    solver : {"cross-fit", "paper"}
        `"cross-fit"` judges each pair by a distance that was fitted to other pairs. `"paper"` runs
        the published Algorithm 1, for comparison. It scores lower.
    max_iter : int
        The most rounds to run.
    tol : float
        Stop when a round moves the pairs' probabilities by less than this, on average.
    random_state : int or generator, optional
        Seeds the split of the pairs into folds, and the pairs that `fit` draws.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The learned map: `transform(X)` is `(X - mean_) @ components_.T`.
    mean_ : array of shape (d,)
        The point that `transform` moves to the origin.
    pair_proba_ : array of shape (m,)
        For each training pair, the probability that it is truly similar, given the features and
        the marks. It is not saved in a model file.
    noise_matrix_ : array of shape (2, 2)
        Entry `[k, a]` is the probability that a pair whose true mark is k is marked a, where 0 is
        "different" and 1 is "same".
    noise_rate_ : float
        The estimated share of wrong marks.
    n_iter_ : int
        The number of rounds that ran.
    converged_ : bool
        False if the fit stopped at `max_iter`.

    References
    ----------
    Zeng, Zhang, Zhang and Zheng (2019), *Neurocomputing*. It builds on KISSME (Köstinger et al.
    2012). The default solver is this library's own variant.

    Examples
    --------
    >>> import noisymetric as nm
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs([20, 20], centers=[[0, 0], [8, 8]], shuffle=False, random_state=0)
    >>> pairs, similar = nm.noise.sample_pairs(y, 100, random_state=0)
    >>> similar[3] = not similar[3]  # a wrong mark
    >>> metric = nm.ReKISSME(random_state=0).fit_pairs(X, pairs, similar)
    >>> (metric.predict_pair_proba(X, [[0, 1], [0, 39]]) > 0.5).tolist()
    [True, False]
    """

    _libraries = ("device",)
    _saved = ("noise_matrix_", "noise_rate_", "link_")

    def __init__(
        self,
        n_components: int | None = None,
        *,
        solver: Literal["cross-fit", "paper"] = "cross-fit",
        max_iter: int = 100,
        tol: float = 2e-3,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _check_params(self) -> None:
        super()._check_params()
        check_option("solver", self.solver, ("cross-fit", "paper"))

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        # Marks made from labels agree with each other even where the labels are wrong.
        self._solve(X, *self._draw_pairs(labels.codes), transitive=False)

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        self._solve(X, pairs, similar, transitive=True)

    def _solve(self, X: Array, pairs: Ints, similar: Bools, transitive: bool) -> None:
        # A row paired with itself is similar for certain, and says nothing about the metric.
        distinct = pairs[:, 0] != pairs[:, 1]
        used = slice(None) if distinct.all() else distinct
        votes = merge_votes(pairs[used], similar[used], X.shape[0])
        if self.solver == "paper":
            rows = prepare(X, support=int(min(similar.sum(), (~similar).sum())))
            fit = solve_as_printed(rows, votes, self.max_iter, self.tol)
        else:
            rows, rng = standardised(X), check_rng(self.random_state)
            fit = solve_cross_fitted(rows, votes, self.max_iter, self.tol, transitive, rng)
        if self.n_components is not None:
            fit = _truncated(fit, self.n_components, rows, votes)
        self._set_metric(rows, fit.L)
        self.pair_proba_: Floats = np.ones(len(pairs))
        self.pair_proba_[used] = fit.proba[votes.position]
        r01, r10 = fit.rates
        self.noise_matrix_ = np.array([[1 - r01, r01], [r10, 1 - r10]])
        self.noise_rate_ = float(np.abs(self.pair_proba_ - similar).mean())
        self.link_, self.informed_ = fit.link, fit.informed
        self._record_convergence(fit.n_iter, fit.converged)

    def predict_pair_proba(self, X: Any, pairs: Any) -> Array:
        """The probability that each pair is similar, judged by its distance alone.

        It assumes that similar pairs are as common as they were in training.

        Parameters
        ----------
        X : array of shape (n, d)
            The features, one row for each item.
        pairs : integer array of shape (m, 2)
            The two rows of each pair, as positions in `X` counted from 0.

        Returns
        -------
        array of shape (m,)
            A probability for each pair.
        """
        distances = self.pair_distance(X, pairs)
        return like(expit(np.polyval(self.link_[::-1], to_float64(distances))), distances)


def refit_to_truth(fitted: ReKISSME, X: Array, pairs: Ints, similar: Bools, q: Floats) -> ReKISSME:
    """A copy that takes its training pairs to be similar with the probabilities ``q``."""
    model, rows, used = copy.copy(fitted), standardised(X), pairs[:, 0] != pairs[:, 1]
    votes = merge_votes(pairs[used], similar[used], X.shape[0])
    merged = np.bincount(votes.position, q[used]) / (votes.same + votes.different)
    L, model.link_ = metric_for(rows, votes.pairs, merged, check_rng(0))
    model._set_metric(rows, L)
    counts = np.array([np.bincount(similar, weights, 2) for weights in (1 - q, q)]) + 1e-9
    model.noise_matrix_ = counts / counts.sum(axis=1, keepdims=True)
    model.pair_proba_, model.noise_rate_ = q, float(np.abs(q - similar).mean())
    return model


def _truncated(fit: PairFit, n_components: int, rows: Rows, votes: Votes) -> PairFit:
    """The fit with fewer output columns, and its link refitted to the distances that remain."""
    L = resize(fit.L, n_components)
    if n_components >= len(fit.L):
        return replace(fit, L=L)
    sample = spread_sample(len(votes.pairs), MAX_SAMPLE)
    distances = np.sqrt(pair_sq_distances(rows, votes.pairs[sample], L))
    return replace(fit, L=L, link=distance_link(distances, fit.proba[sample]))
