"""How a pair compares with the best that each of its records has with any other."""

import numpy as np

from noisymetric.core.arrays import Bools, Floats, Ints


def _best_two(pairs: Ints, values: Floats, n: int) -> tuple[Floats, Floats]:
    """Each record's highest value and its next, which may be equal; −∞ where it has none."""
    ends, both = pairs.T.ravel(), np.tile(values, 2)
    best, second = np.full((2, n), -np.inf, values.dtype)
    np.maximum.at(best, ends, both)
    top = both == best[ends]
    np.maximum.at(second, ends[~top], both[~top])
    return best, np.where(np.bincount(ends[top], minlength=n) > 1, best, second)


def usual_runner_up(pairs: Ints, values: Floats, n: int, one_partner: bool) -> float:
    """What the runner-up of three records in four reaches, where the field is filled.

    Unless each record has ``one_partner`` at most, a runner-up may be a match too. Its absence must
    then not count for much, or look-alikes would pass in a cleaner table. So the median is taken.
    """
    filled = ~np.isnan(values)
    second = _best_two(pairs[filled], values[filled], n)[1]
    second = second[np.isfinite(second)]
    return float(np.quantile(second, 0.25 if one_partner else 0.5)) if len(second) else 0.0


def best_competitors(pairs: Ints, values: Floats, competes: Bools, n: int, least: float) -> Floats:
    """(2, pairs): the better and the worse of the two records' best other ``values``, among the
    pairs that ``competes`` marks. Neither is below ``least``, as it would be among few records."""
    values = np.where(np.isnan(values), least, values)
    best, second = _best_two(pairs[competes], values[competes], n)
    own = competes & (values == best[pairs.T])
    one, other = np.maximum(np.where(own, second[pairs.T], best[pairs.T]), least)
    return np.stack([np.maximum(one, other), np.minimum(one, other)])
