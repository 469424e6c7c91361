"""``noisymetric transform``."""

from pathlib import Path

from noisymetric.cli.options import TABLES, Device, Json, OptionalOutput, Reading
from noisymetric.cli.saved import SavedModel, answer, check_answer
from noisymetric.cli.summary import Summary, count

_ARRAYS = (".npy", ".npz")


def transform(
    model: Path,
    table: Path,
    /,
    *,
    output: OptionalOutput = None,
    device: Device = None,
    json: Json = False,
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """Map rows to the space in which Euclidean distance is the learned distance.

    Parameters
    ----------
    model
        A file that fit wrote.
    table
        The rows to map. Columns are matched to the model by name.
    output
        The file to write: .csv, .tsv, .xlsx, .parquet, .npy or .npz. Without it, CSV is printed.
    """
    check_answer(output, TABLES + _ARRAYS, [model, table], json)

    import pandas as pd

    from noisymetric.core.arrays import to_numpy
    from noisymetric.io.write import name_rows, write_embedding

    saved = SavedModel.open(model, device)
    saved.check_embeds()
    data = saved.read(table, reading)
    E = to_numpy(saved.embed(data.X))
    heading, names = data.row_names()
    summary, what = Summary(), f"{count(len(E), 'row')} in {count(E.shape[1], 'dimension')}"
    summary.add_input(data)
    summary.facts["dimensions"] = E.shape[1]
    if output is None or output.suffix.lower() not in _ARRAYS:
        frame = pd.DataFrame(E, columns=[f"dim_{j}" for j in range(E.shape[1])], copy=False)
        answer(name_rows(frame, heading, names[data.rows]), output, what, summary, json)
        return
    if output.suffix.lower() == ".npy" and len(E) < len(names):
        raise ValueError(f"{output} could not say which rows were dropped. Write a .npz file.")
    write_embedding(E, names[data.rows], output)
    summary.add_output(output, what)
    summary.show(json)
