"""``noisymetric predict``."""

from dataclasses import asdict
from pathlib import Path

from noisymetric import workflows
from noisymetric.cli.answer import check_answer, print_table
from noisymetric.cli.options import Device, Json, OptionalOutput, Reading
from noisymetric.cli.summary import Summary
from noisymetric.report.wording import count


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
    check_answer(output, json)
    result = workflows.predict_file(model, table, output=output, device=device, **asdict(reading))
    if output is None:
        print_table(result.table)
        return
    summary = Summary()
    summary.add_input(result.contents)
    summary.add_output(output, count(len(result.table), "prediction"))
    summary.show(json)
