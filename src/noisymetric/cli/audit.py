"""``noisymetric audit``."""

from pathlib import Path

from noisymetric import workflows
from noisymetric.cli.noise import (
    add_copies,
    add_crowd,
    add_problems,
    add_verdict,
    leave_verdict_to_summary,
)
from noisymetric.cli.options import Decisions, Json, OptionalOutput
from noisymetric.cli.summary import Summary
from noisymetric.options import Options


def audit(
    table: Path | None = None,
    /,
    *,
    output: OptionalOutput = None,
    html: Path | None = None,
    decisions: Decisions = None,
    scheduler: str | None = None,
    json: Json = False,
    options: Options = Options(),
) -> None:
    """List the labels, tags, numbers, votes, pairs or triplets that are probably wrong.

    Parameters
    ----------
    table
        A CSV, Excel, JSON Lines, Parquet, .npy or .npz file with one row per item; a folder of
        splits or of Parquet files; or a folder or archive of pictures, with a subfolder for each
        class. With --votes it may be left out.
    output
        The list to write: .csv, .tsv, .xlsx, .jsonl or .parquet.
    html
        The report to write, with the evidence on each suspect.
    scheduler
        The address of a Dask scheduler, such as tcp://host:8786, whose workers read the Parquet
        files and judge their --label column.
    """
    if output is None and html is None:
        raise ValueError(
            "Say what to write: a list with -o FILE, a report with --html FILE, or both."
        )
    leave_verdict_to_summary(json)
    result = workflows.audit_file(
        table, output=output, html=html, decisions=decisions, scheduler=scheduler, **vars(options)
    )
    found, contents, summary = result.audit, result.contents, Summary()
    words, reviewed = found.judge.words, "reviewed" in found.table and found.table["reviewed"].any()
    add_verdict(summary, found, contents.judged, result.tally)
    add_problems(summary, found)
    add_crowd(summary, found, result.remarks)
    add_copies(summary, result.copies, by_id=contents.id_name is not None)
    summary.add_input(contents)
    summary.recommend_text_model(contents)
    evidence = "" if options.proba is None else f", with the probabilities in {options.proba}"
    method = result.method + evidence if contents.features else "the votes alone"
    summary.add("Method", method, method=result.method, seed=options.seed)
    order = "most suspect first" if found.reliable else "no suspects"
    counted = "row" in result.table and contents.id_name != "row"
    if output is not None:
        summary.add_output(output, order + "; 'row' counts data rows from 0" * counted)
    if result.annotators is not None:
        summary.add_output(result.annotators, "the least accurate first", key="annotator_table")
    if html is not None:
        summary.add_output(html, "the report; open it in a browser", key="html")
    if not reviewed and result.can_be_reviewed:
        summary.add("Next", f"noisymetric review: check 50 {words.noun}s, to get a ceiling")
    summary.show(json)
