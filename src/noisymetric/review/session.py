"""One reviewer's review in progress: the case that each tab has, and what becomes of its steps."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from noisymetric import wording
from noisymetric.columns.excerpt import clipped
from noisymetric.core.arrays import Ints
from noisymetric.decisions.file import FINAL, MODEL, TWICE, Decision
from noisymetric.report.cards import as_record
from noisymetric.report.naming import CLOSED, Naming
from noisymetric.report.source import Source
from noisymetric.review.claims import Claims, claim_name
from noisymetric.review.ledger import Ledger
from noisymetric.review.progress import Progress
from noisymetric.review.queues import Card, Queues
from noisymetric.tasks.view import View

NEW, AGAIN, OPENED, SETTLE = "new", "again", "opened", "settle"
NEW_BETWEEN, TO_FORGET = 2, 8
"""The new cases between two second looks, and the decisions before one's own is asked again."""
REMEMBERED, _LINE = 200, 80

State = dict[str, Any]


class Choice(NamedTuple):
    corrected: str
    """Empty to remove the case."""
    status: str


def _choice(one: Decision | None) -> Choice | None:
    return None if one is None else Choice(one.corrected, one.status)


@dataclass(frozen=True)
class Asked:
    at: int
    card: Card
    why: str
    worst: bool = False

    def is_settling(self, at: int) -> bool:
        return self.at == at and self.why == SETTLE


@dataclass
class Tab:
    asked: Asked | None = None
    new_cases: int = 0
    """Since its last second look."""
    wants_doubted: bool = False
    earlier: dict[int, Asked] = field(default_factory=dict)
    """The last cases that it was given, to come back to."""


class Session:
    """Its methods may be called from any thread, and answer as the page's script expects."""

    def __init__(
        self,
        view: View,
        source: Source,
        ledger: Ledger,
        reviewer: str,
        token: str,
        seed: int,
        chosen: Ints | None = None,
    ) -> None:
        self.view, self.source, self.ledger = view, source, ledger
        self.reviewer, self.token = reviewer, token
        answers = (one for made in ledger.decided.values() for one in made)
        if any(one.reviewer == reviewer and one.status == MODEL for one in answers):
            raise ValueError(
                f"{reviewer!r} is a model in these decisions. Give another --reviewer."
            )
        progress = Progress(ledger.decided, view, reviewer)
        self.queues = Queues(view, source, progress, token, seed, chosen)
        self._claims, self._lock = Claims(ledger.path), threading.Lock()
        self._tabs: dict[str, Tab] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            with self.queues.running():
                yield
        finally:
            if self._tabs:
                with self.ledger.locked():
                    self._claims.release(self._tabs)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """No other thread or process changes the decisions or the claims meanwhile."""
        with self._lock, self.ledger.locked():
            yield
        self.queues.wake()

    @property
    def _progress(self) -> Progress:
        if self.queues.progress.decided is not self.ledger.decided:
            self.queues.progress = Progress(self.ledger.decided, self.view, self.reviewer)
        return self.queues.progress

    # Which case a tab gets

    def _second_looks(self, tab: Tab, alone: bool) -> Iterator[int]:
        """Others' decisions; and the reviewer's own, if nobody else is there to ask."""
        own = self._progress.own
        fresh = [] if tab.wants_doubted else list(own)[-TO_FORGET:]
        for at in self.queues.doubted():
            if at not in own or (alone and at not in fresh):
                yield at

    def _deal(self, name: str, tab: Tab, worst: bool) -> Asked | None:
        others = [claim for other, claim in self._claims.read().items() if other != name]
        taken, progress = {claim.case for claim in others}, self._progress

        def is_free(at: int) -> bool:
            return not taken or claim_name(self.source.cases, at) not in taken

        if held := tab.asked:
            due = {
                NEW: progress.is_open(held.at) and held.worst == worst,
                AGAIN: progress.may_be_asked_again(held.at),
            }
            if held.why not in due or (due[held.why] and is_free(held.at)):
                return held
        if tab.new_cases >= NEW_BETWEEN or tab.wants_doubted:
            alone = tab.wants_doubted or all(one.reviewer == self.reviewer for one in others)
            for at in filter(is_free, self._second_looks(tab, alone)):
                tab.new_cases = 0
                return Asked(at, self.queues.blind(at), AGAIN)
        tab.wants_doubted = False
        if found := self.queues.first(worst, is_free):
            tab.new_cases += 1
            return Asked(*found, NEW, worst)
        return None

    def _again(self, tab: Tab, at: int, settle: bool = False) -> Asked:
        """A case that the reviewer asks for. One that was taken back is as it was first shown."""
        earlier, progress = tab.earlier.get(at), self._progress
        self.queues.skip(at, False)
        if earlier and earlier.why == AGAIN and progress.may_be_asked_again(at):
            return earlier
        settle |= bool(earlier and earlier.why == SETTLE and at in progress.disputed)
        card = earlier.card if earlier else self.queues.blind(at)
        # What the reviewer has picked was not drawn at random.
        return Asked(at, card, SETTLE if settle else OPENED, earlier.worst if earlier else True)

    def _hold(self, name: str, tab: Tab) -> None:
        case = "" if tab.asked is None else claim_name(self.source.cases, tab.asked.at)
        self._claims.hold(name, self.reviewer, case)

    # What the page is told

    def _figures(self) -> State:
        counts, now, failure = self._progress.counts(), self.queues.estimate, self.queues.failure
        unknown = "not known yet" * (now.share == (0, 1))
        figures = {
            "remaining": unknown or wording.count_range(now.remaining, now.share[1] < 1),
            "share": unknown or wording.share_range(now.share),
            "basis": failure or now.basis,
            "needed": now.needed,
            "reviewers": now.reviewers,
            "outcome": now.outcome and vars(now.outcome) | {"failure": failure},
            "stale": now.decided is not self.ledger.decided and not failure,
        }
        return {"figures": figures | counts}

    def _about(self, asked: Asked) -> State:
        progress, item = self._progress, asked.card["items"][0]
        own, made = progress.own.get(asked.at), progress.people.get(asked.at, [])
        told = asked.why in (OPENED, SETTLE)
        final = asked.why == SETTLE or (own is not None and own.status == FINAL)
        near = [row for row, *_ in item.get("near", [])]
        beside = near and near + [row for rows in item.get("like", []) for row in rows]
        return {
            "why": asked.why,
            "drawn": made[0].drawn if made else not asked.worst and self.queues.chosen is None,
            "own": own and as_record(own),
            "others": [as_record(one) for one in made if told and one is not own],
            "status": FINAL if final else TWICE if own and asked.why == AGAIN else "",
            "labels": {r: progress.standing[r].corrected for r in beside if r in progress.standing},
        }

    def _state(self, name: str, worst: bool, **more: Any) -> State:
        tab, queues = self._tab(name), self.queues
        asked = tab.asked = self._deal(name, tab, worst)
        self._hold(name, tab)
        state = {"case": asked and asked.card, "added": self._progress.added, **more}
        if asked:
            tab.earlier = dict([*tab.earlier.items()][-REMEMBERED:]) | {asked.at: asked}
            state["asked"] = self._about(asked)
        else:
            state["end"] = {
                "skipped": queues.still_skipped(),
                "elsewhere": queues.waiting(worst),
                "doubted": len(queues.doubted()),
            }
        return state | self._figures()

    def _tab(self, name: str) -> Tab:
        return self._tabs.setdefault(name, Tab())

    def _check(self, at: int) -> None:
        if not (0 <= at < len(self.view.given) and self.view.given[at]):
            raise ValueError("There is no such case.")

    # What the page asks

    def figures(self, tab: str) -> State:
        """It also renews the tab's claim."""
        with self._turn():
            self._hold(tab, self._tab(tab))
            return self._figures()

    def history(self) -> State:
        """The reviewer's decisions, the newest first; and who said what where people disagree."""

        def entry(at: int, one: Decision) -> State:
            shown = self.source.shown
            lines = [shown.line(row, _LINE) for row in self.view.ends[at]] if shown else []
            return as_record(one) | {"at": at, "text": clipped(" ".join(lines), _LINE)}

        with self._turn():
            progress = self._progress
        return {
            "own": [entry(at, one) for at, one in reversed(progress.own.items())],
            "disputes": [[entry(at, o) for o in progress.people[at]] for at in progress.disputed],
        }

    def next(self, tab: str, worst: bool) -> State:
        with self._turn():
            return self._state(tab, worst)

    def resume(self, tab: str, worst: bool, doubted: bool) -> State:
        """At the end: go on with the ``doubted`` decisions, or else with the skipped cases."""
        with self._turn():
            self._tab(tab).wants_doubted, self._tab(tab).new_cases = doubted, 0
            if not doubted:
                self.queues.skipped = {}
            return self._state(tab, worst)

    def show(self, tab: str, at: int, settle: bool) -> State:
        self._check(at)
        with self._turn():
            self._tab(tab).asked = self._again(self._tab(tab), at, settle)
            return self._state(tab, False)

    def _write(self, at: int, wanted: Choice | None, suggested: str, drawn: bool) -> str | None:
        """It returns what went wrong."""
        if wanted is None:
            self.ledger.put(at, self.reviewer, None)
            kept = at in self._progress.own
            return "That decision is in a file that is only read, so it stays." if kept else None
        known, made = [*self.view.names, *self._progress.added], self._progress.people.get(at)

        def checked(typed: str, naming: Naming) -> str:
            return typed and self.view.checked(typed, partial(naming.spell, known=known))

        label = checked(wanted.corrected, self.source.naming) or None
        if label and (values := self.source.cases.values) and (fault := values.fault(label)):
            raise ValueError(fault)
        try:
            suggested = checked(suggested, Naming(refused=(CLOSED,)))
        except ValueError:
            suggested = ""
        about = suggested, self.reviewer, wanted.status
        decision = self.source.cases.decision(at, label, *about, made[0].drawn if made else drawn)
        self.ledger.put(at, self.reviewer, decision)
        return None

    def put(
        self,
        tab: str,
        worst: bool,
        *,
        at: int,
        wanted: Choice | None,
        seen: Choice | None,
        suggested: str,
        drawn: bool,
        stay: bool,
    ) -> State:
        """Make ``wanted`` the reviewer's decision, if that is still the one ``seen``. If the two
        are alike, the case is skipped until the server stops. With ``stay`` it is shown again."""
        self._check(at)
        with self._turn():
            own, problem, current = self._tab(tab), None, self._progress.own.get(at)
            if _choice(current) != seen:
                now = f"{current.action} {current.corrected}".rstrip() if current else "taken back"
                problem = (
                    f"You have decided that case in another tab since, and that stands: {now}."
                )
            elif own.asked and own.asked.is_settling(at) and at not in self._progress.disputed:
                problem = "Someone else has resolved that disagreement since, and that stands."
            elif wanted != seen:
                problem = self._write(at, wanted, suggested, drawn)
            elif not stay and (
                self._progress.is_open(at) or (own.asked and own.asked.why == AGAIN)
            ):
                self.queues.skip(at, True)
            if stay and not problem:
                own.asked = self._again(own, at)
            elif own.asked and own.asked.at == at:
                own.asked = None
            return self._state(tab, worst, problem=problem)
