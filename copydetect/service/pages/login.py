"""Logging in and out."""

import re
from typing import Annotated

from fastapi import Form, Request, Response
from fastapi.responses import RedirectResponse

from copydetect.service.access import COOKIE, REVIEWERS
from copydetect.service.rendering import render
from copydetect.service.routing import PUBLIC, router
from copydetect.service.state import TheService

public, guarded = ROUTERS = router(PUBLIC, page=True), router(REVIEWERS, page=True)

_OWN_PAGE = re.compile(r"/(pairs/\d+|linked|check)?(\?[!-~]*)?")


@public.get("/login")
async def login_page(request: Request, next: str = "/") -> Response:
    return render(request, "login.html", next=next)


@public.post("/login")
def log_in(
    request: Request, service: TheService, token: Annotated[str, Form()] = "", next: Annotated[str, Form()] = "/"
) -> Response:
    known = service.archive.tokens.verify(token.strip())
    if known and known.role not in REVIEWERS:
        return render(request, "login.html", status_code=403, next=next, cannot_review=True)
    cookie = service.archive.tokens.log_in(token.strip())
    if not cookie:
        return render(request, "login.html", status_code=401, next=next, refused=True)
    request.state.token = known
    response = RedirectResponse(next if _OWN_PAGE.fullmatch(next) else "/", 303)
    # Lax, so that a link in a help desk's ticket opens the pair. The origin tells of HTTPS even behind a proxy.
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(COOKIE, cookie, httponly=True, samesite="lax", secure=secure)
    return response


@guarded.post("/logout")
def log_out(request: Request, service: TheService) -> Response:
    service.archive.tokens.log_out(request.cookies[COOKIE])
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return response
