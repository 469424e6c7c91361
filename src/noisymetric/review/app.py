"""The web application. It answers only its own page, and serves only the input's pictures."""

import secrets
from collections.abc import Callable, Mapping
from types import UnionType
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from noisymetric.report.cards import settings
from noisymetric.report.templates import fill
from noisymetric.report.thumbnails import as_jpeg
from noisymetric.review.session import Session

LOOPBACK = "127.0.0.1"
PICTURE_SIDE = 1200
_MAX_BODY = 100_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "frame-ancestors 'none'",
}


def guard(app: ASGIApp, *, token: str, port: int) -> ASGIApp:
    """The token keeps out other users of the machine; Host and Origin keep out other sites."""
    hosts = [f"{name}:{port}" for name in (LOOPBACK, "localhost")]

    def refusal(request: Request) -> str | None:
        host = request.headers.get("host")
        if host not in hosts or request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This server answers only its own page."
        if not secrets.compare_digest(
            request.query_params.get("token", "").encode(), token.encode()
        ):
            return "Open the whole address that noisymetric review printed, with its token."
        return None

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        reason = refusal(Request(scope))
        await (PlainTextResponse(reason, 403) if reason else app)(scope, receive, with_headers)

    return guarded


def _arguments(body: Any, kinds: Mapping[str, type | UnionType]) -> list[Any]:
    """The entries of a request that a step takes, and then whether it asks for the worst cases."""
    entries = {"suggested": ""} | body if isinstance(body, dict) else None
    if entries is None or not all(
        name in entries and isinstance(entries[name], kind) and not isinstance(entries[name], bool)
        for name, kind in kinds.items()
    ):
        raise ValueError("The request is incomplete.")
    return [*(entries[name] for name in kinds), bool(entries.get("worst"))]


def _step(run: Callable[..., Any], **kinds: type | UnionType) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            if int(request.headers.get("content-length", _MAX_BODY)) >= _MAX_BODY:
                raise ValueError("The request is too long.")
            arguments = _arguments(await request.json(), kinds)
            return JSONResponse(await run_in_threadpool(run, *arguments))
        except RecursionError:
            return JSONResponse({"problem": "The request is nested too deeply."}, 400)
        except ValueError as error:
            return JSONResponse({"problem": str(error)}, 400)
        except OSError as error:
            problem = f"The file of decisions cannot be written or read: {error.strerror or error}"
            return JSONResponse({"problem": problem}, 500)

    return Route(f"/{run.__name__}", endpoint, methods=["POST"])


def _failed(request: Request, error: Exception) -> Response:
    """Starlette raises the error again once this is sent, so the terminal shows its traceback."""
    return JSONResponse({"problem": f"The server failed: {error!r}"}, 500, _HEADERS)


def build_app(session: Session, port: int) -> Starlette:
    view, source = session.view, session.source
    data, file = settings(view, source), str(session.ledger.path)
    page = fill("review", source=source, data=data, noun=view.words.noun, file=file)

    def picture(request: Request) -> Response:
        row, pictures = request.path_params["row"], source.pictures or []
        try:
            content = as_jpeg(pictures[row] if row < len(pictures) else None, PICTURE_SIDE)
        except OSError as error:
            return PlainTextResponse(str(error), 404)
        return Response(content, media_type="image/jpeg")

    routes = [
        Route("/", lambda _: HTMLResponse(page)),
        Route("/figures", lambda _: JSONResponse(session.figures())),
        Route("/picture/{row:int}", picture),
        _step(session.next),
        _step(session.skip, at=int),
        _step(session.undo, at=int, corrected=str | None),
        _step(session.decide, at=int, corrected=str | None, suggested=str),
    ]
    guarded = [Middleware(guard, token=session.token, port=port)]
    return Starlette(routes=routes, middleware=guarded, exception_handlers={Exception: _failed})
