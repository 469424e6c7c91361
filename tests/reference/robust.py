"""Slow, obvious versions of the formulas behind KISSME and the robust learners."""

import numpy as np


def pair_scatter(X, pairs, weights):
    return sum(
        w * np.outer(X[i] - X[j], X[i] - X[j]) for (i, j), w in zip(pairs, weights, strict=True)
    )


def all_pairs(y):
    pairs = np.column_stack(np.triu_indices(len(y), 1))
    return pairs, y[pairs[:, 0]] == y[pairs[:, 1]]


def kissme_matrix(X, pairs, similar):
    """Eq. 4-6, before any projection."""
    same, different = (pair_scatter(X, pairs, mask) / mask.sum() for mask in (similar, ~similar))
    return np.linalg.inv(same) - np.linalg.inv(different), same


def neighbor_probabilities(E):
    P = np.array([[np.exp(-np.sum((a - b) ** 2)) for b in E] for a in E])
    np.fill_diagonal(P, 0)
    return P / P.sum(axis=1, keepdims=True)


def numerical_gradient(f, x, step=1e-6):
    gradient = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        shift = np.zeros(x.shape)
        shift[index] = step
        gradient[index] = (f(x + shift) - f(x - shift)) / (2 * step)
    return gradient


def planted(n=300, c=3, d=8, gap=4.0, seed=0):
    """Gaussian classes in c of d features, under a random mixing. Returns X and y."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % c
    X = rng.normal(size=(n, d))
    X[:, :c] += gap * np.eye(c)[y]
    return X @ (np.eye(d) + 0.4 * rng.normal(size=(d, d))), y


def identities(n_people, d=12, seed=0):
    """People with 2 to 10 rows each, hidden under strong nuisance directions."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(n_people), rng.integers(2, 11, n_people))
    spread = np.where(np.arange(d) < 3, 8.0, 0.3)
    X = rng.normal(size=(n_people, d))[y] + spread * rng.normal(size=(len(y), d))
    return X @ np.linalg.qr(np.random.default_rng(99).normal(size=(d, d)))[0], y


def thin_signal(n=150, seed=0):
    """The class shows only in the difference between two almost equal columns."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    X = 0.1 * rng.normal(size=(n, 3)) + rng.normal(size=(n, 1)) * [20, 20, 0]
    X[:, 0] += y
    return X, y
