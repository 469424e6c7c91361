"""``noisymetric fit``."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from noisymetric import workflows
from noisymetric.cli.noise import (
    add_copies,
    add_crowd,
    add_decisions,
    add_noise,
    leave_verdict_to_summary,
)
from noisymetric.cli.options import Decisions, Json, Output, with_second
from noisymetric.cli.summary import Summary
from noisymetric.learners.catalog import ADAPTER, MATCHER, METHODS
from noisymetric.options import Flag, Options
from noisymetric.wording import Words, count, from_reviews, margin, scored_as_given

if TYPE_CHECKING:
    from noisymetric.tasks.compare import Comparison
    from noisymetric.workflows.fit import FitResult


def _add_estimate(summary: Summary, result: "FitResult") -> None:
    rate, n, words = result.noise_rate, result.contents.judged, result.words
    noun = words.noun
    summary.facts.update(
        reliable=result.reliable,
        noise_range=result.noise_range,
        noise_rate=None if rate is None or math.isnan(rate) else float(rate),
    )
    basis = from_reviews(result.reviews, result.reviews_needed) if result.reviews else None
    if (crowd := result.crowd) is not None:
        add_noise(summary, crowd.reliable, crowd.noise_range, n, words, basis)
    elif result.noise_range is not None:
        add_noise(summary, bool(result.reliable), result.noise_range, n, words, basis)
        if not result.reliable:
            summary.explain("The model's predictions will be little better than guesses.")
    elif rate is not None and math.isnan(rate):
        add_noise(summary, False, (0.0, 1.0), n, words, basis)
    elif rate is not None and basis:
        summary.add("Noise", f"about {rate:.1%} of the {noun}s are wrong, by the reviews")
    elif rate is not None:
        summary.add("Noise", f"about {rate:.1%} of the {noun}s look wrong to the model")
        summary.explain(words.no_ceiling)
    elif (rate := result.drawn_pair_noise_rate) is not None:
        drawn = "pairs" if METHODS[result.method].pairs else "triplets"
        text = f"about {rate:.1%} of the {drawn} drawn from the labels look wrong to the model"
        summary.add("Noise", text)
    else:
        summary.add("Noise", f"not estimated: {result.method} trusts every {noun}")


def _add_comparison(summary: Summary, result: "Comparison", words: Words, learned: str) -> None:
    held_out = count(result.n_held_out, words.case)
    facts = {**asdict(result), "verdict": result.verdict}
    summary.add("Held out", f"{result.measure} on {held_out}: {result.verdict}", held_out=facts)
    gain = margin(result.learned - result.euclidean, result.standard_error)
    summary.add("", f"{result.euclidean:.1%}  standardised Euclidean distance")
    summary.add("", f"{result.learned:.1%}  {learned} ({gain})")
    if result.classifier is not None:
        whose = "classifier" if words.truth == "class" else "model"
        summary.add("", f"{result.classifier:.1%}  the {whose}'s own predictions")
    if (search := result.search) is not None:
        gain = margin(search.learned - search.raw, search.standard_error)
        summary.add(
            "Search",
            f"quality of the first 40 results (nDCG) for {search.n_queries:,} held-out queries",
        )
        summary.add("", f"{search.raw:.1%}  {search.baseline}")
        summary.add("", f"{search.learned:.1%}  {learned} ({gain})")
        if result.verdict != replace(result, search=None).verdict:
            summary.add("", f"The verdict, '{result.verdict}', goes by this search.")
    summary.add("", scored_as_given(words))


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
    second: Path | None = None,
    /,
    *,
    output: Output,
    decisions: Decisions = None,
    metric_only: Flag = False,
    json: Json = False,
    options: Options = Options(),
) -> None:
    """Learn a distance from labels, tags, numbers, votes, pairs or triplets, and save a model.

    Parameters
    ----------
    table
        The file or folder, as for audit.
    second
        A second file of records, to match with the first.
    output
        The model file to write, such as model.npz.
    metric_only
        Save only the distance, which is smaller and cannot predict.
    """
    leave_verdict_to_summary(json)
    result = workflows.fit_file(
        table,
        output=output,
        decisions=decisions,
        metric_only=metric_only,
        **with_second(options, second),
    )
    summary, contents = Summary(), result.contents
    _add_estimate(summary, result)
    add_decisions(summary, result.tally, result.words)
    if contents.answers_only:
        summary.lines = [line for line in summary.lines if line[0] == "Disputed"]
    add_crowd(summary, result.crowd, result.remarks)
    add_copies(summary, result.copies, by_id=contents.id_name is not None)
    summary.add_input(contents)
    summary.recommend_text_model(contents)
    _add_method(summary, result, options.seed)
    if contents.answers_only:
        summary.facts["held_out"] = None
    elif result.held_out is None:
        text = f"no comparison could be made. {result.not_compared}"
        summary.add("Held out", text, held_out=None)
    else:
        learned = "the matcher" if result.method == MATCHER.name else "learned distance"
        _add_comparison(summary, result.held_out, result.words, learned)
    summary.add_output(output, f"a model for {', '.join(result.serves)}")
    summary.facts["serves"] = result.serves
    summary.show(json)
