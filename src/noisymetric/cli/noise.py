"""What a summary says of wrong labels, of annotators and of copies."""

import json
import math
import warnings
from dataclasses import astuple
from typing import TYPE_CHECKING

from noisymetric import wording
from noisymetric.cli.summary import Summary
from noisymetric.core.errors import NoVerdictWarning
from noisymetric.wording import Line, Words, count

if TYPE_CHECKING:
    from noisymetric.engine.audit import Audit
    from noisymetric.engine.copies import Copies
    from noisymetric.workflows.shared import Tally

_NAMED_SETS, _NAMED_ANNOTATORS = 3, 5


def leave_verdict_to_summary(as_json: bool) -> None:
    """Silence the library's warning of what a summary in words says first."""
    if not as_json:
        warnings.filterwarnings("ignore", category=NoVerdictWarning)


def add_noise(
    summary: Summary,
    reliable: bool,
    noise_range: tuple[float, float],
    n: int,
    words: Words,
    basis: str | None,
) -> None:
    """The range of the noise, or that there is no telling. ``basis`` is None without reviews."""
    if not reliable:
        summary.add("No verdict", words.no_verdict)
        summary.explain(words.what_might_help)
    if reliable or basis:
        shares, counts = wording.share_range(noise_range), wording.wrong_count(noise_range, n)
        summary.add("Noise", f"{shares} of the {words.noun}s are wrong ({counts})")
        summary.explain(basis or words.no_ceiling)


def add_decisions(summary: Summary, tally: "Tally | None", words: Words) -> None:
    reviewed, changed, removed, disputed = astuple(tally) if tally else (0, 0, 0, 0)
    summary.facts.update(reviewed=reviewed, changed=changed, removed=removed, disputed=disputed)
    if tally is not None:
        gone = count(removed, words.case)
        kept = count(reviewed - changed, words.noun)
        summary.add("Decisions", f"{kept} kept, {changed:,} changed, {gone} removed")
    if disputed:
        text = f"{count(disputed, words.case)}, on which reviewers disagree"
        summary.add("Disputed", f"{text}; settle that in noisymetric review")


def add_reviewers(summary: Summary, audit: "Audit") -> None:
    if (people := audit.reviewers) is None:
        return
    table = people.sort_values("votes", ascending=False, kind="stable")
    facts = {
        str(name): {"answers": int(one["votes"]), "accuracy": float(one["accuracy"])}
        for name, one in table.iterrows()
    }
    parts = [
        f"{name} about {one['accuracy']:.0%} right ({count(int(one['answers']), 'answer')})"
        for name, one in list(facts.items())[:_NAMED_ANNOTATORS]
    ]
    more = [f"and {len(facts) - len(parts):,} more"] * (len(facts) > len(parts))
    summary.add("Reviewers", ", ".join(parts + more), reviewers=facts)


def add_verdict(summary: Summary, audit: "Audit", n: int, tally: "Tally | None") -> None:
    """How many of the ``n`` labels are wrong, what reviews found, and the suspects."""
    words = audit.judge.words
    suspect, reviewed = audit.table["suspect"], audit.table.get("reviewed")
    summary.facts.update(
        reliable=bool(audit.reliable),
        noise_range=audit.noise_range,
        noise_rate=None if math.isnan(audit.noise_rate) else audit.noise_rate,
        suspects=int(suspect.sum()),
    )
    checked = 0 if reviewed is None else int(reviewed.sum())
    basis = wording.from_reviews(checked, audit.findings.reviews_needed) if checked else None
    add_noise(summary, audit.reliable, audit.noise_range, n, words, basis)
    add_decisions(summary, tally, words)
    add_reviewers(summary, audit)
    if audit.reliable:
        known = 0 if reviewed is None else int((reviewed & suspect).sum())
        more = f", and {known:,} found wrong already" if known else ""
        if strays := int((suspect & audit.table.get("stray", False)).sum()):
            more = f", with {count(strays, 'stray')} among them{more}"
        summary.add("Suspects", f"{count(int(suspect.sum()) - known, words.noun)} to check{more}")


def add_problems(summary: Summary, audit: "Audit") -> None:
    """Those besides the suspects, worst first; and the rates of the splits."""
    problems = [one for one in audit.problems if one.table is not None]
    for one in problems:
        summary.add(one.title, one.text)
    summary.facts["problems"] = [
        {"title": p.title, "rows": p.rows, "text": p.text} for p in problems
    ]
    for name in audit.table.columns.intersection(["stray", "leak"]):
        summary.facts[f"{name}s"] = int(audit.table[name].sum())
    summary.facts["twins"] = json.loads(audit.twins.to_json(orient="records"))
    if (splits := audit.splits) is not None:
        summary.facts["splits"] = json.loads(splits.to_json(orient="index"))
        for at, (name, one) in enumerate(splits.iterrows()):
            found = f"{wording.split_share(one)} wrong, {count(int(one['suspects']), 'suspect')}"
            found = "not judged" if math.isnan(one["noise_rate"]) else found
            summary.add(
                "" if at else "Splits", f"{name}: {count(int(one['rows']), 'row')}, {found}"
            )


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
        summary.add("", f"and {count(copies.conflicting - _NAMED_SETS, 'more set')}")


def add_crowd(summary: Summary, audit: "Audit | None", remarks: list[Line]) -> None:
    summary.extend(remarks)
    if audit is None or (people := audit.annotators) is None:
        return
    votes = int(people["votes"].sum())
    low, high = (f"{end:.0%}" for end in people["accuracy"].agg(["min", "max"]))
    spread = f"is {low}" if low == high else f"runs from {low} to {high}"
    rules = "coverage" in people
    text = f"{count(votes, 'vote')} by {count(len(people), 'rule' if rules else 'annotator')}"
    text += f", whose estimated {'precision' if rules else 'accuracy'} {spread}" * audit.reliable
    summary.add("Rules" if rules else "Crowd", text, votes=votes, annotators=len(people))
    odd = people[people["habit"] != ""].sort_values("votes", ascending=False, kind="stable")
    summary.facts["habits"] = {str(name): habit for name, habit in odd["habit"].items()}
    for name, one in odd.head(_NAMED_ANNOTATORS).iterrows():
        summary.add("", f"annotator {name} {one['habit']} ({count(one['votes'], 'vote')})")
    if len(odd) > _NAMED_ANNOTATORS:
        summary.add("", f"and {len(odd) - _NAMED_ANNOTATORS:,} more with such a habit")
