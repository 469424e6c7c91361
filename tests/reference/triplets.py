"""Triplets that two columns of many decide, and embeddings with much that is beside the point."""

import numpy as np


def nearer_first(E, triplets):
    near, far = (np.linalg.norm(E[triplets[:, 0]] - E[triplets[:, k]], axis=1) for k in (1, 2))
    return near < far


def planted_triplets(n=150, m=3000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 8))
    triplets = np.argsort(rng.random((m, n)), axis=1)[:, :3]
    return X, flipped(triplets, ~nearer_first(X[:, :2], triplets))


def flipped(triplets, which):
    return np.where(which[:, None], triplets[:, [0, 2, 1]], triplets)


def embeddings(n=600, classes=10, seed=0):
    """Classes differ in 6 of 24 directions; 4 others vary most."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % classes
    X = rng.normal(size=(n, 24)) * np.repeat([0.5, 2.5, 0.5], [6, 4, 14]) + 1
    X[:, :6] += rng.normal(size=(classes, 6))[y]
    return X, y


def top(queries, gallery, k=10):
    unit = gallery / np.linalg.norm(gallery, axis=1, keepdims=True)
    return np.argsort(-queries @ unit.T, axis=1)[:, :k]
