"""Points to build a kernel on, none of which is a row, so that a model file holds no row."""

import numpy as np

from noisymetric.core.arrays import Floats, Ints, squared_norms
from noisymetric.core.neighbors import nearest
from noisymetric.core.rows import spread_sample
from noisymetric.noise.posterior import Posterior

LEAST_MEMBERS = 3
DRAWN_SPREAD = 0.5
"""Of the drawn landmarks, against that of the rows. It came nearest to a kernel on every row."""
_SEED_ROWS = 12


def cluster_centres(rows: Floats, count: int) -> Floats:
    """At most ``count`` means of `LEAST_MEMBERS` rows or more, with no row in two of them.

    They come from two steps of k-means, and span the kernel as well as twice as many random rows.
    """
    centres = rows[spread_sample(len(rows), count)]
    for _ in range(2):
        cluster = nearest(centres, 1, rows)[1][:, 0]
        centres, cluster = _means(rows, cluster)
    for least in range(2, LEAST_MEMBERS + 1):
        sizes = np.bincount(cluster, minlength=len(centres))
        kept = np.union1d(np.flatnonzero(sizes >= least), [sizes.argmax()])
        if len(loose := np.flatnonzero(~np.isin(cluster, kept))):
            cluster[loose] = kept[nearest(centres[kept], 1, rows[loose])[1][:, 0]]
    return _means(rows, cluster)[0]


def _means(rows: Floats, cluster: Ints) -> tuple[Floats, Ints]:
    """Of the clusters that have rows; and each row's position among those."""
    _, _, cluster, sizes = np.unique_all(cluster)
    sums = Posterior.certain(cluster).sparse(len(sizes)).T @ rows
    return np.asarray(sums / sizes[:, None], rows.dtype), cluster


def choose_landmarks(rows: Floats, count: int) -> Floats:
    """Means of rows, which are too few to span every direction; and for the rest, draws
    from a Gaussian, which say only roughly how the rows vary."""
    count, mean = min(count, len(rows) * 2 // 3), rows.mean(axis=0)
    centres = cluster_centres(rows, min(count, len(rows) // 2 + 1))
    variances, axes = np.linalg.eigh((rows - mean).T @ (rows - mean) / len(rows))
    # The symmetric root, which depends on no choice of axes or of their signs.
    root = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
    # Known draws would give the covariance away exactly, and with it any row that alone has a
    # value in some column. So the seed is what no file holds: where the outermost rows lie.
    rng = np.random.default_rng(np.argsort(-squared_norms(rows - mean), kind="stable")[:_SEED_ROWS])
    normal = rng.standard_normal((count - len(centres), len(mean)), np.float32)
    return np.vstack([centres, mean + DRAWN_SPREAD * normal @ root])
