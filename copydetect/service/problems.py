"""Errors, as RFC 9457 problem documents or, where a person is reading, as pages."""

import errno
from collections.abc import Mapping
from http import HTTPStatus

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from copydetect.archive import NotFound, Stale
from copydetect.detector import Unignorable
from copydetect.errors import CopydetectError
from copydetect.service.rendering import render
from copydetect.storage import Missing, Unavailable

MEDIA_TYPE = "application/problem+json"
RETRY_SOON = {"Retry-After": "2"}
_RETRY_LATER = {"Retry-After": "10"}
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOSPC, errno.EDQUOT, errno.ENOMEM)

log = structlog.get_logger()


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def _is_read_by_a_person(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/v1/")


def respond(request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    if _is_read_by_a_person(request):
        response = render(request, "problem.html", status_code=status, problem=problem)
    else:
        response = JSONResponse(problem.model_dump(), status, media_type=MEDIA_TYPE)
    response.headers.update(headers or {})
    return response


def handle_problems(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return respond(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        if _is_read_by_a_person(request):
            fields = ", ".join(dict.fromkeys(f"“{str(cause['loc'][:2][-1])[:80]}”" for cause in error.errors()[:5]))
            return respond(request, 422, f"In the address or the form, {fields} is missing, too long or mistyped.")
        causes = (
            f"{str(cause['loc'][:2][-1])[:80]}: {cause['msg'].removeprefix('Value error, ')}"
            if cause["type"] != "json_invalid"
            else f"the body isn't JSON: {cause['ctx']['error']}"
            for cause in error.errors()[:5]
        )
        return respond(request, 422, "; ".join(causes))

    @app.exception_handler(NotFound)
    @app.exception_handler(Missing)
    async def gone(request: Request, error: CopydetectError) -> Response:
        return respond(request, 404, "It isn't in the archive: it may have been forgotten.")

    @app.exception_handler(Stale)
    @app.exception_handler(Unignorable)
    async def declined(request: Request, error: CopydetectError) -> Response:
        return respond(request, 409 if isinstance(error, Stale) else 422, str(error))

    # A request is validated before it reaches the detector, so what the detector refuses is no fault of the client's.
    @app.exception_handler(Unavailable)
    @app.exception_handler(CopydetectError)
    async def unavailable(request: Request, error: CopydetectError) -> Response:
        log.error("unavailable", cause=str(error))
        known = hasattr(request.state, "token")  # the cause names hosts and paths
        detail = str(error) if known else "The archive or its release can't be used. The service's log says why."
        return respond(request, 503, detail, _RETRY_LATER)

    @app.exception_handler(OSError)
    async def exhausted(request: Request, error: OSError) -> Response:
        if error.errno not in _EXHAUSTED:
            raise error
        log.error("unavailable", cause=str(error))
        return respond(request, 503, f"The service can't answer now: {error.strerror}.", _RETRY_LATER)
