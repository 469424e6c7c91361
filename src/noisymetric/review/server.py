"""Serving a review on the loopback address."""

import gc
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from noisymetric.core.validation import check_number
from noisymetric.review.app import LOOPBACK, build_app
from noisymetric.review.session import Session


def listen(port: int) -> socket.socket:
    """Port 0 takes any that is free."""
    check_number("--port", port, 0, 65535, integer=True)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise OSError(f"Cannot listen on port {port}: {error.strerror}. Try another.") from error
    # Otherwise an answer's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def build_server(session: Session, port: int) -> uvicorn.Server:
    config = uvicorn.Config(
        build_app(session, port),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)


def serve(session: Session, listener: socket.socket, ready: Callable[[str], object]) -> None:
    """Until Ctrl-C. ``ready`` gets the address; a browser that is early waits in the backlog."""
    port = listener.getsockname()[1]
    server = build_server(session, port)
    gc.freeze()  # or a key press may wait while the whole table is searched for garbage
    try:
        with suppress(KeyboardInterrupt), session.running():
            ready(f"http://{LOOPBACK}:{port}/?token={session.token}")
            server.run([listener])
    finally:
        gc.unfreeze()
