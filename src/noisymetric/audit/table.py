"""The table of an audit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Ints
from noisymetric.inference.verdicts import Verdicts
from noisymetric.supervision.training import UNLABELLED


def _with_gaps(labels: NDArray[Any], known: Bools) -> NDArray[Any]:
    """Objects, since a gap would turn whole numbers into fractions."""
    gappy = labels.astype(object)
    gappy[~known] = None
    return gappy


def audit_table(
    classes: NDArray[Any],
    given: Ints,
    verdicts: Verdicts,
    suspect: Bools,
    reliable: bool,
    like: Any,
) -> pd.DataFrame:
    """A row for each label or mark, with the index of ``like`` if that has one."""
    posterior, known = verdicts.posterior, given != UNLABELLED
    likeliest = posterior.likeliest()
    columns = {
        "given": classes[given] if known.all() else _with_gaps(classes[given], known),
        "suggested": classes[np.where(suspect | ~known, posterior.likeliest(given), given)],
        "p_wrong": np.where(known, posterior.against(given), np.nan),
        "suspect": suspect,
        "likeliest": classes[likeliest],
        # A label that nothing could check is not therefore certain.
        "confidence": np.where(reliable | ~known, posterior.of(likeliest), verdicts.support).astype(
            float
        ),
    }
    indexed = isinstance(like, pd.DataFrame | pd.Series)
    return pd.DataFrame(columns, index=like.index if indexed else None)
