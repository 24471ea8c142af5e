"""The lists of claims and of pairs, and the ways from them to a case."""

from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Annotated, get_args

from fastapi import Depends, Form, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from copydetect.archive import Archive
from copydetect.service.access import REVIEWERS, Caller
from copydetect.service.fields import Text
from copydetect.service.listing import Status
from copydetect.service.pages.navigation import PAGE_SIZE, ClaimList, Pager, PairList
from copydetect.service.pages.notices import TheNotice
from copydetect.service.rendering import render
from copydetect.service.routing import router
from copydetect.service.state import TheService

pages = router(REVIEWERS, page=True)
ROUTERS = (pages,)

_TABS = ("queue", "decided", "incomplete", "waiting", "refused", "paid", "clear", "all")
_OF_PAIRS = set(PairList.model_fields) - set(ClaimList.model_fields)
_SCRIPTS = ("page", "keys", "forms", "drop", "viewer")


async def _unless_of_pairs(request: Request) -> None:
    """The list of pairs was once at this address, and bookmarks still lead here."""
    asked = request.query_params
    if asked.get("status") in set(get_args(Status)) - set(_TABS) or _OF_PAIRS & asked.keys():
        raise HTTPException(307, headers={"Location": f"/pairs?{asked}"})


@pages.get("/", dependencies=[Depends(_unless_of_pairs)])
def claims_page(
    request: Request, listing: Annotated[ClaimList, Query()], service: TheService, notice: TheNotice
) -> Response:
    cases, tabs = service.archive.cases, dict.fromkeys([*_TABS, listing.status])
    filters = [listing.model_copy(update={"status": tab}).filter() for tab in tabs]
    counts = dict(zip(tabs, cases.counts(filters), strict=True))
    pager = Pager.of(listing.at, counts[listing.status], lambda at: f"/{listing.query(at=at)}")
    return render(
        request,
        "queue.html",
        listing=listing,
        counts=counts,
        pager=pager,
        cases=cases.page(listing.filter(), limit=PAGE_SIZE, offset=pager.first - 1),
        reviewers=service.archive.reviews.reviewers(),
        now=datetime.now(UTC),
        waiting=service.archive.unchecked.waiting(),
        taken="taken" in request.query_params,
        notice=notice,
    )


@pages.get("/pairs")
def pairs_page(
    request: Request, listing: Annotated[PairList, Query()], service: TheService, notice: TheNotice
) -> Response:
    matches, tabs = service.archive.matches, get_args(Status)
    filters = [listing.model_copy(update={"status": tab}).filter() for tab in tabs]
    counts = dict(zip(tabs, matches.counts(filters), strict=True))
    pager = Pager.of(listing.at, counts[listing.status], lambda at: f"/pairs{listing.query(at=at)}")
    return render(
        request,
        "pairs.html",
        listing=listing,
        counts=counts,
        pager=pager,
        pairs=matches.page(listing.filter(), limit=PAGE_SIZE, offset=pager.first - 1),
        reviewers=service.archive.reviews.reviewers(),
        waiting=service.archive.unchecked.waiting(),
        notice=notice,
    )


@pages.get("/cases")
def look_up(service: TheService, claim: Text = "") -> Response:
    """To the claim's case, or else to all the claims that the text is a part of."""
    case = service.archive.cases.of_claim(claim)
    return RedirectResponse(f"/cases/{case.id}" if case else ClaimList(status="all", search=claim).address, 303)


@pages.post("/next")
def take_next(
    listing: Annotated[ClaimList, Query()],
    service: TheService,
    caller: Caller,
    after: Annotated[int | None, Form(ge=1, lt=2**31)] = None,
) -> Response:
    return RedirectResponse(next_address(service.archive, caller.name, listing, after), 303)


def next_address(archive: Archive, reviewer: str, listing: ClaimList, after: int | None = None) -> str:
    """Of the reviewer's own next case, or of the list if it has none for them."""
    if case := archive.cases.next_for(reviewer, listing.filter(), after):
        return listing.address_of(case.id)
    return f"/{listing.query(at=listing.at, taken=1)}"


@pages.get("/review.js")
async def script() -> Response:
    return Response(_script(), media_type="text/javascript")


@cache
def _script() -> str:
    return "\n".join((Path(__file__).parents[1] / "static" / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
