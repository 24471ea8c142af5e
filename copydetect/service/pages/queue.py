"""The queue."""

from pathlib import Path
from typing import Annotated, get_args

from fastapi import Query, Request, Response
from fastapi.responses import FileResponse

from copydetect.service.access import REVIEWERS
from copydetect.service.listing import Status
from copydetect.service.pages.navigation import PAGE_SIZE, Pager, QueueListing
from copydetect.service.rendering import render
from copydetect.service.routing import router
from copydetect.service.state import TheService

pages = router(REVIEWERS, page=True)
ROUTERS = (pages,)


@pages.get("/")
def queue_page(request: Request, listing: Annotated[QueueListing, Query()], service: TheService) -> Response:
    matches = service.archive.matches
    counts = {tab: matches.count(listing.model_copy(update={"status": tab}).filter()) for tab in get_args(Status)}
    pager = Pager.of(listing.at, counts[listing.status], lambda at: f"/{listing.query(at=at)}")
    pairs = matches.page(listing.filter(), limit=PAGE_SIZE, offset=pager.first - 1).pairs
    decided = listing.just_decided(service.archive)
    return render(request, "queue.html", listing=listing, counts=counts, pager=pager, pairs=pairs, decided=decided)


@pages.get("/review.js")
async def script() -> Response:
    return FileResponse(Path(__file__).parents[1] / "static" / "review.js", media_type="text/javascript")
