"""Points to build a kernel on, none of which is a row, so that a model file holds no row."""

import numpy as np

from noisymetric.core.arrays import Floats, Ints, squared_norms
from noisymetric.core.passes import collect_over_rows
from noisymetric.core.rows import spread_sample
from noisymetric.noise.posterior import Posterior

LEAST_MEMBERS = 3
DRAWN_SPREAD = 0.5
"""Of the drawn landmarks, against that of the rows. It came nearest to a kernel on every row."""
SKETCH = 96
"""Clusters are found on so many principal axes. More take longer, and find none better."""
_SEED_ROWS = 12


def _nearest_centre(centres: Floats, rows: Floats) -> Ints:
    right, half_norms = centres.T.copy(), squared_norms(centres) / 2

    def of(block: Floats) -> tuple[Ints]:
        scores = block @ right
        return (np.subtract(scores, half_norms, out=scores).argmax(axis=1),)

    cluster: Ints = collect_over_rows(of, rows, width=len(centres))[0]
    return cluster


def clusters_of(rows: Floats, count: int) -> Ints:
    """At most ``count`` clusters of `LEAST_MEMBERS` rows or more.

    They come from two steps of k-means. Their means span the kernel as well as twice as many random
    rows.
    """
    centres = rows[spread_sample(len(rows), count)]
    for _ in range(2):
        centres, cluster = _means(rows, _nearest_centre(centres, rows))
    for least in range(2, LEAST_MEMBERS + 1):
        sizes = np.bincount(cluster, minlength=len(centres))
        kept = np.union1d(np.flatnonzero(sizes >= least), [sizes.argmax()])
        if len(loose := np.flatnonzero(~np.isin(cluster, kept))):
            cluster[loose] = kept[_nearest_centre(centres[kept], rows[loose])]
    return cluster


def cluster_centres(rows: Floats, count: int, sketch: Floats | None = None) -> Floats:
    """The means of the `clusters_of` the rows, or of a ``sketch`` of them in fewer columns."""
    return _means(rows, clusters_of(rows if sketch is None else sketch, count))[0]


def _means(rows: Floats, cluster: Ints) -> tuple[Floats, Ints]:
    """Of the clusters that have rows; and each row's position among those."""
    _, _, cluster, sizes = np.unique_all(cluster)
    sums = Posterior.certain(cluster).sparse(len(sizes)).T @ rows
    return np.asarray(sums / sizes[:, None], rows.dtype), cluster


def choose_landmarks(rows: Floats, count: int) -> Floats:
    """Means of rows, which are too few to span every direction; and for the rest, draws
    from a Gaussian, which say only roughly how the rows vary."""
    count, mean = min(count, len(rows) * 2 // 3), rows.mean(axis=0)
    variances, axes = np.linalg.eigh((centred := rows - mean).T @ centred / len(rows))
    sketch = centred @ axes[:, -SKETCH:] if len(mean) > SKETCH else None
    centres = cluster_centres(rows, min(count, len(rows) // 2 + 1), sketch)
    # The symmetric root, which depends on no choice of axes or of their signs.
    root = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
    # Known draws would give the covariance away exactly, and with it any row that alone has a
    # value in some column. So the seed is what no file holds: where the outermost rows lie.
    rng = np.random.default_rng(np.argsort(-squared_norms(centred), kind="stable")[:_SEED_ROWS])
    normal = rng.standard_normal((count - len(centres), len(mean)), np.float32)
    return np.vstack([centres, mean + DRAWN_SPREAD * normal @ root])
