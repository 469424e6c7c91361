"""A review that runs in a thread, and is used over the loopback address as its page uses it."""

import http.client
import json
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest.mock import patch
from urllib.parse import urlsplit

import uvicorn

from noisymetric import workflows
from noisymetric.cli import main

PATIENCE = 120
"""Seconds."""


def item_of(state):
    """The case that an answer of the server shows."""
    return state["case"]["items"][0]


class Review:
    result = None
    """What the function or the command returned, once the review has stopped."""

    def __init__(self, address):
        parts = urlsplit(address)
        self.address, self.port, self.query = address, parts.port, f"?{parts.query}"

    def request(self, path, body=None, **headers):
        """The status and the bytes of the answer. ``path`` goes as it is, with no token added."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            method, sent = ("GET", None) if body is None else ("POST", json.dumps(body))
            connection.request(method, path, sent, headers)
            answer = connection.getresponse()
            return answer.status, answer.read()
        finally:
            connection.close()

    def ask(self, step, body=None, status=200):
        found, answer = self.request(f"/{step}{self.query}", body)
        assert found == status, answer
        return json.loads(answer)

    def next(self, worst=False):
        return self.ask("next", {"worst": worst})

    def decide(self, at, corrected, worst=False, status=200):
        """None removes the case."""
        return self.ask("decide", {"at": at, "corrected": corrected, "worst": worst}, status)

    def undo(self, at, corrected=None):
        return self.ask("undo", {"at": at, "corrected": corrected})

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
            item = item_of(self.next())
            self.decide(item["at"], truth(item))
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
