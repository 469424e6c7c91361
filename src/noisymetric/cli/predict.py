"""``noisymetric predict``."""

from pathlib import Path

from noisymetric import workflows
from noisymetric.cli.answer import check_answer, print_table
from noisymetric.cli.options import Json, OptionalOutput
from noisymetric.cli.summary import Summary
from noisymetric.options import ReadOptions
from noisymetric.wording import count


def predict(
    model: Path,
    table: Path,
    /,
    *,
    output: OptionalOutput = None,
    json: Json = False,
    options: ReadOptions = ReadOptions(),
) -> None:
    """Give each row its most probable class, number or tags.

    Parameters
    ----------
    model
        A file that fit wrote from labels, votes, numbers or tags.
    table
        The rows to predict for. Columns are matched to the model by name.
    output
        The file to write: .csv, .tsv, .jsonl, .xlsx or .parquet. Without it, CSV is printed.
    """
    check_answer(output, json)
    result = workflows.predict_file(model, table, output=output, **vars(options))
    if output is None:
        print_table(result.table)
        return
    summary = Summary()
    summary.add_input(result.contents)
    summary.add_output(output, count(len(result.table), "prediction"))
    summary.show(json)
