"""A form that arrives after its login has ended or been replaced. It travels on in hidden fields, to be sent again."""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from fastapi import HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from copydetect.service import bodies
from copydetect.service.rendering import address_of, own_page, previous_page, render

_CARRIED = "unsent."


@dataclass(frozen=True)
class Unsent:
    action: str
    fields: list[tuple[str, str]]
    page: str  # that the form is on

    @classmethod
    async def of(cls, request: Request) -> Self:
        fields = [(name, str(value)) for name, value in (await request.form()).multi_items() if name != "csrf"]
        return cls(own_page(address_of(request)), fields, previous_page(request))

    @classmethod
    async def carried(cls, request: Request) -> Self | None:
        """From the login form."""
        form = await request.form()
        items = ((name, str(value)) for name, value in form.multi_items() if name.startswith(_CARRIED))
        fields = [(name.removeprefix(_CARRIED), value) for name, value in items]
        return cls(own_page(str(form.get("unsent"))), fields, own_page(str(form.get("next")))) if fields else None

    @property
    def to_carry(self) -> list[tuple[str, str]]:
        return [("unsent", self.action), *((_CARRIED + name, value) for name, value in self.fields)]

    @property
    def note(self) -> str:
        return dict(self.fields).get("note", "")


def _can_be_kept(request: Request) -> bool:
    """Photos can't go into hidden fields, and only a person would send the form again."""
    return "text/html" in request.headers.get("accept", "") and not bodies.is_multipart(request)


async def to_login(request: Request) -> Response:
    wanted = previous_page(request) if request.method == "POST" else address_of(request)
    if request.method == "POST" and _can_be_kept(request):
        unsent = await Unsent.of(bodies.watched(request, bodies.SMALL))
        if unsent.fields:
            return render(request, "login.html", status_code=401, next=wanted, unsent=unsent)
    query = {"next": wanted} if wanted != "/" else {}
    if bodies.is_multipart(request):
        query["lost"] = "photos"
    return RedirectResponse(f"/login?{urlencode(query)}".rstrip("?"), 303)


async def offer_again(request: Request) -> Response:
    if _can_be_kept(request):
        return render(request, "unsent.html", status_code=403, unsent=await Unsent.of(request))
    await request.close()
    raise HTTPException(403, "This page belongs to an earlier login. Reload it, and try again.")
