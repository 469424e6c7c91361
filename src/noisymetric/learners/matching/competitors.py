"""How a pair compares with the best that each of its records has with any other."""

import numpy as np

from noisymetric.core.arrays import Bools, Floats, Ints


def _highest(pairs: Ints, values: Floats, n: int, k: int) -> Floats:
    """(k, n): each record's highest values, which may be equal; −∞ where it has too few."""
    ends, left = pairs.T.ravel(), np.tile(values, 2)
    found = np.full((k, n), -np.inf, values.dtype)
    for best in found:
        np.maximum.at(best, ends, left)
        top, taken = np.flatnonzero(left == best[ends]), np.full(n, -1)
        taken[ends[top]] = top
        left[taken[taken >= 0]] = -np.inf
    return found


def usual_runner_up(pairs: Ints, values: Floats, n: int, one_partner: bool) -> float:
    """What the runner-up of three records in four reaches, where the field is filled.

    Unless each record has ``one_partner`` at most, a runner-up may be a match too. Its absence must
    then not count for much, or look-alikes would pass in a cleaner table. So the median is taken.
    """
    filled = ~np.isnan(values)
    second = _highest(pairs[filled], values[filled], n, 2)[1]
    second = second[np.isfinite(second)]
    return float(np.quantile(second, 0.25 if one_partner else 0.5)) if len(second) else 0.0


def best_competitors(
    pairs: Ints,
    values: Floats,
    competes: Bools,
    n: int,
    least: float,
    crowded: Bools | bool = False,
) -> Floats:
    """(2, pairs): the better and the worse of the two ends' best other ``values``, among the pairs
    that ``competes`` marks. Neither is below ``least``, as it would be among few records.

    An end that is ``crowded`` may have several partners, which must not count against each other.
    Its third best competes.
    """
    values = np.where(np.isnan(values), least, values)
    best, second, *third = _highest(pairs[competes], values[competes], n, 2 + bool(np.any(crowded)))
    second, best = (np.where(crowded, third[0], one) if third else one for one in (second, best))
    own = competes & (values == best[pairs.T])
    one, other = np.maximum(np.where(own, second[pairs.T], best[pairs.T]), least)
    return np.stack([np.maximum(one, other), np.minimum(one, other)])
