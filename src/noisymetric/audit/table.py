"""The table of an audit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from noisymetric.core.arrays import Bools, Ints
from noisymetric.inference.reviews.rejudging import Rejudged
from noisymetric.inference.verdicts import Verdicts
from noisymetric.supervision.reviews import UNREVIEWED, Reviews
from noisymetric.supervision.training import UNLABELLED, Training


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
    index: pd.Index | None,
) -> pd.DataFrame:
    """A row for each label or mark."""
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
    return pd.DataFrame(columns, index=index)


def reviewed_table(
    reviews: Reviews, rejudged: Rejudged, suspect: Bools, index: pd.Index | None
) -> pd.DataFrame:
    table = audit_table(reviews.classes, rejudged.given, rejudged.verdicts, suspect, True, index)
    return table.assign(reviewed=reviews.truth != UNREVIEWED)


def copies_table(training: Training) -> pd.DataFrame:
    original = training.original
    rows = np.flatnonzero(np.bincount(original)[original] > 1)
    differs = np.bincount(original, training.given != training.given[original])
    return pd.DataFrame({"copy_of": original[rows], "conflict": differs[original[rows]] > 0}, rows)


def index_of(data: Any) -> pd.Index | None:
    return data.index if isinstance(data, pd.DataFrame | pd.Series) else None
