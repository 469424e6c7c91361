"""The comparison methods' formulas, written with plain loops."""

from itertools import combinations, product

import numpy as np


def classes(n=45, d=4, seed=0, gap=2.0):
    """Three overlapping classes in correlated columns."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 3
    Z = (rng.normal(size=(n, d)) + gap * np.eye(3, d)[y]) @ (np.eye(d) + 0.2)
    return (Z - Z.mean(axis=0)) / Z.std(axis=0), y


def assert_gradient(objective, x, direction=None):
    """Compare the gradient with a central difference along one direction."""
    if direction is None:
        direction = np.random.default_rng(1).normal(size=x.shape)
    slope = (objective(x + 1e-6 * direction)[0] - objective(x - 1e-6 * direction)[0]) / 2e-6
    np.testing.assert_allclose(np.sum(objective(x)[1] * direction), slope, rtol=1e-5)


def neighbors(Z, y, i, k, same):
    others = [j for j in range(len(Z)) if j != i and (y[j] == y[i]) == same]
    return sorted(others, key=lambda j: np.sum((Z[i] - Z[j]) ** 2))[:k]


def mean_outer(Z, pairs):
    return np.mean([np.outer(Z[i] - Z[j], Z[i] - Z[j]) for i, j in pairs], axis=0)


def lmnn_loss(L, Z, y, k, push, rounding):
    E, loss = Z @ L.T, 0.0
    for i in range(len(Z)):
        d = np.sum((E - E[i]) ** 2, axis=1)
        for j in neighbors(Z, y, i, k, True):
            loss += (1 - push) * d[j]
            for rival in np.flatnonzero(y != y[i]):
                h = max(1 + d[j] - d[rival], 0)
                loss += push * (h - rounding / 2 if h > rounding else h * h / (2 * rounding))
    return loss


def itml_projections(Z, pairs, similar, bounds, gamma, sweeps):
    """Algorithm 1 of Davis et al. (2007)."""
    M, dual, slack = np.eye(Z.shape[1]), np.zeros(len(pairs)), np.where(similar, *bounds)
    for _, c in product(range(sweeps), range(len(pairs))):
        v, sign = Z[pairs[c, 0]] - Z[pairs[c, 1]], 1 if similar[c] else -1
        p = v @ M @ v
        step = min(dual[c], sign * gamma / (gamma + 1) * (1 / p - 1 / slack[c]))
        dual[c] -= step
        slack[c] = 1 / (1 / slack[c] + sign * step / gamma)
        M = M + sign * step / (1 - sign * step * p) * np.outer(M @ v, M @ v)
    return M


def lfda_scatters(Z, y, k):
    n = len(Z)
    sigma = [np.linalg.norm(Z[i] - Z[[i, *neighbors(Z, y, i, k, True)][-1]]) for i in range(n)]
    within, between = np.zeros((2, Z.shape[1], Z.shape[1]))
    for i, j in combinations(range(n), 2):
        v, size = Z[i] - Z[j], np.sum(y == y[i])
        if y[i] != y[j]:
            between += np.outer(v, v) / n
        elif sigma[i] * sigma[j] > 0:
            affinity = np.exp(-v @ v / (sigma[i] * sigma[j]))
            within += affinity / size * np.outer(v, v)
            between += affinity * (1 / n - 1 / size) * np.outer(v, v)
    return within, between


def kernel_matrix(kernel, X):
    a, b = X[:, None], X[None]
    if kernel == "chi2":
        return np.sum(2 * a * b / (a + b), axis=2)
    D = np.sum((a - b) ** 2 / (a + b if kernel == "rbf-chi2" else 1), axis=2)
    return np.exp(-D / D.mean())
