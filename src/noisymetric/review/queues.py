"""Cases that are ready to be shown. All that is heavy in the number of rows happens here, and in
the background unless a queue runs dry."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from noisymetric.core.arrays import Bools, Ints
from noisymetric.engine.reviews.choosing import draw, open_rows
from noisymetric.report.cards import cards
from noisymetric.report.source import Source
from noisymetric.review.estimate import Estimate, estimate
from noisymetric.review.progress import Progress
from noisymetric.tasks.view import View

_log = logging.getLogger(__name__)

DRAWN, READY, RENEW = 1000, 80, 10
"""The cases of one random draw, which are spread evenly over the list; how many of them have their
cards ready; and after how many those are made anew, with what has been learned since."""
SECOND_LOOKS = 30

Card = dict[str, Any]


class Queues:
    """``worst`` asks for the most suspect cases, and not for a mix that also measures the rate.
    Cases that were ``chosen`` for another purpose take the place of that mix."""

    def __init__(
        self,
        view: View,
        source: Source,
        progress: Progress,
        token: str,
        seed: int,
        chosen: Ints | None,
    ) -> None:
        self._view, self._source, self._token, self.progress = view, source, token, progress
        self._rng = np.random.default_rng([seed, len(progress.people)])
        self._wake, self._stopped = threading.Event(), False
        self._drawn: list[int] = []
        self.chosen = chosen
        self._blind: dict[int, Card] = {}
        self._before_reviews = estimate(view, {})
        self.skipped: dict[int, int] = {}
        """A case of each item that was. It is replaced and never changed."""
        self.failure: str | None = None
        self.estimate = self._learned(progress)
        self._ready = {worst: self._filled(worst) for worst in (False, True)}

    def _cards(self, now: Estimate, listed: Iterable[int]) -> dict[int, Card]:
        def addresses(large: set[int], small: set[int]) -> dict[int, str]:
            return {row: f"picture/{row}?token={self._token}" for row in large | small}

        cases = np.fromiter(listed, int)
        made = cards(now.view, self._source, cases, len(cases), addresses)
        whole = made.pop("whole")
        return {
            at: made | {"items": [item], "whole": {r: whole[r] for r in ends if r in whole}}
            for at, item, ends in zip(
                cases.tolist(), made["items"], self._view.ends[cases].tolist(), strict=True
            )
        }

    def blind(self, at: int) -> Card:
        """A card that knows of no decision, and so gives none away."""
        return self._blind.get(at) or self._cards(self._before_reviews, [at])[at]

    def is_skipped(self, at: int) -> bool:
        return int(self._view.audit.judge.item[at]) in self.skipped

    def skip(self, at: int, skipped: bool) -> None:
        item = int(self._view.audit.judge.item[at])
        self.skipped = {k: v for k, v in self.skipped.items() if k != item} | (
            {item: at} if skipped else {}
        )

    def _is_wanted(self, at: int) -> bool:
        return self.progress.is_open(at) and not self.is_skipped(at)

    def _closed(self) -> Bools:
        item, progress = self._view.audit.judge.item, self.progress
        closed = self._view.reviewed | np.isin(item, list(self.skipped))
        touched = [*progress.people, *np.flatnonzero(np.isin(item, [*progress.checked])).tolist()]
        closed[[at for at in touched if not progress.is_open(at)]] = True
        return closed

    def _filled(self, worst: bool) -> dict[int, Card]:
        now, judge = self.estimate, self._view.audit.judge
        if worst:
            return self._cards(now, open_rows(now.view.urgency, judge.item, self._closed())[:READY])
        if (listed := now.view.order if self.chosen is None else self.chosen) is not None:
            return self._cards(now, listed[~self._closed()[listed]][:READY])
        if len(drawn := [*filter(self._is_wanted, self._drawn)]) < READY:
            closed = self._closed() | np.isin(judge.item, judge.item[drawn])
            drawn += draw(judge, closed, DRAWN, self._rng).tolist()
        self._drawn = drawn
        return self._cards(now, drawn[:READY])

    def first(self, worst: bool, is_free: Callable[[int], bool]) -> tuple[int, Card] | None:
        for dry in (False, True):
            if dry:
                self._ready[worst] = self._filled(worst)
            for at, card in self._ready[worst].items():
                if self._is_wanted(at) and is_free(at):
                    return at, card
        return None

    def waiting(self, worst: bool) -> int:
        """How many ready cases are still open."""
        return sum(map(self._is_wanted, self._ready[worst]))

    def _learned(self, progress: Progress) -> Estimate:
        """With the cards for second looks made first, so that they are ready when it is."""
        now, known = estimate(self._view, progress.decided), self._blind
        needed = [at for at in now.second_looks if progress.may_be_asked_again(at)][:SECOND_LOOKS]
        made = self._cards(self._before_reviews, [at for at in needed if at not in known])
        self._blind = {at: known.get(at) or made[at] for at in needed}
        return now

    def doubted(self) -> list[int]:
        """The cases to ask again, the most doubtful first."""
        cases = filter(self.progress.may_be_asked_again, self._blind)
        return [at for at in cases if not self.is_skipped(at)]

    def still_skipped(self) -> int:
        """How many skipped cases would come up again."""
        again = set(filter(self.progress.may_be_asked_again, self._blind))
        return sum(self.progress.is_open(at) or at in again for at in self.skipped.values())

    def _renew(self) -> None:
        for worst in (False, True):
            if self.waiting(worst) <= READY - RENEW:
                self._ready[worst] = self._filled(worst)

    def catch_up(self) -> None:
        """Learn from the decisions so far. The queues come first, since someone may be waiting."""
        self._renew()
        if self.estimate.decided is not (progress := self.progress).decided:
            self.estimate = self._learned(progress)

    def wake(self) -> None:
        self._wake.set()

    def _work(self) -> None:
        while self._wake.wait() and not self._stopped:
            self._wake.clear()
            try:
                self.catch_up()
                self.failure = None
            except Exception as error:  # decisions are still saved, and the page says what failed
                _log.exception("Updating the figures failed")
                self.failure = f"The figures are out of date, because updating failed: {error!r}"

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
