"""What the pages show of a crowd: who voted for what, and how good each annotator is."""

from typing import Any

import numpy as np

from noisymetric.core.arrays import Ints
from noisymetric.report.findings import Findings, class_codes
from noisymetric.report.source import Source

MAX_ANNOTATORS, MAX_NAMED, MAX_NEEDY = 500, 8, 10


def votes_on(found: Findings, cases: Ints) -> list[list[dict[str, Any]]]:
    """For each case, the classes that got votes, the commonest first. Each has its ``count``, and
    the name and accuracy of the best who gave it."""
    crowd, item = found.audit._crowd, found.audit._basis.item
    accuracy = found.audit.annotators["accuracy"].to_numpy()

    def of_case(at: int) -> list[dict[str, Any]]:
        votes = crowd.votes_on(item[at])
        votes = votes[np.argsort(-accuracy[crowd.annotator[votes]], kind="stable")]
        groups: dict[int, list[Any]] = {}
        for code, who in zip(crowd.code[votes].tolist(), crowd.annotator[votes], strict=True):
            groups.setdefault(code, []).append([str(crowd.names[who]), round(accuracy[who], 3)])
        ordered = sorted(groups.items(), key=lambda group: -len(group[1]))
        return [{"label": k, "count": len(who), "who": who[:MAX_NAMED]} for k, who in ordered]

    return [of_case(at) for at in cases.tolist()]


def crowd_section(found: Findings, source: Source) -> dict[str, Any] | None:
    """None if the annotators are not known. Those who made the most mistakes come first."""
    audit, people = found.audit, found.audit.annotators
    if people is None:
        return None
    order = np.argsort(-(people["votes"] * (1 - people["accuracy"])).to_numpy(), kind="stable")
    needy = audit.next_to_vote(MAX_NEEDY) if audit.kind == "votes" else np.empty(0, int)
    table = audit.table.iloc[needy]
    columns = needy, class_codes(audit, table["likeliest"]), table["confidence"]
    return {
        "count": len(people),
        "votes": int(people["votes"].sum()),
        "people": people.iloc[order[:MAX_ANNOTATORS]].reset_index().to_dict("records"),
        "needy": [
            {"id": source.ids[at], "label": label, "confidence": confidence, "votes": votes}
            for at, label, confidence, votes in zip(*columns, votes_on(found, needy), strict=True)
        ],
    }
