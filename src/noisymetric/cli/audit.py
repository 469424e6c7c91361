"""``noisymetric audit``."""

from dataclasses import asdict
from pathlib import Path

from noisymetric import workflows
from noisymetric.cli.options import Device, Json, Output, Reading, Seed, Supervision
from noisymetric.cli.summary import Summary, count


def audit(
    table: Path,
    /,
    *,
    output: Output,
    html: Path | None = None,
    supervision: Supervision = Supervision(),  # noqa: B008
    method: str | None = None,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """List the labels or pairs that are probably wrong, most suspect first.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, .npy or .npz file with one row per item.
    output
        The list to write: .csv, .tsv, .xlsx or .parquet.
    html
        Also write a report, with the evidence on each suspect, to this file.
    method
        The distance by which labels are judged, as for fit. Pairs are judged by re-kissme.
    """
    flags = asdict(supervision) | asdict(reading)
    result = workflows.audit_file(
        table, output=output, html=html, method=method, seed=seed, device=device, **flags
    )
    found, noun = result.audit, "label" if result.audit.kind == "labels" else "mark"
    summary, suspects = Summary(), int(found.table["suspect"].sum())
    summary.add_input(result.contents)
    summary.add("Method", result.method, method=result.method, seed=seed)
    summary.add_noise(found.noise_rate, len(found.table), noun)
    summary.add("Suspects", f"{count(suspects, noun)} to check", suspects=suspects)
    counted = found.kind == "pairs" or result.contents.id_name is None
    summary.add_output(output, "most suspect first" + "; 'row' counts data rows from 0" * counted)
    if html is not None:
        summary.add_output(html, "the report; open it in a browser", key="html")
    summary.show(json)
