"""``noisymetric apply``."""

from dataclasses import asdict
from pathlib import Path

from noisymetric import workflows
from noisymetric.cli.noise import add_decisions
from noisymetric.cli.options import Device, Encoding, Json, Output, Reading, Seed, Supervision
from noisymetric.cli.summary import Summary
from noisymetric.report.wording import count


def apply(
    table: Path,
    decisions: Path | None = None,
    /,
    *,
    output: Output,
    supervision: Supervision = Supervision(),  # noqa: B008
    accept: float | None = None,
    log: Path | None = None,
    proba: Path | None = None,
    method: str | None = None,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
    columns: Encoding = Encoding(),  # noqa: B008
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """Write a copy of a file in which the decided labels are corrected. The input is not touched.

    Parameters
    ----------
    table
        The file or folder that was reviewed. With --pairs or --label-file, that file is copied.
    decisions
        The file of decisions, from review or from the report.
    output
        The copy, in the same format. For pictures, a new folder.
    accept
        Also take the model's corrections that have at least this confidence, such as 0.9. It
        audits the file, with the options below.
    log
        The list of changes to write. By default it lies beside the copy, as NAME.changes.csv.
    proba
        With --accept: class probabilities from a model of your own, as for audit.
    method
        With --accept: the distance by which labels are judged, as for audit.
    """
    flags = asdict(supervision) | columns.flags() | asdict(reading)
    result = workflows.apply_file(
        table,
        decisions,
        output=output,
        accept=accept,
        log=log,
        proba=proba,
        method=method,
        seed=seed,
        device=device,
        **flags,
    )
    summary, noun = Summary(), "mark" if "second" in result.changes else "label"
    add_decisions(summary, result.tally, noun)
    summary.facts.update(accepted=result.accepted)
    if accept is not None:
        text = (
            f"{count(result.accepted, 'correction')} by the model, at confidence {accept} or more"
        )
        summary.add("Accepted", text)
    summary.add_output(output, "the corrected copy")
    summary.add_output(result.log, count(len(result.changes), "change"), key="log")
    summary.show(json)
