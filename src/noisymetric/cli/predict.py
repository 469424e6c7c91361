"""``noisymetric predict``."""

import logging
from pathlib import Path

from noisymetric.cli.methods import on_device
from noisymetric.cli.options import TABLES, Device, Json, OptionalOutput, Reading
from noisymetric.cli.saved import SavedModel, answer, check_answer
from noisymetric.cli.summary import Summary, count

_log = logging.getLogger(__name__)
_BLOCK_CELLS = 1 << 24


def predict(
    model: Path,
    table: Path,
    /,
    *,
    output: OptionalOutput = None,
    device: Device = None,
    json: Json = False,
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """Give each row its most probable class.

    Parameters
    ----------
    model
        A file that fit wrote from labels.
    table
        The rows to classify. Columns are matched to the model by name.
    output
        The file to write: .csv, .tsv, .xlsx or .parquet. Without it, CSV is printed.
    """
    check_answer(output, TABLES, [model, table], json)

    import numpy as np
    import pandas as pd

    from noisymetric.core.arrays import to_numpy
    from noisymetric.io.write import name_rows

    saved = SavedModel.open(model, device)
    saved.check_embeds()
    if not hasattr(saved.estimator, "predict_proba"):
        raise ValueError(
            f"{model} holds a distance but no classifier. To predict, fit with --label and "
            "without --metric-only."
        )
    data = saved.read(table, reading)
    classes, n = saved.estimator.classes_, len(data.X)
    best, probability = np.empty(n, np.int64), np.empty(n)
    step = max(1, _BLOCK_CELLS // max(len(classes), data.X.shape[1]))
    for start in range(0, n, step):
        _log.info("Predicting row %s of %s", f"{start + 1:,}", f"{n:,}")
        block = slice(start, start + step)
        proba = to_numpy(saved.estimator.predict_proba(on_device(data.X[block], device)))
        best[block], probability[block] = proba.argmax(axis=1), proba.max(axis=1)

    heading, names = data.row_names()
    frame = pd.DataFrame({"predicted": classes[best], "probability": probability.round(6)})
    summary = Summary()
    summary.add_input(data)
    what = count(n, "prediction")
    answer(name_rows(frame, heading, names[data.rows]), output, what, summary, json)
