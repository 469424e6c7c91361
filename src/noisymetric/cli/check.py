"""``noisymetric check``."""

import math
from pathlib import Path

from noisymetric import workflows
from noisymetric.cli.noise import add_problems, add_verdict, leave_verdict_to_summary
from noisymetric.cli.options import Decisions, Json, OptionalOutput
from noisymetric.cli.summary import Summary
from noisymetric.options import ReadOptions

FAILED = 3
"""The exit status of a batch that does not pass. Errors have 1 and 2."""


def check(
    model: Path,
    batch: Path,
    /,
    *,
    label: str | None = None,
    label_file: Path | None = None,
    fail_above: float | None = None,
    output: OptionalOutput = None,
    html: Path | None = None,
    decisions: Decisions = None,
    json: Json = False,
    options: ReadOptions = ReadOptions(),
) -> None:
    """Judge the labels of a new batch by what a saved model learned.

    Parameters
    ----------
    model
        A file that fit wrote from labels or votes.
    batch
        The new rows. Columns are matched to the model by name.
    label
        The column that holds the labels. A folder of pictures needs none.
    label_file
        A second file that holds the labels, for features that come without.
    fail_above
        Exit with status 3 if clearly more than this share of the labels, such as 0.1, is wrong;
        or if too much of the batch cannot be judged.
    output
        The list to write, most suspect first: .csv, .tsv, .xlsx, .parquet or .jsonl.
    html
        The report to write, with the evidence on each suspect.
    """
    leave_verdict_to_summary(json)
    result = workflows.check_file(
        model,
        batch,
        label=label,
        label_file=label_file,
        fail_above=fail_above,
        output=output,
        html=html,
        decisions=decisions,
        **vars(options),
    )
    found, summary = result.audit, Summary()
    summary.facts.update(passed=result.passed, fail_above=fail_above)
    if fail_above is not None:
        limit = f"{100 * fail_above:g}% of the labels"
        if result.passed:
            summary.add("Passed", f"nothing shows that more than {limit} are wrong")
        elif found.noise_range[0] > fail_above:
            summary.add("Failed", f"more than {limit} are wrong")
        else:
            summary.add("Failed", "too much of the batch could not be judged")
    add_verdict(summary, found, result.contents.judged, result.tally)
    add_problems(summary, found)
    for name in "new_classes", "swaps", "shifts":
        summary.facts[name] = getattr(found, name).to_dict("records")
    if found.strays is None:
        why = ": the model is from an earlier release" * found.reliable
        summary.add("Strays", f"not judged{why}", strays=None)
    summary.facts["training_noise_rate"] = None
    if not math.isnan(before := found.model.noise_rate_):
        text = f"about {before:.0%} of the labels that the model learned from seemed wrong"
        summary.add("Training", text, training_noise_rate=float(before))
    summary.add_input(result.contents)
    if output is not None:
        summary.add_output(output, "most suspect first" if found.reliable else "no suspects")
    if html is not None:
        summary.add_output(html, "the report; open it in a browser", key="html")
    summary.show(json)
    if result.passed is False:
        raise SystemExit(FAILED)
