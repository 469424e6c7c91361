"""A review that runs in a thread, and is used over the loopback address as its page uses it."""

import http.client
import json
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest.mock import patch
from urllib.parse import urlsplit
from uuid import uuid4

import uvicorn

from noisymetric import workflows
from noisymetric.cli import main

PATIENCE = 120
"""Seconds."""


def item_of(state):
    """The case that an answer of the server shows."""
    return state["case"]["items"][0]


def choice(corrected, status=""):
    return {"corrected": corrected or "", "status": status}


class Review:
    """One tab."""

    result = None
    """What the function or the command returned, once the review has stopped."""

    def __init__(self, address, tab=None):
        parts, self.tab, self._own = urlsplit(address), tab or uuid4().hex, {}
        self.address, self.port, self.query = address, parts.port, f"?{parts.query}"

    def request(self, path, body=None, **headers):
        """The status and the bytes of the answer. ``path`` goes as it is, with no token added."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            sent = body if isinstance(body, bytes | None) else json.dumps(body)
            connection.request("GET" if body is None else "POST", path, sent, headers)
            answer = connection.getresponse()
            return answer.status, answer.read()
        finally:
            connection.close()

    def ask(self, step, status=200, **entries):
        body = {"tab": self.tab, "worst": False} | entries
        found, answer = self.request(f"/{step}{self.query}", body)
        assert found == status, answer
        return json.loads(answer)

    def next(self, worst=False):
        return self.ask("next", worst=worst)

    def put(self, at, wanted, seen, **more):
        usual = {"suggested": "", "drawn": True, "stay": False}
        return self.ask("put", at=at, wanted=wanted, seen=seen, **usual | more)

    def choose(self, state, corrected, worst=False):
        """As a button on the case that ``state`` shows. None removes the case."""
        item, asked = item_of(state), state["asked"]
        wanted = self._own[item["at"]] = choice(corrected, asked["status"])
        about = {"suggested": item["suggested"], "drawn": asked["drawn"], "worst": worst}
        return self.put(item["at"], wanted, asked["own"], **about)

    def decide(self, at, corrected, **more):
        """Any case, whether it is shown or not."""
        state = self.put(at, choice(corrected), self._own.get(at), **more)
        if not state["problem"]:
            self._own[at] = choice(corrected)
        return state

    def undo(self, at):
        """Take back this tab's decision, and show the case."""
        return self.put(at, None, self._own.pop(at, None), stay=True)

    def figures(self):
        """Once they have learned from every decision."""
        deadline = time.monotonic() + PATIENCE
        while (figures := self.ask("figures")["figures"])["stale"]:
            assert time.monotonic() < deadline, "The figures never caught up."
            time.sleep(0.01)
        return figures

    def answer(self, count, truth, pause=0.0):
        """Decide ``count`` cases by ``truth(item)``, and let the model learn after each."""
        for _ in range(count):
            state = self.next()
            self.choose(state, truth(item_of(state)))
            self.figures()
            time.sleep(pause)


@contextmanager
def _running(start):
    """Ctrl-C reaches only the main thread, so the web server is told to stop as Ctrl-C tells it."""
    address, server, startup = Future(), Future(), uvicorn.Server.startup

    async def noted_startup(self, *arguments, **options):
        await startup(self, *arguments, **options)
        server.set_result(self)

    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:
        with (
            patch.object(uvicorn.Server, "startup", noted_startup),
            patch("webbrowser.open", address.set_result),
        ):
            ended = thread.submit(start)
            wait([server, ended], return_when=FIRST_COMPLETED)
            assert server.done(), f"The review ended at once, with {ended.result()!r}."
            stack.callback(setattr, server.result(), "should_exit", True)
            review = Review(address.result(PATIENCE))
        yield review
    review.result = ended.result()


def reviewing(*arguments, **options):
    """`review_file`, for the length of a ``with`` block."""
    return _running(partial(workflows.review_file, *arguments, **options))


def reviewing_by_command(words):
    """The same through the command line. The address comes from the browser that it would open,
    so ``words`` must not hold ``--no-browser``."""
    return _running(partial(main, words))
