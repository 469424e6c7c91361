"""``noisymetric review``."""

from pathlib import Path

from noisymetric import wording, workflows
from noisymetric.cli.console import announce
from noisymetric.cli.noise import add_decisions
from noisymetric.cli.options import Json, with_second
from noisymetric.cli.summary import Summary
from noisymetric.options import Flag, Names, Options


def review(
    table: Path | None = None,
    second: Path | None = None,
    /,
    *,
    decisions: list[Path] | None = None,
    reviewer: str | None = None,
    predictions: Names = (),
    score_on: Names = (),
    port: int = 0,
    no_browser: Flag = False,
    json: Json = False,
    options: Options = Options(),
) -> None:
    """Check labels, tags, numbers or pairs in a browser. The model learns from each decision.

    Parameters
    ----------
    table
        The file or folder, as for audit.
    second
        A second file of records, to match with the first.
    decisions
        The CSV file that keeps the decisions. If it exists, the review goes on from there. By
        default it lies beside the input, as NAME.decisions.csv. Repeat it for further files, such
        as a model's answers, which are only read.
    reviewer
        Who decides. By default, the login name.
    predictions
        As for compare. The page then asks about the rows that tell those models apart.
    score_on
        With --predictions: the splits to ask about, as for compare.
    port
        The port on this machine. 0 takes any that is free.
    no_browser
        Only print the address.
    """

    def ready(address: str, path: Path) -> None:
        announce(f"Review at {address}", json)
        announce(f"Each decision is saved at once in {path}. Press Ctrl-C to stop.", json)

    result = workflows.review_file(
        table,
        decisions=decisions,
        reviewer=reviewer,
        predictions=predictions,
        score_on=score_on or None,
        port=port,
        no_browser=no_browser,
        ready=ready,
        **with_second(options, second),
    )
    summary, noun = Summary(), result.noun
    if result.outcome is None:
        summary.facts.update(noise_range=result.noise_range, remaining=result.remaining)
    add_decisions(summary, result.tally, result.words)
    if result.tally is None:
        summary.add("Reviewed", "nothing yet")
    else:
        if (outcome := result.outcome) is not None:
            tally, summary.lines = result.tally, []
            disputes = f", and {tally.disputed:,} on which reviewers disagree" * bool(
                tally.disputed
            )
            summary.add("Reviewed", wording.count(tally.reviewed, "pair") + disputes)
            figures = "; ".join(f"{name.lower()}: {text}" for name, text in outcome.figures.items())
            summary.add("Result", figures, **outcome.facts)
            summary.explain(outcome.advice)
            for text, _ in outcome.contradictions:
                summary.explain(f"Decisions contradict each other: {text}.")
        else:
            left = wording.count_range(result.remaining, result.noise_range[1] < 1)
            shares = wording.share_range(result.noise_range)
            summary.add("Noise", f"{shares} of the {noun}s are wrong; {left} are still to be found")
            summary.explain(result.basis)
        summary.add_output(result.decisions, "the decisions", key="decisions")
        comparing = f"noisymetric compare with the same flags, and --decisions {result.decisions}"
        summary.add("Next", comparing if predictions else result.next_command)
    summary.show(json)
