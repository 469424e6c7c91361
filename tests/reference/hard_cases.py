"""Small problems, each of which is hard in one way. Each gives features, true and given labels."""

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from noisymetric.noise import flip_labels


def _flipped(X, y, rate, rng):
    return X, y, flip_labels(y, rate, random_state=rng)


def radius(rng, n):
    X = rng.normal(size=(n, 6))
    return _flipped(X, (np.sum(X**2, axis=1) > 5.3).astype(int), 0.1, rng)


def directions(rng, n):
    """Two opposite directions a class, at lengths that mean nothing."""
    centres, mode = rng.normal(size=(6, 12)), rng.integers(3, size=n)
    X = centres[mode] * rng.choice([-1, 1], (n, 1)) + 0.7 * rng.normal(size=(n, 12))
    return _flipped(X * np.exp(2 * rng.normal(size=(n, 1))), mode, 0.2, rng)


def skewed_checkerboard(rng, n):
    Z = rng.normal(size=(n, 4))
    return _flipped(np.exp(4 * Z), (Z[:, 0] * Z[:, 1] > 0).astype(int), 0.1, rng)


def skewed_and_wide(rng, n, d=60, spread=0.45):
    y = rng.integers(4, size=n)
    Z = spread * rng.normal(size=(4, d))[y] + rng.normal(size=(n, d))
    return _flipped(np.exp(2 * Z), y, 0.2, rng)


def stripes_among_useless_columns(rng, n):
    """The first class lies in two stripes along one column."""
    X, stripe = rng.normal(size=(n, 40)), rng.choice(3, n, p=[0.4, 0.4, 0.2])
    X[:, 0] = 0.2 * X[:, 0] + np.array([0, 2, 3])[stripe]
    return _flipped(X, (stripe == 1).astype(int), 0.1, rng)


def correlated(rng, n):
    y = rng.integers(8, size=n)
    X = 0.9 * rng.normal(size=(8, 20))[y] + rng.normal(size=(n, 20))
    return _flipped(X + 5 * rng.normal(size=(n, 5)) @ rng.normal(size=(5, 20)), y, 0.4, rng)


def blobs(rng, n, d=10, c=3, gap=3.0, rate=0.3, shares=None):
    y = rng.choice(c, n, p=shares)
    return _flipped(gap / 2**0.5 * np.eye(c, d)[y] + rng.normal(size=(n, d)), y, rate, rng)


def digits(rng, n, rate=0.3):
    X, y = load_digits(return_X_y=True)
    rows = rng.permutation(len(y))[:n]
    return _flipped(X[rows], y[rows], rate, rng)


def to_the_next_class(rng, n):
    y = rng.integers(5, size=n)
    X = rng.normal(size=(5, 10))[y] * 1.1 + rng.normal(size=(n, 10))
    return X, y, np.where(rng.random(n) < 0.4, (y + 1) % 5, y)


def slips(rng, n, blur=0.3, rate=0.04):
    """Mistakes on ambiguous rows, as people make them."""
    X = rng.normal(size=(n, 3))
    given = (X + blur * rng.gumbel(size=X.shape)).argmax(axis=1)
    return X, X.argmax(axis=1), flip_labels(given, rate, random_state=rng)


def scattered_class(rng, n):
    X, y = rng.normal(size=(n, 15)), rng.integers(2, size=n)
    return _flipped(
        X * (1 + y[:, None] * rng.exponential(1.5, (n, 1)) + 0.5 * y[:, None]), y, 0.2, rng
    )


def one_confusion_among_many(rng, n):
    y = np.arange(n) % 40
    X = 6 * rng.normal(size=(40, 8))[y] + rng.normal(size=(n, 8))
    return X, y, np.where((y == 38) & (np.arange(n) < 400), 39, y)


def two_views(rng, n):
    """Some rows of each class look, in a few sharp columns only, like the next class."""
    X, y, given = blobs(rng, n, d=8, c=4, gap=5.0, rate=0.15)
    look = np.where(rng.random(n) < 0.04, (y + 1) % 4, y)
    return np.hstack([X, np.eye(4)[look] + 0.05 * rng.normal(size=(n, 4))]), y, given


def identities(rng, n):
    """Two rows a class among the first 400."""
    y = np.arange(n) % 200
    X = rng.normal(size=(200, 32))[y] + 0.6 * rng.normal(size=(n, 32))
    return X, y, np.where(rng.random(n) < 0.1, (y + rng.integers(1, 200, n)) % 200, y)


def rules(rng, n):
    """A yes-or-no column says which of two others decides, among many useless ones."""
    X = rng.normal(size=(n, 25))
    X[:, 0] = X[:, 0] > 0
    return _flipped(X, np.where(X[:, 0], X[:, 1] > 0.3, X[:, 2] > -0.3).astype(int), 0.1, rng)


def wavy_columns(rng, n):
    X = rng.uniform(-1, 1, size=(n, 9))
    X[:, 0] = X[:, 0] > 0
    return _flipped(X, (np.sin(4 * X[:, 1:] + np.arange(8)).sum(axis=1) > 0).astype(int), 0.1, rng)


def many_rare_categories(rng, n):
    """Two numbers and six yes-or-no columns that each add a little, beside 60 rare categories."""
    numbers, marks = rng.normal(size=(n, 2)), rng.random((n, 6)) < 0.5
    true = (2 * numbers.sum(axis=1) + 2 * marks.sum(axis=1) - 6 > 0).astype(int)
    X = np.column_stack([numbers, marks, rng.random((n, 60)) < 0.02])
    return X, true, np.where(rng.random(n) < 0.2, 1 - true, true)


def edited_texts(rng, copied, n=150):
    """A table of texts that each come three times, twice with a changed word; given and true
    labels. A fifth are wrong, for whole sets if they were ``copied``."""
    words = np.array(["".join(rng.choice(list("abcdefghiklmnoprstuw"), 5)) for _ in range(330)])
    true = np.tile(np.arange(n) % 3, 3)
    topical = 10 * true[:n, None] + rng.integers(10, size=(n, 4))
    chosen = np.tile(np.hstack([topical, rng.integers(30, 330, size=(n, 8))]), (3, 1))
    chosen[np.arange(n, 3 * n), rng.integers(12, size=2 * n)] = rng.integers(30, 330, size=2 * n)
    flipped = np.resize(rng.random(n if copied else 3 * n) < 0.2, 3 * n)
    steps = np.resize(rng.integers(1, 3, size=n if copied else 3 * n), 3 * n)
    texts = pd.DataFrame({"text": [" ".join(row) for row in words[chosen]]})
    return texts, (true + flipped * steps) % 3, true
