"""What a summary says of wrong labels and of copies."""

import warnings
from dataclasses import astuple
from typing import TYPE_CHECKING

from noisymetric.cli.summary import Summary
from noisymetric.report import wording

if TYPE_CHECKING:
    from noisymetric.report.copies import Copies
    from noisymetric.workflows.decided import Tally

_NAMED_SETS = 3


def leave_verdict_to_summary(as_json: bool) -> None:
    """Silence the library's warning of what a summary in words says first."""
    if not as_json:
        warnings.filterwarnings("ignore", "|".join(wording.NO_VERDICT))


def add_noise(
    summary: Summary,
    reliable: bool,
    noise_range: tuple[float, float],
    n: int,
    noun: str,
    basis: str | None,
) -> None:
    """The range of the noise, or that there is no telling. ``basis`` is None without reviews."""
    if not reliable:
        summary.add("No verdict", wording.unreliable(noun))
        summary.explain(wording.what_might_help(noun))
    if reliable or basis:
        shares, counts = wording.share_range(noise_range), wording.count_range(noise_range, n)
        summary.add("Noise", f"{shares} of the {noun}s are wrong ({counts})")
        summary.explain(basis or wording.why_a_range(noun))


def add_decisions(summary: Summary, tally: "Tally | None", noun: str) -> None:
    reviewed, changed, removed = astuple(tally) if tally else (0, 0, 0)
    summary.facts.update(reviewed=reviewed, changed=changed, removed=removed)
    if tally is not None:
        gone = wording.count(removed, "pair" if noun == "mark" else "row")
        kept = wording.count(reviewed - changed, noun)
        summary.add("Decisions", f"{kept} kept, {changed:,} changed, {gone} removed")


def add_copies(summary: Summary, copies: "Copies | None", by_id: bool) -> None:
    """``copies`` is None where none were looked for."""
    summary.facts.update(
        copies=copies and copies.repeats, conflicting_copies=copies and copies.conflicting
    )
    if copies is None or not copies.repeats:
        return
    summary.add("Copies", wording.copies_found(copies.repeats, copies.conflicting))
    prefix = "" if by_id else "row "
    for labels in copies.examples[:_NAMED_SETS]:
        summary.add("", "; ".join(f"{prefix}{rows} labelled {label!r}" for label, rows in labels))
    if copies.conflicting > _NAMED_SETS:
        summary.add("", f"and {wording.count(copies.conflicting - _NAMED_SETS, 'more set')}")
