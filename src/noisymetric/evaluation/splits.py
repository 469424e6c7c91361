"""Dividing rows into training and test sets, and test sets into queries and a gallery."""

from typing import Any

import numpy as np

from noisymetric.core.arrays import Ints
from noisymetric.core.errors import TooLittleDataError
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
    """Divide rows into a training set and a test set, with nobody on both sides.

    Parameters
    ----------
    person : array of shape (n,)
        The person (or class) of each row.
    n_test : int, optional
        The people to test on. By default half, rounded down.
    random_state : int or generator, optional
        Seeds the split. Ten calls with one ``numpy.random.RandomState(5489)`` give the VIPeR splits
        of Liao et al. (2015).

    Returns
    -------
    train : integer array
        The positions of the training rows.
    test : integer array
        The positions of the test rows.

    Examples
    --------
    >>> from noisymetric.evaluation import split_people
    >>> train, test = split_people(["Ann", "Ann", "Bob", "Bob", "Cy", "Cy"], random_state=0)
    >>> len(train), len(test)
    (4, 2)
    """
    people = encode_labels(person, name="person")
    n = people.n_classes
    if n < 2:
        raise TooLittleDataError(f"A split needs at least two people, but there are {n}.")
    n_test = n // 2 if n_test is None else n_test
    check_number("n_test", n_test, 1, n - 1, integer=True)
    legacy = random_state if isinstance(random_state, np.random.RandomState) else None
    order = np.argsort((legacy or check_rng(random_state)).random(n))
    return divide_rows(np.isin(people.codes, order[: n - n_test]))


def single_shot(person: Any, *, random_state: Seed = None) -> Split:
    """Divide rows into a gallery of one random row per person, and queries to search it with.

    Parameters
    ----------
    person : array of shape (n,)
        The person (or class) of each row.
    random_state : int or generator, optional
        Seeds the choice of the gallery.

    Returns
    -------
    queries : integer array
        The positions of the rows that are not in the gallery.
    gallery : integer array
        The position of one row of each person.

    Examples
    --------
    >>> from noisymetric.evaluation import single_shot
    >>> queries, gallery = single_shot(["Ann", "Ann", "Ann", "Bob", "Bob"], random_state=0)
    >>> len(queries), len(gallery)
    (3, 2)
    """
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
