"""``noisymetric fit``."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from noisymetric import workflows
from noisymetric.cli.crowd import add_crowd
from noisymetric.cli.noise import add_copies, add_decisions, add_noise, leave_verdict_to_summary
from noisymetric.cli.options import (
    AnySupervision,
    Decisions,
    Device,
    Encoding,
    Flag,
    Json,
    Output,
    Reading,
    Seed,
)
from noisymetric.cli.summary import Summary
from noisymetric.learners.catalog import ADAPTER, MATCHER, METHODS
from noisymetric.report.wording import count, from_reviews

if TYPE_CHECKING:
    from noisymetric.workflows.compare import Comparison
    from noisymetric.workflows.fit import FitResult

_METHOD_HELP = (
    "By default latent-kissme; with --pairs re-kissme, or matcher if the table has text; with "
    f"--triplets, triplets. For embeddings that are searched, adapter. One of {', '.join(METHODS)}."
)


def _add_estimate(summary: Summary, result: "FitResult", noun: str) -> None:
    rate, n = result.noise_rate, result.contents.judged
    summary.facts.update(
        reliable=result.reliable,
        noise_range=result.noise_range,
        noise_rate=None if rate is None else float(rate),
    )
    basis = from_reviews(result.reviews, result.one_sided) if result.reviews else None
    if (crowd := result.crowd) is not None:
        add_noise(summary, crowd.reliable, crowd.noise_range, n, noun, basis)
    elif result.noise_range is not None:
        add_noise(summary, bool(result.reliable), result.noise_range, n, noun, basis)
        if not result.reliable:
            summary.explain("The model's predictions will be little better than guesses.")
    elif rate is not None and basis:
        summary.add("Noise", f"about {rate:.1%} of the {noun}s are wrong, by the reviews")
    elif rate is not None:
        counts = f"{round(rate * n):,} of {n:,}"
        summary.add(
            "Noise", f"at the low end, about {rate:.1%} of the {noun}s are wrong ({counts})"
        )
        summary.explain(f"That puts every doubtful {noun} down to overlap. audit gives a range.")
    elif (rate := result.drawn_pair_noise_rate) is not None:
        drawn = "triplets" if result.method == "triplets" else "pairs"
        text = f"at the low end, about {rate:.1%} of the {drawn} drawn from the labels are wrong"
        summary.add("Noise", text)
    else:
        summary.add("Noise", f"not estimated: {result.method} trusts every {noun}")


def _margin(gain: float, error: float) -> str:
    return f"{100 * gain:+.1f} ± {200 * error:.1f} points"


def _add_comparison(summary: Summary, result: "Comparison", noun: str, learned: str) -> None:
    held_out = count(result.n_held_out, {"mark": "pair", "triplet": noun}.get(noun, "row"))
    facts = {**asdict(result), "verdict": result.verdict}
    summary.add("Held out", f"{result.measure} on {held_out}: {result.verdict}", held_out=facts)
    margin = _margin(result.learned - result.euclidean, result.standard_error)
    summary.add("", f"{result.euclidean:.1%}  standardised Euclidean distance")
    summary.add("", f"{result.learned:.1%}  {learned} ({margin})")
    if result.classifier is not None:
        summary.add("", f"{result.classifier:.1%}  the classifier's own predictions")
    if (search := result.search) is not None:
        margin = _margin(search.learned - search.raw, search.standard_error)
        summary.add(
            "Search",
            f"quality of the first 40 results (nDCG) for {search.n_queries:,} held-out queries",
        )
        summary.add("", f"{search.raw:.1%}  {search.baseline}")
        summary.add("", f"{search.learned:.1%}  {learned} ({margin})")
        if result.verdict != replace(result, search=None).verdict:
            summary.add("", f"The verdict, '{result.verdict}', goes by this search.")
    summary.add(
        "", f"Scored against the given {noun}s: the wrong ones among them lower each score."
    )


def _add_method(summary: Summary, result: "FitResult", seed: int) -> None:
    text, model = result.method, result.model
    if result.method == ADAPTER.name:
        text += (
            f", with {model.blend_:.0%} of the raw geometry"
            if model.helped_
            else ", which keeps the raw vectors"
        )
        summary.facts.update(helped=model.helped_, blend=model.blend_)
    summary.add("Method", text, method=result.method, seed=seed)


def fit(
    table: Path,
    /,
    *,
    output: Output,
    supervision: AnySupervision = AnySupervision(),  # noqa: B008
    decisions: Decisions = None,
    method: Annotated[str | None, Parameter(help=_METHOD_HELP)] = None,
    metric_only: Flag = False,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
    columns: Encoding = Encoding(),  # noqa: B008
    reading: Reading = Reading(),  # noqa: B008
) -> None:
    """Learn a distance from labels, votes, pairs or triplets, and save it as a model.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, .npy or .npz file with one row per item; or a folder or archive of
        pictures, with a subfolder for each class.
    output
        The model file to write, such as model.npz.
    metric_only
        Save only the distance, which holds no training rows and cannot predict.
    """
    leave_verdict_to_summary(json)
    flags = asdict(supervision) | columns.flags() | asdict(reading)
    result = workflows.fit_file(
        table,
        output=output,
        decisions=decisions,
        method=method,
        metric_only=metric_only,
        seed=seed,
        device=device,
        **flags,
    )
    summary, contents = Summary(), result.contents
    noun = contents.noun
    _add_estimate(summary, result, noun)
    add_decisions(summary, result.tally, noun)
    add_crowd(summary, result.crowd)
    add_copies(summary, result.copies, by_id=contents.id_name is not None)
    summary.add_input(contents)
    summary.recommend_text_model(contents)
    _add_method(summary, result, seed)
    if result.held_out is None:
        text = f"no comparison could be made. {result.not_compared}"
        summary.add("Held out", text, held_out=None)
    else:
        learned = "the matcher" if result.method == MATCHER.name else "learned distance"
        _add_comparison(summary, result.held_out, noun, learned)
    summary.add_output(output, f"a model for {', '.join(result.serves)}")
    summary.facts["serves"] = result.serves
    summary.show(json)
