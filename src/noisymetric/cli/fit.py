"""``noisymetric fit``."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from noisymetric import workflows
from noisymetric.cli.options import Device, Flag, Json, Output, Reading, Seed, Supervision
from noisymetric.cli.summary import Summary, count
from noisymetric.learners.catalog import LEARNERS

if TYPE_CHECKING:
    from noisymetric.workflows.compare import Comparison

_METHOD_HELP = f"By default latent-kissme, or re-kissme with --pairs. One of {', '.join(LEARNERS)}."


def _add_comparison(summary: Summary, result: "Comparison", noun: str) -> None:
    held_out = count(result.n_held_out, "row" if noun == "label" else "pair")
    facts = {**asdict(result), "verdict": result.verdict}
    summary.add("Held out", f"{result.measure} on {held_out}: {result.verdict}", held_out=facts)
    gain = 100 * (result.learned - result.euclidean)
    margin = f"{gain:+.1f} ± {200 * result.standard_error:.1f} points"
    summary.add("", f"{result.euclidean:.1%}  standardised Euclidean distance")
    summary.add("", f"{result.learned:.1%}  learned distance ({margin})")
    if result.classifier is not None:
        summary.add("", f"{result.classifier:.1%}  the classifier's own predictions")
    summary.add(
        "", f"Scored against the given {noun}s: the wrong ones among them lower each score."
    )


def fit(
    table: Path,
    /,
    *,
    output: Output,
    supervision: Supervision = Supervision(),  # noqa: B008
    method: Annotated[str | None, Parameter(help=_METHOD_HELP)] = None,
    metric_only: Flag = False,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """Learn a distance from labels or pairs, and save it as a model.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, .npy or .npz file with one row per item.
    output
        The model file to write, such as model.npz.
    metric_only
        Save only the distance, which holds no training rows and cannot predict.
    """
    flags = asdict(supervision) | asdict(reading)
    result = workflows.fit_file(
        table,
        output=output,
        method=method,
        metric_only=metric_only,
        seed=seed,
        device=device,
        **flags,
    )
    summary, contents = Summary(), result.contents
    noun = "label" if contents.pairs is None else "mark"
    summary.add_input(contents)
    summary.add("Method", result.method, method=result.method, seed=seed)
    if result.noise_rate is not None:
        n = contents.pairs or contents.rows - contents.unlabelled_rows
        summary.add_noise(result.noise_rate, n, noun)
    elif (rate := result.drawn_pair_noise_rate) is not None:
        text = f"about {rate:.1%} of the pairs drawn from the labels are wrong"
        summary.add("Noise", text, noise_rate=None)
    else:
        summary.add("Noise", f"not estimated: {result.method} trusts every {noun}", noise_rate=None)
    if result.held_out is None:
        text = f"no comparison could be made. {result.not_compared}"
        summary.add("Held out", text, held_out=None)
    else:
        _add_comparison(summary, result.held_out, noun)
    summary.add_output(output, f"a model for {', '.join(result.serves)}")
    summary.facts["serves"] = result.serves
    summary.show(json)
