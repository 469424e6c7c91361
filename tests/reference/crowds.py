"""Planted crowds, and the annotator model as plain loops."""

import numpy as np
import pandas as pd


def annotator(accuracy, c):
    """P(vote | true) of someone whose mistakes are spread evenly."""
    return np.where(np.eye(c), accuracy, (1 - accuracy) / (c - 1))


def vote(true, matrices, each, seed=0, echo=0.0):
    """``each`` annotators an item. A share ``echo`` of the later votes copies the first."""
    rng, n = np.random.default_rng(seed), len(true)
    who = np.argsort(rng.random((n, len(matrices))), axis=1)[:, :each]
    edges = np.cumsum(np.array(matrices)[who, true[:, None]], axis=2)
    label = np.sum(edges[:, :, :-1] < rng.random((n, each, 1)), axis=2)
    label = np.where(rng.random((n, each)) < echo, label[:, :1], label)
    columns = {"item": np.arange(n).repeat(each), "annotator": who.ravel(), "label": label.ravel()}
    return pd.DataFrame(columns)


def features(true, gap, seed=0):
    c = true.max() + 1
    return np.random.default_rng(seed).normal(size=(len(true), c)) + gap * np.eye(c)[true]


def toward(right, count, guess):
    return (right + 4 * guess) / (count + 4)


def odds(share):
    return share / (1 - share)


def slow_rows(crowd, Q, trust):
    """P(each vote | each true class), with the vote left out of its annotator's counts."""
    c, votes = crowd.n_classes, list(zip(crowd.item, crowd.source, crowd.value, strict=True))
    N = np.zeros((len(crowd.sources), c, c))
    for i, a, j in votes:
        N[a, :, j] += Q[i]
    shared, off = N.sum(axis=0), 1 - np.eye(c)
    overall = toward(np.trace(shared), shared.sum(), 0.8)
    mistakes = (shared + 1) * off / ((shared + 1) * off).sum(axis=1, keepdims=True)
    rows = np.empty((len(votes), c))
    for v, (i, a, j) in enumerate(votes):
        others = N[a].copy()
        others[:, j] -= Q[i]
        expected = (N[a] * off).sum(axis=1) @ mistakes
        likings = toward((N[a] * off).sum(axis=0), expected, 1)
        liking = toward((others * off)[:, j].sum(), expected[j], 1)
        for k in range(c):
            ease = odds(toward(shared[k, k], shared[k].sum(), overall)) / odds(overall)
            right = odds(toward(np.trace(others), others.sum(), overall)) * ease
            wrong = mistakes[k, j] * liking / (mistakes[k] @ likings)
            guess = (right if k == j else wrong) / (1 + right)
            rows[v, k] = (others[k, j] + trust * guess) / (others[k].sum() + trust)
    return rows
