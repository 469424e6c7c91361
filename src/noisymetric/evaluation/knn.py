"""Nearest-neighbour accuracy under planted noise, as in section 5.1 of Zeng et al. (2019)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from noisymetric.core.arrays import Bools, Floats, Ints, to_float64
from noisymetric.core.blocks import block_slices
from noisymetric.core.errors import TooLittleDataError
from noisymetric.core.neighbors import nearest_by, sq_distances
from noisymetric.core.validation import Seed, check_features, check_number, check_rng
from noisymetric.evaluation.splits import random_folds
from noisymetric.noise.simulate import NoiseKind, flip_labels, flip_marks, sample_pairs
from noisymetric.supervision.labels import check_labels

N_FOLDS = 5
MAX_PAIRS = 200_000


@dataclass(frozen=True)
class Fold:
    """One split, with its training rows' noisy labels and marks. ``pairs`` indexes ``train``."""

    train: Ints
    test: Ints
    labels: Ints
    pairs: Ints
    similar: Bools
    seed: int


def check_foldable(y: Any, n_rows: int) -> Ints:
    """Class codes, if there are enough rows to cross-validate."""
    codes = check_labels(y, n_rows).codes
    second = np.sort(np.bincount(codes))[-2]
    if n_rows < 2 * N_FOLDS or second < 2:
        raise TooLittleDataError(
            f"Too few rows for {N_FOLDS}-fold cross-validation: it needs {2 * N_FOLDS} rows, and "
            "two classes that have two rows or more."
        )
    return codes


def noisy_folds(
    X: Floats, codes: Ints, rate: float, kind: NoiseKind, n_pairs: int | None, seed: list[int]
) -> list[Fold]:
    """The folds of one repeat. One ``seed`` gives the same splits at every rate.

    Uniform noise flips the marks of pairs drawn from the clean labels, as in the paper. The other
    kinds are defined on labels alone, so their pairs are drawn from the noisy labels.
    """
    c = int(codes.max()) + 1
    half = (n_pairs or min(30 * c * (c - 1), MAX_PAIRS)) // 2
    splits = random_folds(codes, N_FOLDS, np.random.default_rng(seed))
    folds = []
    for index, (train, test) in enumerate(splits):
        rng = np.random.default_rng([*seed, index + 1])
        features = X[train] if kind == "boundary" else None
        labels = flip_labels(codes[train], rate, kind=kind, X=features, random_state=rng)
        source = codes[train] if kind == "uniform" else labels
        pairs, similar = sample_pairs(source, half, random_state=rng)
        if kind == "uniform":
            similar = flip_marks(similar, rate, random_state=rng)
        folds.append(Fold(train, test, labels, pairs, similar, int(rng.integers(2**31))))
    return folds


def fit_fold(model: Any, X: Floats, fold: Fold) -> None:
    """Fit ``model`` on the fold's noisy marks if it takes pairs, or else on its noisy labels."""
    if hasattr(model, "fit_pairs"):
        model.fit_pairs(X[fold.train], fold.pairs, fold.similar)
    elif model is not None:
        model.fit(X[fold.train], fold.labels)


def distance_function(model: Any, X: Floats) -> Callable[[Ints, Ints, slice], Floats]:
    """A function of queries and a gallery among the rows of ``X``, and a block of those queries,
    that orders the gallery as the fitted ``model`` does."""
    if model is not None and not hasattr(model, "transform"):
        measure = model.pairwise_distances
        return lambda queries, gallery, block: to_float64(measure(X[queries[block]], X[gallery]))
    E = to_float64(X if model is None else model.transform(X))
    if not np.isfinite(E).all():
        raise ValueError(f"{type(model).__name__}.transform returned NaN or infinity.")
    E = E - E[0]
    return lambda queries, gallery, block: sq_distances(E[queries[block]], E[gallery])


def vote(labels: Ints) -> Ints:
    """The commonest label in each row. As in scikit-learn, the lowest wins a tie."""
    labels = np.sort(labels, axis=1)
    support = np.count_nonzero(labels[:, :, None] == labels[:, None, :], axis=2)
    return np.asarray(labels[np.arange(len(labels)), support.argmax(axis=1)])


def _classifies(model: Any) -> bool:
    return hasattr(model, "predict") and is_classifier(model)


def predict_fold(model: Any, X: Floats, fold: Fold, k: int = 5) -> Ints:
    """Classes of the test rows: a classifier's own, or else the vote of ``k`` noisy labels."""
    if _classifies(model):
        return np.asarray(model.predict(X[fold.test]))
    distances, n = distance_function(model, X), len(fold.train)
    # Shuffled, so that equally distant rows of a table sorted by class favour no class.
    order = np.random.default_rng(fold.seed).permutation(n)
    gallery, labels = fold.train[order], fold.labels[order]
    _, index = nearest_by(partial(distances, fold.test, gallery), (len(fold.test), n), k)
    return np.concatenate([vote(labels[index[b]]) for b in block_slices(len(index), k * k // 4)])


def knn_accuracy(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    noise: float = 0.0,
    kind: NoiseKind = "uniform",
    k: int = 5,
    n_pairs: int | None = None,
    repeats: int = 1,
    random_state: Seed = None,
) -> Floats:
    """Nearest-neighbour accuracy on clean test labels, after training on noisy ones.

    Each repeat is a 5-fold cross-validation. The neighbours vote with the noisy labels.

    Parameters
    ----------
    estimator : unfitted scikit-learn estimator, or None for Euclidean distance
        It needs ``transform`` or ``pairwise_distances``; a classifier is scored by its own
        ``predict``. If it has ``fit_pairs`` it gets pairs marked similar or dissimilar, some
        wrongly, and otherwise noisy labels. If its ``random_state`` is None, one is derived from
        ours.
    X : array of shape (n, d)
        The features.
    y : array of shape (n,)
        Labels, taken as true.
    noise : float from 0 to 1
        The share of training labels, and of marks, that is made wrong.
    kind : {"uniform", "asymmetric", "boundary"}
        Which labels are made wrong, and how. See `noisymetric.noise.flip_labels`.
    k : int
        The neighbours that vote; all training rows, if there are fewer.
    n_pairs : int, optional
        Training pairs, half of them similar. By default 30c(c − 1) for c classes, up to 200,000.
    repeats : int
        How many cross-validations to run, each with new folds and new noise.
    random_state : int or generator, optional
        One integer gives every estimator the same folds and the same noise.

    Returns
    -------
    array of shape (repeats,)
        The share of rows classified rightly in each repeat.

    References
    ----------
    Zeng, Zhang, Zhang and Zheng (2019). Re-KISSME: A robust resampling scheme for distance metric
    learning in the presence of label noise. Neurocomputing. Section 5.1.

    Examples
    --------
    >>> from noisymetric.evaluation import knn_accuracy
    >>> from sklearn.datasets import load_wine
    >>> from noisymetric import LFDA
    >>> X, y = load_wine(return_X_y=True)
    >>> learned = knn_accuracy(LFDA(), X, y, noise=0.1, random_state=0)
    >>> euclidean = knn_accuracy(None, X, y, noise=0.1, random_state=0)
    >>> (learned > euclidean).tolist()
    [True]
    """
    X = check_features(X)
    codes = check_foldable(y, len(X))
    check_number("noise", noise, 0, 1)
    check_number("k", k, 1, integer=True)
    check_number("n_pairs", n_pairs, 2, integer=True, optional=True)
    check_number("repeats", repeats, 1, integer=True)
    measures = any(hasattr(estimator, name) for name in ("transform", "pairwise_distances"))
    if not (estimator is None or measures or _classifies(estimator)):
        raise TypeError(
            f"{estimator!r} has no transform or pairwise_distances, and is not a classifier."
        )
    drawn = int(check_rng(random_state).integers(2**31))
    seed = int(random_state) if isinstance(random_state, int | np.integer) else drawn
    correct = np.zeros(repeats)
    for repeat in range(repeats):
        for fold in noisy_folds(X, codes, noise, kind, n_pairs, [seed, repeat]):
            model = None if estimator is None else _seeded(estimator, fold.seed)
            fit_fold(model, X, fold)
            correct[repeat] += np.sum(predict_fold(model, X, fold, k) == codes[fold.test])
    return correct / len(codes)


def _seeded(estimator: Any, seed: int) -> Any:
    model = clone(estimator)
    unset = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unset, seed))
