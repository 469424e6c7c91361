"""What a summary says of the annotators and their consensus."""

from typing import TYPE_CHECKING

from noisymetric.cli.summary import Summary
from noisymetric.report.wording import count

if TYPE_CHECKING:
    from noisymetric.audit import Audit

_NAMED = 5


def add_crowd(summary: Summary, audit: "Audit | None") -> None:
    if audit is None or audit.annotators is None:
        return
    table, people = audit.table.dropna(subset="p_wrong"), audit.annotators
    if audit.kind == "votes" and audit.reliable:
        changed = int((table["likeliest"] != table["given"]).sum())
        sure = table["confidence"].mean()
        shown = f"{sure:.0%}" if sure < 0.995 else "over 99%"
        text = f"overrules the majority on {count(changed, 'item')}, and is {shown} sure on average"
        summary.add("Consensus", text, overruled=changed, confidence=float(sure))
    votes = int(people["votes"].sum())
    low, high = (f"{end:.0%}" for end in people["accuracy"].agg(["min", "max"]))
    spread = f"is {low}" if low == high else f"runs from {low} to {high}"
    text = f"{count(votes, 'vote')} by {count(len(people), 'annotator')}"
    text += f", whose accuracy {spread}" * audit.reliable
    summary.add("Crowd", text, votes=votes, annotators=len(people))
    odd = people[people["habit"] != ""].sort_values("votes", ascending=False, kind="stable")
    summary.facts["habits"] = {str(name): habit for name, habit in odd["habit"].items()}
    for name, one in odd.head(_NAMED).iterrows():
        summary.add("", f"annotator {name} {one['habit']} ({count(one['votes'], 'vote')})")
    if len(odd) > _NAMED:
        summary.add("", f"and {len(odd) - _NAMED:,} more with such a habit")
