"""``noisymetric export``."""

from pathlib import Path

from noisymetric import wording, workflows
from noisymetric.cli.options import Decisions, Json, Output
from noisymetric.cli.summary import Summary
from noisymetric.options import Options

_NAMED_CLASSES = 20


def export(
    table: Path | None = None,
    /,
    *,
    reviewer: str,
    output: Output,
    count: int = 200,
    decisions: Decisions = None,
    json: Json = False,
    options: Options = Options(),
) -> None:
    """Write doubtful cases for a model of yours, such as an LLM, to answer.

    With its answers filled in, the file serves as --decisions.

    Parameters
    ----------
    table
        The file or folder, as for audit.
    reviewer
        The name under which the model's answers are weighed. Cases that it has answered are left
        out.
    output
        The cases to write: .csv, .tsv, .jsonl, .xlsx or .parquet.
    count
        How many cases to write, at most.
    """
    result = workflows.export_cases(
        table, reviewer=reviewer, count=count, output=output, decisions=decisions, **vars(options)
    )
    summary, classes, cases = Summary(), result.classes, len(result.table)
    named = ", ".join(classes[:_NAMED_CLASSES]) + ", ..." * (len(classes) > _NAMED_CLASSES)
    summary.add("Answers", named or "any number", classes=classes, cases=cases)
    summary.add_output(output, f"{wording.count(cases, 'case')} for {reviewer}")
    summary.add("Next", "fill in the column 'corrected', and pass the file as --decisions")
    summary.show(json)
