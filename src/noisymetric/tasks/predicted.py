"""What a model predicts for some rows, as the columns of a table."""

from typing import Any

import numpy as np
import pandas as pd

from noisymetric.core.arrays import Floats, to_numpy
from noisymetric.learners.robust.regressor import RobustRegressor
from noisymetric.learners.robust.tagger import RobustTagger
from noisymetric.supervision.tags import spell_tags

DIGITS = 4
"""Those of the width of a range that are shown."""


def significant(table: pd.DataFrame) -> pd.DataFrame:
    """An estimate with its ``low`` and ``high`` end, without the digits that say nothing."""
    width: Floats = (table["high"] - table["low"]).to_numpy()
    places = DIGITS - np.ceil(np.log10(np.where(width > 0, width, 1e-9))).astype(int)
    return table.apply(lambda column: [*map(round, column.tolist(), places.tolist())])


def predicted(model: Any, X: Any) -> pd.DataFrame:
    if isinstance(model, RobustRegressor):
        low, high = model.predict_interval(X).T
        return significant(pd.DataFrame({"predicted": model.predict(X), "low": low, "high": high}))
    if isinstance(model, RobustTagger):
        return pd.DataFrame({"predicted": [*map(spell_tags, model.predict(X))]})
    proba = to_numpy(model.predict_proba(X))
    classes = getattr(model, "class_names_", model.classes_)
    best = proba.max(axis=1).astype(float).round(6)
    return pd.DataFrame({"predicted": classes[proba.argmax(axis=1)], "probability": best})
