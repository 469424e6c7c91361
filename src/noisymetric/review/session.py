"""A review in progress: the case to show next, and figures that keep up in the background."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from noisymetric import wording
from noisymetric.columns.cells import cell_text
from noisymetric.core.arrays import Bools, Ints
from noisymetric.decisions.file import CHANGE, KEEP
from noisymetric.engine.reviews.choosing import choose, open_rows
from noisymetric.report.cards import as_record, cards
from noisymetric.report.source import Source
from noisymetric.review.estimate import Estimate, estimate
from noisymetric.review.ledger import Ledger
from noisymetric.tasks.view import View

_log = logging.getLogger(__name__)

QUEUE, REDRAW = 40, 10
"""The cases that are kept ready, and after how many of them the rest are drawn anew. Successive
cases of one draw are spread evenly over the list, which a draw for each would lose."""
RECENT = 20

Card = dict[str, Any]


class Session:
    """Its methods may be called from any thread. ``worst`` asks for the most suspect cases, and
    not for a mix that also measures the rate."""

    def __init__(self, view: View, source: Source, ledger: Ledger, token: str, seed: int) -> None:
        self.view, self.source, self.ledger, self.token = view, source, ledger, token
        self._item: Ints = view.audit.judge.item
        self._rng = np.random.default_rng([seed, len(ledger.decided)])
        self._lock, self._wake, self._stopped = threading.Lock(), threading.Event(), False
        self._skipped: set[int] = set()
        self._failure: str | None = None
        self._before_reviews = estimate(view, {})
        self.estimate = estimate(view, ledger.decided)
        self._queues = {worst: self._draw(self.estimate, worst) for worst in (False, True)}

    def _cards(self, now: Estimate, listed: Ints) -> dict[int, Card]:
        def addresses(large: set[int], small: set[int]) -> dict[int, str]:
            return {row: f"picture/{row}?token={self.token}" for row in large | small}

        made = cards(now.view, self.source, listed, len(listed), addresses)
        return {item["at"]: made | {"items": [item]} for item in made["items"]}

    def _closed(self) -> Bools:
        """The cases that need no review. A copy, or another vote on a pair, needs none if a review
        has confirmed its label. Otherwise it still has to be corrected, so it stays open."""
        decided, view = self.ledger.decided, self.view
        closed, checked = (
            view.reviewed.copy(),
            {self._item[at]: one.corrected for at, one in decided.items() if one.corrected},
        )
        for at in np.flatnonzero(np.isin(self._item, list(checked))).tolist():
            closed[at] |= checked[self._item[at]] == view.given[at]
        closed |= np.isin(self._item, self._item[list(self._skipped)])
        closed[list(decided)] = True
        return closed

    def _draw(self, now: Estimate, worst: bool) -> dict[int, Card]:
        p_wrong = now.view.p_wrong
        rows = open_rows(p_wrong, self._item, self._closed())
        chosen = rows[:QUEUE] if worst else rows[choose(p_wrong[rows], QUEUE, self._rng)]
        return self._cards(now, chosen)

    def _next(self, worst: bool) -> Card | None:
        closed = self._closed()
        ready = {at: card for at, card in self._queues[worst].items() if not closed[at]}
        self._queues[worst] = ready = ready or self._draw(self.estimate, worst)
        return next(iter(ready.values()), None)

    def catch_up(self) -> None:
        """Learn from the decisions so far, and renew the queues that have been drawn on."""
        if self.estimate.decided is not self.ledger.decided:
            self.estimate = estimate(self.view, self.ledger.decided)
        for worst in (False, True):
            if len(self._queues[worst]) <= QUEUE - REDRAW:
                drawn = self._draw(self.estimate, worst)
                with self._lock:
                    # The first is on a screen, and must be there still after a reload.
                    first = dict(list(self._queues[worst].items())[:1])
                    self._queues[worst] = first | drawn | first

    def _work(self) -> None:
        while self._wake.wait() and not self._stopped:
            self._wake.clear()
            try:
                self.catch_up()
                self._failure = None
            except Exception as error:  # decisions are still saved, and the page says what failed
                _log.exception("Updating the figures failed")
                self._failure = f"The figures are out of date, because updating failed: {error}"

    @contextmanager
    def running(self) -> Iterator[None]:
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        try:
            yield
        finally:
            self._stopped = True
            self._wake.set()
            worker.join()

    def figures(self) -> dict[str, Any]:
        now, decided = self.estimate, self.ledger.decided
        actions = [one.action for one in decided.values()]
        figures = {
            "remaining": wording.count_range(now.remaining, now.share[1] < 1),
            "share": wording.share_range(now.share),
            "basis": self._failure or now.basis,
            "reviewed": len(decided),
            "found": actions.count(CHANGE),
            "hits": sum(action != KEEP for action in actions[-RECENT:]),
            "recent": len(actions[-RECENT:]),
            "stale": now.decided is not decided and not self._failure,
        }
        return {"figures": figures}

    def _added(self) -> list[str]:
        named = {one.corrected for one in self.ledger.decided.values()}
        return sorted(named - {"", *self.view.names})

    def _state(self, worst: bool, **more: Any) -> dict[str, Any]:
        newest = reversed(self.ledger.decided.items())
        last = next(({"at": at, "decision": as_record(one)} for at, one in newest), None)
        state = {"case": self._next(worst), "added": self._added(), "last": last, **more}
        self._wake.set()
        return state | self.figures()

    def _check(self, at: int) -> int:
        if not 0 <= at < len(self._item):
            raise ValueError("There is no such case.")
        return at

    def next(self, worst: bool) -> dict[str, Any]:
        with self._lock:
            self.ledger.refresh()
            return self._state(worst)

    def decide(self, at: int, corrected: str | None, suggested: str, worst: bool) -> dict[str, Any]:
        """``corrected`` is the true label, or None to remove the case."""
        with self._lock:
            self.ledger.refresh()
            label = (
                None if corrected is None else self.view.accept(cell_text(corrected), self._added())
            )
            suggested = suggested if suggested in (*self.view.names, *self._added()) else ""
            made = self.source.cases.decision(self._check(at), label, suggested)
            if (earlier := self.ledger.decided.get(at, made)).corrected != made.corrected:
                problem = (
                    "That case had been decided in another tab, and that decision stands: "
                    f"{earlier.action} {earlier.corrected}".rstrip()
                )
                return self._state(worst, problem=f"{problem}.")
            self.ledger.put(at, made)
            return self._state(worst, saved=as_record(made))

    def skip(self, at: int, worst: bool) -> dict[str, Any]:
        """Until the server stops."""
        with self._lock:
            self._skipped = self._skipped | {self._check(at)}
            return self._state(worst)

    def undo(self, at: int, corrected: str | None, worst: bool) -> dict[str, Any]:
        """Take back the decision that the case is ``corrected`` so, or with None a skip, and show
        the case again."""
        with self._lock:
            self.ledger.refresh()
            self._skipped = self._skipped - {self._check(at)}
            if (current := self.ledger.decided.get(at)) is not None:
                if current.corrected != corrected:
                    problem = "That case has been decided in another tab since, and that stands."
                    return self._state(worst, problem=problem)
                self.ledger.put(at, None)
            if self.view.given[at]:
                # The latest estimate may still hold the decision for a fact.
                again = self._cards(self._before_reviews, np.array([at]))
                self._queues[worst] = again | self._queues[worst] | again
            return self._state(worst)
