"""An adapter for embeddings: one linear map and a normalisation. docs/search.md has the method."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.preprocessing import normalize

from noisymetric.core.arrays import Array, Bools, Floats, Ints
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.folds import held_out_folds
from noisymetric.core.linalg import resize
from noisymetric.core.rows import prepare
from noisymetric.core.validation import Seed, check_rng, check_size
from noisymetric.core.warn import warn
from noisymetric.learners.base import LinearLearner, PairLearner
from noisymetric.learners.robust.latent_kissme import MAX_BLENDED_CLASSES
from noisymetric.learners.robust.re_kissme import ReKISSME
from noisymetric.learners.robust.triplet_metric import TripletMetric
from noisymetric.predict.latent_classes import solve_latent_classes
from noisymetric.predict.search import geometry
from noisymetric.predict.search.blending import BlendScores, Fold, blended_map, choose_blend
from noisymetric.predict.search.queries import (
    MAX_GALLERY,
    MAX_QUERIES,
    Queries,
    sample_by_class,
)
from noisymetric.supervision.copies import find_copies
from noisymetric.supervision.labels import Labels
from noisymetric.supervision.pairs import mean_marks
from noisymetric.supervision.triplets import check_triplets, marks_of_triplets

ENOUGH_QUERIES = 2 * MAX_QUERIES
MAX_COLUMNS = 4096
_SAME_WAY = 1e-6
KEPT_RAW = "Nothing that was learned beat the raw vectors on held-out queries, so they are kept."


def _unit(X: Array) -> Floats:
    return np.asarray(normalize(X if X.dtype == np.float64 else X.astype(np.float32, copy=False)))


def _held_out(groups: Ints, rng: np.random.Generator) -> Iterator[Bools]:
    folds = held_out_folds(len(groups), groups, ENOUGH_QUERIES, rng)
    return (test for test in folds if not test.all())


class EmbeddingAdapter(PairLearner, LinearLearner):
    """Adapt embeddings to your own labels, pairs or triplets, for search by cosine similarity.

    It learns one linear map, and mixes it with the original vectors in the proportion that
    searches best for queries that were set aside. If no mix beats the original vectors, it warns
    and keeps those. Use `fit`, `fit_pairs` or `fit_triplets`. See `docs/search.md`.

    Parameters
    ----------
    n_components : int, optional
        How many columns `transform` returns, the most useful first. By default, and at most, as
        many as the input has. The mix is chosen with all of them.
    random_state : int or generator, optional
        Seeds the choice of the queries that are set aside.

    Attributes
    ----------
    components_ : array of shape (k, d)
        The map: `transform(X)` is `X @ components_.T`, with each row scaled to length one.
    helped_ : bool
        False if the original vectors were kept.
    blend_ : float
        The share of the original vectors in the mix, from 0 to 1.
    noise_rate_ : float
        The estimated share of wrong labels, marks or triplets.

    References
    ----------
    The method is this library's own. It relies on `LatentKISSME`, `ReKISSME` or `TripletMetric` to
    say which labels, marks or triplets to believe.

    Examples
    --------
    >>> import noisymetric as nm
    >>> import numpy as np
    >>> X, y = np.random.default_rng(0).normal(size=(100, 6)), np.arange(100) % 2
    >>> X[:, 0] = y - 0.5  # one column tells the classes apart, and the others drown it
    >>> adapter = nm.EmbeddingAdapter(random_state=0).fit(X, y)
    >>> adapter.helped_, adapter.transform(X).shape
    (True, (100, 6))
    """

    _saved = ("helped_", "blend_", "noise_rate_")

    def __init__(self, n_components: int | None = None, *, random_state: Seed = None) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def _start(self, X: Array) -> tuple[Floats, np.random.Generator]:
        check_size("EmbeddingAdapter", X.shape[1], MAX_COLUMNS, "columns", "PCA first")
        U = _unit(X).astype(np.float32, copy=False)
        if np.ptp(U, axis=0).max() < _SAME_WAY:
            raise TooLittleDataError(
                f"All rows of X point the same way in its {X.shape[1]} feature(s), so cosines "
                "cannot tell them apart."
            )
        return U, check_rng(self.random_state)

    def _adapt(
        self, U: Floats, learn: Callable[[], list[Floats]], seen: Iterator[Fold], new: Any = ()
    ) -> None:
        centring, d = geometry.without_mean(U), U.shape[1]
        chosen = choose_blend(BlendScores.of(U, centring, seen), BlendScores.of(U, centring, new))
        self.helped_, self.blend_ = chosen is not None, 1.0 if chosen is None else chosen[1]
        if chosen is None:
            warn(KEPT_RAW)
            L = np.eye(d) if (self.n_components or d) >= d else np.linalg.eigh(U.T @ U)[1][:, ::-1]
        else:
            L = blended_map(U, centring, learn()[chosen[0]], self.blend_)
        self.mean_ = np.zeros(d)
        self.components_ = resize(L.T.astype(np.float64), min(self.n_components or d, d))

    def _fit_labels(self, X: Array, labels: Labels) -> None:
        (U, rng), codes, c = self._start(X), labels.codes, labels.n_classes
        posterior = solve_latent_classes(prepare(U), labels).posterior
        self.noise_rate_, likeliest = posterior.wrong_share(codes), posterior.likeliest()
        sample = sample_by_class(codes, MAX_GALLERY, rng)
        original = np.arange(len(U))
        original[sample] = sample[find_copies(U[sample], codes[sample])]

        def learn(left_out: Ints) -> list[Floats]:
            if not len(left_out):
                return [geometry.by_classes(U, posterior, c)]
            # Judged anew, or the held-out labels would reach the map through the posterior.
            kept = np.delete(U, left_out, axis=0)
            rest = Labels.plain(*np.unique(np.delete(codes, left_out), return_inverse=True))
            if not 1 < rest.n_classes < len(kept) or np.ptp(kept, axis=0).max() < _SAME_WAY:
                return [np.eye(U.shape[1])]
            judged = solve_latent_classes(prepare(kept), rest).posterior
            return [geometry.by_classes(kept, judged, rest.n_classes)]

        def seen() -> Iterator[Fold]:
            for test in _held_out(original[sample], rng):
                queries = Queries.by_class(sample[test], sample[~test], codes, original)
                yield queries, partial(learn, sample[test])

        def new() -> Iterator[Fold]:
            for test in _held_out(codes[sample], rng):
                rows, classes = sample[test], codes[sample[test]]
                left_out = np.flatnonzero(np.isin(codes, classes) | np.isin(likeliest, classes))
                yield Queries.by_class(rows, rows, codes, original), partial(learn, left_out)

        # Many classes are a sample of those that will be searched for; a few are all there are.
        self._adapt(U, partial(learn, sample[:0]), seen(), new() if c > MAX_BLENDED_CLASSES else ())

    def _from_marks(
        self,
        U: Floats,
        pairs: Ints,
        given: Floats,
        believed: Floats,
        rng: np.random.Generator,
        more_maps: Callable[[Ints], list[Floats]] = lambda _: [],
    ) -> None:
        """It learns from the ``believed`` marks, and is scored on the ``given`` ones, which no
        learned distance has touched. ``more_maps`` gives others, learned without some rows."""
        neighbours, asking = geometry.neighbour_pairs(U), np.unique(pairs[:, 0])

        def learn(left_out: Ints) -> list[Floats]:
            kept, near = (~np.isin(some, left_out).any(axis=1) for some in (pairs, neighbours))
            own = geometry.by_matches(U, pairs[kept], believed[kept], neighbours[near])
            return [own, *more_maps(left_out)]

        folds = (
            (Queries.by_marks(asking[test], pairs, given, len(U)), partial(learn, asking[test]))
            for test in _held_out(asking, rng)
        )
        self._adapt(U, partial(learn, asking[:0]), folds)

    def _fit_pairs(self, X: Array, pairs: Ints, similar: Bools) -> None:
        U, rng = self._start(X)
        judge = ReKISSME(random_state=rng).fit_pairs(U, pairs, similar)
        (kept, given), self.noise_rate_ = mean_marks(pairs, similar, len(U)), judge.noise_rate_
        self._from_marks(U, pairs[kept], given, judge.pair_proba_[kept], rng)

    def fit_triplets(self, X: Any, triplets: Any, annotators: Any = None) -> Self:
        """Learn from triplets of rows. Their anchors are taken for the queries of the search.

        Parameters
        ----------
        X : array of shape (n, d)
            The embeddings of both the queries and the items.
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
        U, rng = self._start(self._start_fit(X))
        checked = check_triplets(triplets, len(U))
        whole = TripletMetric(random_state=rng).fit_triplets(U, checked, annotators)
        self.noise_rate_, right = whole.noise_rate_, whole.triplet_proba_

        def more_maps(left_out: Ints) -> list[Floats]:
            if not len(left_out):
                return [whole.components_.T]
            if not (kept := ~np.isin(checked, left_out).any(axis=1)).any():
                return [np.eye(U.shape[1])]
            part = TripletMetric(pull=whole.pull_, random_state=0).fit_triplets(U, checked[kept])
            return [part.components_.T]

        pairs, given = marks_of_triplets(checked, np.ones(len(checked)), len(U))
        self._from_marks(
            U, pairs, given, marks_of_triplets(checked, right, len(U))[1], rng, more_maps
        )
        self._check_result()
        self.n_pairs_ = len(checked)
        return self

    def _embed(self, X: Array) -> Array:
        return _unit(super()._embed(X))
