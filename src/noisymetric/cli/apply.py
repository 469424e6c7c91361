"""``noisymetric apply``."""

from dataclasses import asdict
from pathlib import Path

from noisymetric import workflows
from noisymetric.cli.noise import add_decisions
from noisymetric.cli.options import Json, Output
from noisymetric.cli.summary import Summary
from noisymetric.options import Names, Options
from noisymetric.wording import count


def apply(
    table: Path,
    /,
    *decisions: Path,
    output: Output,
    accept: float | None = None,
    merge: Names = (),
    log: Path | None = None,
    json: Json = False,
    options: Options = Options(),
) -> None:
    """Write a copy of a file in which the decided labels are corrected. The input is not touched.

    Parameters
    ----------
    table
        The file or folder that was reviewed. With --pairs or --label-file, that file is copied.
    decisions
        Files of decisions: from review, from the report, or a model's answers.
    output
        The copy, in the same format. For pictures or a folder of splits, a new folder. For votes, a
        table with each item's final label.
    accept
        Also take the model's corrections that have at least this confidence, such as 0.9. Those
        that would take most of a class, or that overlapping classes may explain, are held back. It
        audits the file, with the options below.
    merge
        OLD=NEW gives the rows of the class OLD to the class NEW. It may be repeated.
    log
        The list of changes to write. By default it lies beside the copy, as NAME.changes.csv.
    """
    result = workflows.apply_file(
        table, decisions, output=output, accept=accept, merge=merge, log=log, **vars(options)
    )
    summary = Summary()
    add_decisions(summary, result.tally, result.words)
    summary.facts.update(accepted=result.accepted)
    if accept is not None:
        text = (
            f"{count(result.accepted, 'correction')} by the model, at confidence {accept} or more"
        )
        summary.add("Accepted", text, held_back=[*map(asdict, result.held_back)])
    for held in result.held_back:
        summary.add("Held back", count(held.count, "correction"))
        summary.explain(f"{held.reason}. Reviews that find such mistakes release them.")
    if merge:
        summary.add("Merged", count(result.merged, "label"), merged=result.merged)
    if {"added", "dropped"} <= {*result.changes}:
        added, dropped = (int(result.changes[name].ne("").sum()) for name in ("added", "dropped"))
        text = f"added in {count(added, 'row')}, and dropped in {dropped:,}"
        summary.add("Tags", text, added=added, dropped=dropped)
    summary.add_output(output, result.written)
    summary.add_output(result.log, count(len(result.changes), "change"), key="log")
    summary.show(json)
