"""The web application. It answers only its own page, and serves only the input's pictures."""

import secrets
from collections.abc import Awaitable, Callable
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
from noisymetric.report.findings import noun_of
from noisymetric.report.templates import fill
from noisymetric.report.thumbnails import as_jpeg
from noisymetric.review.session import Session

LOOPBACK = "127.0.0.1"
PICTURE_SIDE = 1200
_MAX_BODY = 100_000
Step = Callable[[dict[str, Any], bool], Any]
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


def _step(run: Step) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            if int(request.headers.get("content-length", _MAX_BODY)) >= _MAX_BODY:
                raise ValueError("The request is too long.")
            body = dict(await request.json())
            return JSONResponse(await run_in_threadpool(run, body, bool(body.get("worst"))))
        except (KeyError, TypeError):
            return JSONResponse({"problem": "The request is incomplete."}, 400)
        except ValueError as error:
            return JSONResponse({"problem": str(error)}, 400)
        except OSError as error:
            problem = f"The file of decisions cannot be written or read: {error.strerror or error}"
            return JSONResponse({"problem": problem}, 500)

    return endpoint


def build_app(session: Session, port: int) -> Starlette:
    found, source = session.found, session.source
    page = fill(
        "review",
        source=source,
        data=settings(found, source),
        noun=noun_of(found.audit),
        file=str(session.ledger.path),
    )

    def picture(request: Request) -> Response:
        row, pictures = request.path_params["row"], source.pictures or []
        content = as_jpeg(pictures[row], PICTURE_SIDE) if row < len(pictures) else None
        return Response(content, media_type="image/jpeg") if content else Response(status_code=404)

    steps: dict[str, Step] = {
        "next": lambda _, worst: session.next(worst),
        "skip": lambda b, worst: session.skip(b["at"], worst),
        "undo": lambda b, worst: session.undo(b["at"], b["corrected"], worst),
        "decide": lambda b, worst: session.decide(
            b["at"], b["corrected"], b.get("suggested", ""), worst
        ),
    }
    routes = [
        Route("/", lambda _: HTMLResponse(page)),
        Route("/figures", lambda _: JSONResponse(session.figures())),
        Route("/picture/{row:int}", picture),
        *(Route(f"/{name}", _step(run), methods=["POST"]) for name, run in steps.items()),
    ]
    return Starlette(routes=routes, middleware=[Middleware(guard, token=session.token, port=port)])
