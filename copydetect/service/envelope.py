"""What goes with every answer: its id, the browser's restrictions, a line in the log, and a count."""

import secrets
import time

import structlog
from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from copydetect.service.problems import respond

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_POLLED = ("GET /healthz", "GET /readyz", "GET /metrics")

log = structlog.get_logger()


class Envelope:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, id, started, status = Request(scope), secrets.token_hex(8), time.perf_counter(), 0

        async def send_enveloped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in (*_HEADERS.items(), ("X-Request-Id", id)):
                    headers.setdefault(name, value)
            await send(message)

        with structlog.contextvars.bound_contextvars(request=id):
            try:
                await self.app(scope, receive, send_enveloped)
            except Exception:
                if status:  # too late for a problem document: the connection has to break
                    raise
                log.exception("failed")
                failure = respond(request, 500, f"The service failed. Its log has the cause, under request {id}.")
                await failure(scope, receive, send_enveloped)
            finally:
                _record(request, status, time.perf_counter() - started)


def _record(request: Request, status: int, seconds: float) -> None:
    # The route's pattern, since the address itself names claims and customers, and a log can't forget them.
    found = request.scope.get("route")
    route = f"{request.method} {found.path_format}" if found and request.method in found.methods else "unknown"
    metrics = request.app.state.service.metrics
    metrics.requests.labels(route, status).inc()
    metrics.seconds.labels(route).observe(seconds)
    if route not in _POLLED or status != 200:
        token = getattr(request.state, "token", None)
        log.info("request", route=route, status=status, ms=round(1000 * seconds), caller=token and token.name)
