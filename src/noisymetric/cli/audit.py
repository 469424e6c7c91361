"""``noisymetric audit``."""

from dataclasses import asdict
from pathlib import Path

from noisymetric import workflows
from noisymetric.cli.crowd import add_crowd
from noisymetric.cli.noise import add_copies, add_decisions, add_noise, leave_verdict_to_summary
from noisymetric.cli.options import (
    AnySupervision,
    Decisions,
    Device,
    Encoding,
    Json,
    Output,
    Reading,
    Seed,
)
from noisymetric.cli.summary import Summary
from noisymetric.report.wording import count, from_reviews


def audit(
    table: Path | None = None,
    /,
    *,
    output: Output,
    html: Path | None = None,
    supervision: AnySupervision = AnySupervision(),  # noqa: B008
    decisions: Decisions = None,
    proba: Path | None = None,
    method: str | None = None,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
    columns: Encoding = Encoding(),  # noqa: B008
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """List the labels, votes, pairs or triplets that are probably wrong, most suspect first.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, .npy or .npz file with one row per item; or a folder or archive of
        pictures, with a subfolder for each class. With --votes it may be left out.
    output
        The list to write: .csv, .tsv, .xlsx or .parquet.
    html
        Also write a report, with the evidence on each suspect, to this file.
    proba
        Class probabilities from a model of your own, as more evidence: a column for each class.
        Each row's must come from a model that was not trained on that row.
    method
        The distance by which labels are judged, as for fit. Pairs are judged by re-kissme, or by
        matcher if the table has text.
    """
    leave_verdict_to_summary(json)
    flags = asdict(supervision) | columns.flags() | asdict(reading)
    result = workflows.audit_file(
        table,
        output=output,
        html=html,
        proba=proba,
        decisions=decisions,
        method=method,
        seed=seed,
        device=device,
        **flags,
    )
    found, contents, summary = result.audit, result.contents, Summary()
    noun, suspects = contents.noun, int(found.table["suspect"].sum())
    summary.facts.update(
        reliable=bool(found.reliable),
        noise_range=found.noise_range,
        noise_rate=found.noise_rate,
        suspects=suspects,
    )
    reviewed = found.table.get("reviewed")
    basis = None if reviewed is None else from_reviews(int(reviewed.sum()), found._one_sided)
    add_noise(summary, found.reliable, found.noise_range, contents.judged, noun, basis)
    add_decisions(summary, result.tally, noun)
    if found.reliable:
        known = 0 if reviewed is None else int((reviewed & found.table["suspect"]).sum())
        more = f", and {known:,} found wrong already" if known else ""
        summary.add("Suspects", f"{count(suspects - known, noun)} to check{more}")
    add_crowd(summary, found)
    add_copies(summary, result.copies, by_id=contents.id_name is not None)
    summary.add_input(contents)
    summary.recommend_text_model(contents)
    evidence = "" if proba is None else f", with the probabilities in {proba}"
    method = result.method + evidence if contents.features else "the votes alone"
    summary.add("Method", method, method=result.method, seed=seed)
    order = "most suspect first" if found.reliable else "no suspects"
    counted = found.kind in ("pairs", "triplets") or contents.id_name is None
    summary.add_output(output, order + "; 'row' counts data rows from 0" * counted)
    if result.annotators is not None:
        summary.add_output(result.annotators, "the least accurate first", key="annotator_table")
    if html is not None:
        summary.add_output(html, "the report; open it in a browser", key="html")
    if reviewed is None and found.kind != "triplets":
        summary.add("Next", f"noisymetric review: a few checked {noun}s narrow the range")
    summary.show(json)
