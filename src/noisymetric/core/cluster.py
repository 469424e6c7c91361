"""Connecting to a Dask scheduler by its address."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from typing import Any

from noisymetric.core.warn import warn

_client: ContextVar[Any] = ContextVar("client", default=None)
_SECONDS_TO_CONNECT = 10


def cluster() -> Any:
    """The client of `on_cluster`, or None."""
    return _client.get()


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Meanwhile, files that are read in parts are read by the workers at ``address``, if any."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "--scheduler needs Dask. Install it with: pip install 'noisymetric[dask]'"
        ) from None
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at {address!r} ({error}).") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # it holds the labels
        theirs = client.run(version, "noisymetric", on_error="return")
        if others := [worker for worker, one in theirs.items() if one != version("noisymetric")]:
            raise ValueError(
                f"The worker {others[0]} lacks noisymetric {version('noisymetric')}. Install that "
                "on the scheduler and on every worker."
            )
        if not theirs:
            warn(f"The scheduler at {address} has no worker yet. The audit waits for one.")
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)
