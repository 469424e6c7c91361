"""Dividing rows into training and test sets, and test sets into queries and a gallery."""

from typing import Any

import numpy as np

from noisymetric.core.arrays import Ints
from noisymetric.core.folds import deal_folds, shuffled
from noisymetric.core.validation import Seed, check_number, check_rng
from noisymetric.supervision.labels import encode_labels

Split = tuple[Ints, Ints]


def divide_rows(first: Any) -> Split:
    """The positions where ``first`` is true, and the others."""
    return np.flatnonzero(first), np.flatnonzero(~first)


def random_folds(codes: Ints, n_folds: int, rng: np.random.Generator) -> list[Split]:
    """Training and test rows of each fold, at random.

    If chance leaves a fold one class to train on, each class is dealt round the folds instead.
    """
    fold = deal_folds(len(codes), n_folds, rng)
    if any(np.ptp(codes[fold != k]) == 0 for k in range(n_folds)):
        fold = deal_folds(len(codes), n_folds, rng, classes=codes)
    return [divide_rows(fold != k) for k in range(n_folds)]


def split_people(person: Any, n_test: int | None = None, *, random_state: Seed = None) -> Split:
    """Positions of training rows and of test rows, with nobody on both sides.

    ``n_test`` people are for testing: by default half, rounded down. Ten calls with one
    ``numpy.random.RandomState(5489)`` give the VIPeR splits of Liao et al. (2015).
    """
    people = encode_labels(person, name="person")
    n = people.n_classes
    if n < 2:
        raise ValueError(f"A split needs at least two people, but there are {n}.")
    n_test = n // 2 if n_test is None else n_test
    check_number("n_test", n_test, 1, n - 1, integer=True)
    legacy = random_state if isinstance(random_state, np.random.RandomState) else None
    order = np.argsort((legacy or check_rng(random_state)).random(n))
    return divide_rows(np.isin(people.codes, order[: n - n_test]))


def single_shot(person: Any, *, random_state: Seed = None) -> Split:
    """Positions of the queries and of a gallery that has one random row of each person."""
    codes = encode_labels(person, name="person").codes
    counts = np.bincount(codes)
    query = np.ones(len(codes), bool)
    order = shuffled(len(codes), check_rng(random_state), codes)
    query[order[np.cumsum(counts) - counts]] = False
    return divide_rows(query)


def viper_split(person: Any, index: int) -> Split:
    """Split number ``index``, from 0, of Liao et al. (2015), whose code seeds MATLAB with 0."""
    stream = np.random.RandomState(5489)
    return [split_people(person, random_state=stream) for _ in range(index + 1)][-1]
