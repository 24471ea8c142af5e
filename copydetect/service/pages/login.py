"""Logging in and out."""

from typing import Annotated

from fastapi import Depends, Form, Request, Response
from fastapi.responses import RedirectResponse

from copydetect.service.access import COOKIE, REVIEWERS
from copydetect.service.pages.notices import forget_last_step
from copydetect.service.rendering import own_page, render
from copydetect.service.routing import PUBLIC, router
from copydetect.service.state import TheService
from copydetect.service.unsent import Unsent

public, guarded = ROUTERS = router(PUBLIC, page=True), router(REVIEWERS, page=True)


@public.get("/login")
async def login_page(request: Request, next: str = "/", lost: str = "") -> Response:
    return render(request, "login.html", next=next, lost=lost)


@public.post("/login")
def log_in(
    request: Request,
    service: TheService,
    unsent: Annotated[Unsent | None, Depends(Unsent.carried)],
    token: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    tokens = service.archive.tokens
    known = tokens.verify(token.strip())
    if known and known.role not in REVIEWERS:
        return render(request, "login.html", status_code=403, next=next, unsent=unsent, cannot_review=True)
    cookie = tokens.log_in(token.strip())
    if not cookie:
        return render(request, "login.html", status_code=401, next=next, unsent=unsent, refused=True)
    request.state.token = known
    if unsent:
        response = render(request, "unsent.html", login=tokens.login(cookie), unsent=unsent)
    else:
        response = RedirectResponse(own_page(next), 303)
    # Lax, so that a link in a help desk's ticket opens the case. The origin tells of HTTPS even behind a proxy.
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(COOKIE, cookie, httponly=True, samesite="lax", secure=secure)
    return response


@guarded.post("/logout")
def log_out(request: Request, service: TheService) -> Response:
    service.archive.tokens.log_out(request.cookies[COOKIE])
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    return forget_last_step(response)
