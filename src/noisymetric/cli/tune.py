"""``noisymetric tune``."""

from pathlib import Path
from typing import TYPE_CHECKING

from noisymetric import workflows
from noisymetric.cli.console import progress_in_logs
from noisymetric.cli.noise import add_decisions, leave_verdict_to_summary
from noisymetric.cli.options import Decisions, Json, Output
from noisymetric.cli.summary import Summary
from noisymetric.options import BATCH_SIZE, EPOCHS, TEXT_MODEL, Options
from noisymetric.wording import ENCODERS, count, margin, scored_as_given

if TYPE_CHECKING:
    from noisymetric.tuning.choosing import Tuning


def _add_search(summary: Summary, tuning: "Tuning") -> None:
    summary.add(
        "Search",
        f"quality of the first 40 results (nDCG) for {tuning.n_queries:,} held-out queries",
        held_out=tuning.scores.to_dict("index"),
        n_queries=tuning.n_queries,
    )
    for at, (name, quality, gain, error) in enumerate(tuning.scores.itertuples()):
        summary.add("", f"{quality:.1%}  {ENCODERS[name]}" + f" ({margin(gain, error)})" * (at > 0))
    summary.add("", scored_as_given(tuning.audit.judge.words))


def tune(
    table: Path,
    /,
    *,
    output: Output,
    model: str = TEXT_MODEL,
    decisions: Decisions = None,
    epochs: float = EPOCHS,
    batch_size: int = BATCH_SIZE,
    learning_rate: float | None = None,
    json: Json = False,
    options: Options = Options(),
) -> None:
    """Train a text encoder for search, on labels, pairs, clicks or triplets that are partly wrong.

    If it is interrupted, the same command goes on where it stopped. Of the options below, those
    for tags, numbers, votes, --order, --proba, --method and other pretrained models do not apply.

    Parameters
    ----------
    table
        A table with one column of text. Or, without --label, --pairs or --triplets, a table of
        texts with the columns query and document (and perhaps clicked), or anchor, nearer and
        farther.
    output
        A new folder for the model, which sentence-transformers loads.
    model
        The encoder to start from, on the Hugging Face hub or in a folder.
    epochs
        How many times to go through the training data.
    batch_size
        About how many texts each step learns from.
    learning_rate
        The highest rate of the training. By default it suits the model's size.
    """
    leave_verdict_to_summary(json)
    with progress_in_logs("noisymetric.tuning"):
        result = workflows.tune_file(
            table,
            model=model,
            output=output,
            decisions=decisions,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            **vars(options),
        )
    summary, tuning, audit = Summary(), result.tuning, result.tuning.audit
    share = f"took {tuning.doubted:.1%} of the training {audit.judge.words.noun}s for wrong"
    verdict = share if audit.reliable or tuning.doubted else audit.judge.words.no_verdict
    summary.add("Audit", verdict, reliable=audit.reliable, doubted=tuning.doubted, kept=tuning.kept)
    add_decisions(summary, result.tally, audit.judge.words)
    summary.extend(result.read)
    earlier = f", of which an earlier run had done {tuning.resumed_steps:,}"
    summary.add(
        "Trained",
        f"{model}: {count(tuning.steps, 'step')}{earlier * bool(tuning.resumed_steps)}",
        steps=tuning.steps,
        resumed_steps=tuning.resumed_steps,
    )
    _add_search(summary, tuning)
    summary.add_output(output, ENCODERS[tuning.kept])
    summary.show(json)
