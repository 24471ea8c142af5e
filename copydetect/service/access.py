"""Who is asking, and whether they may."""

import secrets
from collections.abc import Collection
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from copydetect.archive import Archive, Role, Token

COOKIE = "copydetect_login"
ANY_ROLE = tuple(Role)
SUBMITTERS = (Role.SUBMIT, Role.ADMIN)
REVIEWERS = (Role.REVIEW, Role.ADMIN)
ADMINS = (Role.ADMIN,)


def identify(request: Request, archive: Archive, *, page: bool) -> Token | None:
    """Pages go by the login. The API goes by the token, and for reading, as a page's pictures do, by the login too."""
    if not page and (header := request.headers.get("authorization")):
        scheme, _, secret = header.partition(" ")
        return archive.tokens.verify(secret.strip()) if scheme.lower() == "bearer" else None
    cookie = request.cookies.get(COOKIE)
    if cookie and (page or request.method == "GET") and (login := archive.tokens.login(cookie)):
        request.state.login = login
        return login.token
    return None


def require_role(token: Token | None, roles: Collection[Role]) -> None:
    if token is None:
        raise HTTPException(
            401,
            "Send a valid token as 'Authorization: Bearer TOKEN'. 'copydetect token create' makes one.",
            {"WWW-Authenticate": "Bearer"},
        )
    if token.role not in roles:
        raise HTTPException(403, f"This needs the role {' or '.join(roles)}, and the token's role is {token.role}.")


def may_see(token: Token, owner: str) -> bool:
    """A submit token sees only what it sent itself."""
    return token.role in REVIEWERS or token.name == owner


def require_own_site(request: Request) -> None:
    """Refuses a form that another site's page sent. SameSite cookies don't: to them, another port is the same site."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    # Browsers send Sec-Fetch-Site only over HTTPS and to localhost.
    own = site in ("same-origin", "none") if site else not origin or origin.partition("://")[2] == request.url.netloc
    if not own:
        raise HTTPException(403, "This form was sent from another site, so it was not accepted.")


async def is_own_form(request: Request) -> bool:
    """Whether the form was made for this login."""
    sent = str((await request.form()).get("csrf"))
    return secrets.compare_digest(sent.encode(errors="replace"), request.state.login.csrf.encode())


async def _caller(request: Request) -> Token:
    return request.state.token


Caller = Annotated[Token, Depends(_caller)]
