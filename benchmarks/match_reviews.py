"""Matching two files from no marks: the review page's own questions, and then its next commands."""

from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import SEED, as_table, run_all
from matching import TABLES, cut, load, scores

from noisymetric import workflows
from noisymetric.options import Options
from noisymetric.review.estimate import estimate
from noisymetric.review.session import Choice
from noisymetric.tasks.pairs.proposals import ProposalTask
from noisymetric.workflows.review import _session

REVIEWS, BETWEEN_FITS, RUNS = 100, 10, 10
FULL, QUARTER, POOLED = "two files", "two files, 25% overlap", "as one file"


def review(task, decisions, entity):
    """What the page says at the end, and the answers. It learns as often as it renews its queue."""
    session, answers = _session(task, decisions, [], "the truth", {}, None), {}
    for turn in range(1, REVIEWS + 1):
        state = session.next("tab", False)
        item, asked = state["case"]["items"][0], state["asked"]
        same = answers[*item["ends"]] = bool(np.equal(*entity[item["ends"]]))
        wanted = Choice("same" if same else "different", asked["status"])
        seen = asked["own"] and Choice(asked["own"]["corrected"], asked["own"]["status"])
        about = {"suggested": item["suggested"], "drawn": asked["drawn"], "stay": False}
        session.put("tab", False, at=item["at"], wanted=wanted, seen=seen, **about)
        if turn % BETWEEN_FITS == 0:
            session.queues.estimate = estimate(session.view, session.ledger.decided)
            session.queues.catch_up()
    return session.queues.estimate.outcome.facts, answers


def trial(name, way, seed):
    (records, second, entity), rng = load(name), np.random.default_rng(seed)
    rows = cut(second, entity, 0.25 if way == QUARTER else 1, rng)
    records, second, entity = records.iloc[rows], second[rows], entity[rows]
    with TemporaryDirectory() as folder:
        table, other, decisions, model = (
            Path(folder, n) for n in ("a.csv", "b.csv", "d.csv", "m.npz")
        )
        (records if way == POOLED else records[~second]).to_csv(table, index=False)
        records[second].to_csv(other, index=False)
        other = None if way == POOLED else other
        task = ProposalTask.read(table, Options(match=True, other=other, seed=seed))
        said, answers = review(task, decisions, entity)
        workflows.fit_file(table, other, decisions=decisions, output=model, seed=seed)
        found = workflows.match_files(model, table, other)
        groups = workflows.match_files(model, table, other, entities=True).table["entity"]
    links = found.table[["first", "second"]].to_numpy() + np.array([0, sum(found.records[:-1])])
    true, listed = (
        scores(links, None if way == POOLED else second, entity),
        {*map(tuple, links.tolist())},
    )
    figures = {"F1": 100 * true["F1"], "Precision": 100 * true["Precision"]}
    for one in ("Precision", "Recall"):
        low, high = said[one.lower()]
        figures[f"{one}: holds"] = 100 * (low - 1e-9 <= true[one] <= high + 1e-9)
        figures[f"{one}: width"] = 100 * (high - low)
    figures["Told to stop"] = 100 * said["done"]
    figures["Contradicted"] = sum(
        (pair in listed) != same or (groups[pair[0]] == groups[pair[1]]) != same
        for pair, same in answers.items()
    )
    yield {"set": f"{name}, {way}", **figures}


def from_no_marks():
    results = run_all(trial, product(TABLES, (FULL, QUARTER, POOLED), range(SEED, SEED + RUNS)))
    table = results.groupby("set", sort=False).mean()
    on_intervals = table.filter(regex="holds|width")
    return {
        "scores": as_table(table.drop(columns=[*on_intervals])),
        "intervals": as_table(on_intervals),
    }
